"""The workbench's fields. Each is named as its keyword, so one form gives both a call and a command line."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from unmine.declaration import Option, OptionGroup
from unmine.errors import InputError, UnmineError
from unmine.jobfile.keys import declared_keys
from unmine.methods.registry import all_methods
from unmine.model.thresholds import AUTO, USUAL_MARGIN
from unmine.options import (
    ExperimentOptions,
    FeedOptions,
    HidingOptions,
    MethodChoice,
    MethodOptions,
    ReadOptions,
    SecretOptions,
    ThresholdOptions,
    UnchangedOptions,
    VerifyOptions,
    ViewOptions,
)

Form = Mapping[str, str]
"""What the user typed, by field. An empty field is left to its default."""
Kind = Literal["text", "whole", "number", "switch", "lines", "ticks"]
_KINDS: dict[type, Kind] = {int: "whole", float: "number", str: "text"}
_LABELS = {
    "layout": "What a row is",
    "header": "First row names the columns",
    "basket": "Basket column",
    "item": "Item column",
    "label": "Name column",
    "order": "Time of each step",
    "value": "Value of a line",
    "also_basket": "Also group by",
    "ignore_column": "Release, but do not mine",
    "carry": "Release untouched",
    "drop_column": "Leave out of the release",
    "as_read": "Trust this reading",
    "sent": "Releases already sent",
    "catalog": "Catalogue",
    "original": "Add its original",
}
"""For options whose own names would puzzle a newcomer."""
LAYOUTS = {
    "long": "one item of a basket",
    "baskets": "a whole basket",
    "onehot": "a basket, with a column for each item",
    "table": "a record of categories",
    "sequences": "a sequence of steps",
}
_FLAG = re.compile(
    r"`?(?<![\w-])(?<!var\()--([a-z][a-z-]*[a-z])(?![\w-])"
    rf"(?:(?<=layout) ({'|'.join(LAYOUTS)})\b| (auto\b|\d+%|min-loss|thorough))?`?"
)
_OPEN_QUESTION = "Say how to read it:"
_REWORDED = {
    rf"--margin {AUTO}\b": "“Stronger protection”",
    rf"--margin {USUAL_MARGIN}": "“Cheaper protection”",
    r"Raise the threshold, set --max-length, or ask for .*? itemsets": "Raise the threshold, or set --max-length",
    r"Use the Spark path: .*? CSV folder": "The command line can hide it on Spark",
    r", as `unmine mine --secret` lists them": "",
    r"`unmine mine`": "the list of patterns",
    r": a name that `unmine methods` lists": "",
    r"as inspect shows": "as this page shows",
    r" \(--(timeout|memory-limit)\)": "",
    r"with its original \(<code>--original</code>\)": "with its original",
    r"\b([Tt])he JSON output": r"\1he command line's JSON output",
}
"""Advice that only the command line can follow, and what the page says in its place."""
_HIDING = ("reading", "secrets", "thresholds", "keep", "hiding", "tuning")
_TASKS = {
    "read": ("reading",),
    "mine": ("reading", "thresholds"),
    "check": ("reading", "thresholds"),
    "costs": _HIDING,
    "hide": _HIDING,
    "verify": _HIDING,
    "compare": ("reading", "secrets", "thresholds", "comparing"),
}
"""The parts of the form that each task takes."""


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


def as_typed(value: object) -> str:
    """A single value as its field holds it."""
    return "yes" if value is True else "" if value is None or value is False else str(value)


def fields_for(task: str, parts: Mapping[str, Sequence[Field]]) -> list[Field]:
    fields = [field for part in _TASKS[task] for field in parts[part]]
    if task == "verify":
        groups = (ReadOptions, SecretOptions, ThresholdOptions, VerifyOptions, ViewOptions, FeedOptions)
        taken = {name for group in groups for name in group.declared()}
        return [field for field in fields if field.name in taken]
    if task == "costs":  # It sets these itself.
        return [field for field in fields if field.name not in ("method", "margin")]
    return fields


def without_flags(text: str, folder: Path | None = None) -> str:
    """A message in the page's terms: it names fields, and no upload by its place in the server's `folder`."""

    def named(flag: re.Match[str]) -> str:
        name, value = flag[1].replace("-", "_"), LAYOUTS.get(flag[2], flag[3])
        if name not in declared_keys() and name.startswith("no_"):
            name, value = name.removeprefix("no_"), "no"
        if name not in declared_keys():
            return flag[0]
        return f"“{_label(declared_keys()[name])}{f': {value}' if value else ''}”"

    text = re.sub(rf"{re.escape(str(folder))}.file-\w+.", "", text) if folder else text
    for advice, here in _REWORDED.items():
        text = re.sub(advice, here, text)
    return _FLAG.sub(named, text)


def is_open_question(error: UnmineError) -> bool:
    """Whether the file can be read in several ways. The command line's list of them is of no use on the page."""
    return _OPEN_QUESTION in str(error)


def refusal(error: UnmineError, folder: Path) -> dict[str, str | None]:
    """An error as the page shows it, and the field beside which it goes."""
    if is_open_question(error):
        fault = without_flags(str(error), folder).partition(" It starts with")[0]
        advice = "First choose what each column holds or, if roles are proposed, press “Use these columns”."
        return {"error": f"{fault} {advice}", "field": "read"}
    return {"error": without_flags(str(error), folder), "field": getattr(error, "field", None)}


def _label(option: Option) -> str:
    return _LABELS.get(option.name) or option.label or option.name.replace("_", " ").capitalize()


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
    label, text = _label(option), without_flags(option.help)
    suggested = option.example and "such as" + ("\n" if option.is_lines else " ") + option.example
    field = Field(option.name, label, text, placeholder=suggested or str(option.default or ""))
    if option.typed is bool and option.default is None:
        return replace(field, kind="switch", choices=("yes", "no"))
    if option.typed is bool:
        unset = "no, unless the method always does" if option.name == "allow_add" else "no"
        return replace(field, kind="switch", choices=("yes",), placeholder=unset)
    if option.is_lines:
        return replace(field, kind="lines")
    if option.typed == list[str]:
        return replace(field, kind="lines", help=f"{text} One a line.")
    if get_origin(option.typed) is Literal:
        return replace(field, choices=get_args(option.typed))
    return replace(field, kind=_KINDS[option.typed])
