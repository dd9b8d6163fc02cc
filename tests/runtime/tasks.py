"""Tasks for a worker, which imports them by name."""

import os
import subprocess
import sys
import time

from unmine.errors import InputError
from unmine.runtime import progress, stopwatch

MEGABYTE = 2**20
held = []


def refuse():
    raise InputError("No.", "support")


def hold(megabytes):
    held.append(b"x" * (megabytes * MEGABYTE))
    if len(held) > 1:
        time.sleep(600)  # Until it is sampled.
    return os.getpid()


def start_a_child(then_crash):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], close_fds=False)
    progress.report(str(child.pid), 0.5)
    if then_crash:
        time.sleep(0.3)
        os._exit(7)
    time.sleep(600)


class SlowToLoad:
    def __reduce__(self):
        return pass_an_hour, ()


def pass_an_hour():
    progress.report("An hour passes")


def compile_slowly(_):
    with stopwatch.compiling():
        pass_an_hour()
    return "compiled"
