"""Keys of a long file that would split a basket, or join several."""

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Column, Grid
from unmine.io.layouts.keys import plain_key
from unmine.model.arrays import Ints
from unmine.options import ReadOptions

_DITTOS = {'"', "''", "-", "--", "^", "〃"}


def check_keys_spelt_alike(grid: Grid, options: ReadOptions) -> None:
    """Refuse a long file that spells one key in two ways, or has a ditto mark for it."""
    places = grid.find_all([str(options.basket)], "basket")
    key = [grid.runs(index)[0] for index in places]
    loose = [None if column.has_whole_numbers else _loose_codes(column) for column in key]
    dittos = _DITTOS.intersection(key[0].values if len(key) == 1 and loose[0] is not None else ())
    merges = any(each is not None and (np.bincount(each) > 1).any() for each in loose)
    if not (merges or dittos):
        return
    rows = np.flatnonzero(~grid.column(grid.find_all([str(options.item)], "item")[0]).blank)
    spellings: dict[tuple[int, ...], list[str]] = {}
    for codes in np.unique([grid.column(index).codes[rows] for index in places], axis=1).T.tolist():
        cells = [plain_key(column.values[code]) for column, code in zip(key, codes, strict=True)]
        meant = tuple(code if each is None else each[code] for each, code in zip(loose, codes, strict=True))
        if (other := spellings.setdefault(meant, cells)) != cells:
            fault = f"the keys {' '.join(other)[:40]!r} and {' '.join(cells)[:40]!r} would be two baskets"
        elif cells[0] in dittos and not options.leave_out:
            fault = f"all the lines with the key {cells[0]!r} would be one basket"
        else:
            continue
        advice = "Spell each basket's key alike on all its lines. If that is right, pass --as-read."
        raise InputError(f"{grid.path or 'The data'}: {fault}. {advice}", "as_read")


def _loose_codes(column: Column) -> Ints | None:
    """A number for each value, the same but for marks around it, zeros in front or marks for thousands.

    Letter case counts only if a key has both. None if the values are distinct whole numbers, which are slow to spell.
    """
    import polars as pl

    numbers = np.sort(column.value_numbers()[~column.empty])
    if (numbers == numbers.round()).all() and np.diff(numbers).all():
        return None
    keys = pl.Series(column.values, dtype=pl.String).str.replace(r"^(\d+)\.0+$", "$1")
    keys = keys.str.replace(r"^[#'\s]*0*(.)", "$1")
    for _ in range(2):  # Matches cannot overlap, so one pass takes every other comma.
        keys = keys.str.replace_all(r"(\d),(\d{3})\b", "$1$2")
    keys = keys.str.to_lowercase().zip_with(keys == keys.str.to_uppercase(), keys)
    return keys.rank("dense").to_numpy().astype(np.int64)
