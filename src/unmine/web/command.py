"""The command line that repeats a job of the workbench."""

from collections.abc import Iterator, Mapping
from typing import Any

from unmine.options import HidingOptions, SecretOptions
from unmine.runtime.escaping import shell_word, suits_every_shell

_IN_FILES = {name for name, each in (SecretOptions.declared() | HidingOptions.declared()).items() if each.is_lines}
_LONGEST_INLINE = 2000
"""More characters of secrets than this go in a file, as shells limit a command's length."""


def hide_command(data: str, release: str, options: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """The command, and the text of each file that it needs beside the data."""
    given, files = {name: value for name, value in options.items() if name != "job"}, {}
    if "sent" in given:
        given["sent"] = "sent"  # The folder that `init` makes.
    if "catalog" in given:
        given["catalog"] = given["catalog"].name
    if sum(map(len, given["secrets"])) <= _LONGEST_INLINE and all(map(suits_every_shell, given["secrets"])):
        given = {"secret": given.pop("secrets"), **given}
    for name in sorted(given.keys() & _IN_FILES):
        file = f"{name}.txt" if data != f"{name}.txt" else f"{name}-list.txt"
        files[file], given[name] = "".join(f"{line}\n" for line in given[name]), file
    words = [word for name, value in given.items() for word in _words(name.replace("_", "-"), value)]
    words = ["unmine", "hide", f"./{data}" if data.startswith("-") else data, *words, "-o", release]
    return " ".join(map(shell_word, words)), files


def _words(option: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield f"--{option}" if value else f"--no-{option}"
        return
    for text in map(str, value if isinstance(value, list) else [value]):
        yield from [f"--{option}={text}"] if text.startswith("-") else [f"--{option}", text]
