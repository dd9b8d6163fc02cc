"""What `--value` saves: three pairs hidden in a year of real invoices, with the option and without.

    python benchmarks/money.py online_retail_year.parquet [--draws 5] [--margin auto] [--extra-loss 0]

The pairs are drawn from those that are frequent. The revenue is summed here, with Polars, over the released lines.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from printing import print_head, print_row

import unmine

READING = {"basket": "InvoiceNo", "item": "StockCode"}


def revenue(lines):
    return (lines["Quantity"] * lines["UnitPrice"]).sum()


def hide(lines, secrets, **options):
    """The revenue removed, the side effects and the CPU seconds."""
    start = time.process_time()
    result = unmine.hide(lines, secrets, **READING, **options)
    return revenue(lines) - revenue(result.data), result.audit.side_effects, time.process_time() - start


def main(year, draws, first, extra_loss, **job):
    lines = pl.read_parquet(year)
    itemsets = unmine.mine(lines, support=job["support"], max_length=2, **READING).itemsets
    pairs = [each.items for each in itemsets.commonest_first() if len(each.items) == 2]
    print_head("Secrets", "Revenue removed", "With --value", "Share", "Side effects", "With --value", "CPU seconds")
    for draw in range(first, first + draws):
        # Draw 0 has the commonest pairs, which cost most to hide.
        secrets = (
            [pairs[each] for each in np.random.default_rng(draw).choice(len(pairs), 3, False)] if draw else pairs[:3]
        )
        old, new = (
            hide(lines, secrets, **job),
            hide(lines, secrets, value="Quantity*UnitPrice", extra_loss=extra_loss, **job),
        )
        figures = f"{old[0]:,.0f}", f"{new[0]:,.0f}", f"{new[0] / old[0]:.0%}", old[1], new[1]
        print_row("; ".join(map(", ".join, secrets)), *figures, f"{old[2]:.1f}, {new[2]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("year", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--support", default="1%")
    parser.add_argument("--margin", default="10%")
    parser.add_argument("--extra-loss")
    main(**vars(parser.parse_args()))
