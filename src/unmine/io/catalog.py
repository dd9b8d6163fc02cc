"""Items' attributes, for terms such as `[Brand=Acme]`: from a column of the data, or from a catalogue."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import Grid, listed
from unmine.io.readers.plain_table import read_table
from unmine.model.arrays import distinct, pair_keys, pairs_of
from unmine.model.spelling import merged_name

ItemsByValue = Mapping[str, Collection[str]]


class Catalog:
    """The columns of some datasets, which are a release and its original in `verify`, and of a catalogue."""

    def __init__(self, datasets: Collection[Dataset], source: object = None) -> None:
        self._datasets = datasets
        self._grid = None if source is None else read_table(source, "catalog")
        self._join = None if self._grid is None else self._joined(self._grid)

    @property
    def path(self) -> Path | None:
        return None if self._grid is None else self._grid.path

    def values(self, column: str) -> ItemsByValue:
        """The items that have each value. Where the data and the catalogue both have the column, either counts."""
        found = united([self._in_data(column), self._in_catalog(column)])
        if not found:
            names = [*(name for each in self._datasets for name in each.item_columns()), *self._names]
            known = f"The columns are {listed(list(dict.fromkeys(names)))}." if names else "Give it in --catalog."
            raise InputError(f"no item has a value in a column {column[:80]!r}. {known}")
        return found

    @property
    def notes(self) -> list[str]:
        """A product that the catalogue lacks is in none of its families."""
        if self._join is None:
            return []
        known = {item for items in self._join[1] for item in items}
        missing = sorted({name for each in self._datasets for name in each.baskets.names} - known)
        return [f"Not in the catalogue, so in none of its families: {listed(missing, 5)}."] * bool(missing)

    @property
    def _names(self) -> list[str]:
        return [] if self._grid is None else self._grid.names

    def _in_data(self, column: str) -> ItemsByValue:
        named = ((each, name) for each in self._datasets for name in each.item_columns() if _same(name, column))
        return united([each.items_by(name) for each, name in named])

    def _in_catalog(self, column: str) -> ItemsByValue:
        if self._grid is None or self._join is None or not any(_same(name, column) for name in self._names):
            return {}
        (place, items), cells = self._join, self._grid.column(self._grid.find(column, "catalog"))
        found: dict[str, set[str]] = defaultdict(set)
        for value, key in pairs_of(distinct(pair_keys(cells.codes, self._grid.column(place).codes))).tolist():
            found[cells.values[value]] |= items[key]
        return found

    def _joined(self, grid: Grid) -> tuple[int, list[set[str]]]:
        """The catalogue's key, and the items of each of its values: the column that tells most items apart.

        A column that the data has too is preferred, since small numbers match items' codes by chance.
        """
        own = united([{name: [name] for name in each.baskets.names} for each in self._datasets])
        by_item = united([own, *(each.aliases for each in self._datasets)])
        shared = {place: found for place, name in enumerate(grid.names) if (found := self._in_data(name))}
        for keys in (shared, dict.fromkeys(range(len(grid.names)), by_item)):
            joins = [(place, _looked_up(grid.column(place).values, each)) for place, each in keys.items()]
            matches = [sum(map(bool, items)) for _, items in joins]
            if any(matches):
                return joins[int(np.argmax(matches))]
        raise InputError(
            f"{grid.path or 'The catalogue'} has no column in common with the data: none of {listed(grid.names)} "
            f"holds its items, such as {listed(list(own), 3)}.",
            "catalog",
        )


def _same(name: str, other: str) -> bool:
    return name.casefold() == other.casefold()


def _looked_up(keys: list[str], items: ItemsByValue) -> list[set[str]]:
    """A spreadsheet drops a code's leading zeros, and may change its case."""
    merged = united([{merged_name(key): each} for key, each in items.items()])
    return [merged.get(merged_name(key), set()) if key else set() for key in keys]


def united(parts: Collection[ItemsByValue]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for value, items in (each for part in parts for each in part.items()):
        found.setdefault(value, set()).update(items)
    return found
