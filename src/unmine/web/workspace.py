"""All that the workbench remembers: the open file, the form and the jobs. The page holds nothing, so it can reload."""

import re
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any

from unmine.errors import InputError
from unmine.jobfile.file import JobFile
from unmine.runtime.watchdog import start_watchdog
from unmine.web.form import Form, keywords, sections
from unmine.web.job_file import OpenJob
from unmine.web.jobs import Job

EXAMPLE = Path(__file__).parents[1] / "example"
_LONGEST_NAME = 200
"""In bytes. File systems allow 255, and a release's name adds to that of its data."""
_SECTIONS = {
    "read": ("reading",),
    "mine": ("reading", "thresholds"),
    "hide": ("reading", "secrets", "thresholds", "keep", "hiding", "tuning"),
    "compare": ("reading", "secrets", "thresholds", "comparing"),
}
"""The parts of the form that each task takes."""


class Workspace:
    """One person's state, with its files in a private folder that is deleted however the server ends."""

    def __init__(self) -> None:
        self.sections = sections()
        self.folder = Path(tempfile.mkdtemp(prefix="unmine-"))
        self._watchdog = start_watchdog("folder", self.folder)
        self._lock = threading.RLock()
        self._form: dict[str, str] = {}
        self._jobs: dict[str, Job] = {}
        self._data: Path | None = None
        self._job_file: OpenJob | None = None
        self._sent: list[Path] = []
        """They outlast the data, so that opening a mended export cannot lose them unseen."""
        self._origin = ""
        """What a command line calls the data."""

    def close(self) -> None:
        self._forget()
        self._watchdog.communicate()

    def new_path(self, name: str) -> Path:
        """A place for an upload. It keeps its name, whose ending says how to read it."""
        plain = re.sub(r"[\x00-\x1f\x7f/\\]", "_", name)
        if not plain.strip(". ") or len(plain.encode(errors="replace")) > _LONGEST_NAME:
            raise InputError("This file's name is empty or too long. Rename the file.", "data")
        return self._new_folder("file") / plain

    def open(self, path: Path, origin: str | None = None, form: Form | None = None) -> None:
        """Start afresh on a file from `new_path`, with this `form` or else that of the open job file."""
        with self._lock:
            if form:
                self._job_file = None
            elif self._job_file:
                form = self._job_file.form
            self._forget()
            self._data, self._origin, self._form = path, origin or path.name, dict(form or {})
            self.start("read")

    def open_example(self) -> None:
        shop = EXAMPLE / "shop.csv"
        self.open(shutil.copyfile(shop, self.new_path(shop.name)), str(shop), {"support": "2%", "confidence": "50%"})

    def set_job_file(self, file: JobFile | None) -> None:
        """Replace the whole form by a job file's settings, or empty it."""
        with self._lock:
            fields = [field for section in _SECTIONS["hide"] for field in self.sections[section]]
            self._job_file = OpenJob.of(file, fields) if file else None
            self._form = dict(self._job_file.form if self._job_file else {})
            if self._data:
                self.start("read")

    def add_sent(self, path: Path) -> None:
        """A release that the recipient has, in a file from `new_path`."""
        with self._lock:
            self._sent.append(path)

    def clear_sent(self) -> None:
        with self._lock:
            while self._sent:
                shutil.rmtree(self._sent.pop().parent, ignore_errors=True)

    def fill(self, changes: Form) -> None:
        names = {field.name for fields in self.sections.values() for field in fields}
        with self._lock:
            self._form |= {name: text for name, text in changes.items() if name in names}

    def start(self, task: str) -> None:
        """Run a task on the form as it stands, in place of its last run."""
        with self._lock:
            if self._data is None:
                raise InputError("Open a file first.", "data")
            options = self._options(task)
            self._discard(task)
            self._jobs[task] = Job(task, self._data, self._origin, self._new_folder(task), options)

    def cancel(self, task: str) -> None:
        with self._lock:
            if task in self._jobs:
                self._jobs[task].cancel()

    def finished(self, task: str) -> Job | None:
        job = self._jobs.get(task)
        return job if job and job.state["status"] == "done" else None

    def to_dict(self) -> dict[str, Any]:
        with self._lock:
            jobs = {task: job.to_dict() | {"stale": self._stale(task)} for task, job in self._jobs.items()}
            job_file = self._job_file and self._job_file.to_dict()
            sent = [path.name for path in self._sent]
            return {
                "file": self._data and self._data.name,
                "sent": sent,
                "form": dict(self._form),
                "jobs": jobs,
                "job": job_file,
            }

    def _options(self, task: str) -> dict[str, Any]:
        options = keywords([field for section in _SECTIONS[task] for field in self.sections[section]], self._form)
        if "secrets" in _SECTIONS[task] and "secrets" not in options:
            raise InputError("There are no secrets yet. Tick some patterns, or type them here.", "secrets")
        if task == "hide" and self._sent:
            options["sent"] = list(self._sent)
        if task == "hide" and self._job_file:
            options["job"] = self._job_file.record(self._form)
        return options

    def _stale(self, task: str) -> bool:
        """Whether the form has changed since the job began."""
        try:
            return self._options(task) != self._jobs[task].options
        except InputError:
            return True

    def _new_folder(self, kind: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{kind}-", dir=self.folder))

    def _discard(self, task: str) -> None:
        if job := self._jobs.pop(task, None):
            job.cancel()
            shutil.rmtree(job.folder, ignore_errors=True)

    def _forget(self) -> None:
        for task in list(self._jobs):
            self._discard(task)
        if self._data:
            shutil.rmtree(self._data.parent, ignore_errors=True)
