"""Sequences in a file of their own, or in Python lists. A release respells only the sequences that change."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError, option_name
from unmine.io.containers import sequence_text, spmf
from unmine.io.containers.fields import SPACE, OpenQuoteError, spellings, split_fields
from unmine.io.containers.text import TextFile, with_line_ends
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import COMMENTS_LEFT_OUT, SAMPLE_ROWS, cell_text
from unmine.io.inference import misreads
from unmine.io.inference.separators import find_separator, separator_name, separator_named
from unmine.io.layouts.even_steps import are_even
from unmine.model.arrays import Ints, Sets, offsets, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.pattern import path_text
from unmine.options import Layout, ReadOptions

LAYOUT: Layout = "sequences"
_NEED_COLUMNS = (
    "basket",
    "item",
    "label",
    "order",
    "leave_out",
    "ignore_column",
    "drop_column",
    "carry",
    "blank",
    "value",
)
_BATCH = 50_000
Step = tuple[int, list[int]]
"""A step of the release: the time that it takes, and its tokens."""


def open_sequences(file: TextFile, sample: bytes, options: ReadOptions) -> Dataset | None:
    """None unless the file is in SPMF's or cSPADE's format, or the layout says that it holds sequences."""
    if options.layout != LAYOUT and (options.layout or any(getattr(options, name) for name in _NEED_COLUMNS)):
        return None
    if sequence_text.is_spade(sample):
        return SpadeFile(file, options)
    if sequence_text.is_spmf(sample):
        return SequenceFile(file, options, None)
    if options.layout != LAYOUT:
        return None
    is_arrowed = b" > " in sample and b">>" not in sample
    found = ">" if is_arrowed else "," if b">>" in sample else find_separator(sample, None)
    source = SequenceFile(file, options, separator_named(options.separator) if options.separator else found)
    if options.header is None:
        misreads.check_no_title(source, source.sample_rows)
        misreads.check_no_totals(source)
    return source


class _Numbers(dict[str, int]):
    def __missing__(self, token: str) -> int:
        number = self[token] = len(self)
        return number


class _Tokens(Dataset):
    """Sequences as tokens, some of which are items."""

    is_ordered = True

    def _take(self, options: ReadOptions, tokens: Sets, times: Ints, names: Sequence[str]) -> None:
        """`tokens` are each sequence's positions in `names`. One with a blank name is no item."""
        for name in filter(lambda name: getattr(options, name), _NEED_COLUMNS):
            raise InputError(f"{option_name(name)} needs a long table, and this data has a sequence a line.", name)
        self.options, self._tokens, self._times = replace(options, layout=LAYOUT), tokens, times.astype(np.int32)
        names = ["" if name in (options.no_item or ()) else name for name in names]
        self.baskets, self._sources = Baskets.build(tokens.indptr.copy(), tokens.indices.copy(), names)
        self._items = self.baskets.items_named(names)[tokens.indices]

    @cached_property
    def _places(self) -> Sets:
        """Each basket's tokens that are items."""
        return Sets(self._tokens.indptr, np.arange(len(self._items))).where(self._items >= 0).take(self._sources)

    @cached_property
    def _lines(self) -> Lines:
        items, times = (each[self._places.indices] for each in (self._items, self._times))
        return Lines(self.baskets, Sets(self._places.indptr, items), self.baskets.names, times=times)

    def lines(self, columns: Mapping[str, str]) -> Lines:
        super().lines(columns)
        return self._lines

    def why_no_additions(self, rows: bool) -> str | None:
        return "an added item would need a made-up place in its sequence"

    def _edited(self, edits: Edits) -> dict[int, list[Step]]:
        """The steps of each sequence that changes, by its position in the source."""
        changed = self._places.take(edits.touched_rows)
        rows, places = edits.touched_rows[changed.owners], changed.indices
        kept = ~edits.deletes(rows, self._times[places], self._items[places])
        times = edits.steps.shifted(rows, self._times[places])[kept]
        found: dict[int, list[Step]] = {source: [] for source in self._sources[edits.touched_rows].tolist()}
        keys = pair_keys(self._sources[rows[kept]], times)
        order = np.argsort(keys, kind="stable")
        (steps, starts), tokens = np.unique(keys[order], return_index=True), places[kept][order].tolist()
        for step, (start, end) in zip(steps.tolist(), pairwise([*starts.tolist(), len(tokens)]), strict=True):
            found[step >> 32].append((step & 0xFFFFFFFF, tokens[start:end]))
        return found


class _TokenFile(_Tokens):
    def __init__(self, file: TextFile) -> None:
        self.path, self._file, self._text = file.path, file, file.lines(keepends=True)
        self._numbers = _Numbers()

    def _numbered(self, rows: Iterator[list[str]]) -> Sets:
        """In batches, so that the tokens are never all text at once."""
        parts = [Sets.of([])]
        while batch := [row for _, row in zip(range(_BATCH), rows, strict=False)]:
            codes = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(batch)), np.int32)
            parts.append(Sets(offsets(list(map(len, batch))), codes))
        return Sets.join(parts)

    def _spelt(self, steps: list[Step]) -> list[list[str]]:
        spellings, codes = self._spellings, self._tokens.indices.data
        return [[spellings[codes[place]] for place in places] for _, places in steps]

    @cached_property
    def _spellings(self) -> list[str]:
        return list(self._numbers)

    @abstractmethod
    def _respelt(self, edits: Edits) -> dict[int, str | None]:
        """The text of each line that changes, or None if it goes."""

    def write(self, edits: Edits, path: Path) -> None:
        lines = list(self._text)
        for number, text in self._respelt(edits).items():
            lines[number] = "" if text is None else text + lines[number][len(lines[number].rstrip("\r\n")) :]
        self._file.write_like(path, ["".join(with_line_ends(filter(None, lines), self._text)).encode()])


class SequenceFile(_TokenFile):
    """One sequence a line. With no `separator` it is in SPMF's format."""

    def __init__(self, file: TextFile, options: ReadOptions, separator: str | None) -> None:
        super().__init__(file)
        self._separator, self._aside = separator, self._find_aside(separator, bool(options.header))
        body = ("" if at in self._aside else line.rstrip("\r\n") for at, line in enumerate(self._text))
        self._dialect = (
            sequence_text.line_dialect(self._sample(_BATCH), separator) if separator else sequence_text.spmf_dialect()
        )
        tokens = self._numbered(map(self._dialect.split, body)) if separator else self._words(list(body))
        self._check_marks(tokens)
        ends = tokens.indices == self._numbers.get(self._dialect.mark or "", -1)
        times = np.cumsum(ends) if self._dialect.mark else np.arange(len(ends))
        options = replace(options, separator=separator or options.separator)
        self._take(options, tokens, times, list(map(self._dialect.name, self._numbers)))
        details = {"format": self._dialect.title} | ({"separator": separator_name(separator)} if separator else {})
        self.reading = Reading(LAYOUT, details | {"encoding": file.encoding})
        self.labels = spmf.item_names("".join(self._aside.values()).encode())
        uses = Counter(self.labels.values())
        self.aliases = {name: [item] for item, name in self.labels.items() if uses[name] == 1}

    def _sample(self, lines: int) -> str:
        return "".join(line for at, line in enumerate(self._text[:lines]) if at not in self._aside)

    @property
    def sample_rows(self) -> list[list[str]]:
        return [
            list(map(self._dialect.name, self._dialect.split(line))) for line in self._sample(SAMPLE_ROWS).splitlines()
        ]

    def _words(self, lines: list[str]) -> Sets:
        """As `_numbered`, but compiled, for tokens between spaces."""
        parts = []
        for start in range(0, len(lines), _BATCH):
            chunk = "\n".join([*lines[start : start + _BATCH], ""]).encode()
            try:
                fields = split_fields(np.frombuffer(chunk, np.uint8), SPACE)
            except OpenQuoteError as error:
                raise InputError(
                    f"{self.path}, line {start + error.line + 1}: a quote is not closed.", "data"
                ) from None
            codes = np.array([self._numbers[each.decode()] for each in spellings(chunk, fields)], np.int32)
            parts.append(Sets(fields.line_ptr, codes[fields.code]))
        return Sets.join(parts)

    def _find_aside(self, separator: str | None, has_header: bool) -> dict[int, str]:
        """The lines that are no sequences."""
        if separator is None:
            return {at: line for at, line in enumerate(self._text) if line[0] in "#%@"}
        above = spmf.LEADING_LINES.match(self._file.sample())
        return dict(enumerate(self._text[: len(above[0].splitlines() if above else ()) + has_header]))

    def _check_marks(self, tokens: Sets) -> None:
        """A mark that is taken for an item, or for nothing, would join steps or sequences."""
        if self._separator is None:
            closing = np.flatnonzero(tokens.indices == self._numbers.get("-2", -1))
            odd, fault = closing[~np.isin(closing + 1, tokens.indptr)], "-2 ends a sequence, but the line goes on"
            if remarks := [code for token, code in self._numbers.items() if token[0] in "#%@"]:
                odd, fault = np.flatnonzero(np.isin(tokens.indices, remarks)), "give a comment a line of its own"
        else:
            marked = [code for token, code in self._numbers.items() if ">>" in token and '"' not in token]
            odd = np.flatnonzero(np.isin(tokens.indices, marked) & (self._dialect.mark is None))
            fault = ">> parts steps here, but not in the first lines"
        for line in np.searchsorted(tokens.indptr, odd[:1], "right").tolist():
            raise InputError(f"{self.path}, line {line}: {fault}.", "data")

    @cached_property
    def _comments(self) -> list[int]:
        header = max(self._aside) if self.options.header and self._separator else -1
        return [
            at for at, line in self._aside.items() if not spmf.without_comments(line.encode(), b"\n") and at != header
        ]

    @cached_property
    def _stamps(self) -> tuple[dict[int, int], bool]:
        """The `<time>` token of each step that has one, and whether those are evenly spaced."""
        values = np.array([sequence_text.stamp_of(token) for token in self._numbers], np.float64)[self._tokens.indices]
        places = np.flatnonzero(~np.isnan(values) & (self._separator is None))
        follows = np.diff(np.searchsorted(self._tokens.indptr, places, "right"), prepend=-1) == 0
        return dict(zip(self._times[places].tolist(), places.tolist(), strict=True)), are_even(values[places], follows)

    def _respelt(self, edits: Edits) -> dict[int, str | None]:
        found: dict[int, str | None] = dict.fromkeys(self._comments)
        stamps, is_even = self._stamps
        for line, steps in self._edited(edits).items():
            if stamps:
                own = np.unique(self._times[self._tokens.indptr[line] : self._tokens.indptr[line + 1]]).tolist()
                times = [time for time in own if time in stamps] if is_even else [time for time, _ in steps]
                first = [[stamps[time]] if time in stamps else [] for time in times] + [[]] * len(steps)
                steps = [(time, [*stamp, *places]) for (time, places), stamp in zip(steps, first, strict=False)]
            found[line] = self._dialect.spell(self._spelt(steps), self._text[line].rstrip("\r\n")) if steps else None
        return found | self._marked(found) if self._dialect.mark == ">>" else found

    def _marked(self, changed: Mapping[int, str | None]) -> dict[int, str]:
        """Were no line left with a mark, each item would be read as a step. Then every line ends with one."""

        def texts() -> Iterator[tuple[int, str]]:
            lines = ((at, changed.get(at, line)) for at, line in enumerate(self._text) if at not in self._aside)
            return ((at, line.rstrip("\r\n")) for at, line in lines if line and line.strip())

        has_mark = any(">>" in self._dialect.split(text) for _, text in texts())
        return {} if has_mark else {at: f"{text} >>" for at, text in texts()}

    def notes(self, edits: Edits) -> list[str]:
        return [COMMENTS_LEFT_OUT] * bool(self._comments)

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return SequenceFile(TextFile(path, self._file.encoding), self.options, self._separator)


class SpadeFile(_TokenFile):
    """cSPADE's format: a line for each step, with its sequence's id, its time, its size and its items."""

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        super().__init__(file)
        self._filled = np.array([at for at, line in enumerate(self._text) if line.strip()])
        heads: list[tuple[int, int]] = []
        tokens = self._numbered(self._step(at, heads) for at in self._filled.tolist())
        self._ids, self._stamps = np.array(heads, np.int64).T
        self._keys, owners = np.unique(self._ids, return_inverse=True)
        self._ranks = np.unique(self._stamps, return_inverse=True)[1]
        order = np.lexsort((self._ranks, owners))
        self._steps = Sets(offsets(np.bincount(owners)), order)
        tokens = tokens.take(order)
        grouped = Sets(tokens.indptr[self._steps.indptr], tokens.indices)
        self._take(options, grouped, self._ranks[order][tokens.owners], list(map(cell_text, self._numbers)))
        self.reading = Reading(LAYOUT, {"format": "cSPADE", "encoding": file.encoding})

    def _step(self, at: int, heads: list[tuple[int, int]]) -> list[str]:
        cells = self._text[at].split()
        if not (all(re.fullmatch(r"[0-9]{1,18}", each) for each in cells[:3]) and cells[2:3] == [str(len(cells) - 3)]):
            fault = "in cSPADE's format a line is a sequence's id, a time, a size, and so many items"
            raise InputError(f"{self.path}, line {at + 1}: {fault}.", "data")
        heads.append((int(cells[0]), int(cells[1])))
        return cells[3:]

    def keys(self) -> list[str]:
        return list(map(str, self._keys[self._sources].tolist()))

    def pairing_keys(self) -> list[str] | None:
        return None if self._are_counted else self.keys()

    @property
    def _are_counted(self) -> bool:
        return bool((np.diff(self._keys) == 1).all())

    def _respelt(self, edits: Edits) -> dict[int, str | None]:
        found: dict[int, str | None] = {}
        order, edited = self._steps.indices, self._edited(edits)
        is_even = are_even(self._stamps[order].astype(np.float64), np.diff(self._ids[order], prepend=-1) == 0)
        for source, steps in edited.items():
            own = self._steps[source]
            slots = dict(zip(self._ranks[own].tolist(), own.tolist(), strict=True))
            found |= dict.fromkeys(self._filled[own].tolist())
            for time, items in zip(slots if is_even else (time for time, _ in steps), self._spelt(steps), strict=False):
                like = self._text[(at := int(self._filled[slots[time]]))].rstrip("\r\n")
                cells = [*like.split()[:2], str(len(items)), *items]
                found[at] = ("\t" if "\t" in like else " ").join(cells) + like[len(like.rstrip()) :]
        # Ids that count the sequences close up behind one that is emptied.
        gone = self._keys[[source for source, steps in edited.items() if not steps and self._are_counted]]
        ids = self._ids - np.searchsorted(gone, self._ids)
        for at, new in zip(self._filled[ids != self._ids].tolist(), ids[ids != self._ids].tolist(), strict=True):
            text = found.get(at, self._text[at].rstrip("\r\n"))
            found[at] = text and re.sub(r"\d+", str(new), text, count=1)
        return found

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return SpadeFile(TextFile(path, self._file.encoding), self.options)


class SequenceLists(_Tokens):
    """Lists of steps, each an item or a collection of items. It gives back the caller's own objects."""

    def __init__(self, rows: Iterable[Iterable[Any]], options: ReadOptions) -> None:
        rows = list(rows)
        if not all(isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping | set) for row in rows):
            raise InputError("Each sequence must be a list of steps, as in [['tea', ['jam', 'oil']], ['tea']].", "data")
        self._rows = list(map(list, rows))
        steps = [step if _is_collection(step) else [step] for row in self._rows for step in row]
        self._objects, self._old = list(chain.from_iterable(steps)), list(chain.from_iterable(self._rows))
        numbers, indptr = _Numbers(), offsets(list(map(len, steps)))
        codes = np.array([numbers[cell_text(each)] for each in self._objects], np.int32)
        tokens = Sets(indptr[offsets(list(map(len, self._rows)))], codes)
        self._take(options, tokens, Sets(indptr, codes).owners, list(numbers))
        self.reading = Reading(LAYOUT)

    def released(self, edits: Edits) -> list[list[Any]]:
        edited = self._edited(edits)
        rows = (
            [self._step(places) for _, places in edited[at]] if at in edited else list(row)
            for at, row in enumerate(self._rows)
        )
        return [row for at, row in enumerate(rows) if row or at not in edited]

    def _step(self, places: list[int]) -> Any:
        old, objects = self._old[self._times[places[0]]], [self._objects[place] for place in places]
        return type(old)(objects) if _is_collection(old) else objects[0]

    def write(self, edits: Edits, path: Path) -> None:
        rows = self._lines.edited(edits).sequences.to_lists()
        # A line of one step ends with the mark too, so that a reader cannot take its items for steps.
        texts = (path_text(row) + " >>" * (len(row) == 1) for row in rows)
        TextFile(path, "utf-8").write_like(path, ["".join(f"{text}\n" for text in texts).encode()])

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return SequenceFile(TextFile(path, "utf-8"), ReadOptions(), ",")


def _is_collection(step: object) -> bool:
    return isinstance(step, list | tuple | set | frozenset)
