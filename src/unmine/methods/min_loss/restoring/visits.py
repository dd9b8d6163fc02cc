"""One sweep: a visit to each item, in which its lines are added, removed and moved."""

from typing import NamedTuple

import numpy as np

from unmine.methods.bits import unpacked
from unmine.methods.min_loss.model.candidates import Candidates
from unmine.methods.min_loss.restoring.column import Column, Offers, Rests, grow, mark, trade
from unmine.methods.min_loss.restoring.leeway import Leeway, rows_of
from unmine.model.arrays import Floats, Ints, Mask, Words, among, distinct, pair_keys

_THRESHOLD_PRICE, _MOST_PRICE = 10.0, 0.25
"""Editing as many lines as the threshold's count costs so many side effects, and one line at most so many."""
_PATIENCE = 60
"""Offers that fail at exact prices, after which the rest are passed over."""
_LEARNING = 0.2
"""How fast a constraint's multiplier follows its margin."""
_MULTIPLIERS = (1e-5, 1e6)
_FIRST_RENT, _RENT_STEP = 0.5, 1.3
"""The rent starts at this share of the side effects of one removal, and changes by this factor in a visit."""
_DRAWN = 3
"""Rows drawn in a sweep, for each that a visit is offered: some have its item already."""


class Stage(NamedTuple):
    """The cost of one sweep. `Column` and `Rests` explain these."""

    curve: Floats
    width: float
    reach: int
    is_strict: bool = False
    """Whether every secret must be back within its bound."""


class _View(NamedTuple):
    """The rows of a visit: padding, those that hold the item, from `held` on those that do not."""

    rows: Ints
    held: int
    offered: Ints
    """The places of those in which the item may be flipped, ascending."""
    undoes: Mask
    """Marks the offers that take an edit back."""


class Restorer:
    """A secret may pass its bound on the way, at a price that grows until it is back."""

    def __init__(self, leeway: Leeway, items: Ints, most_rows: int, random: np.random.Generator) -> None:
        self.leeway, self.items, self.most_rows, self.random = leeway, items, most_rows, random
        self.problem, self.removed, self.added = leeway.problem, leeway.start.removed, leeway.start.added
        self.price = min(_MOST_PRICE, _THRESHOLD_PRICE / self.problem.min_count)
        self.constraints = [each for each in self.problem.constraints if each.is_plain and not each.pattern.is_rule]
        self.multipliers = np.ones(len(self.constraints))
        self.rent = _FIRST_RENT * leeway.start.effects / max(1, len(self.removed))
        """What it costs to use up one of the losses that the short items share. It rises while none is left."""
        self.lengths = leeway.start.index.table.lengths
        np.add.at(self.lengths, self.added >> 32, 1)
        np.subtract.at(self.lengths, self.removed >> 32, 1)

    @property
    def edited(self) -> Ints:
        return np.sort(np.concatenate([self.removed, self.added]))

    def survey(self) -> tuple[Candidates, Mask]:
        return Candidates.around(self.problem, self.leeway.start.index.edits(self.removed, self.added))

    def sweep(self, stage: Stage) -> None:
        (candidates, frequent), baskets = self.survey(), self.problem.baskets
        tree, signs = candidates.tree, candidates.itemset_signs
        blame = candidates.blame(np.where(frequent, signs < 0, signs > 0))
        # A line restores most in a basket that has many items of the lost itemsets.
        promise = np.add.reduceat(np.sqrt(blame + 1)[baskets.indices], baskets.indptr[:-1]) ** 2
        lots = self.random.exponential(size=len(baskets)) / promise
        drawn = _least(np.arange(len(baskets)), lots, _DRAWN * self.most_rows)
        asked = np.array([item for each in self.constraints for item in each.pattern.items], np.int64)
        used = distinct(np.concatenate([tree.order[tree.nodes.rank[tree.lengths == 1]], asked]))
        slots = np.ones(len(baskets.names), np.int64)  # Slot 0 has every row, and slot 1 the items of no itemset.
        slots[used] = 2 + np.arange(len(used))
        for item in self.random.permutation(self.items).tolist():
            rests = Rests(
                tree.nodes, slots[tree.order], candidates.signs_with(item), self.problem.min_count, stage.reach
            )
            self._visit(item, self._view(item, drawn, lots), slots, rests, stage, int(tree.lengths.max()))

    def _view(self, item: int, drawn: Ints, lots: Floats) -> _View:
        places, gone, come = self.leeway.places(item), rows_of(self.removed, item), rows_of(self.added, item)
        kept = self.random.permutation(places.original[~among(places.original, gone)])
        others = self.leeway.takers(item, drawn[~among(drawn, come)], self.added, self.lengths)
        others = _least(others, lots, self.most_rows)
        padding = np.full(-(len(kept) + len(come)) % 64, -1)
        rows, held = np.concatenate([padding, kept, come, gone, others]), len(padding) + len(kept) + len(come)
        offered = np.arange(len(padding) + max(0, len(kept) - self.most_rows), len(rows))
        is_last_line = (offered < held) & (self.lengths[rows[offered]] == 1)
        offered = offered[~is_last_line & ~among(rows[offered], places.fixed)]
        return _View(rows, held, offered, (offered >= held - len(come)) & (offered < held + len(gone)))

    def _visit(self, item: int, view: _View, slots: Ints, rests: Rests, stage: Stage, longest: int) -> None:
        if not len(view.offered):
            return
        own = [place for place, each in enumerate(self.constraints) if item in each.pattern.items]
        column = self._column(item, own, view, slots, len(rests.signs), stage)
        costs, stack = np.zeros((column.bits.shape[1], 65)), np.empty((longest + 2, column.bits.shape[1]), np.uint64)
        size = grow(column, rests, int(view.offered[0]) >> 6, costs, np.empty((len(stack), 3), np.int64), stack)
        excess = -column.margin[: len(own)][column.sign[: len(own)] < 0].min(initial=0) * stage.is_strict
        offers = self._offers(item, view, (costs[:, :64] + costs[:, 64:]).ravel(), int(excess))
        taken = np.zeros(len(offers.rows), np.bool_)
        trade(column, size, offers, _PATIENCE, np.empty((2, size), np.int32), taken)
        growth = np.exp((-_LEARNING * column.margin[: len(own)] / stage.width).clip(-1, 1))
        self.multipliers[own] = (column.multipliers * growth).clip(*_MULTIPLIERS)
        rows = view.rows[offers.rows[taken]]
        self.lengths[rows] += np.where(offers.rows[taken] < view.held, -1, 1)
        cells, real = pair_keys(rows, np.full(len(rows), item)), among(rows, self.leeway.places(item).original)
        self.removed = np.setxor1d(self.removed, cells[real], assume_unique=True)
        self.added = np.setxor1d(self.added, cells[~real], assume_unique=True)

    def _column(self, item: int, own: list[int], view: _View, slots: Ints, nodes: int, stage: Stage) -> Column:
        """With the nodes of the item's `own` constraints, and room for the others."""
        bits, held = self._bits(view.rows, slots, len(own)), view.held >> 6
        slot, skip, sign, margin = np.empty((4, len(own) + nodes), np.int32)
        for node, each in enumerate(self.constraints[place] for place in own):
            rest = [0, *(slots[other] for other in each.pattern.items if other != item)]
            slot[node], skip[node], sign[node] = len(bits) - 1 - node, node + 1, 1 if each.keep else -1
            bits[slot[node]] = np.bitwise_and.reduce(bits[rest])
            count = int(unpacked(bits[slot[node], :held]).sum())
            margin[node] = count - each.count if each.keep else each.count - 1 - count
        return Column(bits, held, slot, skip, sign, margin, self.multipliers[own], stage.width, stage.curve)

    def _bits(self, rows: Ints, slots: Ints, spare: int) -> Words:
        """What the rows hold now, and so many more slots."""
        baskets, edited, order = self.problem.baskets, self.edited, np.argsort(rows)
        bits = np.zeros((slots.max() + 1 + spare, -(-len(rows) // 64)), np.uint64)
        mark(baskets.indptr, baskets.indices, slots, rows, bits)
        edited = edited[among(edited >> 32, rows[order])]
        places = order[np.searchsorted(rows[order], edited >> 32)]
        np.bitwise_xor.at(bits, (slots[edited.astype(np.int32)], places >> 6), 1 << (places & 63).astype(np.uint64))
        return bits

    def _offers(self, item: int, view: _View, costs: Floats, excess: int) -> Offers:
        prices = np.where(view.undoes, -self.price, self.price)
        if item in self.leeway.short:
            self.rent *= _RENT_STEP ** (-1 if self.leeway.spare_losses(self.removed, self.added).sum() > 0 else 1)
            prices += np.where(view.offered < view.held, self.rent, -self.rent)
        guesses = costs[view.offered] + prices
        kinds = 2 * self.leeway.strata[view.rows[view.offered]] + (view.offered < view.held)
        ranked = np.lexsort((guesses, kinds))
        gains, losses = self.leeway.limits(item, self.removed, self.added, excess)
        starts = np.searchsorted(kinds[ranked], np.arange(2 * len(gains) + 1))
        return Offers(starts, view.offered[ranked], guesses[ranked], prices[ranked], gains, losses)


def _least(rows: Ints, lots: Floats, count: int) -> Ints:
    """So many of the rows with the lowest lots, ascending."""
    return rows if len(rows) <= count else np.sort(rows[np.argpartition(lots[rows], count)[:count]])
