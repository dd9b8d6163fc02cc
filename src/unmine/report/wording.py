"""An audit in words, the same in a terminal, a report and a notebook. All of it is plain text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from unmine.audit.reasons import Sign
from unmine.model.pattern import Pattern, joined_steps, joint, pattern_text

if TYPE_CHECKING:
    from unmine.audit.exposure import Exposure
    from unmine.audit.findings import FeedFacts, Findings
    from unmine.audit.verdict import SecretStatus
    from unmine.model.links import LinkMeasure
    from unmine.model.measures import Measure
    from unmine.patterns.listing import Itemset, Rule

NAMED = 3
"""The most things that one sentence names."""
_MATCHES = 8
_BETWEEN_ITEMS = re.compile(r"(\s*(?:,|==>>?|>>|~|@.*)\s*)")
_PERIOD = re.compile(r"(.+):(day|week|month|quarter|year)")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(texts: Sequence[str], separator: str = "; ", most: int = NAMED) -> str:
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


def labelled_line(labels: Mapping[str, str], line: str) -> str:
    """A line of secrets as it is written, with its readable name after each item code that has one."""

    def item(text: str) -> str:
        name = text[1:-1] if text[:1] == text[-1:] == '"' else text
        return text if labels.get(name, name) == name else f"{text} ({labels[name]})"

    return "".join(map(item, _BETWEEN_ITEMS.split(line.strip())))


def with_names(labels: Mapping[str, str], lines: Sequence[str]) -> str:
    """A sentence to follow lines that are to be copied as they are, if they have codes."""
    named = [labelled_line(labels, line) for line in lines]
    return "" if named == list(lines) else f"With names: {some(named)}."


def groups_of(column: str) -> str:
    """What `--within` names, in words: "each Store", or "each month of Date"."""
    period = _PERIOD.fullmatch(column)
    return f"each {period[2]} of {period[1]}" if period else f"each {column}"


def sides(pattern: "Itemset | Rule") -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names on a mined pattern's right, and on its left. An itemset has no left."""
    fields = pattern._asdict()
    return fields.get("items") or fields["consequent"], fields.get("antecedent", ())


def mined_text(labels: Mapping[str, str], pattern: "Itemset | Rule") -> str:
    if steps := getattr(pattern, "steps", None):
        return joined_steps([labelled(labels, step) for step in steps], len(getattr(pattern, "antecedent", ())))
    return labelled(labels, *sides(pattern))


def secret_text(audit: "Findings", secret: Pattern) -> str:
    name = audit.release.names.__getitem__
    if secret.order:
        steps = [labelled(audit.provenance.labels, map(name, step)) for step in secret.steps]
        return joined_steps(steps, secret.order.left)
    return labelled(audit.provenance.labels, map(name, secret.consequent), map(name, secret.antecedent), secret.is_link)


def line_text(audit: "Findings", status: "SecretStatus") -> str:
    """A secret as the user wrote it, with names beside its codes."""
    return (
        labelled_line(audit.provenance.labels, status.pattern) if status.policy else secret_text(audit, status.secret)
    )


def matches(audit: "Findings") -> list[str]:
    """What each wildcard and family matched."""
    terms = dict.fromkeys(term for each in audit.secrets if each.policy for term in each.policy.families)
    counts = dict(zip(audit.release.names, (audit.original or audit.release).item_counts.tolist(), strict=True))

    def shown(members: Iterable[str]) -> str:
        names = sorted(members, key=lambda name: (-counts.get(name, 0), name))
        return some([labelled(audit.provenance.labels, [name]) for name in names], ", ", _MATCHES)

    return [f"{term.name} matched {counted(len(term.members), 'item')}: {shown(term.members)}." for term in terms]


def verdict(audit: "Findings") -> str:
    """The first line. It carries whatever weakens a release in which every secret is hidden."""
    total = counted(len(audit.secrets), "secret")
    if audit.hidden:
        *others, last = caveats(audit) or [""]
        but = f" But {', '.join(others)}{' and ' * bool(others)}{last}." * bool(last)
        return f"Hidden: {sum(status.hidden for status in audit.secrets):,} of {total}.{but}"
    if audit.feed and not audit.exposed:
        altered = some([f"{count:,} of {name}" for name, count in audit.feed.altered_baskets.items()], ", ")
        return f"EXPOSED: baskets differ from how they were sent, which shows the edits: {altered}."
    are_links = {status.secret.is_link for status in audit.secrets if not status.hidden}
    ways = ["can still be mined"] * (False in are_links)
    ways += [f"still {agreeing(audit.exposed, 'show')}"] * (True in are_links)
    return f"EXPOSED: {audit.exposed:,} of {total} {' or '.join(ways)}."


def agreeing(number: int, verb: str) -> str:
    return verb + "s" * (number == 1)


def caveats(audit: "Findings") -> list[str]:
    """What a recipient could make of the hidden secrets, in a few words each."""
    known = sum(not status.hidden for status in audit.secrets)
    shown = sum(status.shows and status.hidden for status in audit.secrets)
    holes = sum(Sign.HOLE in each.signs or bool(each.status.holes_in) for each in audit.exposure)
    others = sum(each.stands_out and not each.status.shows and Sign.HOLE not in each.signs for each in audit.exposure)
    betrayed = sum(
        each.status.hidden and not each.status.shows and bool(each.related and each.related.revealing)
        for each in audit.exposure
    )
    found = {
        f"{counted(known, 'secret')} {'is' if known == 1 else 'are'} known already": known,
        f"{counted(shown, 'link')} still {agreeing(shown, 'show')}": shown,
        f"{counted(holes, 'hole')} {'is' if holes == 1 else 'are'} open": holes,
        f"{counted(others, 'secret')} {agreeing(others, 'stand')} out": others,
        f"related rules give {counted(betrayed, 'secret')} away": betrayed,
        f"wildcards cover only the bins or single values of {some(audit.coarse, ', ')}": len(audit.coarse),
        "the data is too small to hide among": any(each.too_small for each in audit.exposure[:1]),
    }
    return [text for text, holds in found.items() if holds]


def tone(audit: "Findings") -> Literal["good", "warn", "bad"]:
    return "bad" if not audit.hidden else "warn" if caveats(audit) else "good"


def worst_first(audit: "Findings") -> list["Exposure"]:
    return sorted(audit.exposure, key=lambda each: (each.status.hidden, not each.status.shows, not each.stands_out))


def secret_columns(audit: "Findings") -> tuple[str, ...]:
    limit = "Shows from" if _only_links(audit) else "Minable from"
    return "Secret", "Before", "After", limit, "Times chance", "Stands out", ""


def _only_links(audit: "Findings") -> bool:
    return all(status.secret.is_link for status in audit.secrets)


def secret_row(audit: "Findings", exposure: "Exposure") -> tuple[str, ...]:
    """The cells under `secret_columns`."""
    status = exposure.status
    if status.hidden:
        state = "already hidden" if status.already_hidden else "hidden"
    elif status.given_away_by:
        state = f"{'known from' if status.passes else 'EXPOSED by'} {some(status.given_away_by)}"
    elif status.passes:
        state = "known"
    else:
        state = "EXPOSED" if status.plainly_exposed else f"EXPOSED in {some(status.exposed_in)}"
    standing = f"yes: {', '.join(exposure.signs)}" if exposure.stands_out else "no"
    if status.policy:
        verb = "show" if status.secret.is_link else "minable"
        before, after = ("-" if each is None else f"{each:,} {verb}" for each in status.found)
        limit = "-" if status.secret.is_link else threshold(status.after)
        return line_text(audit, status), before, after, limit, "-", "-" if status.plainly_exposed else standing, state
    return (
        secret_text(audit, status.secret),
        measured(status.before),
        measured(status.after),
        "shows from " * (status.secret.is_link and not _only_links(audit)) + found_from(status),
        " to ".join(times_chance(link) for link in (status.link_before, status.link) if link) or "-",
        "-" if status.plainly_exposed else standing,
        state,
    )


def times_chance(link: "LinkMeasure | None") -> str:
    times = link.times_chance if link else None
    return "-" if times is None else f"{times:,.{1 if times < 100 else 0}f}"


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
    more = f" Unavoidable, as they go with a secret: {audit.unavoidable:,} more." if audit.unavoidable else ""
    return f"Side effects, of {to_keep} to keep: {audit.lost:,} lost{ghosts}{bound}.{more}"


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


def edits(audit: "Findings") -> str:
    kinds = (
        (audit.items_removed, "item", "removed"),
        (audit.items_moved, "item", "moved"),
        (audit.items_added, "item", "added"),
        (audit.rows_added, "basket", "added"),
        (audit.changes and audit.changes.rows_dropped, "basket", "emptied and dropped"),
    )
    return ", ".join(f"{counted(number, noun)} {verb}" for number, noun, verb in kinds if number) or "0 items removed"


def changes(audit: "Findings") -> str:
    changed = audit.rows_changed or 0
    share = changed / len(audit.original or audit.release)
    baskets = counted(changed, "original basket" if audit.rows_added else "basket")
    return f"Changes: {edits(audit)}; {baskets} changed ({share:.2%})."


def views(audit: "Findings") -> str | None:
    """The other readings that were checked."""
    parts = [f"within {groups_of(column)} ({counted(groups, 'group')})" for column, groups in audit.within.items()]
    parts += [
        f"with {title}"
        for title in dict.fromkeys(view.title for view in audit.tally.counts if not (view.scope or view.families))
        if title
    ]
    crossed = ", each also within those groups" if audit.within and len(parts) > len(audit.within) else ""
    sentences = [f"Checked too: {some(parts, most=8)}{crossed}."] * bool(parts)
    sentences += _offered_views(audit)
    is_dated = any((view.within or "").endswith(":month") for view in audit.surveyed)
    if is_dated and any(each.policy and each.policy.isolated for each in audit.secrets):
        sentences.append("For a line with ~ *, chance is taken month by month: items of one season still share it.")
    if audit.feed:
        sentences.append(_feed(audit.feed))
    return " ".join(sentences) or None


def _offered_views(audit: "Findings") -> list[str]:
    """Only links are judged in the groupings that the user did not name, which is all that a link secret needs."""
    offered = [
        view
        for view in (*audit.tally.links, *audit.surveyed)
        if view not in audit.tally.counts
        and not (view.all_rows or view.by_label or view.merged or view.scope or view.families)
    ]
    if not offered:
        return []
    places = dict.fromkeys(f"within {groups_of(v.column)}" if v.within else f"with {v.title}" for v in offered)
    also = f"A recipient could also mine {' or '.join(places)}"
    if _only_links(audit):
        return [f"{also}, so that was checked too."]
    flags = dict.fromkeys("--within" if view.within else "--also-basket" for view in offered)
    return [
        f"{also}. There only the links between the secrets' items were checked, and a secret may still reach the "
        f"thresholds. To cover that too, use {' and '.join(flags)}."
    ]


def _feed(feed: "FeedFacts") -> str:
    baskets = "Every basket of this release is new."
    if feed.resent_baskets:
        baskets = (
            f"This release has {counted(feed.new_baskets, 'new basket')}, and {feed.resent_baskets:,} sent before."
        )
    return (
        f"{baskets} The figures cover it together with {counted(len(feed.sent), 'earlier release')}. "
        "Each release, and the new baskets, were also checked alone."
    )
