"""The files that hold compiled kernels.

Helpers and constants of other files are compiled into a kernel. So its file is named by a digest of its module and of
all that this imports from the package. Changed source has another name, and can never meet old machine code.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

from unmine.runtime import machine_code

MAX_FILES = 2000
"""Room for several versions of every kernel. Those that were used longest ago go first."""

_PACKAGE = Path(__file__).parents[1]
_FOLDER = "unmine-kernels"
_IMPORT = re.compile(r"^[ \t]*(?:from (unmine[\w.]*) import (\([^)]*\)|.*)|import (unmine[\w.]*))", re.MULTILINE)
_STARTED = time.time()
_NAME_DIGITS = 20
_CHECK_SIZE = hashlib.sha256().digest_size


class Entry:
    """Where a kernel's code for one signature is kept. Whatever is wrong with the file or the disk only costs time."""

    def __init__(self, function: Callable[..., Any], signature: machine_code.Signature) -> None:
        source = _source_digest(function.__module__)
        # A nested function's name and source do not tell it from its other instances.
        folders = _folders() if source and "<" not in function.__qualname__ else []
        kinds = hashlib.sha256(machine_code.describe(signature).encode()).hexdigest()[:_NAME_DIGITS]
        name = f"{source}-{function.__name__}-{kinds}.o"
        self._files = [folder / name for folder in folders]

    def read(self) -> bytes | None:
        for file in self._files:
            with suppress(OSError):
                stored = file.read_bytes()
                if hashlib.sha256(code := stored[_CHECK_SIZE:]).digest() == stored[:_CHECK_SIZE]:
                    with suppress(OSError):
                        os.utime(file)  # Used just now.
                    return code
        return None

    def write(self, code: bytes) -> None:
        """Store the code in the first folder that takes it."""
        for file in self._files:
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                draft = file.with_name(f"{file.name}.{os.getpid()}")
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.replace(file)
                _prune(file.parent)
                return


def lacks(module: str) -> bool:
    """Whether a module's kernels can be cached, and none is."""
    source = _source_digest(module)
    return bool(source) and not any(any(folder.glob(f"{source}-*.o")) for folder in _folders())


@cache
def _source_digest(module: str) -> str | None:
    """None if the source is not there to read, or has changed under this process."""
    digest = hashlib.sha256(f"{module} {machine_code.target()}".encode())
    with suppress(OSError):
        files = source_files(module)
        for file in files:
            digest.update(_file_digest(file))
        if files and not any(_STARTED < file.stat().st_mtime <= time.time() for file in files):
            return digest.hexdigest()[:_NAME_DIGITS]
    return None


def source_files(module: str) -> list[Path]:
    """The file of one of this package's modules, and those that it imports from the package, directly or not."""
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        if (file := _file_of(waiting.pop())) and file not in found:
            found.add(file)
            waiting += _imports(file)
    return sorted(found)


@cache
def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    path = _PACKAGE.joinpath(*parts)
    files = [path / "__init__.py", path.with_suffix(".py")] if package == "unmine" else []
    return next(filter(Path.is_file, files), None)


@cache
def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


@cache
def _imports(file: Path) -> list[str]:
    """Every name that may be an imported module. Parsing would cost more than loading the kernels does."""
    modules = []
    for parent, names, module in _IMPORT.findall(_read(file)):
        modules += [module] if module else [parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))]
    return modules


@cache
def _file_digest(file: Path) -> bytes:
    return hashlib.sha256(_read(file).encode()).digest()


def _folders() -> list[Path]:
    """The one that the user chose, or else the package's own and then the user's cache folder."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen).absolute() / _FOLDER]
    return [_PACKAGE / "__pycache__" / _FOLDER, platformdirs.user_cache_path("unmine") / _FOLDER]


def _prune(folder: Path) -> None:
    with suppress(OSError):  # Another process is pruning too.
        if len(files := list(folder.iterdir())) > MAX_FILES:
            for file in sorted(files, key=os.path.getmtime)[:-MAX_FILES]:
                file.unlink()
