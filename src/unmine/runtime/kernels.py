"""Kernels: hot loops that Numba compiles once, and that later runs load as machine code, without Numba.

A kernel takes numbers, arrays and named tuples of them, by position, and returns only numbers. It fills arrays that its
caller makes, and can make none with NumPy, whose memory only Numba's
run-time library could manage. What kernels share is a `helper`.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from unmine.runtime import kernel_cache, progress, stopwatch
from unmine.runtime.machine_code import Loaded, Signature, flatten

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

ONE = np.uint64(1)
ZERO = np.uint64(0)
int64 = cast(Callable[[Any], int], np.int64)
"""Widens a number in a kernel. Numba compiles a helper again for each width that it is called with."""

unregistered: list[tuple[object, Callable[..., Any], dict[str, object]]] = []
"""What kernels may call, with its source and options, until the compiler is told of it."""

_DEBUGGING = os.environ.get("NUMBA_DISABLE_JIT", "0") != "0"
_loading = threading.Lock()

Call = tuple["Kernel", tuple[Any, ...]]


class _Interpreting(NamedTuple):
    calls: dict[object, Call]
    but: str


_interpreted: _Interpreting | None = None
_in_kernel = ContextVar("in_kernel", default=False)


class Kernel:
    """A function that is compiled for each signature that it is called with."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.source = function
        self._loaded: dict[Signature, Loaded] = {}
        unregistered.append((self, function, {}))

    def __call__(self, *arguments: Any) -> Any:
        if _DEBUGGING:
            return self.source(*arguments)
        signature, words = flatten(arguments)
        if _interpreted is not None and self.__module__ != _interpreted.but:
            return self._interpret(_interpreted.calls, signature, arguments)
        return (self._loaded.get(signature) or self.prepared(arguments))(words)

    def _interpret(self, calls: dict[object, Call], signature: Signature, arguments: tuple[Any, ...]) -> Any:
        if not _in_kernel.get():  # A kernel that another calls is compiled into that.
            calls.setdefault((self, signature), (self, arguments))
        token = _in_kernel.set(True)
        try:
            return self.source(*arguments)
        finally:
            _in_kernel.reset(token)

    def __reduce__(self) -> str:
        """Pickle by name, as a function does."""
        return self.source.__qualname__

    def prepared(self, arguments: tuple[Any, ...]) -> Loaded:
        """The code for arguments like these, from memory, from the cache or from the compiler."""
        signature = flatten(arguments)[0]
        with stopwatch.compiling(), _loading:
            if signature not in self._loaded:
                entry = kernel_cache.Entry(self.source, signature)
                if (code := entry.read()) is None:
                    progress.report(progress.COMPILING)
                    from unmine.runtime.compiler import compile_kernel

                    entry.write(code := compile_kernel(self, arguments))
                self._loaded[signature] = Loaded(self.source.__name__, code, signature)
            return self._loaded[signature]


@contextmanager
def interpreted(but: str = "") -> Iterator[dict[object, Call]]:
    """In the block, all threads run kernels as plain Python, and the first call of each signature is recorded.

    Those of the module `but` are compiled as usual.
    """
    global _interpreted
    _interpreted = _Interpreting({}, but)
    try:
        yield _interpreted.calls
    finally:
        _interpreted = None


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the result on disk. It runs without the GIL."""
    return cast(F, Kernel(function))


def helper(function: F, **options: object) -> F:
    """Compile a function into the kernels that call it."""
    unregistered.append((function, function, options))
    return function


def summing(function: F) -> F:
    """A helper that may add floats in any order, so that its loops use vector instructions."""
    return helper(function, fastmath={"reassoc", "nsz"})


@helper
def popcount(word: np.uint64) -> int:
    """The number of set bits. LLVM turns this form into the processor's own instruction."""
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@helper
def lowest_bit(word: np.uint64) -> int:
    """The position of the lowest set bit."""
    return popcount(~word & (word - ONE))


# The compiler replaces these with instructions of its own.


def bare(arrays: T) -> T:
    """The same tuples, with each flat array as its address. That has no length, no slices and no negative index.

    A helper is passed seven words for each array of its tuples. With one, it compiles several times as fast.
    """
    return arrays


def prefetch(array: NDArray[Any], index: int) -> None:
    """Ask the processor to start loading `array[index]`. It changes no result."""


def allocate(size: int, like: np.generic) -> NDArray[Any]:
    """As `np.empty`, for a size that the caller cannot know. It has no room if memory is short. `free` must follow."""
    return np.empty(size, like.dtype)


def free(array: NDArray[Any]) -> None:
    """Give back what `allocate` gave."""
