"""Read a long CSV and a Parquet file, against Polars' own read and group-by of the same file."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import unmine
from unmine.model.edits import Edits


def invoices(lines: int) -> pl.DataFrame:
    """Baskets of ten lines on average, from 20,000 items of which few are common."""
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "Invoice": 500_000 + np.cumsum(random.random(lines) < 0.1),
            "Code": (20_000 * random.random(lines) ** 3).astype(np.int64),
            "Quantity": random.integers(1, 12, lines),
            "Price": random.integers(10, 2000, lines) / 100,
        }
    ).with_columns(Code=pl.format("P{}", "Code"))


def with_polars(path: Path) -> int:
    frame = pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)
    return len(frame.group_by("Invoice").agg("Code"))


def with_unmine(path: Path) -> int:
    return len(unmine.read(path, basket="Invoice", item="Code"))


def best(work, repeats: int) -> tuple[float, float]:
    """The least wall time and the least CPU time."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in times), min(cpu for _, cpu in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| File | Lines | Polars, s | unmine, s | Ratio (target 2) | Ratio of CPU time | Writing a release, s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        frame = invoices(options.lines)
        frame.write_csv(csv := Path(folder, "long.csv"))
        frame.write_parquet(parquet := Path(folder, "long.parquet"))
        del frame
        for path in (csv, parquet):
            if with_polars(path) != with_unmine(path):
                raise SystemExit("The two readers disagree on the number of baskets.")
            theirs, ours = (best(partial(read, path), options.repeats) for read in (with_polars, with_unmine))
            source = unmine.read(path, basket="Invoice", item="Code")
            rows = np.arange(0, len(source), 100)
            edits = Edits(np.column_stack([rows, source.baskets.indices[source.baskets.indptr[rows]]]))
            writing, _ = best(partial(source.write, edits, path.with_stem("release")), 1)
            times = f"{theirs[0]:.2f} | {ours[0]:.2f}"
            ratios = f"{ours[0] / theirs[0]:.2f} | {ours[1] / theirs[1]:.2f}"
            print(f"| {path.suffix[1:]} | {options.lines:,} | {times} | {ratios} | {writing:.1f} |")


if __name__ == "__main__":
    main()
