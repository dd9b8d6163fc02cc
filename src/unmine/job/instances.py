"""From policies to ordinary patterns: to hide, to keep, to look for in raw cells, and to stand as examples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmine.audit.policies import exposing, policy_status
from unmine.audit.verdict import SecretStatus
from unmine.errors import CannotHideError, InputError, TooManyPatternsError
from unmine.job.prepare import Request, plain_statuses
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines, LineSource
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.scan import Scan
from unmine.model.thresholds import Thresholds
from unmine.model.views import PLAIN, Groupings
from unmine.patterns.instances import Holdings
from unmine.patterns.survey import Found, Survey, Surveyor
from unmine.secrets.load import MAX_SECRETS

_MOST_SOUGHT = 50
"""The instances of each policy that the second count looks for."""


def in_memory(source: LineSource) -> Lines:
    assert isinstance(source, Lines)  # `parted` has refused any other.
    return source


def surveyor_for(request: Request) -> Surveyor:
    return Surveyor(request.policies, request.thresholds, request.groupings, request.categorical)


def as_secrets(lines: Lines, policy: Policy, found: Iterable[Found]) -> list[Pattern]:
    """An item of another view goes by a mined item behind it; a family that is taken as one, by a member."""
    secrets: dict[tuple[Pattern, object], Pattern] = {}
    for each in found:
        scan, mergers = Scan(lines, each.view), (each.view.families,) * bool(each.view.families)
        items = np.column_stack(
            [scan.origins(term)[at] for term, at in zip(policy.terms, each.hits.items.T, strict=True)]
        )
        for place in np.flatnonzero((items < 0).any(axis=1))[:1]:
            fault = f"{policy.text} covers {', '.join(each.named()[place])}, which only rows that are left out have"
            raise CannotHideError(f"{fault}. Delete those rows, or mine them. Nothing was released.")
        for row in np.unique(items, axis=0).tolist():
            if policy.order or len(set(row)) == len(row):
                pattern = policy.instance(row)
                secrets[pattern, mergers] = replace(pattern, mergers=mergers, is_known=policy.is_known)
        _check_number(policy, len(secrets))
    return list(secrets.values())


def to_keep(
    baskets: Baskets, lines: LineSource, patterns: Sequence[Pattern], policies: Sequence[Policy], thresholds: Thresholds
) -> tuple[Pattern, ...]:
    """A lone term stands for all its items, and any other line for those of its instances that can be mined."""
    kept = list(patterns)
    for line in policies:
        if len(line.terms) == 1 and not line.order:
            kept += [Pattern((item,)) for item in sorted(baskets.items_named(line.terms[0].members).tolist())]
        else:
            source = in_memory(lines) if line.order else Lines.of(baskets)
            found = Surveyor((), thresholds, Groupings(), False).found(source, line, [PLAIN])
            if not (instances := as_secrets(source, line, found)):
                raise InputError(f"{line.text} cannot be kept: nothing that it stands for is minable.", "keep")
            kept += instances
    return tuple(dict.fromkeys(kept))


def _check_number(policy: Policy, number: int) -> None:
    if number > MAX_SECRETS:
        fault = f"{policy.text} stands for more than {MAX_SECRETS:,} patterns that are found in the data"
        raise TooManyPatternsError(f"{fault}. Narrow a term, or raise the threshold.", "secrets")


def sought(baskets: Baskets, policies: Iterable[Policy]) -> list[tuple[str, ...]]:
    """For the second count: the commonest items of the narrowest term, each with what it meets most in the others."""
    found: list[tuple[str, ...]] = []
    for policy in policies:
        holdings = Holdings(Scan(Lines.of(baskets), PLAIN), policy)
        found += [tuple(baskets.names[item] for item in each) for each in holdings.typical(_MOST_SOUGHT)]
    return found


def survey_original(surveyor: Surveyor, lines: Lines) -> Survey:
    """Enough to tell whether there was anything to hide."""
    plainly = surveyor.survey(lines, only_plain=True)
    return {
        each: found if exposing(each, found) else list(surveyor.found(lines, each)) for each, found in plainly.items()
    }


def with_policies(
    statuses: Sequence[SecretStatus],
    request: Request,
    names: Sequence[str],
    after: tuple[Lines, Survey],
    before: tuple[Lines, Survey] | None,
    instances: Mapping[Policy, Sequence[Pattern]],
) -> tuple[SecretStatus, ...]:
    """One status for each line that the user wrote. `statuses` are those of its patterns and of the `instances`."""
    ids, by_secret = {name: item for item, name in enumerate(names)}, {each.secret: each for each in statuses}
    examples = [
        policy.instance([ids[name] for name in _example(policy, before or after)]) for policy in request.policies
    ]
    measured = plain_statuses(examples, request, names, after[0], before[0] if before else None)
    policies = (
        policy_status(
            policy,
            example,
            after[1][policy],
            before and before[1][policy],
            [by_secret[each] for each in dict.fromkeys(instances.get(policy, ()))],
        )
        for policy, example in zip(request.policies, measured, strict=True)
    )
    return (*(by_secret[each] for each in request.secrets), *policies)


def _example(policy: Policy, surveyed: tuple[Lines, Survey]) -> Sequence[str]:
    lines, survey = surveyed
    for each in survey[policy][:1]:
        if each.view.is_plain:
            return each.strongest_first().named()[0]
    typical = Holdings(Scan(Lines.of(lines.baskets), PLAIN), policy).typical(1)
    return [lines.baskets.names[item] for item in typical[0]] if typical else policy.first_instance() or ()
