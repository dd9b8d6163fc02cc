"""A writer and a reader for each layout, on the `csv` module. They share no code with the product."""

import csv
from collections.abc import Callable
from typing import NamedTuple

PLAIN = ["1", "2", "3", "10", "007", "7"]
ODD = ["tea", "nuts, salted", "NA", "cream cheese", "thé", "#10"]


class Shape(NamedTuple):
    names: list[list[str]]
    """A basket holds at most one name from each list."""
    to_cells: Callable
    from_cells: Callable
    options: dict
    delimiter: str = ","

    def write(self, path, rows, line_end):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=self.delimiter, lineterminator=line_end).writerows(self.to_cells(rows))

    def read(self, path):
        with path.open(newline="", encoding="utf-8") as file:
            rows = self.from_cells(list(csv.reader(file, delimiter=self.delimiter)))
        return [sorted(row) for row in rows if row]


def _lines(cells):
    return [{cell.strip() for cell in line} - {""} for line in cells]


def _padded(rows):
    return [row + [""] * (6 - len(row)) for row in rows]


def _repeated(rows):
    return [row + row[: place % 2] for place, row in enumerate(rows)]


def _to_long(rows):
    return [["basket", "item"], *([f"b{place}", item] for place, row in enumerate(_repeated(rows)) for item in row)]


def _from_long(cells):
    baskets = {}
    for basket, item in filter(None, cells[1:]):
        baskets.setdefault(basket, set()).update([item] if item else [])
    return baskets.values()


def _to_onehot(rows):
    names = sorted(set().union(*rows))
    return [names, *([int(name in row) for name in names] for row in rows)]


def _from_onehot(cells):
    return [{name for name, cell in zip(cells[0], line, strict=True) if cell not in ("", "0")} for line in cells[1:]]


def _to_table(rows):
    records = [dict(item.split("=") for item in row) for row in rows]
    return [list("abcde"), *([record.get(column, "") for column in "abcde"] for record in records)]


def _from_table(cells):
    return [{f"{name}={cell}" for name, cell in zip(cells[0], line, strict=True) if cell} for line in cells[1:]]


def _each(names):
    return [[name] for name in names]


SHAPES = {
    "spaces": Shape(_each(PLAIN), _repeated, _lines, {"layout": "baskets", "separator": "space"}, " "),
    "commas": Shape(_each(ODD), list, _lines, {"layout": "baskets", "separator": "comma"}),
    "padded": Shape(_each(ODD), _padded, _lines, {"layout": "baskets", "separator": "semicolon"}, ";"),
    "tabs": Shape(_each(ODD), _repeated, _lines, {"layout": "baskets", "separator": "tab"}, "\t"),
    "long": Shape(_each(ODD), _to_long, _from_long, {"layout": "long", "basket": "basket", "item": "item"}),
    "onehot": Shape(_each(ODD), _to_onehot, _from_onehot, {"layout": "onehot", "separator": "comma"}),
    "table": Shape(
        [[f"{c}=x", f"{c}=x", f"{c}=w"] for c in "abcde"], _to_table, _from_table, {"layout": "table", "blank": True}
    ),
}
