"""Warnings: what a recipient could still work out, each with the change that would help."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from unmine.audit.reasons import Sign
from unmine.model.remote import RemoteBaskets
from unmine.report import remedies
from unmine.report.remedies import Remedy
from unmine.report.wording import agreeing, counted, line_text, secret_text, some, times_chance

if TYPE_CHECKING:
    from unmine.audit.exposure import Exposure
    from unmine.audit.findings import Findings
    from unmine.audit.verdict import SecretStatus

_TOO_SMALL = "The data is too small to hide among: so few items are common that blind guesses could name the secrets."
_NO_RELATED_RULES = (
    "Related rules are not looked for on Spark: a hidden rule's reverse, or one with more on its left, may still hold."
)


@dataclass(frozen=True, kw_only=True)
class Action(Remedy):
    """A warning, and its remedy."""

    text: str
    """What a recipient could work out. It names no flag."""

    @property
    def warning(self) -> str:
        """The action in one text, as a terminal shows it."""
        return f"{self.text} {self.advice}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"add_secrets": list(self.add_secrets)}


def actions(audit: "Findings") -> list[Action]:
    hidden = [each for each in audit.exposure if each.status.hidden]
    statuses = [each.status for each in hidden]
    found = [*_links(audit, statuses), *_standing_out(audit, hidden), *_related(audit, hidden)]
    found += _grouped_holes(audit, statuses)
    if hidden and hidden[0].too_small:
        found.append((_TOO_SMALL, remedies.for_small_data(audit)))
    unsearched = [each.status for each in hidden if each.status.secret.is_rule and each.related is None]
    if isinstance(audit.release, RemoteBaskets) and (shown := [each for each in unsearched if each.shows]):
        found.append((_NO_RELATED_RULES, remedies.together([remedies.for_related(audit, each) for each in shown])))
    return [Action(text=text, **vars(remedy)) for text, remedy in found]


def _by_kind(found: Iterable[tuple[str, Remedy]]) -> Iterator[tuple[list[str], Remedy]]:
    """Secrets that need the same kind of remedy share a warning."""
    kinds: dict[tuple[str, str], list[tuple[str, Remedy]]] = {}
    for text, remedy in found:
        kinds.setdefault((remedy.reason, remedy.flags), []).append((text, remedy))
    for alike in kinds.values():
        yield [text for text, _ in alike], remedies.together([remedy for _, remedy in alike])


def _links(audit: "Findings", hidden: list["SecretStatus"]) -> Iterator[tuple[str, Remedy]]:
    def described(status: "SecretStatus") -> str:
        status = next((each for each in status.instances if each.shows), status)
        plainly = status.link and status.link.shows
        how = f"{times_chance(status.link)} times chance" if plainly else f"in {some(status.shows_in, ', ')}"
        return f"{secret_text(audit, status.secret)} ({how})"

    for texts, remedy in _by_kind((described(each), remedies.for_link(audit)) for each in hidden if each.shows):
        show = f"{counted(len(texts), 'link')} still {agreeing(len(texts), 'show')}"
        yield f"{show} to anyone who mines under the thresholds: {some(texts)}.", remedy


def _standing_out(audit: "Findings", hidden: list["Exposure"]) -> Iterator[tuple[str, Remedy]]:
    """A link that shows has its own warning, whose remedy mends the rest too."""

    def described(each: "Exposure") -> str:
        reason = next((found for found in each.reasons if found.sign == Sign.HOLE), each.reasons[0])
        return f"{line_text(audit, each.status)} is {reason.text} ({reason.sign})"

    odd = (each for each in hidden if each.stands_out and (Sign.HOLE in each.signs or not each.status.shows))
    for texts, remedy in _by_kind((described(each), remedies.for_standing_out(audit, each)) for each in odd):
        stand = f"{counted(len(texts), 'secret')} {agreeing(len(texts), 'stand')} out"
        yield f"{stand} to a suspicious recipient: {some(texts)}.", remedy


def _related(audit: "Findings", hidden: list["Exposure"]) -> Iterator[tuple[str, Remedy]]:
    found = (
        (
            f"{line_text(audit, each.status)} is hidden, but {'' if related.complete else 'at least '}"
            f"{counted(related.revealing, 'related rule')} can be mined, such as "
            f"{secret_text(audit, related.examples[0].rule)}",
            remedies.for_related(audit, each.status),
        )
        for each in hidden
        if (related := each.related) and related.revealing
    )
    return ((f"{some(texts)}.", remedy) for texts, remedy in _by_kind(found))


def _grouped_holes(audit: "Findings", hidden: list["SecretStatus"]) -> Iterator[tuple[str, Remedy]]:
    found = (
        (f"{line_text(audit, each)} ({each.holes_in[0]})", remedies.for_grouped_hole(audit, each))
        for each in hidden
        if each.holes_in
    )
    for texts, remedy in _by_kind(found):
        yield f"Far rarer than chance, which points at a secret: {some(texts)}.", remedy
