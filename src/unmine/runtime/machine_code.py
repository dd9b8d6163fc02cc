"""Loading and calling a kernel's machine code. Starting Numba to do that would take longer than a small job.

The code is a C function, `failed = enter(words, results)`. Each number that is passed or returned takes one word of
eight bytes, and an array is passed as the address of its object.
"""

import ctypes
import struct
import sys
from functools import cache
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

Signature = tuple[Any, ...]
"""All that decides which code serves some arguments: their types, and each array's dtype, dimensions and layout."""

ENTRY = "enter"
WORD = 8
FORMATS = {"b": "?7x", "i": "q", "u": "Q", "f": "d"}
"""For each kind of NumPy number, the `struct` format of its word."""

_IN_C_ORDER, _IN_OTHER_ORDER = 0x501, 0x502
"""An array's flags that matter: writable (0x400), aligned (0x100), and C order (1) or else Fortran's (2)."""
_NUMBERS = (bool, int, float, np.integer, np.floating)
_SAME_AS: dict[type, type] = {np.bool_: bool, np.int64: int, np.float64: float}
_Enter = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.c_void_p)  # Such a call lets go of the GIL.


def flatten(arguments: tuple[Any, ...]) -> tuple[Signature, list[Any]]:
    """The arguments' signature and their words. The caller must keep the arguments alive while those are in use."""
    signature: list[Any] = []
    words: list[Any] = []
    _walk(arguments, signature, words)
    return tuple(signature), words


def _walk(values: tuple[Any, ...], signature: list[Any], words: list[Any]) -> None:
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags.num
            signature += (value.dtype, value.ndim << 16 | flags & (_IN_C_ORDER if flags & 1 else _IN_OTHER_ORDER))
            words.append(id(value))
        elif isinstance(value, tuple):
            signature.append(type(value))
            _walk(value, signature, words)
            signature.append(")")
        else:
            signature.append(_SAME_AS.get(type(value), type(value)))
            if value is not None:
                words.append(value)


def describe(signature: Signature) -> str:
    """The signature as text that is the same in every process."""
    return " ".join(f"{part!r}{getattr(part, '_fields', '')}" for part in signature)


def _word_format(part: Any) -> str:
    if isinstance(part, np.dtype):
        return "Q"
    is_number = isinstance(part, type) and issubclass(part, _NUMBERS)
    return FORMATS[np.dtype(part).kind] if is_number else ""


class Loaded:
    """Machine code in memory. `code` is the `struct` format of its results, a line break, and an object file."""

    def __init__(self, name: str, code: bytes, signature: Signature) -> None:
        results, _, object_file = code.partition(b"\n")
        self._name, self._is_tuple = name, results.startswith(b"(")
        self._words = struct.Struct("=" + "".join(map(_word_format, signature)))
        self._results = struct.Struct(b"=" + results.strip(b"()"))
        self._room = ctypes.c_char * max(WORD, self._results.size)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self._enter = _Enter(self._engine.get_function_address(ENTRY))

    def __call__(self, words: list[Any]) -> Any:
        room = self._room()
        if self._enter(self._words.pack(*words), room):
            raise RuntimeError(f"The kernel {self._name} raised an exception. Set NUMBA_DISABLE_JIT=1 to see it.")
        results = self._results.unpack_from(room)
        return results if self._is_tuple else results[0] if results else None


@cache
def _processor() -> tuple[str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if sys.platform == "win32":  # Several libraries there offer these, and their last digits differ.
        for name in ("exp", "lgamma", "log", "pow"):
            llvm.add_symbol(name, ctypes.cast(getattr(ctypes.CDLL("ucrtbase"), name), ctypes.c_void_p).value)
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


@cache
def target() -> str:
    """All that machine code depends on besides its source. Each release of Numba has its own llvmlite."""
    return f"{llvm.get_process_triple()} {_processor()} {llvmlite.__version__} {np.__version__} {sys.version}"


def target_machine() -> Any:
    """This processor, for code that runs where it is loaded. An engine owns its machine, so each is new."""
    name, features = _processor()
    processor = llvm.Target.from_triple(llvm.get_process_triple())
    placing = "static" if processor.name.startswith("x86") else "pic" if processor.name.startswith("ppc") else "default"
    return processor.create_target_machine(name, features, opt=3, reloc=placing, codemodel="jitdefault", jit=True)
