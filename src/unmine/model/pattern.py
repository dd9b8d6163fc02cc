"""Patterns that users name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unmine.errors import InputError
from unmine.model.thresholds import Support

ARROW = re.compile(r"==>|->|(?<=\s)(?:=>|→)(?=\s)")
_NEEDS_QUOTES = re.compile(r'[,;"\t@#→]|=>|->|~|>>')
MAX_STEPS = 50
"""The most steps in a path that a user names. Its embeddings in any sequence can then be counted in a float."""
IdSteps = tuple[tuple[int, ...], ...]


class Order(NamedTuple):
    """What makes some items a path."""

    steps: IdSteps
    """Each step's items, as positions among them."""
    left: int = 0
    """The steps on the left of a rule."""
    max_gap: int | None = None

    def of(self, items: Sequence[int]) -> IdSteps:
        """The steps, with these ids for the items."""
        return tuple(tuple(sorted({items[place] for place in step})) for step in self.steps)


class Family(NamedTuple):
    """A term of a secret, and the items that it matches."""

    name: str
    members: frozenset[str]


Merger = tuple[Family, ...]
"""Families that are each taken as one item. An item that is in two counts for the first."""


@dataclass(frozen=True)
class Pattern:
    """An itemset or, if it has an antecedent, a rule or a link between that and the rest. Both are sorted item ids."""

    items: tuple[int, ...]
    """All of its items: for a rule, both sides."""
    antecedent: tuple[int, ...] = ()
    support: Support | None = None
    """Its own threshold, if it has one."""
    is_link: bool = False
    is_known: bool = field(default=False, compare=False)
    """The user accepts that a sent release gave it away."""
    mergers: tuple[Merger, ...] = field(default=(), compare=False)
    """It is to be hidden under each of these too, with a family in the place of its member."""
    order: Order | None = None
    """Only a path or a path rule has one. It has no `antecedent`, but `steps` and `left_steps`."""

    @staticmethod
    def of_steps(steps: Sequence[Iterable[int]], left: int = 0, support: Support | None = None) -> "Pattern":
        """A path or, if some steps are on its `left`, a path rule."""
        sets = list(map(set, steps))
        if not all(sets):
            raise InputError("each step of a path needs an item.")
        items = tuple(sorted(set().union(*sets)))
        places = tuple(tuple(sorted(map(items.index, step))) for step in sets)
        return Pattern(items, support=support, order=Order(places, left))

    def with_gap(self, max_gap: int | None) -> "Pattern":
        return replace(self, order=self.order._replace(max_gap=max_gap)) if self.order else self

    @property
    def steps(self) -> IdSteps:
        return self.order.of(self.items) if self.order else ()

    @property
    def left_steps(self) -> IdSteps:
        return self.steps[: self.order.left] if self.order else ()

    @property
    def length(self) -> int:
        """Its number of items. In a path each repeat counts."""
        return sum(map(len, self.steps)) or len(self.items)

    @property
    def is_rule(self) -> bool:
        return bool(self.antecedent or (self.order and self.order.left)) and not self.is_link

    @property
    def kind(self) -> str:
        if self.order:
            return "path rule" if self.is_rule else "path"
        return "link" if self.is_link else "rule" if self.antecedent else "itemset"

    @property
    def consequent(self) -> tuple[int, ...]:
        return tuple(item for item in self.items if item not in self.antecedent)

    def text(self, names: Sequence[str]) -> str:
        """As a line of a secrets file, less any threshold."""
        if self.order:
            return path_text([[names[item] for item in step] for step in self.steps], self.order.left)
        return pattern_text(
            [names[i] for i in self.consequent], [names[i] for i in self.antecedent], is_link=self.is_link
        )


def joint(is_link: bool) -> str:
    """What stands between two sides."""
    return " ~ " if is_link else " ==> "


def pattern_text(
    items: Sequence[str], antecedent: Sequence[str] = (), for_file: bool = False, is_link: bool = False
) -> str:
    """An itemset, or the rule `antecedent ==> items`, in a form that parses back to the same names.

    Alone, the name "a b" is ambiguous if the data also has "a" and "b". `for_file` quotes it to be sure.
    """

    def quoted(name: str, alone: bool) -> str:
        needed = _NEEDS_QUOTES.search(name) or (for_file and alone and " " in name)
        return '"' + name.replace('"', '""') + '"' if needed else name

    return joint(is_link).join(
        ", ".join(quoted(name, len(side) == 1) for name in side) for side in (antecedent, items) if side
    )


def path_text(steps: Iterable[Sequence[str]], left: int = 0, for_file: bool = False) -> str:
    """As `pattern_text`, for a path, or for a rule that has some of the steps on its `left`."""
    return joined_steps([pattern_text(step, for_file=for_file) for step in steps], left)


def joined_steps(steps: Sequence[str], left: int) -> str:
    return " ==>> ".join(" >> ".join(side) for side in (steps[:left], steps[left:]) if side)


def unordered(patterns: Iterable[Pattern]) -> list[Pattern]:
    return [each for each in patterns if not each.order]


def make_link(left: Iterable[int], right: Iterable[int]) -> Pattern:
    """The link between two sides. It has no direction, so the side with the first item is its left."""
    first, second = sorted((sorted(set(left)), sorted(set(right))))
    if not first:
        raise InputError("a link needs an item on each side of its ~.")
    if set(first) & set(second):
        raise InputError("a link cannot have the same item on both sides.")
    return Pattern(tuple(sorted(first + second)), tuple(first), is_link=True)


def make_pattern(items: Iterable[int], antecedent: Iterable[int] | None, support: Support | None = None) -> Pattern:
    """The itemset `items`, or the rule `antecedent ==> items`."""
    right, left = set(items), set(antecedent or ())
    if not right or (antecedent is not None and not left):
        raise InputError("a pattern needs an item, and a rule needs one on each side.")
    if left & right:
        raise InputError("a rule cannot have the same item on both sides.")
    return Pattern(tuple(sorted(left | right)), tuple(sorted(left)), support)
