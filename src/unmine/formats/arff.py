"""Weka's ARFF: a list of attributes, then rows that are dense (`t,?,x`) or sparse (`{0 t, 2 x}`)."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.formats.delimited import Delimited
from unmine.formats.fields import LF
from unmine.formats.grid import Grid, Patch, cell_text, number
from unmine.formats.options import ReadOptions
from unmine.formats.source import Reading, Source
from unmine.formats.text import TextFile
from unmine.model.arrays import Ints, offsets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|([^\s{]+))\s*(\{[^}]*\})?""", re.IGNORECASE)
_VALUE = re.compile(r"""(?:'(?:\\.|[^'\\])*'|"[^"]*"|[^,])+""")


class Attribute(NamedTuple):
    name: str
    values: list[str]
    """As spelt. Empty unless it is nominal."""

    @property
    def is_flag(self) -> bool:
        """Whether it says only that an item is there."""
        values = {_text(value).lower() for value in self.values}
        return len(values) == 1 or values in ({"0", "1"}, {"true", "false"})


def _values(text: str) -> list[str]:
    return [value.strip() for value in _VALUE.findall(text) if value.strip()]


def _text(spelling: str) -> str:
    return cell_text(spelling[1:-1] if spelling[:1] in ("'", '"') else spelling)


def _lines(file: TextFile) -> Iterator[str]:
    return (line.decode() for chunk in file.chunks() for line in chunk.splitlines(keepends=True))


def _header(file: TextFile) -> tuple[list[Attribute], int]:
    """The attributes, and the number of lines above the data."""
    attributes = []
    for count, line in enumerate(map(str.strip, _lines(file)), 1):
        if found := _ATTRIBUTE.match(line):
            attributes.append(Attribute(cell_text(found[1] or found[2] or found[3]), _values((found[4] or "")[1:-1])))
        elif attributes and line.lower().startswith("@data"):
            return attributes, count
    raise InputError(f"{file.path}: an ARFF file needs @attribute lines and a @data line.", "data")


def is_sparse(file: TextFile) -> bool:
    return any(re.search(rb"(?m)^[ \t]*\{", chunk) for chunk in file.chunks())


class Arff(Delimited):
    """A file whose rows are all dense."""

    quote, comment, missing = ord("'"), ord("%"), "?"

    def __init__(self, file: TextFile) -> None:
        attributes, skip = _header(file)
        if any(value.startswith('"') for each in attributes for value in each.values):
            self.quote = ord('"')
        super().__init__(file, ",", False, skip)
        self._width, self.names = len(attributes), [each.name for each in attributes] + self.names[len(attributes) :]
        self.flags = {each.name for each in attributes if each.is_flag}
        self.details = {"format": "ARFF", "encoding": file.encoding}

    def _bounds(self) -> Ints:
        """A comment's record starts at its line end, but the release needs its text too."""
        after_line = np.append(0, np.flatnonzero(self._text == LF) + 1)
        if len(after_line) == 1:
            return self._starts
        return after_line[np.searchsorted(after_line, self._starts, "right") - 1]

    def write(self, patch: Patch, path: Path) -> None:
        if patch.dropped:
            raise InputError("An attribute of an ARFF file cannot be dropped here. Remove it first.", "drop_column")
        super().write(patch, path)

    def reopen(self, path: Path) -> Grid:
        return Arff(TextFile(path, self._file.encoding))


class SparseArff(Source):
    """A number is a quantity. An omitted attribute is absent or, if it is categorical, has its first value."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.path, self.options, self._file = file.path, options, file
        self._columns, self._skip = _header(file)
        self._defaults = {i: each.values[0] for i, each in enumerate(self._columns) if each.values and not each.is_flag}
        self._cells: dict[str, tuple[int, str]] = {}
        """Each item's attribute and spelling."""
        ids: dict[str, int] = {}
        codes, lengths = [], []
        for place, line in enumerate(_lines(file)):
            items = {self._item(*cell): cell for cell in self._row(place, line).items()}
            for name, cell in items.items():
                self._cells.setdefault(name, cell)
                codes.append(ids.setdefault(name, len(ids)))
            lengths.append(len(items))
        self.baskets, self._places = Baskets.build(offsets(lengths), np.array(codes, np.int32), list(ids))
        self.reading = Reading("table", {"format": "sparse ARFF", "encoding": file.encoding})

    def _row(self, place: int, line: str) -> dict[int, str]:
        line = line.strip()
        if place < self._skip or line[:1] in ("", "%"):
            return {}
        if not line.startswith("{"):
            cells = dict(enumerate(_values(line)))
        else:
            pairs = [pair.split(None, 1) for pair in _values(line[1:-1])]
            if not line.endswith("}") or not all(len(pair) == 2 and pair[0].isdecimal() for pair in pairs):
                raise InputError(f"{self.path}, line {place + 1}: a sparse row looks like {{0 t, 3 x}}.", "data")
            cells = self._defaults | {int(index): value for index, value in pairs}
        if max(cells, default=0) >= len(self._columns):
            raise InputError(f"{self.path}, line {place + 1} has more values than there are attributes.", "data")
        return cells

    def _item(self, index: int, spelling: str) -> str:
        column, value = self._columns[index], _text(spelling)
        if value == "?" or value in (self.options.no_item or ()):
            return ""
        if index in self._defaults:
            return f"{column.name}={value}"
        if not column.values and np.isnan(number(value)):
            return ""
        return "" if value.lower() == "false" or number(value) <= 0 else column.name

    @property
    def attributes(self) -> Mapping[int, int]:
        columns = {item: self._cells[name][0] for item, name in enumerate(self.baskets.names)}
        return {item: index for item, index in columns.items() if index in self._defaults}

    def why_no_additions(self, rows: bool) -> str | None:
        return "sparse ARFF takes only removals and swaps"

    def reopen(self, path: Path, edits: Edits) -> Source:
        return SparseArff(TextFile(path, self._file.encoding), self.options)

    def write(self, edits: Edits, path: Path) -> None:
        now = dict(zip(self._places[edits.changed_rows].tolist(), edits.rewritten(self.baskets), strict=True))
        lines = enumerate(_lines(self._file))
        edited = (self._edited(place, line, now[place]) if place in now else line for place, line in lines)
        self._file.write_like(path, map(str.encode, edited))

    def _edited(self, place: int, line: str, items: Ints) -> str:
        wanted, cells = {self.baskets.names[item] for item in items}, self._row(place, line)
        if not wanted:
            return ""
        held = {index: self._item(index, value) for index, value in cells.items()}
        cells = {index: value for index, value in cells.items() if not held[index] or held[index] in wanted}
        cells = (
            dict.fromkeys(self._defaults, "?") | cells | dict(self._cells[name] for name in wanted - {*held.values()})
        )
        gap, end = ", " if ", " in line else ",", line[len(line.rstrip()) :]
        if not line.lstrip().startswith("{"):
            return gap.join(cells.get(index, "?") for index in range(len(self._columns))) + end
        pairs = (f"{index} {value}" for index, value in sorted(cells.items()) if value != self._defaults.get(index))
        return "{" + gap.join(pairs) + "}" + end
