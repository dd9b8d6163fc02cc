"""ARFF with sparse rows, such as `{0 t, 2 x}`."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.arff import read_header, split_values, text_lines, value_text
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import number
from unmine.model.arrays import Ints, offsets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.options import ReadOptions


def is_sparse(file: TextFile) -> bool:
    return any(re.search(rb"(?m)^[ \t]*\{", chunk) for chunk in file.chunks())


class SparseArff(Dataset):
    """A number is a quantity. An omitted attribute is absent or, if it is categorical, has its first value."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.path, self.options, self._file = file.path, options, file
        self._columns, self._skip = read_header(file)
        self._defaults = {i: each.values[0] for i, each in enumerate(self._columns) if each.values and not each.is_flag}
        self._cells: dict[str, tuple[int, str]] = {}
        """Each item's attribute and spelling."""
        ids: dict[str, int] = {}
        codes, lengths = [], []
        for place, line in enumerate(text_lines(file)):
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
            cells = dict(enumerate(split_values(line)))
        else:
            pairs = [pair.split(None, 1) for pair in split_values(line[1:-1])]
            if not line.endswith("}") or not all(len(pair) == 2 and pair[0].isdecimal() for pair in pairs):
                raise InputError(f"{self.path}, line {place + 1}: a sparse row looks like {{0 t, 3 x}}.", "data")
            cells = self._defaults | {int(index): value for index, value in pairs}
        if max(cells, default=0) >= len(self._columns):
            raise InputError(f"{self.path}, line {place + 1} has more values than there are attributes.", "data")
        return cells

    def _item(self, index: int, spelling: str) -> str:
        column, value = self._columns[index], value_text(spelling)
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

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return SparseArff(TextFile(path, self._file.encoding), self.options)

    def write(self, edits: Edits, path: Path) -> None:
        now = dict(zip(self._places[edits.changed_rows].tolist(), edits.rewritten(self.baskets), strict=True))
        lines = enumerate(text_lines(self._file))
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
