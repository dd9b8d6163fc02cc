"""Several files with one basket a line, as one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import COMMENTS_LEFT_OUT, FILE
from unmine.io.layouts.basket_file import BasketFile
from unmine.io.sources.locations import FileSet, across_encodings
from unmine.model.edits import Edits
from unmine.model.lines import Attribute, Lines
from unmine.options import ReadOptions


class BasketFiles(BasketFile):
    """Its chunks are those of its `parts`, one file after another. A member that is no part has no baskets."""

    files: FileSet

    def __init__(self, files: FileSet, parts: Sequence[BasketFile], options: ReadOptions) -> None:
        self.files, self._parts = files, parts
        super().__init__(parts[0]._text, options)
        self.path, self.reading = files.path, Reading("baskets", {**files.details, **self.reading.details})

    def _body(self) -> Iterator[bytes]:
        self._skipped = self._parts[0]._skipped
        return chain.from_iterable(part._body() for part in self._parts)

    def notes(self, edits: Edits) -> list[str]:
        return [COMMENTS_LEFT_OUT] * any(part.notes(edits) for part in self._parts)

    def releases(self, column: str) -> bool:
        return column.strip().casefold() == FILE

    def lines(self, columns: Mapping[str, str]) -> Lines:
        lines = super().lines({text: option for text, option in columns.items() if not self.releases(text)})
        if not (asked := list(filter(self.releases, columns))):
            return lines
        filled = [part for part in self._parts if len(part)]
        names, codes = np.unique([self.files.name_of(part.path) for part in filled], return_inverse=True)
        homes = Attribute(FILE, np.repeat(codes, list(map(len, filled))), names.tolist(), None)
        return lines.with_attributes(dict.fromkeys(asked, homes))

    def write(self, edits: Edits, path: Path, first: Iterable[bytes] = ()) -> None:
        if (first := list(first)) and not self.files.is_one_file(path):
            raise InputError("With --sent, files of one basket a line are released as one file. Name one.", "output")
        chunks = chain(first, self._edited(edits))
        with across_encodings():
            if self.files.is_one_file(path):
                ended = (each if each.endswith((b"\n", b"\r")) else each + self._line_end for each in chunks if each)
                self._text.write_like(path, chain([self._head], self._not_as_head(ended)))
                return
            targets = self.files.made_in(path)
            for part in self._parts:
                own = islice(chunks, sum(1 for _ in part._body()))
                part._text.write_like(targets.pop(part._text.path), chain([part._head], part._not_as_head(own)))
        for target in targets.values():
            self._text.write_like(target, [])

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        if path.is_file():
            return BasketFiles(
                FileSet.of_one(path), [BasketFile(TextFile(path, self._text.encoding), self.options)], self.options
            )
        files, encodings = self.files.within(path), {part.path: part._text.encoding for part in self._parts}
        pairs = zip(files.members, self.files.members, strict=True)
        texts = (TextFile(new, encodings.get(old, self._text.encoding)) for new, old in pairs)
        return BasketFiles(files, [BasketFile(text, self.options) for text in texts], self.options)
