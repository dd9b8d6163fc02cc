"""What a path, a pattern, a folder or a list of those stands for. The command line imports it, so it stays light."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from unmine.errors import InputError, is_url
from unmine.runtime.output import check_folder, real_path

ENDINGS = {
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".sqlite", ".sqlite3"), "SQLite"),
    **dict.fromkeys((".duckdb", ".ddb"), "DuckDB"),
    ".xlsx": "xlsx",
    ".xls": "xls",
}
"""The container that a name promises, if that is not text."""
_PATTERN = re.compile(r"[*?[]")
_HIDDEN = (".", "_", "~$")
"""How systems, Spark and Excel start the names of their own files."""
_DOCUMENT = re.compile(r"(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini", re.IGNORECASE)
_FILE_ENDINGS = {*ENDINGS, ".csv", ".tsv", ".txt", ".dat", ".gz", ".jsonl", ".arff", ".db"}
_TABLE_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/snap-*.avro"}


@dataclass(frozen=True)
class FileSet:
    """Files of one kind that are read as one data set, in this order."""

    path: Path
    """What messages call them: the folder, the pattern, or the first and how many more."""
    members: tuple[Path, ...]
    names: tuple[Path, ...]
    """Where each stands in a folder of matching files."""
    passed_over: tuple[str, ...] = ()
    """Files of a folder that have the members' ending, but hidden names."""

    @property
    def details(self) -> dict[str, Any]:
        skipped = {"passed over": ", ".join(self.passed_over)} if self.passed_over else {}
        return {"files": len(self.members), **skipped}

    @staticmethod
    def of_one(path: Path) -> "FileSet":
        return FileSet(path, (path,), (Path(path.name),))

    def name_of(self, member: Path | None) -> str:
        """What the column of files calls a member."""
        return self._named[member].as_posix()

    @cached_property
    def _named(self) -> dict[Path | None, Path]:
        return dict(zip(self.members, self.names, strict=True))

    def is_one_file(self, release: Path) -> bool:
        """Whether the name of a release is that of a file. Any other is a folder's."""
        return release.suffix.lower() in _FILE_ENDINGS or "" != _ending(release) == _ending(self.members[0])

    def check_name(self, release: Path) -> None:
        """A release among the files would be read as one of them next time."""
        if not self.is_one_file(release):
            check_folder(release, [self.path])
        elif _ending(release) != (ending := _ending(self.members[0])):
            choice = f"a folder, or one file that ends in {ending}" if ending else "a folder"
            raise InputError(
                f"The release is like the data, which {release.name} does not say. Name {choice}.", "output"
            )
        elif real_path(release).is_relative_to(real_path(self.path)):
            raise InputError(f"{release} is inside the input {self.path}, which is never changed.", "output")

    def within(self, folder: Path) -> "FileSet":
        """The matching files."""
        return FileSet(folder, tuple(folder / name for name in self.names), self.names)

    def made_in(self, folder: Path) -> dict[Path, Path]:
        """Each member's matching file, whose folder now exists."""
        targets = dict(zip(self.members, self.within(folder).members, strict=True))
        for target in targets.values():
            target.parent.mkdir(parents=True, exist_ok=True)
        return targets


@contextmanager
def across_encodings() -> Iterator[None]:
    """For writing text of one file into another."""
    try:
        yield
    except UnicodeEncodeError as error:
        fault = (
            f"The files differ in encoding, and {error.object[error.start]!r} cannot go into one in {error.encoding}"
        )
        raise InputError(f"{fault}. Save them all as UTF-8.", "encoding") from None


def located(data: Any) -> Any:
    """A `FileSet` if the data is several files, a pattern or a folder. Anything else stays what it is."""
    if isinstance(data, Iterator | set):
        data = list(data)
        data = sorted(data, key=_natural) if _are_paths(data) else data
    if isinstance(data, list | tuple) and _are_paths(data):
        if any(map(is_url, data)):
            raise InputError("A database is read alone. Give its URL, and nothing beside it.", "data")
        return _file_set([Path(each) for each in data])
    is_path = isinstance(data, str | os.PathLike) and data != "" and not is_url(data)
    return _file_set([Path(data)]) if is_path and (Path(data).is_dir() or _is_pattern(Path(data))) else data


def ending_of(data: Any) -> str | None:
    """That of a file or of the files of a set."""
    path = data.members[0] if isinstance(data, FileSet) else data
    return Path(path).suffix.lower() if isinstance(path, str | os.PathLike) and not is_url(path) else None


def files_in(path: Path) -> list[Path]:
    """The files that a folder or a pattern stands for, or else the path itself."""
    return [each for each in _candidates(path) if not _is_hidden(each, path)]


def entries_in(path: Path) -> list[Path]:
    """What a folder holds at its top or a pattern matches, or else the path itself: each a data set of its own."""
    if not path.is_dir():
        return sorted(map(Path, glob.glob(str(path))), key=_natural) if _is_pattern(path) else [path]  # noqa: PTH207
    # A name that starts with _ may be a user's own, and to pass over a release would be unsafe.
    shown = (each for each in path.iterdir() if each.name.startswith("_") or not _is_hidden(each, path))
    return sorted(shown, key=_natural)


def check_plain(path: Path) -> None:
    """A table's log says which of its files and rows are deleted. Read as a plain folder, they would all come back."""
    for kind, log in _TABLE_LOGS.items():
        if any(path.glob(f"**/{log}")):
            _refuse_table(path, kind)
    _check_parents([path])


def _check_parents(paths: Sequence[Path]) -> None:
    for parent in sorted({parent for path in paths for parent in real_path(path).parents}):
        for kind, log in _TABLE_LOGS.items():
            if any(parent.glob(log)):
                _refuse_table(parent, kind)


def _refuse_table(path: Path, kind: str) -> NoReturn:
    raise InputError(
        f"{path} is part of a table in {kind}'s format, whose files still hold deleted rows. Read the table as "
        f"{kind} and pass the DataFrame to the Python functions, or write it to a plain folder first.",
        "data",
    )


def _are_paths(values: Sequence[Any]) -> bool:
    """A list of plain words is more likely one basket, which has a message of its own."""
    if not values or not all(isinstance(each, str | os.PathLike) for each in values):
        return False
    return any(not isinstance(each, str) or re.search(r"[./\\*]", each) or os.path.lexists(each) for each in values)


def _is_pattern(path: Path) -> bool:
    """A file whose name has brackets is that file."""
    return bool(_PATTERN.search(str(path))) and not os.path.lexists(path)


def _file_set(paths: Sequence[Path]) -> FileSet:
    members: list[Path] = []
    hidden: list[Path] = []
    for path in paths:
        found = _candidates(path)
        hidden += [each for each in found if _is_hidden(each, path)]
        if not (shown := [each for each in found if not _is_hidden(each, path)]):
            raise InputError(f"{path}: {'this folder has no data files' if path.is_dir() else 'no such file'}.", "data")
        members += shown
    _check_parents(members)
    label = paths[0] if len(paths) == 1 else Path(f"{paths[0]} and {len(paths) - 1} more")
    _check_one_kind(label, members)
    places = [Path(os.path.abspath(each)) for each in members]  # noqa: PTH100
    if len({each.anchor.lower() for each in places}) > 1:
        raise InputError(f"{label}: the files are on several drives. Copy them to one.", "data")
    root = os.path.abspath(label) if label.is_dir() else os.path.commonpath([each.parent for each in places])  # noqa: PTH100
    alike = tuple(each.name for each in hidden if _ending(each) == _ending(members[0]) != "")
    return FileSet(label, tuple(members), tuple(each.relative_to(root) for each in places), alike)


def _candidates(path: Path) -> list[Path]:
    if path.is_dir():
        walked = os.walk(path, onerror=_unreadable, followlinks=True)
        return sorted((Path(folder, name) for folder, _, names in walked for name in names), key=_natural)
    if not _is_pattern(path):
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return sorted(
        {file for match in matches for file in (files_in(match) if match.is_dir() else [match])}, key=_natural
    )


def _unreadable(error: OSError) -> NoReturn:
    raise InputError(f"{error.filename}: {error.strerror}.", "data")


def _is_hidden(file: Path, given: Path) -> bool:
    """What is named, or matches a pattern, is always read."""
    parts = file.relative_to(given).parts if given.is_dir() else ()
    return any(part.startswith(_HIDDEN) or _DOCUMENT.fullmatch(part) for part in parts)


def _natural(path: Any) -> list[str | int]:
    """Sorts part-2 before part-10, and alike on every system."""
    text = str(path).replace(os.sep, "/")
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", text))]


def _ending(path: Path) -> str:
    """A gzipped file is of the kind that it holds, and a number at the end is no kind."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    return "" if ending[1:].isdecimal() else ending


def _check_one_kind(label: Path, members: Sequence[Path]) -> None:
    seen: dict[Path, Path] = {}
    for member in members:
        if not member.exists():
            raise InputError(f"{member}: no such file.", "data")
        if _ending(member) != _ending(members[0]):
            fault = f"{label} has files of different kinds: {members[0].name} and {member.name}"
            raise InputError(f'{fault}. Choose some with a pattern in quotes, such as "sales/*.csv".', "data")
        if real_path(member) in seen:
            raise InputError(f"{seen[real_path(member)]} would be read twice. Name each file once.", "data")
        seen[real_path(member)] = member
