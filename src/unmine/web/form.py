"""The workbench's fields. Each is named as its keyword, so one form gives both a call and a command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from unmine.errors import InputError
from unmine.methods.registry import all_methods
from unmine.options import (
    ExperimentOptions,
    FeedOptions,
    HidingOptions,
    MethodChoice,
    MethodOptions,
    Option,
    OptionGroup,
    ReadOptions,
    SecretOptions,
    ThresholdOptions,
    UnchangedOptions,
    ViewOptions,
)

Form = Mapping[str, str]
"""What the user typed, by field. An empty field is left to its default."""
Kind = Literal["text", "whole", "number", "switch", "lines", "ticks"]
_KINDS: dict[type, Kind] = {int: "whole", float: "number", str: "text"}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    help: str = ""
    kind: Kind = "text"
    choices: Sequence[str] = ()
    """A switch is "yes" or "no", and ticks are a line each."""
    placeholder: str = ""

    def parse(self, text: str) -> Any:
        if self.kind == "switch":
            return text == "yes"
        found: Any = [line for line in text.splitlines() if line.strip()] if self.kind in ("lines", "ticks") else text
        # A method that is not on the list could name a file of code.
        if self.choices and not {*(found if self.kind == "ticks" else [found])} <= {*self.choices}:
            raise InputError(f"Choose from {', '.join(self.choices)}.", self.name)
        if self.kind not in ("whole", "number"):
            return found
        try:
            return int(text) if self.kind == "whole" else float(text)
        except ValueError:
            raise InputError(f"{text!r} is not a {'whole ' * (self.kind == 'whole')}number.", self.name) from None


def keywords(fields: Sequence[Field], form: Form) -> dict[str, Any]:
    """The fields that are filled in, as the API takes them."""
    return {field.name: field.parse(form[field.name]) for field in fields if form.get(field.name, "").strip()}


def sections() -> dict[str, list[Field]]:
    """Every field, by its place on the page."""
    names = [method.name for method in all_methods()]
    method, methods = MethodChoice.declared()["method"], ExperimentOptions.declared()["methods"]
    hiding = _shown(HidingOptions, UnchangedOptions, ViewOptions, FeedOptions)
    return {
        "reading": [_field(each) for each in _shown(ReadOptions)],
        "thresholds": [_field(each) for each in _shown(ThresholdOptions)],
        "secrets": [_field(each) for each in _shown(SecretOptions)],
        "keep": [_field(each) for each in hiding if each.is_lines],
        "hiding": [
            replace(_field(method), choices=names, placeholder=f"default ({method.default})"),
            *(_field(each) for each in hiding if each.form == "main" and not each.is_lines),
        ],
        "tuning": [*(_field(each) for each in hiding if each.form == "more"), *map(_field, _shown(MethodOptions))],
        "comparing": [
            replace(_field(methods), help="With none ticked, all that apply are run.", kind="ticks", choices=names)
        ],
    }


def _shown(*groups: type[OptionGroup]) -> list[Option]:
    """The page never names a file on the server: it takes lines as text, and has no field for any other file."""
    declared = (each for group in groups for each in group.declared().values())
    return [each for each in declared if each.form != "none" and (each.is_lines or each.typed is not Path)]


def _field(option: Option) -> Field:
    label = option.label or option.name.replace("_", " ").capitalize()
    suggested = option.example and "such as" + ("\n" if option.is_lines else " ") + option.example
    field = Field(option.name, label, option.help, placeholder=suggested or str(option.default or ""))
    if option.typed is bool and option.default is None:
        return replace(field, kind="switch", choices=("yes", "no"))
    if option.typed is bool:
        return replace(field, kind="switch", choices=("yes",), placeholder="no")
    if option.is_lines:
        return replace(field, kind="lines")
    if option.typed == list[str]:
        return replace(field, kind="lines", help=f"{option.help} One a line.")
    if get_origin(option.typed) is Literal:
        return replace(field, choices=get_args(option.typed))
    return replace(field, kind=_KINDS[option.typed])
