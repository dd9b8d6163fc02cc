"""A small shop's invoices, and a reader's own checks of a release."""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal

COLUMNS = ["id", "invoice", "sold", "product", "price", "total"]
PRICES = {name: Decimal(110 + 35 * place) / 100 for place, name in enumerate("abcdefghijklmn")} | {
    "tea": Decimal("2.50"),
    "jam": Decimal("3.15"),
}
READ = {"basket": "invoice", "item": "product"}
JOB = {"secrets": ["tea, jam"], "min_count": 20, "margin": 0, "effort": "fast"}
FLAGS = ["--basket", "invoice", "--item", "product", "--secret", "tea, jam", "--min-count", "20"]
HIDE = [*FLAGS, "--margin", "0", "--effort", "fast"]


def baskets(seed=0, size=120):
    draw = random.Random(seed)
    found = [draw.sample(sorted(PRICES)[:9], draw.randint(2, 4)) + ["tea", "jam"] * (at % 4 == 0) for at in range(size)]
    return [draw.sample(each, len(each)) for each in found]


def lines(seed=0):
    """With a serial id and each invoice's total, both of which would show a removal."""
    rows = []
    for at, basket in enumerate(baskets(seed)):
        sold, total = datetime(2024, 1, 1, 9) + timedelta(hours=3 * at), sum(map(PRICES.get, basket))
        rows += [(5000 + at, sold, name, PRICES[name], total) for name in basket]
    return [(place, *row) for place, row in enumerate(rows, 1)]


def check(rows):
    """The secret is hidden, and neither the ids nor the totals show where."""
    by_invoice = defaultdict(list)
    for row in rows:
        by_invoice[row[1]].append(row)
    assert sum({"tea", "jam"} <= {row[3] for row in each} for each in by_invoice.values()) == 19
    assert [int(row[0]) for row in rows] == list(range(1, len(rows) + 1))
    for each in by_invoice.values():
        assert all(Decimal(str(row[4])) == PRICES[row[3]] for row in each)
        assert {Decimal(str(row[5])) for row in each} == {sum(PRICES[row[3]] for row in each)}
