"""Telling which columns of text spell a list in each cell, and how."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from unmine.errors import InputError
from unmine.io.containers.list_text import BRACKETS, R_VECTOR, parse_list
from unmine.io.containers.text_lists import TextLists
from unmine.io.grid import Cell, Grid
from unmine.options import ReadOptions

_MARKS = "\n|;,"
"""Names hold commas more often than the others, so those win near ties."""
_SIGN = re.compile(r" [^\w\s]{1,3} |[-=]*>+|[+~^\u00bb\u2192]")
"""Any other sign may join the elements: one with spaces around it, or one that is seldom part of a name."""
_TRIED = 10_000
"""Distinct cells that are looked at to find the mark."""
_FIRST_ROWS = 20
_OBJECTS = re.compile(r"""\[?\s*\{\s*("[^"]*"|'[^']*')\s*:""")
_NAME = re.compile(r"|[^\W\d][\w ().:#-]*")
_AMOUNT = re.compile(r"\W*(\d+,\d+|\d{1,3}(,\d{3})+(\.\d+)?|[\d.]+)\W*")


def list_column(rows: Sequence[Sequence[str]], options: ReadOptions) -> str | None:
    """The name of the column of lists, if the first rows are plainly a header and then a basket each."""
    header, *body = rows
    if any(len(row) > len(header) for row in body) or not (options.header or all(map(_NAME.fullmatch, header))):
        return None
    columns = dict(zip(header, zip_longest(*body, fillvalue=""), strict=False))
    by_name = {name.casefold(): cells for name, cells in columns.items()}
    keys = [by_name.get(name.casefold(), ()) for name in (options.basket or header[0]).split(",")]
    named = [name for name in columns if not options.item or name.casefold() == options.item.casefold()]
    found = [name for name in named if name and _holds_lists(columns[name])]
    if len(found) != 1 or (not options.header and _is_element(found[0], columns[found[0]])):
        return None
    is_keyless = not options.basket and (bool(options.item) or found[0] == header[0])
    return found[0] if is_keyless or len(set(zip(*keys, strict=False))) == len(body) else None


def _is_element(name: str, cells: Sequence[str]) -> bool:
    return any(name in each for each in _lists(cells, _mark(set(cells) - {""})))


def _holds_lists(cells: Iterable[str]) -> bool:
    """Whether a column plainly has lists, and not addresses, amounts or names with commas."""
    texts = set(cells) - {""}
    mark = _mark(texts)
    if mark in (BRACKETS, R_VECTOR):
        return any(len(each) > 1 for each in _lists(texts, mark))
    return not all(map(_AMOUNT.fullmatch, texts)) and _elements_move(_lists(texts, mark))


def with_text_lists(grid: Grid, item: str) -> Grid:
    """The grid with lists in the column `item`, and in any other whose lists are as long, such as quantities."""
    chosen = grid.find(item, "item")
    _check_no_objects(grid, chosen)
    if grid.lists(chosen):
        return grid
    grid.check_width()
    if grid.names.count(grid.names[chosen]) > 1:
        raise InputError(f"Several columns are named {grid.names[chosen]}. Give the lists a name of their own.", "item")
    texts = set(grid.column(chosen).values[:_TRIED]) - {""}
    mark = _mark(texts)
    is_unmarked = not any(each in text for text in texts for each in (mark or "[", *_MARKS, *"[({"))
    marks = {grid.names[chosen]: " " if is_unmarked and _elements_move(_lists(texts, " ")) else mark}
    rows = [row + [""] * len(grid.names) for row in grid.sample()]
    lengths = list(map(len, _lists([row[chosen] for row in rows], marks[grid.names[chosen]])))
    for index, name in enumerate(grid.names):
        cells = [row[index] for row in rows]
        mark = _mark(set(cells) - {""})
        if max(lengths, default=0) > 1 and list(map(len, _lists(cells, mark))) == lengths and not grid.lists(index):
            marks.setdefault(name, mark)
    return TextLists(grid, marks)


def _check_no_objects(grid: Grid, index: int) -> None:
    for row in range(min(grid.height, _FIRST_ROWS)):
        value = grid.value(Cell(row, index))
        if _OBJECTS.match(text := str(value if isinstance(value, str | dict | None) else _listed(value))):
            raise InputError(
                f"{grid.place(row)}: {grid.names[index]} holds objects, not a list of names: {text[:60]}. Give each "
                "item a row of its own, with its basket's key, and read that with --basket and --item and no --layout. "
                "For lists of objects, pandas.json_normalize(records, COLUMN, KEY) does so, as do explode and unnest "
                "in Polars. An object of names and quantities needs a row for each name.",
                "item",
            )


def _listed(value: object) -> object:
    return list(value) if isinstance(value, Iterable) else value


def _mark(texts: set[str]) -> str:
    """What would stand between the elements."""
    vectors = _lists((text for text in texts if text.startswith("c(")), BRACKETS)
    if min(map(len, vectors), default=0) > 1:
        return R_VECTOR
    if 2 * sum(parse_list(text, BRACKETS) is not None for text in texts if text[0] in "[({fsc") > len(texts):
        return BRACKETS
    hits = {mark: sum(mark in text for text in texts) for mark in _MARKS}
    signs: Counter[str] = Counter(sign for text in texts for sign in {*_SIGN.findall(text)})
    for sign, count in signs.most_common(1):
        if count > max(len(texts) / 2, *hits.values()) and _elements_move(_lists(texts, sign)):
            return sign
    return next((mark for mark, count in hits.items() if count and 2 * count >= max(hits.values())), ",")


def _lists(texts: Iterable[str], mark: str) -> list[Sequence[str]]:
    return [found.elements if (found := parse_list(text, mark)) else [] for text in texts]


def _elements_move(lists: list[Sequence[str]]) -> bool:
    """Whether lengths vary, and most lists have an element that is first in one list and later in another."""
    moving = {each[0] for each in lists if each} & {element for each in lists for element in each[1:]}
    several = [each for each in lists if len(each) > 1]
    return len(set(map(len, lists))) > 1 and 2 * sum(not moving.isdisjoint(each) for each in several) > len(several)
