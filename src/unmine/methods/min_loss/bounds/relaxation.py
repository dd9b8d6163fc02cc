"""A lower bound from a Lagrangian relaxation, one secret at a time.

Each pattern is charged to the one secret that threatens it most. That secret must lose an item in `need` of its
rows. A pattern that can fall at most M rows short costs at least worth / M for each row that it does, so with any
prices up to that, the `need` cheapest rows, less the price of the spare counts, bound what is lost.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets, holders

_STEPS = 25
_MOST_ROWS = 200_000
"""That hold one secret. More take longer to look at than the search itself."""


class Demand(NamedTuple):
    """`need` of the rows that hold `items` must lose one of them."""

    items: tuple[int, ...]
    need: int


class _Threat(NamedTuple):
    rows: Sets
    nodes: Ints
    shared: Ints
    """The secret's rows that hold each node."""
    score: Floats
    """Its likely drop, relative to its spare count."""


def relaxed_bound(problem: Problem, demands: Sequence[Demand], nodes_with: Sets, worth: Ints, most_terms: int) -> int:
    """`worth` is what each node's loss counts for. Leaving patterns out to fit `most_terms` only weakens the bound."""
    tree = problem.knowledge.itemsets
    spare, allowance = tree.counts - problem.min_count, 20 * most_terms
    threats: list[tuple[Demand, _Threat]] = []
    demands = sorted(demands, key=lambda demand: -demand.need)[:100]
    for demand, rows in zip(demands, holders(problem.baskets, Sets.of(each.items for each in demands)), strict=True):
        nodes, common = np.unique(np.concatenate([nodes_with[item] for item in demand.items]), return_counts=True)
        near = (worth[nodes] > 0) & (spare[nodes] < demand.need)
        cost = int(near.sum()) * (1 + len(rows) // 64)
        if len(rows) <= _MOST_ROWS and cost <= allowance:
            allowance -= cost
            held, nodes = problem.baskets.take(rows), nodes[near]
            shared = count_itemsets(held, tree.sets.take(nodes))
            drop = shared * (demand.need / len(rows)) * common[near] / len(demand.items)
            threats.append(
                (demand, _Threat(held, nodes, shared, (shared > spare[nodes]) * drop / (spare[nodes] + 0.5)))
            )
    owners = _owners([threat for _, threat in threats], len(tree), most_terms)
    bound = 0
    for index, (demand, threat) in enumerate(threats):
        mine = owners[threat.nodes] == index
        nodes, shortfall = threat.nodes[mine], np.minimum(threat.shared[mine], demand.need) - spare[threat.nodes[mine]]
        if len(nodes):
            bound += _ascend(demand, threat.rows, tree.sets.take(nodes), spare[nodes], shortfall, worth[nodes])
    return bound


def _owners(threats: Sequence[_Threat], size: int, most_terms: int) -> Ints:
    """The threat that each node is charged to, or -1."""
    owners, scores, terms = np.full(size, -1), np.zeros(size), np.zeros(size, np.int64)
    for index, threat in enumerate(threats):
        worse = threat.score > scores[threat.nodes]
        nodes = threat.nodes[worse]
        owners[nodes], scores[nodes], terms[nodes] = index, threat.score[worse], threat.shared[worse]
    order = np.argsort(-scores, kind="stable")
    owners[order[np.cumsum(terms[order]) > most_terms]] = -1
    return owners


def _ascend(demand: Demand, rows: Sets, itemsets: Sets, spare: Ints, shortfall: Ints, worth: Ints) -> int:
    """Supergradient ascent on the prices. Every step gives a valid bound."""
    from scipy.sparse import csr_array

    found = holders(rows, itemsets)
    holds = csr_array((np.ones(len(found.indices)), found.indices, found.indptr), (len(itemsets), len(rows)))
    has = np.column_stack([itemsets.where(itemsets.indices == item).lengths for item in demand.items])
    share, best = np.full(len(itemsets), 0.5), 0.0
    for step in range(_STEPS):
        prices = share * worth / shortfall
        costs = holds.T @ (has * prices[:, None])
        cheapest = np.argsort(costs.min(axis=1), kind="stable")[: demand.need]
        removals = np.zeros_like(costs)
        removals[cheapest, costs[cheapest].argmin(axis=1)] = 1
        deficit = ((holds @ removals) * has).sum(axis=1) - spare
        best = max(best, float((prices * deficit).sum()))
        share = (share + deficit / (shortfall + spare) / (1 + step) ** 0.6).clip(0, 1)
    return math.ceil(best - 1e-6)
