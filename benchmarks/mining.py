"""Frequent itemset mining: `unmine.mine` against rusket's FP-growth, and the fastest algorithms of pyfim and mlxtend.

Two things are timed, each as the best of a few warm runs (mlxtend: one).
"File" includes reading the file. "Loaded" starts from each tool's own form:
`unmine.read`'s result, lists of numbers for pyfim, a one-hot matrix for rusket and a frame for mlxtend.
Each tool returns every itemset with its count, in its own form: unmine as arrays (their item lists are spelled out
inside the timing), rusket as a frame of Arrow lists, pyfim as Python tuples, mlxtend as a frame of frozensets.
unmine and rusket use every core; the others, one.

A run of pyfim or mlxtend is a child process under a cap on time and memory. One that hits the time cap counts as the
cap, so its ratio is a lower bound, marked >. An algorithm is stopped once it takes twice its tool's best time.
"""

import argparse
import gc
import math
import multiprocessing
import resource
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import fim
import pandas as pd
import psutil
import rusket
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder

import unmine

SETTINGS = (
    ("mushroom", 407),
    ("mushroom", 800),
    ("mushroom", 1625),
    ("chess", 1600),
    ("chess", 1918),
    ("chess", 2557),
    ("bms1", 42),
    ("bms1", 60),
    ("bms2", 78),
    ("retail", 44),
    ("retail", 88),
)
MEMORY = 6 << 30
PEERS = ("rusket", "pyfim", "mlxtend")
clock = time.perf_counter


class Timing(NamedTuple):
    load: float
    mine: float
    itemsets: int | None
    """None if it was stopped."""
    name: str = ""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Without the garbage collector, which would slow only the tools that return Python objects."""
    gc.disable()
    try:
        start = clock()
        result = work()
        return clock() - start, result
    finally:
        gc.enable()


def read_lists(path: Path) -> list[list[int]]:
    with path.open() as file:
        return [list(map(int, line.split())) for line in file]


def read_matrix(path: Path) -> Any:
    """Sparse where most cells are empty, as mlxtend and rusket advise."""
    rows, encoder = read_lists(path), TransactionEncoder()
    matrix = encoder.fit(rows).transform(rows, sparse=True)
    return matrix.toarray() if matrix.nnz > 0.05 * math.prod(matrix.shape) else matrix


def read_frame(path: Path) -> pd.DataFrame:
    matrix = read_matrix(path)
    return pd.DataFrame.sparse.from_spmatrix(matrix) if hasattr(matrix, "nnz") else pd.DataFrame(matrix)


def time_unmine(path: Path, count: int, repeats: int) -> Timing:
    loads = [timed(partial(unmine.read, path)) for _ in range(repeats + 1)]

    def mine(source: Any) -> tuple[float, int]:
        return timed(lambda: len(unmine.mine(source, min_count=count).itemsets.sets))

    runs = [mine(source) for _, source in loads]
    return Timing(min(seconds for seconds, _ in loads), *min(runs))


def _child(work: Callable[[], Any], pipe: Connection) -> None:
    limit = psutil.Process().memory_info().data + MEMORY  # rusket has reserved gigabytes that it does not use.
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    try:
        seconds, found = timed(work)
        pipe.send((seconds, len(found)))
    except (MemoryError, ValueError):  # mlxtend's apriori overflows on large data. That is no time-out.
        pipe.send((math.inf, None))


def capped(work: Callable[[], Any], cap: float) -> tuple[float, int | None]:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_child, args=(work, sender))
    child.start()
    sender.close()  # Any other crash then ends the run with EOFError, and cannot pass for slowness.
    found = receiver.recv() if receiver.poll(cap) else (cap, None)
    child.kill()
    child.join()
    return found


def fastest(runs: dict[str, Callable[[], Any]], cap: float, repeats: int = 0) -> tuple[float, int | None, str]:
    """Those that finish in time are repeated in this process, which is spared the copying of pages after a fork."""
    best: tuple[float, int | None, str] = (math.inf, None, "")
    for name, work in runs.items():
        seconds, found = capped(work, min(cap, 2 * best[0] + 0.1))
        if found is not None:
            seconds = min([seconds, *(timed(work)[0] for _ in range(repeats))])
        best = min(best, (seconds, found, name), key=lambda each: each[0])
    return best


def time_pyfim(path: Path, count: int, repeats: int, cap: float) -> Timing:
    load, rows = min((timed(partial(read_lists, path)) for _ in range(repeats)), key=lambda each: each[0])
    rows.append([])  # Or it omits an item that is in every basket.
    names = ("fpgrowth", "eclat", "relim", "sam", "apriori")
    runs = {name: partial(getattr(fim, name), rows, supp=-count) for name in names}
    return Timing(load, *fastest(runs, cap, repeats))


def time_rusket(path: Path, count: int, repeats: int) -> Timing:
    """In this process, as its threads would not survive a fork."""
    load, matrix = min((timed(partial(read_matrix, path)) for _ in range(repeats)), key=lambda each: each[0])
    share = (count - 0.5) / matrix.shape[0]
    runs = [timed(lambda: len(rusket.fpgrowth(matrix, share, use_colnames=False))) for _ in range(repeats + 1)]
    return Timing(load, *min(runs), "fpgrowth")


def time_mlxtend(path: Path, count: int, cap: float) -> Timing:
    load, frame = timed(partial(read_frame, path))
    share = (count - 0.5) / len(frame)  # Half a basket under, since its comparison is inexact.
    runs = {name: partial(getattr(frequent_patterns, name), frame, share) for name in ("fpgrowth", "apriori")}
    return Timing(load, *fastest(runs, cap))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--cap", type=float, default=8, help="seconds for one run of a peer")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="data sets")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--cpu", action="store_true", help="show CPU seconds, for a busy machine")
    options = parser.parse_args()
    global clock
    clock = time.process_time if options.cpu else clock
    timers = {
        "rusket": partial(time_rusket, repeats=options.repeats),
        "pyfim": partial(time_pyfim, repeats=options.repeats, cap=options.cap),
        "mlxtend": partial(time_mlxtend, cap=options.cap),
    }
    peers = "".join(f" {peer}: loaded, file (s) | Ratio: loaded, file |" for peer in options.peers)
    print(
        f"| Data | Count | Itemsets | unmine: loaded, file (s) |{peers}\n|---|" + "--:|" * (3 + 2 * len(options.peers))
    )
    ratios = []
    for name, count in (each for each in SETTINGS if not options.only or each[0] in options.only):
        path = options.data / "data" / f"{name}.dat"
        ours = time_unmine(path, count, options.repeats)
        cells, found = [name, count, f"{ours.itemsets:,}", f"{ours.mine:.3f}, {ours.load + ours.mine:.3f}"], []
        for peer in (timers[each](path, count) for each in options.peers):
            if peer.itemsets not in (None, ours.itemsets):
                raise SystemExit(f"{name} at {count}: {peer.name} found {peer.itemsets}, and unmine {ours.itemsets}")
            mark = ">" if peer.itemsets is None else ""
            found += [peer.mine / ours.mine, (peer.load + peer.mine) / (ours.load + ours.mine)]
            cells.append(f"{mark}{peer.mine:.3f}, {mark}{peer.load + peer.mine:.3f} ({peer.name})")
            cells.append(f"{mark}{found[-2]:.1f}, {mark}{found[-1]:.1f}")
        ratios.append(found)
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    print("| Geometric mean | | | |" + (" | {:.1f}, {:.1f} |" * len(options.peers)).format(*means))


if __name__ == "__main__":
    main()
