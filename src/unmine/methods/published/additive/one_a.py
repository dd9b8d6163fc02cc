"""Algorithm 1.a of Verykios et al. (2004)."""

from unmine.methods.published.additive.partial_release import PartialRelease, in_rounds, shortfall
from unmine.model.edits import Edits
from unmine.model.problem import Problem


def one_a(problem: Problem, *, as_published: bool = False) -> Edits:
    """Hide rules by adding items: complete each rule's left side in baskets that lack its right side.

    Algorithm 1.a of Verykios et al. (2004), "Association rule hiding". The baskets that hold most of the left side go
    first, and among them the shortest.

    Parameters
    ----------
    problem
        The baskets, and the rules to hide in them.
    as_published
        Take each rule once, in the order given, and break ties by the data's order.
    """
    return in_rounds(problem, _each_rule, as_published)


def _each_rule(release: PartialRelease) -> PartialRelease:
    for index in range(len(release.targets)):
        target = release.targets[index]
        if needed := shortfall(target):
            release = release.completed([target], [release.candidates(target)[:needed]])
    return release
