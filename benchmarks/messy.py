"""Hide a secret in generated messy exports, and judge each release with a detector that shares no code with unmine.

Exits with 1 on a false verdict, a release that shows its edits or has damaged cells, or if a tenth of the jobs stop.
`--first SEED --jobs 1` runs one job again. Nothing here is timed.
"""

import argparse
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from printing import print_head, print_row

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.messy.judge import OUTCOMES, run


def outcome(seed: int) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            result, form = run(seed, Path(folder))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    if result != "released":
        print(f"seed {seed}: {result}, {form}", file=sys.stderr)
    return result, form


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0, help="the first job's seed")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    with ProcessPoolExecutor(given.workers) as pool:
        seeds = range(given.first, given.first + given.jobs)
        tally = Counter(result for result, _ in pool.map(outcome, seeds, chunksize=20))
    print_head("Jobs", "Released", "Stopped", "False verdicts", "Leaks", "Damaged")
    print_row(f"{given.jobs:,}", *(f"{tally[each]:,}" for each in OUTCOMES))
    return int(tally["released"] + tally["stopped"] < given.jobs or 10 * tally["stopped"] >= given.jobs)


if __name__ == "__main__":
    sys.exit(main())
