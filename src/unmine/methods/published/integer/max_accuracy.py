"""Max-Accuracy and its variant that spares the border: sanitize as few rows as possible."""

import numpy as np

from unmine.methods.published.integer.cover import BorderQuotas, CoverProgram
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.methods.published.integer.solver import NODE_LIMIT, SolverLimits
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.patterns.counting import holders
from unmine.patterns.itemsets.borders import positive_border


def max_accuracy(
    problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None, as_published: bool = False
) -> Edits:
    """Hide itemsets by changing the fewest rows. A chosen row loses items until it holds no secret.

    Menon, Sarkar and Mukherjee (2005), "Maximizing accuracy of shared databases when concealing sensitive patterns".

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    node_limit
        The most branch-and-bound nodes in one solve. Above the default, the limits on sizes and rounds grow with it.
    time_limit
        Seconds for the whole search. With one, two runs may differ.
    as_published
        A chosen row loses even the secrets that were hidden already.
    """
    limits, sensitive = SolverLimits.of(node_limit, time_limit), SensitiveRows.of(problem, as_published)
    return _sanitize(problem, sensitive, None, "max-accuracy", "the fewest changed rows", limits)


def border_max_accuracy(
    problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None, as_published: bool = False
) -> Edits:
    """As `max_accuracy`, but avoid the rows that keep the revised positive border frequent.

    Stavropoulos et al. (2016). Each row beyond what a border itemset can spare costs as much as changing every row.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    node_limit
        The most branch-and-bound nodes in one solve. Above the default, the limits on sizes and rounds grow with it.
    time_limit
        Seconds for the whole search. With one, two runs may differ.
    as_published
        A chosen row loses even the secrets that were hidden already.
    """
    limits, sensitive = SolverLimits.of(node_limit, time_limit), SensitiveRows.of(problem, as_published)
    goal = "the least cost in changed rows and rows taken from the border"
    return _sanitize(problem, sensitive, _border_quotas(problem, sensitive), "border-max-accuracy", goal, limits)


def _sanitize(
    problem: Problem,
    sensitive: SensitiveRows,
    quotas: BorderQuotas | None,
    method: str,
    goal: str,
    limits: SolverLimits,
) -> Edits:
    random = problem.random()
    rows, facts = CoverProgram(sensitive, np.ones(len(sensitive.baskets)), quotas).choose(method, goal, limits, random)
    return Edits(sensitive.removals(rows, sensitive.victims(sensitive.kinds.labels[rows], random)), facts=facts)


def _border_quotas(problem: Problem, sensitive: SensitiveRows) -> BorderQuotas:
    """A quota for each border itemset that could become infrequent. Equal quotas are merged."""
    tree = problem.knowledge.itemsets
    border = positive_border(tree, problem.knowledge.innocent)
    border = border[tree.counts[border] - problem.min_count < sensitive.needs.sum()]
    spare, kinds = tree.counts[border] - problem.min_count, holders(sensitive.contents, tree.sets.take(border))
    binding = np.flatnonzero(kinds.sums(sensitive.kinds.sizes[kinds.indices]) > spare)
    equal = RowClasses.of(kinds.take(binding), spare[binding])
    chosen = binding[equal.first]
    return BorderQuotas(
        kinds.take(chosen).transposed(len(sensitive.kinds)), spare[chosen], equal.sizes, len(problem.baskets)
    )
