"""The options that say how to read an input. The command line shows this same class."""

from dataclasses import dataclass, fields
from typing import Any, Literal

Layout = Literal["baskets", "long", "onehot", "table"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the data. What is left out is taken from the data, where that is plain."""

    layout: Layout | None = None
    """A row is a basket, one item of a basket (long), 0/1 or quantities (onehot), or categories (table)."""
    basket: str | None = None
    """The column that identifies a basket, or several with commas. A name, or a position from 1."""
    item: str | None = None
    """The column of items, in a long file or where each cell is a list. Several, with commas, make one item."""
    label: str | None = None
    """A column of names to show beside the item codes of a long file."""
    header: bool | None = None
    """Whether the first row names the columns."""
    sheet: str | None = None
    """The sheet of a workbook, by name or by position from 1."""
    no_item: list[str] | None = None
    """A value that means no item, such as NA. Repeat it for more."""
    leave_out: list[str] | None = None
    """Rows of a long file to release but not mine: Quantity<=0, Invoice=C*. Repeat it for more."""
    ignore_column: list[str] | None = None
    """A column to release but not mine. Repeat it for more."""
    drop_column: list[str] | None = None
    """A column to leave out of the release. Repeat it for more."""
    blank: bool | None = None
    """Hide a value of a categorical table by leaving its cell empty."""
    separator: str | None = None
    """What separates items or columns: space, comma, semicolon, tab, or one character."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or cp1252."""


READING = frozenset(field.name for field in fields(ReadOptions))


def split_reading(keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reading options among some keywords, and the others."""
    reading = {name: value for name, value in keywords.items() if name in READING}
    return reading, {name: value for name, value in keywords.items() if name not in READING}
