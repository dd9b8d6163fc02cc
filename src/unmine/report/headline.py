"""What comes first in a terminal, a notebook and the report: whether to send the release, and its whole cost."""

from typing import TYPE_CHECKING

from unmine.report import money, wording
from unmine.report.wording import counted

if TYPE_CHECKING:
    from unmine.audit.findings import Findings

_ANSWERS = {
    "good": "You can send this release.",
    "warn": "Read the warnings before you send this release.",
    "bad": "Do not send this release.",
}


def answer(audit: "Findings") -> str:
    return _ANSWERS[wording.tone(audit)]


def whole_cost(audit: "Findings") -> str | None:
    if audit.effects is None:
        return None
    lost, unavoidable = len(audit.effects.lost), len(audit.effects.unavoidable)
    share = "all" if not lost else f"{unavoidable:,}"
    patterns = f"{counted(lost + unavoidable, 'pattern')} gone" + f" ({share} unavoidably)" * bool(unavoidable)
    patterns += f" and {counted(audit.ghost, 'false one')} made" if audit.ghost else ""
    parts = [patterns, wording.edits(audit)]
    if worth := audit.money:
        moved = f" and {money.amount(worth, worth.total.value_moved)} moved" * bool(audit.items_moved)
        parts.append(f"{money.amount(worth, worth.total.value_removed)} of value removed{moved}")
    return f"Cost: {'; '.join(parts)}."


def untrue(audit: "Findings") -> list[str]:
    """A removal leaves out a fact, but any other edit states a false one."""
    kinds = ["invented"] * bool(audit.items_added or audit.rows_added) + ["moved"] * bool(audit.items_moved)
    text = f"Parts of the release are {' or '.join(kinds)}, so it is not a true record. Tell the recipient so."
    return [text] * bool(kinds)


def figures(audit: "Findings") -> list[tuple[str, str]]:
    """The whole cost as numbers, each with its caption. A kind of edit that was not made is left out."""
    if audit.effects is None:
        return []
    lost, unavoidable = len(audit.effects.lost), len(audit.effects.unavoidable)
    gone = "patterns gone" + f": {lost:,} lost, {unavoidable:,} unavoidably" * bool(unavoidable)
    counts = {
        "false patterns (ghosts)": audit.ghost,
        "items removed": audit.items_removed,
        "items moved to other baskets" if not audit.ordered else "events moved": audit.items_moved,
        "items invented": audit.items_added,
        "baskets invented": audit.rows_added,
        "baskets dropped": audit.changes and audit.changes.rows_dropped,
    }
    found = [(f"{lost + unavoidable:,}", gone), *((f"{count:,}", text) for text, count in counts.items() if count)]
    if worth := audit.money:
        found.append((money.amount(worth, worth.total.value_removed), "of value removed"))
        found += [(money.amount(worth, worth.total.value_moved), "of value moved")] * bool(audit.items_moved)
    return found


def next_steps(audit: "Findings") -> list[str]:
    """What to do about anything worse than a warning: secrets that are exposed, or out already."""
    failing = [each for each in audit.secrets if not each.hidden]
    steps = []
    if exposed := [wording.line_text(audit, each) for each in failing if not each.given_away_by]:
        steps.append(
            f"A recipient can find {wording.some(exposed)}. Hide the secrets in the original, with the same "
            "thresholds and groupings as this check, and send that release in place of this one."
        )
    if out := [
        f"{wording.line_text(audit, each)} (by {each.given_away_by[0]})" for each in failing if each.given_away_by
    ]:
        steps.append(
            f"Given away already: {wording.some(out)}. No release can take that back. "
            "Tell whoever owns the secret; accepted as known, it is still hidden in new baskets."
        )
    if audit.feed and audit.feed.altered_baskets:
        steps.append(
            "Some baskets differ from how they were sent, and comparing the two shows the edits. "
            "Hide again with the sent releases named, so that their baskets go out as they were."
        )
    return steps
