"""One file of a feed: the data, or a release that was sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import listed
from unmine.io.layouts.grid_dataset import GridDataset
from unmine.io.layouts.keys import plain_key, read_keys
from unmine.model.arrays import Ints, Words
from unmine.model.lines import Lines

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Part:
    """A *unit* is what is sent or not as a whole: the rows that share a key or, without keys, a basket."""

    dataset: Dataset
    title: str
    """What messages call it."""
    is_keyed: bool
    _read: list[Lines] = field(default_factory=list)

    def lines(self, columns: Mapping[str, str]) -> Lines:
        """The dataset's, which are read again only for further columns."""
        if not (self._read and columns.keys() <= self._read[0].attributes.keys()):
            lines = self.dataset.lines(columns)
            assert isinstance(lines, Lines)
            self._read[:] = [lines]
        return replace(self._read[0], attributes={text: self._read[0].attributes[text] for text in columns})

    @property
    def table(self) -> GridDataset:
        """The dataset, where it is known to have columns."""
        assert isinstance(self.dataset, GridDataset)
        return self.dataset

    @cached_property
    def _keyed(self) -> tuple[Ints, list[str]]:
        table = self.table
        runs, firsts, keyed, _ = read_keys(table.grid, table.key)
        columns = [map(plain_key, table.grid.texts(index, firsts[keyed[firsts]])) for index in table.key]
        units = np.where(keyed, (np.cumsum(keyed[firsts]) - 1)[runs.whole()], -1)
        return units, [" | ".join(parts) for parts in zip(*columns, strict=True)]

    @property
    def keys(self) -> list[str]:
        """Each unit's."""
        return self._keyed[1]

    def __len__(self) -> int:
        return len(self.keys) if self.is_keyed else len(self.dataset)

    @cached_property
    def unit_of_row(self) -> Ints:
        """-1 for a row that is in none."""
        if self.is_keyed:
            return self._keyed[0]
        units = np.full(self.table.grid.height, -1)
        units[self.table.rows] = np.arange(len(self.table))
        return units

    @cached_property
    def unit_of_basket(self) -> Ints:
        table = self.dataset
        return self.unit_of_row[table.rows] if isinstance(table, GridDataset) else np.arange(len(table))

    def units_of(self, lines: Lines) -> Ints:
        """The unit of each key of the dataset's lines, or -1 for one that has no line."""
        units = np.full(len(lines.items), -1)
        units[: len(lines.baskets)] = self.unit_of_basket
        if lines.left_out is not None:
            others = np.flatnonzero(lines.left_out >= 0)
            units[lines.keys_of(others)] = self.unit_of_row[lines.left_out[others]]
        return units

    @cached_property
    def contents(self) -> Words:
        """For each basket, a hash of its items' names."""
        baskets = self.dataset.baskets
        return np.add.reduceat(_hashed(baskets.names)[baskets.indices], baskets.indptr[:-1])

    def fingerprints(self, columns: Sequence[int]) -> Words:
        """For each unit, a hash of its cells in these columns; of its items, if the data has no columns."""
        if not isinstance(table := self.dataset, GridDataset):
            return self.contents
        rows, units = np.zeros(table.grid.height, np.uint64), np.zeros(len(self) + 1, np.uint64)
        for column in map(table.grid.column, columns):
            rows = _mixed(rows + _hashed(column.values)[column.codes])
        np.add.at(units, self.unit_of_row, rows)
        return units[:-1]


def has_keys(data: Dataset) -> bool:
    """Whether a release has the same key for each basket, and for no other."""
    if not isinstance(data, GridDataset) or not data.key or {*data.key} & {*data.dropped}:
        return False
    if data.options.layout == "long":
        return True
    keys = data.pairing_keys()
    return keys is not None and len({*keys} - {""}) == len(keys)


def shared_columns(data: Dataset, sent: Part) -> dict[int, int]:
    """For each released column of the data, its place in a sent release. Only columns of items may come and go."""
    other = sent.dataset
    if not isinstance(data, GridDataset) or not isinstance(other, GridDataset):
        if isinstance(data, GridDataset) or isinstance(other, GridDataset):
            raise InputError(f"{sent.title} is not laid out like the data. Is it a release of this feed?", "sent")
        return {}
    kept = data.kept_columns
    ours, theirs = [data.grid.names[index] for index in kept], other.grid.names
    if ours == theirs or data.options.header is False:
        return dict(zip(kept, range(len(theirs)), strict=False))
    lacking = [data.grid.names[index] for index in _fixed(data) if data.grid.names[index] not in theirs]
    extra = [theirs[index] for index in _fixed(other) if theirs[index] not in ours]
    if lacking or extra or len({*theirs}) < len(theirs):
        faults = [f"lacks {listed(lacking)}"] * bool(lacking) + [f"also has {listed(extra)}"] * bool(extra)
        raise InputError(
            f"{sent.title} has other columns than this release would: it {' and '.join(faults) or 'repeats a name'}. "
            "Give the data the same columns, or leave a new one out with --drop-column.",
            "sent",
        )
    return {index: theirs.index(name) for index, name in zip(kept, ours, strict=True) if name in theirs}


def _fixed(table: GridDataset) -> list[int]:
    """The released columns that do not stand for an item, or for a place in a basket."""
    columns = range(len(table.grid.names)) if table.options.layout in ("long", "table") else table.carried
    return [index for index in columns if index not in table.dropped]


def _hashed(texts: Sequence[str]) -> Words:
    """These are only compared with each other, so Python's hash will do."""
    return _mixed(np.fromiter(map(hash, texts), np.int64, len(texts)).view(np.uint64) + _MIX)


def _mixed(words: Words) -> Words:
    product = (words ^ (words >> np.uint64(31))) * _MIX
    return product ^ (product >> np.uint64(29))
