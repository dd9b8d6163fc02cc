"""Options that several commands share."""

import ast
import inspect
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

import unmine
from unmine.errors import InputError, not_on_spark
from unmine.options import ReadOptions

Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Master = Annotated[
    str | None, Parameter(help="Run on this Spark master, such as local[*]. Data is then a folder of Parquet or CSV.")
]
Output = Annotated[Path | None, Parameter(name=["--output", "-o"])]


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions:
    support: str | None = None
    """The share of baskets at which a pattern is frequent: 2%, 0.02 or 1625/8124."""
    min_count: int | None = None
    """The same as a fixed number of baskets, in place of --support."""
    confidence: str | None = None
    """The confidence at which a rule holds, such as 60%. Rules need it."""
    max_length: int | None = None
    """Mine and protect patterns of at most this many items. Secrets are always checked."""


@dataclass(frozen=True, kw_only=True)
class SecretOptions:
    secrets: Path | None = None
    """A file with one itemset (beer, diapers) or rule (tea ==> jam) a line."""
    secret: Annotated[list[str] | None, Parameter(negative="", json_list=False, allow_leading_hyphen=True)] = None
    """One secret, written as in that file. Repeat it for more."""

    def spec(self) -> Path | list[Path | str]:
        if self.secret:
            return [*([self.secrets] if self.secrets else []), *self.secret]
        if self.secrets is None:
            raise InputError('Name the secrets, with --secrets FILE or --secret "beer, diapers".')
        return self.secrets


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    effort: str | None = None
    """min-loss: fast, normal (the default) or thorough. Each is a fixed amount of work."""
    time_limit: float | None = None
    """min-loss and the integer programs: seconds to search. A clock gives up repeatability."""
    node_limit: int | None = None
    """Integer programs: the most branch-and-bound nodes a solve."""
    safety_margin: int | None = None
    """hybrid: rows allowed beyond the fewest that can dilute the secrets."""
    population: int | None = None
    """emo-add-item: the size of the population (40)."""
    generations: int | None = None
    """emo-add-item: the number of generations (100)."""
    crossover: float | None = None
    """emo-add-item: the probability of crossover (0.95)."""
    mutation: float | None = None
    """emo-add-item: the probability of mutation (0.1)."""
    param: Annotated[list[str] | None, Parameter(negative="", json_list=False)] = None
    """A plug-in's own parameter, as name=value. Repeat it for more."""
    timeout: float | None = None
    """Stop a plug-in (60), or any run of compare (300), after this many seconds."""
    memory_limit: str | None = None
    """Stop a plug-in, or any run of compare, that needs more, such as 4GB (half of the machine's)."""


def flattened(title: str, place: int) -> Parameter:
    return Parameter(name="*", group=Group(title, sort_key=place), negative_iterable="")


SecretArguments = Annotated[SecretOptions | None, flattened("Secrets", 1)]
ThresholdArguments = Annotated[ThresholdOptions | None, flattened("Thresholds", 2)]
MethodArguments = Annotated[MethodOptions | None, flattened("Method parameters", 3)]
ReadArguments = Annotated[ReadOptions | None, flattened("Reading", 4)]


def given(*groups: Any) -> dict[str, Any]:
    """The options that the user set, as keywords for the API."""
    options = {name: value for group in groups if group for name, value in asdict(group).items() if value is not None}
    own = dict(map(_assignment, options.pop("param", ())))
    return options | own


def refuse_on_spark(master: str | None, **options: object) -> None:
    """For outputs that need the rows in this process."""
    for name, value in options.items():
        if master is not None and value:
            raise not_on_spark(name)


def _assignment(text: str) -> tuple[str, Any]:
    """A value is a number, true or false where it reads as one, and otherwise text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    name = name.replace("-", "_")
    if not equals or not name.isidentifier():
        raise InputError(f"--param takes name=value, not {text!r}.", "param")
    functions = (unmine.hide, unmine.compare, ReadOptions)
    if any(name in inspect.signature(function).parameters for function in functions):
        raise InputError(f"--param is for a method's own parameters, and {name} is an option of unmine's.", "param")
    try:
        return name, ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, SyntaxError, TypeError):
        return name, value
