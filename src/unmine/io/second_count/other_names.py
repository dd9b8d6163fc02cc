"""Columns that tell the items under other names, such as codes. No search for the secrets' own names finds those."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmine.io.grid import Column
from unmine.model.arrays import Ints, Mask, Sets, distinct, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.spelling import merged_name, merged_names

_NEARLY_ALL = 0.9
_MOST = 0.75
"""The share of lines that have their code's usual name. Typos and renamed products make up the rest."""
_USUAL = 0.1
"""A value on fewer of an item's lines is a slip or a remark, and no name of it."""
_FEW_ITEMS = 3
_FEWEST_BASKETS = 10
_SAMPLE_ROWS = 4000
_SAMPLE_LINES = 50_000
_CONTROLS = 10
_MEASURE_NAME = re.compile(r"price|cost|amount|weight|qty|quant|minutes|seconds|hours|duration|runtime", re.IGNORECASE)
_MEASURE = re.compile(r"\W*\d+[.,]\d+\W*")
_TOKEN = re.compile(r"[\w.-]+")


class ItemLines(NamedTuple):
    """The rows of a long file that have an item."""

    rows: Ints
    keys: Ints
    items: Ints
    """Positions in `names`."""
    names: Sequence[str]


def shows_more(
    name: str, column: Column, lines: ItemLines, secrets: Sequence[Sequence[str]], label: Ints | None
) -> bool:
    """Whether a column names the items one for one, and by it a line that no view counts is part of a secret.

    `label` has each line's code in the column that has a view already.
    """
    codes, filled = column.codes[lines.rows], ~column.blank[lines.rows]
    if _MEASURE_NAME.search(name) or not _names_items(lines.items[filled], codes[filled]):
        return False
    if 2 * sum(bool(_MEASURE.fullmatch(value)) for value in column.values) > len(column.values):
        return False  # In a small shop each item has a price of its own.
    merged = np.array(merged_names(tuple(lines.names)), object)
    sharing = _sharing_a_value(merged, lines.items[filled], codes[filled])
    for secret in (each for each in secrets if not sharing.isdisjoint(map(merged_name, each))):
        strays, whole = np.zeros(len(codes), np.bool_), np.ones(lines.keys.max() + 1, np.bool_)
        claims = np.zeros(len(codes), np.int32)
        for item in secret:
            own = (merged == merged_name(item))[lines.items]
            viewed = own if label is None else own | _has_usual_value(label, own)
            shown = filled & _has_usual_value(codes, own)
            strays |= shown & ~viewed
            claims += shown
            whole &= _marked(lines.keys[viewed | shown], len(whole))
        if whole[lines.keys[strays & (claims == 1)]].any():  # A value that two items share names neither.
            return True
    return False


def _sharing_a_value(merged: NDArray[np.object_], items: Ints, codes: Ints) -> set[str]:
    """The `merged` names of the items for which a value is usual that another item has too."""
    names, groups = np.unique(merged, return_inverse=True)
    pairs, counts = np.unique(pair_keys(groups[items], codes), return_counts=True)
    owners, values = pairs >> 32, pairs.astype(np.int32)
    is_usual = counts > _USUAL * np.bincount(owners, counts)[owners]
    return set(names[owners[is_usual & (np.bincount(values)[values] > 1)]].tolist())


def _marked(keys: Ints, size: int) -> Mask:
    return np.bincount(keys, minlength=size) > 0


def _has_usual_value(codes: Ints, own: Mask) -> Mask:
    """Marks the lines that have a value which is usual on the `own` lines."""
    usual: Mask = np.bincount(codes[own], minlength=codes.max() + 1) > _USUAL * own.sum()
    return usual[codes]


def _names_items(items: Ints, codes: Ints) -> bool:
    """Whether an item keeps to one value, and a value to one item, unlike a category."""
    every = 1 + len(codes) // _SAMPLE_LINES
    items, codes = items[::every], codes[::every]
    if len(codes) < _FEW_ITEMS or not follows(codes, items, _NEARLY_ALL):
        return False
    return len(distinct(codes)) >= _FEW_ITEMS and follows(items, codes, _MOST)


def follows(values: Ints, groups: Ints, share: float = _NEARLY_ALL) -> bool:
    """Whether that share of the lines have their group's commonest value. Each group's first line proves nothing."""
    pairs, counts = np.unique(pair_keys(groups, values), return_counts=True)
    commonest = np.maximum.reduceat(counts, np.unique(pairs >> 32, return_index=True)[1])
    repeats = len(values) - len(commonest)
    return bool(repeats and commonest.sum() - len(commonest) >= share * repeats)


def sample_rows(column: Column, basket: Ints) -> Ints:
    """Rows for `lists_baskets`, from all over the data. `basket` has each row's, or -1."""
    rows = np.flatnonzero((basket >= 0) & ~column.blank)
    return rows[:: 1 + len(rows) // _SAMPLE_ROWS]


def lists_baskets(texts: Sequence[str], owners: Ints, baskets: Baskets) -> bool:
    """Whether most common items each have a word that is in the texts just where their baskets, `owners`, hold it."""
    words: dict[str, int] = {}
    cells = Sets.of({words.setdefault(word, len(words)) for word in _TOKEN.findall(text)} for text in texts)
    if len(words) < _FEW_ITEMS or cells.lengths.max() < 2:
        return False
    held, everywhere = baskets.take(owners), np.bincount(cells.indices)
    tried, found = 0, set()
    for item in np.argsort(-baskets.item_counts, kind="stable")[:_CONTROLS].tolist():
        rows = held.owners[held.indices == item]
        if min(len(distinct(owners[rows])), len(texts) - len(rows)) >= _FEWEST_BASKETS:
            beside = np.bincount(cells.take(rows).indices, minlength=len(words))
            # A release may have lost the item from many of the baskets whose text still has it.
            fits = (beside >= _NEARLY_ALL * len(rows)) & (
                2 * (everywhere - beside) < min(len(rows), len(texts) - len(rows))
            )
            tried += 1
            found |= set(np.flatnonzero(fits)[:1].tolist())
    return len(found) >= max(_FEW_ITEMS, tried / 2)
