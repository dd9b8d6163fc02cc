"""The scenarios that lose most: by removal, with moves and with additions, and the bound on removal.

    python benchmarks/hard.py [SCENARIO ...] [--effort normal] [--fresh SEED] [--data ../shared]

Each cell has the side effects, the lines edited, the secrets that stand out to the audit, and the seconds in process.
With `--fresh`, as many other secrets are drawn in place of each scenario's own.
"""

import argparse
import csv
import random
import time
from pathlib import Path

import unmine
from unmine.methods.min_loss.bounds.conflict_bound import ConflictBound
from unmine.methods.min_loss.search.restarts import EFFORTS

HARD = ["bms1-10", "bms2-10", "chess-5"]
WAYS = [{}, {"allow_move": True}, {"allow_add": True}]


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def cell(result, seconds):
    assert result.audit.hidden
    edits, standing = result.edits, sum(each.stands_out for each in result.audit.exposure)
    lines = len(edits.removed) + len(edits.invented)
    return f"**{result.audit.side_effects:,}**; {lines:,}; {standing}; {seconds:.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=HARD)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--fresh", type=int)
    args = parser.parse_args()
    with (args.data / "bench" / "scenarios.csv").open(newline="") as file:
        scenarios = {row["name"]: row for row in csv.DictReader(file)}
    print("| Scenario | Removal | `--allow-move` | `--allow-add` | Bound on removal |\n|---|---:|---:|---:|---:|")
    for place, name in enumerate(args.scenarios):
        data = unmine.read(args.data / "data" / f"{scenarios[name]['dataset']}.dat")
        support = f"{scenarios[name]['min_count']}/{len(data.baskets)}"
        secrets = (args.data / "bench" / "sensitive" / f"{name}.txt").read_text().splitlines()
        if args.fresh is not None:
            pool = [each for each in unmine.mine(data, support=support).itemsets if 2 <= len(each.items) <= 4]
            secrets = random.Random(f"{args.fresh} {name}").sample(pool, len(secrets))
        job = {"support": support, "margin": 0, "effort": args.effort}
        for way in WAYS * (not place):  # Loads the kernels.
            unmine.hide(data, secrets, **job | {"effort": "fast" if way else "normal"}, **way)
        runs = [timed(unmine.hide, data, secrets, **job, **way) for way in WAYS]
        removal = runs[0][0]
        _, seconds = timed(ConflictBound(removal.solution.problem).relaxed, EFFORTS[args.effort].relaxed_terms)
        bound = f"{removal.lower_bound:,}; {seconds:.2f} s"
        print(f"| {name} | {' | '.join(cell(*run) for run in runs)} | {bound} |", flush=True)


if __name__ == "__main__":
    main()
