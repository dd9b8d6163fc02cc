"""The values in the rows of an ARFF file. Polars finds the tokens, a block of rows at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from unmine.io.containers.arff_header import TOKEN
from unmine.io.containers.series import factorize, flattened
from unmine.model.arrays import Ints, Mask, offsets

_BLOCK_BYTES = 1 << 22
_WEIGHT = r"[ \t,}]\{\s*([^\s{}'\"]+)\s*\}\s*$"
_WEIGHT_TOKENS = 3
_SYNTAX = ["{", "}", "'", '"']
_QUOTE = "Quote any value that holds a space, a comma, a quote, a brace or %."
Refusal = Callable[[Ints, str], None]
"""Raises an error at the first of some rows, if there is one."""


class Values(NamedTuple):
    """Only those that are spelt out, so that a sparse file stays small."""

    rows: list[Ints]
    """For each attribute, the rows that have a value."""
    codes: list[Ints]
    """Those values, as positions in `spellings`."""
    spellings: list[str]


def are_sparse(lines: pl.Series) -> Mask:
    return lines.str.contains(r"^[\s,]*\{").to_numpy()


def read_values(lines: pl.Series, width: int, refuse: Refusal) -> Values:
    known: dict[str, int] = {}
    parts = [np.empty((3, 0), np.int32)]
    step = 1 + len(lines) * _BLOCK_BYTES // (1 + int(lines.estimated_size()))
    for first in range(0, len(lines), step):

        def refuse_here(rows: Ints, fault: str, first: int = first) -> None:
            refuse(rows + first, fault)

        rows, columns, codes, spellings = _read_block(lines[first : first + step], width, refuse_here)
        merged = np.array([known.setdefault(each, len(known)) for each in spellings], np.int32)
        parts.append(np.array([rows + first, columns, merged[codes]], np.int32))
    rows, columns, codes = np.hstack(parts)
    parts.clear()
    order = np.argsort(columns.astype(np.min_scalar_type(width)), kind="stable")
    bounds = offsets(np.bincount(columns, minlength=width))[1:-1]
    return Values(np.split(rows[order], bounds), np.split(codes[order], bounds), list(known))


def _read_block(lines: pl.Series, width: int, refuse: Refusal) -> tuple[Ints, Ints, Ints, list[str]]:
    """The row, attribute and code of each value, and the spelling of each code."""
    weights, sparse = lines.str.extract(_WEIGHT).cast(pl.Float64, strict=False), are_sparse(lines)
    advice = "Miners differ on whether weights count. Repeat such a row instead, or delete the weights."
    refuse((weights != 1).arg_true().to_numpy(), f"this row has a weight. {advice}")
    rows, tokens = flattened(lines.str.extract_all(TOKEN))
    codes, spellings = factorize(tokens)
    sizes = np.bincount(rows, minlength=len(lines))
    places = np.arange(len(rows)) - offsets(sizes)[rows]
    sizes -= _WEIGHT_TOKENS * weights.is_not_null().to_numpy()
    refuse(np.flatnonzero(~sparse & (sizes != width)), f"a row needs {width:,} values. {_QUOTE}")
    braced = sparse[rows]
    inside = (places >= braced) & (places < sizes[rows] - braced)
    refuse(rows[inside & spellings.is_in(_SYNTAX).to_numpy()[codes]], f"a stray quote or brace. {_QUOTE}")

    # In a sparse row, the position of an attribute comes before each value.
    keys = np.flatnonzero(braced & inside & (places % 2 == 1))
    columns = spellings.cast(pl.Int32, strict=False).fill_null(-1).to_numpy()[codes[keys]]
    unclosed = sparse & ((sizes % 2 == 1) | ~lines.str.contains(r"\}[\s,]*$").to_numpy())
    bad = (columns < 0) | (columns >= width)
    bad[1:] |= (np.diff(rows[keys]) == 0) & (np.diff(columns) <= 0)
    fault = "a sparse row looks like {0 t, 3 x}, with rising positions of attributes."
    refuse(np.append(np.flatnonzero(unclosed), rows[keys][bad]), fault)
    places[keys + 1], inside[keys] = columns, False
    return rows[inside], places[inside], codes[inside], spellings.to_list()
