"""Moves, as removals and additions of one item that balance within each stratum.

A stratum is the baskets of one kind that are in the same group of every `within`, the month among them.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.link_bounds import Bound
from unmine.model.arrays import Ints, Sets, distinct, pair_keys
from unmine.model.constraints import Constraint, Term, WeightedSum
from unmine.model.edits import pair_moves
from unmine.model.lines import Attribute, Lines, Room
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem
from unmine.model.scan import Scan, Scans
from unmine.model.spelling import merged_names
from unmine.model.views import View
from unmine.patterns.counting import holders
from unmine.patterns.rivals import rivals_of

_STRATA = View(within="\0strata")
_OFFERED = 3
"""Baskets that are offered for each line to move."""
_LEAST_OFFERED = 5


@dataclass(frozen=True, eq=False)
class Mover:
    problem: Problem
    scans: Scans
    random: np.random.Generator
    _offered: dict[int, list[Ints]] = field(default_factory=dict)
    """For each item, the baskets that were offered another spelling of it."""

    @property
    def strata(self) -> Ints:
        return self.problem.strata

    @cached_property
    def _scan(self) -> Scan:
        lines, codes = self.problem.lines, np.full(len(self.problem.lines.items), -1, np.int32)
        codes[: len(self.strata)] = self.strata
        column = Attribute("", codes, [str(code) for code in range(self.strata.max() + 1)])
        return self.scans.setdefault(_STRATA, Scan(lines.with_attributes({str(_STRATA.within): column}), _STRATA))

    @cached_property
    def _room(self) -> Room:
        """What is left if every destination that was offered is taken."""
        baskets, room = self.problem.baskets, self.problem.lines.room
        return room() if room else Room(np.zeros(len(baskets), np.int64), np.zeros(len(baskets.names), np.int64))

    def _kinds(self, cells: Ints) -> Ints:
        """The item and stratum of each cell that is in a basket."""
        cells = cells[cells >> 32 < len(self.strata)]
        return pair_keys(cells.astype(np.int32), self.strata[cells >> 32])

    def destinations(self, draft: Draft, cells: Ints) -> Ints:
        """Cells to add, a few for each line that the draft removes and does not put back, and some for other `cells`.

        Baskets are drawn in proportion to their sizes, as a real line's would be, among those that hold nothing else
        of the item's secrets. One with a rival of the item is never offered, as the two together would show the move.
        """
        baskets, found, kinds = self.problem.baskets, [NO_CELLS], distinct(self._kinds(cells))
        wanted = _OFFERED * self._unplaced(draft, kinds).clip(0) + _LEAST_OFFERED
        free, needs = self._room
        for item in distinct(kinds >> 32).tolist():
            partners = {other for each in self.problem.secrets if item in each.items for other in each.items}
            lots = self.random.exponential(size=len(baskets)) / baskets.lengths
            lots[holders(baskets, Sets.of([other] for other in partners)).indices] += lots.max()
            alike = spellings(self.problem.lines, item)
            taken = [
                baskets_with(self.problem.lines, [item, *alike, *rivals_of(baskets, item)]),
                *self._offered.get(item, ()),
            ]
            lots[np.concatenate(taken)] = np.inf
            lots[free < needs[item]] = np.inf
            order = np.lexsort((lots, self.strata))
            ranks = np.arange(len(order)) - np.searchsorted(self.strata[order], self.strata[order])
            quota = np.zeros(self.strata.max() + 1, np.int64)
            quota[kinds[kinds >> 32 == item].astype(np.int32)] = wanted[kinds >> 32 == item]
            rows = order[(ranks < quota[self.strata[order]]) & (lots[order] < np.inf)]
            free[rows] -= needs[item]
            for other in alike:
                self._offered.setdefault(other, []).append(rows)
            found.append(pair_keys(rows, np.full(len(rows), item)))
        return distinct(np.concatenate(found))

    def _unplaced(self, draft: Draft, kinds: Ints) -> Ints:
        removed, added = (np.sort(self._kinds(each)) for each in (draft.removed, draft.added))
        return np.asarray(_occurrences(kinds, removed) - _occurrences(kinds, added))

    def bounds(self, draft: Draft, cells: Ints, thinned: set[int]) -> list[Bound]:
        """No item gains a line in any stratum; and none should lose one, unless it has to be `thinned`."""
        kinds, names = distinct(self._kinds(np.concatenate([cells, draft.edited]))), self.problem.baskets.names
        totals = {item: WeightedSum((Term((names[item],)),)) for item in distinct(kinds >> 32).tolist()}
        found = []
        for kind, short in zip(kinds.tolist(), self._unplaced(draft, kinds).tolist(), strict=True):
            item = kind >> 32
            where: dict[str, Any] = {
                "view": self._scan.view,
                "group_name": str(kind & 0xFFFFFFFF),
                "total": totals[item],
                "headroom": 0.5,
            }
            found += [(Constraint(Pattern((item,)), **where, aim="no gain"), -short - 0.5)] * (
                not self.problem.allow_add
            )
            found += [(Constraint(Pattern((item,)), keep=True, **where, aim="no loss"), 0.5 - short)] * (
                item not in thinned
            )
        return found

    def paired(self, draft: Draft) -> Ints:
        return pair_moves(draft.removed, draft.added, self.strata, self.random, draft.index.prices)


def spellings(lines: Lines, item: int) -> list[int]:
    """The other items that a recipient would take for this one, by their names or labels."""
    merged, labels = merged_names(tuple(lines.names)), lines.labels_by_item
    own = set(labels.get(lines.names[item], ()))
    alike = (merged[other] == merged[item] or own & {*labels.get(name, ())} for other, name in enumerate(lines.names))
    return [other for other, is_alike in enumerate(alike) if is_alike and other != item]


def baskets_with(lines: Lines, items: list[int]) -> Ints:
    """Those with a line of any of the items, mined or not."""
    keys = lines.keys_of(np.flatnonzero(np.isin(lines.items.indices, items, kind="table")))
    return keys[keys < len(lines.baskets)]


def _occurrences(values: Ints, ordered: Ints) -> Ints:
    return np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
