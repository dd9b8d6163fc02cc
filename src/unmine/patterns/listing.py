"""Patterns as users see them: sequences of named itemsets and rules, built from the arrays on demand."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, NamedTuple, Self, TypeVar, overload

import numpy as np

from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.itemset_tree import ItemsetTree, Rules
from unmine.model.pattern import pattern_text

_BATCH = 10_000
"""Iteration makes Python objects of so many patterns at a time."""


class Itemset(NamedTuple):
    """Items that occur together: `count` baskets hold them all, which is the share `support` of the baskets."""

    items: tuple[str, ...]
    count: int  # type: ignore[assignment]
    support: float

    def __str__(self) -> str:
        return pattern_text(self.items)

    def line(self) -> str:
        """As a line of a secrets file, with its count."""
        return f"{pattern_text(self.items, for_file=True)} #SUP: {self.count}"

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class Rule(NamedTuple):
    """An association rule `antecedent ==> consequent`, with the usual measures, as mlxtend defines them.

    `count` and `support` are those of both sides together.
    """

    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    count: int  # type: ignore[assignment]
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float

    def __str__(self) -> str:
        return pattern_text(self.consequent, self.antecedent)

    def line(self) -> str:
        """As a line of a secrets file, with its measures."""
        text = pattern_text(self.consequent, self.antecedent, for_file=True)
        return f"{text} #SUP: {self.count} #CONF: {self.confidence:.6g} #LIFT: {self.lift:.6g}"

    def to_dict(self) -> dict[str, Any]:
        """JSON has no infinity, so a rule that never fails has a conviction of null."""
        return self._asdict() | ({"conviction": None} if math.isinf(self.conviction) else {})


P = TypeVar("P")


class Listing(Sequence[P], Generic[P]):
    """Holds arrays, and makes Python objects only of the patterns that are looked at."""

    names: Sequence[str]
    counts: Ints

    def take(self, chosen: Ints) -> Self:
        """The patterns at these positions."""
        raise NotImplementedError

    def _objects(self) -> list[P]:
        raise NotImplementedError

    def _columns(self) -> dict[str, list[Any]]:
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """A frame with mlxtend's column names, and its frozensets."""
        import pandas as pd

        def cell(value: Any) -> Any:
            return frozenset(value) if isinstance(value, tuple) else value

        return pd.DataFrame({name: list(map(cell, values)) for name, values in self._columns().items()})

    def to_polars(self) -> Any:
        """A frame with mlxtend's column names, and lists of items."""
        import polars as pl

        return pl.DataFrame(self._columns())

    def _named(self, sets: Sets) -> list[tuple[str, ...]]:
        ordered = sets.ascending()
        names = [self.names[item] for item in ordered.indices.tolist()]
        return [tuple(names[start:end]) for start, end in pairwise(ordered.indptr.tolist())]

    def commonest_first(self) -> Self:
        return self.take(np.argsort(-self.counts, kind="stable"))

    def __len__(self) -> int:
        return len(self.counts)

    @overload
    def __getitem__(self, index: int) -> P: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> P | Self:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return self.take(np.arange(chosen.start, chosen.stop, chosen.step))
        return self.take(np.array([chosen]))._objects()[0]

    def __iter__(self) -> Iterator[P]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]._objects()

    def __repr__(self) -> str:
        shown = "; ".join(map(str, self[:3]))
        return f"<{len(self):,} patterns: {shown}{'; ...' if len(self) > 3 else ''}>"


class Itemsets(Listing[Itemset]):
    """A sequence of `Itemset`. `sets` and `counts` are the arrays behind it."""

    def __init__(
        self, store: Sets | ItemsetTree, rows: Ints | None, counts: Ints, names: Sequence[str], size: int
    ) -> None:
        """With no `rows`, all of the `store` but its first set, which in a tree is the empty one."""
        self._store, self._rows, self.counts, self.names, self._size = store, rows, counts, names, size

    @cached_property
    def sets(self) -> Sets:
        """The item ids of each itemset."""
        sets = self._store if isinstance(self._store, Sets) else self._store.sets
        return Sets(sets.indptr[1:], sets.indices) if self._rows is None else sets.take(self._rows)

    def take(self, chosen: Ints) -> Self:
        rows = self._every if self._rows is None else self._rows
        return type(self)(self._store, rows[chosen], self.counts[chosen], self.names, self._size)

    @cached_property
    def _every(self) -> Ints:
        return np.arange(1, len(self._store))

    def _columns(self) -> dict[str, list[Any]]:
        supports = (self.counts / self._size).tolist()
        return {"support": supports, "itemsets": self._named(self.sets), "count": self.counts.tolist()}

    def _objects(self) -> list[Itemset]:
        return list(map(Itemset, self._named(self.sets), self.counts.tolist(), (self.counts / self._size).tolist()))


class RuleList(Listing[Rule]):
    """A sequence of `Rule`. `rules`, `counts` and `measures` are the arrays behind it."""

    def __init__(self, rules: Rules, names: Sequence[str]) -> None:
        self.rules, self.names, self.counts = rules, names, rules.tree.counts[rules.whole]

    @cached_property
    def measures(self) -> dict[str, Floats]:
        """Support, confidence, lift, leverage and conviction."""
        counts, size = self.rules.tree.counts, self.rules.tree.counts[0]
        both, left, right = self.counts, counts[self.rules.antecedent], counts[self.rules.consequent]
        failures = (left - both) * size
        return {
            "support": both / size,
            "confidence": both / left,
            "lift": both * size / (left * right),
            "leverage": (both * size - left * right) / size**2,
            "conviction": np.where(failures > 0, left * (size - right) / np.maximum(failures, 1), np.inf),
        }

    def take(self, chosen: Ints) -> Self:
        return type(self)(self.rules.take(chosen), self.names)

    def _columns(self) -> dict[str, list[Any]]:
        tree, sides = self.rules.tree, {"antecedent": self.rules.antecedent, "consequent": self.rules.consequent}
        return {
            **{f"{name}s": self._named(tree.sets.take(side)) for name, side in sides.items()},
            **{f"{name} support": (tree.counts[side] / tree.counts[0]).tolist() for name, side in sides.items()},
            **{name: values.tolist() for name, values in self.measures.items()},
            "count": self.counts.tolist(),
        }

    def _objects(self) -> list[Rule]:
        rules = self.rules
        sides = (self._named(rules.tree.sets.take(side)) for side in (rules.antecedent, rules.consequent))
        return list(map(Rule, *sides, self.counts.tolist(), *(each.tolist() for each in self.measures.values())))


@dataclass(frozen=True, eq=False)
class Patterns:
    """Itemsets and rules. `len` counts both.

    Attributes
    ----------
    itemsets, rules
        Sequences of patterns, each with its `count`.
    borders
        The borders that were asked for, by name.
    labels
        The name of each item code that has one.

    Examples
    --------
    >>> import unmine
    >>> patterns = unmine.mine([["tea", "jam"], ["tea", "jam"], ["oil"]], min_count=2, confidence="90%")
    >>> len(patterns.itemsets), len(patterns.rules)
    (3, 2)
    """

    itemsets: Itemsets
    rule_list: RuleList | None = None
    borders: Mapping[str, Itemsets] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of_tree(tree: ItemsetTree, names: Sequence[str], nodes: Ints | None, rules: Rules | None = None) -> "Patterns":
        itemsets = Itemsets(
            tree, nodes, tree.counts[1:] if nodes is None else tree.counts[nodes], names, int(tree.counts[0])
        )
        return Patterns(itemsets, None if rules is None else RuleList(rules, names))

    @property
    def rules(self) -> Sequence[Rule]:
        """Empty if no confidence was given."""
        return () if self.rule_list is None else self.rule_list

    def __len__(self) -> int:
        return len(self.itemsets) + len(self.rules)

    def __iter__(self) -> Iterator[Itemset | Rule]:
        yield from self.itemsets
        yield from self.rules

    def __repr__(self) -> str:
        return f"<{len(self.itemsets):,} itemsets, {len(self.rules):,} rules>"

    def commonest(self, most: int) -> list[Itemset | Rule]:
        """The patterns with the highest counts."""
        found: list[Itemset | Rule] = [*self.itemsets.commonest_first()[:most]]
        if self.rule_list is not None:
            found += self.rule_list.commonest_first()[:most]
        return sorted(found, key=lambda pattern: -pattern.count)[:most]

    def lines(self) -> Iterator[str]:
        """The lines of a secrets file that holds them all, commonest first."""
        for name, itemsets in (self.borders or {"": self.itemsets}).items():
            if name:
                yield f"# {name.replace('_', ' ')}"
            yield from map(self._line, itemsets.commonest_first())
        if self.rule_list is not None:
            yield from map(self._line, self.rule_list.commonest_first())

    def _line(self, pattern: Itemset | Rule) -> str:
        """Labels come after the measures, where a secrets file is no longer read."""
        if not self.labels:
            return pattern.line()
        sides = (", ".join(side) for side in self._labels_of(pattern).values())
        return f"{pattern.line()} #LABELS: {' '.join(' ==> '.join(sides).split())}"

    def _labels_of(self, pattern: Itemset | Rule) -> dict[str, list[str]]:
        sides = (
            {"labels": pattern.items}
            if isinstance(pattern, Itemset)
            else {"antecedent_labels": pattern.antecedent, "consequent_labels": pattern.consequent}
        )
        return {key: [self.labels.get(name, name) for name in side] for key, side in sides.items()}

    def described(self, pattern: Itemset | Rule) -> dict[str, Any]:
        """What `--json` prints of one of them."""
        return pattern.to_dict() | (self._labels_of(pattern) if self.labels else {})

    def listings(self) -> dict[str, Sequence[Itemset] | Sequence[Rule]]:
        """Each list, under its key in the JSON output."""
        return {"itemsets": self.itemsets, "rules": self.rules, **self.borders}
