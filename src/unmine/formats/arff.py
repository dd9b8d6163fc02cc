"""Weka's ARFF: a list of attributes, then comma-separated rows."""

import re
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.formats.delimited import Delimited
from unmine.formats.fields import LF
from unmine.formats.grid import Grid, Patch
from unmine.formats.text import TextFile
from unmine.model.arrays import Ints

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s{]+))\s*(\{[^}]*\})?""", re.IGNORECASE)


class Arff(Delimited):
    quote, comment, missing = ord("'"), ord("%"), "?"

    def __init__(self, file: TextFile) -> None:
        names, flags = [], set()
        lines = enumerate((line.decode().strip() for chunk in file.chunks() for line in chunk.splitlines()), 1)
        skip = 0
        for number, line in lines:
            if found := _ATTRIBUTE.match(line):
                names.append(found[1] or found[2] or found[3])
                values = {value.strip(" '\"").lower() for value in (found[4] or "").strip("{}").split(",")}
                if found[4] and (len(values) == 1 or values in ({"0", "1"}, {"true", "false"})):
                    flags.add(names[-1])
            elif line.lower().startswith("@data"):
                skip = number
                break
        first = next((line for _, line in lines if line and not line.startswith("%")), "")
        if not skip or not names:
            raise InputError(f"{file.path}: an ARFF file needs @attribute lines and a @data line.", "data")
        if first.startswith("{"):
            raise InputError(f"{file.path} is sparse ARFF. Save it dense, with Weka's SparseToNonSparse.", "data")
        if '"' in first and "'" not in first:
            self.quote = ord('"')
        super().__init__(file, ",", False, skip)
        self._width, self.names = len(names), names + self.names[len(names) :]
        self.flags = flags
        self.details = {"format": "ARFF", "encoding": file.encoding}

    def _bounds(self) -> Ints:
        """A comment's record starts at its line end, but the release needs its text too."""
        after_line = np.append(0, np.flatnonzero(self._text == LF) + 1)
        return (
            after_line[np.searchsorted(after_line, self._starts, "right") - 1] if len(after_line) > 1 else self._starts
        )

    def write(self, patch: Patch, path: Path) -> None:
        if patch.dropped:
            raise InputError("An attribute of an ARFF file cannot be dropped here. Remove it first.", "drop_column")
        super().write(patch, path)

    def reopen(self, path: Path) -> Grid:
        return Arff(TextFile(path, self._file.encoding))
