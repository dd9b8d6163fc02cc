"""How another column orders the lines of a shared step: as a position, a finer time or a neighbour's item."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmine.errors import InputError
from unmine.io.derived.places import Neighbour
from unmine.io.grid import Grid
from unmine.io.schema import Role
from unmine.io.times import read_order
from unmine.model.arrays import Ints, Mask, distinct, pair_keys
from unmine.model.lines import Lines

_NEARLY_ALL, _MOST = 0.9, 0.5


class SharedSteps:
    """`rows` has each line's row. All else is by time within each key, and then in the order of the rows."""

    def __init__(self, grid: Grid, lines: Lines, rows: Ints) -> None:
        assert lines.times is not None
        steps = pair_keys(lines.items.owners, lines.times.clip(0))
        self._grid, self._names, self._sorted = grid, lines.names, np.argsort(steps, kind="stable")
        self._rows, self._items = rows[self._sorted], lines.items.indices[self._sorted]
        self._steps = steps[self._sorted]
        self._tied, self._follows = np.diff(self._steps) == 0, np.diff(self._steps >> 32) == 0

    def by_value(self, index: int) -> Ints | None:
        """Each line's rank in a column of positions or times."""
        wanted = np.zeros(self._grid.height, np.bool_)
        wanted[self._rows] = True
        column = self._grid.column(index)
        codes = column.codes[self._rows]
        if not np.diff(codes)[self._tied].any() or self._follows_item(codes):
            return None
        try:
            ranks = read_order(self._grid, [index], np.zeros_like(wanted), wanted)[0][self._rows]
        except InputError:
            return None
        rises = np.diff(ranks)
        for sign in (1, -1):  # Positions may count down.
            if _nearly_all(sign * rises[self._follows & ~self._tied] > 0):
                return self._by_line(sign * ranks)
        is_time = np.isnan(column.value_numbers()[codes]).all()
        counts_up = _nearly_all(np.diff(ranks[np.lexsort((ranks, self._steps))])[self._tied] == 1)
        return self._by_line(ranks) if is_time or counts_up or _nearly_all(rises[self._tied] > 0) else None

    def by_neighbour(self, index: int, role: Role) -> Ints | None:
        """Each line's rank in the chain that a column such as a referrer makes."""
        if any(isinstance(rule, Neighbour) and rule.which in ("previous", "next") for rule in role.rules):
            ahead = np.diff(self._rows)[self._follows & ~self._tied]
            if (ahead > 0).all() or (ahead < 0).all():  # The role was found in the order of the rows.
                return self._by_line(self._rows if (ahead > 0).all() else -self._rows)
        column, ids = self._grid.column(index), {name: item for item, name in enumerate(self._names)}
        if column.has_only_numbers and not any(map(str.isdecimal, self._names)):
            return None
        named = np.array([ids.get(value, -1) for value in column.values])[column.codes[self._rows]]
        if (named[1:] >= 0)[self._tied].mean() < _MOST / 2 or self._follows_item(named):
            return None
        (forward, links), (backward, back_links) = (self._chain(named, way) for way in (1, -1))
        if max(links, back_links) <= _MOST * self._follows.sum():
            return None
        return self._by_line(forward if links >= back_links else -backward)

    def _chain(self, named: Ints, way: int) -> tuple[Ints, int]:
        """Each line's rank if it comes after the item that it names, going this `way`; and how many do."""
        order, items, names = np.arange(len(named))[::way].copy(), self._items.tolist(), named.tolist()
        follows, bounds = np.append(False, self._follows[::way]), np.flatnonzero(np.r_[True, ~self._tied[::way], True])
        for step in np.flatnonzero(np.diff(bounds) > 1).tolist():
            start, end = bounds[step : step + 2]
            last = items[order[start - 1]] if follows[start] else None
            order[start:end] = _linked(order[start:end].tolist(), last, items, names)
        return np.argsort(order), int((named[order[1:]] == self._items[order[:-1]])[follows[1:]].sum())

    @cached_property
    def _item_count(self) -> int:
        return len(distinct(self._items))

    def _follows_item(self, codes: Ints) -> bool:
        return len(distinct(pair_keys(self._items, codes + 1))) == self._item_count

    def _by_line(self, ranks: Ints) -> Ints:
        found = np.empty(len(ranks), np.int64)
        found[self._sorted] = ranks - ranks.min()
        return found


def _nearly_all(marked: Mask) -> bool:
    return bool(marked.sum() > _NEARLY_ALL * len(marked))


def _linked(left: list[int], last: int | None, items: Sequence[int], named: Sequence[int]) -> list[int]:
    """Where no line names the `last` item, one that names none of the others begins a new chain."""
    found = []
    while left:
        line = next((each for each in left if named[each] == last), None)
        if line is None:
            present = {items[each] for each in left}
            line = next((each for each in left if named[each] not in present), left[0])
        left.remove(line)
        found.append(line)
        last = items[line]
    return found
