"""Telling a pandas frame from a Polars one, without importing a library that is not in use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmine.io.grid import Grid


def frame_library(data: object) -> str | None:
    kinds = (kind for kind in type(data).__mro__ if kind.__name__ in ("DataFrame", "LazyFrame"))
    return next((name for kind in kinds if (name := kind.__module__.partition(".")[0]) in ("pandas", "polars")), None)


def frame_grid(frame: Any) -> "Grid":
    if frame_library(frame) == "pandas":
        from unmine.io.containers.pandas_frame import PandasFrame

        return PandasFrame(frame)
    from unmine.io.containers.polars_frame import PolarsFrame

    return PolarsFrame(frame.lazy().collect())
