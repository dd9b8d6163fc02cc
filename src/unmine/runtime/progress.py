"""How long jobs tell an interface what they are doing, without printing anything themselves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]
"""Takes a stage's name and the share of it that is done, if that is known."""

COMPILING = "Compiling kernels (first run only)"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: float | None = None) -> None:
    """Tell the current listener, if there is one."""
    if listener := _listener.get():
        listener(stage, done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of every call inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
