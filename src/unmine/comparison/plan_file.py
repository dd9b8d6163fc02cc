"""A plan: a CSV file with one experiment a line."""

import csv
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from unmine.comparison.sweeps import whole
from unmine.errors import InputError
from unmine.io.containers.text import TextFile
from unmine.secrets.syntax import is_blank

_FILES = ("data", "secrets", "scenarios")
SECRETS = ("secrets", "scenarios", "random", "size")
SUPPORTS = ("support", "min_count")
COLUMNS = ("data", *SUPPORTS, "confidence", "max_length", *SECRETS, "methods", "as_published")


def plan_lines(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The filled cells of each line. Spreadsheets in some languages separate them with semicolons."""
    lines = [(number, line) for number, line in enumerate(TextFile(path).lines(), 1) if not is_blank(line)]
    if not lines:
        return
    separator = next((mark for mark in ",;\t" if mark in lines[0][1]), ",")
    try:
        header, *rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for _, line in lines)
    except csv.Error as error:
        raise InputError(f"{path} is no plan: {error}.", "plan") from None
    names = [name.strip().lower().replace("-", "_") for name in header]
    for name in names:
        if name not in COLUMNS or names.count(name) > 1:
            raise InputError(
                f"{path}: {name[:80]!r} is no column, or is there twice. Use {', '.join(COLUMNS)}.", "plan"
            )
    for (number, _), cells in zip(lines[1:], rows, strict=True):
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(f"{path}, line {number}: too many cells. Put a list of methods in quotes.", "plan")
        yield number, {name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()}


def overridden(options: Mapping[str, Any], cells: Mapping[str, str]) -> dict[str, Any]:
    """The options for one line of a plan.

    A cell replaces its own option, and clears the alternatives to it: `min_count` clears `support`, for example.
    """
    merged = dict(options)
    for rivals in (SUPPORTS, SECRETS[:3]):
        if cells.keys() & set(rivals):
            merged |= dict.fromkeys(rivals)
    if cells.keys() & {"secrets", "scenarios"}:
        merged["size"] = None
    given = Path(options["data"]) if isinstance(options["data"], str | os.PathLike) else None
    folder = given if given and given.is_dir() else None
    if "data" not in cells and folder:
        raise InputError(f"{folder} is a folder, so the line needs a file in the column data.")
    if "data" in cells and folder is None:
        raise InputError("this plan names data files, so DATA is the folder that holds them.")
    for name, cell in cells.items():
        merged[name] = (folder or Path()) / cell if name in _FILES else whole(cell)
    return merged
