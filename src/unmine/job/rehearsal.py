"""A shorter first run: a second process compiles the kernels that a job needs last, while the job compiles the rest.

Numba compiles one function at a time, so a thread would not help. The job never waits for that process: it only finds
more in the cache.
"""

import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from unmine.errors import UnmineError
from unmine.job.result import Result
from unmine.runtime import kernel_cache, kernels
from unmine.runtime.threads import threads

_SEARCH = "unmine.methods.min_loss.search.sweeps"
_BASKETS = "a,b,c\n" * 12 + "a,d\nb,d\nc,d\nd,e\ne,f\n" * 6
_SECRETS = ["a, b", "c ==> a"]
_once = threading.Lock()


@contextmanager
def compiling_ahead(hide: Callable[..., Result]) -> Iterator[None]:
    """Around a call of `hide` with the default method."""
    if not (_once.acquire(blocking=False) and threads() > 1 and kernel_cache.lacks(_SEARCH)):
        yield
        return
    from unmine.runtime.worker import Limits, Worker

    def rehearse() -> None:
        with suppress(UnmineError, OSError):
            worker.call("The compiler", partial(_compile_from_the_end, hide), Limits())
        worker.close()

    worker, thread = Worker(), threading.Thread(target=rehearse, daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.cancel()
        thread.join()


def usual_calls(hide: Callable[..., Result]) -> list[kernels.Call]:
    """The kernels of a tiny job, which runs as plain Python but for its search. That takes longest to compile."""
    with tempfile.TemporaryDirectory() as folder, kernels.interpreted(but=_SEARCH) as calls, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Hashes overflow on purpose.
        (data := Path(folder) / "data.csv").write_text(_BASKETS, encoding="utf-8")
        hide(data, _SECRETS, min_count=6, confidence="50%", effort="fast").write(Path(folder) / "release.csv")
    return list(calls.values())


def _compile_from_the_end(hide: Callable[..., Result]) -> None:
    _once.acquire()
    for kernel, arguments in reversed(usual_calls(hide)):
        kernel.prepared(arguments)
