"""JSON lines as a grid: an object on each line, or an array of items. Edits are spliced into the lines."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.text import TextFile, with_line_ends
from unmine.io.grid import Cell, Column, Grid, Patch, as_number, cell_text, column_names
from unmine.model.arrays import Ints

MAX_CELLS = 2**31 - 1
_ITEMS = "items"
"""The name of the one column of a file of arrays."""
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def is_json_lines(sample: bytes) -> bool:
    try:
        return isinstance(json.loads(sample.lstrip().splitlines()[0]), dict | list)
    except (ValueError, RecursionError):
        # The first line may be longer than the sample.
        return bool(re.fullmatch(rb'\{\s*"[^"]*"\s*:.{10000,}', sample))


class JsonLines(Grid):
    def __init__(self, file: TextFile) -> None:
        self.path, self._file = file.path, file
        numbered = [(place, line) for place, line in enumerate(file.lines(keepends=True), 1) if line.strip()]
        self._places, self._lines = [place for place, _ in numbered], [line for _, line in numbered]
        self._arrays = self._lines[0].lstrip().startswith("[")
        self._records = [self._record(row) for row in range(len(self._lines))]
        self._keys = list(dict.fromkeys(chain.from_iterable(self._records)))
        self.names, self.height = column_names(list(map(cell_text, self._keys))), len(self._records)
        self.details = {"format": "JSON lines", "encoding": file.encoding}
        if self.height * len(self.names) > MAX_CELLS:
            raise InputError(f"{self.path} has more than {MAX_CELLS:,} cells.", "data")

    def _record(self, row: int) -> dict[str, Any]:
        try:
            record = _UNIQUE_KEYS.decode(self._lines[row])
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{self.place(row)} cannot be read as JSON: {getattr(error, 'msg', error)}.", "data"
            ) from None
        if self._arrays and _is_flat_list(record):
            return {_ITEMS: record}
        if self._arrays or not isinstance(record, dict):
            raise InputError(
                f"{self.place(row)}: JSON needs an object on each line, or on each a list of names.", "data"
            )
        return record

    def place(self, row: int) -> str:
        return f"{self.path}, line {self._places[row]}"

    def _values(self, index: int) -> list[Any]:
        key = self._keys[index]
        return [record.get(key) for record in self._records]

    def column(self, index: int) -> Column:
        return Column.of_values(self._values(index))

    def value(self, cell: Cell) -> Any:
        return self._records[cell.row].get(self._keys[cell.column])

    def sample(self) -> list[list[str]]:
        return [[cell_text(record.get(key)) for key in self._keys] for record in self._records[: self.sample_height]]

    def lists(self, index: int) -> tuple[Ints, Column] | None:
        values = self._values(index)
        if not any(value and _is_flat_list(value) for value in values):
            return None
        for row, value in enumerate(values):
            if value is not None and not _is_flat_list(value):
                fault = f"{self.names[index]} is no list of names or numbers, as it is on other lines"
                raise InputError(f"{self.place(row)}: {fault}. Make it one.", "data")
        rows = np.repeat(np.arange(self.height, dtype=np.int32), [len(value or ()) for value in values])
        return rows, Column.of_values([element for value in values for element in value or ()])

    def reopen(self, path: Path) -> Grid:
        return JsonLines(TextFile(path, self._file.encoding))

    def write(self, patch: Patch, path: Path) -> None:
        self._file.write_like(path, map(str.encode, with_line_ends(self._released(patch), like=self._lines)))

    def _released(self, patch: Patch) -> Iterator[str]:
        style = _Style.of(self._lines)
        changes: dict[int, dict[str, str | None]] = defaultdict(dict)
        for index in patch.touched:
            key, values = self._keys[index], self._values(index)
            model = next((value for value in values if value is not None), "")
            omits = 2 * sum(key not in record for record in self._records) > values.count(None)
            for place, new in patch.changes(index).items():
                spelling = self._new_spelling(new, Cell(patch.order[place], index), model, style)
                changes[place][key] = spelling or (None if omits else "null")
        dropped = dict.fromkeys(self._keys[index] for index in patch.dropped)
        for place, row in enumerate(patch.order.tolist()):
            yield self._edited(row, cells, style) if (cells := changes.get(place, {}) | dropped) else self._lines[row]

    def _spelling(self, cell: Cell) -> str | None:
        line = self._lines[cell.row]
        if self._arrays:
            return line.strip()
        member = _Container.of(line).members.get(self._keys[cell.column])
        return member and member[1]

    def _new_spelling(self, new: Any, old: Cell, model: Any, style: "_Style") -> str | None:
        """`model` is a value of the column, whose type new text takes."""
        if isinstance(new, Cell):
            return self._spelling(new)
        if isinstance(new, list):
            array = _Container.of(self._spelling(old) or "[]")
            spelt = {repr(json.loads(text)): text for _, text in array.members.values()}
            return array.around([spelt.get(repr(each)) or style.spelt(each) for each in new], style.gap)
        if new and isinstance(model, int | float) and not math.isnan(amount := as_number(new)):
            return style.spelt(amount if isinstance(model, int) and amount % 1 else type(model)(amount))
        return style.spelt(new) if new else None

    def _edited(self, row: int, cells: dict[str, str | None], style: "_Style") -> str:
        """A key whose cell is None is left out."""
        line = self._lines[row]
        if self._arrays:
            return line.replace(line.strip(), cells[_ITEMS] or "[]")
        record = _Container.of(line)
        keys = record.members if cells.keys() <= record.members.keys() else self._keys
        members = ((key, *record.members.get(key, (style.spelt(key) + style.colon, None))) for key in keys)
        return record.around([head + text for key, head, old in members if (text := cells.get(key, old))], style.gap)


class _Style(NamedTuple):
    """How the file spells what an edit adds."""

    gap: str
    colon: str
    only_ascii: bool

    @staticmethod
    def of(lines: list[str]) -> "_Style":
        bare = re.sub(r'"(?:\\.|[^"\\])*"', "", "".join(lines[:100]))
        return _Style(", " if ", " in bare else ",", ": " if ": " in bare else ":", all(map(str.isascii, lines)))

    def spelt(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=self.only_ascii, separators=(self.gap, self.colon))


class _Container(NamedTuple):
    """An object or an array, cut up as it is spelt."""

    opening: str
    members: dict[Any, tuple[str, str]]
    """By key or position: the key with its colon, and the value."""
    gap: str | None
    closing: str

    @staticmethod
    def of(text: str) -> "_Container":
        is_object = text.lstrip().startswith("{")
        members: dict[Any, tuple[str, str]] = {}
        gap, end = None, len(text) - len(text.lstrip()) + 1
        first = start = _past_gap(text, end)
        while text[start] not in "]}":
            gap = text[end:start] if members else None
            key, end = _DECODER.raw_decode(text, start) if is_object else (len(members), start)
            middle = _past_gap(text, end)
            end = _DECODER.raw_decode(text, middle)[1]
            members[key] = text[start:middle], text[middle:end]
            start = _past_gap(text, end)
        return _Container(text[:first], members, gap, text[max(end, first) :])

    def around(self, members: list[str], usual_gap: str) -> str:
        return self.opening + (self.gap or usual_gap).join(members) + self.closing


def _past_gap(text: str, at: int) -> int:
    return found.end() if (found := _GAP.match(text, at)) else at


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and {list, dict}.isdisjoint(map(type, value))


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two values counts."""
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return record


_UNIQUE_KEYS = json.JSONDecoder(object_pairs_hook=_with_unique_keys)
