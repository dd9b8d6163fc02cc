"""Start-up: `unmine --help`, and the job of `make demo` on its first run, which compiles kernels, and when warm."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import unmine

PACKAGE = Path(unmine.__file__).parent
DEMO = ["hide", PACKAGE / "example/shop.csv", "--secrets", PACKAGE / "example/secrets.txt"]
DEMO += ["--support", "2%", "--confidence", "50%", "-o", "release.csv", "--force"]


def measure(arguments: list[str | Path], folder: str) -> tuple[float, float, bool]:
    """Wall seconds, CPU seconds, and whether it said that it was compiling."""
    command, environment = [sys.executable, "-m", "unmine", *arguments], os.environ | {"NUMBA_CACHE_DIR": folder}
    before, start = os.times(), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True)
    seconds, after = time.perf_counter() - start, os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, used, "compiling" in done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="warm runs, of which the median is shown")
    repeats = parser.parse_args().repeats
    compileall.compile_dir(PACKAGE, quiet=1)
    print("| Command | Wall (s) | CPU (s) | Says that it compiles |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, arguments, runs in (
            ("`unmine --help`", ["--help"], repeats),
            ("The demo job, first run", DEMO, 1),
            ("The demo job, warm", DEMO, repeats),
        ):
            wall, used, compiled = zip(*(measure(arguments, folder) for _ in range(runs)), strict=True)
            print(f"| {title} | {median(wall):.2f} | {median(used):.2f} | {'yes' if any(compiled) else 'no'} |")


if __name__ == "__main__":
    main()
