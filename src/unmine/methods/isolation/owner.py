"""The owner's side: keep hosts, and hand each task to one."""

import atexit
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, TypeVar, cast

from unmine.errors import InputError
from unmine.methods.isolation.host import NUMBER, stop
from unmine.methods.isolation.limits import Limits, MethodFailedError
from unmine.methods.isolation.pickling import pickled
from unmine.methods.isolation.supervising import supervise
from unmine.methods.isolation.warming import Loaded

T = TypeVar("T")

_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from unmine.methods.isolation.host import serve; serve(int(sys.argv[1]))"
)
_idle: list["_Host"] = []
_wanted: list[Loaded] = []


def call(name: str, task: Callable[[], T], limits: Limits, spent: float = 0) -> T:
    """The value of `task()` in a new process. `spent` seconds of the limit are gone already."""
    if not hasattr(os, "fork"):
        raise InputError("Comparisons and plug-ins need Linux or macOS. On Windows, use WSL.")
    payload = pickled(name, task)
    host = _take_host()
    try:
        kind, value = host.run(name, payload, limits, spent)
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
                outcome = supervise(name, channel, process, limits, spent)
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


def _release(how: Callable[[_Host], None]) -> None:
    while _idle:
        how(_idle.pop())


atexit.register(_release, _Host.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _release(_Host.disown))
