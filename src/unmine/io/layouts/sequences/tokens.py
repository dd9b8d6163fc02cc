"""What the formats of sequences share. A *token* is an item, or a mark such as the end of a step."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from unmine.errors import InputError, option_name
from unmine.io.containers.text import TextFile, with_line_ends
from unmine.io.dataset import Dataset
from unmine.model.arrays import Ints, Sets, offsets, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.options import Layout, ReadOptions

LAYOUT: Layout = "sequences"
COLUMN_OPTIONS = (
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
"""The options that only make sense for a table."""
BATCH_LINES = 50_000
Step = tuple[int, list[int]]
"""A step of the release: the time that it takes, and its tokens."""


class Numbering(dict[str, int]):
    """Gives each token the next number when it is first looked up."""

    def __missing__(self, token: str) -> int:
        number = self[token] = len(self)
        return number


class TokenDataset(Dataset):
    """Sequences as tokens, some of which are items."""

    is_ordered = True

    def _set_tokens(self, options: ReadOptions, tokens: Sets, times: Ints, names: Sequence[str]) -> None:
        """`tokens` are each sequence's positions in `names`. One with a blank name is no item."""
        for name in filter(lambda name: getattr(options, name), COLUMN_OPTIONS):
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


class TokenFile(TokenDataset):
    """A text file of sequences. The lines that no edit touches are written back as they are."""

    def __init__(self, file: TextFile) -> None:
        self.path, self._file, self._text = file.path, file, file.lines(keepends=True)
        self._numbers = Numbering()

    def _numbered(self, rows: Iterator[list[str]]) -> Sets:
        """Each row's tokens, by number. It goes in batches, so that the tokens are never all text at once."""
        parts = [Sets.of([])]
        while batch := [row for _, row in zip(range(BATCH_LINES), rows, strict=False)]:
            codes = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(batch)), np.int32)
            parts.append(Sets(offsets(list(map(len, batch))), codes))
        return Sets.join(parts)

    def _spelt(self, steps: list[Step]) -> list[list[str]]:
        """Each step's tokens, as the file spells them."""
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
