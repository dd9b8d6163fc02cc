"""A file as the Data step shows it: its first rows, its columns' roles and its counts."""

import re
from contextlib import suppress
from typing import Any

import unmine
from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.grid import Grid
from unmine.io.inference.layout import suggested_key
from unmine.io.readers.plain_table import read_table
from unmine.report import wording
from unmine.web.form import is_open_question, without_flags

_ROWS, _COLUMNS, _CELL = 5, 60, 60
_CODE = re.compile(r"(stock|item|product|article|^)[ _]?(code|id|no|number)$|sku|ean|upc|barcode", re.IGNORECASE)
_NAME = re.compile(r"item|product|article|description|page|event|url", re.IGNORECASE)
_KEY = re.compile(r"invoice|order|receipt|basket|trans|session|ticket|bill", re.IGNORECASE)


def preview(data: str, options: dict[str, Any]) -> dict[str, Any]:
    """A file that cannot be read yet has a `fault`, or a `proposed` reading, which counts only once it is accepted."""
    try:
        return _facts(unmine.read(data, **options))
    except InputError as error:
        fault, is_open = str(error), is_open_question(error)
        if error.field == "data":
            raise
    shown: dict[str, Any] = {"fault": without_flags(fault)}
    if is_open:
        shown["fault"] = "Choose the columns that hold the basket and the item, or else say what a row is."
    with suppress(InputError):
        grid = read_table(data, "data")
        rows = [grid.names, *grid.sample()]
        has_header = options.get("header") is not False
        shown["table"] = _table(grid) if has_header else _cut(list(map(str, range(1, len(grid.names) + 1))), rows)
        if is_open and not options.keys() & {"basket", "item"} and (proposed := _proposed(rows)):
            return _facts(unmine.read(data, **options | proposed)) | {"proposed": proposed}
    return shown


def _proposed(rows: list[list[str]]) -> dict[str, str]:
    names = rows[0]
    key = suggested_key(rows) or next(filter(_KEY.search, names), None)
    others = [name for name in names if name != key]
    code = next((name for name in others if _CODE.search(name) and name.lower() != "id"), None)
    label = next((name for name in others if name != code and _NAME.search(name)), None)
    if not key or not (item := code or label):
        return {}
    return {"basket": key, "item": item} | ({"label": label} if code and label else {})


def _facts(source: Dataset) -> dict[str, Any]:
    facts, offered = source.describe(), source.offered_groupings()
    for each in facts["commonest"]:
        each["item"] = wording.labelled(source.labels, [each["item"]])
    facts["samples"] = [
        [wording.labelled(source.labels, [name]) if source.labels else name for name in row] for row in facts["samples"]
    ]
    ticks = [("within", each, f"Hide within {wording.groups_of(each)} too") for each in offered.offered_within]
    ticks += [("also_basket", each, f"Hide with the lines grouped by {each} too") for each in offered.offered_baskets]
    grid: Grid | None = getattr(source, "grid", None)
    return facts | {
        "reading": without_flags(str(source.reading)),
        "table": _table(grid) if grid else None,
        "ordered": source.is_ordered,
        "offered": ticks,
    }


def _table(grid: Grid) -> dict[str, Any]:
    return _cut(grid.names, grid.sample())


def _cut(names: list[str], rows: list[list[str]]) -> dict[str, Any]:
    cells = [[cell[:_CELL] for cell in row[:_COLUMNS]] for row in rows[:_ROWS]]
    return {"names": names[:_COLUMNS], "rows": cells, "more": max(0, len(names) - _COLUMNS)}
