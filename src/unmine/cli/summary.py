"""The audit in words that a steward takes in at a glance."""

from typing import TYPE_CHECKING

from unmine.cli.terminal import counted, say, table

if TYPE_CHECKING:
    from unmine.audit.audit import Audit
    from unmine.audit.effects import Effects
    from unmine.audit.secrets import Measure, SecretStatus
    from unmine.formats.source import Source

_MOST_SECRETS = 60
_EXAMPLES = 3


def show_reading(source: "Source") -> None:
    size = f"{counted(len(source), 'basket')}, {counted(len(source.baskets.names), 'item')}"
    say(f"Read {source.path}: {size} ({source.reading}).")


def show_secrets(audit: "Audit") -> None:
    """The verdict, then each secret against its threshold; exposed ones first."""
    total = counted(len(audit.secrets), "secret")
    if audit.hidden:
        say(f"Hidden: {len(audit.secrets):,} of {total}.", "bold green")
    else:
        say(f"EXPOSED: {audit.exposed:,} of {total} can still be mined.", "bold red")
    say()
    shown = sorted(audit.secrets, key=lambda status: status.hidden)[:_MOST_SECRETS]
    table(("Secret", "Before", "After", "Minable from", ""), map(_row, shown), numbers=(1, 2, 3))
    if len(audit.secrets) > len(shown):
        say(f"  ... and {len(audit.secrets) - len(shown):,} more, which --json lists.")
    say()


def show_cost(audit: "Audit", bound: str = "") -> None:
    """What was lost and what changed. `bound` finishes the line on side effects."""
    if audit.effects is None or audit.changes is None:
        say("Pass --original to see what the release cost.")
        return
    _show_effects(audit.effects, bound)
    edits = [f"{counted(audit.items_removed or 0, 'item')} removed"]
    for number, noun, verb in (
        (audit.items_added, "item", "added"),
        (audit.rows_added, "basket", "added"),
        (audit.changes.rows_dropped, "basket", "emptied and dropped"),
    ):
        if number:
            edits.append(f"{counted(number, noun)} {verb}")
    changed = counted(audit.rows_changed or 0, "basket")
    say(f"Changes: {', '.join(edits)}; {changed} changed ({1 - audit.metrics['accuracy']:.2%}).")


def _show_effects(effects: "Effects", bound: str) -> None:
    ghosts = f" and {counted(len(effects.ghost), 'ghost')}" if len(effects.ghost) else ""
    say(f"Side effects, of {counted(effects.to_keep, 'pattern')} to keep: {len(effects.lost):,} lost{ghosts}{bound}.")
    for title, patterns in (("lost", effects.lost), ("ghosts", effects.ghost)):
        if len(patterns):
            say(f"  Commonest {title}: " + "; ".join(map(str, patterns.commonest(_EXAMPLES))))
    if len(effects.unavoidable):
        say(f"  Unavoidable, as they contain a secret: {len(effects.unavoidable):,} more.")
    if effects.knowledge.shortened:
        length = counted(effects.knowledge.max_length or 0, "item")
        say(f"  The patterns are too many to list: those of up to {length} were protected and counted.")


def _row(status: "SecretStatus") -> tuple[str, ...]:
    after = status.after
    threshold = f"{after.threshold:,}" + (f" ({float(after.min_confidence):.1%})" if after.min_confidence else "")
    if status.hidden:
        verdict = "already hidden" if status.already_hidden else "hidden"
    else:
        verdict = "EXPOSED" if after.minable else f"EXPOSED in {', '.join(status.exposed_in)}"
    return status.pattern, _measured(status.before), _measured(after), threshold, verdict


def _measured(measure: "Measure | None") -> str:
    if measure is None:
        return "-"
    if measure.confidence is None:
        return f"{measure.count:,}"
    # Rounded down, so that a hidden rule never seems to stand on its threshold.
    return f"{measure.count:,} ({int(measure.confidence * 1000) / 10:.1f}%)"
