"""What the second count, role inference and the last check add to a job on a year of invoices.

Each run is the command in a process of its own. The checks are timed inside it, and set against the rest of its time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

JOB = ["--basket", "InvoiceNo", "--item", "StockCode", "--support", "2%", "-o", "release.parquet", "--force"]
SECRET = "22697, 22699\n"
JOBS = {"Default": [], "`--margin 10% --effort fast`": ["--margin", "10%", "--effort", "fast"]}
CHECKS = ("Second count", "Role inference", "Last check")
TIMES = "times.json"


def run_timed(arguments: list[str]) -> None:
    """Run the command here, and leave each check's seconds in `TIMES`."""
    from unmine.cli import app
    from unmine.io.layouts.grid_dataset import GridDataset

    seconds: Counter[str] = Counter()

    def timed(title: str, check: Callable[..., Any]) -> Callable[..., Any]:
        def run(*given: Any, **options: Any) -> Any:
            start, before = time.perf_counter(), seconds.total()
            result = check(*given, **options)
            inner = seconds.total() - before  # The second count asks for the roles.
            seconds[title] += time.perf_counter() - start - inner
            Path(TIMES).write_text(json.dumps(seconds))  # The command exits without returning.
            return result

        return run

    GridDataset.check_releasable = timed(CHECKS[0], GridDataset.check_releasable)
    GridDataset.schema.func = timed(CHECKS[1], GridDataset.schema.func)
    GridDataset.check_release = timed(CHECKS[2], GridDataset.check_release)
    sys.argv[1:] = arguments
    app.main()


def measure(arguments: list[str], folder: Path) -> list[float]:
    """The seconds of the job and of each check, and the share that the checks add."""
    start = time.perf_counter()
    command = [sys.executable, Path(__file__).resolve(), "hide", *arguments]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    total, checks = time.perf_counter() - start, json.loads((folder / TIMES).read_text())
    return [total, *(checks[title] for title in CHECKS), sum(checks.values()) / (total - sum(checks.values()))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--repeats", type=int, default=5, help="warm runs, of which the median is shown")
    given = parser.parse_args()
    job = [str(given.data.resolve() / "files/online_retail_year.parquet"), "--secrets", "secrets.txt", *JOB]
    print(f"| Job | Wall (s) | {' (s) | '.join(CHECKS)} (s) | Added |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "secrets.txt").write_text(SECRET)
        for title, options in JOBS.items():
            # The first run may compile kernels.
            runs = [measure([*job, *options], Path(name)) for _ in range(given.repeats + 1)][1:]
            *seconds, added = map(median, zip(*runs, strict=True))
            print(f"| {title} | {' | '.join(f'{each:.2f}' for each in seconds)} | {added:.0%} |")


if __name__ == "__main__":
    run_timed(sys.argv[1:]) if sys.argv[1:2] == ["hide"] else main()
