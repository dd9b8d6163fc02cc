"""The text of a new job file."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import tomli_w

from unmine.jobfile.file import VERSION
from unmine.jobfile.keys import declared_keys

_WIDTH = 110
_TOP = (
    "A job file of unmine. It names the secrets: keep it private, and never send it with a release.",
    "Each key is an option of `unmine hide --help`, with _ for -. The command line overrides it. Paths are relative "
    "to this file. To use a setting that is commented out, delete the # before it.",
)


def job_text(chosen: Mapping[str, Any], suggested: Mapping[str, Any], remarks: Mapping[str, Iterable[str]]) -> str:
    """Each key with its help and its `remarks`. Those that are only `suggested` are commented out."""
    blocks = [[*_comments(_TOP), _assignment("version", VERSION)]]
    for name in dict.fromkeys([*remarks, *chosen, *suggested]):
        if name in declared_keys() and (name in chosen or name in suggested):
            text = re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), declared_keys()[name].help)
            line = _assignment(name, chosen[name]) if name in chosen else f"# {_assignment(name, suggested[name])}"
            blocks.append([*_comments([text, *remarks.get(name, ())]), line])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _comments(texts: Iterable[str]) -> list[str]:
    """A line break in a column's name must not end its comment."""
    printable = ("".join(mark if mark.isprintable() else " " for mark in text) for text in texts)
    return [f"# {line}" for text in printable for line in textwrap.wrap(text, _WIDTH, break_on_hyphens=False)]


def _assignment(name: str, value: Any) -> str:
    """On one line, so that one # switches it off."""

    def literal(single: Any) -> str:
        return tomli_w.dumps({name: single}).removeprefix(f"{name} = ").removesuffix("\n")

    return f"{name} = [{', '.join(map(literal, value))}]" if isinstance(value, list) else f"{name} = {literal(value)}"
