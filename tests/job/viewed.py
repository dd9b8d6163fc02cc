"""Random long tables with random combinations of views, judged by a counter that shares no code with the product."""

import csv
import math
import random
from collections import defaultdict
from fractions import Fraction
from itertools import product
from typing import NamedTuple

COLUMNS = ["Invoice", "Customer", "Store", "Date", "Item", "Name", "Qty"]
NAMES = {"a": "Ale", "b": "Brie", "c": "Cod", "d": "Dill", "e": "Egg", "f": "Ale", "A": "ALE", "B": "Brie"}


class Job(NamedTuple):
    rows: list
    secrets: list
    """Each is (antecedent, all its items)."""
    options: dict
    """What both `hide` and `verify` take."""
    hiding: dict

    @property
    def lines(self):
        return [
            " ==> ".join(", ".join(side) for side in (left, sorted({*items} - {*left})) if side)
            for left, items in self.secrets
        ]

    def save(self, path):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([COLUMNS, *([row[name] for name in COLUMNS] for row in self.rows)])
        return path


def generate(seed):
    chance, rows = random.Random(seed), []
    items = list("abcdef") + chance.choice([[], ["A"], ["A", "B"]])
    for number in range(chance.randint(25, 70)):
        basket = {
            "Invoice": f"i{number}",
            "Customer": chance.choice(["", *(f"c{each}" for each in range(12))]),
            "Store": chance.choice(["north", "north", "south", "south", "kiosk", ""]),
            "Date": f"2024-0{chance.randint(1, 3)}-1{chance.randint(3, 9)}",
        }
        held = chance.sample(items, chance.randint(1, 5)) if number > 3 else list("abcde")
        rows += [
            basket | {"Item": item, "Name": NAMES[item], "Qty": chance.choice([1, 1, 2, 3, -1] if number > 3 else [2])}
            for item in held
        ]
    options = {"basket": "Invoice", "item": "Item", **chance.choice([{"support": "15%"}, {"min_count": 4}])}
    extras = {
        "within": chance.choice([["Store"], ["Date:month"], ["Store", "Date:month"]]),
        "also_basket": chance.choice([["Customer"], ["Customer", "Date"]]),
        "leave_out": "Qty<=0",
        "label": "Name",
        "confidence": "40%",
    }
    options |= {name: value for name, value in extras.items() if chance.random() < 0.5}
    secrets = {}
    for _ in range(chance.randint(1, 3)):
        chosen = chance.sample("abcde", chance.choice([2, 2, 3]))
        secrets[tuple(chosen[:1]) * ("confidence" in options and chance.random() < 0.6), tuple(sorted(chosen))] = None
    hiding = {"margin": chance.choice([0, "30%", "auto"]), "allow_add": chance.random() < 0.25, "seed": seed}
    return Job(rows, list(secrets), options, hiding | {"effort": "fast", "allow_unchanged": True})


def load(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def exposed(job, rows):
    """For each secret, whether any recipient that the options allow for can mine it."""
    options, found = job.options, [False] * len(job.secrets)
    selections = [rows] + [[row for row in rows if int(row["Qty"]) > 0]] * ("leave_out" in options)
    columns = ["Item"] + ["Name"] * ("label" in options)
    keys, parts = ["Invoice", *options.get("also_basket", ())], [None, *options.get("within", ())]
    for chosen, column, spell, key, part in product(selections, columns, (str, str.lower), keys, parts):
        whole = len({row[key] for row in chosen if row[key]})
        for baskets in _groups(chosen, column, spell, key, part):
            for place, secret in enumerate(job.secrets):
                left, items = ({spell(item if column == "Item" else NAMES[item]) for item in side} for side in secret)
                found[place] |= _minable(baskets, left, items, options, part and whole)
    return found


def _groups(rows, column, spell, key, part):
    groups = defaultdict(lambda: defaultdict(set))
    for row in rows:
        group = "all" if part is None else row["Date"][:7] if ":" in part else row[part]
        if group and row[key]:
            groups[group][row[key]].add(spell(row[column]))
    return [list(baskets.values()) for baskets in groups.values()]


def _minable(baskets, left, items, options, whole):
    """`whole` is the number of baskets that these are a group of, if they are one."""
    if "support" in options:
        least = math.ceil(Fraction(15, 100) * len(baskets))
    else:
        least = math.ceil(Fraction(options["min_count"], whole) * len(baskets)) if whole else options["min_count"]
    count, with_left = (sum(side <= basket for basket in baskets) for side in (items, left))
    return count >= max(least, 2 if whole else 1) and (not left or 10 * count >= 4 * with_left)
