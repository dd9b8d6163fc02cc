"""Researchers' methods: from a file, an installed package or a Python function."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import cloudpickle

from unmine.errors import InputError
from unmine.methods.method import Edit, Kind, Method, plain_values
from unmine.methods.runs import LIMITS, PLUGIN_TIMEOUT, Plugin, parse_limits, run_untrusted
from unmine.runtime.output import real_path
from unmine.runtime.worker import Limits

Finder = Callable[[], object]
"""Returns a plug-in's function or its `Method`. It may run any code."""


def from_file(spec: str, limits: Limits | None = None) -> Method:
    """The method that `path/to/file.py:name` names. `limits` bound the file's import."""
    file, _, name = spec.rpartition(":")
    if not name.isidentifier() or not file:
        raise InputError(f"Name the function after the file, as in {spec.rstrip(':')}:my_method.", "method")
    path = real_path(Path(file).expanduser())
    if not path.is_file():
        raise InputError(f"{file}: no such file.", "method")
    return _load_in_worker(name, spec, partial(_read, path, name), limits)


def from_entry_point(name: str, target: str, limits: Limits | None = None) -> Method:
    """The installed method at `target`, which is `module:name`. It goes by its entry point's `name`."""
    return _load_in_worker(name, target, partial(pkgutil.resolve_name, target), limits, rename=True)


def from_object(given: object) -> Method:
    """A function or a `Method` that the caller has loaded already."""
    function = given.function if isinstance(given, Method) else given
    if isinstance(function, Plugin):
        return given if isinstance(given, Method) else _bare_method(function.name, "Python", function)
    _send_by_value(getattr(function, "__module__", None))
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return _as_plugin(_describe(name, "Python", lambda: given), lambda: given)


@dataclass(frozen=True)
class _Description:
    """A plug-in's declaration and its parameters' defaults, without any of its code."""

    method: Method
    defaults: dict[str, Any]


def _load_in_worker(name: str, source: str, find: Finder, limits: Limits | None, rename: bool = False) -> Method:
    """Describe a plug-in from another process: even importing it can hang, print or exit."""
    found = run_untrusted(source, partial(_describe, name, source, find), limits or parse_limits(PLUGIN_TIMEOUT))
    return _as_plugin(replace(found, method=replace(found.method, name=name)) if rename else found, find)


def _as_plugin(found: _Description, find: Finder) -> Method:
    return replace(found.method, function=Plugin(found.method.name, partial(_function, find), found.defaults))


def _function(find: Finder) -> Any:
    found = find()
    return found.load() if isinstance(found, Method) else found


def _describe(name: str, source: str, find: Finder) -> _Description:
    found = find()
    method = found if isinstance(found, Method) else _bare_method(name, source, found)
    for field, allowed in (("hides", get_args(Kind)), ("edits", get_args(Edit))):
        if not getattr(method, field) or not set(getattr(method, field)) <= set(allowed):
            raise InputError(f"{method.name}: `{field}` is a tuple of some of {allowed}.", "method")
    defaults = method.parameters()
    try:
        inspect.signature(method.load()).bind(None, **defaults)
    except TypeError:
        advice = "def method(problem, *, parameter=default)"
        raise InputError(f"{method.name} must take the problem, and then only keywords: {advice}.", "method") from None
    for reserved in defaults.keys() & LIMITS.keys():
        raise InputError(f"{method.name}: rename the parameter {reserved}, which is an option of unmine's.", "method")
    return _Description(replace(method, function=""), plain_values(defaults))


def _bare_method(name: str, source: str, function: object) -> Method:
    """A bare function may try anything: what it returns is checked against what the user allowed."""
    if not callable(function):
        raise InputError(f"A method is a name, a function or a Method, not a {type(function).__name__}.", "method")
    return Method(
        name=name,
        summary=(inspect.getdoc(function) or "A plug-in.").splitlines()[0],
        source=source,
        function=function,
        hides=get_args(Kind),
        edits=("removes items", "adds items", "adds rows"),
        takes_constraints=True,
    )


def _read(path: Path, name: str) -> object:
    """Run the file as a module that can import its neighbours. Cached bytecode could miss a quick edit."""
    module = ModuleType(f"unmine_plugin_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if name not in vars(module):
        defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(f"{path.name} has no {name!r}. It defines: {', '.join(defined) or 'nothing'}.", "method")
    return vars(module)[name]


def _send_by_value(module: str | None) -> None:
    """A module that was loaded from outside `sys.path`, as tests are, cannot be imported by another process."""
    package = (module or "").partition(".")[0]
    if module in sys.modules and package not in ("unmine", "builtins") and not PathFinder.find_spec(package):
        cloudpickle.register_pickle_by_value(sys.modules[module])
