"""Running work on several cores. Kernels and the solver let go of the GIL, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import repeat, takewhile
from typing import TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")


def threads() -> int:
    """The cores to use; `NUMBA_NUM_THREADS` overrides it. No result depends on it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS", cores or 1))


def ahead(stream: Iterator[T]) -> Iterator[T]:
    """The same items, of which another thread makes the next while the caller uses one. None may be None."""
    coming = in_parallel(lambda _: next(stream, None), repeat(None), workers=1)
    return cast(Iterator[T], takewhile(lambda item: item is not None, coming))


def meanwhile(function: Callable[[], R]) -> Callable[[], R]:
    """Start a function on another core, if there is one. Calling what this returns waits for its result."""
    if threads() == 1:
        return function
    pool = ThreadPoolExecutor(1)
    started = pool.submit(copy_context().run, function)
    pool.shutdown(wait=False)
    return started.result


def in_parallel(function: Callable[[T], R], tasks: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """Map in order on all cores, taking tasks only as they are needed, so that a stream stays a stream."""
    workers = workers or threads()
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[R]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(copy_context().run, function, task))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
