"""Tidying the options for reading, and refusing those that do not go with an input."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, get_args

from unmine.errors import InputError, option_name
from unmine.options import Layout, ReadOptions

REPEATABLE = ("no_item", "leave_out", "ignore_column", "drop_column", "carry", "bin")
"""The options that take a list of values."""


def given_options(options: ReadOptions) -> dict[str, Any]:
    """The options that are set, by name."""
    return {name: value for name, value in asdict(options).items() if value is not None}


def tidied_options(options: ReadOptions) -> ReadOptions:
    """The options as text. In Python one value may stand for a list, a list for a key, and a number for a position."""
    given = given_options(options)
    for name in given.keys() - {"header", "blank", "as_read"}:
        parts = list(map(str, given[name] if isinstance(given[name], list | tuple | set) else [given[name]]))
        given[name] = parts if name in REPEATABLE else ",".join(parts)
    if given.get("layout", "long") not in get_args(Layout):
        raise InputError(f"--layout is one of {', '.join(get_args(Layout))}, not {options.layout!r}.", "layout")
    return ReadOptions(**given)


def refuse(options: ReadOptions, names: Iterable[str], reason: str) -> None:
    """Stop if one of these options is set. The `reason` follows its name in the message."""
    for name in names:
        if getattr(options, name):
            raise InputError(f"{option_name(name)} {reason}.", name)


def refuse_long_options(options: ReadOptions) -> None:
    refuse(options, ("label", "value", "order", "leave_out"), "needs a long file, with --basket and --item")
