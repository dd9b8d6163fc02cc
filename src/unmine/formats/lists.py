"""Baskets given in Python, as lists of items."""

import csv
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.formats.lines import BasketFile
from unmine.formats.source import Reading, Source
from unmine.formats.text import TextFile
from unmine.model.arrays import offsets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits


def item_name(item: object) -> str:
    """An item is known by its text. None and NaN are padding, and have none."""
    return "" if item is None or (isinstance(item, float) and item != item) else str(item).strip()


class _Codes(dict[Any, int]):
    def __missing__(self, item: Any) -> int:
        code = self[item] = len(self)
        return code


class BasketLists(Source):
    """Gives back the caller's own objects, in their order."""

    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        rows = list(rows)
        if any(issubclass(kind, str | bytes | Mapping) for kind in set(map(type, rows))):
            raise InputError("Each basket must be a list of items, as in [['tea', 'jam'], ['oil']].", "data")
        codes = _Codes()
        try:
            self._rows = lists = list(map(tuple, rows))
            indptr = offsets(np.fromiter(map(len, lists), np.int64, len(lists)))
            flat = np.fromiter(map(codes.__getitem__, chain.from_iterable(lists)), np.int32, indptr[-1])
        except TypeError:
            raise InputError("Each basket must be a list of names or numbers.", "data") from None
        self._objects = {item_name(item): item for item in reversed(codes)}
        self._names = {item: item_name(item) for item in codes}
        self.baskets, self._places = Baskets.build(indptr, flat, list(self._names.values()))
        self.reading = Reading("baskets")

    def released(self, edits: Edits) -> list[list[Any]]:
        names = self.baskets.names
        rows = [[list(row)] for row in self._rows] + [[]]
        for row, items in zip(edits.changed_rows, edits.rewritten(self.baskets), strict=True):
            now, place = [names[item] for item in items], self._places[row]
            had, wanted = {self._names[item] for item in self._rows[place]}, set(now)
            kept = [item for item in self._rows[place] if self._names[item] in wanted]
            rows[place] = [kept + [self._objects[name] for name in now if name not in had]] if now else []
        for before, items in zip(edits.new_places, edits.new_rows, strict=True):
            place = self._places[before] if before < len(self) else -1
            rows[place].insert(0, [self._objects[names[item]] for item in items])
        return list(chain.from_iterable(rows))

    def write(self, edits: Edits, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=_separator_for(path), lineterminator="\n")
            writer.writerows(map(item_name, row) for row in self.released(edits))

    def reread(self, path: Path) -> Baskets:
        return BasketFile(TextFile(path, "utf-8"), _separator_for(path)).baskets


def _separator_for(path: Path) -> str:
    return {".dat": " ", ".ssv": " ", ".tsv": "\t"}.get(path.suffix.lower(), ",")
