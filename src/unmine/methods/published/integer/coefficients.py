"""Methods that give each row a coefficient, the damage of sanitizing it, and choose rows with the least sum."""

import math

import numpy as np

from unmine.methods.published.integer.affected_itemsets import Endangerment, count_affected
from unmine.methods.published.integer.cover import CoverProgram
from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.methods.published.integer.solver import NODE_LIMIT, SolverLimits
from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.edits import Edits
from unmine.model.problem import Problem


def coefficient(
    problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None, as_published: bool = False
) -> Edits:
    """Hide itemsets in the rows whose victims are in the fewest frequent itemsets.

    Leloglu, Ayav and Ergenc (2014), "Coefficient-based exact approach for frequent itemset hiding".

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    node_limit
        The most branch-and-bound nodes in one solve. Above the default, the limits on sizes and rounds grow with it.
    time_limit
        Seconds for the whole search. With one, two runs may differ.
    as_published
        Draw a chosen row's victims afresh, and take even the secrets that were hidden already out of it.
    """
    limits, sensitive = SolverLimits.of(node_limit, time_limit), SensitiveRows.of(problem, as_published)
    return _sanitize(
        problem, sensitive, plain_costs(problem, sensitive), None, "coefficient", limits, redraw=as_published
    )


def heuristic_coefficient(
    problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None, as_published: bool = False
) -> Edits:
    """As `coefficient`, but count only the itemsets to keep, and weigh those near the threshold far more.

    Kagklis et al. (2014), "Knowledge Sanitization on the Web".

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
    return _sanitize(problem, sensitive, *heuristic_costs(problem, sensitive), "heuristic-coefficient", limits)


def plain_costs(problem: Problem, sensitive: SensitiveRows) -> Floats:
    """For each cell, the frequent itemsets of its row that hold its item, other than the secrets themselves."""
    tree = problem.knowledge.itemsets
    counted = np.ones(len(tree), np.bool_)
    counted[tree.find(Sets.of(secret.items for secret in problem.secrets)).clip(0)] = False
    return count_affected(sensitive, tree, counted)[0].astype(float)


def heuristic_costs(problem: Problem, sensitive: SensitiveRows) -> tuple[Floats, Ints]:
    """Each cell's cost, and its rank among tied victims: fewest affected itemsets, then the commoner item.

    An affected itemset costs 1. If it is endangered, it also costs log2(baskets) + 1 - its support.
    """
    tree, size, secrets = problem.knowledge.itemsets, len(problem.baskets), sensitive.secrets
    drop = np.zeros(len(tree.order), np.int64)
    np.maximum.at(drop, secrets.indices, sensitive.needs[secrets.owners])
    danger = Endangerment(math.log2(size) + 1 - tree.counts / size, tree.counts - problem.min_count, drop)
    affected, prices = count_affected(sensitive, tree, problem.knowledge.innocent, danger)
    return affected + prices, affected * (size + 1) + size - problem.baskets.item_counts[sensitive.cells.indices]


def _sanitize(
    problem: Problem,
    sensitive: SensitiveRows,
    cell_costs: Floats,
    tie_rank: Ints | None,
    method: str,
    limits: SolverLimits,
    redraw: bool = False,
) -> Edits:
    """Choose each row's victims before the rows, so that a chosen row loses the items that it was priced by.

    Kagklis et al. (2014) `redraw` them with Max-Accuracy's sanitizer, whose lots may fall on dearer ones.
    """
    random = problem.random()
    victims = sensitive.victims(sensitive.kinds.labels, random, tie_rank)
    # Rounding lets rows whose costs were summed in another order share a class.
    costs = np.bincount(victims.owners, cell_costs[victims.indices], len(victims)).astype(float).round(9)
    rows, facts = CoverProgram(sensitive, costs).choose(method, "the least sum of coefficients", limits, random)
    chosen = sensitive.victims(sensitive.kinds.labels[rows], random) if redraw else victims.take(rows)
    return Edits(sensitive.removals(rows, chosen), facts=facts)
