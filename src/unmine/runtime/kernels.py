"""Compiling kernels.

Kernels take and fill arrays that their callers allocate: NumPy calls inside a kernel multiply its compile time.
Numba's cache watches only a kernel's own file, so run `make clean` after editing a helper that other files call.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys

from unmine.runtime import progress

F = TypeVar("F", bound=Callable[..., Any])

ONE = np.uint64(1)
ZERO = np.uint64(0)
int64 = cast(Callable[[Any], int], np.int64)
"""Widens a number in a kernel. Numba compiles a helper again for each literal or width that it is called with."""


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache first loads the whole compiler and SciPy, which takes as long as the rest of a small job."""

    def load_overload(self, signature: object, context: object) -> object:
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full disk must not stop a job that needs no cache.
            super().save_overload(signature, compiled)


def kernel(function: F, allocates: bool = False) -> F:
    """Compile `function` on first use, and keep the result on disk. It runs without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=allocates)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in every run.
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def allocating(function: F) -> F:
    """A kernel that makes arrays of its own. It needs reference counting, which is slow to compile."""
    return kernel(function, allocates=True)


def helper(function: F, **options: object) -> F:
    """Compile a function that only kernels call. It cannot allocate."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(F, numba.njit(error_model="numpy", forceinline=True, **options)(function))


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


def _prefetch_instruction(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        place = context.cast(builder, arguments[1], index, numba.intp)
        address = builder.bitcast(builder.gep(data, [place]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # For reading, into every cache, as data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *flags])

    return numba.void(array, index), emit


prefetch: Callable[[Any, Any], None] = (
    (lambda array, index: None) if numba.config.DISABLE_JIT else extending.intrinsic(_prefetch_instruction)
)
"""In a kernel, ask the processor to start loading `array[index]`. It changes no result."""


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        progress.report(progress.COMPILING)

    def on_end(self, _: object) -> None:
        """Nothing to say: the next stage announces itself."""


event.register("numba:compile", _CompileNotice())
