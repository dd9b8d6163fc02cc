"""Sequences that were given as Python lists."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset, Reading
from unmine.io.grid import cell_text
from unmine.io.layouts.sequences.line_file import SequenceFile
from unmine.io.layouts.sequences.tokens import LAYOUT, Numbering, TokenDataset
from unmine.model.arrays import Sets, offsets
from unmine.model.edits import Edits
from unmine.model.pattern import path_text
from unmine.options import ReadOptions


class SequenceLists(TokenDataset):
    """Lists of steps, each an item or a collection of items. It gives back the caller's own objects."""

    def __init__(self, rows: Iterable[Iterable[Any]], options: ReadOptions) -> None:
        rows = list(rows)
        if not all(isinstance(row, Iterable) and not isinstance(row, str | bytes | Mapping | set) for row in rows):
            raise InputError("Each sequence must be a list of steps, as in [['tea', ['jam', 'oil']], ['tea']].", "data")
        self._rows = list(map(list, rows))
        steps = [step if _is_collection(step) else [step] for row in self._rows for step in row]
        self._objects, self._old = list(chain.from_iterable(steps)), list(chain.from_iterable(self._rows))
        numbers, indptr = Numbering(), offsets(list(map(len, steps)))
        codes = np.array([numbers[cell_text(each)] for each in self._objects], np.int32)
        tokens = Sets(indptr[offsets(list(map(len, self._rows)))], codes)
        self._set_tokens(options, tokens, Sets(indptr, codes).owners, list(numbers))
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
