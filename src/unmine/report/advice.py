"""Warnings: what a recipient could still work out, and the change that would help."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from unmine.audit.reasons import Sign
from unmine.model.pattern import Pattern
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import AUTO
from unmine.report.wording import NAMED, agreeing, counted, line_text, secret_text, some, times_chance

if TYPE_CHECKING:
    from unmine.audit.exposure import Exposure
    from unmine.audit.findings import Findings
    from unmine.audit.verdict import SecretStatus

_TOO_SMALL = (
    "The data is too small to hide among: so few items are common that blind guesses could name the secrets. "
    "Release more items and baskets together or, if there are rarer items, hide at a lower threshold."
)
_NO_RELATED_RULES = (
    "Related rules are not looked for on Spark: a hidden rule's reverse, or one with more on its left, may "
    "still hold. To hide them all, add the rule's items as a secret itemset."
)


def warnings(audit: "Findings") -> list[str]:
    hidden = [each for each in audit.exposure if each.status.hidden]
    found = [*_links(audit, hidden), *_standing_out(audit, hidden), *_related(audit, hidden)]
    if holes := [
        f"{line_text(audit, each.status)} ({each.status.holes_in[0]})" for each in hidden if each.status.holes_in
    ]:
        found.append(
            f"Far rarer than chance, which points at a secret: {some(holes)}. "
            "Hide its link in its place, with ~, or leave that column out with --drop-column."
        )
    if hidden and hidden[0].too_small:
        found.append(_TOO_SMALL)
    unsearched = (each.status.secret.is_rule and each.status.shows and each.related is None for each in hidden)
    if isinstance(audit.release, RemoteBaskets) and any(unsearched):
        found.append(_NO_RELATED_RULES)
    return found


def _links(audit: "Findings", hidden: list["Exposure"]) -> Iterator[str]:
    def described(status: "SecretStatus") -> str:
        status = next((each for each in status.instances if each.shows), status)
        plainly = status.link and status.link.shows
        how = f"{times_chance(status.link)} times chance" if plainly else f"in {some(status.shows_in, ', ')}"
        return f"{secret_text(audit, status.secret)} ({how})"

    if shown := [described(each.status) for each in hidden if each.status.shows]:
        yield (
            f"{counted(len(shown), 'link')} still {agreeing(len(shown), 'show')} to anyone who mines under the "
            f"thresholds: {some(shown)}. {_use_auto(audit)}"
        )


def _standing_out(audit: "Findings", hidden: list["Exposure"]) -> Iterator[str]:
    """A link that shows has its own warning, whose remedy mends the rest too."""
    by_remedy: dict[str, list[str]] = {}
    for each in hidden:
        if each.stands_out and (Sign.HOLE in each.signs or not each.status.shows):
            reason = next((found for found in each.reasons if found.sign == Sign.HOLE), each.reasons[0])
            text = f"{line_text(audit, each.status)} is {reason.text} ({reason.sign})"
            by_remedy.setdefault(remedy(audit, each), []).append(text)
    for advice, texts in list(by_remedy.items())[:NAMED]:
        stand = f"{counted(len(texts), 'secret')} {agreeing(len(texts), 'stand')} out"
        yield f"{stand} to a suspicious recipient: {some(texts)}. {advice}"
    if more := sum(map(len, list(by_remedy.values())[NAMED:])):
        yield f"{counted(more, 'more secret')} {agreeing(more, 'stand')} out; the report has a remedy for each."


def _related(audit: "Findings", hidden: list["Exposure"]) -> Iterator[str]:
    betrayed = [(each.status.secret, each.related) for each in hidden if each.related and each.related.revealing]
    for secret, related in betrayed[:NAMED]:
        yield (
            f"{secret_text(audit, secret)} is hidden, but {'' if related.complete else 'at least '}"
            f"{counted(related.revealing, 'related rule')} can be mined, such as "
            f"{secret_text(audit, related.examples[0].rule)}. To hide them all, add the secret: "
            f"{Pattern(secret.items).text(audit.release.names)}"
        )
    if len(betrayed) > NAMED:
        yield f"The same goes for {counted(len(betrayed) - NAMED, 'more rule')}."


def remedy(audit: "Findings", exposure: "Exposure") -> str:
    """What would help a secret that stands out, or whose link shows."""
    status, settings = exposure.status, audit.provenance.settings
    link, is_hole = status.link, Sign.HOLE in exposure.signs
    if not link or (status.already_hidden and exposure.signs == [Sign.NEAR] and not status.shows):
        return "Give it a lower threshold of its own, with @."
    if is_hole and status.secret.kind == "itemset" and link.chance >= status.after.threshold:
        line = link.link.text(audit.release.names)
        return f"Chance alone would make it frequent, so hide its link in its place: {line}"
    if is_hole and status.secret.order:
        return "Its items would make it frequent in any order. To close the hole, hide their other orders too."
    if status.shows or settings.get("margin") != AUTO:
        return _use_auto(audit)
    if status.already_hidden:
        return "It was so in the original. If that is a risk, leave one of its items out of the data."
    if is_hole and len(status.secret.items) > 2:
        return "Its parts are still linked: hide the link between two of its items too, with ~."
    moves = "" if settings.get("allow_move") or not is_hole else ", or --allow-move"
    return f"Before you share it, try another --seed{moves}."


def _use_auto(audit: "Findings") -> str:
    method = "" if audit.provenance.settings.get("method", "min-loss") == "min-loss" else "--method min-loss "
    if "margin" not in audit.provenance.settings:  # `verify` cannot know how the release was made.
        return "Make the release with --margin auto, the default; if it was, with another --seed."
    return f"Hide with {method}--margin auto, which erases links and closes holes."
