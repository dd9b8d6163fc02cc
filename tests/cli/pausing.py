"""Runs the command, and stops at a stage so that a test can do its worst: `python pausing.py STAGE HOW ARGUMENTS`."""

import os
import resource
import sys

from unmine import progress
from unmine.cli import main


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


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


if __name__ == "__main__":
    stage, how = sys.argv.pop(1), globals()[sys.argv.pop(1)]
    pending = [how]
    progress.report = lambda name, done=None: name.startswith(stage) and pending and pending.pop()()
    main()
