"""A Parquet file as a grid."""

import json
from pathlib import Path

import polars as pl

from unmine.errors import InputError
from unmine.io.containers.polars_frame import PolarsFrame
from unmine.io.grid import Grid, Patch
from unmine.io.limits import require_memory_for_rows

MAX_CELLS = 2**31 - 1


class Parquet(PolarsFrame):
    containers = ("Parquet",)

    def __init__(self, path: Path) -> None:
        try:
            scan = pl.scan_parquet(path, glob=False)
            require_memory_for_rows(path, rows := scan.select(pl.len()).collect().item())
            if rows * len(scan.collect_schema()) > MAX_CELLS:
                raise InputError(f"{path} has more than {MAX_CELLS:,} cells.", "data")
            super().__init__(scan.collect())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{path}: this Parquet file cannot be read: {str(error)[:200]}", "data") from None
        self._path = self.path = path
        self.details = {"format": "Parquet"}

    def released(self, patch: Patch) -> None:
        return None

    def write(self, patch: Patch, path: Path) -> None:
        """Polars has fewer types than Parquet, so Arrow puts the original's back."""
        from pyarrow import parquet

        schema = parquet.read_schema(self._path)
        for index in sorted(patch.dropped, reverse=True):
            schema = schema.remove(index)
        metadata = dict(schema.metadata or {})
        if b"pandas" in metadata:
            # A range index is stored as its length, which is the original's number of rows.
            about = json.loads(metadata[b"pandas"])
            about["index_columns"] = [each for each in about["index_columns"] if each in schema.names]
            about["columns"] = [each for each in about["columns"] if each.get("field_name") in schema.names]
            metadata[b"pandas"] = json.dumps(about).encode()
        parquet.write_table(self._edited(patch).to_arrow().cast(schema.with_metadata(metadata)), path)

    def reopen(self, path: Path) -> Grid:
        return Parquet(path)
