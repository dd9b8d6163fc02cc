"""A Polars frame as a grid."""

import io
from pathlib import Path

import polars as pl

from unmine.io.containers.frame import Frame, is_parquet, write_csv
from unmine.io.containers.series import PolarsGrid, series_like
from unmine.io.grid import Patch


class PolarsFrame(Frame, PolarsGrid):
    def released(self, patch: Patch) -> pl.DataFrame:
        columns = []
        for index, series in enumerate(self.frame):
            if index not in patch.dropped:
                values = self.new_values(patch, index)
                whole = pl.concat([series, series_like(series, values)]) if values else series
                columns.append(whole.gather(patch.picks(index, self.height)))
        return pl.DataFrame(columns)

    def write(self, patch: Patch, path: Path) -> None:
        if is_parquet(path):
            packed = io.BytesIO()  # Given a path, Polars turns a failed write into an error of its own.
            self.released(patch).write_parquet(packed)
            path.write_bytes(packed.getbuffer())
        else:
            write_csv(PolarsFrame(self.released(patch)), path)
