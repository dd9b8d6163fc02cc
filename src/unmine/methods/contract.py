"""One call of a method, as it happens inside a worker: timed, and checked for what a method must not do."""

import inspect
import json
import operator
import os
import pickle
import threading
import traceback
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.methods.highs import Program
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.runtime.stopwatch import Stopwatch
from unmine.runtime.worker import RunFailedError

Loader = Callable[[], Callable[..., Any]]
"""Returns a method's function, importing it if need be."""

_QUOTED_LENGTH = 300
"""The most characters of a method's output or error that a message repeats."""
_FLOOD_BYTES = 2**16
_END_OF_OUTPUT = b"\0"
_LIBRARIES = (str(Path(os.__file__).parent), str(Path(__file__).parents[1]))
"""Python's folder and unmine's. An error is reported at the last line outside them."""


class TimedEdits(NamedTuple):
    """What a method returned, and how long it took."""

    edits: Edits
    seconds: float


def run_pickled(name: str, task: bytes) -> Any:
    """Unpickle a task and call it. Unpickling may import a plug-in, so it is watched and limited as the call is."""
    try:
        with _no_printing(name):
            return pickle.loads(task)()
    except BaseException as error:
        raise _portable(name, error) from None


def call_built_in(load: Loader, problem: Problem, parameters: Mapping[str, Any]) -> TimedEdits:
    """Time a built-in method. Its integer program is large, and stays behind."""
    edits, seconds = _timed(load(), problem, parameters)
    return TimedEdits(edits.with_facts(replace(edits.facts, program=None)), seconds)


def call_plugin(name: str, load: Loader, problem: Problem, parameters: Mapping[str, Any]) -> TimedEdits:
    """Time a plug-in, and check that it leaves the problem alone and returns well-formed edits."""
    function, before = load(), fingerprint(problem)
    try:
        inspect.signature(function).bind(problem, **parameters)
    except TypeError as error:
        raise RunFailedError(f"{name} is {error}. Pass it with --param name=value.", "invalid") from None
    edits, seconds = _timed(function, problem, parameters)
    if fingerprint(problem) != before:
        raise RunFailedError(f"{name} changed the problem that it was given. Work on a copy.", "invalid")
    if not isinstance(edits, Edits):
        raise RunFailedError(f"{name} returned a {type(edits).__name__}, not Edits.", "invalid")
    try:
        return TimedEdits(_plain(edits), seconds)
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise RunFailedError(f"{name} returned malformed Edits: {error}.", "invalid") from None


def _timed(function: Callable[..., Any], problem: Problem, parameters: Mapping[str, Any]) -> tuple[Any, float]:
    watch = Stopwatch()
    with watch.ignoring_imports(), watch.running():
        edits = function(problem, **parameters)
    return edits, watch.seconds


@contextmanager
def _no_printing(name: str) -> Iterator[None]:
    """Fail if the block writes to standard output. That is a pipe which soon breaks, so a flood ends at once."""
    reading, writing = os.pipe()
    printed = bytearray()

    def read() -> None:
        while len(printed) < _FLOOD_BYTES and _END_OF_OUTPUT not in printed:
            printed.extend(os.read(reading, _FLOOD_BYTES))
        os.close(reading)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    os.dup2(writing, 1)
    try:
        with open(1, "w", encoding="utf-8", closefd=False) as output, redirect_stdout(output):
            yield
    except Exception:
        if len(printed) < _FLOOD_BYTES:  # The pipe is whole, so the error is the method's own.
            raise
    finally:
        with suppress(OSError):
            os.write(writing, _END_OF_OUTPUT)
        os.close(writing)
        reader.join()
    if printed != _END_OF_OUTPUT:
        text = printed.removesuffix(_END_OF_OUTPUT)[:_QUOTED_LENGTH].decode(errors="replace").rstrip("\r\n") or "\n"
        advice = "A method prints nothing: use standard error, or return notes in its Facts."
        raise RunFailedError(f"{name} printed {text!r}. {advice}", "invalid")


def _portable(name: str, error: BaseException) -> Exception:
    """An error that the owner can rebuild without importing anything of the method's."""
    if isinstance(error, RunFailedError):
        return error
    if isinstance(error, InputError):
        return InputError(str(error), error.field)
    if isinstance(error, CannotHideError):
        return CannotHideError(str(error))
    if isinstance(error, MemoryError):
        return RunFailedError(f"{name} ran out of memory.", "memory")
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith((*_LIBRARIES, "<frozen"))]
    frame = ([each for each in own if "site-packages" not in each.filename] or own or frames)[-1]
    place = "" if isinstance(error, SyntaxError) else f" ({Path(frame.filename).name}, line {frame.lineno})"
    detail = f": {text[:_QUOTED_LENGTH]}" if (text := " ".join(str(error).split())) else ""
    return RunFailedError(f"{name} raised {type(error).__name__}{detail}{place}.")


def fingerprint(value: Any) -> Any:
    """A value that differs once anything inside `value` has been changed."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, zlib.crc32(value.tobytes())
    if is_dataclass(value):
        return [fingerprint(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return fingerprint(list(value.items()))
    return [fingerprint(part) for part in value] if isinstance(value, tuple | list) else value


def _plain(edits: Edits) -> Edits:
    """The same edits, built afresh, so that no object or code of the plug-in's reaches the checks."""
    facts = edits.facts
    notes = [facts.notes] if isinstance(facts.notes, str) else facts.notes
    return Edits(
        edits.removed,
        edits.added,
        [[operator.index(item) for item in row] for row in edits.new_rows],
        [operator.index(place) for place in edits.new_places],
        Facts(
            optimal=bool(facts.optimal),
            lower_bound=None if facts.lower_bound is None else operator.index(facts.lower_bound),
            notes=tuple(map(str, notes)),
            details=json.loads(json.dumps(dict(facts.details), allow_nan=False, default=_listed)),
            program=facts.program if type(facts.program) is Program else None,
        ),
        moves=edits.moves,
        unknown=edits.unknown,
        cuts=edits.steps.cuts,
        shifts=edits.steps.shifts,
    )


def _listed(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"its details hold a {type(value).__name__}, which is not a plain value")
