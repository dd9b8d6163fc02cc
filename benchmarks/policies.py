"""Hide product families on the year of invoices, and have the shared folder's steward.py judge each release.

python benchmarks/policies.py [--data ../shared] [--remove] [WORD ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from printing import print_head, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=["JUMBO BAG", "REGENCY", "HOT WATER BOTTLE"])
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--remove", action="store_true", help="without --allow-move")
    args = parser.parse_args()
    sys.path.insert(0, str(args.data / "bench"))
    import steward

    views = ["by invoice", "by customer", "by month"]
    print_head("Family", "Seconds", "Moved", "Removed", "Side effects", *views, "Revenue off")
    for word in args.words:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "unmine", "hide", steward.YEAR, "--secret", f"*{word}* ~ *", "--json"]
            command += ["--basket", "InvoiceNo", "--item", "StockCode", "--leave-out", "Quantity<=0"]
            command += ["-o", out := Path(folder, "release.parquet"), *["--allow-move"] * (not args.remove)]
            start = time.perf_counter()
            job = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            seconds, found = time.perf_counter() - start, steward.measure(pl.read_parquet(out), word)
        edits = (f"{job[key]:,}" for key in ("items_moved", "items_removed", "side_effects"))
        learned = ("{:,} of {:,}".format(*found[view]) for view in views)
        print_row(word, f"{seconds:.1f}", *edits, *learned, f"{found['revenue off']:,}")


if __name__ == "__main__":
    main()
