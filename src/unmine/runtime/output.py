"""Writing files so that each appears whole or not at all, and never in place of an input."""

import locale
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from unmine.errors import InputError

if sys.platform == "win32":
    from unmine.runtime import windows

_PREFIX = ".unmine-draft-"
_NOT_IN_WINDOWS_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]|[. ]$')
_SECONDS_BEFORE_RETRIES = (0.1, 0.4, 1.5) if sys.platform == "win32" else ()
"""There a file that is open cannot be moved, and virus scanners open each new one."""
_staging: set[Path] = set()
_watchdogs: list[object] = []
"""Held, as each would otherwise start its work before this process has ended."""


def real_path(path: Path) -> Path:
    """`path` with its links followed. Before Python 3.13, `Path.resolve` raises a RuntimeError if they form a loop."""
    return Path(os.path.realpath(path))


def windows_name(name: str) -> str:
    """The nearest name that Windows takes for a plain file's. To it, a:b is a hidden part of a, and nul is a device."""
    name = _NOT_IN_WINDOWS_NAMES.sub("_", name)
    stem = name.partition(".")[0].rstrip().upper()
    return f"_{name}" if re.fullmatch(r"CON|PRN|AUX|NUL|CON(IN|OUT)\$|(COM|LPT)[1-9¹²³]", stem) else name


def check_output(path: Path, inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """Refuse a destination before any work is done for it."""
    if sys.platform == "win32" and (allowed := windows_name(path.name)) != path.name:
        raise InputError(f"Windows allows no file to be called {path.name}. Try {allowed}.", "output")
    for source in inputs:
        if source and (
            real_path(path) == real_path(source) or (path.exists() and source.exists() and path.samefile(source))
        ):
            raise InputError(
                f"{path} is also an input or another output, and is never overwritten. Choose another name.",
                "output",
            )
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file, and is never replaced. Choose another name.", "output")
    if os.path.lexists(path) and not force:
        raise _exists(path)
    if not path.parent.is_dir() or not _is_writable(path.parent):
        raise InputError(f"Cannot write {path}: its folder is missing or read-only.", "output")


def _is_writable(folder: Path) -> bool:
    if sys.platform == "win32":  # There `os.access` passes every folder, so only trying tells.
        try:
            _new_folder(folder).rmdir()
        except OSError:
            return False
    return os.access(folder, os.W_OK)


def _new_folder(parent: Path) -> Path:
    """Not by `tempfile`, which on Windows tries two billion names in a folder that it may not write."""
    folder = parent / f"{_PREFIX}{os.urandom(4).hex()}"
    folder.mkdir(0o700)
    return folder


def check_folder(path: Path, inputs: Iterable[Path | None]) -> None:
    """What a folder must pass beyond `check_output`. Replacing one could delete anything, so not even force does."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and a folder never replaces anything. Choose another name.", "output")
    for source in filter(None, inputs):
        if real_path(path).is_relative_to(real_path(source)):
            raise InputError(f"{path} is inside the input {source}, which is never changed.", "output")


@contextmanager
def staged(
    path: Path, inputs: Iterable[Path | None] = (), *, force: bool = False, private: bool = False
) -> Iterator[Path]:
    """Yield a temporary path, in a folder that only the owner can enter, and move it to `path` on success."""
    inputs = list(inputs)
    check_output(path, inputs, force)
    try:
        _sweep(path.parent)
        folder = _new_folder(path.parent)
        _staging.add(folder)
        try:
            _keep_private(folder)
            with _locked(folder):
                draft = folder / path.name
                yield draft
                if private:
                    _keep_private(draft)
                _publish(draft, path, force)
                if sys.platform == "win32" and not private:
                    windows.inherit_access(path)
        finally:
            _discard(folder)
    except OSError as error:
        source = f"{error.filename}: " if error.filename in [str(each) for each in inputs] else ""
        raise InputError(f"Cannot write {path}: {source}{error.strerror or error}.", "output") from None


@contextmanager
def utf8_file_names() -> Iterator[None]:
    """In the block, a C library takes file names for UTF-8. On Windows it would assume the local code page."""
    with ExitStack() as undo:
        if sys.platform == "win32":
            undo.callback(locale.setlocale, locale.LC_CTYPE, locale.setlocale(locale.LC_CTYPE))
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
        yield


def discard_staged() -> None:
    """Delete every unfinished file, for a process that must exit at once."""
    for folder in list(_staging):
        _discard(folder)
    for folder in list(_staging):  # Windows deletes no file that is open, so these must wait for the exit.
        from unmine.runtime.watchdog import start_watchdog

        _watchdogs.append(start_watchdog("folder", folder))


def _discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.lexists(folder):
        _staging.discard(folder)


def _keep_private(path: Path) -> None:
    if sys.platform == "win32":
        windows.keep_private(path)
    elif path.is_file():  # A folder was made so.
        path.chmod(0o600)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Try to lock a folder, and say whether that worked. The system lets go of it however the process ends."""
    if sys.platform == "win32":
        lock = folder / _PREFIX  # It cannot be deleted while it is open. If it is, this raises.
        lock.unlink(missing_ok=True)
        with lock.open("xb"):
            yield True
        return
    import fcntl

    handle, held = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW), False
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = True
        yield held
    finally:
        os.close(handle)


def _sweep(parent: Path) -> None:
    """Delete the drafts of jobs that were killed outright. A living job locks its folder before it fills it."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if any(folder.iterdir()):
                with _locked(folder) as abandoned:
                    pass  # Windows could not delete the lock while it is held.
                if abandoned:
                    shutil.rmtree(folder)


def _publish(draft: Path, path: Path, force: bool) -> None:
    for seconds in _SECONDS_BEFORE_RETRIES:
        with suppress(PermissionError):
            return _move(draft, path, force)
        time.sleep(seconds)
    try:
        return _move(draft, path, force)
    except PermissionError as error:
        advice = "If it is open in another program, close it there."
        raise InputError(f"Cannot write {path}: {error.strerror}. {advice}", "output") from None


def _move(draft: Path, path: Path, force: bool) -> None:
    if draft.is_dir():
        draft.rename(path)  # This fails if another job got there first.
        return
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if not force:
        try:
            # Unlike a rename, a link fails if another job got there first.
            path.hardlink_to(draft)
            return
        except OSError:  # Some file systems have no links.
            if os.path.lexists(path):
                raise _exists(path) from None
    draft.replace(path)


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists. Choose another name, or pass --force to replace it.", "output")
