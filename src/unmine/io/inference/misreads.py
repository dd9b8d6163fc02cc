"""Signs that a file would be misread, so that a secret could look rarer than it is."""

import re
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import Grid
from unmine.io.inference.separators import without_quoted
from unmine.io.inference.totals import is_amount, is_total_label
from unmine.io.layouts.basket_file import BasketFile
from unmine.options import ReadOptions

_LINES = 100
_GLUES = [re.compile(pattern) for pattern in (r",\s*\S", r";\s*\S", r"\|\s*\S", r"\t\S", r":\s*\S", r"^[^\s\d]*\d\S* ")]
"""A mark inside a field, or a code and a space at its start."""


def check_not_quoted_lists(path: Path, sample: bytes) -> None:
    quoted = re.search(rb'(?m)^"[^"\r\n]*[,;][^"\r\n]*"\r?$', sample)
    if quoted and not re.search(rb'"[ \t]+\S|\S[ \t]+"', sample):
        raise InputError(
            f"{path}: whole lines are in quotes, such as {quoted[0].decode().strip()[:60]}, so each would be one "
            "item. If they are lists of items, take the quotes out. If they are names, pass --separator comma.",
            "separator",
        )


def check_no_utilities(path: Path, sample: bytes) -> None:
    if b":" in sample and (found := re.search(rb"(?m)^\d[\d ]*:[\d.]+:[\d. ]+\r?$", sample)):
        raise InputError(
            f"{path} is in SPMF's format with utilities, such as {found[0].decode().strip()[:60]}, which unmine does "
            "not edit. Keep only the part of each line before its first colon.",
            "data",
        )


def check_not_bracketed(path: Path, sample: bytes) -> None:
    lines = [line.strip() for line in sample.splitlines() if line.strip()]
    whole = [line for line in lines if re.fullmatch(rb"[\[{(].*[\]})],?", line)]
    split = next((line for line in whole if re.match(rb"[\[{(][^\]}),]*,", line)), None)
    if split and 2 * len(whole) > len(lines):
        raise InputError(
            f"{path}: lines are in brackets, such as {split.decode()[:60]}, which would become part of the names. "
            "Save plain lines, such as tea,jam. If the brackets belong to the names, pass --separator comma.",
            "separator",
        )


def check_nothing_glued(path: Path, sample: bytes, separator: str) -> None:
    """Refuse lines such as `7,tea|jam`, where another mark joins a column to the first item or the last."""
    lines = without_quoted(sample).decode(errors="ignore").splitlines()[:_LINES]
    rows = [fields for line in lines if len(fields := list(filter(None, map(str.strip, line.split(separator))))) > 1]
    for glue, end in product(_GLUES, (0, -1)):
        glued = [row[end] for row in rows if glue.search(row[end])]
        if 5 * len(glued) >= 4 * len(rows) and len(set(glued)) > 2:
            others = [field for row in rows for field in row[1:-1]] or [row[~end] for row in rows]
            if 10 * sum(bool(glue.search(field)) for field in others) < len(others):
                raise InputError(
                    f"{path} mixes separators: its lines {'end' if end else 'start'} like {glued[-1][:60]!r}, which "
                    "would be one item. Use one separator throughout. If that is one name, pass both --separator and "
                    "--no-header.",
                    "separator",
                )


def check_one_separator(source: Dataset, separator: str) -> None:
    """Refuse a name that is other items joined by another separator."""
    marks = re.escape(",;\t|".replace(separator, ""))
    if name := _joined_name(source, f"[{marks}]", all):
        raise InputError(
            f"{source.path} mixes separators: {name[:60]!r} would be one item, though its parts are items too. "
            "Use one separator throughout. If a mark belongs to the names, give the other one as --separator.",
            "separator",
        )


def check_no_totals(source: Dataset) -> None:
    """Refuse a last line of totals among plain baskets. One basket too many can raise the threshold."""
    baskets = source.baskets
    last = {baskets.names[item]: item for item in baskets[len(baskets) - 1].tolist()} if len(baskets) > 1 else {}
    words = [name for name in last if not is_amount(name)]
    if len(words) == 1 < len(last) and is_total_label(words[0]) and baskets.item_counts[last[words[0]]] == 1:
        raise InputError(
            f"{source.path} ends with a row of totals, {words[0]!r}, which would count as a basket. "
            "Delete it. If it is a basket, pass --no-header.",
            "header",
        )


def check_no_comments(source: BasketFile) -> None:
    """Refuse a line among the baskets that looks like a comment, and like none of them."""
    for name in source.comment_like:
        if name in source.baskets.ids and source.baskets.item_counts[source.baskets.ids[name]] == 1:
            raise InputError(
                f"{source.path} has a comment among its baskets, {name[:60]!r}. Move it to the top. "
                "If it is a basket, pass --no-header.",
                "header",
            )


def check_one_table(grid: Grid, options: ReadOptions) -> None:
    """Refuse a block beside the table. It would lose the rows that the table loses, and may sum up the original."""
    unnamed = [index for index in range(len(grid.names)) if not grid.has_name(index)]
    if len(unnamed) == len(grid.names):
        return
    first = min(set(range(len(grid.names))) - set(unnamed))
    gap = next((index for index in unnamed if index > first and grid.column(index).blank.all()), len(grid.names))
    settled = grid.find_all(options.drop_column, "drop_column") + grid.find_all(options.ignore_column, "ignore_column")
    others = (index for index in range(gap + 1, len(grid.names)) if index not in settled)
    if beside := [f"#{index + 1}" for index in others if 0 < 2 * (~grid.column(index).blank).sum() < grid.height]:
        raise InputError(
            f"{grid.path or 'The data'} has a second block of cells, after an empty column, which could show the "
            f"edits. Leave it out with --drop-column '{','.join(beside)}', or release it with --ignore-column.",
            "drop_column",
        )


def check_cells_are_not_lists(source: Dataset) -> None:
    """Refuse a column of text lists, which shows as baskets of one item each."""
    if source.baskets.lengths.max(initial=0) != 1:
        return
    if name := _joined_name(source, "[,;|/+&]", any) or _joined_name(source, r"\W+", lambda known: sum(known) > 1):
        raise InputError(
            f"{source.path or 'The data'} has lists in single cells, such as {name[:60]!r}, so each would be one item. "
            "Split them into a column for each item (Text to Columns), a row for each, or Python lists.",
            "item",
        )


def _joined_name(source: Dataset, between: str, test: Callable[[Iterable[bool]], bool]) -> str | None:
    """A name of several parts that passes `test`, which is told whether each part is an item too."""
    mark = re.compile(between)
    suspects = filter(mark.search, source.baskets.names)
    return next(
        (name for name in suspects if test(part.strip() in source.baskets.ids for part in mark.split(name))), None
    )
