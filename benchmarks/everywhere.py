"""Every command, method, layout and kind of secret, through the command line, Python, the workbench and Spark.

The inputs are generated, and kernels are compiled beforehand. The command line's times include starting Python. The
workbench's run from the button to the answer, and its `hide` always writes the report. Python's are those of calls in a
running program. Every time includes reading the file and, for `hide`, writing and checking the release.

The layouts are timed with a quick search, and the kinds of secret with the defaults. Two parts run only if they are
named: `spark`, whose commands each start Java, and `targets`, whose jobs have sizes of their own.
"""

import argparse
import compileall
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil
from inputs import ITEMSETS, LONG, Inputs
from printing import print_head, print_row

import unmine
from unmine.methods.registry import all_methods

UNMINE = [sys.executable, "-m", "unmine"]
MINING = {"support": "2%", "confidence": "50%"}
RULES = {**MINING, "secrets": ["p0 ==> p1", "p4, p5 ==> p6"]}
PATHS = {"support": "2%", "secrets": ["p0 >> p2", "p4 >> p7"], **LONG, "order": "time"}
VALUES = {"support": "5%", "secrets": ["c0=v0, c1=v0", "c2=v1, c3=v0"], "blank": True}
TABLE = {"layout": "table"}
QUICK = {"margin": "10%", "effort": "fast"}
TASKS = {"inspect": "read", "mine": "mine", "hide": "hide", "verify": "verify", "compare": "compare"}
FILES = ("original", "sent")
WAYS = ("command", "python", "workbench")
WARM_UP = 200
"""Each job is first run on so many baskets, which compiles its kernels."""
Call = Callable[[], object]


class Job(NamedTuple):
    title: str
    file: str | None
    options: dict[str, Any]
    command: str = "hide"
    size: int | None = None

    @property
    def output(self) -> str | None:
        outputs = {"hide": f"out-{self.file}", "mine": "patterns.txt", "compare": "results", "init": "job.toml"}
        return outputs.get(self.command)


class FailedError(Exception):
    """What to show in the place of a time."""


def commands() -> Iterator[Job]:
    yield Job("`methods`", None, {}, "methods")
    yield Job("`serve`, to its page", None, {}, "serve")
    yield Job("`inspect`", "baskets.csv", {}, "inspect")
    yield Job("`init`", "baskets.csv", ITEMSETS, "init")
    yield Job("`mine`", "baskets.csv", MINING, "mine")
    for kind in ("closed", "maximal", "borders"):
        yield Job(f"`mine --{kind}`", "baskets.csv", {"support": "2%", kind: True}, "mine")
    yield Job("`verify --original`", "release.csv", ITEMSETS | {"original": "baskets.csv"}, "verify")
    yield Job("`compare`, two methods", "baskets.csv", ITEMSETS | {"methods": ["max-min-1", "max-accuracy"]}, "compare")
    yield Job("`hide --report`", "baskets.csv", ITEMSETS | QUICK | {"report": "report.html"})


def methods() -> Iterator[Job]:
    for method in all_methods():
        file, secrets = {"itemsets": ("baskets.csv", ITEMSETS), "rules": ("baskets.csv", RULES)}.get(
            method.hides[0], ("clicks.csv", PATHS)
        )
        file = "onehot.csv" if "blocks cells" in method.edits else file
        yield Job(method.name, file, secrets | {"method": method.name, "margin": "10%"})


def layouts() -> Iterator[Job]:
    for title, file, options in (
        ("Baskets, gzipped", "baskets.csv.gz", ITEMSETS),
        ("Long CSV", "long.csv", ITEMSETS | LONG),
        ("Long Parquet", "long.parquet", ITEMSETS | LONG),
        ("Long JSON lines", "long.jsonl", ITEMSETS | LONG),
        ("Long xlsx", "long.xlsx", ITEMSETS | LONG),
        ("Long SQLite", "long.db", ITEMSETS | LONG),
        ("One-hot CSV", "onehot.csv", ITEMSETS),
        ("Table CSV", "table.csv", VALUES | TABLE),
        ("Table ARFF", "table.arff", VALUES),
        ("SPMF sequences", "clicks.txt", {"support": "2%", "secrets": ["0 >> 2", "4 >> 7"]}),
    ):
        yield Job(title, file, options | QUICK)


def secrets() -> Iterator[Job]:
    yield Job("Itemsets", "baskets.csv", ITEMSETS)
    yield Job("Rules", "baskets.csv", RULES)
    yield Job("Links", "baskets.csv", {"secrets": ["p0 ~ p1", "p9 ~ p10"]})
    yield Job("A policy", "baskets.csv", {"secrets": ["p0 ~ *"], "allow_move": True})
    yield Job("A class", "table.csv", TABLE | {"secrets": ["c0=v0 ~ c7=v0"], "allow_move": True})
    yield Job("Paths", "clicks.csv", PATHS)
    yield Job("Itemsets, `--sent`", "long.csv", ITEMSETS | LONG | {"sent": "sent.csv"})


def spark() -> Iterator[Job]:
    local = LONG | {"spark": "local[*]"}
    yield Job("`mine`", "folder", MINING | local, "mine")
    yield Job("Itemsets", "folder", ITEMSETS | local)
    yield Job("Rules", "folder", RULES | local)
    yield Job("Links", "folder", {"secrets": ["p0 ~ p1", "p9 ~ p10"]} | local)


def targets() -> Iterator[Job]:
    for title, margin in (("", {}), (", `--margin 10%`", {"margin": "10%"})):
        yield Job(f"xlsx of 320,000 rows{title}", "long.xlsx", ITEMSETS | LONG | margin, size=50_000)
        yield Job(f"The same as CSV{title}", "long.csv", ITEMSETS | LONG | margin, size=50_000)
    yield Job("An item alone in 90% of 100,000", "lone.csv", {"secrets": ["bag"], "support": "1%"}, size=100_000)


PARTS = {part.__name__: part for part in (commands, methods, layouts, secrets, spark, targets)}


@contextmanager
def workbench() -> Iterator[httpx.Client]:
    with subprocess.Popen([*UNMINE, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().split()[-1], trust_env=False, timeout=60) as client:
                client.get("").raise_for_status()
                yield client
        finally:
            server.terminate()


def command_line(job: Job, stack: ExitStack) -> Call:
    arguments = [job.command, *filter(None, [job.file])]
    for name, value in job.options.items():
        flag = "--secret" if name == "secrets" else f"--{name.replace('_', '-')}"
        for each in value if isinstance(value, list) else [value]:
            arguments += [flag] if each is True else [flag, each]
    arguments += ["-o", job.output, "--force"] if job.output else []

    def call() -> None:
        if (done := subprocess.run([*UNMINE, *arguments], capture_output=True, text=True)).returncode:
            print(f"{job.title}: {done.stderr}", file=sys.stderr)
            raise FailedError(f"exit {done.returncode}")

    return (lambda: stack.enter_context(workbench())) if job.command == "serve" else call


def in_python(job: Job) -> Call | None:
    options = {name: value for name, value in job.options.items() if name != "report"}

    def hide() -> None:
        result = unmine.hide(job.file, **options)
        result.write(job.output, force=True)
        if "report" in job.options:
            unmine.write_report(result, job.options["report"], force=True)

    return {
        "inspect": lambda: unmine.read(job.file).describe(),
        "mine": lambda: unmine.mine(job.file, **options),
        "verify": lambda: unmine.verify(job.file, **options),
        "compare": lambda: unmine.compare(job.file, output=job.output, force=True, **options),
        "hide": hide,
    }.get(job.command)


def in_workbench(job: Job, client: httpx.Client, stack: ExitStack) -> Call | None:
    """Uploads the files and fills in the form. The call that is returned presses the button."""
    if job.command not in TASKS or job.options.keys() & {"closed", "maximal", "borders", "spark"}:
        return None
    task = TASKS[job.command]

    def typed(value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else "yes" if value is True else value

    def call() -> None:
        client.post(f"jobs/{task}", params={"revision": revision}).raise_for_status()
        while (state := client.get("state").json()["jobs"][task])["status"] == "running":
            time.sleep(0.02)
        if state["status"] != "done":
            print(f"{job.title}: {state}", file=sys.stderr)
            raise FailedError("failed")

    files = {"data": job.file} | {f"files/{role}": job.options[role] for role in FILES if role in job.options}
    for address, name in files.items():
        client.put(address, params={"name": name}, content=Path(name).read_bytes()).raise_for_status()
    form = {name: typed(value) for name, value in job.options.items() if name not in (*FILES, "report")}
    client.patch("form", json={"form": form}).raise_for_status()
    revision = client.delete("jobs/read").json()["revision"]  # A change starts a preview, which would share the cores.
    for address in ("files/sent", f"jobs/{task}"):
        stack.callback(client.delete, address)
    return call


def cpu_seconds() -> float:
    """Of this process and all that it started."""
    total = sum(os.times()[2:4]) + time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:4])
    return total


def timed(call: Call | None, clock: Callable[[], float], cap: float) -> str:
    def stop(*_: object) -> None:
        raise FailedError(f"over {cap:g}")

    if call is None:
        return ""
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, cap)
    try:
        start = clock()
        call()
        return f"{clock() - start:.2f}"
    except FailedError as error:
        return str(error)
    except unmine.UnmineError as error:
        print(error, file=sys.stderr)
        return "failed"
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def enter(job: Job, inputs: Inputs) -> None:
    for name in filter(None, [job.file, *map(job.options.get, FILES)]):
        inputs.make(name)
    os.chdir(inputs.folder)
    if "spark" in job.options:  # `--force` replaces no folder.
        shutil.rmtree(job.output, ignore_errors=True)


def cells(job: Job, inputs: Inputs, client: httpx.Client | None, options: argparse.Namespace) -> Iterator[str]:
    for way in options.ways:
        enter(job, inputs)
        with ExitStack() as stack:
            if way == "workbench":
                call = in_workbench(job, client, stack)
            else:
                call = in_python(job) if way == "python" else command_line(job, stack)
            yield timed(call, cpu_seconds if options.cpu else time.perf_counter, options.cap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS)[:-2])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 50_000], help="the baskets in each input")
    parser.add_argument("--only", nargs="+", default=[""], help="run only the jobs whose title holds one of these")
    parser.add_argument("--cap", type=float, default=60, help="seconds after which a job is stopped")
    parser.add_argument("--cpu", action="store_true", help="show CPU seconds, which miss the Java of a Spark command")
    parser.add_argument("--folder", type=Path, help="where to keep the inputs for another run")
    options, started = parser.parse_args(), time.perf_counter()
    compileall.compile_dir(Path(unmine.__file__).parent, quiet=1)
    with ExitStack() as stack:
        root = (options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        root.mkdir(exist_ok=True)
        client = stack.enter_context(workbench()) if "workbench" in options.ways else None
        inputs = cache(partial(Inputs, root))
        for part in options.parts:
            sizes = [None] if part == "targets" else options.sizes
            heads = [way.title() + (f", {size:,}" if size else "") for size in sizes for way in options.ways]
            print_head(f"{part.title()}, seconds", *heads)
            for job in (job for job in PARTS[part]() if any(word in job.title for word in options.only)):
                enter(job, inputs(WARM_UP))
                timed(in_python(job), time.perf_counter, 0)
                row = []
                for size in sizes if job.file else sizes[:1]:
                    row += cells(job, inputs(size or job.size), client, options)
                print_row(job.title, *row, *[""] * (len(heads) - len(row)))
    print(f"\nThe run took {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main()
