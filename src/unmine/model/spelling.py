"""Names that a recipient may take for one item.

`Tea` and `tea` stay two items, as do `007` and `7`, since real product codes can differ in that alone. But a recipient
may well merge them.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

Aliases = Mapping[str, Sequence[str]]
"""The items that each label stands for. A secret may use a label that has just one."""
_WHOLE_NUMBER = re.compile(r"([^=]*=)?(\d+)(?:\.0+)?")
"""Alone, or as the value in a table's `column=value`."""


def fold(name: str) -> str:
    """A text that names share if they differ only in case or spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def caseless(name: str) -> str:
    """Like `fold`, with full-width letters as a kind of case."""
    return fold(name if name.isascii() else unicodedata.normalize("NFKC", name))


@lru_cache(maxsize=2)
def merged_names(names: tuple[str, ...]) -> list[str]:
    """Every view that merges spellings asks for the same names."""
    return [merged_name(name) for name in names]


def merged_name(name: str) -> str:
    """A text that names share if they differ only in case or spacing, or are equal as whole numbers."""
    number = _WHOLE_NUMBER.fullmatch(text := caseless(name))
    return (number[1] or "") + (number[2].lstrip("0") or "0") if number else text
