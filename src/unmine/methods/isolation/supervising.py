"""Holding a run to its limits on time and memory."""

import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from unmine.methods.isolation.limits import Limits, MethodFailedError
from unmine.runtime import progress

_POLL = 0.05


def supervise(name: str, channel: Connection, process: int, limits: Limits, spent: float) -> tuple[str, Any] | None:
    """The run's answer, or the limit that it broke. None if it ended without a word."""
    compiling, last = 0, time.monotonic()
    due = last
    while True:
        ready, now = channel.poll(_POLL), time.monotonic()
        spent, last = spent + (0 if compiling else now - last), now
        if now >= due:
            used, due = _memory(process), now + _POLL
            if used is None and not channel.poll():
                return None
            if used and used > limits.memory:
                message = f"{name} was stopped for using more than {limits.memory >> 20:,} MB (--memory-limit)."
                return "error", MethodFailedError(message, "memory")
        if ready:
            try:
                kind, value = channel.recv()
            except OSError:  # It died in the middle of a message.
                return None
            if kind == "compiling":
                compiling += value
            elif kind == "progress":
                progress.report(*value)
            else:
                return kind, value
        if spent > limits.seconds:
            return "error", MethodFailedError(f"{name} was stopped after {limits.seconds:g} s (--timeout).", "timeout")


def _memory(process: int) -> int | None:
    """The resident bytes of a run and its descendants, or None if it has ended."""
    total = None
    with suppress(psutil.Error):
        run = psutil.Process(process)
        total = run.memory_info().rss
        total += sum(child.memory_info().rss for child in run.children(recursive=True))
    return total
