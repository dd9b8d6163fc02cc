"""Every method, by name."""

import difflib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from unmine.errors import InputError, UnmineError
from unmine.methods import min_loss
from unmine.methods.method import Method
from unmine.methods.published import additive, distortion, greedy, integer, paths, reconstruction

if TYPE_CHECKING:
    from unmine.runtime.worker import Limits

ENTRY_POINTS = "unmine.methods"
MethodSpec = str | Method | Callable[..., Any]
"""A method's name, `path/to/file.py:function`, a function from `Problem` to `Edits`, or a `Method`."""


def all_methods() -> tuple[Method, ...]:
    """The built-in methods."""
    return (
        *min_loss.METHODS,
        *integer.METHODS,
        *greedy.METHODS,
        *additive.METHODS,
        *distortion.METHODS,
        *reconstruction.METHODS,
        *paths.METHODS,
    )


def installed_plugins() -> dict[str, str]:
    """The `module:name` behind each entry point. Looking is slow, and none can take a built-in method's name."""
    from importlib.metadata import entry_points

    taken = {method.name for method in all_methods()}
    found = sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name)
    return {each.name: f"{each.module}:{each.attr or ''}" for each in found if _key(each.name) not in taken}


def usable_methods(warn: Callable[[str], None], limits: "Limits | None" = None) -> list[Method]:
    """The built-in methods and the installed plug-ins. One that does not load is reported, and left out."""
    found = list(all_methods())
    for name in installed_plugins():
        try:
            found.append(find_method(name, limits))
        except UnmineError as error:
            warn(f"The plug-in {name} does not load: {error}")
    return found


def find_method(spec: MethodSpec, limits: "Limits | None" = None) -> Method:
    """A built-in method, or a plug-in that runs in a process of its own. `limits` bound the plug-in's import."""
    for method in all_methods():
        if spec == method or (isinstance(spec, str) and _key(spec) == method.name):
            return method
    if not isinstance(spec, str) or ":" in spec or spec.endswith(".py"):
        from unmine.methods import plugins

        return plugins.from_file(spec, limits) if isinstance(spec, str) else plugins.from_object(spec)
    installed = installed_plugins()
    for name, target in installed.items():
        if _key(name) == _key(spec):
            from unmine.methods import plugins

            return plugins.from_entry_point(name, target, limits)
    names = [*(method.name for method in all_methods()), *installed]
    nearest = difflib.get_close_matches(spec.lower(), names, n=1)
    advice = f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(names)}, or file.py:function."
    raise InputError(f"There is no method {spec!r}. {advice}", "method")


def _key(name: str) -> str:
    return name.strip().lower().replace("_", "-")
