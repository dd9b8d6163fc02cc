"""Weka's ARFF: a list of attributes, then rows such as `t,?,x`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.containers.delimited import Delimited
from unmine.io.containers.fields import LF
from unmine.io.containers.text import TextFile
from unmine.io.grid import Grid, Patch, cell_text
from unmine.model.arrays import Ints

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|([^\s{]+))\s*(\{[^}]*\})?""", re.IGNORECASE)
_VALUE = re.compile(r"""(?:'(?:\\.|[^'\\])*'|"[^"]*"|[^,])+""")


class Attribute(NamedTuple):
    name: str
    values: list[str]
    """As spelt. Empty unless it is nominal."""

    @property
    def is_flag(self) -> bool:
        """Whether it says only that an item is there."""
        values = {value_text(value).lower() for value in self.values}
        return len(values) == 1 or values in ({"0", "1"}, {"true", "false"})


def split_values(text: str) -> list[str]:
    return [value.strip() for value in _VALUE.findall(text) if value.strip()]


def value_text(spelling: str) -> str:
    return cell_text(spelling[1:-1] if spelling[:1] in ("'", '"') else spelling)


def text_lines(file: TextFile) -> Iterator[str]:
    return (line.decode() for chunk in file.chunks() for line in chunk.splitlines(keepends=True))


def read_header(file: TextFile) -> tuple[list[Attribute], int]:
    """The attributes, and the number of lines above the data."""
    attributes = []
    for count, line in enumerate(map(str.strip, text_lines(file)), 1):
        if found := _ATTRIBUTE.match(line):
            attributes.append(
                Attribute(cell_text(found[1] or found[2] or found[3]), split_values((found[4] or "")[1:-1]))
            )
        elif attributes and line.lower().startswith("@data"):
            return attributes, count
    raise InputError(f"{file.path}: an ARFF file needs @attribute lines and a @data line.", "data")


class Arff(Delimited):
    """A file whose rows are all dense."""

    quote, comment, missing = ord("'"), ord("%"), "?"

    def __init__(self, file: TextFile) -> None:
        attributes, skip = read_header(file)
        if any(value.startswith('"') for each in attributes for value in each.values):
            self.quote = ord('"')
        super().__init__(file, ",", False, skip)
        self._width, self.names = len(attributes), [each.name for each in attributes] + self.names[len(attributes) :]
        self.flags = {each.name for each in attributes if each.is_flag}
        self.details = {"format": "ARFF", "encoding": file.encoding}

    def _bounds(self) -> Ints:
        """A comment's record starts at its line end, but the release needs its text too."""
        after_line = np.append(0, np.flatnonzero(self._text == LF) + 1)
        if len(after_line) == 1:
            return self._starts
        return after_line[np.searchsorted(after_line, self._starts, "right") - 1]

    def write(self, patch: Patch, path: Path) -> None:
        if patch.dropped:
            raise InputError("An attribute of an ARFF file cannot be dropped here. Remove it first.", "drop_column")
        super().write(patch, path)

    def reopen(self, path: Path) -> Grid:
        return Arff(TextFile(path, self._file.encoding))
