"""Peak memory when thousands of secret rules share their items and baskets.

    python benchmarks/many_secrets.py chess.dat [--rules 2200] [--margin 0 10% auto]

The secrets are the commonest rules that have one item on their right. Each job is a whole `unmine hide` process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from printing import print_head, print_row

import unmine


def main(data, rules, margin, support, confidence):
    mined = unmine.mine(data, support=support, confidence=confidence).rules.commonest_first()
    secrets = [str(rule) for rule in mined if len(rule.consequent) == 1][:rules]
    print_head("Margin", "Secrets", "Peak GB", "CPU seconds", "Side effects", "Items removed")
    with tempfile.TemporaryDirectory() as scratch:
        (listed := Path(scratch, "secrets.txt")).write_text("\n".join(secrets))
        job = ["--secrets", listed, "--support", support, "--confidence", confidence, "-o", Path(scratch, "out.dat")]
        for each in margin:
            command = [sys.executable, "-m", "unmine", "hide", data, *job, "--margin", each, "--force", "--json"]
            with Path(scratch, "out.json").open("w+") as out:
                _, status, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
                assert status == 0
                out.seek(0)
                found = json.load(out)
            cost = f"{usage.ru_maxrss * 1024 / 1e9:.2f}", f"{usage.ru_utime + usage.ru_stime:.0f}"
            print_row(each, len(secrets), *cost, found["side_effects"], found["items_removed"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rules", type=int, default=2200)
    parser.add_argument("--margin", nargs="+", default=["0", "10%", "auto"])
    parser.add_argument("--support", default="88%")
    parser.add_argument("--confidence", default="90%")
    main(**vars(parser.parse_args()))
