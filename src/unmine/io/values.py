"""The columns of `--value`, read as people save them: `£1,234.50`, `1.234,50 €`, `(12.00)`."""

import math
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.io.grid import Grid
from unmine.io.schema import Kind, Schema
from unmine.model.arrays import Floats, Ints
from unmine.model.values import Values

_SIGN = r"[^\d\s.,()%+-]{1,4}(?:(?<=[A-Za-z])\.)?"
_AMOUNT = re.compile(
    rf"(?P<before>[-+(\s]*(?:{_SIGN})?[-+(\s]*?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?(?:[eE][-+]?\d+)?)(?:[.,]-{0,2})?"
    rf"(?P<after>[)\s]*(?:{_SIGN})?[-)\s]*)"
)
_SPELLINGS = {
    mark: re.compile(rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d*)(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?")
    for mark, group in ((".", r"[,'\u2019\s]"), (",", r"[.'\u2019\s]"))
}
"""For each decimal mark, the digits that can be written with it."""
_BLANK = re.compile(r"\W{0,4}|#?n/?a|nan|null|none|\\n", re.IGNORECASE)
_LONGEST = 60
_LARGEST = 1e30
_QUANTITY = re.compile(r"quantit|qty|^units$|units.?sold|menge|anzahl|cantidad|aantal", re.IGNORECASE)
_PRICE = re.compile(r"price|preis|prix|precio|prezzo|prijs", re.IGNORECASE)
_TOTAL = re.compile(r"total|revenue|sales|amount|umsatz|betrag|montant|importe", re.IGNORECASE)


class _Amount(NamedTuple):
    digits: str
    negative: bool
    sign: str
    """A currency or a unit."""


def value_columns(grid: Grid, text: str) -> list[int]:
    """The columns that `Total` or `Quantity*Price` names. An exact name wins over that syntax."""
    return [grid.find(part, "value") for part in ([text] if text in grid.names else text.split("*"))]


def read_values(grid: Grid, text: str, rows: Ints) -> Values:
    """What each of the lines in these rows is worth."""
    columns = value_columns(grid, text)
    factors, currencies = zip(*(_read_column(grid, index, rows) for index in columns), strict=True)
    name, currency = "*".join(grid.names[index] for index in columns), max(currencies, key=len)
    return Values(
        name, np.prod(factors, axis=0), _units(grid, dict(zip(columns, factors, strict=True)), rows), currency
    )


def suggested_value(grid: Grid, schema: Schema, rows: Ints) -> str | None:
    """What to pass as `--value`, if some columns are evidently a line's quantity and price, or its total."""
    own = [name for name, role in schema if role.travels and role.kind not in (Kind.ITEM, Kind.LABEL)]
    quantities, totals = ([name for name in own if kind.search(name)] for kind in (_QUANTITY, _TOTAL))
    prices = [name for name in own if _PRICE.search(name) and name not in totals]
    for text in [f"{quantity}*{price}" for quantity in quantities for price in prices] + totals:
        with suppress(InputError):
            return read_values(grid, text, rows).name
    return None


def _units(grid: Grid, factors: dict[int, Floats], rows: Ints) -> Floats | None:
    """The column that is named as a quantity or, failing that, the one factor of whole numbers."""
    for index in (*factors, *range(len(grid.names))):
        if _QUANTITY.search(grid.names[index]):
            with suppress(InputError):
                return factors[index] if index in factors else _read_column(grid, index, rows)[0]
    whole = [each for each in factors.values() if not np.nan_to_num(each % 1).any()]
    return whole[0] if whole and len(factors) > 1 else None


def _read_column(grid: Grid, index: int, rows: Ints) -> tuple[Floats, str]:
    """Each row's number, and the column's currency sign."""
    column, name = grid.column(index), grid.names[index]
    codes, places = np.unique(column.codes[rows], return_inverse=True)
    texts = [column.values[code] for code in codes.tolist()]
    amounts = list(map(_parsed, texts))
    mark, sign = _decimal_mark(amounts, grid), _usual_sign(amounts)
    numbers = np.array([_number(each, mark, sign) for each in amounts])
    is_text = np.isnan(numbers) & [not _BLANK.fullmatch(text) for text in texts]
    for line in sorted(np.flatnonzero(is_text[places]), key=rows.__getitem__)[:1]:
        fault = f"{grid.place(int(rows[line]))}: {name} is {texts[places[line]][:40]!r}, which is no amount"
        raise InputError(f"{fault}{f' in {sign}' * bool(sign)}. Correct it, or give --value another column.", "value")
    if np.isnan(numbers).all():
        raise InputError(f"{name} has no number on any line. Give --value another column.", "value")
    return numbers[places], sign * _is_currency(sign)


def _parsed(text: str) -> _Amount | None:
    if len(text) > _LONGEST or not (found := _AMOUNT.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
        return None
    around = found["before"] + found["after"]
    return _Amount(found["digits"], "-" in around or "(" in around, re.sub(r"[-+()\s]", "", around))


def _decimal_mark(amounts: list[_Amount | None], grid: Grid) -> str:
    """The one that fits most cells. Where every cell is like `1.250`, a semicolon between columns means a comma."""
    marks = ",." if grid.details.get("separator") == "semicolon" else ".,"
    return max(marks, key=lambda mark: sum(bool(each and _SPELLINGS[mark].fullmatch(each.digits)) for each in amounts))


def _usual_sign(amounts: list[_Amount | None]) -> str:
    """A currency sign may be on a few cells. Letters must be on most, or `85123A` would pass for an amount."""
    signs = Counter(each.sign for each in amounts if each)
    usual = (sign for sign, count in signs.most_common() if _is_currency(sign) or 2 * count > signs.total())
    return next(filter(None, usual), "")


def _is_currency(sign: str) -> bool:
    return any(unicodedata.category(letter) == "Sc" for letter in sign)


def _number(amount: _Amount | None, mark: str, sign: str) -> float:
    """A cell that cannot have the column's decimal mark is read with the other, as typed cells among text are."""
    if amount is None or amount.sign not in ("", sign):
        return math.nan
    for each in (mark, *_SPELLINGS):
        if _SPELLINGS[each].fullmatch(amount.digits):
            value = float(re.sub(rf"[^\deE+{each}-]", "", amount.digits).replace(",", "."))
            return math.nan if value > _LARGEST else -value if amount.negative else value
    return math.nan
