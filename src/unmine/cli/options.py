"""The declared options as flags, and the flags that only the command line has."""

import ast
import inspect
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Group, Parameter

import unmine
from unmine.declaration import Option, OptionGroup
from unmine.errors import InputError
from unmine.io.sources.locations import files_in
from unmine.jobfile.file import JobRecord
from unmine.keywords import EXTRA, flattened
from unmine.options import MethodOptions, ResultsOptions, SecretOptions, as_source

T = TypeVar("T")
_FIRST_PANELS = (
    "Job file",
    "Secrets",
    "Thresholds",
    "Experiments",
    "Listing",
    "Checking",
    "Hiding",
    "Views",
    "Feeds",
    "Output",
)


@cache
def _panel(title: str) -> Group:
    return Group(title, sort_key=(*_FIRST_PANELS, title).index(title))


_SWITCH = Parameter(show_default=False)
_REPEATED = Parameter(negative="", json_list=False)
_OUTPUT = Parameter(group=_panel(ResultsOptions.title))

Data = Annotated[Path | list[Path], Parameter(converter=as_source, n_tokens=-1, negative="", json_list=False)]
"""It may also be a URL, as text."""
Flag = Annotated[bool, _SWITCH, _OUTPUT]
OutputFile = Annotated[Path | None, _OUTPUT]
Output = Annotated[OutputFile, Parameter(alias="-o")]
Report = Annotated[OutputFile, Parameter(help="Write the private report to this HTML file.")]
Force = Annotated[Flag, Parameter(help="Replace output files that exist.")]
Json = Annotated[Flag, Parameter(help="Print one JSON object in place of the summary.")]
Assignments = Annotated[
    list[str] | None,
    _REPEATED,
    Parameter(help="A plug-in's own parameter, as name=value. Repeat it for more.", group=_panel(MethodOptions.title)),
]


def command(function: Callable[..., T]) -> Callable[..., T]:
    """Each parameter that is an `OptionGroup` is replaced by a flag for each of the group's options."""
    return flattened(function, _flag)


def _flag(group: type[OptionGroup], option: Option) -> inspect.Parameter:
    text = option.help
    if option.typed in (list[str], list[Path]):
        text, style = f"{text} Repeat it for more.", _REPEATED
    elif option.is_lines:
        text, style = f"A file. {text}", Parameter()
    else:
        style = _SWITCH if option.default is False else Parameter()
    typed = option.typed | None if option.default is None else option.typed
    annotation = Annotated[typed, style, Parameter(help=text, group=_panel(group.title), **option.cli)]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)


def required_secrets(named: SecretOptions) -> Any:
    if (secrets := named.together()) is None:
        raise InputError('Name the secrets, with --secrets FILE or --secret "beer, diapers", or in the job file.')
    return secrets


def paths(*values: object) -> list[Path | None]:
    """The files among some options' values."""
    given = (each for value in values for each in (value if isinstance(value, list) else [value]))
    found = (value.path if isinstance(value, JobRecord) else value for value in given)
    return [each for value in found if isinstance(value, Path) for each in (value, *files_in(value))]


def assigned(assignments: Iterable[str] | None) -> dict[str, Any]:
    """The keywords that `--param` gives."""
    return dict(map(_assignment, assignments or ()))


def _assignment(text: str) -> tuple[str, Any]:
    """A value is a number, true or false where it reads as one, and otherwise text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    name = name.replace("-", "_")
    if not equals or not name.isidentifier():
        raise InputError(f"--param takes name=value, not {text!r}.", "param")
    taken = {name for call in (unmine.hide, unmine.compare) for name in inspect.signature(call).parameters}
    if name in taken - {EXTRA, *MethodOptions.declared()}:
        raise InputError(f"--param is for a method's own parameters, and {name} is an option of unmine's.", "param")
    try:
        return name, ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, SyntaxError, TypeError):
        return name, value
