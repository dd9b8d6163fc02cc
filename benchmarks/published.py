"""Published methods beside the old toolbox's and SPMF's, on every scenario that applies to them.

    python benchmarks/published.py [--methods a,b] [--scenarios PART,PART] [--data ../shared]

The peers' times cover mining, hiding and writing, and are scaled to this machine by the yardstick. Ours are given
twice: warm, in this process, from reading to the checked file; and as a whole `unmine hide` process.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from printing import print_head, print_row
from workloads import Scenario, read_csv, scenarios, yardstick

import unmine
from unmine.methods.registry import find_method

PEERS = {
    "max-accuracy": "Max_Accuracy",
    "coefficient": "Coeff_Max_Accuracy",
    "heuristic-coefficient": "Heuristic_Coeff",
    "border-max-accuracy": "BBMax_Accuracy",
    "max-min-1": "Max_Min_1",
    "max-min-2": "Max_Min_2",
    "weighted-border": "WBA",
    "fhsar": "FHSAR",
}


@dataclass(frozen=True)
class Run:
    effects: int
    warm: float
    whole: float
    peer_effects: int | None
    peer_seconds: float | None


def time_process(method: str, scenario: Scenario, out: Path, limit: float) -> float:
    command = [sys.executable, "-m", "unmine", "hide", str(scenario.data), f"--secrets={scenario.secrets}"]
    command += [f"--{name.replace('_', '-')}={value}" for name, value in scenario.options.items()]
    start = time.perf_counter()
    subprocess.run(
        [*command, f"--method={method}", "-o", out, "--force"], capture_output=True, check=True, timeout=limit
    )
    return time.perf_counter() - start


def time_warm(method: str, scenario: Scenario, out: Path) -> tuple[int, float]:
    start = time.perf_counter()
    result = unmine.hide(scenario.data, scenario.secrets, method=method, **scenario.options)
    result.write(out, force=True)
    return result.audit.side_effects or 0, time.perf_counter() - start


def run_method(method: str, chosen: list[Scenario], args: argparse.Namespace, unit: float, out: Path) -> list[Run]:
    """Print a row a scenario, and return the runs that finished."""
    peers = {
        row["scenario"]: row
        for row in read_csv(args.data / "bench/all_peers.csv")
        if row["algorithm"] == PEERS.get(method) and row["status"] == "ok"
    }
    runs: list[Run] = []
    for scenario in chosen:
        try:
            if not runs:  # Fills the compile cache, and loads the kernels into this process.
                time_process(method, scenario, out, args.limit)
                time_warm(method, scenario, out)
            whole = time_process(method, scenario, out, args.limit)
        except subprocess.SubprocessError as error:
            failure = "timed out" if isinstance(error, subprocess.TimeoutExpired) else "failed"
            print_row(method, scenario.name, failure, *[""] * 4)
            continue
        effects, warm = time_warm(method, scenario, out)
        if peer := peers.get(scenario.name):
            run = Run(effects, warm, whole, int(peer["lost"]) + int(peer["ghost"]), float(peer["yardsticks"]) * unit)
            theirs = f"{run.peer_effects:,}", f"{run.peer_seconds:.2f}"
        else:
            run, theirs = Run(effects, warm, whole, None, None), ("none", "none")
        print_row(method, scenario.name, f"{effects:,}", theirs[0], f"{warm:.2f}", f"{whole:.2f}", theirs[1])
        runs.append(run)
    return runs


def sums(runs: list[Run], unit: float) -> list[object]:
    """The slowest of all our runs, and then sums over those that the peer finished too."""
    slowest = f"{max(run.whole for run in runs) / unit:.1f}" if runs else ""
    if not (both := [run for run in runs if run.peer_seconds is not None]):
        return [slowest, 0, *[""] * 6]
    ours, theirs = sum(run.effects for run in both), sum(run.peer_effects or 0 for run in both)
    warm, whole = sum(run.warm for run in both), sum(run.whole for run in both)
    peer = sum(run.peer_seconds or 0 for run in both)
    speeds = (f"{seconds:.1f} ({peer / seconds:.1f}x)" for seconds in (warm, whole))
    change = f"{ours / theirs - 1:+.0%}" if theirs else ""
    return [slowest, len(both), f"{ours:,}", f"{theirs:,}", change, f"{peer:.1f}", *speeds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--methods", default=",".join(PEERS), help="any in `unmine methods`")
    parser.add_argument("--scenarios", default="", help="parts of names")
    parser.add_argument("--limit", type=float, default=120, help="seconds a run")
    args = parser.parse_args()
    methods = [find_method(name) for name in args.methods.split(",")]
    available, unit, totals = scenarios(args.data, args.scenarios.split(",")), yardstick(args.data), []
    print(f"A yardstick is {unit:.2f} s.")
    print_head("Method", "Scenario", "Side effects", "Peer's", "Warm s", "Process s", "Peer's s")
    with tempfile.TemporaryDirectory() as folder:
        for method in methods:
            chosen = [scenario for scenario in available if scenario.kind in method.hides]
            runs = run_method(method.name, chosen, args, unit, Path(folder) / "release.dat")
            totals.append([method.name, f"{len(runs)} of {len(chosen)}", *sums(runs, unit)])
    print_head(
        *("Method", "Finished", "Slowest process, yardsticks", "Peer finished", "Side effects", "Peer's", "Change"),
        *("Peer's s", "Warm s (speed-up)", "Process s (speed-up)"),
    )
    for total in totals:
        print_row(*total)


if __name__ == "__main__":
    main()
