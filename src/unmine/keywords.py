"""Turns a function of option groups into one of plain keywords, with a real signature and docstring."""

import difflib
import inspect
import re
import textwrap
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter
from typing import Any, Literal, TypeVar, get_args, get_origin

from unmine.declaration import Option, OptionGroup
from unmine.errors import InputError
from unmine.jobfile.merge import with_job
from unmine.options import ARGUMENTS, JobOptions

T = TypeVar("T")
EXTRA = "extra"
"""A parameter of this name gets the keywords that no option has, as a dict. Without one they are refused."""
_DOCSTRING_WIDTH = 100
_MISSING = {
    "data": "Name the data, or a job file that has the key data.",
    "released": "Name the release, or a job file that has the key output.",
    "secrets": "Name the secrets, or a job file that has the key secret or secrets.",
}


def takes_options(function: Callable[..., T]) -> Callable[..., T]:
    """For a public call: each parameter that is an `OptionGroup` is replaced by the group's options.

    The docstring gains a Parameters section, before its Returns section.
    """
    flat = flattened(function, _keyword)
    helps = ARGUMENTS | {
        name: _python_help(each) for group in groups_of(function).values() for name, each in group.declared().items()
    }
    lines = ["Parameters", "----------"]
    for name, parameter in inspect.signature(flat).parameters.items():
        lines.append(f"**{name}" if parameter.kind is Parameter.VAR_KEYWORD else name)
        lines.append(textwrap.indent(textwrap.fill(helps[name], _DOCSTRING_WIDTH), "    "))
    section = "\n".join(lines)
    flat.__doc__ = (inspect.getdoc(function) or "").replace("\nReturns\n", f"\n{section}\n\nReturns\n", 1)
    return flat


def flattened(
    function: Callable[..., T], parameter_for: Callable[[type[OptionGroup], Option], Parameter]
) -> Callable[..., T]:
    """`function`, taking a keyword for each option of its groups. A job file may give any argument."""
    groups, inner = groups_of(function), inspect.signature(function)
    parameters: list[Parameter] = []
    for name, parameter in inner.parameters.items():
        if name in groups:
            parameters += [parameter_for(groups[name], each) for each in groups[name].declared().values()]
        else:
            parameters.append(Parameter(name, Parameter.VAR_KEYWORD, annotation=Any) if name == EXTRA else parameter)
    needed = [each.name for each in parameters if _is_needed(each) and JobOptions in groups.values()]
    parameters = [_optional(each) if each.name in needed else each for each in parameters]
    signature = inner.replace(parameters=parameters)

    @wraps(function)
    def flat(*arguments: Any, **keywords: Any) -> T:
        if EXTRA not in inner.parameters:
            refuse_unknown(keywords, signature.parameters)
        values: dict[str, Any] = {EXTRA: {}} | signature.bind(*arguments, **keywords).arguments
        values = with_job(function.__name__, signature.parameters, values)
        for name in needed:
            if values.get(name) is None:
                raise InputError(_MISSING[name], name)
        values |= {name: group.pick(values) for name, group in groups.items()}
        call = inspect.BoundArguments(inner, OrderedDict(values))
        return function(*call.args, **call.kwargs)

    flat.__signature__ = signature  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": inner.return_annotation}
    return flat


def _is_needed(parameter: Parameter) -> bool:
    return parameter.name in _MISSING and parameter.default is Parameter.empty


def _optional(parameter: Parameter) -> Parameter:
    return parameter.replace(default=None, annotation=parameter.annotation | None)


def groups_of(function: Callable[..., Any]) -> dict[str, type[OptionGroup]]:
    """The parameters of an undecorated function that are groups."""
    hints = inspect.get_annotations(function).items()
    return {name: hint for name, hint in hints if isinstance(hint, type) and issubclass(hint, OptionGroup)}


def refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        refuse_misspelt([name], known)
        if name not in known:
            raise InputError(f"There is no option {name!r}. Choose from {', '.join(known)}.", name)


def refuse_misspelt(names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a name that is unknown but near one that is known."""
    known = [name for name in known if name != EXTRA]
    for name in names:
        if name not in known and (nearest := difflib.get_close_matches(name.lower(), known, n=1)):
            raise InputError(f"There is no option {name!r}. Did you mean {nearest[0]!r}?", name)


def _keyword(_: type[OptionGroup], option: Option) -> Parameter:
    annotation = list[str] | str | None if option.repeatable else option.annotation
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)


def _python_help(option: Option) -> str:
    text = re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", option.help)
    if get_origin(option.typed) is Literal:
        return f"{text} One of {', '.join(map(repr, get_args(option.typed)))}."
    if option.is_lines:
        return f"{text} A path, or a list."
    return f"{text} One, or a list." if option.repeatable else text
