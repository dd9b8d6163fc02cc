"""A large Parquet file, through Arrow's batch reader and writer. A column is scanned when it is first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from unmine.io.containers.batched import Batched, Coded, Stored
from unmine.io.containers.parquet import PANDAS_INDEX, Parquet, leaves_of, open_parquet, read_table, series_of, take
from unmine.io.containers.series import column_of
from unmine.io.grid import SAMPLE_ROWS, Grid, Patch, not_carried
from unmine.io.limits import require_memory_for_rows
from unmine.model.arrays import Ints
from unmine.runtime.threads import ahead, in_parallel

BATCH_ROWS = 1 << 19
"""Also the size of a release's row groups. Those of uneven size would tell where rows were removed."""
LARGE_CELLS = 4_000_000
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())


def parquet_grid(path: Path, is_long: bool) -> Grid:
    """Lists may be the baskets, and columns are read by name, so a file with either in doubt is held whole."""
    with open_parquet(path) as file:
        schema, cells = file.schema_arrow, file.metadata.num_rows * file.metadata.num_columns
    has_lists = any(pa.types.is_nested(kind) and not pa.types.is_struct(kind) for kind in schema.types)
    is_plain = not has_lists and len(set(schema.names)) == len(schema)
    return BatchedParquet(path) if is_long and is_plain and cells >= LARGE_CELLS else Parquet(path)


class BatchedParquet(Batched[Any], Parquet):
    """As a `Parquet`, it holds only the first rows."""

    def __init__(self, path: Path) -> None:
        self._stamp = _stamp(path)
        super().__init__(path)
        self._bounds = np.append(np.arange(0, self._rows, BATCH_ROWS), self._rows)
        self.height = self._rows
        self._columns: dict[int, Stored] = {}

    def _read(self) -> tuple[Any, list[list[Any]]]:
        with open_parquet(self._path) as file:
            self._rows = file.metadata.num_rows
            require_memory_for_rows(self._path, self._rows, batched=True)
            return next(_batches_of(file, SAMPLE_ROWS), file.schema_arrow.empty_table()), leaves_of(file)

    def _batches(self, names: Sequence[str] | None = None, **options: Any) -> Iterator[Any]:
        with open_parquet(self._path, **options) as file:
            for batch in _batches_of(file, BATCH_ROWS, names):
                self._check_unchanged()
                yield batch

    def _check_unchanged(self) -> None:
        if _stamp(self._path) != self._stamp:
            raise self._changed()

    def _whole(self, index: int) -> Any:
        name = self._table.field(index).name
        column = read_table(self._path, [name])[0][name]
        self._check_unchanged()
        return column

    def _is_int96(self, index: int) -> bool:
        """The unit of such times is chosen from all of them."""
        return any(leaf.physical_type == "INT96" for leaf in self._leaves[index])

    def _stored(self, index: int) -> Stored:
        if index not in self._columns:
            self._columns[index] = Stored.of(list(in_parallel(self._coded, self._pieces(index))), self._bounds)
            pa.default_memory_pool().release_unused()
        return self._columns[index]

    def _pieces(self, index: int) -> Iterator[Any]:
        """A column, batch by batch. Text is left as Parquet has numbered it."""
        if self._is_int96(index):
            return _evenly([self._whole(index)], BATCH_ROWS)
        name, kind = self._table.field(index).name, self._table.field(index).type
        return (batch[name] for batch in self._batches([name], read_dictionary=[name] if kind in _TEXTS else None))

    def _coded(self, cells: Any) -> Coded:
        if not pa.types.is_dictionary(cells.type):
            return Coded.of(column_of(series_of(self._path, cells)))
        cells = cells.cast(pa.dictionary(pa.int32(), cells.type.value_type)).combine_chunks()
        values = pa.concat_arrays([cells.dictionary, pa.nulls(1, cells.type.value_type)])
        column = column_of(series_of(self._path, values))
        return Coded.of(replace(column, codes=column.codes[cells.indices.fill_null(len(values) - 1).to_numpy()]))

    def _taken(self, batch: Any, rows: Sequence[Ints]) -> list[Any]:
        return [pa.table([take(column, each) for column in batch], batch.schema) for each in rows]

    def _joined(self, batches: Sequence[Any]) -> Any:
        return pa.concat_tables(batches)

    def reopen(self, path: Path) -> Grid:
        return BatchedParquet(path)

    def _needs_whole(self, patch: Patch, index: int) -> bool:
        """Whether a batch cannot tell the column's categories, its type, or that it is optional."""
        field = self._table.field(index)
        is_filled_in = not field.nullable and index in patch.cells
        return pa.types.is_dictionary(field.type) or self._is_int96(index) or is_filled_in or field.name == PANDAS_INDEX

    def write(self, patch: Patch, path: Path) -> None:
        kept = [index for index in range(len(self.names)) if index not in patch.dropped]
        held = {each: self._released(patch, each, self._whole) for each in kept if self._needs_whole(patch, each)}
        schema = self._schema({index: held.get(index, self._table.column(index)) for index in kept})

        def made(batch: Any, share: Patch) -> tuple[int, dict[int, Any]]:
            return len(share.order), {each: self._released(share, each, batch.column) for each in {*kept} - {*held}}

        def release() -> Iterator[Any]:
            done = 0
            for size, columns in self._patched(replace(patch, dropped=(*patch.dropped, *held)), made):
                columns |= {index: column.slice(done, size) for index, column in held.items()}
                yield pa.table([columns[index] for index in kept], schema)
                done += size

        with parquet.ParquetWriter(path, schema, use_deprecated_int96_timestamps=self._has_only_int96) as writer:
            for group in ahead(_evenly(release(), BATCH_ROWS)):
                writer.write_table(group, BATCH_ROWS)
        self._check_batches(ahead(_evenly(release(), BATCH_ROWS)), kept, held, path)

    def _check_batches(self, release: Iterator[Any], kept: list[int], held: dict[int, Any], path: Path) -> None:
        """The release is made a second time, and compared with the file."""
        with open_parquet(path) as file:
            names, leaves = dict(zip(kept, file.schema_arrow.names, strict=True)), leaves_of(file)
            by_column = dict(zip(kept, leaves, strict=True))
            for index, column in held.items():
                self._check_column(index, column, read_table(path, [names[index]])[0][names[index]], by_column[index])
            others = {index: name for index, name in names.items() if index not in held}
            for wanted, found in zip_longest(release, _batches_of(file, BATCH_ROWS, list(others.values()))):
                for index, name in others.items():
                    if wanted is None or found is None:
                        raise not_carried(self._path, self.names[index])
                    self._check_column(index, wanted[name], found[name], by_column[index])


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _batches_of(file: Any, size: int, names: Sequence[str] | None = None) -> Iterator[Any]:
    return _evenly((pa.Table.from_batches([each]) for each in file.iter_batches(size, columns=names)), size)


def _evenly(tables: Iterable[Any], size: int) -> Iterator[Any]:
    """The same rows, `size` at a time. Arrow ends a batch early at a row group that has other categories."""
    held = None
    for table in tables:
        held = pa.concat_tables([held, table]) if held else table
        while len(held) >= size:
            yield held.slice(0, size)
            held = held.slice(size)
    if held:
        yield held
