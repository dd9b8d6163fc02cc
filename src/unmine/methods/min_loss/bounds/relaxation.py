"""A lower bound from a linear relaxation of all the secrets together.

For each secret, a release has `need` *holds* (rows that held it), each with a victim that it lost. A pattern is hit in
a row if it has the victim. Take any R of its rows, of which M at most can be hit: if h are, the pattern is lost at
least (h - spare) / (M - spare) times. Summed over the patterns, that is a cost for each hold and victim, less a
constant, and no release costs less than the cheapest `need` holds of each secret.

That is true whatever each R is. It is strongest if R has just the rows that a cheap release would hit. So the patterns
are charged in batches, each against a mixed choice of victims that is cheap by the costs so far.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmine.methods.bits import bitsets
from unmine.methods.min_loss.bounds.charges import Holds, Patterns, Terms, charge, share_out
from unmine.model.arrays import Floats, Ints, Sets, distinct, offsets
from unmine.model.baskets import Baskets
from unmine.model.problem import Problem
from unmine.patterns.counting import holders

_MOST_SECRETS = 100
_TERMS_A_ROW = 20
"""Preparing a row that holds a secret takes as long as so many terms."""
_TRIAL = 0.25
"""The share of the patterns in a first pass, which foresees the costs and the work."""
_BATCHES, _LEAST_BATCHES = 48, 16
_MOST_PARTS = 32
_LEAST_COST = 1e-4
_ROUNDING = 1e-9


class Demand(NamedTuple):
    """`need` of the `held` rows that hold `items` must lose one of them."""

    items: tuple[int, ...]
    held: int
    need: int


def relaxed_bound(problem: Problem, demands: Sequence[Demand], worth: Ints, most_terms: int) -> int:
    """`worth` is what each node's loss counts for. What is left out to fit `most_terms` only weakens the bound."""
    tree, random = problem.knowledge.itemsets, np.random.default_rng(0)
    demands = _greatest(demands, most_terms // _TERMS_A_ROW)
    secrets, needs = Sets.of(each.items for each in demands), np.array([each.need for each in demands], np.int64)
    falls = np.bincount(secrets.indices, needs[secrets.owners], len(problem.baskets.names)).astype(np.int64)
    spare, fall = tree.counts - problem.min_count, tree.sets.sums(falls[tree.sets.indices])
    if not len(nodes := np.flatnonzero((worth > 0) & (fall > spare))):
        return 0
    nodes, used = nodes[np.argsort((spare[nodes] + 0.5) / fall[nodes], kind="stable")], falls > 0
    used[tree.sets.take(nodes).indices] = True
    slots = np.where(used, np.cumsum(used) - 1, -1).astype(np.int32)
    holds = _holds(problem.baskets, secrets, needs, slots, random)
    passes = _Passes(holds, tree.sets, slots, spare, worth, random)
    trial = passes.run(random.permutation(nodes)[: math.ceil(_TRIAL * len(nodes))], _TRIAL, most_terms)
    main = passes.run(nodes[: math.ceil(len(nodes) * trial.reached)], 1.0, most_terms)
    # Where few patterns decide, one charge each is too coarse. They are charged again, in many small parts.
    parts = min(_MOST_PARTS, most_terms // max(1, main.work))
    if parts < 2 or not main.work:
        return main.bound
    return max(main.bound, passes.run(np.union1d(trial.charged, main.charged), 1.0, most_terms, parts).bound)


class _Pass(NamedTuple):
    bound: int
    reached: float
    """The share of the nodes for which there was time."""
    charged: Ints
    work: int
    """That those nodes took."""


@dataclass(eq=False)
class _Passes:
    holds: Holds
    itemsets: Sets
    slots: Ints
    spare: Ints
    worth: Ints
    random: np.random.Generator

    def __post_init__(self) -> None:
        lengths = (self.holds.victims >= 0).sum(axis=0)
        self._owners = np.repeat(np.arange(len(lengths)), 64 * np.diff(self.holds.first_word))
        self._foreseen = self._blank = np.where(np.arange(lengths.max())[:, None] < lengths[self._owners], 0.0, np.inf)
        self._terms = Terms.room_for(self.holds, len(self._blank))

    def run(self, nodes: Ints, share: float, most_terms: int, parts: int = 1) -> _Pass:
        """Charge the nodes, which are a `share` of all. The last pass's costs stand in for those still to come."""
        nodes = np.concatenate([self.random.permutation(nodes) for _ in range(parts)])
        sets, work = self.itemsets.take(nodes), np.zeros(len(nodes), np.int64)
        patterns = Patterns(sets.indptr, self.slots[sets.indices], self.spare[nodes], self.worth[nodes] / parts, work)
        costs, constant, done, batches = self._blank.copy(), np.zeros(1), 0, max(_LEAST_BATCHES, int(_BATCHES * share))
        for batch in range(batches):
            share_out(self.holds, costs + (1 - batch / batches) * share * self._foreseen + _LEAST_COST, self._terms)
            end, allowed = len(nodes) * (batch + 1) // batches, math.ceil(share * most_terms / batches)
            done = charge(self.holds, patterns, done, end, allowed, self._terms, costs, constant)
        self._foreseen = costs / share
        bound = math.ceil(self._least_cost(costs.min(axis=0)) * (1 - _ROUNDING) - constant[0])
        return _Pass(max(0, bound), done / len(nodes), nodes[work > 0], int(work.sum()))

    def _least_cost(self, costs: Floats) -> float:
        """Of each secret's `need` cheapest holds."""
        holds, order = self.holds, np.lexsort((costs, self._owners))
        before = offsets(holds.copies[order])
        wanted = holds.needs[self._owners] + before[64 * holds.first_word[self._owners]] - before[:-1]
        return float((costs[order] * wanted.clip(0, holds.copies[order])).sum())


def _greatest(demands: Sequence[Demand], rows: int) -> list[Demand]:
    """Those that ask most, and that so many rows hold in all."""
    chosen: list[Demand] = []
    for demand in sorted(demands, key=lambda each: -each.need):
        if demand.held <= rows and len(chosen) < _MOST_SECRETS:
            chosen.append(demand)
            rows -= demand.held
    return chosen


def _holds(baskets: Baskets, secrets: Sets, needs: Ints, slots: Ints, random: np.random.Generator) -> Holds:
    """Rows with the same slots are of one kind, which a sum of 64 random bits for each slot tells."""
    rows, size = baskets.take(distinct(holders(baskets, secrets).indices)), int(slots.max()) + 1
    rows = rows.where(slots[rows.indices] >= 0)
    rows, secrets = Sets(rows.indptr, slots[rows.indices]), Sets(secrets.indptr, slots[secrets.indices])
    sums = np.add.reduceat(random.integers(2**64, size=size, dtype=np.uint64)[rows.indices], rows.indptr[:-1])
    _, examples, copies = np.unique(sums, return_index=True, return_counts=True)
    kinds = Sets.join([rows.take(examples), Sets.of([[]])])  # The last is padding.
    held = holders(kinds, secrets)
    first_word = offsets((held.lengths + 63) >> 6)
    kind = np.full(64 * first_word[-1], len(examples))
    kind[np.arange(len(held.indices)) + (64 * first_word - held.indptr)[held.owners]] = held.indices
    victims = np.full((size, len(secrets)), -1, np.int32)
    victims[secrets.indices, secrets.owners] = np.arange(len(secrets.indices)) - secrets.indptr[secrets.owners]
    return Holds(first_word, needs, kind, np.append(copies, 0)[kind], bitsets(kinds.take(kind), size), victims)
