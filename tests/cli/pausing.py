"""Runs the command, and stops at a stage so that a test can do its worst: `python pausing.py STAGE HOW ARGUMENTS`."""

import os
import resource
import sys
import threading

from unmine.cli import main
from unmine.runtime import progress


def announce():
    os.write(2, b"paused\n")


def wait():
    announce()
    sys.stdin.readline()


def spin():
    """Stay inside a kernel for good."""
    import numba
    import numpy as np

    @numba.njit(nogil=True)
    def churn(state, rounds):
        for _ in range(rounds):
            state[0] = state[0] * state[0] % 1_000_003 + 1

    churn(np.ones(1, np.int64), 1)
    announce()
    churn(np.ones(1, np.int64), 2**62)


def solve():
    """Stay inside HiGHS, on a market split problem: branch and bound takes days over one of this size."""
    import highspy  # noqa: F401  Loaded now, so that the second below is spent in the solver.
    import numpy as np

    from unmine.methods.highs import Program

    weights, program = np.random.default_rng(0).integers(100, size=(7, 60)), Program()
    halves = weights.sum(axis=1) // 2
    program.add_terms(program.add_constraints(7, halves, halves)[:, None], program.add_variables(60), weights)
    threading.Timer(1, announce).start()
    program.solve(time_limit=100)
    os._exit(99)


def fill_the_disk():
    sys.dont_write_bytecode = True  # Python would leave a module's bytecode cut short, for every later process.
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


if __name__ == "__main__":
    stage, how = sys.argv.pop(1), globals()[sys.argv.pop(1)]
    pending = [how]
    progress.report = lambda name, done=None: name.startswith(stage) and pending and pending.pop()()
    main()
