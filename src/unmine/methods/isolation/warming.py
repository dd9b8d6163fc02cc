"""What one run had to load, so that the host can load it once for all later runs."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from numba.core.dispatcher import Dispatcher


class Loaded(NamedTuple):
    """A module or, with a signature, one of its kernels."""

    module: str
    kernel: str | None = None
    signature: Any = None


def loaded_now() -> list[Loaded]:
    return [*map(Loaded, list(sys.modules)), *_kernels()]


def _kernels() -> Iterator[Loaded]:
    for module in [name for name in sys.modules if name.startswith("unmine.")]:
        for name, value in vars(sys.modules[module]).items():
            # Helpers are never cached: they are compiled into the kernels that call them.
            if isinstance(value, Dispatcher) and not value.targetoptions.get("no_cpython_wrapper"):
                yield from (Loaded(module, name, signature) for signature in value.signatures)


def load(wanted: Iterable[Loaded]) -> None:
    for each in wanted:
        # Some entries of `sys.modules` cannot be imported by name. A run loads for itself whatever is missing.
        with suppress(Exception):
            module = import_module(each.module)
            if each.kernel:
                getattr(module, each.kernel).compile(each.signature)
