"""All that the workbench remembers: the inputs and the jobs. The page holds nothing, so it can reload."""

import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.jobfile.file import JobFile
from unmine.runtime.output import windows_name
from unmine.runtime.watchdog import start_watchdog
from unmine.web.form import Form, fields_for, keywords, sections
from unmine.web.inputs import Inputs, Role, Undo
from unmine.web.job_file import OpenJob
from unmine.web.jobs import Checker, Job, Order, Workers

EXAMPLE = Path(__file__).parents[1] / "example"
_LONGEST_NAME = 200
"""In bytes. File systems allow 255, and a release's name adds to that of its data."""
_MOST_UNDONE = 50
_FILES = {
    "check": ("catalog",),
    "costs": ("catalog", "sent"),
    "hide": ("catalog", "sent"),
    "verify": ("catalog", "sent", "original"),
}
"""The files that each task takes, beside the data."""
Lines = Mapping[str, Sequence[str]]


class Workspace:
    """One person's state, with its files in a private folder that is deleted however the server ends."""

    def __init__(self) -> None:
        self.sections = sections()
        self.folder = Path(tempfile.mkdtemp(prefix="unmine-"))
        self._watchdog = start_watchdog("folder", self.folder)
        self._lock = threading.RLock()
        self._inputs, self._undos = Inputs(), list[Undo]()
        self._revision = 0
        """It counts the changes to the inputs, so that a page can tell whether it has seen them all."""
        self._jobs: dict[str, Job] = {}
        self._earlier: dict[str, Job] = {}
        """Each task's last good run, which stays until a later one succeeds."""
        self._workers, self._checker = Workers(), Checker()

    def close(self) -> None:
        for task in list(self._jobs):
            self._discard(task)
        self._workers.close()
        self._checker.close()
        self._watchdog.communicate()

    def new_path(self, name: str) -> Path:
        """A place for an upload. It keeps its name, whose ending says how to read it."""
        plain = re.sub(r"[\x00-\x1f\x7f/\\]", "_", name)
        if not plain.strip(". ") or len(plain.encode(errors="replace")) > _LONGEST_NAME:
            raise InputError("This file's name is empty or too long. Rename the file.")
        return self._new_folder("file") / (windows_name(plain) if sys.platform == "win32" else plain)

    def open(self, path: Path, keep: bool) -> None:
        """A file from `new_path`. Sent releases always stay, so that a mended export cannot lose them unseen."""
        with self._lock:
            inputs = self._inputs if keep else Inputs(sent=self._inputs.sent)
            self._set(replace(inputs, data=path, origin=path.name), f"opening {path.name}")

    def open_example(self) -> None:
        shop = EXAMPLE / "shop.csv"
        copy, form = shutil.copyfile(shop, self.new_path(shop.name)), {"support": "2%", "confidence": "50%"}
        with self._lock:
            self._set(Inputs(data=copy, origin=str(shop), form=form, sent=self._inputs.sent), "opening the example")

    def set_job_file(self, file: JobFile | None) -> None:
        """Replace the whole form by a job file's settings, or empty it."""
        job = OpenJob.of(file, fields_for("hide", self.sections)) if file else None
        with self._lock:
            what = f"opening {file.path.name}" if file else "closing the job file"
            self._set(replace(self._inputs, job=job, form=job.form if job else {}), what)

    def dismiss_job_note(self) -> None:
        """The job file's settings stay."""
        with self._lock:
            job = self._inputs.job
            self._set(replace(self._inputs, job=job and replace(job, is_dismissed=True)), "dismissing the note")

    def attach(self, role: Role, path: Path | None) -> None:
        """Add a file from `new_path` or, with None, take away those in this role."""
        with self._lock:
            self._set(self._inputs.with_file(role, path), f"adding {path.name}" if path else "removing a file")

    def change(self, form: Form, add: Lines, remove: Lines, what: str, to_original: bool) -> None:
        """Lists change by the line, so that no tab overwrites another's. One that says `what` it is can be undone.

        With `to_original`, the original of a checked file is opened in that file's place.
        """
        names = {field.name for fields in self.sections.values() for field in fields}
        with self._lock:
            inputs = self._inputs.edited(form, add, remove, names)
            if to_original:
                if inputs.original is None:
                    raise InputError("The original is gone. Add it again.", "original")
                inputs = replace(inputs, data=inputs.original, origin=inputs.original.name, original=None)
            self._set(inputs, what)

    def undo(self) -> None:
        with self._lock:
            self._set(self._undos.pop().applied(self._inputs) if self._undos else self._inputs)

    def start(self, task: str, revision: int | None = None) -> None:
        """Run a task on the inputs, if they are still at the `revision` that its page shows."""
        with self._lock:
            if revision not in (None, self._revision):
                raise InputError("Something was changed in another tab. Check what this page now shows, and try again.")
            order, good = self.order(task), self.finished(task)
            if task in self._jobs and self._jobs[task] is not good:
                self._jobs[task].discard()
            if task in self._earlier and self._earlier[task] is not good:
                self._earlier.pop(task).discard()
            if good:
                self._earlier[task] = good
            self._jobs[task] = Job(order, self._new_folder(task), self._workers)

    def cancel(self, task: str) -> None:
        with self._lock:
            if task in self._jobs:
                self._jobs[task].cancel()

    def finished(self, task: str) -> Job | None:
        job = self._jobs.get(task)
        return job if job and job.state["status"] == "done" else self._earlier.get(task)

    def check(self, name: str, lines: list[str]) -> list[dict[str, Any]]:
        """What each line of the list `name` means in the data."""
        return self._checker.check(self.order("check"), name, lines, self.folder)

    def order(self, task: str) -> Order:
        """The task, with the inputs as they stand."""
        inputs, fields = self._inputs, fields_for(task, self.sections)
        if inputs.data is None:
            raise InputError("Open a file first.", "data")
        options = keywords(fields, inputs.form)
        if "secrets" not in options and any(field.name == "secrets" for field in fields):
            raise InputError("There are no secrets yet. Tick some patterns, or type them here.", "secrets")
        options |= {role: found for role in _FILES.get(task, ()) if (found := getattr(inputs, role))}
        if task == "hide" and inputs.job:
            options["job"] = inputs.job.record(inputs.form)
        return Order(task, inputs.data, inputs.origin, options)

    def to_dict(self) -> dict[str, Any]:
        with self._lock:
            return self._inputs.to_dict() | {
                "revision": self._revision,
                "undo": self._undos[-1].what if self._undos else None,
                "jobs": {task: self._shown(job) for task, job in self._jobs.items()},
                "results": {task: self._shown(job) for task in self._jobs if (job := self.finished(task))},
            }

    def _set(self, inputs: Inputs, what: str = "") -> None:
        if what and inputs != self._inputs:
            self._undos = [*self._undos[-_MOST_UNDONE:], Undo(what, self._inputs, inputs)]
        self._inputs = inputs
        self._revision += 1
        if "read" not in self._jobs or self._is_stale(self._jobs["read"]):
            self._read_again()

    def _read_again(self) -> None:
        """No count or pattern of one reading is ever shown beside another."""
        self._discard("read")
        self._discard("mine")
        if self._inputs.data:
            self.start("read")

    def _shown(self, job: Job) -> dict[str, Any]:
        return job.to_dict() | {"stale": self._is_stale(job)}

    def _is_stale(self, job: Job) -> bool:
        try:
            return self.order(job.order.task) != job.order
        except InputError:
            return True

    def _new_folder(self, kind: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{kind}-", dir=self.folder))

    def _discard(self, task: str) -> None:
        for job in filter(None, (self._jobs.pop(task, None), self._earlier.pop(task, None))):
            job.discard()
