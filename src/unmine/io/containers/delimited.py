"""CSV and TSV as a grid. Polars reads the cells' values, and a release is spliced from the text, kept in memory."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.io.containers.cells import find_cells, find_records, join_spans
from unmine.io.containers.fields import CR, LF, number_spans, unquote
from unmine.io.containers.series import text_column
from unmine.io.containers.text import TextFile, line_end_of
from unmine.io.grid import Cell, Column, Grid, Patch, cell_text, column_names
from unmine.io.inference.comments import marked_lines
from unmine.io.inference.separators import quotes_empty_cells, separator_name
from unmine.model.arrays import Ints, reserve

MAX_BYTES = 2**31 - 2**25
MAX_COLUMNS = 100_000
_BLOCK = 1 << 18
"""Records that are spliced at a time."""
_HABIT_ROWS = 10_000
"""Records that are looked at to tell how a column is quoted."""
Spans = tuple[Ints, Ints]


class Delimited(Grid):
    """`skip` lines come before the table, and are copied to the release. `text` is the part to read, if not all."""

    def __init__(
        self, file: TextFile, separator: str, header: bool, skip: int = 0, text: bytearray | None = None
    ) -> None:
        self.path, self.details = file.path, {"separator": separator_name(separator), "encoding": file.encoding}
        self._file, self._separator, self._header, self._skip = file, separator, header, skip
        self._bytes = self._loaded() if text is None else text
        self._unended = b"" if self._bytes.endswith((b"\n", b"\r")) else line_end_of(bytes(self._bytes[: 1 << 20]))
        if self._unended:
            self._bytes += self._unended
        self._text = np.frombuffer(self._bytes, np.uint8)
        self._index()
        self._cursor = 0, self._starts[:-1]
        self._quoting: dict[int, bool] = {}
        self._aligned: dict[int, bool] = {}
        self.height = len(self._widths) - header
        width = int(self._widths.max(initial=0))
        if width > MAX_COLUMNS:
            raise InputError(f"{self.path} has more than {MAX_COLUMNS:,} columns.", "data")
        named = self._cells_of(0, 1)[0] if header and width else []
        self._width = len(named) or width
        self.names = column_names(named, width)

    def _loaded(self) -> bytearray:
        text = bytearray()
        for chunk in self._file.chunks():
            text += chunk
            if len(text) > MAX_BYTES:
                raise InputError(f"{self.path}: a text table can have 2 GB at most. Save it as Parquet.", "data")
        return text

    def _index(self) -> None:
        self._begin = title_end(self._bytes, self._skip)
        starts, widths = reserve(len(self._text) + 1), reserve(len(self._text))
        count = find_records(self._text, self._begin, ord(self._separator), starts, widths)
        self._starts, self._widths = starts[: max(count, ~count) + 1], widths[: max(count, 0)]
        if count < 0:
            raise InputError(f"{self.place(~count - self._header)}: a quote is not closed.", "data")

    def place(self, row: int) -> str:
        at = self._starts[row + self._header]
        ends = max(self._bytes.count(end, 0, at) for end in b"\r\n")
        return f"{self.path}, line {ends + 1}"

    def _locate(self, origins: Ints, skip: int) -> Spans:
        start, end = np.empty_like(origins), np.empty_like(origins)
        find_cells(self._text, origins, skip, ord(self._separator), start, end)
        return start, end

    def _spans(self, index: int) -> Spans:
        """A column's cell in every record. Going on from the last column keeps a wide file to one pass."""
        cursor = self._cursor  # Two threads may be reading columns.
        done, origins = cursor if cursor[0] <= index else (0, self._starts[:-1])
        start, end = self._locate(origins, index - done)
        self._cursor = index, start
        return start.copy(), end

    def _span(self, cell: Cell) -> Spans:
        return self._locate(self._starts[cell.row + self._header :][:1], cell.column)

    def _spelling(self, spans: Spans) -> bytes:
        return bytes(self._bytes[spans[0][0] : spans[1][0]])

    def _texts_in(self, spans: Spans) -> list[str]:
        bounds = zip(spans[0].tolist(), spans[1].tolist(), strict=True)
        return [cell_text(unquote(bytes(self._bytes[start:end]))) for start, end in bounds]

    def _looked_up(self, index: int, rows: Ints) -> list[str]:
        return self._texts_in(self._locate(self._starts[rows + self._header], index))

    def _cells_of(self, first: int, count: int) -> list[list[str]]:
        """The texts of `count` records, read a column at a time."""
        origins, widths, columns = self._starts[first:][:count], self._widths[first:][:count].tolist(), []
        for index in range(max(widths, default=0)):
            origins, ends = self._locate(origins, min(index, 1))
            columns.append(self._texts_in((origins, ends)))
        return [[column[record] for column in columns[:width]] for record, width in enumerate(widths)]

    def marked_lines(self) -> dict[int, str]:
        """The beginning of each record that starts as a comment might."""
        return marked_lines(self._text, self._starts[:-1])

    def sample(self) -> list[list[str]]:
        return self._cells_of(int(self._header), self.sample_height)

    def value(self, cell: Cell) -> str:
        return unquote(self._spelling(self._span(cell)))

    def column(self, index: int) -> Column:
        start, end = (each[int(self._header) :] for each in self._spans(index))
        codes, examples = number_spans(self._text, start, end)
        nul = np.full(len(examples), len(self._text))  # No text has this character.
        joined = join_spans(self._text, b"\0", [start[examples], end[examples], nul, nul + 1]).decode()
        spellings = pl.Series([joined]).str.split("\0")[0][:-1]
        return text_column(codes, spellings, _unquoted(spellings) if '"' in joined else spellings)

    def check_width(self) -> None:
        for index in range(self._width, len(self.names)):
            for row in np.flatnonzero(~self.column(index).blank)[:1]:
                advice = "Quote any value that holds the separator, or name the right one with --separator."
                raise InputError(f"{self.place(row)} has more cells than the header. {advice}", "separator")

    def reopen(self, path: Path) -> Grid:
        return Delimited(TextFile(path, self._file.encoding), self._separator, self._header, self._skip)

    def write(self, patch: Patch, path: Path) -> None:
        self._file.write_like(path, self._spliced(patch))

    def _records(self, rows: Ints) -> Ints:
        return np.concatenate([np.zeros(int(self._header), np.int64), rows + int(self._header)])

    def _spliced(self, patch: Patch) -> Iterator[bytes]:
        """Each record is its own bytes up to an edited cell, what replaces that, and so on to its end."""
        records, extra = self._records(patch.order), bytearray()
        bounds: list[Ints] = [self._starts[records]]
        first_kept = min(set(range(len(self.names))) - set(patch.dropped))
        for index in sorted({*patch.touched, *patch.dropped}):
            start, end = self._spans(index)
            old = start[records].astype(np.int64), end[records]
            if index not in patch.dropped:
                donors = self._records(patch.copies.get(index, patch.order))
                new = start[donors].astype(np.int64), end[donors].astype(np.int64)
                self._fill(patch, index, old, new, extra)
                bounds += [old[0], *new, old[1]]
            elif index < first_kept:
                bounds += [old[0], old[1] + (self._widths[records] > index + 1)]
            else:
                bounds += [old[0] - (self._widths[records] > index), old[1]]
        bounds.append(self._starts[records + 1])
        for place, line in enumerate(bytes(self._bytes[: self._begin]).splitlines(keepends=True)):
            yield line_end_of(line) if place in self.blank_titles else line
        for first in range(0, len(records), _BLOCK):
            block = join_spans(self._text, extra, [each[first : first + _BLOCK] for each in bounds])
            yield block.removesuffix(self._unended) if first + _BLOCK >= len(records) else block

    @cached_property
    def _ragged(self) -> bool:
        return self.raggedness() > 0

    def raggedness(self) -> int:
        """How many more rows stop at their last value than are padded. Blank lines do not tell."""
        body = slice(int(self._header), None)
        filled, short = ~np.isin(self._text[self._starts[:-1]], (CR, LF)), self._widths < len(self.names)
        padded = self.column(len(self.names) - 1).blank & ~short[body]
        return int((filled & short)[body].sum() - padded.sum())

    def _ends_row(self, patch: Patch, row: int, index: int) -> bool:
        """Whether the later cells are emptied too, so that none moves if this one goes."""
        later = range(index + 1, self._widths[patch.order[row] + self._header])
        return all(each in patch.dropped or patch.cells.get(each, {}).get(row, "") is None for each in later)

    @cached_property
    def _empty(self) -> bytes:
        quoted = quotes_empty_cells(bytes(self._bytes[self._begin : self._begin + (1 << 16)]), self._separator)
        return b'""' * quoted

    def _fill(self, patch: Patch, index: int, old: Spans, new: Spans, extra: bytearray) -> None:
        """Spell a column's new cells into `extra`, and point `new` at them."""
        if index not in patch.cells:
            return
        for row, value in patch.cells[index].items():
            at, present = row + self._header, self._widths[patch.order[row] + self._header] > index
            if value is None and (not present or (self._ragged and self._ends_row(patch, row, index))):
                old[0][at] -= present and index > 0
                spelt = b""
            else:
                spelt = self._gap(patch, row, index) + self._spelt(value, index, old[0][at], old[1][at])
            new[0][at] = len(self._text) + len(extra)
            extra += spelt
            new[1][at] = len(self._text) + len(extra)

    def _gap(self, patch: Patch, row: int, index: int) -> bytes:
        """The separators that a short row needs before this cell, after its own last cell or the last new one."""
        missing = range(index - 1, self._widths[patch.order[row] + self._header] - 1, -1)
        empty = takewhile(lambda each: patch.cells.get(each, {}).get(row) is None or each in patch.dropped, missing)
        count = 1 + sum(each not in patch.dropped for each in empty) if index > missing.stop else 0
        return self._separator.encode() * count

    def _spelt(self, value: Cell | str | None, index: int, start: int, end: int) -> bytes:
        """New text is quoted if it must be, or if the text that it replaces was without need."""
        if isinstance(value, Cell):
            return self._spelling(self._span(value))
        if not value:
            return self._empty
        old = self._bytes[start:end].decode()
        by_habit = self._quotes_plain_text(index) if self._needs_quotes(unquote(old.encode())) else '"' in old
        if by_habit or self._needs_quotes(value):
            value = '"' + value.replace('"', '""') + '"'
        if old != old.strip() and self._has_one_width(index):
            return (value.ljust if old.endswith(" ") else value.rjust)(len(old)).encode()
        return (old[: len(old) - len(old.lstrip())] + value).encode()

    def _has_one_width(self, index: int) -> bool:
        """Whether spaces fill a column's cells up to one width, so that a shorter one would stand out."""
        if index not in self._aligned:
            start, end = (each[1:_HABIT_ROWS] for each in self._spans(index))
            cells = {self._bytes[a:b].decode() for a, b in zip(start.tolist(), end.tolist(), strict=True) if a < b}
            self._aligned[index] = len(set(map(len, cells))) == 1 < len({len(cell.strip()) for cell in cells})
        return self._aligned[index]

    def _needs_quotes(self, text: str) -> bool:
        return any(mark in text for mark in (self._separator, '"', "\n", "\r"))

    def _quotes_plain_text(self, index: int) -> bool:
        """Whether most of a column's cells that need no quotes have them. The header's cell is one."""
        if index not in self._quoting:
            spans = zip(*(each[:_HABIT_ROWS].tolist() for each in self._spans(index)), strict=True)
            spellings = (bytes(self._bytes[start:end]) for start, end in spans if start < end)
            plain = [b'"' in each for each in spellings if not self._needs_quotes(unquote(each))]
            self._quoting[index] = 2 * sum(plain) >= len(plain) > 0
        return self._quoting[index]


def title_end(text: bytes | bytearray, lines: int) -> int:
    found = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n)){0,%d}" % lines, text)
    return found.end() if found else 0


def _unquoted(spellings: pl.Series) -> pl.Series:
    """What `unquote` does, for a whole column."""
    text = pl.first().str.strip_chars()
    quoted = text.str.starts_with('"') & text.str.ends_with('"') & (text != '"')
    inner = text.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    return spellings.to_frame().select(pl.when(quoted).then(inner).otherwise(text)).to_series()
