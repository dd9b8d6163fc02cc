"""The edits that restoring may make: none that another view would count, and none that would look out of place."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.cell_index import union
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.moves import baskets_with, spellings
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pair_keys
from unmine.model.edits import pair_moves
from unmine.model.lines import Room
from unmine.model.problem import Problem
from unmine.patterns.counting import holders, holding_entries
from unmine.patterns.rivals import rivals_of

_GROWTH = 0.5
"""A basket gains at most this share of its lines, rounded up."""
_ANY = 2**31


class Places(NamedTuple):
    """Where one item is, and where it may go. All are ascending."""

    original: Ints
    fixed: Ints
    """The rows in which it stays as it is."""
    barred: Ints
    """The rows that cannot be given it."""
    rivals: Ints
    """Items such as the other values of its attribute. A basket that had it and one of them would show the edit."""
    yielding: Ints
    """Their cells that can make way for it."""


def rows_of(cells: Ints, item: int) -> Ints:
    return np.asarray(cells[cells.astype(np.int32) == item] >> 32)


@dataclass(frozen=True, eq=False)
class Leeway:
    start: Draft
    thinned: Collection[int]
    """Where lines are moved: the items that may lose some."""
    _places: dict[int, Places] = field(default_factory=dict)

    @property
    def problem(self) -> Problem:
        return self.start.problem

    @cached_property
    def strata(self) -> Ints:
        return self.problem.strata if self.problem.allow_move else np.zeros(len(self.problem.baskets), np.int64)

    @cached_property
    def frozen(self) -> Mask:
        """Marks the items that stay as they are: only the plain view's itemsets are counted while restoring."""
        problem = self.problem
        frozen = np.zeros(len(problem.lines.names), np.bool_)
        frozen[list(problem.locked)] = True
        frozen[[item for each in (*problem.secrets, *problem.keep) if each.is_rule for item in each.items]] = True
        for view in (each for each in problem.counts if not each.is_plain):
            scan = self.start.index.scans[view]
            counted = scan.baskets.items_named([name for each in problem.counts[view].phrases for name in each.items])
            frozen |= np.isin(scan.added_as, counted[counted >= 0])
            frozen[problem.lines.items.indices[scan.lines_with(counted)[0]]] = True
            frozen[[item for each in problem.secrets for item in each.items]] = True
        return frozen[: len(problem.baskets.names)]

    def takers(self, item: int, rows: Ints, added: Ints, lengths: Ints) -> Ints:
        """Those of the rows that can be given the item, beside the `added` cells. `lengths` are the rows' now."""
        places, (free, needs), indptr = self.places(item), self._room, self.problem.baskets.indptr
        gained = np.searchsorted(added >> 32, rows, "right") - np.searchsorted(added >> 32, rows)
        fits = (gained < _GROWTH * (indptr[rows + 1] - indptr[rows])) & ((gained + 1) * needs.max() <= free[rows])
        fits &= (lengths[rows] < self._longest) | among(rows, places.yielding >> 32)
        opposed = added[among(added.astype(np.int32), places.rivals)] >> 32
        return np.asarray(rows[fits & ~among(rows, places.barred) & ~among(rows, opposed)])

    def limits(self, item: int, removed: Ints, added: Ints, excess: int) -> tuple[Ints, Ints]:
        """The lines that the item may still gain in each stratum, and lose.

        Items that are `short` share the losses that they began with. In dense data no basket may be left to move a
        line to, so they may also lose the `excess` by which a secret has passed its bound.
        """
        problem, net = self.problem, self._net([item], removed, added)
        gains = _ANY * problem.allow_add - net
        if item in self.short:
            was_short = self._net([item], self.start.removed, self.start.added) < 0
            return gains, np.where(was_short, self.spare_losses(removed, added).clip(min=excess), net)
        if not problem.allow_move or (item in self.thinned and problem.lines.values is None):
            return gains, net + _ANY
        return gains, net - self._net([item], self.start.removed, self.start.added).clip(max=0)

    @cached_property
    def short(self) -> list[int]:
        """The items whose lines were to be moved, but of which some had to be removed."""
        removed, added, problem = self.start.removed, self.start.added, self.problem
        if not problem.allow_move or problem.lines.values is not None:
            return []
        items = (each for each in distinct(removed.astype(np.int32)).tolist() if each not in self.thinned)
        return [item for item in items if item < len(self.frozen) and self._net([item], removed, added).sum() < 0]

    def spare_losses(self, removed: Ints, added: Ints) -> Ints:
        """In each stratum, how many more lines the `short` items have than at the start."""
        return self._net(self.short, removed, added) - self._net(self.short, self.start.removed, self.start.added)

    def _net(self, items: list[int], removed: Ints, added: Ints) -> Ints:
        lost, gained = (
            np.bincount(self.strata[each[np.isin(each.astype(np.int32), items)] >> 32], minlength=self._kinds)
            for each in (removed, added)
        )
        return gained - lost

    def places(self, item: int) -> Places:
        if item not in self._places:
            self._places[item] = self._find_places(item)
        return self._places[item]

    def _find_places(self, item: int) -> Places:
        lines, baskets, unlocked = self.problem.lines, self.problem.baskets, self.start.unlocked
        original = holders(baskets, Sets.of([[item]])).indices.astype(np.int64)
        rivals = rivals_of(baskets, item)
        cells = holding_entries(baskets, Sets.singles(rivals))
        stuck = ~self._is_idle[cells.astype(np.int32)] | ~among(cells, unlocked(cells))
        stuck[1:] |= np.diff(cells >> 32) == 0
        own = pair_keys(original, np.full(len(original), item))
        # Where money counts, the lines to remove have been chosen by it.
        free = own[:0] if lines.values is not None and not self.problem.allow_move else unlocked(own)
        fixed = union(original[~among(own, free)], self._closed)
        barred = np.concatenate([baskets_with(lines, [item, *spellings(lines, item)]), cells[stuck] >> 32, fixed])
        return Places(original, fixed, distinct(barred), rivals, cells[~stuck])

    def making_way(self, draft: Draft, random: np.random.Generator) -> Ints:
        """The flips that take each added line's rival out: if that line was moved, to where it came from."""
        moves = pair_moves(draft.removed, draft.added, self.strata, random).tolist() * self.problem.allow_move
        sources, flips = {(row, item): source for source, item, row in moves}, set[int]()
        for item, places in self._places.items():
            leaving = places.yielding[among(places.yielding >> 32, rows_of(draft.added, item))]
            for cell in leaving[~among(leaving, draft.removed)].tolist():
                source = sources.get((cell >> 32, item))
                own = {cell} if source is None else {cell, source << 32 | cell & 0xFFFFFFFF}
                flips |= set() if own & flips else own
        return np.array(sorted(flips), np.int64)

    @cached_property
    def _is_idle(self) -> Mask:
        """Marks the items whose lines can go, or change places, with no effect on any pattern in any view."""
        problem = self.problem
        idle: Mask = ~self.frozen & (problem.baskets.item_counts < problem.min_count) & (len(problem.counts) == 1)
        idle[[item for each in (*problem.secrets, *problem.keep) for item in each.items]] = False
        return idle

    @cached_property
    def _closed(self) -> Ints:
        """The rows that were sent, or emptied."""
        size, sent, rows = len(self.problem.baskets), self.problem.lines.sent, distinct(self.start.removed >> 32)
        emptied = rows[(self.start.rows(rows).lengths == 0) & (rows < size)]
        return emptied if sent is None else union(emptied, np.flatnonzero(sent[:size]))

    @cached_property
    def _room(self) -> Room:
        baskets, room = self.problem.baskets, self.problem.lines.room
        return room() if room else Room(np.full(len(baskets), _ANY), np.zeros(len(baskets.names), np.int64))

    @cached_property
    def _longest(self) -> int:
        return int(self.problem.baskets.lengths.max())

    @cached_property
    def _kinds(self) -> int:
        return int(self.strata.max()) + 1
