"""A large CSV or TSV file. One pass codes its columns, and another splices the release from the same bytes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.io.containers.batched import Batched, Coded, Stored
from unmine.io.containers.cells import find_records, join_spans
from unmine.io.containers.delimited import Delimited, title_end
from unmine.io.containers.text import MAX_LINE, TextFile, line_end_of
from unmine.io.grid import Cell, Grid, Patch, cell_text, column_names
from unmine.io.limits import MAX_ROWS
from unmine.io.runs import Runs
from unmine.model.arrays import Ints, offsets, reserve
from unmine.runtime.threads import in_parallel

BATCH_BYTES = 1 << 23
_HEAD_BYTES = 1 << 22
"""The text from which the first rows and the file's habits of quoting are taken."""


class _Text(NamedTuple):
    """Whole records, each with a line end."""

    content: bytearray
    start: int
    """Its place in the file's text."""


class _Scanned(NamedTuple):
    size: int
    height: int
    columns: list[Coded]
    marked_lines: dict[int, str]


class BatchedText(Batched[_Text], Delimited):
    """As a `Delimited`, it holds only the top of the file."""

    def __init__(self, file: TextFile, separator: str, header: bool, skip: int = 0) -> None:
        self._file, self._separator, self._missing_end = file, separator, b""
        sample = file.sample()
        titles, self._line_end = sample[: title_end(sample, skip)], line_end_of(sample)
        top = next(self._texts(len(titles), _HEAD_BYTES), None)
        super().__init__(file, separator, header, skip, bytearray(titles) + (top.content if top else b""))
        self._top_height, self._body = self.height, int(self._starts[min(int(header), len(self._widths))])
        scanned = list(in_parallel(self._scanned, self._texts(self._body, BATCH_BYTES)))
        self._sizes, self._bounds = [each.size for each in scanned], offsets([each.height for each in scanned])
        self.height, width = int(self._bounds[-1]), max((len(each.columns) for each in scanned), default=0)
        if self.height > MAX_ROWS:
            raise InputError(f"{self.path} has more than {MAX_ROWS:,} rows.", "data")
        self.names = column_names(self.names, width)
        self._width = self._width if header else len(self.names)
        self._columns = [self._next_column(scanned) for _ in self.names if scanned]
        firsts = zip((self._bounds + header).tolist(), scanned, strict=False)
        self._marked = {first + row: line for first, each in firsts for row, line in each.marked_lines.items()}

    def _texts(self, start: int, least: int) -> Iterator[_Text]:
        """The text from `start` on, in pieces of about `least` bytes."""
        content, read = bytearray(), 0
        for chunk in self._file.chunks():
            content += chunk[max(start - read, 0) :] if read < start else chunk
            read += len(chunk)
            if not chunk.endswith((b"\n", b"\r")):
                self._missing_end = self._line_end
                content += self._line_end * bool(content)
            if len(content) >= least and (end := self._closed_part(content, least)):
                rest = content[end:]
                del content[end:]
                yield _Text(content, start)
                content, start = rest, start + end
        if content:
            yield _Text(content, start)

    def _closed_part(self, content: bytearray, least: int) -> int:
        """Where the last record ends that has no open quote. One that stays open too long is left to be refused."""
        if b'"' not in content or len(content) > least + 4 * MAX_LINE:
            return len(content)
        starts, widths = reserve(len(content) + 1), reserve(len(content))
        count = find_records(np.frombuffer(content, np.uint8), 0, ord(self._separator), starts, widths)
        return int(starts[max(count, ~count)])

    def _scanned(self, text: _Text) -> _Scanned:
        batch = _Batch(self, text)
        columns = [_as_numbers(Coded.of(batch.column(index))) for index in range(len(batch.names))]
        return _Scanned(len(text.content), batch.height, columns, batch.marked_lines())

    def _next_column(self, scanned: Sequence[_Scanned]) -> Stored:
        """Takes it out of each batch. One whose rows are all too short has only blanks in it."""
        blank = pl.Series([None], dtype=pl.Int32), np.zeros(1, np.int16)
        parts = [each.columns.pop(0) if each.columns else Coded(*blank, np.array([0, each.height])) for each in scanned]
        kinds = {part.values.dtype for part in parts}
        kind = kinds.pop() if len(kinds) == 1 else pl.String if pl.String in kinds else pl.Int64
        return Stored.of([part._replace(values=part.values.cast(kind)) for part in parts], self._bounds)

    def _stored(self, index: int) -> Stored:
        return self._columns[index]

    def _batches(self) -> Iterator[_Text]:
        for place, text in enumerate(self._texts(self._body, BATCH_BYTES)):
            if self._sizes[place : place + 1] != [len(text.content)]:
                raise self._changed()
            yield text

    def _taken(self, batch: _Text, rows: Sequence[Ints]) -> list[_Text]:
        grid = _Batch(self, batch)
        return [_Text(bytearray(grid.records(each, each)), batch.start) for each in rows]

    def _joined(self, batches: Sequence[_Text]) -> _Text:
        return _Text(bytearray().join(each.content for each in batches), batches[0].start)

    @property
    def sample_height(self) -> int:
        return min(super().sample_height, self._top_height)

    def value(self, cell: Cell) -> str:
        return cell_text(super().value(cell))

    def marked_lines(self) -> dict[int, str]:
        return super().marked_lines() | self._marked

    def place(self, row: int) -> str:
        if not hasattr(self, "_bounds"):  # The top is still being read.
            return super().place(row)
        place = int(np.searchsorted(self._bounds, row, "right")) - 1
        text = next(text for at, text in enumerate(self._batches()) if at == place)
        return _Batch(self, text).place(row - int(self._bounds[place]))

    def line_at(self, position: int) -> int:
        """The line, from 1, that has a byte of the file's text."""
        ends = np.zeros(2, np.int64)
        for chunk in self._file.chunks():
            ends += [chunk.count(end, 0, position) for end in b"\r\n"]
            if (position := position - len(chunk)) <= 0:
                break
        return int(ends.max()) + 1

    @cached_property
    def _ragged(self) -> bool:
        return sum(_Batch(self, text, self.names).raggedness() for text in self._batches()) > 0

    def reopen(self, path: Path) -> Grid:
        return BatchedText(TextFile(path, self._file.encoding), self._separator, self._header, self._skip)

    def write(self, patch: Patch, path: Path) -> None:
        self._file.write_like(path, self._release(patch))

    def _release(self, patch: Patch) -> Iterator[bytes]:
        """A piece is held back, since the last one may have to lose its line end."""
        last = b"".join(self._spliced(Patch(patch.order[:0], dropped=patch.dropped)))
        pieces = self._patched(patch, lambda text, share: _Batch(self, text, self.names).released_text(share))
        for piece in filter(None, pieces):
            yield last
            last = piece
        yield last.removesuffix(self._missing_end)


class _Batch(Delimited):
    """Some of the rows, which are spelt by the habits of the whole file."""

    def __init__(self, whole: BatchedText, text: _Text, names: list[str] | None = None) -> None:
        self._whole, self._start = whole, text.start
        super().__init__(whole._file, whole._separator, header=False, text=text.content)
        self.names = names or self.names

    def records(self, firsts: Ints, lasts: Ints) -> bytes:
        return join_spans(self._text, b"", [self._starts[firsts], self._starts[lasts + 1]])

    def released_text(self, patch: Patch) -> bytes:
        """If no cell changes, rows that follow each other are copied as one."""
        if patch.touched or patch.dropped:
            return b"".join(self._spliced(patch))
        edges = Runs.of(np.subtract(patch.order, np.arange(len(patch.order), dtype=np.int32))).starts
        return self.records(patch.order[edges[:-1]], patch.order[edges[1:] - 1])

    def place(self, row: int) -> str:
        return f"{self.path}, line {self._whole.line_at(self._start + int(self._starts[row]))}"

    @property
    def _ragged(self) -> bool:
        return self._whole._ragged

    @property
    def _empty(self) -> bytes:
        return self._whole._empty

    def _quotes_plain_text(self, index: int) -> bool:
        return self._whole._quotes_plain_text(index)


def _as_numbers(part: Coded) -> Coded:
    """With its values as whole numbers, if those spell them exactly. Millions of keys then need no table of texts."""
    numbers = part.values.cast(pl.Int64, strict=False)
    if not numbers.cast(pl.String).fill_null("").equals(part.values):
        return part
    small = numbers.cast(pl.Int32, strict=False)
    return part._replace(values=small if small.null_count() == numbers.null_count() else numbers)
