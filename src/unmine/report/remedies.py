"""For each way in which a secret can show, the change to the job that mends it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from unmine.audit.reasons import Sign
from unmine.audit.recipients import LEAST_PEERS, PEERS_A_SECRET
from unmine.model.pattern import Pattern, path_text, pattern_text
from unmine.model.thresholds import AUTO, percent
from unmine.options import MethodOptions
from unmine.report.wording import some

if TYPE_CHECKING:
    from unmine.audit.exposure import Exposure
    from unmine.audit.findings import Findings
    from unmine.audit.verdict import SecretStatus

_METHOD = "min-loss"
_LOWER = Fraction(4, 5)
"""At this share of a threshold, a count is no longer just under it."""
_LEAST_THRESHOLD = 5


@dataclass(frozen=True)
class Remedy:
    """A change with which to run `hide` on the original again."""

    label: str | None
    """A few words for a button. None if no change to the job would help."""
    reason: str
    """What it does or, without a label, what else can be done. It names no flag."""
    flags: str = ""
    """The options, as the command line takes them."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """None unsets an option, and a list adds to it."""
    add_secrets: tuple[str, ...] = ()
    replace_secrets: Mapping[str, str] = field(default_factory=dict)
    """New lines, by the `pattern` of the secret that each replaces."""

    @property
    def lines(self) -> list[str]:
        return [*self.add_secrets, *self.replace_secrets.values()]

    @property
    def advice(self) -> str:
        """For a terminal."""
        if self.label is None:
            return self.reason
        flags = f" with {self.flags}" * bool(self.flags)
        return f"{self.reason} {self.label}{flags}" + (f": {some(self.lines, most=10)}" if self.lines else ".")


def together(remedies: Sequence[Remedy]) -> Remedy:
    """Remedies of one kind, for several secrets."""
    return replace(
        remedies[0],
        add_secrets=tuple(dict.fromkeys(line for each in remedies for line in each.add_secrets)),
        replace_secrets={old: new for each in remedies for old, new in each.replace_secrets.items()},
    )


_SENT = Remedy(None, "The figures include the sent releases, and what those show no later one can take back.")
_AS_IT_WAS = Remedy(None, "It was so in the original. If that is a risk, leave one of its items out of the data.")


def for_link(audit: "Findings") -> Remedy:
    """For a hidden secret whose link shows."""
    if audit.feed and audit.feed.sent:
        return _SENT
    return _another_draw(audit) if _is_strong(audit) else _stronger(audit)


def for_standing_out(audit: "Findings", exposure: "Exposure") -> Remedy:
    status, is_hole = exposure.status, Sign.HOLE in exposure.signs
    link, secret = status.link, status.secret
    if audit.feed and audit.feed.sent:
        return _SENT
    if not link or (status.already_hidden and exposure.signs == [Sign.NEAR] and not status.shows):
        return _deeper(audit, status) if Sign.NEAR in exposure.signs else _AS_IT_WAS
    if is_hole and secret.kind == "itemset" and link.chance >= status.after.threshold:
        reason = "Chance alone would make it frequent, so it can be rare only by being odd. As a link it may stay."
        return _link_instead(audit, status, reason)
    if is_hole and secret.order and link.chance >= status.after.threshold:
        reason = "Its items would make it frequent in any order, so one rare order is odd."
        return Remedy("Hide its items in any order", reason, add_secrets=(_whole(audit, status, ordered=False),))
    if is_hole and not status.shows and status.before and status.before.count == status.after.count:
        return _AS_IT_WAS
    if status.shows or not _is_strong(audit):
        return for_link(audit)
    if status.already_hidden:
        return _AS_IT_WAS
    return _another_draw(audit)


def for_grouped_hole(audit: "Findings", status: "SecretStatus") -> Remedy:
    """For a pair that is far under chance once the lines are grouped by another key."""
    view = next((each for each in audit.tally.links if each.describe() == status.holes_in[0]), None)
    if view and view.basket and view not in audit.tally.counts:
        reason, column = "Without that column nobody can group the lines by it.", view.basket
        return Remedy("Leave the column out", reason, f"--drop-column {column}", {"drop_column": [column]})
    if status.secret.is_link:
        return _another_draw(audit)
    return _link_instead(audit, status, "As a link it may stay as common as chance makes it.")


def for_related(audit: "Findings", status: "SecretStatus") -> Remedy:
    reason = "No rule with all its items can be mined once they are rare together."
    return Remedy("Hide its items together too", reason, add_secrets=(_whole(audit, status),))


def for_small_data(audit: "Findings") -> Remedy:
    """A threshold at which enough items are frequent, if the data has that many."""
    secrets = sum(len(each.instances) or 1 for each in audit.secrets)
    peers = secrets + max(LEAST_PEERS, PEERS_A_SECRET * secrets)
    needed = math.ceil((1 + math.sqrt(1 + 8 * peers)) / 2)
    counts = sorted(audit.release.item_counts.tolist(), reverse=True)
    count = int(counts[needed - 1] * _LOWER) if needed <= len(counts) else 0
    if count < _LEAST_THRESHOLD or audit.feed or any((each.policy or each.secret).support for each in audit.secrets):
        return Remedy(None, "Release more items and baskets together.")
    reason, label = "At a lower threshold the rarer items give them company.", "Hide at a lower threshold"
    if audit.thresholds.support.share is None:
        return Remedy(label, reason, f"--min-count {count}", {"min_count": count})
    support = f"{count}/{len(audit.release)}"
    return Remedy(label, reason, f"--support {support}", {"support": support})


def _is_strong(audit: "Findings") -> bool:
    """`verify` cannot know how the release was made."""
    return audit.provenance.settings.get("margin") == AUTO


def _stronger(audit: "Findings") -> Remedy:
    settings = audit.provenance.settings
    options: dict[str, Any] = {"margin": AUTO}
    flags = f"--margin {AUTO}"
    if settings.get("method", _METHOD) != _METHOD:
        options |= {"method": _METHOD} | {name: None for name in MethodOptions.declared() if name in settings}
        flags += f" --method {_METHOD}"
    reason = "The stronger protection leaves a secret only as common as chance makes it. It usually costs more."
    return Remedy("Use the stronger protection", reason, flags, options)


def _another_draw(audit: "Findings") -> Remedy:
    seed = (audit.provenance.settings.get("seed") or 0) + 1
    reason = "Another random choice of edits may not show it. Send only one of the two releases."
    return Remedy("Draw other edits", reason, f"--seed {seed}", {"seed": seed})


def _deeper(audit: "Findings", status: "SecretStatus") -> Remedy:
    """A rule's own threshold could be met by its confidence alone, so the line names its items."""
    after = status.after
    if after.count >= after.threshold or after.threshold * _LOWER < 1:
        return _AS_IT_WAS
    share = after.support.share
    own = f"count {int(after.threshold * _LOWER)}" if share is None else percent(share * _LOWER)
    reason = 'A secret can have a lower threshold of its own, which is written after an "@".'
    return Remedy("Take it further under the threshold", reason, add_secrets=(f"{_whole(audit, status)} @ {own}",))


def _link_instead(audit: "Findings", status: "SecretStatus", reason: str) -> Remedy:
    assert status.link
    if policy := status.policy:
        line = replace(policy, left=policy.left or 1, is_link=True).text
    else:
        line = _line(audit, status.link.link)
    needed = Remedy(None, "") if _is_strong(audit) else _stronger(audit)
    return Remedy("Hide its link in its place", reason, needed.flags, needed.options, (), {status.pattern: line})


def _whole(audit: "Findings", status: "SecretStatus", ordered: bool = True) -> str:
    """The secret's line with no arrow: an itemset or, if it is `ordered` and has an order, a path."""
    order = (status.policy or status.secret).order
    order = order._replace(left=0) if order and ordered else None
    if status.policy:
        return replace(status.policy, left=0, order=order).text
    return _line(audit, Pattern(status.secret.items, order=order))


def _line(audit: "Findings", pattern: Pattern) -> str:
    """Quoted only where a name with a space could be read as several items."""
    names, known = audit.release.names, audit.release.ids
    quote = any(" " in names[item] and all(word in known for word in names[item].split()) for item in pattern.items)
    if pattern.order:
        return path_text([[names[item] for item in step] for step in pattern.steps], for_file=quote)
    right, left = ([names[item] for item in side] for side in (pattern.consequent, pattern.antecedent))
    return pattern_text(right, left, quote, pattern.is_link)
