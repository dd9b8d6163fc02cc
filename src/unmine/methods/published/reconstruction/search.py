"""Fitting dealt rows to the counts: annealing, in which a bound weighs more for as long as it is broken."""

import math

import numpy as np

from unmine.errors import InputError
from unmine.methods.bits import bitsets
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.reconstruction.dealing import RareBaskets, deal, row_hashes
from unmine.methods.published.reconstruction.flips import (
    FORCED,
    Counters,
    Matrix,
    Proposals,
    Tries,
    set_members,
    try_flips,
)
from unmine.model.arrays import Floats, Ints, Mask, Sets, Words, among
from unmine.model.problem import Problem
from unmine.patterns.counting import count_itemsets
from unmine.patterns.knowledge import mine_within_budget
from unmine.runtime import progress

MOST_CELLS = 4_000_000_000
"""The most baskets times frequent items. Each such cell takes three bits."""
_SWEEPS, _MINE_EVERY = 600, 30
_CLOSE, _HURRY = 0.01, 5
"""While the counts are on average within this share of their goals, only one middle sweep in so many is made."""
_WORK = 20_000_000
"""The most work in a sweep, in visits to a node."""
_PROPOSALS_A_COUNTER, _ROWS_A_PROPOSAL = 2, 16
"""What a sweep tries if the work allows."""
_RESIZING = 0.1
"""The share of the proposals that are aimed at the rows' sizes."""
_NEAR = 0.85
"""An itemset that must stay infrequent is counted once it reaches this share of the threshold."""
_LEAST_WEIGHT, _WEIGHT_STEP, _WEIGHT_DECAY, _MOST_WEIGHT = 0.02, 0.1, 0.99, 30.0
_SECRET_GROWTH = 1.03
"""An exposed secret's weight has no ceiling, and grows by this factor too."""
_BOUNDS_FROM, _LAST_PHASE = 0.1, 0.9
"""Before the first of these phases, only counts are fitted. After the second, no secret may be exposed at any price."""
_TEMPERATURES, _TOTAL_SCALES = (0.05, 0.003), (0.002, 0.5)
"""At the first and the last sweep. The totals of items and sizes start loose, or no single flip could be made."""
_SIZE_SCALE = 0.2
"""What a size's total matters, beside an item's."""


class Search:
    """The rows, and the counters that they are fitted to. An item that is in no counter stays where it was dealt."""

    def __init__(self, problem: Problem) -> None:
        baskets, self.problem, self.random = problem.baskets, problem, problem.random()
        secrets = Sets.of(target.pattern.items for target in problem.targets)
        columns = np.array([problem.attributes.get(item, -1) for item in range(len(baskets.names))])
        searched = (baskets.item_counts >= problem.min_count) | (columns >= 0)
        searched[secrets.indices] = True
        self.items = np.flatnonzero(searched)[np.argsort(baskets.item_counts[searched], kind="stable")]
        if len(self.items) * len(baskets) > MOST_CELLS:
            fault = f"{len(baskets):,} baskets with {len(self.items):,} frequent items are too many for reconstruct."
            raise InputError(f"{fault} Raise the threshold, or use --method min-loss.", "method")
        self.places = np.full(len(baskets.names), -1, np.int32)
        self.places[self.items] = np.arange(len(self.items))
        self.rare = RareBaskets.of(baskets, self.random)
        dealt = deal(baskets, columns, searched, self.rare, self.random)
        self.fixed, self.matrix = dealt.where(~searched[dealt.indices]), self._matrix(dealt, columns[self.items])
        self.sizes = self.matrix.longest + 1
        self.totals = self.sizes + len(self.items)
        """The counters begin with `sizes` for the sizes, and those up to `totals` are for the single items."""
        self.itemsets, self.table = Sets.of([()] * self.sizes), np.zeros((len(Counters._fields) - 1, self.sizes))
        self.secrets = self._set_goals(secrets, dealt)
        self.tries = Tries.of(self.itemsets, len(self.items))

    def run(self) -> Sets:
        """Of the rows after each of the last sweeps, those that break the fewest bounds."""
        best, least, proposals = self.matrix.by_row, (math.inf, math.inf), math.inf
        for sweep in range(1, _SWEEPS + 1 if len(self.items) else 0):
            progress.report("Hiding", phase := sweep / _SWEEPS)
            if sweep % _HURRY and _BOUNDS_FROM < phase <= _LAST_PHASE and self._error < _CLOSE:
                continue
            enough = _PROPOSALS_A_COUNTER * (len(self.itemsets) + len(self.fixed) // _ROWS_A_PROPOSAL)
            proposals = 1.25 * self._sweep(phase, math.ceil(min(enough, proposals)))
            if sweep % _MINE_EVERY == 0 and sweep < _SWEEPS:
                self._watch_border()
            broken = self._broken
            score = broken[self.secrets].sum() + self.matrix.is_copy.sum(), broken.sum()
            if phase > _LAST_PHASE and score <= least:
                best, least = self.matrix.by_row.copy(), score
        return self._rows(best)

    @property
    def counters(self) -> Counters:
        """Views of the `table`, with room for prices."""
        return Counters._make((*self.table, np.zeros((2, len(self.itemsets)))))

    @property
    def _broken(self) -> Mask:
        counters = self.counters
        return (counters.counts < counters.least) | (counters.counts > counters.most)

    @property
    def _error(self) -> float:
        """The mean error of the longer itemsets' counts, each as a share of its goal."""
        counters = self.counters
        errors = (np.abs(counters.counts - counters.goal) * counters.scale)[self.totals :]
        return float(errors.sum() / max(1, np.count_nonzero(counters.scale[self.totals :])))

    def _placed(self, sets: Sets) -> Sets:
        """In the search's numbers, without the items that have none."""
        found = sets.where(self.places[sets.indices] >= 0)
        return Sets.from_pairs(found.owners, self.places[found.indices], len(sets))

    def _rows(self, by_row: Words) -> Sets:
        """In the problem's numbers, with the items that never move."""
        places = set_members(by_row)
        items = np.append(self.items[places.indices], self.fixed.indices)
        return Sets.from_pairs(np.append(places.owners, self.fixed.owners), items, len(self.fixed))

    def _matrix(self, dealt: Sets, columns: Ints) -> Matrix:
        own, hashes = self._placed(dealt), row_hashes(dealt, self.rare.salts)
        values = Sets.from_pairs(columns[columns >= 0], np.flatnonzero(columns >= 0), columns.max(initial=-1) + 1)
        return Matrix(
            bitsets(own.transposed(len(self.items)), len(own)),
            bitsets(own, len(self.items)),
            dealt.lengths,
            int(max(self.problem.baskets.lengths.max(), dealt.lengths.max())),
            hashes,
            among(hashes, self.rare.hashes),
            self.rare.salts[self.items],
            self.rare.hashes,
            columns,
            values.indptr,
            values.indices,
        )

    def _set_goals(self, secrets: Sets, dealt: Sets) -> Ints:
        """Count the sizes, the items, the longer itemsets to keep and the secrets. Returns the secrets' counters."""
        problem, tree, counters = self.problem, self.problem.knowledge.itemsets, self.counters
        for figure, rows in ((counters.counts, dealt), (counters.goal, problem.baskets)):
            figure[:] = np.cumsum(np.bincount(rows.lengths, minlength=self.sizes)[::-1])[::-1]
        counters.least[1], counters.most[:] = len(dealt), np.inf
        nodes = np.flatnonzero(problem.knowledge.innocent & (tree.lengths > 1))
        goals = np.append(problem.baskets.item_counts[self.items], tree.counts[nodes])
        self._add(Sets.join([Sets.singles(self.items), tree.sets.take(nodes)]), dealt, goals)
        found = self._add(secrets, dealt)
        counters = self.counters
        np.minimum.at(counters.most, found, [target.limit for target in problem.targets])
        counters.least[found] = 0
        np.minimum(counters.goal, counters.most, out=counters.goal)
        return found

    def _add(self, itemsets: Sets, rows: Sets, goals: Ints | None = None) -> Ints:
        """Each itemset's counter, which is made if it is new. One with no goal need only stay infrequent."""
        known, threshold = len(self.itemsets), self.problem.min_count
        every = Sets.join([self.itemsets, self._placed(itemsets)])
        classes = RowClasses.of(every, np.arange(len(every)).clip(max=self.sizes))
        new = classes.first[known:] - known
        goal = np.zeros(len(new)) if goals is None else goals[new]
        count, scale = count_itemsets(rows, itemsets.take(new)), (goal > 0) / np.maximum(goal, 1)
        least, most = threshold * (goal >= threshold), np.where(goal >= threshold, np.inf, threshold - 1)
        self.table = np.hstack([self.table, [count, goal, scale, least, most, np.full(len(new), _LEAST_WEIGHT)]])
        self.itemsets = every.take(classes.first)
        return classes.labels[known:]

    def _watch_border(self) -> None:
        """Count the itemsets of the revised negative border that are frequent or nearly so. All would be too many."""
        known, rows = self.problem.knowledge, self.problem.baskets.with_rows(self._rows(self.matrix.by_row))
        tree = mine_within_budget(rows, math.ceil(_NEAR * self.problem.min_count), None, known.max_length).itemsets
        nodes, before = known.itemsets.find(tree.sets), len(self.itemsets)
        outside = (nodes < 0) | known.unavoidable[nodes]
        border = outside & (tree.subsets.sums(outside[tree.subsets.indices]) == 0) & (tree.lengths > 1)
        self._add(tree.sets.take(np.flatnonzero(border)), rows)
        if len(self.itemsets) > before:
            self.tries = Tries.of(self.itemsets, len(self.items))

    def _sweep(self, phase: float, size: int) -> int:
        """Set the weights, and try up to `size` flips. Returns how many the work allowed."""
        counters, broken = self.counters, self._broken
        weight, secret_weights = counters.weight, counters.weight[self.secrets] + _WEIGHT_STEP
        if phase >= _BOUNDS_FROM:
            weight[:] = np.where(broken, weight + _WEIGHT_STEP, weight * _WEIGHT_DECAY).clip(
                _LEAST_WEIGHT, _MOST_WEIGHT
            )
        weight[self.secrets] = (
            FORCED if phase > _LAST_PHASE else secret_weights * _SECRET_GROWTH ** broken[self.secrets]
        )
        weight[1] = FORCED / 2  # No row may be empty, unless a secret would be exposed.
        counters.scale[1 : self.totals] = _between(*_TOTAL_SCALES, phase)
        counters.scale[1 : self.sizes] *= _SIZE_SCALE
        proposals = self._propose(counters, broken, _between(*_TEMPERATURES, phase), size)
        return try_flips(self.matrix, self.tries, counters, proposals, _WORK)

    def _propose(self, counters: Counters, broken: Mask, temperature: float, size: int) -> Proposals:
        """Aim at each counter as often as it is far from its goal, and first at the rows that are empty or copies."""
        random, sizes = self.random, self.matrix.sizes
        pull = 2 * counters.scale * np.abs(counters.counts - counters.goal) + broken * counters.weight
        urge = np.minimum(pull, _MOST_WEIGHT) + temperature * (counters.scale > 0)
        by_size = (urge[: self.sizes] + np.append(urge[1 : self.sizes], 0))[sizes] / np.bincount(sizes)[sizes]
        urge[: self.sizes], resized = 0, int(size * _RESIZING)
        aims = random.permutation(np.append(_draw(urge, size - resized, random), ~_draw(by_size, resized, random)))
        aims = np.append(~random.permutation(np.flatnonzero(self.matrix.is_copy | (sizes == 0)))[: size // 4], aims)
        items = random.permutation(_draw(counters.goal[self.sizes : self.totals] + 1, len(aims), random))
        lots = random.integers(2**31, size=(len(aims), 4))
        return Proposals(aims, items, lots, random.exponential(temperature, len(aims)))


def _between(first: float, last: float, phase: float) -> float:
    return float(first * (last / first) ** phase)


def _draw(weights: Floats, size: int, random: np.random.Generator) -> Ints:
    """Positions, ascending, each about as often as its share of the weights asks."""
    ends = np.cumsum(weights)
    marks: Floats = (np.arange(size) + random.random()) * (ends[-1] / max(size, 1))
    return np.searchsorted(ends[:-1], marks, "right")
