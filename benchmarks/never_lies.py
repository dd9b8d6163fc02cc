"""Run generated jobs across methods, layouts and exact boundaries, and judge each from its written file.

Exits with 1 if a secret can be mined from a release, an audit figure is wrong, or a job fails without good reason.
`--first SEED --jobs 1` runs one job again. Nothing here is timed.
"""

import argparse
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from printing import print_head, print_row

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.job.generated import generate, judge
from tests.job.shapes import SHAPES

OUTCOMES = ("released", "refused", "faults")


def outcome(seed: int, shapes: list[str]) -> tuple[str, str, str]:
    job = generate(seed, shapes)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return job.method, job.shape, "released" if judge(job, Path(folder)) else "refused"
        except Exception as error:
            print(f"seed {seed}, {job.method}, {job.shape}: {error!r}", file=sys.stderr)
            return job.method, job.shape, "faults"


def print_table(title: str, tally: Counter[tuple[str, str]]) -> None:
    print_head(title, "Released and checked", "Refused", "Faults")
    for name in sorted({name for name, _ in tally}):
        print_row(name, *(f"{tally[name, each]:,}" for each in OUTCOMES))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first job's seed")
    parser.add_argument("--layouts", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.jobs)
    with ProcessPoolExecutor(options.processes) as pool:
        results = list(pool.map(partial(outcome, shapes=options.layouts), seeds, chunksize=20))
    print_table("Method", Counter((method, found) for method, _, found in results))
    print_table("Layout", Counter((shape, found) for _, shape, found in results))
    total = Counter(found for *_, found in results)
    print(f"\n{len(results):,} jobs:", ", ".join(f"{total[each]:,} {each}" for each in OUTCOMES))
    return int(total["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
