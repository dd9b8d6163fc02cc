"""The keys of a job file. Their names, their types and which of them are paths all follow from `unmine.options`."""

import difflib
import glob
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from unmine import options
from unmine.declaration import File, Option, OptionGroup, option
from unmine.errors import InputError, is_url

SINGLE_QUOTES = r"Put a path that has backslashes in single quotes, as in 'C:\data\sales.csv', or write / for each."
_SOURCES = ("data", "original")
"""Each may be several files."""
_COMPOUND = ("basket", "item")
"""Each may be several columns, which make one."""


@dataclass(frozen=True, kw_only=True)
class HideOutputs(OptionGroup):
    """What only the command `hide` takes. `mine` has an output too, which must never land in the release's place."""

    output: File | None = option("Where hide writes the release, and what verify checks.")
    report: File | None = option("Where hide writes the private report.")
    edits: File | None = option("Where hide writes the private list of changes.")
    export_model: File | None = option("Where hide writes the method's integer program.")
    dry_run: bool = option("Show what the release would cost, and write none.", False)
    force: bool = option("Let hide replace output files that exist.", False)


@dataclass(frozen=True, kw_only=True)
class _Arguments(OptionGroup):
    data: File | None = option("The original. It is never changed.")
    json: bool = option("Print one JSON object in place of the summary.", False)
    param: Any = option("A plug-in's own parameters.", typed=dict)


_LEFT_OUT = (options.JobOptions, options.ExperimentOptions, options.SweepOptions, options.ComparedHidingOptions)
"""No command would take the keys of `compare`, so `methods` for `method` would be a typo that passed in silence."""


@cache
def declared_keys() -> dict[str, Option]:
    groups = [each for each in vars(options).values() if isinstance(each, type) and issubclass(each, OptionGroup)]
    groups = [*(each for each in groups if each not in _LEFT_OUT), HideOutputs, _Arguments]
    return {name: each for group in groups for name, each in group.declared().items()}


def checked(name: str, value: Any) -> Any:
    """A key's value, in the type that the command line would give it. Paths stay as they were written."""
    key = _key(name, value)
    if key.typed is dict:
        return _parameters(key, value)
    if not isinstance(value, list):
        return [_single(key, value)] if _is_repeated(key) and name not in _SOURCES else _single(key, value)
    if not (_is_repeated(key) or key.is_lines or name in (*_SOURCES, *_COMPOUND)):
        raise _wrong_type(key, "a list")
    values = [_single(key, each) for each in value]
    if name in _COMPOUND:
        return ",".join(values)
    return values[0] if name in _SOURCES and len(values) == 1 else values


def names_files(name: str, value: Any) -> bool:
    """Whether a checked value stands for files or databases. A list of secrets is lines, as it is in Python."""
    key = declared_keys()[name]
    if name == "method":
        return bool(":" in value or value.endswith(".py"))
    if key.is_lines:
        return isinstance(value, str)
    return name in _SOURCES or _admits(key.annotation, os.PathLike[str]) or _admits(key.typed, Path)


def located(name: str, value: Any, folder: Path) -> Any:
    """A checked value, with its paths taken from `folder`."""
    if not names_files(name, value):
        return value
    if isinstance(value, list):
        return [located(name, each, folder) for each in value]
    if not value.strip():
        raise InputError(f"{name} is empty. Name a file, or delete the line.", name)
    if re.search(r"[\x00-\x1f]", value):  # "C:\new\table.csv" is valid TOML, with a line break and a tab.
        raise InputError(f"{name} has a backslash that TOML took for an escape. {SINGLE_QUOTES}", name)
    if is_url(value):
        return value
    value = os.path.expanduser(value)  # noqa: PTH111 - Path's raises an error for a name such as ~draft.csv.
    if re.search(r"[*?\[]", value) and name not in HideOutputs.declared() and not os.path.lexists(folder / value):
        folder = Path(glob.escape(str(folder)))  # A pattern's folder is no pattern.
    return str(folder / value) if name == "method" else folder / value


def _key(name: str, value: Any) -> Option:
    keys = declared_keys()
    if name in keys:
        return keys[name]
    if isinstance(value, dict):
        raise InputError(f"there is no section [{name}]. Delete that line: only [param] is a section.", "job")
    nearest = difflib.get_close_matches(name.lower(), [*keys, "version"], n=1, cutoff=0)[0]
    raise InputError(f"there is no key {name!r}. Did you mean {nearest!r}?", "job")


def _parameters(key: Option, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("param takes a plug-in's own parameters, as in param = { depth = 3 }.", key.name)
    for name in value:
        if name in declared_keys() or name == "version":
            raise InputError(f"{name} is an option of unmine's, not a plug-in's. Move it above [param].", key.name)
    return value


def _single(key: Option, value: Any) -> Any:
    """A number may stand for text, as columns have positions and items have codes."""
    wanted, found = _single_type(key), type(value)
    if get_origin(wanted) is Literal:
        if value not in get_args(wanted):
            raise InputError(f"{key.name} is one of {', '.join(map(repr, get_args(wanted)))}.", key.name)
        return value
    if found is wanted or (found, wanted) in ((int, float), (str, Path)):
        return value
    if (found is int and (wanted is str or key.is_lines)) or (found is float and _admits(key.annotation, float)):
        return str(value)
    kinds = {str: "text", bool: "true or false", int: "a number", float: "a decimal", list: "a list", dict: "a table"}
    raise _wrong_type(key, kinds.get(found, "a date or time"))


def _wrong_type(key: Option, found: str) -> InputError:
    """The value itself is never quoted, as it may hold a password."""
    kinds = {bool: "true or false", int: "a whole number", float: "a number"}
    wanted = _single_type(key)
    text = (
        f"{kinds[wanted]} without quotes" if wanted in kinds else f"{'a path' if wanted is Path else 'text'} in quotes"
    )
    several = ", or a list of lines" if key.is_lines else ", or a list of such" * _is_repeated(key)
    return InputError(f"{key.name} takes {text}{several}, but has {found}.", key.name)


def _is_repeated(key: Option) -> bool:
    return get_origin(key.typed) is list


def _single_type(key: Option) -> Any:
    return get_args(key.typed)[0] if _is_repeated(key) else key.typed


def _admits(annotation: Any, kind: Any) -> bool:
    return bool(annotation == kind) or any(_admits(each, kind) for each in get_args(annotation))
