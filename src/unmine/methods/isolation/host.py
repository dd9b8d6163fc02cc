"""The host: a process without threads or data, which forks once for each run and dies with its owner.

The owner sends it a socket for each run. It answers with the run's process id and, later, its exit status.
"""

import gc
import os
import select
import signal
import socket
import struct
import sys
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection

NUMBER = struct.Struct("q")
_POLL = 0.005


def serve(descriptor: int) -> None:
    from unmine.methods.isolation import run, warming

    with socket.socket(fileno=descriptor) as control, suppress(OSError, EOFError):
        while received := socket.recv_fds(control, 1, 1)[1]:
            with Connection(received[0]) as channel:
                with warnings.catch_warnings(action="ignore"):
                    warming.load(channel.recv())
                gc.freeze()  # A collection in the run would copy every page that it visits.
                if not (process := os.fork()):
                    control.close()
                    os.setpgid(0, 0)
                    run.answer(channel)
            control.sendall(NUMBER.pack(_watch(control, process)))
    sys.stderr.flush()
    os._exit(0)


def _watch(control: socket.socket, process: int) -> int:
    """Wait for the run. However the owner ends, its socket closes, and the run ends too."""
    try:
        with suppress(OSError):
            os.setpgid(process, process)  # Both sides do this, as either may come first.
        control.sendall(NUMBER.pack(process))
        poller = select.poll()
        poller.register(control, select.POLLIN)
        while not poller.poll(_POLL * 1000):
            ended, status = os.waitpid(process, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        raise EOFError
    finally:
        stop(process)


def stop(process: int) -> None:
    """End a run, and whatever it started."""
    with suppress(OSError):
        os.killpg(process, signal.SIGKILL)
