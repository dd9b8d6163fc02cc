"""An audit in words, the same in a terminal, a report and a notebook. All of it is plain text."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from unmine.model.pattern import Pattern, joint, pattern_text
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import parse_margin, percent

if TYPE_CHECKING:
    from unmine.audit.exposure import Exposure
    from unmine.audit.findings import Findings
    from unmine.audit.verdict import SecretStatus
    from unmine.model.measures import Measure
    from unmine.patterns.listing import Itemset, Rule

SECRET_COLUMNS = ("Secret", "Before", "After", "Minable from", "")
_NAMED = 3


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(texts: Sequence[str], separator: str = "; ", most: int = _NAMED) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return separator.join(texts[:most]) + more


def rounded_down(share: Fraction, places: int = 1) -> str:
    """A percentage that never makes a hidden pattern seem to stand on its threshold."""
    return f"{int(share * 10 ** (places + 2)) / 10**places:.{places}f}%"


def labelled(
    labels: Mapping[str, str], items: Iterable[str], antecedent: Iterable[str] = (), is_link: bool = False
) -> str:
    """A pattern, with its readable name beside each item code that has one."""

    def item(name: str) -> str:
        label = labels.get(name, name)
        return pattern_text([name]) + ("" if label == name else f" ({label})")

    return joint(is_link).join(filter(None, (", ".join(map(item, side)) for side in (antecedent, items))))


def sides(pattern: "Itemset | Rule") -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names on a mined pattern's right, and on its left. An itemset has no left."""
    fields = pattern._asdict()
    return fields.get("items") or fields["consequent"], fields.get("antecedent", ())


def mined_text(labels: Mapping[str, str], pattern: "Itemset | Rule") -> str:
    return labelled(labels, *sides(pattern))


def secret_text(audit: "Findings", secret: Pattern) -> str:
    name = audit.release.names.__getitem__
    return labelled(audit.provenance.labels, map(name, secret.consequent), map(name, secret.antecedent), secret.is_link)


def verdict(audit: "Findings") -> str:
    total = counted(len(audit.secrets), "secret")
    if audit.hidden:
        return f"Hidden: {len(audit.secrets):,} of {total}."
    return f"EXPOSED: {audit.exposed:,} of {total} can still be mined."


def exposed_first(audit: "Findings") -> list["SecretStatus"]:
    return sorted(audit.secrets, key=lambda status: status.hidden)


def secret_row(audit: "Findings", status: "SecretStatus") -> tuple[str, ...]:
    """The cells under `SECRET_COLUMNS`."""
    after = status.after
    if status.hidden:
        state = "already hidden" if status.already_hidden else "hidden"
    else:
        state = "EXPOSED" if status.plainly_exposed else f"EXPOSED in {some(status.exposed_in)}"
    return secret_text(audit, status.secret), measured(status.before), measured(after), found_from(status), state


def found_from(status: "SecretStatus") -> str:
    """The count from which a secret can be mined, or from which a link shows."""
    return f"{status.link.limit + 1:,}" if status.secret.is_link and status.link else threshold(status.after)


def measured(measure: "Measure | None") -> str:
    if measure is None:
        return "-"
    return f"{measure.count:,}" + ("" if measure.confidence is None else f" ({rounded_down(measure.confidence)})")


def threshold(measure: "Measure") -> str:
    return f"{measure.threshold:,}" + (f" ({float(measure.min_confidence):.1%})" if measure.min_confidence else "")


def side_effects(audit: "Findings", bound: str = "") -> str:
    """`bound` finishes the sentence."""
    to_keep = counted(audit.effects.to_keep if audit.effects else 0, "pattern")
    ghosts = f" and {counted(audit.ghost, 'ghost')}" if audit.ghost else ""
    return f"Side effects, of {to_keep} to keep: {audit.lost:,} lost{ghosts}{bound}."


def lower_bound(audit: "Findings", bound: int | None) -> str:
    """What the method proved, as the end of the sentence on side effects."""
    if not bound or not audit.side_effects:
        return ""
    verb = "have" if audit.ghost else "lose"
    fewer = "fewer" if bound == audit.side_effects else f"fewer than {bound:,}"
    # Dropping whole baskets would lower a share's count, and the bound does not cover that.
    scope = "" if audit.thresholds.support.share is None else " that keeps every basket"
    return f"; no release{scope} can {verb} {fewer}"


def shortened(audit: "Findings") -> str | None:
    if audit.effects is None or not audit.effects.knowledge.shortened:
        return None
    length = counted(audit.effects.knowledge.max_length or 0, "item")
    return f"The patterns are too many to list: those of up to {length} were protected and counted."


def changes(audit: "Findings") -> str:
    edits = [f"{counted(audit.items_removed or 0, 'item')} removed"]
    for number, noun, verb in (
        (audit.items_added, "item", "added"),
        (audit.rows_added, "basket", "added"),
        (audit.changes and audit.changes.rows_dropped, "basket", "emptied and dropped"),
    ):
        if number:
            edits.append(f"{counted(number, noun)} {verb}")
    changed = audit.rows_changed or 0
    share = changed / len(audit.original or audit.release)
    return f"Changes: {', '.join(edits)}; {counted(changed, 'basket')} changed ({share:.2%})."


def views(audit: "Findings") -> str | None:
    """The other readings that were checked."""
    parts = [f"within {column} ({counted(groups, 'group')})" for column, groups in audit.within.items()]
    parts += [f"with {title}" for title in dict.fromkeys(view.title for view in audit.tally.counts) if title]
    crossed = ", each also within those groups" if audit.within and len(parts) > len(audit.within) else ""
    others = [view for view in audit.tally.links if view not in audit.tally.counts]
    offered = dict.fromkeys(
        f"within {view.column}" if view.within else view.title
        for view in others
        if not (view.all_rows or view.by_label or view.merged)
    )
    sentences = [f"Checked too: {some(parts, most=8)}{crossed}."] * bool(parts)
    sentences += [f"Links were checked too in what the release offers: {'; '.join(offered)}."] * bool(offered)
    return " ".join(sentences) or None


def warnings(audit: "Findings") -> list[str]:
    """What a recipient could still work out, and the change that would help."""
    alone: dict[str, list[str]] = {}
    lonely = [each for each in audit.exposure if each.alone]
    widest = max((each.crowd.margin for each in lonely if each.crowd and each.crowd.margin), default=None)
    for each in lonely:
        alone.setdefault(remedy(audit, each, widest), []).append(secret_text(audit, each.status.secret))
    found = [
        f"{counted(len(texts), 'secret')} {'stands' if len(texts) == 1 else 'stand'} nearly alone under the "
        f"threshold, where a recipient would look first: {some(texts)}. {advice}"
        for advice, texts in alone.items()
    ]
    betrayed = [(each.status.secret, each.related) for each in audit.exposure if each.related and each.related.total]
    for secret, related in betrayed[:_NAMED]:
        found.append(
            f"{secret_text(audit, secret)} is hidden, but {'' if related.complete else 'at least '}"
            f"{counted(related.total, 'related rule')} can be mined, such as "
            f"{secret_text(audit, related.examples[0].rule)}. To hide them all, add the secret: "
            f"{Pattern(secret.items).text(audit.release.names)}"
        )
    if len(betrayed) > _NAMED:
        found.append(f"The same goes for {counted(len(betrayed) - _NAMED, 'more rule')}.")
    hidden_rules = (each for each in audit.exposure if each.status.secret.is_rule and each.status.hidden)
    if isinstance(audit.release, RemoteBaskets) and any(each.related is None for each in hidden_rules):
        found.append(
            "Related rules are not looked for on Spark: a hidden rule's reverse, or one with more on its left, may "
            "still hold. To hide them all, add the rule's items as a secret itemset."
        )
    return found


def remedy(audit: "Findings", exposure: "Exposure", margin: Fraction | None = None) -> str:
    """What would help a secret that stands alone. `margin` replaces the one that it needs itself."""
    if exposure.status.already_hidden:
        return "No margin moves what was hidden already: give it a lower threshold of its own, with @."
    used = parse_margin(audit.provenance.settings.get("margin", 0))
    if exposure.crowd and exposure.crowd.margin:
        if (needed := margin or exposure.crowd.margin) <= used:
            return "The margin is wide enough, but the depth drawn was small: try another --seed, before you share."
        return f"A wider margin would help: --margin {percent(needed)}."
    if exposure.crowd and not exposure.crowd.looked_far and used < Fraction(1, 2):
        return "A wider margin may help, such as --margin 50%."
    return "Too few innocent patterns lie near for a margin to help: add some with --secret, as decoys."
