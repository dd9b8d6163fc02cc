"""The folders that hold compiled kernels.

Numba checks only a kernel's own file, though helpers and constants of other files are compiled into it. So each
module's kernels get a folder that is named by a digest of that module and of all that it imports from this package.
Changed source has another name, and can never meet old machine code.
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
import numpy as np
import platformdirs

MAX_FOLDERS = 200
"""Room for a few versions of every module. Those that were used longest ago go first."""

_PACKAGE = Path(__file__).parents[1]
_PREFIX = "unmine-kernels-"
_IMPORT = re.compile(r"^[ \t]*(?:from (unmine[\w.]*) import (\([^)]*\)|.*)|import (unmine[\w.]*))", re.MULTILINE)
_STARTED = time.time()


def anchor_file(module: str) -> Path | None:
    """An empty file to pass off as the source of a module's kernels, since Numba caches a function beside its source.

    None if they cannot be cached: the source is not there to read, has changed under this process, or no folder is
    writable.
    """
    with suppress(OSError):
        files = source_files(module)
        digest = hashlib.sha256(f"{module} {numba.__version__} {np.__version__}".encode())
        for file in files:
            digest.update(hashlib.sha256(_read(file).encode()).digest())
        if not files or any(_STARTED < file.stat().st_mtime <= time.time() for file in files):
            return None
        for root in _roots():
            with suppress(OSError):
                return _make_anchor(root / f"{_PREFIX}{digest.hexdigest()[:20]}")
    return None


def discard(folder: Path) -> None:
    """Delete a folder, and the twin that Numba names after it if `NUMBA_CACHE_DIR` is set."""
    for each in folder.parent.glob(f"{folder.name}*"):
        shutil.rmtree(each, ignore_errors=True)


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


def _roots() -> list[Path]:
    """The places that Numba itself would try, in its order."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return [*([Path(chosen)] if chosen else []), _PACKAGE / "__pycache__", platformdirs.user_cache_path("unmine")]


def _make_anchor(folder: Path) -> Path:
    anchor = folder.absolute() / "kernels"
    if not anchor.exists():
        folder.mkdir(parents=True, exist_ok=True)
        anchor.open("a").close()  # `touch` could change the time of another process's file, which Numba checks.
        _prune(folder.parent)
    tempfile.TemporaryFile(dir=folder).close()  # Is it writable?
    os.utime(folder)  # Used just now.
    return anchor


def _prune(root: Path) -> None:
    with suppress(OSError):  # Another process is pruning too.
        folders = [anchor.parent for anchor in root.glob(f"{_PREFIX}*/kernels")]
        for folder in sorted(folders, key=os.path.getmtime)[:-MAX_FOLDERS]:
            discard(folder)
