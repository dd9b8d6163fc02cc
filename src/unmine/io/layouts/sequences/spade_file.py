"""A text file with one step a line, as cSPADE reads it."""

import re
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import cell_text
from unmine.io.layouts.even_steps import are_even
from unmine.io.layouts.sequences.tokens import LAYOUT, TokenFile
from unmine.model.arrays import Sets, offsets
from unmine.model.edits import Edits
from unmine.options import ReadOptions


class SpadeFile(TokenFile):
    """A line has its sequence's id, its time, its size and its items."""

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
        self._set_tokens(options, grouped, self._ranks[order][tokens.owners], list(map(cell_text, self._numbers)))
        self.reading = Reading(LAYOUT, {"format": "cSPADE", "encoding": file.encoding})

    def _step(self, at: int, heads: list[tuple[int, int]]) -> list[str]:
        """The items of one line. Its id and time are added to `heads`."""
        cells = self._text[at].split()
        if not (all(re.fullmatch(r"[0-9]{1,18}", each) for each in cells[:3]) and cells[2:3] == [str(len(cells) - 3)]):
            fault = "in cSPADE's format a line is a sequence's id, a time, a size, and so many items"
            raise InputError(f"{self.path}, line {at + 1}: {fault}.", "data")
        heads.append((int(cells[0]), int(cells[1])))
        return cells[3:]

    def keys(self) -> list[str]:
        return list(map(str, self._keys[self._sources].tolist()))

    def pairing_keys(self) -> list[str] | None:
        return None if self._ids_are_consecutive else self.keys()

    @property
    def _ids_are_consecutive(self) -> bool:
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
        gone = self._keys[[source for source, steps in edited.items() if not steps and self._ids_are_consecutive]]
        ids = self._ids - np.searchsorted(gone, self._ids)
        for at, new in zip(self._filled[ids != self._ids].tolist(), ids[ids != self._ids].tolist(), strict=True):
            text = found.get(at, self._text[at].rstrip("\r\n"))
            found[at] = text and re.sub(r"\d+", str(new), text, count=1)
        return found

    def reopen(self, path: Path, edits: Edits) -> Dataset:
        return SpadeFile(TextFile(path, self._file.encoding), self.options)
