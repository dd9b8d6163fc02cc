"""Figures for paths: `python benchmarks/paths.py SHARED mining|methods|recipient|scale [SEED ...]`.

mining     The ten settings, pattern for pattern and in seconds, against `rusket` and `effspm` (pip install both).
methods    The paths that each method loses in the ten scenarios.
recipient  What a recipient who shares no code with the audit learns and spots.
scale      A million sessions as a long CSV, and one sequence of 100,000 steps.
"""

# ruff: noqa: B023
import os
import pkgutil
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from printing import print_head, print_row
from workloads import read_csv

import unmine

SETTINGS = {
    "msnbc": (1590, 636),
    "sign": (146, 73),
    "leviathan": (292, 117),
    "kosarak10k": (50, 18),
    "onlineretail": (130, 87),
}
PUBLISHED = ("hh", "dbsh", "sbsh")


def judge(shared: Path) -> Any:
    """The scenarios' own module, with its independent miner."""
    sys.path.insert(0, str(shared / "bench"))
    return pkgutil.resolve_name("sequences")


def quickest(call: Callable[[], object], times: int = 3) -> float:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def text(path: Any) -> str:
    return " >> ".join(", ".join(map(str, step)) for step in path)


def mining(shared: Path, seeds: list[int]) -> None:
    """Each miner starts from a file that suits it, or `rusket` from lists, and ends with its own form of result."""
    import effspm
    import rusket

    other, ratios = judge(shared), []
    print_head("Data", "Count", "Paths", "Same", "unmine, s", "Mining alone", "effspm, s", "rusket, s")
    for name, counts in SETTINGS.items():
        rows = other.read(path := shared / f"data/sequences/{name}.txt")
        data = unmine.read(path)
        flat = [[each if place else -each for step in row for place, each in enumerate(step)] for row in rows]
        singles = [[step[0] for step in row] for row in rows] if all(len(s) == 1 for row in rows for s in row) else None
        with tempfile.NamedTemporaryFile("w") as file:
            file.write("".join(" ".join(map(str, row)) + "\n" for row in flat))
            file.flush()
            for count in counts:
                found = {tuple(tuple(map(int, s)) for s in each.steps) for each in unmine.mine(path, min_count=count)}
                ours = quickest(lambda: unmine.mine(path, min_count=count))
                peers = [quickest(lambda: effspm.HTMiner(file.name, minsup=count))]
                if singles:
                    peers.append(quickest(lambda: rusket.prefixspan(singles, min_support=count)))
                ratios.append(min(peers) / ours)
                times = (f"{each:.3f}" for each in (ours, quickest(lambda: unmine.mine(data, min_count=count)), *peers))
                print_row(name, count, len(found), found == other.mine(rows, count), *times, *["-"] * (not singles))
    print(f"\nTimes as fast as the faster peer, geometric mean: {statistics.geometric_mean(ratios):.2f}")


def methods(shared: Path, seeds: list[int]) -> None:
    other, peers = judge(shared), {row["scenario"]: row for row in read_csv(shared / "bench/sequence_peers.csv")}
    for seed in seeds or [1, 2, 3]:
        ratios = []
        print_head(f"Seed {seed}", "min-loss", "Bound", *PUBLISHED)
        for name in other.SCENARIOS:
            path, _, count, _, secrets = other.job(name, seed)
            data, cells, lost = unmine.read(path), [], []
            ours = unmine.hide(data, list(map(text, secrets)), min_count=count, margin=0)
            for method in PUBLISHED[: 1 if name.startswith("onlineretail") else None]:
                lost.append(
                    unmine.hide(
                        data, list(map(text, secrets)), min_count=count, margin=0, method=method, as_published=True
                    ).audit.lost
                )
                cells.append(f"{lost[-1]}" + f" (peer {peers[name][method]})" * (seed == 1))
            ratios.append((min(lost) + 1) / (ours.audit.lost + 1))
            print_row(name, ours.audit.lost, ours.lower_bound, *[*cells, "-", "-"][:3])
        print(f"\nTimes fewer side effects than the best of those: {statistics.geometric_mean(ratios):.2f}")


def _ordered_pairs(rows: list[list[str]]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in rows:
        first, last = (
            {item: at for at, item in reversed(list(enumerate(row)))},
            {item: at for at, item in enumerate(row)},
        )
        counts.update((one, other) for one in first for other in last if one != other and first[one] < last[other])
    return counts


def _lead(counts: Counter[tuple[str, str]], pair: tuple[str, str]) -> float:
    """The standard deviations by which a pair's order beats the opposite one."""
    return (counts[pair] - counts[pair[::-1]]) / max(1, counts[pair] + counts[pair[::-1]]) ** 0.5


def recipient(shared: Path, seeds: list[int]) -> None:
    """It *learns* a pair whose order is still 4 deviations ahead, and *spots* one among its three guesses for each."""
    ways = {"margin 0": {"margin": 0}, "margin 10%": {"margin": "10%"}, "default": {}, "moves": {"allow_move": True}}
    print_head("Protection", "Secrets", "Learned", "Spotted near the threshold", "Spotted as holes", "Side effects")
    totals = {way: Counter[str]() for way in ways}
    for name in ("sign", "leviathan", "kosarak10k", "msnbc"):
        data, count = unmine.read(shared / f"data/sequences/{name}.txt"), SETTINGS[name][0]
        before = _ordered_pairs([[step[0] for step in row] for row in judge(shared).read(data.path)])
        pool = sorted(pair for pair in before if count <= before[pair] < 3 * count and _lead(before, pair) > 6)
        for seed in seeds or [1]:
            secrets = random.Random(seed).sample(pool, min(5, len(pool)))
            for way, options in ways.items():
                result = unmine.hide(data, [f"{one} >> {other}" for one, other in secrets], min_count=count, **options)
                after = _ordered_pairs([[int(step[0]) for step in row] for row in result.data])
                under = [pair for pair in after if after[pair] < count]
                near, holes = (
                    sorted(under, key=key)[: 3 * len(secrets)]
                    for key in (lambda p: -after[p], lambda p: _lead(after, p))
                )
                totals[way].update(
                    secrets=len(secrets),
                    learned=sum(_lead(after, pair) > 4 for pair in secrets),
                    near=len({*near} & {*secrets}),
                    holes=len({*holes} & {*secrets}),
                    effects=result.audit.side_effects,
                )
    for way, figures in totals.items():
        print_row(way, *(figures[key] for key in ("secrets", "learned", "near", "holes", "effects")))


def write_sessions(path: Path, sessions: int) -> None:
    """Ten clicks each, among 2,000 pages, over a month. One session in 25 has a planted path."""
    chance, weights = np.random.default_rng(0), 1 / np.arange(5, 2005)
    pages = chance.choice(2000, (sessions, 10), p=weights / weights.sum())
    pages[::25, 2::3] = 300, 301, 302
    seconds = np.sort(chance.integers(0, 30 * 86400, sessions))[:, None] + chance.integers(2, 90, pages.shape).cumsum(1)
    frame = pl.DataFrame(
        {"session": np.arange(sessions).repeat(10), "time": seconds.ravel() + 1_740_787_200, "page": pages.ravel()}
    )
    frame = frame.with_columns(time=pl.from_epoch("time"), page=pl.format("/page/{}", "page"))
    frame.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def scale(shared: Path, seeds: list[int]) -> None:
    print_head("Job", "Seconds", "CPU seconds", "GB", "Exit")
    with tempfile.TemporaryDirectory() as folder:
        log, long = Path(folder, "log.csv"), Path(folder, "long.txt")
        subprocess.run(
            [sys.executable, "-c", f"import paths; paths.write_sessions({str(log)!r}, 10**6)"],
            cwd=Path(__file__).parent,
        )
        steps = " -1 ".join(map(str, np.random.default_rng(0).integers(1, 9, 100_000)))
        long.write_text(f"{steps} -1 -2\n1 -1 2 -1 3 -1 -2\n")
        reading = ["--basket", "session", "--item", "page", "--order", "time", "--support", "0.5%"]
        jobs = {
            "A million sessions": [
                log,
                *reading,
                "--secret",
                "/page/300 >> /page/301 >> /page/302",
                "--secret",
                "/page/1 >> /page/2",
            ],
            "100,000 steps": [long, "--min-count", "1", "--secret", "1 >> 2 >> 3 >> 4 >> 5 >> 6 >> 7 >> 8"],
        }
        for title, job in jobs.items():
            start, out = time.perf_counter(), Path(folder, f"out{job[0].suffix}")
            child = subprocess.Popen(
                [sys.executable, "-m", "unmine", "hide", *job, "-o", out], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            figures = (time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)
            print_row(title, *(f"{each:.2f}" for each in figures), os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    parts = {"mining": mining, "methods": methods, "recipient": recipient, "scale": scale}
    parts[sys.argv[2]](Path(sys.argv[1]), list(map(int, sys.argv[3:])))
