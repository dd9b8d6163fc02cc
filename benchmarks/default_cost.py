"""What the default margin costs on the shared folder's 28 scenarios.

python benchmarks/default_cost.py [--data ../shared] [NAME_PART ...]
"""

import argparse
import csv
from pathlib import Path

from printing import print_head, print_row

import unmine
from unmine.report.wording import caveats


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""])
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    args = parser.parse_args()
    print_head("Scenario", "To keep", "Side effects", "The verdict adds")
    with (args.data / "bench/scenarios.csv").open(newline="") as file:
        scenarios = [each for each in csv.DictReader(file) if any(part in each["name"] for part in args.parts)]
    for each in scenarios:
        data = unmine.read(args.data / f"data/{each['dataset']}.dat")
        audit = unmine.hide(
            data,
            args.data / f"bench/sensitive/{each['name']}.txt",
            support=f"{each['min_count']}/{len(data)}",
            confidence=each["min_confidence"] or None,
            max_length=int(each["max_length"] or 0) or None,
        ).audit
        print_row(each["name"], f"{audit.effects.to_keep:,}", f"{audit.side_effects:,}", "; ".join(caveats(audit)))


if __name__ == "__main__":
    main()
