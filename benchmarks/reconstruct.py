"""What `reconstruct` keeps and copies, counted from the written file with pyfim.

python benchmarks/reconstruct.py [--scenarios retail-10,bms2-10,mushroom500-5] [--seed N] [--data ../shared]
"""

import argparse
import tempfile
import time
from collections import Counter
from itertools import chain
from pathlib import Path

import fim
from printing import print_head, print_row
from workloads import Scenario, scenarios

import unmine

LONG = 10
Rows = list[frozenset[str]]


def read_rows(path: Path) -> Rows:
    return [frozenset(line.split()) for line in path.read_text().splitlines()]


def frequent(rows: Rows, count: int) -> dict[frozenset[str], int]:
    """The empty row makes pyfim report the items that are in every row."""
    return {frozenset(items): n for items, n in fim.fpgrowth([*map(list, rows), []], supp=-count, report="a")}


def figures(scenario: Scenario, after: Rows) -> list[object]:
    before, secrets = read_rows(scenario.data), read_rows(scenario.secrets)
    old, new = (frequent(rows, scenario.min_count) for rows in (before, after))
    keep = {itemset for itemset in old if not any(secret <= itemset for secret in secrets)}
    lost, ghosts = keep - new.keys(), new.keys() - old.keys()
    counts = new | {itemset: sum(itemset <= row for row in after) for itemset in lost}
    items, copies = Counter(chain(*before)), Counter(before)
    items.subtract(chain(*after))
    sizes = zip(sorted(map(len, before)), sorted(map(len, after)), strict=True)
    return [
        sum(secret in new for secret in secrets),
        *(f"{len(each):,}" for each in (keep, lost, ghosts)),
        f"{(len(lost) + len(ghosts)) / len(keep):.2%}",
        f"{sum(abs(counts[itemset] / old[itemset] - 1) for itemset in keep) / len(keep):.1%}",
        sum(map(abs, items.values())),
        sum(abs(one - other) for one, other in sizes),
        sum(len(row) >= LONG and copies[row] == 1 for row in after),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--scenarios", default="retail-10,bms2-10,mushroom500-5", help="parts of names")
    parser.add_argument("--seed", type=int)
    args = parser.parse_args()
    print_head(
        *("Scenario", "Exposed", "To keep", "Lost", "Ghost", "Share", "Counts off", "Items off", "Sizes off"),
        *("Copied", "Seconds", "CPU seconds"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for scenario in scenarios(args.data, args.scenarios.split(",")):
            start, used, out = time.perf_counter(), time.process_time(), Path(folder) / f"{scenario.name}.dat"
            job = {"method": "reconstruct", "seed": args.seed, **scenario.options}
            unmine.hide(scenario.data, scenario.secrets, **job).write(out)
            times = f"{time.perf_counter() - start:.1f}", f"{time.process_time() - used:.1f}"
            print_row(scenario.name, *figures(scenario, read_rows(out)), *times)


if __name__ == "__main__":
    main()
