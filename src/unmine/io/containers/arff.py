"""Weka's ARFF as a grid. A row is dense, such as `t,?,x`, or sparse, such as `{0 t, 2 x}`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.io.containers.arff_header import COMMENT, MISSING, TOKEN, read_header, spelling_of, value_text
from unmine.io.containers.arff_rows import are_sparse, read_values
from unmine.io.containers.text import TextFile, with_line_ends
from unmine.io.grid import COMMENTS_LEFT_OUT, Cell, Column, Grid, Patch, cell_text, number
from unmine.model.arrays import Ints, Mask


class Arff(Grid):
    """A release has the original's lines, without their comments."""

    missing = MISSING

    def __init__(self, file: TextFile) -> None:
        self.path, self._file = file.path, file
        whole = pl.Series(file.lines(keepends=True), dtype=pl.String)
        lines = whole.clone()
        commented = whole.str.contains("%", literal=True).arg_true()
        lines.scatter(commented, whole.gather(commented).str.replace(COMMENT, "${1}"))
        if not lines.equals(whole):
            self.notes = [COMMENTS_LEFT_OUT]
        self._attributes, top = read_header(file.path, lines.to_list())
        filled = lines.str.contains(TOKEN)
        self._head = {place: lines[place] for place in range(top) if filled[place] or lines[place] == whole[place]}
        self._places = top + filled[top:].arg_true().to_numpy()
        self._lines = lines.gather(self._places)
        self._sparse = are_sparse(self._lines)
        self.names, self.height = [each.name for each in self._attributes], len(self._lines)
        self._rows, self._codes, self._spellings = read_values(self._lines, len(self.names), self._refuse)
        self._texts = [self._checked_texts(index) for index in range(len(self.names))]
        self.flags = {each.name for each in self._attributes if each.is_flag} | self._quantities()
        self.details = {"format": "sparse ARFF" if self._sparse.any() else "ARFF", "encoding": file.encoding}

    def place(self, row: int) -> str:
        return f"{self.path}, line {self._places[row] + 1}"

    def _refuse(self, rows: Ints, fault: str) -> None:
        if len(rows):
            raise InputError(f"{self.place(int(rows.min()))}: {fault}", "data")

    def _checked_texts(self, index: int) -> dict[int, str]:
        """The text of each of an attribute's spellings. A number is one value, however it is spelt."""
        attribute, rows, codes = self._attributes[index], self._rows[index], self._codes[index]
        texts = {code: value_text(self._spellings[code]) for code in np.unique(codes).tolist()}
        declared = {*attribute.values, MISSING}
        for code, text in texts.items():
            if attribute.kind == "numeric" and not math.isnan(number(text)):
                texts[code] = text if text.isdecimal() and text[0] != "0" else cell_text(number(text))
            elif attribute.kind != "text" and text not in declared:
                fault = f"{text[:40]!r} is not a value that the header allows for {attribute.name}."
                self._refuse(rows[codes == code], f"{fault} Declare it there, or write {MISSING}.")
        if len(attribute.spellings) == 1 and len(rows) < self.height:
            spelt: Mask = np.isin(codes, [code for code, text in texts.items() if text != MISSING])
            fault = f"{attribute.name} has one value, so to Weka the sparse rows that omit it have it too."
            advice = f"Declare each such attribute as {{{MISSING},{attribute.omitted}}}."
            self._refuse(rows[spelt & self._sparse[rows]], f"{fault} {advice}")
        return texts

    def _quantities(self) -> set[str]:
        """The numeric attributes of a matrix: a sparse file, or one whose attributes are mostly counts with zeros."""
        numeric = [index for index, each in enumerate(self._attributes) if each.kind == "numeric"]
        if not self._sparse.any():
            numeric = [index for index in numeric if _is_count({*self._texts[index].values()} - {MISSING})]
            numeric *= 2 * (len(numeric) + sum(each.is_flag for each in self._attributes)) > len(self.names)
        return {self.names[index] for index in numeric}

    def column(self, index: int) -> Column:
        texts = self._texts[index]
        omitted = [value_text(self._attributes[index].omitted)] * (len(self._rows[index]) < self.height)
        codes = np.full(self.height, len(texts), np.int32)
        codes[self._rows[index]] = np.searchsorted(list(texts), self._codes[index])
        return Column.of(codes, [*texts.values(), *omitted])

    def _code(self, cell: Cell) -> int | None:
        """None if a sparse row omits it."""
        rows = self._rows[cell.column]
        at = int(rows.searchsorted(cell.row))
        return int(self._codes[cell.column][at]) if at < len(rows) and rows[at] == cell.row else None

    def value(self, cell: Cell) -> str:
        code = self._code(cell)
        return value_text(self._attributes[cell.column].omitted) if code is None else self._texts[cell.column][code]

    def sample(self) -> list[list[str]]:
        columns = range(len(self.names))
        return [[self.value(Cell(row, index)) for index in columns] for row in range(self.sample_height)]

    def reopen(self, path: Path) -> Grid:
        written = Arff(TextFile(path, self._file.encoding))
        written.flags = self.flags
        return written

    def write(self, patch: Patch, path: Path) -> None:
        gone = {self._attributes[index].line for index in patch.dropped}
        head = (line for place, line in self._head.items() if place not in gone)
        lines = with_line_ends(chain(head, self._released(patch)), like=[*self._head.values(), self._lines[-1]])
        self._file.write_like(path, map(str.encode, lines))

    def _released(self, patch: Patch) -> Iterator[str]:
        changes: dict[int, dict[int, str]] = defaultdict(dict)
        for index in patch.touched:
            for place, new in patch.changes(index).items():
                changes[place][index] = self._spelling(new, index)
        gap = ", " if self._lines.str.contains(", ", literal=True).any() else ","
        for place, (row, line) in enumerate(zip(patch.order.tolist(), self._lines.gather(patch.order), strict=True)):
            if place not in changes and not patch.dropped:
                yield line
            elif self._sparse[row]:
                yield self._sparse_row(line, changes[place], patch.dropped, gap)
            else:
                yield _dense_row(line, changes[place], patch.dropped)

    def _spelling(self, new: Cell | str | None, index: int) -> str:
        if new == MISSING and self.names[index] in self.flags:
            absent = self._attributes[index].absent
            quoted = any(self._spellings[code][0] in "'\"" for code in self._texts[index])
            return absent if quoted else value_text(absent)
        if not isinstance(new, Cell):
            return spelling_of(new or MISSING)
        code = self._code(new)
        return self._attributes[new.column].omitted if code is None else self._spellings[code]

    def _sparse_row(self, line: str, changes: dict[int, str], dropped: tuple[int, ...], gap: str) -> str:
        tokens = list(re.finditer(TOKEN, line))
        last = next(place for place, token in enumerate(tokens) if token[0] == "}")
        cells = {int(tokens[at][0]): tokens[at + 1][0] for at in range(1, last, 2)} | changes
        for index, spelling in changes.items():
            if value_text(spelling) == value_text(self._attributes[index].omitted):
                del cells[index]
        kept = sorted(cells.keys() - {*dropped})
        pairs = (f"{index - sum(each < index for each in dropped)} {cells[index]}" for index in kept)
        start, end = tokens[1].start(), tokens[last - 1].end() if last > 1 else tokens[1].start()
        return line[:start] + gap.join(pairs) + line[end:]


def _dense_row(line: str, changes: dict[int, str], dropped: tuple[int, ...]) -> str:
    """The values are replaced where they stand, so that the row keeps its spacing."""
    parts = re.split(f"({TOKEN})", line)
    for index, spelling in changes.items():
        parts[2 * index + 1] = spelling
    for index in sorted(dropped, reverse=True):
        start = max(2 * index, 1)
        del parts[start : start + 2]
    return "".join(parts)


def _is_count(texts: set[str]) -> bool:
    return all(map(str.isdecimal, texts)) and ("0" in texts or texts == {"1"})
