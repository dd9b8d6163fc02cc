"""Writing files so that each appears whole or not at all, and never in place of an input."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unmine.errors import InputError

_PREFIX = ".unmine-draft-"
_staging: set[Path] = set()


def real_path(path: Path) -> Path:
    """`path` with its links followed. Before Python 3.13, `Path.resolve` raises a RuntimeError if they form a loop."""
    return Path(os.path.realpath(path))


def check_output(path: Path, inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """Refuse a destination before any work is done for it."""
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
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is missing or read-only.", "output")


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
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=path.parent))
        _staging.add(folder)
        try:
            with _locked(folder):
                draft = folder / path.name
                yield draft
                if private:
                    draft.chmod(0o600)
                _publish(draft, path, force)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            _staging.discard(folder)
    except OSError as error:
        source = f"{error.filename}: " if error.filename in [str(each) for each in inputs] else ""
        raise InputError(f"Cannot write {path}: {source}{error.strerror or error}.", "output") from None


def discard_staged() -> None:
    """Delete every unfinished file, for a process that must exit at once."""
    for folder in list(_staging):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Try to lock a folder, and say whether that worked. The system lets go of it however the process ends."""
    if sys.platform == "win32":
        yield False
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
                    if abandoned:
                        shutil.rmtree(folder)


def _publish(draft: Path, path: Path, force: bool) -> None:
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
