"""Erasing every link of some items, as `term ~ *` asks.

Every pattern that joins such an item to another is then lost whatever is done, so there are no side effects to search
for. With moves, the lines are dealt at random. Without, those that add most to the links are removed.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.moves import spellings
from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, pair_keys, pairs_of
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits, pair_moves
from unmine.model.lines import Lines
from unmine.model.links import SIGNIFICANCE
from unmine.model.policy import Policy
from unmine.model.scan import Scan
from unmine.model.views import View
from unmine.patterns.counting import holders
from unmine.patterns.instances import Holdings
from unmine.patterns.link_table import LinkTable
from unmine.patterns.rivals import rivals_of
from unmine.patterns.survey import CAUTION, least_to_show

_DRAWS = 30
"""A line that has found no basket without its item after so many stays where it is."""
_SUSPECT = 1e-4
"""A pair whose tail is under this is most likely linked, however many pairs there are."""
_CLEARED = 0.1
"""The tail from which such a pair looks like any other."""
_CLEARED_BY_DEALING = 0.005
"""The same where lines are dealt, which leaves nearly every pair at chance anyway."""
_MOST_NAMES = 1 << 23
_STEP = 0.3
"""The share of its worst link's excess that an item loses in a round."""
_DEALT_GOAL = 2.0
"""The standard deviations over chance to which a link of dealt lines is taken."""
_ROOM = 5.0
"""A link is taken this much further from showing, so that it does not show in a view that is nearly the same."""
_HOLE = 2.0
"""Standard deviations under chance, from which a line that has the other item is spared."""
_FOLLOWING = 0.99
"""How far chance follows an edit. By totals it never does wholly, even if all baskets of that size hold the item."""


def movable(lines: Lines, items: Collection[str]) -> Ints:
    """The cells of these items, as `pair_keys`, but for those with a line that is locked."""
    chosen = np.flatnonzero(np.isin(lines.items.indices, lines.baskets.items_named(items), kind="table"))
    cells = pair_keys(lines.keys_of(chosen), lines.items.indices[chosen])
    mined = np.ones(len(chosen), np.bool_) if lines.left_out is None else lines.left_out[chosen] < 0
    return np.setdiff1d(cells[mined], cells[:0] if lines.locked is None else cells[lines.locked[chosen]])


class Blamed(NamedTuple):
    """Lines that add to some links, and the keys at which another line of their items would."""

    lines: Ints
    keys: Mask


def deal(lines: Lines, cells: Ints, strata: Ints, random: np.random.Generator, blamed: Iterable[Blamed] = ()) -> Edits:
    """Give each cell to a basket of its stratum, drawn in proportion to its other items. No basket is emptied."""
    baskets = lines.baskets
    cells = _sparing_last_lines(lines, cells, random)
    rows, items = pairs_of(cells).T
    order = np.argsort(strata, kind="stable")
    weights = (baskets.lengths - np.bincount(rows, minlength=len(baskets)))[order]
    ends, edges = np.cumsum(weights), np.searchsorted(strata[order], np.arange(strata.max() + 2))
    bounds = np.append(0, ends)[edges]
    alike, rivalled = _first_spellings(lines, distinct(items)), _beside_rivals(baskets, distinct(items))
    is_alike = np.isin(alike[lines.items.indices], alike[items], kind="table")
    staying = np.setdiff1d(pair_keys(lines.items.owners, lines.items.indices)[is_alike], cells)
    taken = distinct(pair_keys(staying >> 32, alike[staying.astype(np.int32)]))
    room, avoided = lines.room and lines.room(), _avoided(lines, blamed)
    placed, waiting = cells[:0], np.arange(len(cells))
    for _ in range(_DRAWS):
        own = strata[rows[waiting]]
        drawn = order[np.searchsorted(ends, random.integers(bounds[own], bounds[own + 1]), "right")]
        firsts = np.unique(pair_keys(drawn, alike[items[waiting]]), return_index=True)[1]
        firsts = firsts[np.lexsort((items[waiting[firsts]], drawn[firsts]))]
        wanted, places = (pair_keys(drawn[firsts], each[waiting[firsts]]) for each in (items, alike[items]))
        fits = ~among(wanted, rivalled) & ~among(places, taken)
        for item, keys in avoided.items():
            fits &= (wanted.astype(np.int32) != item) | ~keys[wanted >> 32]
        if room:
            fits &= _has_room(wanted, fits & ~among(wanted, cells), *room)
        taken = np.union1d(taken, places[fits])
        placed, waiting = np.sort(np.append(placed, wanted[fits])), np.delete(waiting, firsts[fits])
    return _paired(np.setdiff1d(cells, placed), np.setdiff1d(placed, cells), strata, random)


def _first_spellings(lines: Lines, items: Ints) -> Ints:
    """For each item, one that stands for all that a recipient would take for it. A basket may have only one of them."""
    firsts = np.arange(len(lines.names))
    for item in items.tolist():
        firsts[spellings(lines, item)] = firsts[item]
    return firsts


def _beside_rivals(baskets: Baskets, items: Ints) -> Ints:
    """The cells that would put one of the items in a basket with a rival."""
    rows = (holders(baskets, Sets.singles(rivals_of(baskets, item))).indices for item in items.tolist())
    cells = (pair_keys(each, np.full(len(each), item)) for item, each in zip(items, rows, strict=True))
    return distinct(np.concatenate([np.empty(0, np.int64), *cells]))


def _avoided(lines: Lines, blamed: Iterable[Blamed]) -> dict[int, Mask]:
    found: dict[int, Mask] = {}
    for each in blamed:
        for item in distinct(lines.items.indices[each.lines]).tolist():
            found[item] = found.get(item, False) | each.keys
    return found


def _paired(leaving: Ints, arriving: Ints, strata: Ints, random: np.random.Generator) -> Edits:
    """A line for which no basket was found stays."""
    moves = pair_moves(leaving, arriving, strata, random)
    return Edits(moves[:, :2], moves[:, [2, 1]], moves=moves)


def _has_room(wanted: Ints, arriving: Mask, free: Ints, needs: Ints) -> Mask:
    """Marks the sorted cells that fit in their baskets' slots, and takes those slots."""
    rows, items = pairs_of(wanted).T
    used = np.cumsum(needs[items] * arriving)
    used -= np.append(0, used)[np.searchsorted(rows, rows)]
    fits: Mask = ~arriving | (used <= free[rows])
    np.subtract.at(free, rows, needs[items] * (arriving & fits))
    return fits


def _sparing_last_lines(lines: Lines, cells: Ints, random: np.random.Generator) -> Ints:
    """Less one cell of each basket that has no other."""
    shuffled = random.permutation(cells)
    rows, firsts, counts = np.unique(shuffled >> 32, return_index=True, return_counts=True)
    return np.sort(np.delete(shuffled, firsts[counts == lines.baskets.lengths[rows]]))


@dataclass(eq=False)
class Blame:
    """Finds the lines that make a policy's links.

    Dealt lines have no links of their own. But two items of one store still meet more often than chance over all the
    stores, and the lines of a tiny store have nowhere to go, so a few lines go further. A link that was once suspect
    is taken much nearer to chance than others, or it would end among the highest of all the pairs.
    """

    policy: Policy
    is_dealt: bool
    month: str | None
    _watched: dict[View, tuple[dict[str, int], Ints]] = field(default_factory=dict)

    def lines(self, scan: Scan, able: Mask, random: np.random.Generator) -> list[Blamed]:
        """Some of those that are `able` to go, which would take the links in a view towards chance."""
        if not len(scan.baskets):
            return []
        lefts, rights = self._offending(scan, table := self._table(scan))
        found, items = scan.lines_with(distinct(table.left.items[lefts, 0]))
        cells = pair_keys(scan.basket_of_key[scan.lines.keys_of(found)], items)
        stuck, holders, blamed = distinct(cells[~able[found]]), table.left.holders, []
        for left, gains, excess, spread in _gains(table, lefts, rights, not self.is_dealt):
            rows = holders.indices[holders.indptr[left] : holders.indptr[left + 1]]
            rows = rows[(gains[rows] > 0) & ~among(pair_keys(rows, table.left.items[left]), stuck)]
            rows = rows[np.lexsort((random.random(len(rows)), -gains[rows]))]
            quota = (excess - _DEALT_GOAL * spread).max() if self.is_dealt else _STEP * (excess - spread).max()
            if len(own := np.sort(pair_keys(rows[: max(1, int(quota))], table.left.items[left]))):
                adding = (gains > 0) & (scan.groups == table.left.groups[left])
                blamed.append(Blamed(found[among(cells, own)], np.append(adding, False)[scan.basket_of_key]))
        return blamed

    def watch(self, scan: Scan) -> None:
        """Note the links of the original, before dealing blurs them."""
        self._offending(scan, self._table(scan), _SUSPECT)

    def _table(self, scan: Scan) -> LinkTable:
        return LinkTable(Holdings(scan, self.policy, self.month), categorical=False)

    def _offending(self, scan: Scan, table: LinkTable, suspect: float = 0) -> tuple[Ints, Ints]:
        """The links that show or nearly do, and those that have done or were `suspect` and are not yet cleared."""
        level = max(_ROOM * CAUTION * self.policy.significance, suspect if self.is_dealt else _SUSPECT)
        level, cleared = min(level, CAUTION * SIGNIFICANCE), _CLEARED_BY_DEALING if self.is_dealt else _CLEARED
        hits, lefts, rights = table.above_chance(max(level, cleared), least_to_show(scan.view))
        # Items' ids shift as they go, so a link is known by their names.
        ids, watched = self._watched.get(scan.view) or ({}, lefts[:0])
        stable = np.array([ids.setdefault(name, len(ids)) for name in scan.baskets.names], np.int64)[hits.items]
        keys = (hits.groups * _MOST_NAMES + stable[:, 0]) * _MOST_NAMES + stable[:, 1]
        watched = np.union1d(watched, keys[hits.tails < level])
        self._watched[scan.view], chosen = (ids, watched), among(keys, watched)
        return lefts[chosen], rights[chosen]


def _gains(
    table: LinkTable, lefts: Ints, rights: Ints, spares_holes: bool
) -> Iterator[tuple[int, Floats, Floats, Floats]]:
    """For each offending left side: what each basket adds to its links, and their excess and standard deviation.

    A basket adds one to the count of each pair that it holds, and its stratum's share to each pair's chance.
    """
    for block in table.blocks(distinct(lefts)):
        for left, counts, chances in zip(*block, strict=True):
            own, spread = rights[lefts == left], np.sqrt(chances + 1)
            scores = (counts - chances) / spread
            links = np.zeros_like(scores)
            links[own] = scores[own]
            gains = _weighed(table, links / spread)
            if spares_holes:  # A hole only chooses among the lines that would help.
                both = gains + _weighed(table, (scores + _HOLE).clip(max=0) / spread)
                gains = np.where(gains > 0, both - both.min() + 1, 0)
            yield left, gains, (counts - chances)[own], spread[own]


def _weighed(table: LinkTable, weights: Floats) -> Floats:
    used = np.flatnonzero(weights)
    usual = _FOLLOWING * (table.right_shares @ weights)[table.stratum]
    return np.asarray(table.right.holders[:, used] @ weights[used] - usual)
