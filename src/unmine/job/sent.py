"""What a job learns from the releases that were sent: which secrets are out, and what the new baskets can still do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from unmine.audit.findings import FeedFacts, by_role
from unmine.audit.policies import exposing
from unmine.audit.verdict import SecretStatus, Tally, check_secrets
from unmine.errors import CannotHideError, InputError
from unmine.io.dataset import Dataset
from unmine.job.audit import Audit
from unmine.job.instances import in_memory, surveyor_for
from unmine.job.prepare import Request, tally
from unmine.model.arrays import pairs_of
from unmine.model.edits import Edits
from unmine.model.lines import RELEASE, Lines, LineSource
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.problem import Problem
from unmine.model.sent import Sent
from unmine.model.views import PLAIN, Groupings, View, Views
from unmine.patterns.link_counts import count_links
from unmine.patterns.view_counts import judged, sum_views
from unmine.report import wording
from unmine.runtime import progress
from unmine.secrets.load import load_lines
from unmine.secrets.terms import Values
from unmine.secrets.vocabulary import Vocabulary

if TYPE_CHECKING:  # It brings every table layout with it, which a basket file does not need.
    from unmine.io.feed.dataset import Feed

_TOGETHER = "the sent releases together"


class Past(NamedTuple):
    feed: "Feed"
    given_away: Mapping[int, Sequence[str]]
    """For each secret that is out, the releases from which it can be had."""


def with_known(request: Request, dataset: Dataset, names: Sequence[str], values: Values) -> Request:
    """The request, with the secrets marked that the user accepts as known. Before anything is sent, none can be."""
    if request.known and not request.is_feed:
        raise InputError("--allow-known needs --sent.", "allow_known")
    if not request.known or not dataset.has_past:
        return request
    vocabulary = Vocabulary(names, dataset.aliases, values=values)
    known = load_lines(request.known, vocabulary, request.thresholds, len(dataset), "allow_known")
    wanted = {replace(each, support=None) for each in known}
    for stray in wanted - {replace(each, support=None) for each in request.written}:
        raise InputError(f"--allow-known names {_text(stray, names)}, which is none of the secrets.", "allow_known")
    secrets = (replace(each, is_known=replace(each, support=None) in wanted) for each in request.secrets)
    policies = (replace(each, is_known=replace(each, support=None) in wanted) for each in request.policies)
    return replace(request, secrets=tuple(secrets), policies=tuple(policies))


def _text(line: Pattern | Policy, names: Sequence[str]) -> str:
    return line.text if isinstance(line, Policy) else line.text(names)


def look_back(
    dataset: Dataset, lines: LineSource, request: Request, counted: Tally, names: Sequence[str], erases: bool
) -> Past | None:
    """Each release is judged alone, as `verify` would, and all together. If a job `erases`, their links count too."""
    if not (dataset.has_past and isinstance(lines, Lines)):
        return None
    feed = cast("Feed", dataset)
    progress.report("Checking the sent releases")
    found: dict[int, list[str]] = {}
    groupings = request.groupings._replace(scopes=())
    if not any(secret.is_link for secret in request.written):
        groupings = groupings.named
    for part in feed.history.sent:
        release = part.dataset
        own = Groupings._make([text for text in each if release.releases(text)] for each in groupings)
        asked, its_lines = replace(request, erase=False, groupings=own), part.lines(own.columns)
        alone = _exposed(check_secrets(names, tally(its_lines, asked, names)), False)
        for place, where in (alone | _found(its_lines, asked, only_plain=True)).items():
            found.setdefault(place, []).append(part.title + where)
    sent = _sent_lines(lines)
    together = _found(sent, replace(request, groupings=request.groupings._replace(scopes=())))
    whole = _sent_alone(sent, counted, request, [None])
    for place, where in (_exposed(check_secrets(names, whole), erases) | together).items():
        found.setdefault(place, [(feed.history.sent[0].title if len(feed.history.sent) == 1 else _TOGETHER) + where])
    return Past(feed, found)


def _found(lines: LineSource, request: Request, only_plain: bool = False) -> dict[int, str]:
    """As `_exposed`, for the policies. Their places come after the other secrets'."""
    survey = surveyor_for(request).survey(in_memory(lines), only_plain) if request.policies else {}
    firsts = ((place, exposing(*each)[:1]) for place, each in enumerate(survey.items(), len(request.secrets)))
    return {place: f" ({each.view.describe()})" * (not each.view.is_plain) for place, some in firsts for each in some}


def settled(lines: LineSource, counted: Tally, request: Request) -> Sent | None:
    if not isinstance(lines, Lines) or lines.sent is None:
        return None
    known = frozenset(place for place, secret in enumerate(request.secrets) if secret.is_known)
    return Sent(*_sent_alone(_sent_lines(lines), counted, request, [None, RELEASE]), known)


def _sent_lines(lines: Lines) -> Lines:
    sent = lines.sent
    assert sent is not None
    withheld = () if lines.left_out is None else lines.left_out[(lines.left_out >= 0) & ~sent[lines.items.owners]]
    new = lines.baskets.cells(np.flatnonzero(~sent[: len(lines.baskets)]))
    return lines.edited(Edits(pairs_of(new), withheld=withheld))


def _sent_alone(lines: Lines, counted: Tally, request: Request, scopes: Sequence[str | None]) -> Tally:
    """`lines` are those that were sent."""

    def old(views: Views) -> Views:
        return {view: phrases for view, phrases in views.items() if view.scope in scopes}

    query = counted.links[PLAIN].query
    views = old({view: list(each.phrases) for view, each in counted.counts.items()})
    return Tally(
        judged(views, sum_views(lines, views), request.secrets, request.thresholds),
        count_links(lines, query._replace(views=old(query.views))),
    )


def _exposed(statuses: Sequence[SecretStatus], with_links: bool) -> dict[int, str]:
    """For each secret that is exposed, words to follow the release's name."""
    found = {}
    for place, status in enumerate(statuses):
        if not status.hidden:
            found[place] = "" if status.plainly_exposed else f" ({status.exposed_in[0]})"
        elif with_links and status.link and status.link.shows:
            found[place] = f" (its link shows, at {wording.times_chance(status.link)} times chance)"
    return found


def require_accepted(past: Past | None, secrets: Sequence[Pattern | Policy], names: Sequence[str]) -> None:
    """What is out cannot be recalled, and the user must say that they know."""
    if past and (out := [place for place in sorted(past.given_away) if not secrets[place].is_known]):
        listed = [f"[{_text(secrets[place], names)}] by {wording.some(past.given_away[place], ', ')}" for place in out]
        raise CannotHideError(
            f"Given away already, and no release can take that back: {wording.some(listed, most=10)}. To go on, and "
            "hide it in the new baskets, name each such secret with --allow-known. Nothing was released."
        )


def eased(problem: Problem) -> Problem:
    """The problem with no target that asks the new baskets to undo the sent ones."""
    if (sent := problem.sent) is None:
        return problem
    targets = tuple(filter(None, (sent.eased(each, problem.thresholds.confidence) for each in problem.targets)))
    for target in targets:
        counts = sent.counts.get(target.view)
        group = counts.sums.places.get(target.group_name) if counts and target.confidence is None else None
        if counts and group is not None and counts.counts[group, target.phrase] > target.limit:
            raise _beyond_repair(target.pattern.text(problem.baskets.names), target.view, target.group_name)
    return replace(problem, targets=targets)


def _beyond_repair(secret: str, view: View, group: str) -> CannotHideError:
    return CannotHideError(
        f"The baskets that were sent already make {secret} minable in {view.describe(group)}. Give the data more of "
        "the sent baskets or none of them, or accept this with --allow-known. Nothing was released."
    )


def with_past(audit: Audit, past: Past | None) -> Audit:
    """The audit, with the secrets that are out and the sent baskets that a release has altered."""
    if past is None:
        return audit
    secrets = tuple(
        replace(status, given_away_by=tuple(past.given_away.get(place, ())))
        for place, status in enumerate(audit.secrets)
    )
    feed, history = past.feed, past.feed.history
    is_basket = np.bincount(history.data.unit_of_basket, minlength=len(history.own)) > 0
    facts = FeedFacts(
        tuple(part.title for part in history.sent),
        int(np.count_nonzero(is_basket & feed.is_new)),
        int(np.count_nonzero(is_basket & history.is_sent)),
        history.altered() if feed.as_is else {},
    )
    files = by_role(sent=[path for each in feed.releases_sent for path in each.inputs])
    provenance = replace(audit.provenance, files={**audit.provenance.files, **files})
    return replace(audit, secrets=secrets, feed=facts, provenance=provenance)
