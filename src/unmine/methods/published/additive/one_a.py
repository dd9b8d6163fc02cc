"""Algorithm 1.a of Verykios et al. (2004)."""

from unmine.methods.published.additive.draft import Draft, in_rounds, shortfall
from unmine.model.edits import Edits
from unmine.model.problem import Problem


def one_a(problem: Problem) -> Edits:
    """Rule by rule, complete the left side in the baskets that hold most of it, the shortest first."""
    return in_rounds(problem, _each_rule)


def _each_rule(draft: Draft) -> Draft:
    for index in range(len(draft.targets)):
        target = draft.targets[index]
        if needed := shortfall(target):
            draft = draft.completed([target], [draft.candidates(target)[:needed]])
    return draft
