"""A column of a database, held so that its values and type can be written again exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import compute

from unmine.io.containers.parquet import _series
from unmine.io.grid import cell_text

TEXT = pa.large_string()
_KINDS = {int: pa.int64(), float: pa.float64(), str: TEXT, bytes: pa.large_binary()}
_MIXED = pa.struct([(kind.__name__, held) for kind, held in _KINDS.items()])
"""SQLite gives a type to each cell. If a column's differ, each cell fills one of these."""


class InexactError(Exception):
    """The column of this name cannot be written with exactly its values and type."""


@dataclass(frozen=True)
class Field:
    """A named Arrow column."""

    name: str
    values: Any
    declared: Mapping[str, str] = field(default_factory=dict)
    """Its type in SQL, by engine. In any other engine that follows from the values' type."""
    as_text: str = ""
    """The name of its type, if Arrow lacks that and the values are their text."""
    unfit: bool = False
    """Whether it is text only because some value fits no other engine's type of its kind, as the date `infinity`."""

    @property
    def is_mixed(self) -> bool:
        return bool(self.values.type == _MIXED)

    def cells(self) -> list[Any]:
        """The cells as Python values."""
        if not self.is_mixed:
            return _cells(self.values)
        parts = zip(*map(_cells, self.values.flatten()), strict=True)
        return [next((value for value in cell if value is not None), None) for cell in parts]

    def with_cells(self, cells: Sequence[Any]) -> "Field":
        """The same field, with cells of SQLite in place of its own."""
        kinds = {int if kind is bool else kind for kind in set(map(type, cells))} - {type(None)}
        if len(kinds) > 1:
            parts = [[cell if isinstance(cell, kind) else None for cell in cells] for kind in _KINDS]
            values = pa.StructArray.from_arrays(list(map(_typed, parts, _KINDS)), fields=list(_MIXED))
        elif kinds == {int} and "BOOL" in self.declared["SQLite"].upper() and {*cells} <= {0, 1, None}:
            values = _typed(cells, int).cast(pa.bool_())
        else:
            values = _typed(cells, next(iter(kinds), str))
        return replace(self, values=pa.chunked_array([values]))

    def series(self) -> pl.Series:
        """The column for reading."""
        try:
            return _series(self.uniform())
        except InexactError:
            return pl.Series([None if cell is None else cell_text(cell) for cell in self.cells()], dtype=pl.String)

    def uniform(self) -> Any:
        """The values in one type, for a container that has one a column. Whole numbers go with fractions."""
        if not self.is_mixed:
            return self.values
        whole, fractions, *others = self.values.flatten()
        if any(each.null_count < len(each) for each in others):
            raise InexactError(self.name)
        try:
            return compute.coalesce(fractions, whole.cast(pa.float64()))
        except pa.ArrowInvalid:
            raise InexactError(self.name) from None

    def typed(self) -> Any:
        """The values, for a container whose columns have types."""
        if self.unfit:
            raise InexactError(self.name)
        return self.uniform()

    def texts(self) -> list[str | None]:
        """Each value as the text that unmine knows it by, if that says all of it. Text stays as it is."""
        if self.is_mixed:
            return self._spelt(self.cells())
        if pa.types.is_nested(kind := self.values.type):
            raise InexactError(self.name)
        encoded = self.values.combine_chunks().dictionary_encode()
        cells = _series(encoded.dictionary).to_list()
        if pa.types.is_temporal(kind) and not pa.array(cells, kind).equals(encoded.dictionary):
            raise InexactError(self.name)  # It has nanoseconds, or a year that Python lacks.
        return _cells(pa.array(self._spelt(cells), TEXT).take(encoded.indices))

    def _spelt(self, cells: Sequence[Any]) -> list[str | None]:
        if any(isinstance(cell, bytes) for cell in cells):
            raise InexactError(self.name)
        return [cell if cell is None or isinstance(cell, str) else cell_text(cell) or "NaN" for cell in cells]


def _cells(values: Any) -> list[Any]:
    """Polars makes Python's values many times faster than Arrow."""
    return pl.Series(values).to_list()


def _typed(cells: Sequence[Any], kind: type) -> Any:
    has_flags = kind is int and bool in set(map(type, cells))
    return pa.array([None if cell is None else int(cell) for cell in cells] if has_flags else cells, _KINDS[kind])


def is_same(wanted: Any, found: Any) -> bool:
    """Whether two Arrow columns have the same values. To Arrow, NaN differs from itself."""
    try:
        found = found.cast(wanted.type)
    except pa.ArrowException:
        return False
    has_floats = any(name in str(wanted.type) for name in ("float", "double"))
    return bool(wanted.equals(found)) or (has_floats and _series(wanted).equals(_series(found)))
