"""Methods that choose rows by what sanitizing each would cost."""

import math

import numpy as np

from unmine.methods.published.integer.cover import Cover
from unmine.methods.published.integer.hits import Danger, count_hits
from unmine.methods.published.integer.sensitive import Sensitive
from unmine.methods.published.integer.solving import NODE_LIMIT, Limits
from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.edits import Edits
from unmine.model.problem import Problem


def coefficient(problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None) -> Edits:
    """A row costs the frequent itemsets that its victims hit (Leloglu, Ayav and Ergenc, 2014)."""
    limits, sensitive = Limits.of(node_limit, time_limit), Sensitive.of(problem)
    return _sanitize(problem, sensitive, plain_costs(problem, sensitive), None, "coefficient", limits)


def heuristic_coefficient(problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None) -> Edits:
    """A row costs the itemsets to keep that its victims hit, endangered ones far more (Kagklis et al., 2014)."""
    limits, sensitive = Limits.of(node_limit, time_limit), Sensitive.of(problem)
    return _sanitize(problem, sensitive, *heuristic_costs(problem, sensitive), "heuristic-coefficient", limits)


def plain_costs(problem: Problem, sensitive: Sensitive) -> Floats:
    """For each cell, the frequent itemsets that it hits, other than the secrets themselves."""
    tree = problem.knowledge.itemsets
    counted = np.ones(len(tree), np.bool_)
    counted[tree.find(Sets.of(secret.items for secret in problem.secrets)).clip(0)] = False
    return count_hits(sensitive, tree, counted)[0].astype(float)


def heuristic_costs(problem: Problem, sensitive: Sensitive) -> tuple[Floats, Ints]:
    """Each cell's cost, and its rank as a victim: fewest hits first, then the more frequent item."""
    tree, size, secrets = problem.knowledge.itemsets, len(problem.baskets), sensitive.secrets
    drop = np.zeros(len(tree.order), np.int64)
    np.maximum.at(drop, secrets.indices, sensitive.needs[secrets.owners])
    danger = Danger(math.log2(size) + 1 - tree.counts / size, tree.counts - problem.min_count, drop)
    hits, prices = count_hits(sensitive, tree, problem.knowledge.innocent, danger)
    return hits + prices, hits * (size + 1) + size - problem.baskets.item_counts[sensitive.cells.indices]


def _sanitize(
    problem: Problem, sensitive: Sensitive, cell_costs: Floats, dislike: Ints | None, method: str, limits: Limits
) -> Edits:
    """Each row's victims are settled first, so the rows chosen lose the very items that they were priced by."""
    random = problem.random()
    victims = sensitive.victims(sensitive.kinds.labels, random, dislike)
    # Rounding lets rows whose costs were summed in another order share a class.
    costs = np.bincount(victims.owners, cell_costs[victims.indices], len(victims)).astype(float).round(9)
    rows, facts = Cover(sensitive, costs).choose(method, "the least sum of coefficients", limits, random)
    return Edits(sensitive.removals(rows, victims.take(rows)), facts=facts)
