"""Every method, by name."""

import difflib

from unmine.errors import InputError
from unmine.methods import additive, greedy, min_loss, programs
from unmine.methods.method import Method

DEFAULT = "min-loss"


def all_methods() -> tuple[Method, ...]:
    return (*min_loss.METHODS, *programs.METHODS, *greedy.METHODS, *additive.METHODS)


def find_method(name: str | Method) -> Method:
    if isinstance(name, Method):
        return name
    methods = {method.name: method for method in all_methods()}
    if found := methods.get(name.lower().replace("_", "-")):
        return found
    nearest = difflib.get_close_matches(name.lower(), methods, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(methods)}."
    raise InputError(f"There is no method {name!r}. {advice}", "method")
