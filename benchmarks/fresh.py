"""`min-loss` beside the published methods that remove items, on secrets and thresholds that nothing was tuned to.

    python benchmarks/fresh.py [--seed N] [--effort normal] [--data ../shared]

No published method hides itemsets and rules at once. For such a job each is given the rules' itemsets to hide.
"""

import argparse
import random
import statistics
import sys
import time
from pathlib import Path

import unmine
from unmine.methods.registry import all_methods

TIMEOUT = 20
JOBS = [
    # data, support, confidence, how the secrets are drawn, how many
    ("bms1", "0.1%", None, "long", 15),
    ("bms1", "0.08%", None, "any", 500),
    ("bms2", "0.15%", None, "overlapping", 20),
    ("bms2", "0.2%", None, "single items", 5),
    ("retail", "0.2%", None, "single items", 8),
    ("retail", "0.07%", None, "any", 500),
    ("retail", "0.15%", None, "overlapping", 30),
    ("mushroom", "30%", None, "long", 8),
    ("mushroom", "25%", None, "overlapping", 12),
    ("chess", "85%", None, "any", 12),
    ("bms1", "0.15%", "40%", "rules", 25),
    ("bms2", "0.3%", "50%", "rules", 30),
    ("retail", "0.3%", "50%", "rules", 100),
    ("chess", "92%", "97%", "rules", 6),
    ("bms2", "0.3%", "60%", "mixed", 12),
    ("retail", "0.25%", "50%", "mixed", 20),
    ("mushroom", "45%", "85%", "mixed", 6),
]


def draw(patterns, how, count, rng):
    itemsets = [each for each in patterns.itemsets if len(each.items) > 1]
    if how == "overlapping":
        core = rng.choice([each for each in itemsets if len(each.items) > 2]).items
        return rng.sample([each for each in itemsets if set(each.items) & set(core)], count)
    if how == "mixed":
        return rng.sample(itemsets, count // 2) + rng.sample(patterns.rules, count // 2)
    pools = {
        "any": itemsets,
        "long": [each for each in itemsets if len(each.items) >= 5],
        "single items": [each for each in patterns.itemsets if len(each.items) == 1],
        "rules": patterns.rules,
    }
    return rng.sample(pools[how], count)


def published(baskets, secrets, how, thresholds):
    """The side effects of each method that finishes in time."""
    kind = "rules" if how == "rules" else "itemsets"
    methods = [each for each in all_methods() if each.edits == ("removes items",) and kind in each.hides]
    if how != "mixed":
        rows = unmine.compare(baskets, secrets, methods=methods, timeout=TIMEOUT, **thresholds).rows
        for row in rows:
            if row.side_effects is None:
                print(f"{row.method}: {row.status}", file=sys.stderr)
        return {row.method: row.side_effects for row in rows if row.side_effects is not None}
    given = [getattr(each, "items", None) or each.antecedent + each.consequent for each in secrets]
    found = {}
    for method in methods:
        limit = {"time_limit": TIMEOUT / 3} if "time_limit" in method.parameters() else {}
        release = unmine.hide(baskets, given, method=method, margin=0, **limit, **thresholds).data
        found[method.name] = unmine.verify(release, secrets, original=baskets, **thresholds).side_effects
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--only", default="", help="a way of drawing, such as mixed")
    args = parser.parse_args()
    print("| Data | Thresholds | Secrets | Best published | Its side effects | `min-loss` | Bound | Seconds |")
    print("|---|---|---|---|---:|---:|---:|---:|")
    ratios = []
    for name, support, confidence, how, count in (job for job in JOBS if args.only in job[3]):
        baskets, thresholds = (
            unmine.read(args.data / "data" / f"{name}.dat"),
            {"support": support, "confidence": confidence},
        )
        secrets = draw(unmine.mine(baskets, **thresholds), how, count, random.Random(f"{args.seed} {name} {how}"))
        start = time.perf_counter()
        result = unmine.hide(baskets, secrets, margin=0, effort=args.effort, **thresholds)
        seconds, ours = time.perf_counter() - start, result.audit.side_effects
        best, theirs = min(published(baskets, secrets, how, thresholds).items(), key=lambda entry: entry[1])
        ratios.append((theirs + 1) / (ours + 1))
        setting = support + (f", {confidence}" if confidence else "")
        figures = f"{theirs:,} | {ours:,} | {result.lower_bound:,} | {seconds:.1f}"
        print(f"| {name} | {setting} | {count}, {how} | `{best}` | {figures} |", flush=True)
    worse = sum(ratio < 1 for ratio in ratios)
    print(f"\n{statistics.geometric_mean(ratios):.2f} times fewer side effects; worse in {worse} of {len(ratios)}.")


if __name__ == "__main__":
    main()
