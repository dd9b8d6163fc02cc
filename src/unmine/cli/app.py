"""The command's entry point: its sub-commands, exit status and interruption."""

import errno
import gc
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from cyclopts import App, CycloptsError

from unmine.errors import CannotHideError, UnmineError, without_passwords
from unmine.report.terminal import plain, show_cursor
from unmine.runtime.output import discard_staged

EXPOSED, BAD_INPUT, FAULT = 1, 2, 3


def _version() -> str:
    from importlib.metadata import version

    return version("unmine")


app = App(
    name="unmine",
    help="Edit baskets or click logs so that secret patterns cannot be mined from them, and check the result.\n\n"
    "Start with inspect to see how your file is read, mine to see its patterns, and hide to write a release: the "
    "edited copy to share.\n\n"
    "Exit status: 0 all hidden, 1 a secret is exposed or cannot be hidden, 2 bad input or usage.",
    version=_version,
    result_action="return_value",
)
for _place, _name in enumerate(("hide", "verify", "mine", "inspect", "init", "compare", "methods", "serve")):
    app.command(getattr(import_module(f"unmine.cli.{_name}"), _name), sort_key=_place)
app.register_install_completion_command(help="Set up tab completion for your shell.")


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(f"{error} See 'unmine --help'.", BAD_INPUT)
    except UnmineError as error:
        return _fail(str(error), EXPOSED if isinstance(error, CannotHideError) else BAD_INPUT)
    except OSError as error:
        if _is_closed_pipe(error):
            return 128 + 13  # As a shell reports SIGPIPE.
        return _fail(f"{error.filename or 'Input or output'}: {error.strerror}.", BAD_INPUT)
    except MemoryError:
        return _fail("The job does not fit in memory. Raise the threshold, or set --max-length.", BAD_INPUT)
    return int(status or 0)


def _is_closed_pipe(error: OSError) -> bool:
    """Windows calls writing to one an invalid argument."""
    is_invalid = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return is_invalid or isinstance(error, BrokenPipeError)


def _fail(message: str, status: int) -> int:
    print("unmine:", *map(plain, without_passwords(message).splitlines()), file=sys.stderr)
    return status


def main() -> NoReturn:
    """Work in a second thread: a signal reaches the main one even while a kernel or the solver runs."""
    # Start-up only builds objects that stay, and no job multiplies large matrices.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe gets the local code page. That, or one that was asked for, may lack a letter of a name.
        is_local = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
        sys.stdout.reconfigure(encoding="utf-8" if is_local else None, errors="backslashreplace")
    # Windows has no SIGTERM to send, and sends SIGBREAK for Ctrl-Break and for a window that is closed.
    for number in (signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGTERM)):
        signal.signal(number, _interrupted)
    worker = threading.Thread(target=_work)
    worker.start()
    while True:
        worker.join(0.1)


def _work() -> None:
    status = FAULT
    try:
        status = run(sys.argv[1:])
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else FAULT
    except Exception:
        traceback.print_exc()
    finally:
        _leave(status)


def _interrupted(number: int, _: object) -> NoReturn:
    try:
        show_cursor()
    finally:
        _leave(128 + number)


def _leave(status: int) -> NoReturn:
    """Exit at once: running kernels cannot be joined, and unloading the compiler takes as long as a small job."""
    with suppress(OSError):
        discard_staged()
    if sys.platform == "win32":
        from unmine.runtime.windows import terminate

        terminate(status)
    os._exit(status)
