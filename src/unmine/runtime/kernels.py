"""Compiling kernels, through Numba's documented interface alone.

A kernel takes numbers, arrays and named tuples of them, by position. It fills arrays that its caller allocates, since
NumPy calls inside it multiply its compile time, and returns only numbers. What kernels share is a `helper`.
"""

import threading
import traceback
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, errors, event

from unmine.runtime import kernel_cache, progress

F = TypeVar("F", bound=Callable[..., Any])

ONE = np.uint64(1)
ZERO = np.uint64(0)
int64 = cast(Callable[[Any], int], np.int64)
"""Widens a number in a kernel. Numba compiles a helper again for each width that it is called with."""


class _Kernel:
    """A compiled function whose cache can only cost time, whatever is wrong with it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._body = helper(function)
        self._compiled: Callable[..., Any] | None = function if numba.config.DISABLE_JIT else None
        # A nested function's name and source do not tell it from its other instances.
        self._cached = "<" not in function.__qualname__
        self._lock = threading.Lock()
        extending.overload(self, strict=False)(lambda *arguments: self._entry(Path(__file__)))  # For other kernels.

    def __call__(self, *arguments: Any) -> Any:
        for first_try in (True, False):
            try:
                return (self._compiled or self._jit())(*arguments)
            except Exception as error:
                if not _may_be_the_cache(error):
                    raise
                # A damaged cache is deleted and filled again. If that fails too, or the disk does, do without one.
                damaged = not isinstance(error, OSError)
                if damaged and (anchor := self._anchor()):
                    kernel_cache.discard(anchor.parent)
                self._cached &= damaged and first_try
                self._compiled = None
        return self._jit()(*arguments)

    def __reduce__(self) -> str:
        """Pickle by name, as a function does."""
        return self._body.__qualname__

    def _anchor(self) -> Path | None:
        return kernel_cache.anchor_file(self._body.__module__) if self._cached else None

    def _jit(self) -> Callable[..., Any]:
        with self._lock:
            if (compiled := self._compiled) is None:
                anchor = self._anchor()
                jit = numba.njit(nogil=True, error_model="numpy", cache=anchor is not None)
                compiled = self._compiled = jit(self._entry(anchor or Path(__file__)))
            return cast(Callable[..., Any], compiled)

    def _entry(self, file: Path) -> FunctionType:
        """A copy of `_enter` that calls this kernel, bears its name, and seems to be written in `file`."""
        names = {"__name__": self._body.__module__, "_borrowed": _borrowed, "_body": self._body}
        entry = FunctionType(_enter.__code__.replace(co_filename=str(file)), names)
        entry.__qualname__ = self._body.__qualname__
        return entry


def _may_be_the_cache(error: Exception) -> bool:
    """Whether it arose while Numba loaded or saved a kernel. One that raised by itself must not run again."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return not isinstance(error, errors.NumbaError) and any(name.startswith("numba.") for name in modules)


def _enter(*arguments: Any) -> Any:
    return _body(*_borrowed(arguments))  # type: ignore[name-defined]  # noqa: F821


@extending.intrinsic  # type: ignore[untyped-decorator]
def _borrowed(_: Any, kind: Any) -> Any:
    """In a kernel, the same arguments with no owner on any array, as `numba.carray` makes them.

    The caller keeps them alive. Otherwise each call of a helper would count references to every array of its named
    tuples, which takes several times as long as the work.
    """
    return kind(kind), lambda context, builder, _, values: _disowned(context, builder, kind, values[0])


def _disowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = cgutils.create_struct_proxy(kind)(context, builder, value=value)
        array.meminfo = ir.Constant(array.meminfo.type, None)
        return array._getvalue()  # Despite its underscore, this is how Numba's guide to extensions reads a struct.
    if isinstance(kind, types.BaseTuple):
        for place, member in enumerate(kind):
            inner = _disowned(context, builder, member, builder.extract_value(value, place))
            value = builder.insert_value(value, inner, place)
    elif not isinstance(kind, types.Number | types.Boolean | types.NoneType):
        raise errors.TypingError(f"A kernel takes numbers, arrays and tuples of them, not {kind}.")
    return value


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the result on disk. It runs without the GIL.

    A kernel that must allocate should leave its inner loops to another kernel, where those arrays are borrowed too.
    """
    return cast(F, _Kernel(function))


def helper(function: F, **options: object) -> F:
    """Compile a function into the kernels that call it."""
    return cast(F, extending.register_jitable(error_model="numpy", forceinline=True, **options)(function))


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
