"""Refusing, before it is read, a file whose job cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

from unmine.errors import InputError

MAX_ROWS = 2**31 - 1
_SMALL = 200_000_000
"""A job under this is not worth asking the system about."""
# The least that a whole `hide` has been measured to take, so that no job that would fit is refused.
_BYTES_AN_ITEM, _BYTES_A_BASKET, _BYTES_A_TABLE_ROW, _BYTES_A_BATCHED_ROW = 14, 30, 60, 18


def available_memory() -> int:
    """The bytes that this process can still get, within a container's limit if it has one."""
    import psutil

    available = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


def require_memory_for_text(path: Path, sample: bytes, separator: str, is_table: bool, batched: bool) -> None:
    """The first lines stand for the whole file."""
    size, lines = path.stat().st_size, len(sample.splitlines())
    if batched:
        _require(path, size * lines * _BYTES_A_BATCHED_ROW / len(sample))
    elif is_table:
        _require(path, size + size * lines * _BYTES_A_TABLE_ROW / len(sample))
    elif size * (_BYTES_AN_ITEM + _BYTES_A_BASKET) > _SMALL:
        items = sum(bool(field.strip()) for line in sample.splitlines() for field in line.split(separator.encode()))
        _require(path, size * (items * _BYTES_AN_ITEM + lines * _BYTES_A_BASKET) / len(sample))


def require_memory_for_rows(path: Path, rows: int, batched: bool) -> None:
    _require(path, rows * (_BYTES_A_BATCHED_ROW if batched else _BYTES_A_TABLE_ROW))


def _require(path: Path, needed: float) -> None:
    if needed > _SMALL and needed > (available := available_memory()):
        raise InputError(
            f"{path} needs at least {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB are free. "
            'Use the Spark path: install the extra "spark", and pass --spark "local[*]" '
            "with the data as a Parquet or CSV folder.",
            "data",
        )
