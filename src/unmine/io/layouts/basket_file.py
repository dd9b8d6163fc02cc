"""Files with one basket a line."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.containers import spmf
from unmine.io.containers.fields import Fields, OpenQuoteError, spellings, split_fields, unquote
from unmine.io.containers.text import TextFile, first_lines, line_end_of
from unmine.io.dataset import Dataset, Reading, check_size
from unmine.io.grid import COMMENTS_LEFT_OUT, FENCE, cell_text
from unmine.io.inference.comments import marked_lines
from unmine.io.inference.separators import separator_name, without_quoted
from unmine.io.layouts.basket_splice import Plan, Style, rewrite
from unmine.io.layouts.edited_lines import EditedLines
from unmine.model.arrays import Bytes, Ints, Sets, among, distinct, offsets, pair_keys, spans
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines, Room
from unmine.options import ReadOptions
from unmine.runtime.threads import in_parallel


@dataclass(frozen=True)
class _Chunk:
    text: Bytes
    fields: Fields
    spellings: list[bytes]
    line_end: bytes
    """What was appended because the file ends without one."""


class BasketFile(Dataset):
    """Streamed once to read and once more to write, so only the baskets stay in memory."""

    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        self.path, self.options = text.path, options
        self._text, self._separator = text, options.separator or " "
        self._no_item = {value.strip() for value in options.no_item or ()}
        self._skipped = b""
        """Comments and SPMF's `@` lines."""
        sample = text.sample()
        self._is_spmf = self._separator.isspace() and spmf.is_spmf(sample)
        self._line_end = line_end_of(sample)
        spaced, bare = f"{self._separator} ".encode(), without_quoted(sample)
        self._gap = spaced if 2 * bare.count(spaced) > bare.count(spaced[:1]) else spaced[:1]
        self._codes: dict[bytes, int] = {}
        self._padded, self._width = False, 0
        self.comment_like: set[str] = set()
        """The names that start a line among the baskets as a comment would."""
        self.marked_lines: list[str] = []
        self.baskets, self._lines = self._read()
        self.reading = Reading("baskets", {"separator": separator_name(self._separator), "encoding": text.encoding})
        if comments := sum(bool(line) for line in self._skipped.splitlines()):
            self.reading = Reading("baskets", {**self.reading.details, "comment lines": comments})
        if self._separator == " " and any(_is_comment(name) for name in self.baskets.names):
            raise InputError(f"{self.path} has a comment or @ITEM line among its baskets. Move it to the top.", "data")
        self._head = spmf.without_comments(self._skipped, self._line_end)
        self.labels = spmf.item_names(self._skipped)
        uses = Counter(self.labels.values())
        self.aliases = {name: [item] for item, name in self.labels.items() if uses[name] == 1}

    def _body(self) -> Iterator[bytes]:
        """The chunks without the lines that are no baskets."""
        self._skipped, at_top = b"", True
        for chunk in self._text.chunks():
            if at_top and (found := spmf.LEADING_LINES.match(chunk)):
                self._skipped, chunk = self._skipped + found[0], chunk[found.end() :]
            if self._is_spmf:
                chunk, skipped = spmf.split_skipped(chunk)
                self._skipped += skipped
            if chunk:
                at_top = False
                yield chunk

    def _name(self, spelling: bytes) -> str:
        name = cell_text(unquote(spelling.removeprefix(BOM_UTF8)))
        return "" if name in self._no_item or name.startswith(FENCE) else name

    def _split(self, chunk: bytes) -> _Chunk | OpenQuoteError:
        missing = b"" if chunk.endswith((b"\n", b"\r")) else self._line_end
        text = np.frombuffer(chunk + missing, np.uint8)
        try:
            fields = split_fields(text, ord(self._separator))
        except OpenQuoteError as error:
            return error
        return _Chunk(text, fields, spellings(chunk, fields), missing)

    def _chunks(self) -> Iterator[tuple[int, _Chunk]]:
        """Each chunk, after the number of lines before it."""
        before = 0
        for chunk in in_parallel(self._split, self._body()):
            if isinstance(chunk, OpenQuoteError):
                line = len(self._skipped.splitlines()) + before + chunk.line + 1
                raise InputError(f"{self.path}, line {line}: a quote is not closed.", "data")
            yield before, chunk
            before += len(chunk.fields.width)

    def _read(self) -> tuple[Baskets, Ints]:
        # Growing buffers, unlike a list of parts to join, never hold the data twice.
        codes, lengths = bytearray(), bytearray()
        for before, chunk in self._chunks():
            known = [self._codes.setdefault(spelling, len(self._codes)) for spelling in chunk.spellings]
            codes += np.array(known, np.int32)[chunk.fields.code].data
            self._note_comments(chunk, is_first=not before)
            filled = np.diff(chunk.fields.line_ptr)
            # Refuse now: tidying and sorting millions of names takes far longer than reading them.
            check_size(self._text.path, len(self._codes), filled.max(initial=0))
            lengths += filled.data
            self._width = max(self._width, int(chunk.fields.width.max(initial=0)))
            self._padded |= bool(((chunk.fields.width - filled)[filled > 0] > 1).any())
            self._padded |= _same_width(chunk.fields.width[filled > 0], filled[filled > 0])
        self._padded &= self._separator != " "
        indptr = offsets(np.frombuffer(lengths, np.int32))
        return Baskets.build(indptr, np.frombuffer(codes, np.int32), list(map(self._name, self._codes)))

    def _note_comments(self, chunk: _Chunk, is_first: bool) -> None:
        marks = chunk.text[chunk.fields.line_start[:-1]]
        lines = np.flatnonzero(((marks == ord("#")) | (marks == ord("%"))) & (marks != ord(self._separator)))
        leading = (chunk.spellings[code] for code in set(chunk.fields.code[chunk.fields.line_ptr[lines]].tolist()))
        self.comment_like.update(self._name(spelling) for spelling in leading if spelling[1:2] == b" ")
        self.marked_lines += marked_lines(chunk.text, chunk.fields.line_start[:-1]).values()
        if is_first and 0 in lines[:1] and 2 * len(lines) < len(marks):
            first = chunk.fields.code[: chunk.fields.line_ptr[1]]
            name = self._name(chunk.spellings[first[0]])
            # A heading such as #exported has no item beside it, and #10 is an item.
            if not name[1:2].isdecimal() and np.bincount(chunk.fields.code)[first].max() == 1:
                self.comment_like.add(name)

    @cached_property
    def _items(self) -> Ints:
        """The item of each spelling, or -1."""
        return self.baskets.items_named(map(self._name, self._codes))

    def _spellings_of(self, chunk: _Chunk) -> Ints:
        return np.array([self._codes.get(spelling, -1) for spelling in chunk.spellings], np.int32)[chunk.fields.code]

    def _spelt(self) -> Sets:
        """The spellings of each basket's items, in their order. It reads the file again."""
        lines = Sets.join([Sets(chunk.fields.line_ptr, self._spellings_of(chunk)) for _, chunk in self._chunks()])
        return lines.where(self._items[lines.indices] >= 0).take(self._lines)

    def lines(self, columns: Mapping[str, str]) -> Lines:
        lines = super().lines(columns)
        assert isinstance(lines, Lines)
        return replace(lines, room=self._room) if self._padded else lines

    def _room(self) -> Room:
        spelt = self._spelt()
        return Room.of(Sets(spelt.indptr, self._items[spelt.indices]), self._width, len(self.baskets.names))

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return BasketFile(TextFile(path, self._text.encoding), self.options)

    def write(self, edits: Edits, path: Path, first: Iterable[bytes] = ()) -> None:
        """`first` are lines to put before the data's own."""
        self._text.write_like(path, chain([self._head], self._not_as_head(chain(first, self._edited(edits)))))

    def text_of(self, baskets: Ints) -> Iterator[bytes]:
        """Their lines, as the file has them."""
        lines = self._lines[baskets]
        for before, chunk in self._chunks():
            starts = chunk.fields.line_start
            chosen = lines[(lines >= before) & (lines < before + len(chunk.fields.width))] - before
            yield chunk.text[spans(starts[chosen], starts[chosen + 1] - starts[chosen])].tobytes()

    def notes(self, edits: Edits) -> list[str]:
        lost = len(self._head.splitlines()) < len(self._skipped.splitlines())
        return [COMMENTS_LEFT_OUT] if lost else []

    def _not_as_head(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Quote a name that has come to start the first basket, if some basket would then pass for a comment."""
        for chunk in chunks:
            if body := chunk.lstrip(b"\r\n"):
                if ((found := spmf.LEADING_LINES.match(body + b"\n")) and found.end()) or self._turns_spmf(body):
                    ends = re.escape(self._separator.replace(" ", " \t").encode())
                    name = re.split(rb"[\r\n%b]" % ends, body, maxsplit=1)[0]
                    chunk = chunk[: -len(body)] + b'"' + name.replace(b'"', b'""') + b'"' + body[len(name) :]
                yield chunk
                break
            yield chunk
        yield from chunks

    def _turns_spmf(self, body: bytes) -> bool:
        """Whether only numbers are left beside the baskets that start as SPMF's comments do."""
        may_turn = self._separator.isspace() and not self._is_spmf and any(mark in body for mark in b"#%@")
        return may_turn and spmf.is_spmf(first_lines(self._head + body)) and bool(spmf.split_skipped(body)[1])

    def _edited(self, edits: Edits) -> Iterator[bytes]:
        style = self._style()
        lines, is_new, added = self._steps(edits)
        # A line that gains an item is spelt out afresh.
        cells = distinct(np.append(pair_keys(*edits.removed.T), self.baskets.cells(distinct(edits.added[:, 0]))))
        removed = pair_keys(self._lines[cells >> 32], cells.astype(np.int32))
        for before, chunk in self._chunks():
            fields = chunk.fields
            steps = np.arange(*np.searchsorted(lines, [before, before + len(fields.width)]))
            local = lines[steps] - before
            item = np.append(self._items, np.int32(-1))[self._spellings_of(chunk)]
            touched = Sets(fields.line_ptr, np.arange(len(item))).take(local)
            gone = among(pair_keys(lines[steps][touched.owners], item[touched.indices]), removed)
            item[touched.indices[gone]] = -1
            extra = added.take(steps)
            out = rewrite(chunk.text, fields, Plan(local, is_new[steps], extra.indptr, extra.indices, item), style)
            # If the file ends without a line end, so does the release, whichever line is now the last.
            yield out.removesuffix(chunk.line_end)

    def _steps(self, edits: Edits) -> tuple[Ints, Ints, Sets]:
        """The line, kind and added spellings of each step of a `Plan` for the whole file."""
        rows, places, size = edits.changed_rows, edits.new_places, len(self.baskets)
        firsts = np.unique(self._items, return_index=True)[1][-len(self.baskets.names) :].astype(np.int32)
        new_rows = Sets(edits.new_rows.indptr, firsts[edits.new_rows.indices])
        lines = self._lines[np.concatenate([rows, np.minimum(places, size - 1)])].astype(np.int64)
        is_new = np.concatenate([np.zeros(len(rows), np.int64), 1 + (places == size)])
        order = np.lexsort((np.array([1, 0, 2])[is_new], lines))
        return lines[order], is_new[order], Sets.join([self._gaining(edits), new_rows]).take(order)

    def _gaining(self, edits: Edits) -> Sets:
        """For each of the `changed_rows`, all its spellings if it gains an item, and else none."""
        rows, gaining = edits.changed_rows, set(edits.added[:, 0].tolist())
        if not gaining:
            return Sets(np.zeros(len(rows) + 1, np.int64), np.empty(0, np.int32))
        spelt = self._spelt()
        edited = EditedLines(self.baskets, Sets(spelt.indptr, self._items[spelt.indices]), edits)
        now = zip(rows.tolist(), edits.rewritten(self.baskets), strict=True)
        lines = [edited.of(row, items.tolist()) if row in gaining else [] for row, items in now]
        return Sets(offsets(list(map(len, lines))), spelt.indices[list(chain.from_iterable(lines))])

    def _style(self) -> Style:
        parts = [*self._codes, self._gap]
        spelling = np.frombuffer(b"".join(parts), np.uint8)
        return Style(offsets([len(part) for part in parts]), spelling, ord(self._separator), self._padded)


def _is_comment(name: str) -> bool:
    return name in ("#", "%") or name.startswith("@ITEM=")


def _same_width(widths: Ints, filled: Ints) -> bool:
    """Whether lines with different numbers of items have the same number of fields."""
    return len(widths) > 0 and bool(widths.min() == widths.max() and filled.min() < filled.max())
