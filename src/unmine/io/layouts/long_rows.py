"""Reading the rows of a long table: each one's key and item, and whether it is mined."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from unmine.errors import InputError
from unmine.io.conditions import matching
from unmine.io.grid import Column, Grid, listed, marked
from unmine.io.layouts.keys import check_filled_in, read_items, read_keys
from unmine.io.runs import Runs, compact, tally
from unmine.model.arrays import Ints, Mask, pair_keys
from unmine.model.assemble import gather_baskets, is_item
from unmine.model.baskets import Baskets
from unmine.options import ReadOptions
from unmine.runtime.escaping import shell_word
from unmine.runtime.threads import in_parallel


class LongRows:
    """Keys are numbered as they are first seen. Those with an item that is mined are the baskets."""

    keys: Runs
    """The number of each row's key."""
    firsts: Ints
    """Each key's first row."""
    keyed: Mask
    """Marks the rows whose key is not blank."""
    codes: Ints
    """Each row's item, as a position in `names`."""
    names: list[str]
    """Blank for a value that is no item."""
    holds: Mask
    """Marks the rows that have an item."""
    mined: Mask
    """Marks those of them that are not left out."""

    def __init__(
        self, grid: Grid, options: ReadOptions, key: Sequence[int], items: Sequence[int], no_item: Collection[str]
    ) -> None:
        """`key` and `items` are the columns that hold those."""
        self._grid, self._key, self._items, self._no_item = grid, key, items, no_item
        list(in_parallel(lambda read: read(), (self._read_keys, self._read_items)))
        if options.header:
            self._pass_over_headers()
        self._check_filled_in()
        if {*items} & {*key}:
            raise InputError("--basket and --item name the same column.", "item")
        self.mined, self.columns = self.holds, {*key, *items}
        """The columns that the rows cannot be read without."""
        for condition in options.leave_out or ():
            index, rows = matching(grid, condition)
            self.mined = self.mined & ~rows
            self.columns.add(index)
        if self._gappy_keys:
            self._check_mined_have_keys()
            self.holds = self.holds & self.keyed

    def _read_keys(self) -> None:
        self.keys, self.firsts, self.keyed, self._gappy_keys = read_keys(self._grid, self._key)

    def _read_items(self) -> None:
        items = read_items(self._grid, self._items, self._no_item)
        self._gappy_items = items if items.empty.any() else None
        self.codes, self.names = items.codes, items.values_without(self._no_item)
        self.holds = compact(~marked(~is_item(self.names), self.codes))

    def _pass_over_headers(self) -> None:
        """Exports that were joined end to end repeat their header."""
        grid, key = self._grid, self._key[0]
        if (name := " ".join(grid.names[index] for index in self._items)) in self.names:
            again = self.codes == self.names.index(name)
            self.holds = self.holds & ~(again & grid.column(key).where(grid.names[key].__eq__))

    def _check_filled_in(self) -> None:
        for index, column in self._gappy_keys.items():
            check_filled_in(self._grid, index, column, self.holds)
        if self._gappy_items is not None:  # A few lines with no item are usual.
            check_filled_in(self._grid, self._items[0], self._gappy_items, self.keyed, self._grid.height // 3 + 1)

    def _check_mined_have_keys(self) -> None:
        names = [self._grid.names[index] for index in self._key]
        for row in np.flatnonzero(self.mined & ~self.keyed)[:1]:
            advice = f"Fill it in on every row, or pass --leave-out {shell_word(names[0] + '=')}."
            raise InputError(f"{self._grid.place(row)} has an item but no {listed(names)}. {advice}", "leave_out")

    @cached_property
    def has_left_out(self) -> bool:
        return self.holds is not self.mined and bool((self.holds != self.mined).any())

    @property
    def are_grouped(self) -> bool:
        """Whether each key's rows all stand together."""
        return len(self.keys.values) == len(self.firsts)

    def gather(self, lines: Mask) -> tuple[Baskets, Ints]:
        """The baskets of the marked rows, and the key of each."""
        if not self.are_grouped:
            rows = slice(None) if lines.all() else lines
            keys, codes = self.keys.whole()[rows], self.codes[rows].astype(np.int32)
            return gather_baskets(keys, codes, self.names, len(self.firsts))
        codes = self.codes if lines.all() else np.where(lines, self.codes, -1)  # They need not be sorted.
        used = tally(codes, len(self.names))
        names = [name if count else "" for name, count in zip(self.names, used.tolist(), strict=False)]
        return Baskets.build(self.keys.starts.astype(np.int64), codes.astype(np.int32), names)

    def baskets_of(self, keys: Ints) -> Runs:
        """Each row's basket or -1, if the baskets have these keys."""
        baskets = np.full(len(self.firsts), -1, np.int32)
        baskets[keys] = np.arange(len(keys), dtype=np.int32)
        return self.keys._replace(values=baskets[self.keys.values])

    def names_at(self, rows: Ints) -> list[str]:
        return [self.names[code] for code in self.codes[rows].tolist()]

    def pairs_with(self, column: Column) -> Ints:
        """The item and the value of each line that has a value in the column, as `pair_keys`."""
        filled = self.holds & ~column.blank
        return pair_keys(self.codes[filled], column.codes[filled])
