"""The workbench's fields. Each is named as its keyword, so one form gives both a call and a command line."""

import ast
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from unmine.errors import InputError
from unmine.methods.registry import all_methods
from unmine.options import ReadOptions

Form = Mapping[str, str]
"""What the user typed, by field. An empty field is left to its default."""
Kind = Literal["text", "whole", "number", "switch", "lines", "ticks"]
_FOR_PLUG_INS = ("param", "timeout", "memory_limit")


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


def sections(parameters: type) -> dict[str, list[Field]]:
    """Every field, by its place on the page. `parameters` is the dataclass of the methods' own options."""
    methods = [method.name for method in all_methods()]
    return {
        "reading": list(_declared(ReadOptions)),
        "thresholds": [
            Field("support", "Support", "Frequent from this share of baskets.", placeholder="such as 2%"),
            Field("min_count", "Or a minimum count", "A number of baskets instead.", "whole"),
            Field("confidence", "Confidence", "Rules need it.", placeholder="such as 60%"),
            Field("max_length", "Most items in a pattern", "Secrets may be longer.", "whole", placeholder="any"),
        ],
        "secrets": [
            Field(
                "secrets",
                "Secrets",
                "One itemset or rule a line.",
                "lines",
                placeholder="such as\nbeer, diapers\ntea ==> jam",
            )
        ],
        "keep": [Field("keep", "Patterns to keep", "These must survive. A single item is never touched.", "lines")],
        "hiding": [
            Field("method", "Method", choices=methods, placeholder=f"default ({methods[0]})"),
            Field("margin", "Margin", "Secrets go a random depth under the threshold, up to this.", placeholder="10%"),
            Field("within", "Hide within", "A column, such as store: hide in each of its groups too."),
            Field("allow_add", "Add items", "The release then holds invented facts.", "switch", ("yes",), "no"),
        ],
        "tuning": [
            Field("protect", "Protect", "The knowledge to keep.", choices=("itemsets", "rules", "both")),
            Field("seed", "Seed", "Never share two releases of the same rows.", "whole"),
            *(each for each in _declared(parameters) if each.name not in _FOR_PLUG_INS),
        ],
        "comparing": [Field("methods", "Methods", "With none ticked, all that apply are run.", "ticks", methods)],
    }


def _declared(options: type) -> Iterator[Field]:
    """The fields of a dataclass, with their docstrings as help, just as the command line shows them."""
    body = ast.parse(inspect.getsource(options)).body[0].body  # type: ignore[attr-defined]
    helps = {
        line.target.id: " ".join(ast.literal_eval(after.value).split())
        for line, after in pairwise(body)
        if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name) and isinstance(after, ast.Expr)
    }
    for name, hint in get_type_hints(options).items():
        label, text = name.replace("_", " ").capitalize(), re.sub(r" Repeat it\b.*", "", helps.get(name, ""))
        types = list(_alternatives(hint))
        if bool in types:
            optional = NoneType in types
            yield Field(name, label, text, "switch", ("yes", "no")[: 1 + optional], "" if optional else "no")
        elif any(get_origin(each) in (list, tuple, Sequence) for each in types):
            yield Field(name, label, f"{text} One a line.", "lines")
        elif get_origin(types[0]) is Literal:
            yield Field(name, label, text, choices=get_args(types[0]))
        else:
            yield Field(name, label, text, "text" if str in types else "whole" if int in types else "number")


def _alternatives(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Union, UnionType):
        yield from get_args(hint)
    else:
        yield hint
