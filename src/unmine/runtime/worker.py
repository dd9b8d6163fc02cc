"""The one way to run a task in another process: for plug-ins, comparisons and the workbench's jobs.

loky starts a fresh interpreter that, unlike those of `multiprocessing`, does not run the user's script again. Its pools
are not used, as they can neither stop one task nor report its progress. This is no sandbox for hostile code.
"""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import psutil
from loky.backend import get_context

from unmine.errors import UnmineError
from unmine.runtime import progress
from unmine.runtime.stopwatch import while_compiling
from unmine.runtime.watchdog import kill_tree, process_tree, start_watchdog

T = TypeVar("T")
Failure = Literal["timeout", "memory", "crashed", "invalid"]

_SAMPLE_SECONDS = 0.05
"""How often the limits are checked."""
_EXIT_SECONDS = 2
"""How long a process that closed its pipe has to exit, so that its own exit status is reported."""
_SAFE_PATH = "PYTHONSAFEPATH"
_start_lock = threading.Lock()


class RunFailedError(UnmineError):
    """A task overran a limit, crashed or broke its contract."""

    def __init__(self, message: str, failure: Failure = "crashed") -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True)
class Limits:
    """What one task may use."""

    seconds: float = math.inf
    """Wall time, less any spent starting the process, or loading and compiling kernels."""
    memory: float = math.inf
    """Resident bytes, with those of the interpreter and of any process that the task starts."""


class Worker:
    """A process that runs one task at a time. It starts with the first, and again after a task fails.

    Tasks share its state, so untrusted code needs a `Worker` of its own. It never outlives the process that made it.
    """

    def __init__(self) -> None:
        self._process: Any = None
        self._tree: list[psutil.Process] = []
        self.cancelled = False

    def call(self, name: str, task: Callable[[], T], limits: Limits, spent: float = 0) -> T:
        """The value of `task()`, whose progress and `UnmineError` are passed on. Any other end is a `RunFailedError`.

        `name` is for messages. `spent` seconds of the time limit are gone already.
        """
        if self._process and not self._process.is_alive():
            self.close()
        reused = self._process is not None
        try:
            kind, value = self._exchange(name, task, limits, spent)
        except BaseException as error:
            self.close()
            if reused and isinstance(error, RunFailedError) and error.failure == "memory":
                return self.call(name, task, limits, spent)  # What earlier tasks left must not count against this one.
            raise
        if kind == "error":
            raise value
        return cast(T, value)

    def cancel(self) -> None:
        """From any thread, make the current call fail, and all later ones."""
        self.cancelled = True

    def close(self) -> None:
        """End the process, and whatever it started."""
        if process := self._process:
            kill_tree(process.pid, self._tree)
            self._process, self._tree = None, []
            process.join()
            self._cleanup.close()

    def _start(self) -> None:
        context, self._cleanup = get_context("loky"), ExitStack()
        self._pipe, theirs = context.Pipe()
        self._cleanup.enter_context(self._pipe)
        search_path = list(sys.path)  # loky would take "" for the folder that the program began in.
        process = context.Process(target=_serve, args=(theirs, search_path), daemon=True)
        with theirs, _ready_to_start():
            process.start()
        self._process = process
        watchdog = self._cleanup.enter_context(start_watchdog("process", process.pid))
        self._cleanup.callback(watchdog.kill)

    def _exchange(self, name: str, task: Callable[[], Any], limits: Limits, spent: float) -> tuple[str, Any]:
        """Send the task, and hold it to its limits until its value or its error comes back."""
        if self._process is None:
            self._start()
        with suppress(OSError):  # A dead process is noticed below.
            self._pipe.send(task)
        pauses = 1  # The clock stands still until the task begins.
        last = sampled = time.monotonic()
        while not self.cancelled:
            (kind, value), now = self._receive(name), time.monotonic()
            spent, last = spent + (0 if pauses else now - last), now
            if kind == "pause":
                pauses += value
            elif kind == "progress":
                progress.report(*value)
            elif kind == "failure":
                raise value
            elif kind != "silence":
                return kind, value
            if now - sampled >= _SAMPLE_SECONDS:
                sampled = now
                self._check(name, limits, spent)
        raise RunFailedError(f"{name} was cancelled.")

    def _receive(self, name: str) -> tuple[str, Any]:
        with suppress(EOFError, OSError):
            alive = self._process.is_alive()  # Its children may keep the pipe open after it has died.
            if self._pipe.poll(_SAMPLE_SECONDS):
                return cast(tuple[str, Any], self._pipe.recv())
            if alive:
                return "silence", None
        self._process.join(_EXIT_SECONDS)
        raise RunFailedError(f"{name} {_ending(self._process.exitcode or 0)} before it answered.")

    def _check(self, name: str, limits: Limits, spent: float) -> None:
        if spent > limits.seconds:
            raise RunFailedError(f"{name} was stopped after {limits.seconds:g} s (--timeout).", "timeout")
        self._tree = process_tree(self._process.pid) or self._tree
        if _resident_bytes(self._tree) > limits.memory:
            size = f"{limits.memory // 2**20:,.0f} MB"
            raise RunFailedError(f"{name} was stopped for using more than {size} (--memory-limit).", "memory")


def _ending(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _resident_bytes(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


@contextmanager
def _ready_to_start() -> Iterator[None]:
    """Set up, for a moment, what loky's new processes take from this one."""
    with _start_lock, ExitStack() as undo:
        # A daemon, such as a process of the user's pool, may not have children, lest they outlive it. These cannot.
        current = multiprocessing.current_process()
        undo.callback(setattr, current, "daemon", current.daemon)
        current.daemon = False
        # The working folder stays off their import path: an upload could be called signal.py.
        if not os.environ.get(_SAFE_PATH):
            os.environ[_SAFE_PATH] = "1"
            undo.callback(os.environ.pop, _SAFE_PATH)
        if sys.platform != "win32":  # Ctrl-C would make one that is still starting print a traceback.
            resource_tracker.ensure_running()  # loky would start it, and that unblocks the signal.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _serve(pipe: Connection, search_path: list[str]) -> None:
    """The worker's side: do each task that comes, until the owner closes the pipe.

    It sends ("pause", 1 or -1) to stop or start the clock, and ("progress", ...). A task ends in ("value", ...), in
    ("error", ...), or in ("failure", ...) if the process is not fit for another.
    """
    _settle(search_path)
    lock = threading.Lock()

    def send(kind: str, value: Any) -> None:
        with lock:
            pipe.send((kind, value))

    with (
        suppress(EOFError, ConnectionError),
        progress.listening(lambda stage, done: send("progress", (stage, done))),
        while_compiling(lambda change: send("pause", change)),
    ):
        while True:
            send(*_outcome(pipe.recv(), send))


def _outcome(task: Callable[[], Any], send: Callable[[str, Any], None]) -> tuple[str, Any]:
    send("pause", -1)
    try:
        return "value", task()
    except UnmineError as error:
        return "failure" if isinstance(error, RunFailedError) else "error", error
    finally:
        print(end="", file=sys.stderr, flush=True)  # The process may be killed as soon as it has answered.


def _settle(search_path: list[str]) -> None:
    """Leave the terminal to the owner, and look like an ordinary program to the tasks."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_NOGPFAULTERRORBOX)  # A crash would wait for a click, and be reported.
    else:
        import resource

        os.setsid()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would be a copy of the data.
    sys.path[:] = [str(Path(each).absolute()) for each in search_path]
    del os.environ[_SAFE_PATH]
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)  # loky has made itself the default.
