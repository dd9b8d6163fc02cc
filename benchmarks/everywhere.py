"""Every command, method and layout, through the command line, Python and the workbench, on a tiny and a larger input.

The inputs are generated here, and no method was tuned on them. Kernels are compiled beforehand. The command line's
times include starting Python; so do the workbench's, as each of its jobs is a process, and its `hide` always writes
the report. Python's are those of calls in a running program. Every time includes reading the file.
"""

import argparse
import compileall
import csv
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import polars as pl
import psutil
import xlsxwriter

import unmine
from unmine.methods.registry import all_methods

UNMINE = [sys.executable, "-m", "unmine"]
ITEMS, HABITS, COLUMNS = 120, 30, 8
MINING = {"support": "2%", "confidence": "50%"}
ITEMSETS = {"support": "2%", "secrets": ["p0, p1", "p4, p5, p6", "p9, p10"]}
RULES = {**MINING, "secrets": ["p0 ==> p1", "p4, p5 ==> p6"]}
VALUES = {"support": "5%", "secrets": ["c0=v0, c1=v0", "c2=v1, c3=v0"], "blank": True}
LONG = {"basket": "id", "item": "item"}
TASKS = {"inspect": "read", "mine": "mine", "hide": "hide", "compare": "compare"}


class Job(NamedTuple):
    title: str
    command: str
    file: str | None
    options: dict[str, Any]


class FailedError(Exception):
    """What to show in the place of a time."""


def jobs() -> Iterator[Job]:
    yield Job("`methods`", "methods", None, {})
    yield Job("`inspect`", "inspect", "baskets.csv", {})
    yield Job("`mine`", "mine", "baskets.csv", MINING)
    for kind in ("closed", "maximal", "borders"):
        yield Job(f"`mine --{kind}`", "mine", "baskets.csv", {"support": "2%", kind: True})
    yield Job("`verify --original`", "verify", "release.csv", ITEMSETS | {"original": "baskets.csv"})
    yield Job("`compare`, two methods", "compare", "baskets.csv", ITEMSETS | {"methods": ["max-min-1", "max-accuracy"]})
    yield Job("`hide --report`", "hide", "baskets.csv", ITEMSETS | {"report": "report.html"})
    for method in all_methods():
        for kind in method.hides:
            secrets = ITEMSETS if kind == "itemsets" else RULES
            file = "onehot.csv" if "blocks cells" in method.edits else "baskets.csv"
            yield Job(f"`hide`, {method.name}, {kind}", "hide", file, secrets | {"method": method.name})
    for title, file, options in (
        ("gzipped baskets", "baskets.csv.gz", ITEMSETS),
        ("long CSV", "long.csv", ITEMSETS | LONG),
        ("long Parquet", "long.parquet", ITEMSETS | LONG),
        ("long xlsx, with dates", "long.xlsx", ITEMSETS | LONG),
        ("one-hot CSV", "onehot.csv", ITEMSETS),
        ("table CSV", "table.csv", VALUES | {"layout": "table"}),
        ("table ARFF", "table.arff", VALUES),
        ("table xlsx", "table.xlsx", VALUES | {"layout": "table"}),
    ):
        yield Job(f"`hide`, {title}", "hide", file, options)


def write_rows(name: str, rows: Any, preamble: str = "") -> None:
    with Path(name).open("w", newline="") as file:
        file.write(preamble)
        csv.writer(file).writerows(rows)


def make_shop(size: int, rng: np.random.Generator) -> None:
    """Stray purchases, and habits: runs of four items that are mostly bought together."""
    held = rng.random((size, ITEMS)) < rng.permutation(0.2 / np.arange(1, ITEMS + 1) ** 0.8)
    habits = rng.random((size, HABITS)) < 0.06 / np.arange(1, HABITS + 1) ** 0.2
    held |= habits.repeat(4, axis=1) & (rng.random((size, ITEMS)) < 0.85)
    held[np.arange(size), rng.integers(ITEMS, size=size)] = True
    names = np.array([f"p{item}" for item in range(ITEMS)])
    write_rows("baskets.csv", (names[row] for row in held))
    Path("baskets.csv.gz").write_bytes(gzip.compress(Path("baskets.csv").read_bytes()))
    pl.DataFrame(held.astype(np.int8), schema=names.tolist(), orient="row").write_csv("onehot.csv")
    rows, items = held.nonzero()
    long = pl.DataFrame({"id": rows + 1000, "item": names[items], "quantity": rng.integers(1, 5, len(rows))})
    long.write_csv("long.csv")
    long.write_parquet("long.parquet")
    long.with_columns(day=pl.from_epoch(pl.col("id") // 100 + 20_000, "d")).write_excel("long.xlsx")
    unmine.hide("baskets.csv", method="max-min-1", **ITEMSETS).write("release.csv")


def make_table(size: int, rng: np.random.Generator) -> None:
    values, names = [f"v{value}" for value in range(6)], [f"c{column}" for column in range(COLUMNS)]
    rows = rng.choice(values, (size, COLUMNS), p=[0.3, 0.25, 0.15, 0.1, 0.1, 0.1]).tolist()
    write_rows("table.csv", [names, *rows])
    attributes = "".join(f"@attribute {name} {{{','.join(values)}}}\n" for name in names)
    write_rows("table.arff", rows, f"@relation table\n{attributes}@data\n")
    with xlsxwriter.Workbook("table.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([names, *rows]):
            sheet.write_row(place, 0, row)


def output_of(job: Job) -> str | None:
    return {"hide": f"out-{job.file}", "mine": "patterns.txt", "compare": "results"}.get(job.command)


def command_line(job: Job, cap: float) -> Callable[[], object]:
    arguments = [job.command, *filter(None, [job.file])]
    for name, value in job.options.items():
        flag = "--secret" if name == "secrets" else f"--{name}"
        for each in value if isinstance(value, list) else [value]:
            arguments += [flag] if each is True else [flag, each]
    if output := output_of(job):
        arguments += ["-o", output, "--force"]

    def call() -> None:
        try:
            done = subprocess.run([*UNMINE, *arguments], capture_output=True, text=True, timeout=cap)
        except subprocess.TimeoutExpired:
            raise FailedError(f"over {cap:g}") from None
        if done.returncode:
            print(f"{job.title}: {done.stderr}", file=sys.stderr)
            raise FailedError(f"exit {done.returncode}")

    return call


def in_python(job: Job) -> Callable[[], object] | None:
    options = {name: value for name, value in job.options.items() if name != "report"}

    def hide() -> None:
        result = unmine.hide(job.file, **options)
        result.write(output_of(job), force=True)
        if "report" in job.options:
            unmine.write_report(result, job.options["report"], force=True)

    return {
        "inspect": lambda: unmine.read(job.file).describe(),
        "mine": lambda: unmine.mine(job.file, **options),
        "verify": lambda: unmine.verify(job.file, **options),
        "compare": lambda: unmine.compare(job.file, output=output_of(job), force=True, **options),
        "hide": hide,
    }.get(job.command)


def in_workbench(job: Job, client: httpx.Client) -> Callable[[], object] | None:
    """Uploads the file and fills in the form. The call that is returned presses the button."""
    if job.command not in TASKS or job.options.keys() & {"closed", "maximal", "borders"}:
        return None
    task = TASKS[job.command]

    def finished(task: str) -> dict[str, Any]:
        while (state := client.get("state").json()["jobs"][task])["status"] == "running":
            time.sleep(0.02)
        return state

    def call() -> None:
        client.post(f"jobs/{task}").raise_for_status()
        if (state := finished(task))["status"] != "done":
            print(f"{job.title}: {state}", file=sys.stderr)
            raise FailedError("failed")

    def typed(value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else "yes" if value is True else value

    client.put("data", params={"name": job.file}, content=Path(job.file).read_bytes()).raise_for_status()
    client.delete("jobs/read")  # An upload starts a preview, which would share the cores.
    client.patch("form", json={name: typed(value) for name, value in job.options.items()}).raise_for_status()
    return call


@contextmanager
def workbench() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with psutil.Popen([*UNMINE, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().split()[-1], trust_env=False, timeout=60) as client:
                yield client, server
        finally:
            server.terminate()


def timed(call: Callable[[], object] | None, clock: Callable[[], float]) -> str:
    if call is None:
        return ""
    start = clock()
    try:
        call()
    except (FailedError, unmine.UnmineError) as error:
        return str(error)
    return f"{clock() - start:.2f}"


def cells(job: Job, client: httpx.Client, server: psutil.Process, options: argparse.Namespace) -> list[str]:
    own, servers = (lambda: sum(os.times()[:4])), (lambda: sum(server.cpu_times()[2:4]))
    if not options.cpu:
        own = servers = time.perf_counter
    first = timed(command_line(job, options.cap), own)
    if not first[0].isdigit():  # The other two cannot be capped.
        return [first, "not run", "not run"]
    return [first, timed(in_python(job), own), timed(in_workbench(job, client), servers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 50_000], help="the baskets in each input")
    parser.add_argument("--cap", type=float, default=30, help="seconds after which a command is stopped")
    parser.add_argument("--only", default="", help="run only the jobs whose title holds this")
    parser.add_argument("--cpu", action="store_true", help="show CPU seconds, for a busy machine")
    options = parser.parse_args()
    compileall.compile_dir(Path(unmine.__file__).parent, quiet=1)
    ways = [f"{way}, {size:,}" for size in options.sizes for way in ("Command", "Python", "Workbench")]
    print(f"| Seconds, by number of baskets | {' | '.join(ways)} |\n|---|{'--:|' * len(ways)}")
    with tempfile.TemporaryDirectory() as root, workbench() as (client, server):
        folders = [tempfile.mkdtemp(dir=root) for _ in options.sizes]
        for folder, size in zip(folders, options.sizes, strict=True):
            os.chdir(folder)
            make_shop(size, np.random.default_rng(size))
            make_table(size, np.random.default_rng(size))
        for job in (job for job in jobs() if options.only in job.title):
            os.chdir(folders[0])
            with suppress(unmine.UnmineError):  # Compiles the job's kernels. A failure shows in the table.
                (in_python(job) or list)()
            row = []
            for folder in folders:
                os.chdir(folder)
                row += cells(job, client, server, options)
            print(f"| {job.title} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
