"""A text file with one sequence a line."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.containers import sequence_text, spmf
from unmine.io.containers.fields import SPACE, OpenQuoteError, spellings, split_fields
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import COMMENTS_LEFT_OUT, SAMPLE_ROWS
from unmine.io.inference.separators import separator_name
from unmine.io.layouts.even_steps import are_even
from unmine.io.layouts.sequences.tokens import BATCH_LINES, LAYOUT, TokenFile
from unmine.model.arrays import Sets
from unmine.model.edits import Edits
from unmine.options import ReadOptions


class SequenceFile(TokenFile):
    """With no `separator`, the file is in SPMF's format."""

    def __init__(self, file: TextFile, options: ReadOptions, separator: str | None) -> None:
        super().__init__(file)
        self._separator, self._other_lines = separator, self._find_other_lines(separator, bool(options.header))
        body = ("" if at in self._other_lines else line.rstrip("\r\n") for at, line in enumerate(self._text))
        self._dialect = (
            sequence_text.line_dialect(self._sample(BATCH_LINES), separator)
            if separator
            else sequence_text.spmf_dialect()
        )
        tokens = self._numbered(map(self._dialect.split, body)) if separator else self._words(list(body))
        self._check_marks(tokens)
        ends = tokens.indices == self._numbers.get(self._dialect.mark or "", -1)
        times = np.cumsum(ends) if self._dialect.mark else np.arange(len(ends))
        options = replace(options, separator=separator or options.separator)
        self._set_tokens(options, tokens, times, list(map(self._dialect.name, self._numbers)))
        details = {"format": self._dialect.title} | ({"separator": separator_name(separator)} if separator else {})
        self.reading = Reading(LAYOUT, details | {"encoding": file.encoding})
        self.labels = spmf.item_names("".join(self._other_lines.values()).encode())
        uses = Counter(self.labels.values())
        self.aliases = {name: [item] for item, name in self.labels.items() if uses[name] == 1}

    def _sample(self, lines: int) -> str:
        return "".join(line for at, line in enumerate(self._text[:lines]) if at not in self._other_lines)

    @property
    def sample_rows(self) -> list[list[str]]:
        return [
            list(map(self._dialect.name, self._dialect.split(line))) for line in self._sample(SAMPLE_ROWS).splitlines()
        ]

    def _words(self, lines: list[str]) -> Sets:
        """As `_numbered`, but compiled, for tokens between spaces."""
        parts = []
        for start in range(0, len(lines), BATCH_LINES):
            chunk = "\n".join([*lines[start : start + BATCH_LINES], ""]).encode()
            try:
                fields = split_fields(np.frombuffer(chunk, np.uint8), SPACE)
            except OpenQuoteError as error:
                raise InputError(
                    f"{self.path}, line {start + error.line + 1}: a quote is not closed.", "data"
                ) from None
            codes = np.array([self._numbers[each.decode()] for each in spellings(chunk, fields)], np.int32)
            parts.append(Sets(fields.line_ptr, codes[fields.code]))
        return Sets.join(parts)

    def _find_other_lines(self, separator: str | None, has_header: bool) -> dict[int, str]:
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
        header = max(self._other_lines) if self.options.header and self._separator else -1
        return [
            at
            for at, line in self._other_lines.items()
            if not spmf.without_comments(line.encode(), b"\n") and at != header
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
        if self._dialect.mark == ">>":
            found |= self._with_marks(found)
        return found | self._not_as_head(found) if self._separator and not self.options.header else found

    def _released(self, changed: Mapping[int, str | None]) -> Iterator[tuple[int, str]]:
        """The sequences that are left, each after its line's number."""
        lines = ((at, changed.get(at, line)) for at, line in enumerate(self._text) if at not in self._other_lines)
        return ((at, line.rstrip("\r\n")) for at, line in lines if line and line.strip())

    def _with_marks(self, changed: Mapping[int, str | None]) -> dict[int, str]:
        """Were no line left with a mark, each item would be read as a step. Then every line ends with one."""
        has_mark = any(">>" in self._dialect.split(text) for _, text in self._released(changed))
        return {} if has_mark else {at: f"{text} >>" for at, text in self._released(changed)}

    def _not_as_head(self, changed: Mapping[int, str | None]) -> dict[int, str]:
        """Quote a name that has come to start the first sequence, if that would then pass for a comment."""
        for at, text in islice(self._released(changed), 1):
            if (found := spmf.LEADING_LINES.match(f"{text}\n".encode())) and found.end():
                name = self._dialect.split(text)[0].rstrip()
                return {at: '"' + name.replace('"', '""') + '"' + text[len(name) :]}
        return {}

    def notes(self, edits: Edits) -> list[str]:
        return [COMMENTS_LEFT_OUT] * bool(self._comments)

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return SequenceFile(TextFile(path, self._file.encoding), self.options, self._separator)
