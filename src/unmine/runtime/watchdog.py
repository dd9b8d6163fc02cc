"""A small process that cleans up after its owner, even if that is killed outright.

It waits for the end of its standard input, which the owner holds open. A thread in the worker could not do this job:
compiled code may never let it run, and on Windows, reading standard input while NumPy is imported hangs Python.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil

_DELETE_ATTEMPTS = 20
_SECONDS_BETWEEN_ATTEMPTS = 0.1


def start_watchdog(kind: Literal["process", "folder"], target: int | Path) -> "subprocess.Popen[bytes]":
    """Kill a process tree or delete a folder when this process ends, or when it closes the watchdog's input."""
    # -P keeps this file's folder off the import path. In its own session, it survives signals to the owner's group.
    command = [sys.executable, "-P", __file__, kind, str(target)]
    own_console = 0
    if sys.platform == "win32":  # Closing a console's window ends all its processes.
        own_console = subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True, creationflags=own_console
    )


def process_tree(pid: int) -> list[psutil.Process]:
    """A process and its descendants, or nothing if it has ended."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def kill_tree(pid: int, seen: Iterable[psutil.Process] = ()) -> None:
    """End a worker, and whatever it started.

    The children of one that crashed have left its tree. They are in its group, or on Windows among those `seen`.
    """
    for process in (*process_tree(pid), *seen):
        with suppress(psutil.Error):
            process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _delete(folder: Path) -> None:
    """Workers die at this same moment, and one may still be writing."""
    for _ in range(_DELETE_ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(_SECONDS_BETWEEN_ATTEMPTS)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdin.read()
    if sys.argv[1] == "process":
        kill_tree(int(sys.argv[2]))
    else:
        _delete(Path(sys.argv[2]))
