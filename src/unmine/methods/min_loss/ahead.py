"""The search's kernels are half of a first run's compiling. Run as a program, this compiles them into the cache."""

import os
import threading
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numba import typeof

from unmine.methods.min_loss.model.reduced import Duties, Guards, Layout, unsigned
from unmine.methods.min_loss.search.moves import Plan, Record, anneal, mend, move_to
from unmine.methods.min_loss.search.state import Costs, fresh_state
from unmine.runtime.kernels import compiled_beside


def compiling_search() -> AbstractContextManager[None]:
    return compiled_beside((move_to, anneal, mend), __name__)


def signatures() -> dict[Any, tuple[Any, ...]]:
    """The types that each kernel is called with, from an empty model."""
    ints, floats, mask, words = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.bool_), np.zeros(0, np.uint64)
    ids = unsigned(ints)
    layout = Layout(ids, ids, ints, ids, ids, mask, ids, ids, words, np.zeros((0, 0), np.uint64), 0, 1)
    parts = layout, Guards(floats, ids, ids, ids, floats, ids, ids, 1, 1, 1), Duties(ints, ints, ints, mask, ids, ids)
    shared = *parts, fresh_state(*parts, ints, mask, words), Costs(floats, 0.0, floats, 0.0, floats, floats)
    plan = Plan(0, 0, 0.0, ints, False)
    arguments = {move_to: (mask,), anneal: (plan,), mend: (plan, Record(mask, ints, ints))}
    return {kernel: tuple(map(typeof, (*shared, *own))) for kernel, own in arguments.items()}


def _follow_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, daemon=True).start()
    for kernel, signature in signatures().items():
        kernel.compile(signature)
    os._exit(0)
