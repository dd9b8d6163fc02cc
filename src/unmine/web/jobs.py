"""Jobs in worker processes, so that the page stays live and cancelling is immediate."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from unmine.errors import InputError, UnmineError
from unmine.runtime import progress
from unmine.runtime.worker import Limits, RunFailedError, Worker
from unmine.web.form import refusal, without_flags

T = TypeVar("T")


class Order(NamedTuple):
    """A task of `unmine.web.tasks`, and all that its result depends on."""

    task: str
    data: Path
    origin: str
    options: dict[str, Any]


class Workers:
    """Keeps one idle worker, since a new one takes seconds to load its kernels."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    def take(self) -> Worker:
        with self._lock:
            return self._idle.pop() if self._idle else Worker()

    def give_back(self, worker: Worker) -> None:
        with self._lock:
            if worker.cancelled or self._idle:
                worker.close()
            else:
                self._idle.append(worker)

    def close(self) -> None:
        self.take().close()


class Job:
    """One order, from its start to its result."""

    def __init__(self, order: Order, folder: Path, workers: Workers) -> None:
        self.order, self.folder = order, folder
        self.state: dict[str, Any] = {"id": folder.name, "status": "running", "stage": "Starting", "done": None}
        self._started, self._workers, self._worker = time.monotonic(), workers, workers.take()
        self._ending = threading.Lock()
        """A worker that was given back may be another job's, and must not be cancelled."""
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """Stop the job, and return once its process is gone."""
        with self._ending:
            if self.state["status"] == "running":
                self._worker.cancel()
        self._thread.join()

    def discard(self) -> None:
        self.cancel()
        shutil.rmtree(self.folder, ignore_errors=True)

    def to_dict(self) -> dict[str, Any]:
        """The job as the page shows it."""
        state = self.state
        return state | ({"seconds": int(time.monotonic() - self._started)} if state["status"] == "running" else {})

    def _follow(self) -> None:
        end: dict[str, Any]
        try:
            with progress.listening(self._report):
                result = self._worker.call("The job", partial(_run_task, self.order, self.folder), Limits())
            end = {"status": "done", "result": result}
        except (RunFailedError, OSError) as error:
            failed = {"status": "failed", "error": without_flags(f"{error} The terminal may say why.")}
            end = {"status": "cancelled"} if self._worker.cancelled else failed
        except UnmineError as error:
            end = {"status": "failed", **refusal(error, self.folder.parent)}
        with self._ending:
            self._workers.give_back(self._worker)
            self.state = self.state | end

    def _report(self, stage: str, done: float | None) -> None:
        """A stage that names the method heads those that follow it."""
        is_heading = stage.startswith(("Running ", "Drawing "))
        named = {"heading": stage, "stage": ""} if is_heading else {"stage": stage}
        self.state = self.state | named | {"done": done}  # A new dictionary, as other threads read it.


class Checker:
    """A worker that keeps the data in memory, to check secrets as they are typed."""

    def __init__(self) -> None:
        self._worker, self._lock = Worker(), threading.Lock()

    def check(self, order: Order, name: str, lines: list[str], folder: Path) -> list[dict[str, Any]]:
        with self._lock:
            return self._worker.call("The check", partial(_run_check, order, name, lines, folder), Limits())

    def close(self) -> None:
        self._worker.cancel()
        with self._lock:
            self._worker.close()


def _run_task(order: Order, folder: Path) -> dict[str, Any]:
    from unmine.web.tasks import TASKS

    return _beside(order.data, folder, partial(TASKS[order.task], order.data.name, order.origin, folder, order.options))


def _run_check(order: Order, name: str, lines: list[str], folder: Path) -> list[dict[str, Any]]:
    from unmine.web.entries import check_lines

    return _beside(order.data, folder, partial(check_lines, order.data, order.options, name, lines))


def _beside(data: Path, folder: Path, work: Callable[[], T]) -> T:
    """In the worker: run beside the data, so that messages call it by its own name."""
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)  # Temporary files are deleted with the job's own.
    try:
        with chdir(data.parent):
            return work()
    except MemoryError:
        raise InputError("The job does not fit in memory. Raise the threshold, or limit the items.") from None
