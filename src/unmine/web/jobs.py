"""Jobs in worker processes, so that the page stays live and cancelling is immediate."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from unmine.errors import InputError, UnmineError
from unmine.runtime import progress
from unmine.runtime.worker import Limits, RunFailedError, Worker


class Job:
    """One task of `unmine.web.tasks`, from its start to its result."""

    def __init__(self, task: str, data: Path, origin: str, folder: Path, options: Mapping[str, Any]) -> None:
        self.folder, self.options = folder, options
        self.state: dict[str, Any] = {"id": folder.name, "status": "running", "stage": "Starting", "done": None}
        self._started, self._worker = time.monotonic(), Worker()
        work = partial(_run_task, task, data, origin, folder, dict(options))
        self._thread = threading.Thread(target=self._follow, args=(work,), daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """Stop the job, and return once its process is gone."""
        self._worker.cancel()
        self._thread.join()

    def to_dict(self) -> dict[str, Any]:
        """The job as the page shows it."""
        state = self.state
        return state | ({"seconds": int(time.monotonic() - self._started)} if state["status"] == "running" else {})

    def _follow(self, work: Callable[[], dict[str, Any]]) -> None:
        try:
            with closing(self._worker), progress.listening(lambda stage, done: self._update(stage=stage, done=done)):
                self._update(status="done", result=self._worker.call("The job", work, Limits()))
        except (RunFailedError, OSError) as error:
            if self._worker.cancelled:
                self._update(status="cancelled")
            else:
                self._update(status="failed", error=f"{error} The terminal may say why.")
        except UnmineError as error:
            self._update(status="failed", error=str(error), field=getattr(error, "field", None))

    def _update(self, **changes: Any) -> None:
        self.state = self.state | changes  # A new dictionary, as other threads read it.


def _run_task(task: str, data: Path, origin: str, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """In the worker: run beside the data, so that messages call it by its own name."""
    from unmine.web.tasks import TASKS

    os.chdir(data.parent)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)  # Temporary files are deleted with the job's own.
    try:
        return TASKS[task](data.name, origin, folder, options)
    except MemoryError:
        raise InputError("The job does not fit in memory. Raise the threshold, or limit the items.") from None
