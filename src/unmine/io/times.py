"""The column that orders a basket's lines: positions, or times as people write them."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from unmine.errors import InputError
from unmine.io.dates import DateError, midnights
from unmine.io.grid import Column, Grid
from unmine.model.arrays import Floats, Ints, Mask, pair_keys
from unmine.runtime.escaping import shell_word

_EXACT_FLOATS = 2**53
_ISO = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")
"""Tried first, as millions of times are read far faster by one format than by the general rule."""
_TIME = (
    r"(?i)^\[?(?<date>.*?)(?:(?:^|[T\s,:]+)(?<hours>\d\d?):(?<minutes>\d\d)(?::(?<seconds>\d\d)(?:[.,](?<part>\d{1,9}))?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>[a-z]{1,5})?\s*(?:(?<sign>[-+])(?<ahead>\d\d?):?(?<beyond>\d\d)?)?)?\]?$"
)
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})*")
_FEW = 100_000
"""No column of positions has more values."""
_SECOND = 1_000_000


def read_order(grid: Grid, columns: Sequence[int], needed: Mask, wanted: Mask) -> tuple[Ints, Floats]:
    """Each row's rank by these columns, and the numbers that each rank stands for, by which any file sorts alike.

    The first is the position, or the time in seconds.

    The `needed` rows must have a value. Any other of the `wanted` rows that has none gets -1, as the rest do.
    """
    ranks, values = _ranked(grid, columns[0], needed, wanted)
    for index in columns[1:]:
        finer, more = _ranked(grid, index, needed, wanted)
        pairs, both = np.unique(pair_keys(ranks, finer), return_inverse=True)
        ranks, values = (
            np.where(pairs[both] < 0, -1, both).astype(np.int32),
            np.hstack([values[pairs >> 32], more[pairs.astype(np.int32)]]),
        )
    return ranks, values


def common_ranks(files: Sequence[Floats]) -> list[Ints]:
    """For the moments that `read_order` gives of several files: the rank of each among those of all."""
    values = np.concatenate(files)
    order, ranks = np.lexsort(values.T[::-1]), np.empty(len(values), np.int32)
    ranks[order] = np.append(0, np.diff(values[order], axis=0).any(axis=1).cumsum())
    return np.split(ranks, np.cumsum(list(map(len, files)))[:-1])


def _ranked(grid: Grid, index: int, needed: Mask, wanted: Mask) -> tuple[Ints, Floats]:
    column, name = grid.column(index), grid.names[index]
    for row in np.flatnonzero(column.blank & needed)[:1]:
        advice = f"Fill it in, or pass --leave-out {shell_word(name + '=')}."
        raise InputError(f"{grid.place(row)}: {name} is blank, so the line has no place in a path. {advice}", "order")
    used = np.zeros(len(column.empty), np.bool_)
    used[column.codes[wanted]] = True
    codes = np.flatnonzero(used & ~column.empty)
    try:
        keys, unit = _sort_keys(column, codes)
    except DateError as error:
        row = int(np.flatnonzero(wanted & (column.codes == codes[error.place]))[0])
        fault = f"{grid.place(row)}: {name} is {column.values[codes[error.place]][:40]!r}, which {error}"
        raise InputError(f"{fault}. Write times as 2024-12-31 23:59:00, or give positions.", "order") from None
    values, places = np.unique(keys, return_inverse=True)
    ranks = np.full(len(used), -1, np.int32)
    ranks[codes], rough = places, values.astype(np.float64)  # Nanoseconds need a second float.
    return ranks[column.codes], np.column_stack([rough / unit, values - rough.astype(values.dtype)]).astype(np.float64)


def _sort_keys(column: Column, codes: Ints) -> tuple[Ints | Floats, int]:
    """A number for each of these values, and how many of it make a position or a second."""
    numbers = column.value_numbers()[codes]
    are_numbers = ~np.isnan(numbers)
    if are_numbers.all() and np.abs(numbers).max(initial=0) < _EXACT_FLOATS:
        may_be_grouped = len(codes) < _FEW and (numbers % 1).any()
        if may_be_grouped and all(_THOUSANDS.fullmatch(column.values[code]) for code in codes.tolist()):
            return np.array([float(column.values[code].replace(",", "")) for code in codes.tolist()]), 1
        return numbers, 1
    texts = column.series if column.series is not None else pl.Series(column.spell(), dtype=pl.String)
    if isinstance(texts.dtype, pl.Datetime | pl.Date):
        return texts.gather(codes).dt.epoch("us").to_numpy(), _SECOND
    texts = texts.gather(codes).cast(pl.String)
    if are_numbers.all():  # Nanoseconds, which floats would merge.
        whole = texts.cast(pl.Int64, strict=False)
        return (numbers if whole.null_count() else whole.to_numpy()), 1
    if 2 * are_numbers.sum() > len(codes):
        raise DateError("is no number, as the others are", int(are_numbers.argmin()))
    return microseconds(texts), _SECOND


def microseconds(texts: pl.Series) -> Ints:
    """Since 1970 or, if no text has a date, since midnight. An offset from UTC is applied."""
    for form in _ISO:
        if not texts.head(1).str.to_datetime(form, strict=False).null_count():
            times = texts.str.to_datetime(form, strict=False, time_unit="us")
            if not times.null_count():
                return times.to_physical().to_numpy()
    parts = texts.str.extract_groups(_TIME).struct.unnest()
    hours, minutes, seconds, ahead, beyond = (
        parts[name].cast(pl.Int64).fill_null(0).to_numpy()
        for name in ("hours", "minutes", "seconds", "ahead", "beyond")
    )
    half, zone = (parts[name].str.to_lowercase().fill_null("") for name in ("half", "zone"))
    zone, has_offset = zone.replace(["z", "gmt"], "utc"), parts["sign"].is_not_null()
    _refuse(((zone != zone[0]) & ~has_offset).to_numpy(), "has another time zone than the first, and no offset")
    _refuse((hours > np.where(half == "", 24, 12)) | (minutes > 59) | (seconds > 60), "is no time")
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "p").to_numpy())
    minutes = 60 * hours + minutes - np.where(parts["sign"].fill_null("+") == "+", 1, -1) * (60 * ahead + beyond)
    part = parts["part"].fill_null("").str.pad_end(9, "0").cast(pl.Int64).to_numpy() // 1000
    clock: Ints = (60 * minutes + seconds) * _SECOND + part
    dates = parts["date"].fill_null("?")
    return clock if (dates == "").all() else clock + midnights(dates)


def _refuse(faulty: Mask, fault: str) -> None:
    if faulty.any():
        raise DateError(fault, int(faulty.argmax()))
