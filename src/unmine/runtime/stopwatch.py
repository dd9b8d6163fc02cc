"""Timing work without the costs that only its first run has: importing modules, and loading or compiling kernels."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import cast

from numba.core import event


def while_compiling(pause: Callable[[int], None]) -> AbstractContextManager[None]:
    """In the block, call `pause(1)` when any thread begins to load or compile a kernel, and `pause(-1)` after."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            pause(1)

        def on_end(self, _: object) -> None:
            pause(-1)

    return cast(AbstractContextManager[None], event.install_listener("numba:compiler_lock", Listener()))


class Stopwatch:
    """Wall time that stands still while any thread loads or compiles a kernel."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._lock = threading.Lock()
        self._pauses, self._since = 1, 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Add the block's time to `seconds`."""
        with while_compiling(self._pause), self._paused(-1):
            yield

    @contextmanager
    def ignoring_imports(self) -> Iterator[None]:
        """Stand still for imports too. This changes `sys.meta_path`, so it is for a worker, not the user's process."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """The import hook: find a module as Python would, and have the clock paused while it loads."""
        with self._paused():
            spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader | ExtensionFileLoader):  # One loader for each module.
            for step in ("create_module", "exec_module"):
                setattr(spec.loader, step, self._paused()(getattr(spec.loader, step)))
        return spec

    @contextmanager
    def _paused(self, change: int = 1) -> Iterator[None]:
        self._pause(change)
        try:
            yield
        finally:
            self._pause(-change)

    def _pause(self, change: int) -> None:
        with self._lock:
            now = time.perf_counter()
            if not self._pauses:
                self.seconds += now - self._since
            self._pauses, self._since = self._pauses + change, now
