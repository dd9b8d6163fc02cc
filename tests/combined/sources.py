"""Saving a job's baskets in its layout and source, and loading a release. Nothing here uses unmine."""

import csv
import sqlite3
from contextlib import closing
from itertools import groupby

from tests.job.shapes import SHAPES

ENDINGS = {"file": ".csv", "files": "", "sqlite": ".sqlite", "duckdb": ".duckdb"}
HEADED = ("long", "table", "onehot")


def place(job, folder, name):
    return folder / (
        name + (ENDINGS[job.source] if job.layout in (*HEADED, "commas") or job.source != "file" else ".txt")
    )


def save(job, baskets, path):
    """Several files are cut between two baskets."""
    if job.source == "files":
        path.mkdir()
        for number, part in enumerate((baskets[: len(baskets) // 2], baskets[len(baskets) // 2 :]), 1):
            _write(job, _cells(job, part), path / f"{number}.csv")
    elif job.source == "file":
        _write(job, _cells(job, baskets), path)
    else:
        header, *rows = _cells(job, baskets)
        kinds = [
            "INTEGER" if all(row[at].lstrip("-").isdigit() for row in rows) else "TEXT" for at in range(len(header))
        ]
        kinds = ["TEXT" if name == "Item" else kind for name, kind in zip(header, kinds, strict=True)]
        columns = ", ".join(
            f'"{name}_{at}" {kind}'.replace(f"_{at}", "")
            for at, (name, kind) in enumerate(zip(header, kinds, strict=True))
        )
        values = ", ".join("(" + ", ".join(f"'{cell}'" if cell else "NULL" for cell in row) + ")" for row in rows)
        with closing(_connect(job, path)) as database:
            database.execute(f"CREATE TABLE lines ({columns})")
            database.execute(f"INSERT INTO lines VALUES {values}")
            database.commit()
    return path


def load(job, path):
    """The baskets, in the form of `Job.baskets`. In several files, each row has its `file` too."""
    if job.source == "files":
        found = [(each.name, rows) for each in sorted(path.iterdir()) for rows in _baskets(job, _read(job, each))]
        return [[row | {"file": name} for row in rows] for name, rows in found]
    if job.source == "file":
        return _baskets(job, _read(job, path))
    with closing(_connect(job, path)) as database:
        cursor = database.execute("SELECT * FROM lines")
        rows = [["" if cell is None else str(cell) for cell in row] for row in cursor.fetchall()]
        return _baskets(job, [[each[0] for each in cursor.description], *rows])


def _connect(job, path):
    if job.source == "sqlite":
        return sqlite3.connect(path)
    import duckdb

    return duckdb.connect(path, config={"threads": 1})


def _delimiter(job):
    return "," if job.layout in (*HEADED, "commas") else " "


def _write(job, cells, path):
    path.write_text("".join(_delimiter(job).join(row) + "\n" for row in cells))


def _read(job, path):
    with path.open(newline="") as file:
        return list(csv.reader(file, delimiter=_delimiter(job)))


def _cells(job, baskets):
    if job.layout in ("long", "table"):
        header = [name for name in baskets[0][0] if name != "file"]
        return [header, *([row[name] for name in header] for rows in baskets for row in rows)]
    items = [[row["Item"] for row in rows] for rows in baskets]
    if job.layout == "onehot":
        names = sorted({row["Item"] for rows in job.baskets for row in rows})
        return [names, *([str(int(name in row)) for name in names] for row in items)]
    if job.layout in SHAPES:
        return items
    steps = [
        [sorted(row["Item"] for row in step) for _, step in groupby(rows, lambda row: row["Time"])] for rows in baskets
    ]
    if job.layout == "sequences":
        return [" >> ".join(map(", ".join, row)).split() for row in steps]
    if job.layout == "spmf":
        return [[*(cell for step in row for cell in (*step, "-1")), "-2"] for row in steps]
    return [
        [str(key), str(at), str(len(step)), *step] for key, row in enumerate(steps, 1) for at, step in enumerate(row, 1)
    ]


def _baskets(job, cells):
    if job.layout in ("long", "table"):
        rows, found = [dict(zip(cells[0], row, strict=True)) for row in cells[1:]], {}
        for number, row in enumerate(rows):
            found.setdefault(row.get("Invoice", number), []).append(row)
        return list(found.values())
    if job.layout in SHAPES:
        return [
            [{"Item": item, "Time": None} for item in sorted(row)]
            for row in SHAPES[job.layout].from_cells(cells)
            if row
        ]
    if job.layout == "cspade":
        assert all(int(row[2]) == len(row) - 3 > 0 for row in cells), "a step's size is stale"
        steps = [[row[3:] for row in rows] for _, rows in groupby(cells, lambda row: row[0])]
    else:
        texts = (" ".join(row).replace(",", " ").removesuffix(" -1 -2").replace("-1", ">>") for row in cells)
        steps = [[step.split() for step in text.split(">>")] for text in texts]
    assert all(step for row in steps for step in row), "an empty step shows an edit"
    return [[{"Item": item, "Time": str(at)} for at, step in enumerate(row) for item in step] for row in steps]
