"""Starting points for a search that may add items.

Completing a rule's left side in a basket can take several additions, none of which helps alone, so single flips
do not find it. The published methods that add items do just that.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from unmine.errors import CannotHideError, TooManyPatternsError
from unmine.methods.min_loss.model.draft import Draft
from unmine.model.arrays import pair_keys
from unmine.model.edits import Edits
from unmine.model.problem import Problem

_MOST_BASKETS = 200_000
"""For the evolutionary start, whose time grows with the data."""


def additive_starts(blank: Draft, evolve: bool, limit: int) -> Iterator[Draft]:
    """None unless every secret is a rule and nothing is locked. `limit` caps the itemsets to candidates."""
    from unmine.methods.published.additive.one_a import one_a

    problem = replace(blank.problem, targets=tuple(each for each in blank.problem.targets if each.view.is_plain))
    if problem.locked or not all(secret.is_rule for secret in problem.secrets):
        return
    methods: list[Callable[[Problem], Edits]] = [one_a]
    if evolve and len(problem.baskets) <= _MOST_BASKETS:
        from unmine.methods.published.additive.emo import emo_add_item

        methods.append(emo_add_item)
    for method in methods:
        try:
            added = pair_keys(*method(problem).added.T)
            yield blank.allowing(added, limit).flipped(added)
        except (CannotHideError, TooManyPatternsError):
            continue
