"""The options that say how to read an input. The command line shows this same class."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the data. What is left out is taken from the data, where that is plain."""

    separator: str | None = None
    """What separates items or columns: space, comma, semicolon, tab, or one character."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or cp1252."""
