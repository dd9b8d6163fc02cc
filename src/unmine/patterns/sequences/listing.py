"""Paths and path rules as users see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from unmine.model.arrays import Ints, Sets
from unmine.model.path_tree import PathRules, PathTree
from unmine.model.pattern import path_text
from unmine.patterns.listing import Itemsets, Listing, Patterns

Steps = tuple[tuple[str, ...], ...]


class MinedPath(NamedTuple):
    """Steps that `count` sequences hold in this order, which is the share `support` of the sequences."""

    steps: Steps
    count: int  # type: ignore[assignment]
    support: float

    def __str__(self) -> str:
        return path_text(self.steps)

    def line(self) -> str:
        """As a line of a secrets file, with its count."""
        return f"{path_text(self.steps, for_file=True)} #SUP: {self.count}"

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class PathRule(NamedTuple):
    """Of the sequences that hold the `antecedent`, the share `confidence` go on to the `consequent`."""

    antecedent: Steps
    consequent: Steps
    count: int  # type: ignore[assignment]
    support: float
    confidence: float

    @property
    def steps(self) -> Steps:
        return self.antecedent + self.consequent

    def __str__(self) -> str:
        return path_text(self.steps, len(self.antecedent))

    def line(self) -> str:
        """As a line of a secrets file, with its measures."""
        text = path_text(self.steps, len(self.antecedent), for_file=True)
        return f"{text} #SUP: {self.count} #CONF: {self.confidence:.6g}"

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def _named(tree: PathTree, nodes: Ints) -> list[Steps]:
    return [tuple(map(tuple, steps)) for steps in tree.paths_of(nodes).to_lists()]


def _table(found: Sequence[MinedPath] | Sequence[PathRule], fields: Sequence[str]) -> dict[str, list[Any]]:
    """A frame has each side as text, since its cells cannot keep both an order and sets."""
    values = ([getattr(each, name) for each in found] for name in fields)
    cells = (
        [path_text(each, for_file=True) if isinstance(each, tuple) else each for each in column] for column in values
    )
    return dict(zip(fields, cells, strict=True))


class Paths(Listing[MinedPath]):
    """A sequence of `MinedPath`. `tree`, `nodes` and `counts` are the arrays behind it."""

    def __init__(self, tree: PathTree, nodes: Ints) -> None:
        self.tree, self.nodes, self.counts, self.names = tree, nodes, tree.counts[nodes], tree.names

    def take(self, chosen: Ints) -> Self:
        return type(self)(self.tree, self.nodes[chosen])

    def _objects(self) -> list[MinedPath]:
        shares = self.counts / self.tree.counts[0]
        return list(map(MinedPath, _named(self.tree, self.nodes), self.counts.tolist(), shares.tolist()))

    def _columns(self) -> dict[str, list[Any]]:
        return _table(self._objects(), MinedPath._fields)


class PathRuleList(Listing[PathRule]):
    """A sequence of `PathRule`."""

    def __init__(self, tree: PathTree, rules: PathRules) -> None:
        self.tree, self.rules, self.counts, self.names = tree, rules, tree.counts[rules.whole], tree.names

    def take(self, chosen: Ints) -> Self:
        return type(self)(self.tree, self.rules.take(chosen))

    def _objects(self) -> list[PathRule]:
        wholes, lefts = (_named(self.tree, side) for side in self.rules)
        rights = (whole[len(left) :] for whole, left in zip(wholes, lefts, strict=True))
        measures = self.counts, self.counts / self.tree.counts[0], self.counts / self.tree.counts[self.rules.left]
        return list(map(PathRule, lefts, rights, *(each.tolist() for each in measures)))

    def _columns(self) -> dict[str, list[Any]]:
        return _table(self._objects(), PathRule._fields)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrderedPatterns(Patterns):
    """Patterns of ordered data: `paths` and `path_rules`, beside any itemsets and rules."""

    paths: Paths
    path_rule_list: PathRuleList | None

    @staticmethod
    def of(tree: PathTree, nodes: Ints, rules: PathRules | None, beside: Patterns | None = None) -> "OrderedPatterns":
        none = np.empty(0, np.int64)
        if beside is None:
            beside = Patterns(Itemsets(Sets.of([]), none, none, tree.names, int(tree.counts[0])))
        listed = None if rules is None else PathRuleList(tree, rules)
        return OrderedPatterns(beside.itemsets, beside.rule_list, paths=Paths(tree, nodes), path_rule_list=listed)

    @property
    def path_rules(self) -> Sequence[PathRule]:
        """Empty if no confidence was given."""
        return () if self.path_rule_list is None else self.path_rule_list

    @property
    def _ordered(self) -> list[Paths | PathRuleList]:
        return [self.paths, *filter(None, [self.path_rule_list])]

    def __len__(self) -> int:
        return super().__len__() + len(self.paths) + len(self.path_rules)

    def __iter__(self) -> Iterator[Any]:
        yield from super().__iter__()
        yield from self.paths
        yield from self.path_rules

    def __repr__(self) -> str:
        others = f", {super().__repr__()[1:-1]}" * bool(super().__len__())
        return f"<{len(self.paths):,} paths, {len(self.path_rules):,} path rules{others}>"

    def commonest(self, most: int) -> list[Any]:
        found: list[Any] = [each for listing in self._ordered for each in listing.commonest_first()[:most]]
        return sorted([*super().commonest(most), *found], key=lambda pattern: -pattern.count)[:most]

    def lines(self) -> Iterator[str]:
        yield from super().lines()
        yield from (self._line(each) for listing in self._ordered for each in listing.commonest_first())

    def _line(self, pattern: Any) -> str:
        if not (self.labels and isinstance(pattern, MinedPath | PathRule)):
            return super()._line(pattern)
        steps = " >> ".join(map(", ".join, self._labels_of(pattern)["labels"]))
        return f"{pattern.line()} #LABELS: {' '.join(steps.split())}"

    def _labels_of(self, pattern: Any) -> dict[str, Any]:
        if not isinstance(pattern, MinedPath | PathRule):
            return super()._labels_of(pattern)
        return {"labels": [[self.labels.get(name, name) for name in step] for step in pattern.steps]}

    def listings(self) -> dict[str, Any]:
        return super().listings() | {"paths": self.paths, "path_rules": self.path_rules}
