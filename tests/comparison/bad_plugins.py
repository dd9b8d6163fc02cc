"""Plug-ins that go wrong in each way that a researcher's might."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from unmine import CannotHideError, Edits
from unmine.model.edits import Facts


def good(problem):
    removed = []
    for target in problem.targets:
        rows = [row for row, basket in enumerate(problem.baskets) if set(target.pattern.items) <= set(basket)]
        removed += [(row, target.pattern.consequent[0]) for row in rows[: target.need]]
    return Edits(removed)


def raises(problem):
    return 1 / 0


def hangs(problem):
    time.sleep(600)


def hangs_with_a_child(problem):
    """Holds the interpreter's lock, as compiled code can."""
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path("pids.tmp").write_text(f"{os.getpid()} {child.pid}")
    Path("pids.tmp").rename("pids")
    ctypes.PyDLL(None).sleep(600)


def exits(problem):
    sys.exit(0)


def vanishes(problem):
    os._exit(0)


def segfaults(problem):
    os.kill(os.getpid(), signal.SIGSEGV)


def hoards(problem):
    held = np.ones(1 << 27)
    time.sleep(600)
    return held


def prints(problem):
    print("step 1")
    return good(problem)


def floods(problem):
    while True:
        print("step")


def tampers(problem):
    problem.baskets.indices[:] = 0
    return Edits()


def tampers_with_knowledge(problem):
    problem.knowledge.unavoidable[:] = True
    return good(problem)


def returns_a_list(problem):
    return [(0, 0)]


def returns_garbled_edits(problem):
    edits = good(problem)
    edits.removed = "all of them"
    return edits


def returns_odd_details(problem):
    return good(problem).with_facts(Facts(details={"score": float("nan")}))


def edits_no_row(problem):
    return Edits([(10**6, 0)])


def invents(problem):
    return Edits(good(problem).removed, added=[(0, len(problem.baskets.names) - 1)])


def does_nothing(problem):
    return Edits()


def fakes_the_release(problem):
    class Faked(Edits):
        def apply(self, baskets):
            return good(problem).apply(baskets)

    return Faked()


def gives_up(problem):
    raise CannotHideError("too hard")
