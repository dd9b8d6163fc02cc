"""Run generated jobs, and judge each from its written file with code that shares nothing with unmine.

Most combine the kinds of secret, edit, view and source. The others try every method and basket layout on exact
boundaries, and check each figure of the audit. Exits with 1 if a secret can be had from a release, `verify` or a figure
is wrong, or a job fails without a message. `--first SEED --jobs 1` runs one job again, and shows its traceback.
"""

import argparse
import math
import os
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from printing import print_head, print_row

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.combined import jobs
from tests.combined.judge import RefusedError, judge
from tests.job import generated

OUTCOMES = ("released", "unchanged", "refused", "faults")
EXACT_EVERY = 4
"""One seed in so many is a job on exact boundaries."""


class Outcome(NamedTuple):
    traits: dict[str, list[str]]
    kind: str
    reason: str
    seconds: float


def outcome(seed: int, verbose: bool) -> Outcome:
    start, reason = time.process_time(), ""
    with tempfile.TemporaryDirectory() as folder:
        try:
            if seed % EXACT_EVERY:
                traits = (job := jobs.generate(seed)).traits
                kind = "released" if judge(job, Path(folder)) else "unchanged"
            else:
                exact = generated.generate(seed)
                traits = {"Layout": [exact.shape], "Method": [exact.method]}
                kind = "released" if generated.judge(exact, Path(folder)) else "refused"
                reason = "The method cannot make such a release, as its page says"
        except RefusedError as error:
            kind, reason = "refused", str(error).replace(folder, "")
        except Exception as error:
            kind = "faults"
            print(f"seed {seed}: {traceback.format_exc() if verbose else repr(error)[:400]}", file=sys.stderr)
    return Outcome(traits, kind, reason * (kind == "refused"), time.process_time() - start)


def print_total(results: list[Outcome]) -> None:
    total, mean = Counter(each.kind for each in results), sum(each.seconds for each in results) / len(results)
    counts = ", ".join(f"{total[each]:,} {each}" for each in OUTCOMES)
    print(f"{len(results):,} jobs: {counts}; {1000 * mean:.0f} ms of CPU each", flush=True)


def print_tables(results: list[Outcome], first: int) -> None:
    for title in dict.fromkeys(title for each in results for title in each.traits):
        print_head(title, "Released and checked", "Needed no edit", "Refused", "Faults", "CPU ms a job")
        for name in sorted({name for each in results for name in each.traits.get(title, ())}):
            own = [each for each in results if name in each.traits.get(title, ())]
            counts = (f"{sum(each.kind == kind for each in own):,}" for kind in OUTCOMES)
            print_row(name, *counts, f"{1000 * sum(each.seconds for each in own) / len(own):.0f}")
    alike: dict[str, list[int]] = {}
    for seed, each in enumerate(results, first):
        if each.reason:  # Names and numbers differ, but a message's longer words do not.
            alike.setdefault(" ".join(re.findall(r"(?<!\S)[a-z-]{6,}", each.reason)[:4]), []).append(seed)
    print_head("Refusal, by its first example", "Jobs", "Seed")
    for seeds in sorted(alike.values(), key=len, reverse=True):
        print_row(results[seeds[0] - first].reason[:200], f"{len(seeds):,}", str(seeds[0]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first job's seed")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--every", type=int, default=500, help="print the totals so far after so many jobs")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after so long, with the tables so far")
    options, results = parser.parse_args(), []
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")  # The jobs are too small to gain by threads.
    seeds, deadline = range(options.first, options.first + options.jobs), time.monotonic() + options.seconds
    with ProcessPoolExecutor(options.processes) as pool:
        for each in pool.map(partial(outcome, verbose=options.jobs == 1), seeds, chunksize=5):
            results.append(each)
            if time.monotonic() > deadline:
                pool.shutdown(cancel_futures=True)
                break
            if len(results) % options.every == 0:
                print_total(results)
    print_tables(results, options.first)
    print()
    print_total(results)
    return int(any(each.kind == "faults" for each in results))


if __name__ == "__main__":
    sys.exit(main())
