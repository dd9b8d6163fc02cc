"""Whole `unmine hide` processes on growing data, beside pyfim's time only to read and mine the largest.

    python benchmarks/scale.py WORK_FOLDER [--series a,b] [--sizes 100000,1000000,10000000] [--data ../shared]

The inputs are made once, in WORK_FOLDER; `--only-make` stops there. They take about 4 GB.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

PYFIM = "import fim, sys; rows = [line.split() for line in open(sys.argv[1])]; print(len(fim.fpgrowth(rows, supp=0.1)))"
DENSEST = 1_000_000
SERIES = {
    # source, shape, secrets, options; the margin is 0 unless they give one
    "baskets": ("retail", "dat", "retail-10", "--support 0.1%"),
    "default protection": ("retail", "dat", "retail-10", "--support 0.1% --margin auto"),
    "heuristic-coefficient": ("retail", "dat", "retail-10", "--support 0.1% --method heuristic-coefficient"),
    "rules": ("retail", "dat", "retail-rules-10", "--support 0.2% --confidence 40%"),
    "dense": ("mushroom", "dat", "mushroom-5", "--support 20%"),
    "100,000 items": ("retail", "wide.dat", "retail-10", "--support 0.1%"),
    "1,000 secrets": ("retail", "dat", None, "--support 0.1%"),
    "long CSV": ("retail", "csv", "retail-10", "--support 0.1% --basket basket --item item"),
    "long Parquet": ("retail", "parquet", "retail-10", "--support 0.1% --basket basket --item item"),
}


def measured(command):
    """A process's output, seconds and peak GB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def reshape(grown, path):
    """A long table; or the same baskets, each with one more of 100,000 rare items."""
    import polars as pl

    lines = pl.scan_csv(grown, has_header=False, new_columns=["item"], infer_schema=False).with_row_index("basket")
    if path.suffix == ".dat":
        extra = (100_000 + pl.col("basket") % 100_000).cast(pl.String)
        lines.select(pl.col("item") + " " + extra).sink_csv(path, include_header=False)
        return
    long = lines.with_columns(pl.col("item").str.split(" ")).explode("item")
    (long.sink_csv if path.suffix == ".csv" else long.sink_parquet)(path)


def draw_secrets(source, path):
    import unmine

    pool = [each for each in unmine.mine(source, support="0.12%").itemsets if len(each.items) > 1]
    path.write_text("".join(f"{each}\n" for each in random.Random(0).sample(pool, 1000)))


def inputs(args, series, size):
    """The data and the secrets, made if they are missing."""
    name, shape, secrets, _ = SERIES[series]
    source, grown = args.data / "data" / f"{name}.dat", args.work / f"{name}-{size}.dat"
    if not grown.exists():
        subprocess.run([sys.executable, args.data / "bench" / "grow.py", source, str(size), grown], check=True)
    if not (path := args.work / f"{name}-{size}.{shape}").exists():
        reshape(grown, path)
    if secrets:
        return path, args.data / "bench" / "sensitive" / f"{secrets}.txt"
    if not (drawn := args.work / "1000-secrets.txt").exists():
        draw_secrets(source, drawn)
    return path, drawn


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--series", default="", help="parts of names, or pyfim")
    parser.add_argument("--sizes", default="100000,1000000,10000000")
    parser.add_argument("--only-make", action="store_true")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sizes = [int(size) for size in args.sizes.split(",")]
    chosen = [name for name in (*SERIES, "pyfim") if any(part in name for part in args.series.split(","))]
    jobs = [
        (name, size) for name in chosen for size in sizes if name != "pyfim" and (name != "dense" or size <= DENSEST)
    ]
    if args.only_make:
        for job in jobs:
            inputs(args, *job)
        return
    # A child's peak memory starts at its parent's, so the inputs are made in another process.
    subprocess.run([sys.executable, *sys.argv, "--only-make"], check=True)
    print("| Job | Baskets | Seconds | Peak GB | Side effects |\n|---|---:|---:|---:|---:|")
    for index, (series, size) in enumerate(jobs):
        data, secrets = inputs(args, series, size)
        release = args.work / f"release{data.suffix}"
        command = [sys.executable, "-m", "unmine", "hide", data, "--secrets", secrets, *SERIES[series][3].split()]
        command += [*(() if "--margin" in command else ("--margin", "0")), "--json", "--force", "-o", release]
        if not index:
            measured(command)  # Fills the compile cache.
        output, seconds, peak = measured(command)
        release.unlink()
        print(
            f"| {series} | {size:,} | {seconds:.1f} | {peak:.2f} | {json.loads(output)['side_effects']:,} |", flush=True
        )
    if "pyfim" in chosen:
        _, seconds, peak = measured([sys.executable, "-c", PYFIM, inputs(args, "baskets", sizes[-1])[0]])
        print(f"| pyfim, read and mine only | {sizes[-1]:,} | {seconds:.1f} | {peak:.2f} | |")


if __name__ == "__main__":
    main()
