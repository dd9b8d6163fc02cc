"""Running a method in a worker, where it can neither hang nor corrupt the job that checks its edits."""

import inspect
import io
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import cloudpickle
import psutil

from unmine.errors import InputError
from unmine.methods.contract import Loader, TimedEdits, call_built_in, call_plugin, run_pickled
from unmine.methods.method import Method
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.model.thresholds import positive_seconds
from unmine.runtime.worker import Limits, Worker

T = TypeVar("T")

PLUGIN_TIMEOUT = 60
LIMITS = {"timeout": PLUGIN_TIMEOUT, "memory_limit": None}
"""The parameters that every plug-in takes, besides its own."""

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)\s*([KMGT])(?:i?B)?", re.IGNORECASE | re.ASCII)


def parse_limits(timeout: object, memory_limit: object = None) -> Limits:
    """The limits that a user typed. Memory defaults to half of the machine's."""
    seconds = positive_seconds(timeout, "timeout")
    if memory_limit is None:
        return Limits(seconds, psutil.virtual_memory().total // 2)
    match = _SIZE.fullmatch(str(memory_limit).strip())
    if not match or not float(match[1]):
        raise InputError(f"--memory-limit is a size such as 500MB or 4GB, not {memory_limit}.", "memory_limit")
    return Limits(seconds, int(float(match[1]) * 1024 ** (1 + "KMGT".index(match[2].upper()))))


@dataclass(frozen=True, eq=False)
class Plugin:
    """Stands in for a plug-in's function: each call loads and runs it in a new process."""

    name: str
    load: Loader
    defaults: Mapping[str, Any]

    @property
    def __signature__(self) -> inspect.Signature:
        return keyword_signature({**self.defaults, **LIMITS})

    def __call__(
        self, problem: Problem, *, timeout: float = PLUGIN_TIMEOUT, memory_limit: str | None = None, **parameters: Any
    ) -> Edits:
        return self.run(problem, parameters, parse_limits(timeout, memory_limit)).edits

    def run(self, problem: Problem, parameters: Mapping[str, Any], limits: Limits, spent: float = 0) -> TimedEdits:
        """Call it once. `spent` seconds of the time limit are gone already."""
        return run_untrusted(self.name, partial(call_plugin, self.name, self.load, problem, parameters), limits, spent)


def run_method(
    method: Method, problem: Problem, parameters: Mapping[str, Any], shared: Worker, limits: Limits, spent: float
) -> TimedEdits:
    """Call a method, as `find_method` returns it: a built-in one in the `shared` worker, a plug-in in its own."""
    if isinstance(method.function, Plugin):
        return method.function.run(problem, parameters, limits, spent)
    task = partial(call_built_in, method.load, problem, parameters)
    return shared.call(method.name, _packed(method.name, task), limits, spent)


def run_untrusted(name: str, task: Callable[[], T], limits: Limits, spent: float = 0) -> T:
    """The value of a task that runs a plug-in's code, from a process that does nothing else before or after."""
    with closing(Worker()) as worker:
        return worker.call(name, _packed(name, task), limits, spent)


def keyword_signature(defaults: Mapping[str, Any]) -> inspect.Signature:
    """The signature of a method that has these parameters."""
    make = inspect.Parameter
    keywords = [make(name, make.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    return inspect.Signature([make("problem", make.POSITIONAL_ONLY), *keywords])


def _packed(name: str, task: Callable[[], T]) -> Callable[[], T]:
    """The task in a form that can be sent, even if it holds functions from a script or a notebook."""
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(task)
    except Exception as error:
        advice = "Open files, locks and connections cannot go with it."
        raise InputError(f"{name} cannot be sent to a process of its own: {error}. {advice}", "method") from None
    return cast(Callable[[], T], partial(run_pickled, name, buffer.getvalue()))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Leave out cached properties: a run must not be faster because the audit of another filled them in."""
        kind = type(value)
        if kind.__module__.startswith("unmine."):
            state = getattr(value, "__dict__", {})
            kept = {key: part for key, part in state.items() if not isinstance(getattr(kind, key, 0), cached_property)}
            if len(kept) < len(state):
                return object.__new__, (kind,), kept
        return super().reducer_override(value)
