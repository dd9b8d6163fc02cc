"""Options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from unmine.errors import InputError
from unmine.formats.options import ReadOptions

Flag = Annotated[bool, Parameter(negative="", show_default=False)]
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


def _flattened(title: str, place: int) -> Parameter:
    return Parameter(name="*", group=Group(title, sort_key=place), negative_iterable="")


SecretArguments = Annotated[SecretOptions | None, _flattened("Secrets", 1)]
ThresholdArguments = Annotated[ThresholdOptions | None, _flattened("Thresholds", 2)]
MethodArguments = Annotated[MethodOptions | None, _flattened("Method parameters", 3)]
ReadArguments = Annotated[ReadOptions | None, _flattened("Reading", 4)]


def given(*groups: Any) -> dict[str, Any]:
    """The options that the user set, as keywords for the API."""
    return {name: value for group in groups if group for name, value in asdict(group).items() if value is not None}
