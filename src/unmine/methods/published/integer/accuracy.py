"""Methods that choose the fewest rows to sanitize."""

import numpy as np

from unmine.methods.published.integer.classes import Classes
from unmine.methods.published.integer.cover import Cover, Quotas
from unmine.methods.published.integer.sensitive import Sensitive
from unmine.methods.published.integer.solving import NODE_LIMIT, Limits
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.patterns.counting import holders
from unmine.patterns.itemsets.borders import positive_border


def max_accuracy(problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None) -> Edits:
    """Sanitize the fewest rows (Menon, Sarkar and Mukherjee, 2005)."""
    limits, sensitive = Limits.of(node_limit, time_limit), Sensitive.of(problem)
    return _sanitize(problem, sensitive, None, "max-accuracy", "the fewest changed rows", limits)


def border_max_accuracy(problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None) -> Edits:
    """As `max_accuracy`, sparing the rows of the revised positive border (Stavropoulos et al., 2016)."""
    limits, sensitive = Limits.of(node_limit, time_limit), Sensitive.of(problem)
    goal = "the least cost in changed rows and rows taken from the border"
    return _sanitize(problem, sensitive, _border_quotas(problem, sensitive), "border-max-accuracy", goal, limits)


def _sanitize(
    problem: Problem, sensitive: Sensitive, quotas: Quotas | None, method: str, goal: str, limits: Limits
) -> Edits:
    random = problem.random()
    rows, facts = Cover(sensitive, np.ones(len(sensitive.baskets)), quotas).choose(method, goal, limits, random)
    return Edits(sensitive.removals(rows, sensitive.victims(sensitive.kinds.labels[rows], random)), facts=facts)


def _border_quotas(problem: Problem, sensitive: Sensitive) -> Quotas:
    """One for each border itemset that can run short. Those with the same rows and spare count are merged."""
    tree = problem.knowledge.itemsets
    border = positive_border(tree, problem.knowledge.innocent)
    border = border[tree.counts[border] - problem.min_count < sensitive.needs.sum()]
    spare, kinds = tree.counts[border] - problem.min_count, holders(sensitive.contents, tree.sets.take(border))
    binding = np.flatnonzero(kinds.sums(sensitive.kinds.sizes[kinds.indices]) > spare)
    equal = Classes.of(kinds.take(binding), spare[binding])
    chosen = binding[equal.first]
    return Quotas(kinds.take(chosen).transposed(len(sensitive.kinds)), spare[chosen], equal.sizes, len(problem.baskets))
