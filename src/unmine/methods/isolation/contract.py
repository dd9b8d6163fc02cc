"""One call of a method, as it happens inside a run's process: timed and, for a plug-in, checked."""

import inspect
import json
import operator
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unmine.methods.highs import Program
from unmine.methods.isolation.limits import MethodFailedError
from unmine.methods.isolation.stopwatch import Stopwatch
from unmine.methods.isolation.warming import Loaded, loaded_now
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem

Loader = Callable[[], Callable[..., Any]]


class Answer(NamedTuple):
    edits: Edits
    seconds: float
    loaded: list[Loaded]


def call_built_in(load: Loader, problem: Problem, parameters: Mapping[str, Any]) -> Answer:
    before = set(loaded_now())
    edits, seconds = _timed(load(), problem, parameters)
    loaded = [each for each in loaded_now() if each not in before]
    return Answer(edits.with_facts(replace(edits.facts, program=None)), seconds, loaded)


def call_plugin(name: str, load: Loader, problem: Problem, parameters: Mapping[str, Any]) -> Answer:
    function, before = load(), _fingerprint(problem)
    try:
        inspect.signature(function).bind(problem, **parameters)
    except TypeError as error:
        raise MethodFailedError(f"{name} is {error}. Pass it with --param name=value.", "invalid") from None
    edits, seconds = _timed(function, problem, parameters)
    if _fingerprint(problem) != before:
        raise MethodFailedError(f"{name} changed the problem that it was given. Work on a copy.", "invalid")
    if not isinstance(edits, Edits):
        raise MethodFailedError(f"{name} returned a {type(edits).__name__}, not Edits.", "invalid")
    try:
        return Answer(_plain(edits), seconds, [])
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise MethodFailedError(f"{name} returned malformed Edits: {error}.", "invalid") from None


def _timed(function: Callable[..., Any], problem: Problem, parameters: Mapping[str, Any]) -> tuple[Any, float]:
    watch = Stopwatch()
    watch.ignore_imports()
    with watch.running():
        edits = function(problem, **parameters)
    return edits, watch.seconds


def _fingerprint(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, zlib.crc32(np.ascontiguousarray(value).data)
    if is_dataclass(value):
        return [_fingerprint(getattr(value, field.name)) for field in fields(value)]
    return [_fingerprint(part) for part in value] if isinstance(value, tuple) else value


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
    )


def _listed(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"its details hold a {type(value).__name__}, which is not a plain value")
