"""Real exports: their true counts, and releases judged by a reader that shares no code with the product."""

import csv
import math
import re
from collections import Counter
from typing import NamedTuple

import openpyxl
import pytest

import unmine

RETAIL = {"basket": "InvoiceNo", "item": "StockCode"}
SALES = RETAIL | {"leave_out": ["InvoiceNo=C*", "Quantity<=0"], "label": "Description"}
VISITS = {"basket": "Member_number,Date", "item": "itemDescription"}
ORDERS = {"basket": "Order ID", "item": "Sub-Category"}
MILK, BAGS = ("whole milk", "other vegetables"), ("22086", "22910")


class File(NamedTuple):
    name: str
    options: dict
    baskets: int
    items: int
    pair: tuple
    count: int


FILES = [
    File("groceries.csv", {}, 9835, 169, MILK, 736),
    File("groceries.csv", {}, 9835, 169, ("cream cheese", "yogurt"), 122),
    File("groceries_counted.csv", {}, 9835, 169, MILK, 736),
    File("groceries_onehot.csv", {}, 9835, 169, ("whole_milk", "other_vegetables"), 736),
    File("Groceries_dataset.csv", VISITS, 14963, 167, MILK, 222),
    File("Groceries_dataset.csv", VISITS | {"basket": "Member_number"}, 3898, 167, MILK, 746),
    File("online_retail_2010-12-01_to_10.csv", RETAIL, 1179, 2544, BAGS, 62),
    File("online_retail_2010-12-01_to_10.csv", SALES, 969, 2520, BAGS, 62),
    File("online_retail_2010-12-01.xlsx", RETAIL, 143, 1351, BAGS, 8),
    File("superstore_semicolon_cp1252.csv", ORDERS, 5009, 17, ("Binders", "Paper"), 275),
    File("mushrooms.csv", {"layout": "table", "blank": True}, 8124, 119, ("odor=n", "type=e"), 3408),
    File("supermarket.arff", {}, 4627, 124, ("bread and cake", "milk-cream"), 2337),
    File("fruithut_original.txt", {}, 181970, 1265, ("2010", "1001"), 439),
]
RULES = [(file, True) for file in FILES if file.name in ("groceries.csv", "mushrooms.csv")]


def name_of(value):
    return f"{value.name}-{value.count}-{value.baskets}" if isinstance(value, File) else None


def raw_rows(path):
    if path.suffix == ".xlsx":
        return list(openpyxl.load_workbook(path, read_only=True).active.values)
    lines = path.read_bytes().splitlines(keepends=True)
    return [line.partition(b";")[2] for line in lines] if "superstore" in path.name else lines


def plain_baskets(path, options):
    if path.suffix == ".xlsx":
        rows = [list(map(str, row)) for row in raw_rows(path)]
    else:
        lines = path.read_bytes().decode("latin-1").split("\n")
        separator = ";" if "superstore" in path.name else " " if path.suffix == ".txt" else ","
        data = [line for line in lines if line.strip() and line[0] not in "@%"]
        rows = [[cell.strip() for cell in row] for row in csv.reader(data, delimiter=separator)]
    if path.suffix == ".arff":
        rows.insert(0, [line.split("'")[1] for line in lines if line.startswith("@attribute")])
    if "item" in options:
        baskets = {}
        for record in (dict(zip(rows[0], row, strict=False)) for row in rows[1:]):
            key = tuple(record[name] for name in options["basket"].split(","))
            baskets.setdefault(key, set()).add(record[options["item"]])
        return list(baskets.values())
    if "onehot" in path.name or path.suffix == ".arff":
        return [{name for name, cell in zip(rows[0], row, strict=True) if cell not in "0?"} for row in rows[1:]]
    if "mushrooms" in path.name:
        return [{f"{name}={cell}" for name, cell in zip(rows[0], row, strict=True) if cell} for row in rows[1:]]
    if "counted" in path.name:
        assert all(row[1 : 1 + int(row[0])] == list(filter(None, row[1:])) and len(row) == 33 for row in rows[1:])
        return [set(row[1:]) - {""} for row in rows[1:]]
    return [set(row) - {""} for row in rows]


@pytest.mark.parametrize(("file", "as_rule"), [*((file, False) for file in FILES), *RULES], ids=name_of)
def test_a_separate_reader_finds_the_secret_hidden_and_only_its_rows_changed(shared, tmp_path, file, as_rule):
    original, release = shared / "files" / file.name, tmp_path / file.name
    before = plain_baskets(original, file.options)
    left, least = file.pair[0], file.count * 9 // 10
    share = math.floor(9500 * file.count / sum(left in basket for basket in before))
    limits = {"min_count": least, "max_length": 2, "confidence": f"{share}/10000" if as_rule else None}
    secret = (" ==> " if as_rule else ", ").join(file.pair)
    result = unmine.hide(original, [secret], effort="fast", **limits, **file.options)
    result.write(release)
    source = result.source
    assert (len(source), len(source.baskets.names)) == (file.baskets, file.items)
    assert sum(map(set(file.pair).issubset, source)) == file.count

    after = plain_baskets(release, file.options)
    count = sum(set(file.pair) <= basket for basket in after)
    assert count < least or (as_rule and 10000 * count < share * sum(left in basket for basket in after))
    lost = Counter(item for basket in before for item in basket) - Counter(item for basket in after for item in basket)
    # Innocent cells of the same columns are blanked too.
    place = (lambda item: item.partition("=")[0]) if file.options.get("blank") else str
    assert set(map(place, lost)) <= set(map(place, file.pair))
    assert lost.total() == result.audit.items_removed > 0
    old, new = raw_rows(original), raw_rows(release)
    if original.suffix == ".arff":
        old = [re.sub(rb" *%.*", b"", row) for row in old]
    if "item" in file.options:
        remaining = iter(old)
        assert all(row in remaining for row in new)
        assert all(any(item in str(row) for item in file.pair) for row in Counter(old) - Counter(new))
    else:
        assert sum(a != b for a, b in zip(old, new, strict=True)) == result.audit.rows_changed
    if "superstore" in file.name:
        numbers = [int(line.partition(b";")[0]) for line in release.read_bytes().splitlines()[1:]]
        assert numbers == list(range(1, len(new)))
    if not as_rule:
        audit = unmine.verify(release, [secret], original=original, **limits, **file.options)
        assert (audit.hidden, audit.items_removed, audit.items_added) == (True, lost.total(), 0)


def test_the_three_groceries_files_give_the_same_patterns(shared):
    def plain(item):
        """The matrix has other punctuation, and one other name."""
        return "".join(filter(str.isalpha, item)).replace("potted", "pot")

    def patterns(name):
        found = unmine.mine(shared / "files" / f"groceries{name}.csv", support="1%").itemsets
        return {(frozenset(map(plain, each.items)), each.count) for each in found}

    assert patterns("") == patterns("_counted") == patterns("_onehot")
    assert len(patterns("")) == 333
