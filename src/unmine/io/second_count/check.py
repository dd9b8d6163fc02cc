"""Stopping a job whose second count disagrees with the reader, with the cause and a remedy."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmine.errors import InputError
from unmine.io.inference.split_baskets import Rows, key_column, leads_with_names, numeric_keys, opening_row
from unmine.io.inference.wrapped_lines import wraps
from unmine.io.runs import narrowed
from unmine.io.second_count.cells import RawCells
from unmine.io.second_count.last_items import in_last_items
from unmine.io.second_count.stakes import Secrets, Stakes
from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.patterns.counting import count_itemsets
from unmine.runtime.escaping import shell_word

if TYPE_CHECKING:
    from unmine.io.second_count.count import SecondCount

_SHOWN = 80
_FEW_PAIRS = 50_000
_CHANCE_MEETINGS = 2
"""The rows in which a basket's id can be the code of a pair's other item."""
_MANY_WRAPS = 20
"""With so many wrapped lines in the first rows, a secret that those lack may well be split in later ones."""
_OWN_CELLS = (
    "Give each item a cell or a row of its own, with one separator throughout and no id, quantity or remark joined to "
    "it. If that is another item's name, pass --as-read."
)


def check_names(where: str, stakes: Stakes, rows: Rows = ()) -> None:
    """Refuse a name that is really a secret's item with something joined to it. `rows` are the first, in order."""
    if not stakes.secrets or all(map(str.isalnum, stakes.baskets.names)):
        return
    if _may_hold_an_item(stakes) and (found := _counter(stakes, {}).in_names()):
        fault = f"{found.text[:_SHOWN]!r} was read as one item, but seems to hold {found.item!r}, which"
    elif last := in_last_items(rows, stakes):
        fault = f"{last[0][:_SHOWN]!r} was read as one item, but such names only end lines, so {last[1][:_SHOWN]}"
    else:
        return
    raise InputError(f"{where}: {fault} would be counted too low. {_OWN_CELLS}", "as_read")


def _may_hold_an_item(stakes: Stakes) -> bool:
    """False if plainly no name has a word of a secret's item inside. A small job then need not load Polars."""
    names = stakes.baskets.names
    if len(names) * len(stakes.items) > _FEW_PAIRS or not all(map(str.isascii, names)):
        return True
    joined = [name for name in names if not name.isalnum()]
    words = {names[item]: re.split(r"[\W_]", names[item].lower()) for item in stakes.items.tolist()}
    return any(
        name != own and all(word in name.lower() for word in each) for own, each in words.items() for name in joined
    )


def check_shifted_cells(where: str, cells: RawCells, stakes: Stakes) -> None:
    """Refuse a long file that has a secret's items in another column on some rows."""
    if cells.long is None:
        return
    from unmine.io.second_count.shifted_cells import ShiftedCells

    if found := ShiftedCells(cells.long, _row_items(cells, stakes), stakes).find():
        column, item, secret = (text[:_SHOWN] for text in found)
        raise InputError(
            f"{where}: the column {column} has {item!r} on rows whose cells seem to be shifted or swapped, so {secret} "
            "would be counted too low. Put each cell in its column. If that is no item there, pass --as-read.",
            "as_read",
        )


def _row_items(cells: RawCells, stakes: Stakes) -> Ints:
    if stakes.baskets is cells.baskets:
        return cells.rows.item
    return narrowed(np.append(stakes.baskets.items_named(cells.baskets.names), -1))[cells.rows.item]


def check_columns(where: str, cells: RawCells, stakes: Stakes, labels: Mapping[str, str], as_is: bool) -> None:
    """Refuse a column that gives a secret's items to baskets, though it is not mined."""
    if not cells.columns:
        return
    counter, rows = _counter(stakes, labels), cells.rows._replace(item=_row_items(cells, stakes))
    counter.learn_labels(cells.columns.values(), rows)
    for name, column in cells.columns.items():
        found = counter.in_column(column, rows)
        if found and (found.is_new or not cells.is_edited(name)):
            drop = "Delete it, or hide again" if as_is else "Leave it out of the release"
            raise InputError(
                f"{where}: the column {name} is not mined, but gives baskets the item {found.item!r}, as in "
                f"{found.text[:_SHOWN]!r}, so a secret could be counted from it. {drop} with "
                f"--drop-column {shell_word(name)}, or accept that with --carry {shell_word(name)}.",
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
        sign, remedy = _long_file(key)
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
        raise _in_parts(where, ", ".join(there[place]), sign, remedy)


def check_regrouped(where: str, rows: Rows, lines: Sequence[str], stakes: Stakes) -> None:
    """Refuse rows that may be parts of baskets, if a secret could then be mined. `lines` have the rows' text."""
    for wrap in wraps(rows, lines or list(map(",".join, rows)), stakes.baskets.ids):
        secret = stakes.exposed_by_runs([[cell.rstrip("\\ ") for cell in row] for row in rows], wrap.continued)
        if secret or (len(wrap.continued) >= _MANY_WRAPS and len(rows) < len(stakes.baskets)):
            raise _in_parts(where, secret or "a secret", wrap.sign, "Put each basket on one line")
    for key in numeric_keys(rows):
        keyed = [row for row in rows if len(row) > key and row[key] in stakes.baskets.ids]
        if 2 * len(keyed) < len(rows):  # The column is not mined.
            continue
        groups = np.unique([row[key] for row in keyed], return_inverse=True)[1]
        if secret := stakes.exposed_by_groups([[*row[:key], *row[key + 1 :]] for row in keyed], groups):
            raise _in_parts(where, secret, *_long_file(key))


def _long_file(key: int) -> tuple[str, str]:
    """The sign and the remedy."""
    remedy = f"Pass --basket {key + 1} --item POSITION, with --header or --no-header, and no --layout"
    return f"column {key + 1} looks like the key of a long file", remedy


def _in_parts(where: str, secret: str, sign: str, remedy: str) -> InputError:
    fault = f"{sign}, so {secret[:_SHOWN]} may be split over rows and counted too low"
    return InputError(f"{where}: {fault}. {remedy}. If each row is a whole basket, pass --as-read.", "as_read")


def _counter(stakes: Stakes, labels: Mapping[str, str]) -> "SecondCount":
    from unmine.io.second_count.count import SecondCount

    return SecondCount(stakes, labels)
