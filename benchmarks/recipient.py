"""How many secrets does a recipient find by ranking the release's negative border by count?

The recipient knows the threshold, the number of secrets and their lengths, and guesses that many itemsets from the
top. Ties are broken at random, so the figure is an expectation. Nothing here is timed.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from printing import print_head
from workloads import Scenario, scenarios

import unmine


def found_share(release: Path, secrets: set[frozenset[str]], min_count: int) -> float:
    lengths = [len(secret) for secret in secrets]
    patterns = unmine.mine(release, min_count=min_count, max_length=max(lengths), borders=True)
    border = patterns.borders["negative_border"]
    border = border.take(np.flatnonzero(np.isin(border.sets.lengths, lengths)))
    if not len(border):
        return 0.0
    guesses = min(len(secrets), len(border))
    last = np.sort(border.counts)[-guesses]
    sure, tied = (border.take(np.flatnonzero(chosen)) for chosen in (border.counts > last, border.counts == last))
    sure_hits, tied_hits = (sum(frozenset(each.items) in secrets for each in part) for part in (sure, tied))
    return (sure_hits + tied_hits * (guesses - len(sure)) / len(tied)) / len(secrets)


def attack(scenario: Scenario, margin: str, seed: int, effort: str) -> tuple[float, int]:
    """The share of the secrets found in one release, and its side effects."""
    secrets, min_count = scenario.secrets, scenario.min_count
    result = unmine.hide(scenario.data, secrets, min_count=min_count, margin=margin, seed=seed, effort=effort)
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder, "release.dat")
        result.write(release)
        itemsets = {frozenset(line.split()) for line in secrets.read_text().splitlines()}
        return found_share(release, itemsets, min_count), result.audit.side_effects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="scenarios; by default, all those of itemsets")
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--margins", default="0,10%", help="the default margin is 10%%")
    parser.add_argument("--seeds", type=int, default=3, help="releases for each margin above 0")
    parser.add_argument("--effort", default="fast")
    options = parser.parse_args()
    margins = options.margins.split(",")
    print_head("Scenario", *(title for margin in margins for title in (f"Found, margin {margin}", "Side effects")))
    rows = []
    for scenario in scenarios(options.data):
        if scenario.kind != "itemsets" or (options.names and scenario.name not in options.names):
            continue
        cells = []
        for margin in margins:
            seeds = range(1 if margin == "0" else options.seeds)
            runs = [attack(scenario, margin, seed, options.effort) for seed in seeds]
            cells.append([mean(figures) for figures in zip(*runs, strict=True)])
        rows.append(cells)
        print(f"| {scenario.name} |", *(f"{found:.0%} | {effects:,.0f} |" for found, effects in cells), flush=True)
    print("| **Mean** |", *(f"**{found:.0%}** | |" for found in np.mean(rows, axis=0)[:, 0]))


if __name__ == "__main__":
    main()
