"""A recipient who keeps every release. It shares no code with unmine."""

import csv
import math
from collections import defaultdict

import numpy as np

COLUMNS = ["Row", "Invoice", "Line", "Date", "Customer", "Item", "Quantity", "Total"]
STYLES = {"cumulative": 99, "window": 2, "batch": 1}
PLANTED = (("tea", "jam"), ("beer", "nuts"))


def shop(seed, months=3, size=120):
    """Each month's invoices, as (invoice, date, customer, [(item, quantity)]). Later months have new products."""
    random, found = np.random.default_rng(seed), []
    for month in range(months):
        names = [f"item{number}" for number in range(30 + 2 * month)] + [name for pair in PLANTED for name in pair]
        found.append([])
        for place in range(size):
            items = random.choice(names, random.integers(1, 6), replace=False).tolist()
            items += [name for pair in PLANTED if random.random() < 0.2 for name in pair]
            lines = [(item, int(random.integers(1, 9))) for item in random.permutation(sorted({*items})).tolist()]
            date = f"2024-{month + 1:02}-{1 + place * 28 // size:02}"
            found[-1].append((str(1000 + month * size + place), date, f"c{random.integers(3 * size)}", lines))
    return found


def rows_of(invoices):
    """With a row number, a line number and each invoice's total."""
    rows = [
        [key, str(line), date, customer, item, str(quantity), str(sum(each for _, each in lines))]
        for key, date, customer, lines in invoices
        for line, (item, quantity) in enumerate(lines, 1)
    ]
    return [[str(number), *row] for number, row in enumerate(rows, 1)]


def export(months, month, style):
    """The rows of one input. They are numbered from the start of the feed."""
    first = f"2024-{max(0, month + 1 - STYLES[style]) + 1:02}"
    return [row for row in rows_of([each for some in months[: month + 1] for each in some]) if row[3] >= first]


def write(path, rows, header=COLUMNS):
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows] if header else rows)
    return path


def read(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


def grouped(rows, column="Invoice"):
    found = defaultdict(list)
    for row in rows:
        found[row[COLUMNS.index(column)]].append(row)
    return dict(found)


def baskets(rows, column="Invoice"):
    return [{row[5] for row in lines} for lines in grouped(rows, column).values()]


def count(sets, items):
    return sum({*items} <= each for each in sets)


def is_minable(sets, secret, share, confidence=0.4):
    """A link is taken to show at over twice the product of its sides' shares, which is far over chance."""
    left, mark, right = secret.replace(",", " ,").split()
    both = count(sets, [left, right])
    if mark == "~":
        return both > 5 + 2 * count(sets, [left]) * count(sets, [right]) / max(1, len(sets))
    is_frequent = both >= max(1, math.ceil(round(share * len(sets), 9)))
    return is_frequent and (mark == "," or both >= confidence * count(sets, [left]))


class Recipient:
    def __init__(self, secrets, share, columns=("Invoice",)):
        self.secrets, self.share, self.columns, self.held = secrets, share, columns, {}

    @property
    def union(self):
        return [row for lines in self.held.values() for row in lines]

    def receive(self, rows):
        """Fails if a sent invoice has changed, a derived column shows an edit, or a secret can be mined."""
        invoices = grouped(rows)
        assert all(lines == self.held.get(key, lines) for key, lines in invoices.items())
        new = [row for row in rows if row[1] not in self.held]
        self.held |= invoices
        assert sorted(int(row[0]) for row in self.union) == list(range(1, len(self.union) + 1))
        for lines in invoices.values():
            assert [int(row[2]) for row in lines] == list(range(1, len(lines) + 1))
            assert {int(row[7]) for row in lines} == {sum(int(row[6]) for row in lines)}
        for part in (new, rows, self.union):
            for column in self.columns:
                assert not [each for each in self.secrets if is_minable(baskets(part, column), each, self.share)]
        return new
