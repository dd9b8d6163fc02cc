"""Baskets given in Python, as lists of items."""

import csv
import io
from collections.abc import Iterable, Mapping
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import cell_text
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.layouts.edited_lines import EditedLines
from unmine.model.arrays import Sets, offsets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.options import ReadOptions


class _Codes(dict[tuple[type, Any], int]):
    """Keyed by type too, because 1 and True are equal but are different items."""

    def __missing__(self, key: tuple[type, Any]) -> int:
        code = self[key] = len(self)
        return code


class BasketLists(Dataset):
    """Gives back the caller's own objects, in their order."""

    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        rows = list(rows)
        if any(issubclass(kind, str | bytes | Mapping) for kind in set(map(type, rows))):
            raise InputError("Each basket must be a list of items, as in [['tea', 'jam'], ['oil']].", "data")
        codes = _Codes()
        try:
            self.rows = lists = list(map(tuple, rows))
            indptr = offsets(np.fromiter(map(len, lists), np.int64, len(lists)))
            keys = zip(map(type, chain.from_iterable(lists)), chain.from_iterable(lists), strict=True)
            flat = np.fromiter(map(codes.__getitem__, keys), np.int32, indptr[-1])
        except TypeError:
            raise InputError("Each basket must be a list of names or numbers.", "data") from None
        self._objects = {cell_text(item): item for _, item in reversed(codes)}
        names = [cell_text(item) for _, item in codes]
        self.baskets, self._places = Baskets.build(indptr.copy(), flat.copy(), names)
        items = self.baskets.items_named(names)[flat]
        self._is_item = items >= 0
        self._items = Sets(indptr, items).where(self._is_item).take(self._places)
        self.reading = Reading("baskets")

    def released(self, edits: Edits) -> list[list[Any]]:
        names = self.baskets.names
        rows = [[list(row)] for row in self.rows] + [[]]
        objects = list(compress(chain.from_iterable(self.rows), self._is_item.tolist()))
        edited = EditedLines(self.baskets, self._items, edits)
        for row, items in zip(edits.changed_rows.tolist(), edits.rewritten(self.baskets), strict=True):
            rows[self._places[row]] = [[objects[line] for line in edited.of(row, items.tolist())]] * bool(len(items))
        for before, items in reversed(list(zip(edits.new_places, edits.new_rows, strict=True))):
            place = self._places[before] if before < len(self) else -1
            rows[place].insert(0, [self._objects[names[item]] for item in items])
        return list(chain.from_iterable(rows))

    def write(self, edits: Edits, path: Path) -> None:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=_separator_for(path), lineterminator="\n")
        writer.writerows(map(cell_text, row) for row in self.released(edits))
        TextFile(path, "utf-8").write_like(path, [text.getvalue().encode()])

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return BasketFile(TextFile(path, "utf-8"), ReadOptions(separator=_separator_for(path)))


def _separator_for(path: Path) -> str:
    return {".dat": " ", ".ssv": " ", ".tsv": "\t"}.get(path.suffix.lower(), ",")
