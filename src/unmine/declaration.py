"""How an option is declared, and what follows from its type. `unmine --help` imports this, so nothing heavy."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Self, Union, get_args, get_origin

File = str | os.PathLike[str]
FileOrLines = File | Iterable[Any]


@dataclass(frozen=True)
class Option:
    """One declaration."""

    help: str
    label: str = ""
    """What the workbench calls it, if not by its name."""
    example: str = ""
    """A value to suggest in an empty field."""
    form: Literal["main", "more", "none"] = "main"
    """Whether the workbench shows it at once, under "More settings", or not at all."""
    typed: Any = None
    """Its type on the command line and in the workbench. By default it follows from `annotation`."""
    cli: Mapping[str, Any] = field(default_factory=dict)
    """Further keywords for its `cyclopts.Parameter`."""
    name: str = ""
    annotation: Any = None
    default: Any = None

    @property
    def repeatable(self) -> bool:
        return list[str] in _alternatives(self.annotation)

    @property
    def is_lines(self) -> bool:
        """Whether it is lines of text, which the command line takes as a file."""
        return bool(self.annotation == FileOrLines | None)


def option(help: str, default: Any = None, **details: Any) -> Any:
    """Declare a field of a group. `details` are fields of `Option`, and a default of `list` is an empty list."""
    metadata = {"option": Option(help, **details)}
    if default is list:
        return field(default_factory=list, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """Options that are used together."""

    title: ClassVar[str]
    """Its heading in `--help`."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        found = {}
        for each in fields(cls):
            declared: Option = each.metadata["option"]
            default, typed = None if each.default is MISSING else each.default, declared.typed or _typed(each.type)
            found[each.name] = replace(declared, name=each.name, annotation=each.type, default=default, typed=typed)
        return found

    @classmethod
    def pick(cls, keywords: Mapping[str, Any]) -> Self:
        """The group's own among some keywords. None stands for the default, and a lone value for a list of one."""
        values = {}
        for name, declared in cls.declared().items():
            if (value := keywords.get(name)) is not None:
                values[name] = _listed(value) if declared.repeatable else value
        return cls(**values)


def given(*groups: OptionGroup) -> dict[str, Any]:
    """The options that have a value, as keywords."""
    values = {each.name: getattr(group, each.name) for group in groups for each in fields(group)}
    return {name: value for name, value in values.items() if value is not None}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _alternatives(annotation: Any) -> list[Any]:
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return [each for each in members if each is not NoneType]


def _typed(annotation: Any) -> Any:
    """Python takes more kinds of value than can be typed: a path, if that is among them, or else the first."""
    alternatives = _alternatives(annotation)
    return Path if os.PathLike[str] in alternatives else alternatives[0]
