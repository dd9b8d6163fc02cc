"""What views cost: many at once on real invoices, thousands of groups, and hundreds of secrets with case variants.

    python benchmarks/views.py online_retail_year.parquet [--margin 10%]

Each job is a whole `unmine hide` process, and its release is recounted here with Polars alone.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

PAIRS = [("22697", "22699"), ("22386", "85099B"), ("20725", "20727")]


def hide(data, folder, pairs, *options):
    """The release, and the job's seconds, peak memory and side effects in words."""
    secrets, release = folder / "secrets.txt", folder / f"release{data.suffix}"
    secrets.write_text("".join(f"{one}, {other}\n" for one, other in pairs))
    command = [sys.executable, "-m", "unmine", "hide", data, "--secrets", secrets, "-o", release, "--force", *options]
    start = time.perf_counter()
    with (folder / "out.json").open("w") as out:
        _, status, usage = os.wait4(subprocess.Popen([*command, "--json"], stdout=out).pid, 0)
    seconds, found = time.perf_counter() - start, json.loads((folder / "out.json").read_text())
    assert status == 0
    return pl.read_parquet(
        release
    ), f"{seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB, {found['side_effects']} side effects"


def minable(lines, key, item, pairs, share, within=None):
    """The pairs and groups that can be mined."""
    lines = lines.with_columns(group=pl.lit(0) if within is None else within).drop_nulls([key, "group"])
    sizes = dict(lines.group_by("group").agg(pl.col(key).n_unique()).rows())
    cells = lines.select("group", key, item).unique()
    wanted = pl.DataFrame(pairs, [item, f"{item}_right"], orient="row")
    both = cells.join(wanted, on=item).join(cells.rename({item: f"{item}_right"}), on=["group", key, f"{item}_right"])
    counts = both.group_by("group", item, f"{item}_right").len().rows()
    return sum(count >= max(2, math.ceil(round(share * sizes[group], 9))) for group, _, _, count in counts)


def year(path, folder, options):
    views = ["--also-basket", "CustomerID", "--within", "InvoiceDate:month", "--within", "Country"]
    release, figures = hide(
        path, folder, PAIRS, "--basket", "InvoiceNo", "--item", "StockCode", "--support", "1%", *views, *options
    )
    splits = (None, pl.col("InvoiceDate").dt.strftime("%Y-%m"), pl.col("Country"))
    before, after = (
        sum(
            minable(lines, key, "StockCode", PAIRS, 0.01, split)
            for key in ("InvoiceNo", "CustomerID")
            for split in splits
        )
        for lines in (pl.read_parquet(path), release)
    )
    print(f"The year in six views: {figures}; minable in {before} groups before, {after} after")


def shop(pairs, share, variants=0.0, baskets=100_000):
    """Baskets of five of 1,000 items in 2,000 stores. Each pair is planted in this share of them."""
    random = np.random.default_rng(0)
    keys, items = np.repeat(np.arange(baskets), 5), random.integers(1000, size=5 * baskets)
    for pair in range(pairs):
        chosen = random.choice(baskets, int(share * baskets), replace=False)
        keys, items = np.r_[keys, chosen, chosen], np.r_[items, np.repeat([2 * pair, 2 * pair + 1], len(chosen))]
    case = np.where(random.random(len(items)) < variants, "ITEM", "item")
    lines = pl.DataFrame({"Invoice": keys, "Till": keys % 2000, "Item": np.char.add(case, items.astype(str))})
    # An item that always came straight after another would be refused, as a line that belongs to it.
    lines = lines[random.permutation(len(lines))].sort("Invoice", maintain_order=True)
    return lines, [(f"item{2 * pair}", f"item{2 * pair + 1}") for pair in range(pairs)]


def generated(folder, options):
    data, reading = folder / "shop.parquet", ["--basket", "Invoice", "--item", "Item", *options]
    lines, pairs = shop(20, 0.03)
    lines.write_parquet(data)
    release, figures = hide(data, folder, pairs, *reading, "--support", "2%", "--within", "Till")
    exposed = minable(release, "Invoice", "Item", pairs, 0.02, pl.col("Till"))
    print(f"20 secrets in 2,000 groups: {figures}; minable in {exposed}")
    for variants in (0.0, 0.1):
        lines, pairs = shop(400, 0.003, variants)
        lines.write_parquet(data)
        release, figures = hide(data, folder, pairs, *reading, "--support", "0.2%")
        exposed = minable(release.with_columns(pl.col("Item").str.to_lowercase()), "Invoice", "Item", pairs, 0.002)
        print(f"400 secrets, {variants:.0%} of lines in capitals: {figures}; {exposed} minable")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("year", type=Path)
    arguments, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        year(arguments.year, Path(scratch), more)
        generated(Path(scratch), more)
