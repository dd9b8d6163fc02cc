"""Sending a call to Spark, without importing it for any other."""

import inspect
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def also_on_spark(function: F) -> F:
    """Call its namesake in `unmine.spark` if the data is a Spark DataFrame, or `spark` names a master."""
    first = next(iter(inspect.signature(function).parameters))

    @wraps(function)
    def dispatched(*arguments: Any, **keywords: Any) -> Any:
        data = arguments[0] if arguments else keywords.get(first)
        if keywords.get("spark") is None and not any(map(_is_spark, (data, keywords.get("original")))):
            return function(*arguments, **keywords)
        return getattr(import_module("unmine.spark"), function.__name__)(*arguments, **keywords)

    return cast(F, dispatched)


def _is_spark(data: object) -> bool:
    return any(kind.__module__.startswith("pyspark.") for kind in type(data).__mro__)
