"""The owner's side: hand a task to a host, and hold its run to the limits."""

import atexit
import io
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeVar, cast

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
import psutil

from unmine import progress
from unmine.errors import InputError
from unmine.methods.isolation.host import NUMBER, stop
from unmine.methods.isolation.limits import Limits, MethodFailedError
from unmine.methods.isolation.warming import Loaded
from unmine.model.baskets import Baskets
from unmine.model.patterns import ItemsetTree, Rules

T = TypeVar("T")

_POLL = 0.05
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from unmine.methods.isolation.host import serve; serve(int(sys.argv[1]))"
)
_idle: list["_Host"] = []
_wanted: list[Loaded] = []


def call(name: str, task: Callable[[], T], limits: Limits, spent: float = 0) -> T:
    """The value of `task()` in a new process. `spent` seconds of the limit are gone already."""
    if not hasattr(os, "fork"):
        raise InputError("Comparisons and plug-ins need Linux or macOS. On Windows, use WSL.")
    pickled = _pickled(name, task)
    host = _take_host()
    try:
        kind, value = host.run(name, pickled, limits, spent)
    except BaseException as error:
        host.close()
        if isinstance(error, ConnectionError | EOFError):
            raise MethodFailedError(f"The process that starts {name} ended unexpectedly.") from None
        raise
    _idle.append(host)
    if kind == "error":
        raise value
    return cast(T, value)


def preload(loaded: Iterable[Loaded]) -> None:
    """Have these ready in later runs."""
    _wanted.extend(loaded)


class _Host:
    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        for end in (self._control, theirs):
            end.setblocking(True)  # Whatever default the program has set for its sockets.
        self._warmed = 0
        with theirs:
            # In a session of its own it hears no Ctrl-C: what that ends is for its owner to say.
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def run(self, name: str, task: bytes, limits: Limits, spent: float) -> tuple[str, Any]:
        channel, theirs = Pipe()
        with channel:
            with theirs:
                socket.send_fds(self._control, [b"r"], [theirs.fileno()])
            fresh = _wanted[self._warmed :]
            self._warmed += len(fresh)
            channel.send(fresh)
            process = self._number()
            try:
                channel.send((name, Path.cwd(), sys.path, dict(os.environ)))
                channel.send_bytes(task)
                outcome = _supervise(name, channel, process, limits, spent)
            except (ConnectionError, EOFError):
                outcome = None
            except BaseException:
                stop(process)
                raise
        if outcome is not None:
            stop(process)
        status = self._number()
        return outcome or ("error", MethodFailedError(f"{name} {_ending(status)} before it answered."))

    def _number(self) -> int:
        data = self._control.recv(NUMBER.size, socket.MSG_WAITALL)
        if len(data) < NUMBER.size:
            raise EOFError
        return int(NUMBER.unpack(data)[0])

    def disown(self) -> None:
        self._control.close()

    def close(self) -> None:
        self.disown()
        self.process.kill()
        self.process.wait()


def _supervise(name: str, channel: Connection, process: int, limits: Limits, spent: float) -> tuple[str, Any] | None:
    """The run's answer, or the limit that it broke. None if it ended without a word."""
    compiling, last = 0, time.monotonic()
    due = last
    while True:
        ready, now = channel.poll(_POLL), time.monotonic()
        spent, last = spent + (0 if compiling else now - last), now
        if now >= due:
            used, due = _memory(process), now + _POLL
            if used is None and not channel.poll():
                return None
            if used and used > limits.memory:
                message = f"{name} was stopped for using more than {limits.memory >> 20:,} MB (--memory-limit)."
                return "error", MethodFailedError(message, "memory")
        if ready:
            try:
                kind, value = channel.recv()
            except OSError:  # It died in the middle of a message.
                return None
            if kind == "compiling":
                compiling += value
            elif kind == "progress":
                progress.report(*value)
            else:
                return kind, value
        if spent > limits.seconds:
            return "error", MethodFailedError(f"{name} was stopped after {limits.seconds:g} s (--timeout).", "timeout")


def _memory(process: int) -> int | None:
    """The resident bytes of a run and its descendants, or None if it has ended."""
    total = None
    with suppress(psutil.Error):
        run = psutil.Process(process)
        total = run.memory_info().rss
        total += sum(child.memory_info().rss for child in run.children(recursive=True))
    return total


def _ending(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _take_host() -> _Host:
    with suppress(IndexError):
        while (host := _idle.pop()).process.poll() is not None:
            host.close()
        return host
    return _Host()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Leave out cached properties: a run must not be faster because the audit of another filled them in."""
        if type(value) in (Baskets, ItemsetTree, Rules):
            return type(value), tuple(getattr(value, field.name) for field in fields(value))
        return super().reducer_override(value)


def _pickled(name: str, task: Callable[[], Any]) -> bytes:
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(task)
    except Exception as error:
        advice = "Open files, locks and connections cannot go with it."
        raise InputError(f"{name} cannot be sent to a process of its own: {error}. {advice}", "method") from None
    return buffer.getvalue()


def _release(how: Callable[[_Host], None]) -> None:
    while _idle:
        how(_idle.pop())


atexit.register(_release, _Host.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _release(_Host.disown))
