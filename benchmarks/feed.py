"""A monthly feed of real invoices, in each of the three input styles, against one release of the whole.

    python benchmarks/feed.py online_retail_year.parquet [--months 13] [--styles batch] [--allow-move]

Each release is a whole `unmine hide --sent` process. The judge reads the files with Polars and mines them with pyfim.
Further options go to `hide`.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fim
import polars as pl

PAIRS = [("22697", "22699"), ("22386", "85099B"), ("20725", "20727")]
KEY, ITEM, CUSTOMER = "InvoiceNo", "StockCode", "CustomerID"
SHARE = 0.01
STYLES = {"cumulative": 99, "window": 3, "batch": 1}
"""The months that each input has."""
MONTH = pl.col("InvoiceDate").dt.strftime("%Y-%m")


def hide(lines, output, options):
    """The release, and the job's seconds by the clock and of CPU."""
    lines.write_parquet(data := output.parent.parent / "input.parquet")
    command = [sys.executable, "-m", "unmine", "hide", data, "--basket", KEY, "--item", ITEM, "--support", str(SHARE)]
    start = time.perf_counter()
    job = subprocess.Popen([*command, "-o", output, *options], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        sys.exit(f"{output.name} was not released.")
    return pl.read_parquet(output), time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def minable(lines):
    """How many secrets can be mined, by invoice and by customer."""
    found = 0
    for key in (KEY, CUSTOMER):
        cells = lines.drop_nulls(key).select(key, ITEM).unique()
        least = math.ceil(round(SHARE * cells[key].n_unique(), 9))
        found += sum(cells.filter(pl.col(ITEM).is_in(pair))[key].is_duplicated().sum() // 2 >= least for pair in PAIRS)
    return found


def itemsets(lines):
    """Those that are frequent by invoice, and contain no secret."""
    baskets = lines.group_by(KEY).agg(pl.col(ITEM).unique())[ITEM].to_list()
    mined = fim.fpgrowth(baskets, supp=-math.ceil(round(SHARE * len(baskets), 9)), report="a")
    return {frozenset(items) for items, _ in mined if not any({*pair} <= {*items} for pair in PAIRS)}


def changed(union, release):
    """The lines, of the invoices that both have, that only one has."""
    both = [
        one.join(other, KEY, "semi").group_by(pl.all()).len() for one, other in ((union, release), (release, union))
    ]
    return pl.concat(both).is_unique().sum()


def feed(lines, span, folder, options):
    months, union, seconds, exposed, altered = sorted(lines.select(MONTH).to_series().unique()), lines.clear(), [], 0, 0
    (sent := folder / f"sent-{span}").mkdir(exist_ok=True)
    for place, month in enumerate(months):
        data, output = (
            lines.filter(MONTH.is_in(months[max(0, place + 1 - span) : place + 1])),
            sent / f"{month}.parquet",
        )
        if output.exists():
            release = pl.read_parquet(output)
        else:
            release, *taken = hide(data, output, [*options, "--sent", sent])
            seconds.append(taken)
            print(f"  {month}: {len(data):,} lines in, {taken[0]:.1f} s, {taken[1]:.1f} s of CPU", flush=True)
        altered += changed(union, release)
        union = pl.concat([union, release.join(union, KEY, "anti")])
        exposed += sum(map(minable, (release.filter(month == MONTH), release, union)))
    return union, altered, exposed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("year", type=Path)
    parser.add_argument("--months", type=int, default=13)
    parser.add_argument("--styles", nargs="+", choices=STYLES, default=[*STYLES])
    parser.add_argument("--alone", action="store_true", help="also time each month as a job by itself")
    parser.add_argument("--folder", type=Path, help="keep the releases here, and go on from those that it has")
    arguments, options = parser.parse_known_args()
    options += ["--also-basket", CUSTOMER, *(f"--secret={one}, {other}" for one, other in PAIRS)]
    lines = pl.read_parquet(arguments.year)
    lines = lines.filter(MONTH.rank("dense") <= arguments.months)
    with tempfile.TemporaryDirectory() as scratch:
        (once := (arguments.folder or Path(scratch)) / "once").mkdir(parents=True, exist_ok=True)
        if not (whole := once / "whole.parquet").exists():
            print("One release of the whole: {1:.1f} s, {2:.1f} s of CPU".format(*hide(lines, whole, options)))
        known, release = itemsets(lines), pl.read_parquet(whole)
        cost = len(known ^ itemsets(release))
        print(f"One release: {cost} side effects of {len(known):,} itemsets, {len(lines) - len(release):,} lines fewer")
        for (month,), part in lines.group_by(MONTH, maintain_order=True) if arguments.alone else ():
            print(
                "  {0} alone: {2:.1f} s, {3:.1f} s of CPU".format(
                    month, *hide(part, once / f"{month}.parquet", options)
                )
            )
        for style in arguments.styles:
            union, altered, exposed = feed(lines, STYLES[style], once.parent, options)
            effects = len(known ^ itemsets(union))
            print(
                f"{style}: {altered} sent lines changed; {exposed} secrets minable in a month, a release or a union; "
                f"{effects} side effects ({effects / cost:.2f} times), {len(lines) - len(union):,} lines fewer"
            )


if __name__ == "__main__":
    main()
