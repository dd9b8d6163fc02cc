"""One verdict for each policy, in place of one for each of its instances."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmine.audit.verdict import SecretStatus
from unmine.model.lines import NEW
from unmine.model.pattern import path_text, pattern_text
from unmine.model.policy import Policy
from unmine.patterns.survey import Found

_EXAMPLES = 10


def policy_status(
    policy: Policy,
    example: SecretStatus,
    after: Sequence[Found],
    before: Sequence[Found] | None,
    instances: Sequence[SecretStatus],
) -> SecretStatus:
    """`before` may leave out the other views, if the plain one has an instance."""
    after, before = exposing(policy, after), None if before is None else exposing(policy, before)
    others = (each for each in after if not each.view.is_plain)
    places = {each.view.describe(each.group_names[at]): None for each in others for at in np.unique(each.hits.groups)}
    examples = dict.fromkeys(text for each in after[:_EXAMPLES] for text in _texts(policy, each)[:_EXAMPLES])
    return replace(
        example,
        pattern=policy.text,
        secret=replace(example.secret, is_known=policy.is_known),
        _in_new_baskets=any(each.view.scope == NEW for each in after),
        exposed_in=tuple(places),
        already_hidden=before is not None and not before,
        shows_in=tuple(places or (view for each in instances for view in each.shows_in)),
        holes_in=tuple(dict.fromkeys(view for each in instances for view in each.holes_in)),
        _grouped=(),
        policy=policy,
        found=(None if before is None else _plainly(policy, before), _plainly(policy, after)),
        examples=tuple(examples)[:_EXAMPLES],
        instances=tuple(instances),
    )


def exposing(policy: Policy, found: Sequence[Found]) -> list[Found]:
    """Less the links that only come near showing."""
    chosen = (
        each._replace(hits=each.hits.take((each.hits.tails < policy.significance).nonzero()[0])) for each in found
    )
    return [each for each in chosen if len(each.hits.counts)]


def _plainly(policy: Policy, found: Sequence[Found]) -> int:
    return sum(len(_texts(policy, each)) for each in found if each.view.is_plain)


def _texts(policy: Policy, found: Found) -> list[str]:
    """The distinct instances, the strongest first."""
    texts: dict[str, None] = {}
    for names in found.strongest_first().named():
        if policy.order:
            texts[path_text((sorted(names[at] for at in step) for step in policy.order.steps), policy.order.left)] = (
                None
            )
            continue
        sides = [sorted(names[: policy.left]), sorted(names[policy.left :])]
        left, right = sorted(sides) if policy.is_link else sides
        texts[pattern_text(right, left, is_link=policy.is_link)] = None
    return list(texts)
