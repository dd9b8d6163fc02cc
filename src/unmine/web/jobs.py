"""Jobs in child processes, so that the page stays live and cancelling is immediate."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from unmine.web.worker import kill_tree


def start_module(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[str]":
    """Start a child that outlives Ctrl-C in the terminal, and that sees its input end when this process does."""
    # -P keeps the working folder off the import path: an upload could be called numpy.py.
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True, **options)


class Job:
    """One task of `unmine.web.tasks`, from its start to its answer."""

    def __init__(self, task: str, data: Path, origin: str, folder: Path, options: Mapping[str, Any]) -> None:
        self.folder, self.options = folder, options
        self.state: dict[str, Any] = {"id": folder.name, "status": "running", "stage": "Starting", "done": None}
        self._started, self._cancelled = time.monotonic(), False
        # Run beside the data, so that messages call it by its own name.
        environment = os.environ | {"TMPDIR": str(folder)}
        self._process = start_module("unmine.web.worker", stdout=subprocess.PIPE, cwd=data.parent, env=environment)
        order = {"task": task, "data": data.name, "origin": origin, "folder": str(folder), "options": options}
        self._listener = threading.Thread(target=self._listen, args=(order,), daemon=True)
        self._listener.start()

    def _listen(self, order: dict[str, Any]) -> None:
        process = self._process
        assert process.stdin and process.stdout
        with suppress(OSError, ValueError), process:  # A killed child leaves a broken pipe, or half a line.
            print(json.dumps(order), file=process.stdin, flush=True)
            for line in process.stdout:
                self.state = self.state | json.loads(line)
        if self.running:
            fault = f"The job's process ended with status {process.wait()}. The terminal may say why."
            self.state |= {"status": "cancelled"} if self._cancelled else {"status": "failed", "error": fault}

    @property
    def running(self) -> bool:
        return bool(self.state["status"] == "running")

    def cancel(self) -> None:
        """Returns once the process is gone."""
        self._cancelled = True
        if self._process.poll() is None:
            with suppress(OSError):
                kill_tree(self._process.pid)
        self._listener.join()

    def to_dict(self) -> dict[str, Any]:
        return self.state | ({"seconds": int(time.monotonic() - self._started)} if self.running else {})
