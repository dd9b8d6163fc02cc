"""The index of a released pandas frame. Labels that count rows must not have a gap for each removal."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from unmine.model.arrays import Floats, Ints

_NUMBERED = r"^(.*?)(\d{1,15})$"
"""Text that ends in a number, such as `row7` or `1000-2`."""


def released_index(frame: Any, release: Any, order: Ints, regrouped: bool) -> Any:
    """The index of a `release` whose rows copy the rows `order` of `frame`."""
    index = frame.index
    if isinstance(index, pd.RangeIndex):
        return pd.RangeIndex(index.start, index.start + index.step * len(order), index.step, name=index.name)
    # An added row has no label of its own, and a repeated row number, as `concat` leaves, cannot be told from a key.
    # The label of a row that was `regrouped` would point at its old basket.
    if regrouped or pd.Index(order).has_duplicates or (_is_row_number(index) and index.has_duplicates):
        return pd.RangeIndex(len(order))
    dropped = set(frame.columns) - set(release.columns)
    levels = [_level(frame, release, order, place) for place, name in enumerate(index.names) if name not in dropped]
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels)
    return levels[0] if levels else pd.RangeIndex(len(order))


def _is_row_number(labels: Any) -> bool:
    return labels.name is None and pd.api.types.is_integer_dtype(labels.dtype)


def _level(frame: Any, release: Any, order: Ints, place: int) -> Any:
    labels = frame.index.get_level_values(place)
    if list(release.columns).count(labels.name) == 1 and labels.equals(pd.Index(frame[labels.name])):
        return pd.Index(release[labels.name])
    if (parsed := _numbers(labels)) is not None:
        stems, numbers = parsed
        for groups in _groupings(frame.index, place, stems, numbers):
            if _counts_rows(groups, numbers) or (frame.index.nlevels == 1 and _is_row_number(labels)):
                return labels[_closed_up(groups, numbers, order)]
    return labels[order].remove_unused_categories() if isinstance(labels, pd.CategoricalIndex) else labels[order]


def _numbers(labels: Any) -> tuple[Ints, Floats] | None:
    """A code for the text before each label's number, and that number. None unless all have one."""
    if labels.hasnans:
        return None
    if isinstance(labels, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex):
        labels = pd.Index(labels.asi8)
    if labels.dtype.kind in "iuf":
        return np.zeros(len(labels), np.int64), labels.to_numpy()
    parts = labels.astype(str).str.extract(_NUMBERED)
    return None if parts[1].hasnans else (parts[0].factorize()[0], parts[1].astype(np.int64).to_numpy())


def _groupings(index: Any, place: int, stems: Ints, numbers: Floats) -> Iterator[Ints]:
    """Within what a level may count: the whole frame, each value of the levels before it, or each rising run."""
    yield stems
    if place:
        yield index.droplevel(list(range(place, index.nlevels))).factorize()[0]
    yield np.cumsum(np.append(False, numbers[1:] <= numbers[:-1]))


def _counts_rows(groups: Ints, numbers: Floats) -> bool:
    """Whether no group repeats a number, and most steps and most groups' first numbers are alike."""
    rows = np.lexsort((numbers, groups))
    inside = np.diff(groups[rows]) == 0
    steps, firsts = np.diff(numbers[rows])[inside], numbers[rows][np.append(True, ~inside)]
    return bool(len(steps) and steps.all()) and _mostly_alike(steps) and _mostly_alike(firsts)


def _mostly_alike(values: Floats) -> bool:
    return bool(2 * np.unique(values, return_counts=True)[1].max() > len(values))


def _closed_up(groups: Ints, numbers: Floats, order: Ints) -> Ints:
    """The row whose label each released row takes: in each group, the nth row that is left takes the nth label."""
    rows, places = np.lexsort((numbers, groups)), np.lexsort((numbers[order], groups[order]))
    left = groups[order][places]
    donors = np.empty_like(order)
    donors[places] = rows[np.searchsorted(groups[rows], left) + np.arange(len(left)) - np.searchsorted(left, left)]
    return donors
