"""Signs that a file is misread which show before any secret is known. Each stops with a suggestion."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import Grid, listed
from unmine.io.inference.comments import states_count
from unmine.io.inference.layout import suggested_key
from unmine.io.inference.summaries import has_figure, is_row_count
from unmine.io.inference.totals import is_amount, is_total_label
from unmine.io.layouts.basket_file import BasketFile
from unmine.options import ReadOptions
from unmine.runtime.escaping import shell_word

_FEWEST_BASKETS = 20
_FEW = 3
_LAST_LINES = 3
_LONGEST_TOTAL = 6
_TITLE_WORD = re.compile(r"\b(sales|reports?|exports?|baskets|transactions?|orders|purchases|data(set)?|items)\b", re.I)
_CODE = re.compile(r"#\d+")
_TRAITS = (str.isupper, str.islower, str.isdigit, ":".__eq__)


def check_no_title(source: Dataset, rows: Sequence[Sequence[str]]) -> None:
    """Refuse a first line that is unlike the baskets and shares no name with them. One too many raises a threshold."""
    baskets, spaced = source.baskets, source.options.separator == " "
    names = [baskets.names[item] for item in baskets[0].tolist()] if len(baskets) >= _FEW else []
    words = [name for name in names if not (spaced and name.isdecimal())] or names
    if not names or (len(names) > 1 and not spaced) or baskets.item_counts[baskets.items_named(words)].max() > 1:
        return
    start = next((place for place, row in enumerate(rows) if {*row} >= {*names}), len(rows))
    title, body = " ".join(rows[start]).strip() if start < len(rows) else "", rows[start + 1 :]
    others = {cell for row in body for cell in row if cell}
    set_apart = len(body) > 2 and not any(body[0]) and any(body[1]) and any(body[2])
    longer = not spaced and title.count(" ") > 1 + max((cell.count(" ") for cell in others), default=0)
    unlike = not _CODE.fullmatch(title) and any(any(map(has, title)) and _rare(has, others) for has in _TRAITS)
    if others and (set_apart or longer or unlike or _TITLE_WORD.search(title)):
        keep = " or pass --layout baskets --header" + " --separator space" * spaced
        raise InputError(
            f"{source.path} starts with {title[:60]!r}, which would count as a basket. If it is a title, delete it"
            f"{keep * (not has_figure(title, len(baskets) - 1))}. If it is a basket, pass --no-header.",
            "header",
        )


def _rare(has: Callable[[str], bool], names: set[str]) -> bool:
    """Whether under a tenth of the names have such a character."""
    return 10 * sum(any(map(has, name)) for name in names) < len(names)


def check_header_has_no_count(grid: Grid) -> None:
    """A title directly above baskets is read as their header, and released as it is."""
    if is_row_count(title := " ".join(name for index, name in enumerate(grid.names) if grid.has_name(index))):
        raise InputError(f"{grid.path}: the title {title[:60]!r} would tell what was removed. Delete it.", "header")


def check_no_totals(source: Dataset) -> None:
    """Refuse a last line that sums up plain baskets. It would count as one, and tell what was removed."""
    baskets = source.baskets
    for row in range(len(baskets))[1:][-_LAST_LINES:]:
        names = [baskets.names[item] for item in baskets[row].tolist()]
        words, amounts = [name for name in names if not is_amount(name)], list(filter(is_amount, names))
        pairs = product(words, amounts) if len(names) <= _LONGEST_TOTAL else ()  # A basket's names have no order.
        texts = [*words, *(text for word, amount in pairs for text in (f"{amount} {word}", f"{word}:{amount}"))]
        is_total = len(words) == 1 < len(names) and is_total_label(words[0])
        is_new = (baskets.item_counts[baskets.items_named(words)] == 1).all()
        if is_new and (is_total or any(map(is_row_count, texts))):
            raise InputError(
                f"{source.path} ends with a row of totals, {' '.join(names)[:60]!r}, which would count as a basket. "
                "Delete it. If it is a basket, pass --no-header.",
                "header",
            )


def check_items_meet(source: Dataset, grid: Grid | None) -> None:
    """Refuse baskets of one item each. They come of a wrong key or separator, and hide every itemset."""
    if source.options.layout == "table" or len(source.baskets.indices) > len(source) or len(source) < _FEW:
        return
    key = suggested_key([grid.names, *grid.sample()]) if grid and source.options.layout == "long" else None
    if key and grid and grid.find_all([key], "basket") != grid.find_all([str(source.options.basket)], "basket"):
        remedy = f"Is the key --basket {shell_word(key)}?"
    elif len(source) < _FEWEST_BASKETS:
        return
    elif source.options.layout == "long":
        remedy = "Give as --basket the column that a basket's lines share, and each item a row of its own."
    else:
        remedy = "Put each basket on one row, and name the --separator between its items."
    raise InputError(
        f"{source.path or 'The data'}: every basket has just one item, such as {source.baskets.names[0][:60]!r}. "
        f"{remedy} If that is so, pass --as-read.",
        "basket",
    )


def check_no_joining_sign(source: Dataset) -> None:
    """Refuse a sign such as `>` that was read as an item of every longer basket. It would be left dangling."""
    baskets = source.baskets
    longer = np.count_nonzero(baskets.lengths > 1) if source.options.separator == " " else 0
    for item in np.flatnonzero(baskets.item_counts == longer).tolist() if longer >= _FEW else ():
        if not any(map(str.isalnum, sign := baskets.names[item])):
            remedy = f"Pass --separator {shell_word(sign)}" if len(sign.encode()) == 1 else "Put commas in its place"
            remedy += " or, if the items are in order, pass --layout sequences" * (sign in (">", ">>"))
            fault = f"{source.path or 'The data'}: {sign[:60]!r} stands between the items, and would count as one"
            raise InputError(f"{fault}. {remedy}. If it is an item, pass --as-read.", "separator")


def oddities(source: Dataset, rows: int) -> dict[str, int | str]:
    """What a user should know of how `rows` rows became baskets, though it need not be wrong."""
    everywhere = np.flatnonzero(source.baskets.item_counts >= max(len(source), _FEWEST_BASKETS))
    found: dict[str, int | str] = {
        "empty rows not counted": rows - len(source),
        "in every basket": listed([source.baskets.names[item] for item in everywhere], _FEW),
    }
    return {name: value for name, value in found.items() if value}


def check_no_counts(path: Path, lines: Iterable[str], separator: str) -> None:
    """Refuse a comment that counts the original and would be released. `lines` are the file's `marked_lines`."""
    for line in lines:
        if states_count(line, separator):
            raise InputError(
                f"{path} has a comment among its rows, {line[:60]!r}, which would tell what was removed. Delete it. "
                "If it is data, pass --as-read.",
                "as_read",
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
            f"edits. Leave it out with --drop-column {shell_word(','.join(beside))}, "
            "or release it with --ignore-column.",
            "drop_column",
        )
