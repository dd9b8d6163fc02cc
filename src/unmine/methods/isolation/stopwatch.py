"""Timing work without the costs that only its first run has."""

import builtins
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


class Stopwatch(event.Listener):  # type: ignore[misc]
    """Wall time that stands still while any thread compiles or loads a kernel."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._lock = threading.Lock()
        self._holds, self._since = 1, 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            self.on_end(None)
            try:
                yield
            finally:
                self.on_start(None)

    def ignore_imports(self) -> None:
        """Stand still for import statements too. This lasts, so it is only for a process that is about to end."""
        original = builtins.__import__

        def held(*arguments: Any, **keywords: Any) -> Any:
            self.on_start(None)
            try:
                return original(*arguments, **keywords)
            finally:
                self.on_end(None)

        builtins.__import__ = held

    def on_start(self, _: object) -> None:
        with self._lock:
            if not self._holds:
                self.seconds += time.perf_counter() - self._since
            self._holds += 1

    def on_end(self, _: object) -> None:
        with self._lock:
            self._holds -= 1
            self._since = time.perf_counter()
