"""Reading a job file, and the record of one that a report shows."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.jobfile.keys import SINGLE_QUOTES, checked, located

VERSION = 1
"""Raise it when a key changes its meaning. A new key needs no new version, as older releases refuse it by name."""
REPLACED, UNUSED = "replaced", "not used"
_LARGEST = 20_000_000
"""The most bytes in a job file. Anything larger is data that was named by mistake."""
_NAMED = r"(?:password|pwd)\s*="
_PASSWORD = re.compile(rf"(://[^:/]*:)(?:.*{_NAMED}.*|.*(?=@))|({_NAMED}).*", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class JobRecord:
    """What a job took from its file. It holds no password."""

    path: Path
    sha256: str
    settings: Mapping[str, str]
    """Each key's value, as text."""
    passed_over: Mapping[str, str]
    """The keys that were `REPLACED` or `UNUSED`."""

    @property
    def replaced(self) -> list[str]:
        return [name for name, why in self.passed_over.items() if why == REPLACED]


@dataclass(frozen=True)
class JobFile:
    """A job file whose keys and types are right. No file that it names has been looked at."""

    path: Path
    sha256: str
    settings: Mapping[str, Any] = field(repr=False)

    @staticmethod
    def load(path: Path) -> "JobFile":
        try:
            with path.open("rb") as file:
                return JobFile.parse(file.read(_LARGEST + 1), path)
        except OSError as error:
            raise InputError(f"Cannot read the job file {path}: {error.strerror}.", "job") from None

    @staticmethod
    def parse(content: bytes, path: Path) -> "JobFile":
        with _naming(path):
            table = _table(content)
            _check_version(table.pop("version", VERSION))
            settings = {name: checked(name, value) for name, value in table.items()}
        return JobFile(path, hashlib.sha256(content).hexdigest(), settings)

    def value(self, name: str) -> Any:
        """A setting, with its paths relative to the file."""
        with _naming(self.path):
            return located(name, self.settings[name], self.path.parent)

    def record(self, passed_over: Mapping[str, str]) -> JobRecord:
        texts = {
            name: json.dumps(without_password(value), ensure_ascii=False, default=str)
            for name, value in self.settings.items()
        }
        return JobRecord(self.path, self.sha256, texts, passed_over)


def without_password(value: Any) -> Any:
    """A password that was not escaped may hold any mark, so this would rather hide too much."""
    if isinstance(value, dict):
        return {name: without_password(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(without_password, value))
    return _PASSWORD.sub(r"\1\2***", value) if isinstance(value, str) else value


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}", "job") from None


def _table(content: bytes) -> dict[str, Any]:
    if len(content) > _LARGEST:
        raise InputError("this is too large for a job file. Is it the data?")
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("a job file is text in UTF-8. Save it again with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1].strip(" \t\r")
        raise InputError(f"this is not valid TOML. {error}. {_remedy(line, str(error))}") from None
    except RecursionError:
        raise InputError("its lists are nested too deeply.") from None


def _remedy(line: str, fault: str) -> str:
    """Advice on the slips that people make in TOML. Only a short, plain value is quoted, which cannot be a URL."""
    if fault.startswith("Cannot overwrite"):
        return "A key may stand only once. Give several values as a list: [..., ...]."
    if "\\" in line:
        return SINGLE_QUOTES
    if re.search("[\u201c\u201d\u201e\u2018\u2019]", line):
        return 'Use straight quotes ("), not curly ones.'
    if "\N{NO-BREAK SPACE}" in line:
        return "The line has a no-break space, as text from a web page may. Type its spaces again."
    if bare := re.fullmatch(r"(\w+)\s*=\s*([\w.,%/~ -]{1,60}?)\s*(#.*)?", line):
        if bare[2].lower() in ("true", "false", "yes", "no"):
            return "Write true or false, in lower case."
        return f'Put the value in quotes: {bare[1]} = "{bare[2]}".'
    return 'Each line is key = value, as in support = "2%", min_count = 50 or secret = ["tea, jam", "beer ~ wine"].'


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"version is the number of the file's format. Write version = {VERSION}.")
    if version > VERSION:
        raise InputError(f"its format is version {version}, and this unmine reads up to {VERSION}. Upgrade unmine.")
