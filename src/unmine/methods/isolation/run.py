"""Inside a run's process: do the task, and send back its value or a plain account of what went wrong."""

import os
import pickle
import resource
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from numba.core import event

from unmine.errors import CannotHideError, InputError
from unmine.methods.isolation.limits import MethodFailedError
from unmine.runtime import progress

Send = Callable[[str, Any], None]
_QUOTED = 300
_LIBRARIES = tuple(str(Path(each).parent) for each in (os.__file__, progress.__file__))


def answer(channel: Connection) -> NoReturn:
    lock = threading.Lock()

    def send(kind: str, value: Any) -> None:
        with lock:
            channel.send((kind, value))

    try:
        name, folder, search_path, environment = channel.recv()
        os.chdir(folder)
        sys.path[:] = search_path
        os.environ.clear()
        os.environ.update(environment)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would be a copy of the data.
        send(*_attempt(name, channel.recv_bytes(), send))
        sys.stderr.flush()
        os._exit(0)
    finally:
        os._exit(1)


def _attempt(name: str, task: bytes, send: Send) -> tuple[str, Any]:
    printed = _capture_output()
    event.register("numba:compile", _Compiling(send))
    outcome: tuple[str, Any]
    try:
        with progress.listening(lambda stage, done: send("progress", (stage, done))):
            outcome = "value", pickle.loads(task)()
    except BaseException as error:
        outcome = "error", _portable(name, error)
        if not isinstance(error, BlockingIOError):
            return outcome
    if text := printed():
        advice = "A method prints nothing: use standard error, or return notes in its Facts."
        return "error", MethodFailedError(f"{name} printed {text!r}. {advice}", "invalid")
    return outcome


def _capture_output() -> Callable[[], str]:
    """Lead standard output into a pipe. When that is full, printing fails rather than waits."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    os.set_blocking(writing, False)
    os.dup2(writing, 1)
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115

    def printed() -> str:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        try:
            return os.read(reading, _QUOTED).decode(errors="replace").removesuffix("\n") or "\n"
        except BlockingIOError:
            return ""

    return printed


def _portable(name: str, error: BaseException) -> Exception:
    """An error that the owner can rebuild without importing anything of the method's."""
    if isinstance(error, MethodFailedError):
        return error
    if isinstance(error, InputError):
        return InputError(str(error), error.field)
    if isinstance(error, CannotHideError):
        return CannotHideError(str(error))
    if isinstance(error, MemoryError):
        return MethodFailedError(f"{name} ran out of memory.", "memory")
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith((*_LIBRARIES, "<frozen"))]
    frame = ([each for each in own if "site-packages" not in each.filename] or own or frames)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({Path(frame.filename).name}, line {frame.lineno})"
    detail = f": {text[:_QUOTED]}" if (text := " ".join(str(error).split())) else ""
    return MethodFailedError(f"{name} raised {type(error).__name__}{detail}{place}.")


class _Compiling(event.Listener):  # type: ignore[misc]
    """Tells the owner when to stop the clock: a first run must not time out where a second would not."""

    def __init__(self, send: Send) -> None:
        self._send = send

    def on_start(self, _: object) -> None:
        self._send("compiling", 1)

    def on_end(self, _: object) -> None:
        self._send("compiling", -1)
