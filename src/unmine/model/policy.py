"""Policies: lines with wildcards or families, each of which stands for many patterns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from unmine.model.links import SIGNIFICANCE
from unmine.model.pattern import (
    Family,
    Merger,
    Order,
    Pattern,
    joined_steps,
    joint,
    make_link,
    make_pattern,
    pattern_text,
)
from unmine.model.thresholds import Support

ANY = "*"
"""The term for any other item."""


@dataclass(frozen=True)
class Policy:
    """A pattern in which each place is a `Family`. Its *instances* have one item in each place."""

    terms: tuple[Family, ...]
    left: int
    """How many of the terms are its antecedent."""
    is_link: bool = False
    support: Support | None = None
    is_known: bool = field(default=False, compare=False)
    """The user accepts that a sent release gave it away."""
    passed_over: frozenset[str] = field(default=frozenset(), compare=False)
    """The items that `*` does not stand for, by their merged names."""
    order: Order | None = None
    """For a path, whose steps are positions among the terms. Its instances may have an item in several steps."""

    @property
    def text(self) -> str:
        names = [_written(term) for term in self.terms]
        if self.order:
            steps = [", ".join(names[place] for place in step) for step in self.order.steps]
            return joined_steps(steps, self.order.left)
        return joint(self.is_link).join(", ".join(side) for side in (names[: self.left], names[self.left :]) if side)

    @property
    def is_rule(self) -> bool:
        return bool(self.order.left if self.order else self.left) and not self.is_link

    @property
    def families(self) -> list[Family]:
        """The terms that are wildcards or attributes."""
        return [each for each in self.terms if each.name != ANY and pattern_text([min(each.members)]) != each.name]

    @property
    def stands_for(self) -> int:
        """The number of its instances, with those in which a family is one item."""
        return math.prod(
            len(term.members) + _merges(term) - (term.name == ANY and not self.order) for term in self.terms
        )

    @property
    def significance(self) -> float:
        """Among so many pairs, some would pass a single link's test by chance."""
        return SIGNIFICANCE / max(1, self.stands_for)

    @property
    def isolated(self) -> Family | None:
        """The term that is to have no link at all, in a line of the form `term ~ *`."""
        others = [term for term in self.terms if term.name != ANY]
        return others[0] if self.is_link and len(self.terms) == 2 and len(others) == 1 else None

    def mergers(self) -> Iterator[Merger]:
        """Each choice of its families to take as one item, beginning with none."""
        families = list(dict.fromkeys(filter(_merges, self.terms)))
        return (each for size in range(len(families) + 1) for each in combinations(families, size))

    def first_instance(self) -> list[str] | None:
        """A different item for each term, if the narrowest terms leave the others any. A path may repeat one."""
        chosen: dict[int, str] = {}
        for place, term in sorted(enumerate(self.terms), key=lambda each: len(each[1].members)):
            steps = self.order.steps if self.order else [range(len(self.terms))]
            beside = {chosen[other] for step in steps if place in step for other in step if other in chosen}
            if not (free := term.members - {*chosen.values()} or term.members - beside):
                return None
            chosen[place] = min(free)
        return [chosen[place] for place in range(len(self.terms))]

    def instance(self, items: Sequence[int]) -> Pattern:
        """The pattern that has these items in the places of the terms."""
        if self.order:
            return Pattern.of_steps(self.order.of(items), self.order.left, self.support).with_gap(self.order.max_gap)
        left, right = items[: self.left], items[self.left :]
        return make_link(left, right) if self.is_link else make_pattern(right, left or None, self.support)


def _written(term: Family) -> str:
    """A wildcard may need quotes. An item has its own already, and brackets serve as such."""
    is_closed = term.name[0] + term.name[-1] == "[]" and "=" in term.name and '"' not in term.name
    return term.name if is_closed or pattern_text([min(term.members)]) == term.name else pattern_text([term.name])


def _merges(term: Family) -> bool:
    return term.name != ANY and len(term.members) > 1
