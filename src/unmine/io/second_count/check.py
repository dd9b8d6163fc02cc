"""Stopping a job whose second count disagrees with the reader, with the cause and a remedy."""

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmine.errors import InputError
from unmine.io.inference.split_baskets import key_column, leads_with_names, opening_row
from unmine.io.second_count.cells import RawCells
from unmine.model.arrays import Sets
from unmine.model.baskets import Baskets
from unmine.patterns.counting import count_itemsets

if TYPE_CHECKING:
    from unmine.io.second_count.count import SecondCount

Secrets = Sequence[Sequence[str]]
_SHOWN = 80
_CHANCE_MEETINGS = 2
"""The rows in which a basket's id can be the code of a pair's other item."""


def check_names(where: str, baskets: Baskets, secrets: Secrets) -> None:
    """Refuse a name that is really a secret's item with something joined to it."""
    if not secrets or all(map(str.isalnum, baskets.names)):  # None can hold another, and Polars need not be loaded.
        return
    if found := _counter(baskets, secrets, {}).in_names():
        raise InputError(
            f"{where}: {found.text[:_SHOWN]!r} was read as one item, but seems to hold {found.item!r}, which "
            "would be counted too low. Give each item a cell or a row of its own, with one separator throughout and no "
            "id, quantity or bracket joined to it. If that is another item's name, pass --as-read.",
            "as_read",
        )


def check_columns(where: str, cells: RawCells, secrets: Secrets, labels: Mapping[str, str], as_is: bool) -> None:
    """Refuse a column that gives a secret's items to baskets, though it is not mined."""
    if not cells.columns:
        return
    counter = _counter(cells.baskets, secrets, labels)
    items = np.append(counter.baskets.items_named(cells.baskets.names), np.int32(-1))
    rows = cells.rows._replace(item=items[cells.rows.item])
    for column in cells.columns.values():
        counter.learn_labels(column, rows)
    for name, column in cells.columns.items():
        found = counter.in_column(column, rows)
        if found and (found.is_new or not cells.is_edited(name)):
            drop = "Delete it, or hide again" if as_is else "Leave it out of the release"
            raise InputError(
                f"{where}: the column {name} is not mined, but gives baskets the item {found.item!r}, as in "
                f"{found.text[:_SHOWN]!r}, so a secret could be counted from it. {drop} with "
                f"--drop-column {shlex.quote(name)}, or accept that with --carry {shlex.quote(name)}.",
                "drop_column",
            )


def check_skipped_rows(where: str, rows: Sequence[Sequence[str]], secrets: Secrets) -> None:
    """Refuse a header or a title that is really a basket with a secret."""
    for row in rows:
        cells = {cell.casefold() for cell in row}
        if any(cells.issuperset(map(str.casefold, secret)) for secret in secrets):
            raise InputError(
                f"{where}: the row {', '.join(filter(None, row))[:_SHOWN]!r} was taken for a header or a title, but "
                "holds a secret. Pass --no-header if it is a basket, or else --as-read.",
                "header",
            )


def check_whole_baskets(where: str, rows: Sequence[Sequence[str]], baskets: Baskets, secrets: Secrets) -> None:
    """Refuse rows that look like parts of baskets, if a secret's items are all there and do not share a row."""
    if (key := key_column(rows)) is not None:
        sign = f"column {key + 1} looks like the key of a long file"
        remedy = f"Pass --basket {key + 1} --item POSITION, with --header or --no-header, and no --layout"
    elif (opening := opening_row(rows)) is not None:
        shown = f"a row such as {', '.join(opening)[:_SHOWN]!r}" if opening else "an empty row"
        sign, remedy = f"{shown} seems to open each basket", "Give each basket one row, or put its key on every row"
    elif leads_with_names(rows, {name for secret in secrets for name in secret}):
        sign, remedy = "each row seems to list the baskets that hold one item", "Give each basket a row instead"
    else:
        return
    there = [secret for secret in secrets if len(secret) > 1 and all(name in baskets.ids for name in secret)]
    counts = count_itemsets(baskets, Sets.of(map(baskets.ids.__getitem__, secret) for secret in there))
    by_chance = 0 if key is None else _CHANCE_MEETINGS
    for place in np.flatnonzero(counts <= by_chance)[:1]:
        raise InputError(
            f"{where}: {', '.join(there[place])[:_SHOWN]} hardly ever share a row, and {sign}. {remedy}. "
            "If each row is a whole basket, pass --as-read.",
            "as_read",
        )


def _counter(baskets: Baskets, secrets: Secrets, labels: Mapping[str, str]) -> "SecondCount":
    from unmine.io.second_count.count import SecondCount

    return SecondCount(baskets, secrets, labels)
