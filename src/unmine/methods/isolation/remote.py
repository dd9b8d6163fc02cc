"""A method's function, called in a process of its own."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from unmine.methods.isolation import owner
from unmine.methods.isolation.contract import Answer, Loader, call_built_in, call_plugin
from unmine.methods.isolation.limits import Limits
from unmine.methods.method import Method
from unmine.model.edits import Edits
from unmine.model.problem import Problem

PLUGIN_TIMEOUT = 60
LIMITS = {"timeout": PLUGIN_TIMEOUT, "memory_limit": None}
"""The parameters that every plug-in takes, besides its own."""


@dataclass(frozen=True, eq=False)
class Plugin:
    """Stands in for a plug-in's function: each call loads and runs it in another process."""

    name: str
    load: Loader
    defaults: Mapping[str, Any]

    @property
    def __signature__(self) -> inspect.Signature:
        return keyword_signature({**self.defaults, **LIMITS})

    def __call__(
        self, problem: Problem, *, timeout: float = PLUGIN_TIMEOUT, memory_limit: str | None = None, **parameters: Any
    ) -> Edits:
        return self.answer(problem, parameters, Limits.parse(timeout, memory_limit)).edits

    def answer(self, problem: Problem, parameters: Mapping[str, Any], limits: Limits, spent: float = 0) -> Answer:
        return owner.call(self.name, partial(call_plugin, self.name, self.load, problem, parameters), limits, spent)


def answer_apart(
    method: Method, problem: Problem, parameters: Mapping[str, Any], limits: Limits, spent: float = 0
) -> Answer:
    """Call any method, as `find_method` returns it, in a process of its own."""
    if isinstance(method.function, Plugin):
        return method.function.answer(problem, parameters, limits, spent)
    answer = owner.call(method.name, partial(call_built_in, method.load, problem, parameters), limits, spent)
    owner.preload(answer.loaded)
    return answer


def keyword_signature(defaults: Mapping[str, Any]) -> inspect.Signature:
    """The signature of a method that has these parameters."""
    make = inspect.Parameter
    keywords = [make(name, make.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    return inspect.Signature([make("problem", make.POSITIONAL_ONLY), *keywords])
