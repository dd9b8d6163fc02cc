"""The readable names that a long table gives its item codes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from unmine.io.grid import Column
from unmine.io.layouts.long_rows import LongRows
from unmine.model.arrays import distinct, pairs_of
from unmine.model.spelling import Aliases, fold, merged_name

_AS_MANY = 1.5
"""A column of names has as many values as there are items, and each item one of them, within this factor."""


def names_items(rows: LongRows, column: Column, wanted: Callable[[Sequence[str]], bool]) -> bool:
    """Whether a column has about one value for each item, and those values are `wanted`."""
    items = len(rows.names)
    if not (1 / _AS_MANY < len(column.empty) / items < _AS_MANY and wanted(column.values)):
        return False
    return len(distinct(rows.pairs_with(column))) < _AS_MANY * items


def count_labels(rows: LongRows, column: Column) -> dict[tuple[str, str], int]:
    """The number of lines that have each item and label."""
    pairs, counts = np.unique(rows.pairs_with(column), return_counts=True)
    names = [(rows.names[code], column.values[label]) for code, label in pairs_of(pairs).tolist()]
    return dict(zip(names, counts.tolist(), strict=True))


def labels_and_aliases(counts: Mapping[tuple[str, str], int]) -> tuple[dict[str, str], Aliases]:
    """Each item's commonest label, and the items of each label. `counts` is by item and label.

    Codes that differ only in spelling go by the commonest, since a view merges them.
    """
    labels: dict[str, str] = {}
    meanings: dict[str, set[str]] = {}
    spellings: dict[tuple[str, str], str] = {}
    for name, label in sorted(counts, key=counts.__getitem__, reverse=True):
        labels.setdefault(name, label)
        meanings.setdefault(label, set()).add(spellings.setdefault((fold(label), merged_name(name)), name))
    return labels, {label: sorted(names) for label, names in meanings.items()}
