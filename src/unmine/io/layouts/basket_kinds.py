"""Kinds of basket, such as sales and credit notes. A line of one would stand out in another."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from unmine.io.grid import Column
from unmine.model.arrays import Ints, Sets, pair_keys

_MOST_SHAPES = 20
"""Random keys have any number of shapes, which mean nothing."""
_SHAPES = (re.compile(r"\d+"), re.compile(r"(?<=[-_/ :]).*|^[^-_/ :]*$"))
"""What is no part of a key's shape: its digits or, if that leaves too many, all but a prefix such as `RET-`."""
_RARE = 0.05


def kinds_of(keys: Sequence[str] | None, columns: Iterable[Column], tariffs: Iterable[Column], rows: Sets) -> Ints:
    """A number for each basket, the same for those alike in keys' shapes, amounts' signs and `tariffs`."""
    kinds = _shapes(keys) if keys else np.zeros(len(rows), np.int64)
    for column in tariffs:
        firsts = rows.indices.take(rows.indptr[:-1], mode="clip")
        kinds = np.unique(pair_keys(kinds, column.codes[firsts]), return_inverse=True)[1]
    for column in columns:
        numbers = column.numbers[rows.indices]
        filled, zero = ~np.isnan(numbers), numbers == 0
        # Where zero is rare, as for a price, it marks an adjustment. Where it is usual, as for a discount, nothing.
        for odd in (numbers < 0, zero & (zero.sum() < _RARE * filled.sum())):
            if odd.any():
                throughout = (rows.sums(odd) > 0) & (rows.sums(odd) == rows.sums(filled))
                kinds = np.unique(pair_keys(kinds, throughout.astype(np.int32)), return_inverse=True)[1]
    return kinds


def _shapes(keys: Sequence[str]) -> Ints:
    for varying in _SHAPES:
        shapes, codes = np.unique([varying.sub("0", key) for key in keys], return_inverse=True)
        if len(shapes) <= _MOST_SHAPES:
            return codes
    return np.zeros(len(keys), np.int64)
