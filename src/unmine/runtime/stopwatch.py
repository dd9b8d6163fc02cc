"""Timing work without the costs that only its first run has: importing modules, and loading or compiling kernels."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_listeners: list[Callable[[int], None]] = []


@contextmanager
def while_compiling(pause: Callable[[int], None]) -> Iterator[None]:
    """In the block, call `pause(1)` when any thread begins to load or compile a kernel, and `pause(-1)` after."""
    _listeners.append(pause)
    try:
        yield
    finally:
        _listeners.remove(pause)


@contextmanager
def compiling() -> Iterator[None]:
    """Mark the block as loading or compiling a kernel."""
    listeners = list(_listeners)
    for pause in listeners:
        pause(1)
    try:
        yield
    finally:
        for pause in listeners:
            pause(-1)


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
