"""Table 1 of Cheng and Pan (2014) over several seeds, with a paired test, and again with longer rules.

    python benchmarks/emo_table.py [--seeds 10] [--scenarios pairs,rules] [--mutation 0.1] [--data ../shared]

Both methods get the same secrets and seeds. A row's p is Wilcoxon's signed-rank test on side effects, two-sided,
paired by seed and corrected by Holm's method within its table. A table's p pairs the scenarios' means.
"""

import argparse
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from printing import print_head, print_row
from scipy.stats import wilcoxon
from workloads import Scenario, scenarios, yardstick

import unmine
from unmine.model.arrays import Floats

EXPOSED, LOST, GHOST, ADDED, SECONDS = range(5)


def measure(scenario: Scenario, seeds: int, mutation: float) -> Floats:
    """Figures by method (emo-add-item, 1a), seed and column. A release that is refused stops the benchmark."""
    source = unmine.read(scenario.data)

    def run(seed: int, **method: Any) -> list[float | None]:
        start = time.perf_counter()
        audit = unmine.hide(source, scenario.secrets, seed=seed, **method, **scenario.options).audit
        return [audit.exposed, audit.lost, audit.ghost, audit.items_added, time.perf_counter() - start]

    run(0, method="emo-add-item", generations=2)  # Loads the kernels.
    methods: list[dict[str, Any]] = [{"method": "emo-add-item", "mutation": mutation}, {"method": "1a"}]
    return np.array([[run(seed, **method) for seed in range(seeds)] for method in methods], float)


def paired_p(differences: Floats) -> float:
    return float(wilcoxon(differences[differences != 0]).pvalue) if differences.any() else 1.0


def holm(values: Sequence[float]) -> Floats:
    order = np.argsort(values)
    corrected = np.maximum.accumulate(np.take(values, order) * np.arange(len(values), 0, -1)).clip(max=1)
    return corrected[np.argsort(order)]


def print_table(names: list[str], figures: Floats, unit: float) -> None:
    effects = figures[..., LOST] + figures[..., GHOST]
    gains = effects[:, 1] - effects[:, 0]
    print_head(
        *("Scenario", "emo-add-item (exposed, lost, ghost)", "1a", "Better, equal, worse", "p"),
        *("Items added", "1a's", "Slowest run, yardsticks"),
    )
    for name, runs, gain, p in zip(names, figures, gains, holm([paired_p(gain) for gain in gains]), strict=True):
        means = runs.mean(axis=1)
        print_row(
            name,
            *(f"{mean[EXPOSED]:g}, {mean[LOST]:.1f}, {mean[GHOST]:.1f}" for mean in means),
            f"{(gain > 0).sum()}, {(gain == 0).sum()}, {(gain < 0).sum()}",
            f"{p:.3f}",
            *(f"{mean[ADDED]:,.0f}" for mean in means),
            f"{runs[0, :, SECONDS].max() / unit:.1f}",
        )
    ours, theirs = effects.mean(axis=2).sum(axis=0)
    print(f"\nMean side effects in sum: {ours:,.1f} against {theirs:,.1f}, p = {paired_p(gains.mean(axis=1)):.4f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--scenarios", default="pairs,rules", help="parts of names, one for each table")
    parser.add_argument("--mutation", type=float, default=0.1)
    parser.add_argument("--jobs", type=int, help="scenarios at once (default: one a core)")
    args = parser.parse_args()
    unit = yardstick(args.data)
    print(f"A yardstick is {unit:.2f} s.")
    with ProcessPoolExecutor(args.jobs) as pool:
        for part in args.scenarios.split(","):
            chosen = [scenario for scenario in scenarios(args.data, [part]) if scenario.kind == "rules"]
            figures = pool.map(partial(measure, seeds=args.seeds, mutation=args.mutation), chosen)
            print_table([scenario.name for scenario in chosen], np.array(list(figures)), unit)


if __name__ == "__main__":
    main()
