"""Writing files so that each appears whole or not at all, and never in place of an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unmine.errors import InputError

_staging: set[Path] = set()


def check_output(path: Path, inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """Refuse a destination before any work is done for it."""
    for source in inputs:
        if source and (
            path.resolve() == source.resolve() or (path.exists() and source.exists() and path.samefile(source))
        ):
            raise InputError(
                f"{path} is also an input or another output, and is never overwritten. Choose another name.",
                "output",
            )
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.", "output")
    if os.path.lexists(path) and not force:
        raise _exists(path)
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is missing or read-only.", "output")


@contextmanager
def staged(
    path: Path, inputs: Iterable[Path | None] = (), *, force: bool = False, private: bool = False
) -> Iterator[Path]:
    """Yield a temporary path, in a folder that only the owner can enter, and move it to `path` on success."""
    check_output(path, inputs, force)
    try:
        folder = Path(tempfile.mkdtemp(prefix=".unmine-", dir=path.parent))
        _staging.add(folder)
        try:
            draft = folder / path.name
            yield draft
            if private:
                draft.chmod(0o600)
            _publish(draft, path, force)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            _staging.discard(folder)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.", "output") from None


def discard_staged() -> None:
    """Delete every unfinished file, for a process that must exit at once."""
    for folder in list(_staging):
        shutil.rmtree(folder, ignore_errors=True)


def _publish(draft: Path, path: Path, force: bool) -> None:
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
