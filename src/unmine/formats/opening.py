"""Choosing the reader for an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from unmine.errors import InputError
from unmine.formats.lines import BasketFile, separator_named
from unmine.formats.lists import BasketLists
from unmine.formats.options import ReadOptions
from unmine.formats.source import Source
from unmine.formats.text import TextFile


def open_source(data: object, options: ReadOptions) -> Source:
    """Read a path or a list of lists. A `Source` is returned as it is."""
    source = _open(data, options)
    if not len(source):
        raise InputError(f"{source.path or 'The data'} has no baskets: it is empty.", "data")
    return source


def existing_file(name: str | os.PathLike[str], field: str) -> Path:
    """A path that can be read, and read again: a pipe cannot."""
    path = Path(name)
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}.", field)
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it.", field)
    return path


def _open(data: object, options: ReadOptions) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        text = TextFile(existing_file(data, "data"), options.encoding)
        return BasketFile(text, options.separator and separator_named(options.separator))
    if isinstance(data, Iterable):
        return BasketLists(data)
    raise InputError(f"Cannot read a {type(data).__name__}. Give a path or a list of baskets.", "data")
