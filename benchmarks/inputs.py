"""Generated inputs of any size, on which no method was tuned. Each file is made when it is first asked for."""

import csv
import gzip
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

import unmine

ITEMS, HABITS, COLUMNS = 120, 30, 8
NAMES = np.array([f"p{item}" for item in range(ITEMS)])
VALUES = [f"v{value}" for value in range(6)]
ITEMSETS = {"support": "2%", "secrets": ["p0, p1", "p4, p5, p6", "p9, p10"]}
LONG = {"basket": "id", "item": "item"}
SENT = 0.9
"""The share of the baskets that a feed has sent."""


def write_rows(path: Path, rows: Iterable[Iterable[object]], preamble: str = "") -> None:
    with path.open("w", newline="") as file:
        file.write(preamble)
        csv.writer(file).writerows(rows)


class Inputs:
    """The files of `size` baskets, in a folder of their own."""

    def __init__(self, root: Path, size: int) -> None:
        self.folder, self.size = root / str(size), size
        self.folder.mkdir(exist_ok=True)

    def make(self, name: str) -> None:
        if not (path := self.folder / name).exists():
            getattr(self, f"_{name.partition('.')[0]}")(path)

    @cached_property
    def held(self) -> np.ndarray:
        """Stray purchases, and habits: runs of four items that are mostly bought together."""
        rng, size = np.random.default_rng(self.size), self.size
        held = rng.random((size, ITEMS)) < rng.permutation(0.2 / np.arange(1, ITEMS + 1) ** 0.8)
        habits = rng.random((size, HABITS)) < 0.06 / np.arange(1, HABITS + 1) ** 0.2
        held |= habits.repeat(4, axis=1) & (rng.random((size, ITEMS)) < 0.85)
        held[np.arange(size), rng.integers(ITEMS, size=size)] = True
        return held

    @cached_property
    def lines(self) -> pl.DataFrame:
        rows, items = self.held.nonzero()
        quantities = np.random.default_rng(self.size).integers(1, 5, len(rows))
        return pl.DataFrame({"id": rows + 1000, "item": NAMES[items], "quantity": quantities})

    def _baskets(self, path: Path) -> None:
        write_rows(path, (NAMES[row] for row in self.held))
        if path.suffix == ".gz":
            path.write_bytes(gzip.compress(path.read_bytes()))

    def _lone(self, path: Path) -> None:
        """Nine baskets in ten hold only `bag`, which some of the others have too."""
        lots = np.random.default_rng(0).random(self.size)
        drawn = zip(self.held, lots.tolist(), strict=True)
        write_rows(path, (NAMES[row].tolist() * (lot > 0.9) + ["bag"] * (lot < 0.93) for row, lot in drawn))

    def _onehot(self, path: Path) -> None:
        pl.DataFrame(self.held.astype(np.int8), schema=NAMES.tolist(), orient="row").write_csv(path)

    def _long(self, path: Path) -> None:
        if path.suffix == ".xlsx":
            self.lines.with_columns(day=pl.from_epoch(pl.col("id") // 100 + 20_000, "d")).write_excel(path)
        elif path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("CREATE TABLE lines (id INTEGER, item TEXT, quantity INTEGER)")
                database.executemany("INSERT INTO lines VALUES (?, ?, ?)", self.lines.rows())
        else:
            getattr(self.lines, f"write_{path.suffix[1:].replace('jsonl', 'ndjson')}")(path)

    def _folder(self, path: Path) -> None:
        path.mkdir()
        self.lines.write_parquet(path / "part-0.parquet")

    def _release(self, path: Path) -> None:
        self.make("baskets.csv")
        unmine.hide(self.folder / "baskets.csv", method="max-min-1", **ITEMSETS).write(path)

    def _sent(self, path: Path) -> None:
        self.lines.filter(pl.col("id") - 1000 < SENT * self.size).write_csv(past := self.folder / "past.csv")
        unmine.hide(past, effort="fast", **ITEMSETS, **LONG).write(path)

    def _clicks(self, path: Path) -> None:
        """Each basket's items, mostly in the order of their numbers."""
        rng = np.random.default_rng(0)
        clicks = self.lines.with_columns(place=self.held.nonzero()[1] + rng.normal(0, 1, len(self.lines)))
        seconds = pl.Series(rng.integers(1, 100, len(clicks)).cumsum() + 1_700_000_000)
        clicks = clicks.sort("id", "place").select("id", "item", time=pl.from_epoch(seconds))
        if path.suffix == ".csv":
            clicks.write_csv(path)
        else:
            steps = clicks.group_by("id", maintain_order=True).agg(pl.col("item").str.slice(1).str.join(" -1 "))
            path.write_text("".join(f"{each} -1 -2\n" for each in steps["item"]))

    def _table(self, path: Path) -> None:
        """The last column is a class, which follows the first in some rows."""
        rng, names = np.random.default_rng(self.size), [f"c{column}" for column in range(COLUMNS)]
        rows = rng.choice(VALUES, (self.size, COLUMNS), p=[0.3, 0.25, 0.15, 0.1, 0.1, 0.1])
        rows[:, -1] = np.where(rng.random(self.size) < 0.4, rows[:, 0], rows[:, -1])
        if path.suffix == ".arff":
            attributes = "".join(f"@attribute {name} {{{','.join(VALUES)}}}\n" for name in names)
            write_rows(path, rows, f"@relation table\n{attributes}@data\n")
        else:
            write_rows(path, [names, *rows])
