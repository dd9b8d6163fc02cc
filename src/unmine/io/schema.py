"""A role for each column, which says what a release does with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from unmine.io.derived.counters import Counter
from unmine.io.derived.excerpt import Rule
from unmine.io.derived.numbers import NumberStyle
from unmine.io.derived.places import Neighbour


class Kind(StrEnum):
    """The values are what `inspect` prints."""

    KEY = "key"
    ITEM = "item"
    LABEL = "label"
    TIME = "time"
    AMOUNT = "amount"
    OF_ITEM = "follows from the item"
    OF_LINE = "describes its line"
    OF_BASKET = "describes its basket"
    DERIVED = "follows from the lines"
    UNEXPLAINED = "unexplained"
    CARRIED = "carried"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Role:
    """What one column is. It holds no rows, so it can be inferred from a sample and applied elsewhere."""

    kind: Kind
    detail: str = ""
    """What a derived column is, or why an unexplained one cannot be released."""
    travels: bool = True
    """Whether a line that joins another basket brings its own cell. Otherwise it takes its new neighbour's."""
    rules: tuple[Rule, ...] = ()
    """They bring an edited basket's cells into line, one after another."""
    order: int | None = None
    """The column that orders a basket's lines for the `rules`, if the rows' order does not."""
    counter: Counter | None = None
    unique: bool = False
    """No two lines share a value, so a line cannot be copied."""
    is_tariff: bool = False
    """It sets the prices of its basket's lines, so a line may move only to a basket with the same value."""


@dataclass(frozen=True)
class Schema:
    """The columns' roles. `schema["Total"]` is one of them."""

    names: tuple[str, ...] = ()
    roles: Mapping[int, Role] = field(default_factory=dict)
    """By position. A column comes after those that its rules read."""
    styles: Mapping[int, NumberStyle] = field(default_factory=dict)
    """How each column spells its numbers."""
    ordering: tuple[int, ...] = ()
    """The columns that order the lines, which cannot be dropped."""

    def __getitem__(self, name: str) -> Role:
        return {each: self.roles[index] for index, each in enumerate(self.names)}[name]

    def __iter__(self) -> Iterator[tuple[str, Role]]:
        return ((name, self.roles[index]) for index, name in enumerate(self.names))

    def columns(self, *kinds: Kind) -> list[int]:
        """The positions of the columns of these kinds."""
        return sorted(index for index, role in self.roles.items() if role.kind in kinds)

    def repeating(self) -> list[int]:
        """The positions of the columns that repeat another line's cell."""
        return [index for index, role in self.roles.items() if any(isinstance(each, Neighbour) for each in role.rules)]

    def describe(self) -> list[dict[str, str]]:
        """What `inspect --json` shows."""
        return [{"column": name, "role": role.kind.value, "detail": role.detail} for name, role in self]
