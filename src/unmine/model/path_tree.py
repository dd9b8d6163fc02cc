"""Paths as a prefix tree, and those of them that a release should keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask, offsets, pair_keys
from unmine.model.sequences import Sequences
from unmine.model.thresholds import small_ratio
from unmine.model.views import View


class PathRules(NamedTuple):
    """Nodes of a tree: each rule's whole path, and its first steps."""

    whole: Ints
    left: Ints

    def take(self, chosen: Ints | Mask) -> "PathRules":
        return PathRules(self.whole[chosen], self.left[chosen])

    def missing_from(self, other: "PathRules", nodes: Ints) -> Mask:
        """`nodes` has each node's place in the other's tree."""
        return ~np.isin(pair_keys(nodes[self.whole], nodes[self.left]), pair_keys(*other))


@dataclass(frozen=True, eq=False)
class PathTree:
    """Node 0 is the empty path. Each other is its parent with one more item. Siblings are adjacent."""

    parent: Ints
    codes: Ints
    """Twice the item, plus 1 if it joins the last step and does not begin another."""
    counts: Ints
    names: Sequence[str]

    @staticmethod
    def of(paths: Sequences) -> tuple["PathTree", Ints]:
        """The tree of these paths, with no counts, and the node of each."""
        nodes, codes, keys, size = np.zeros(len(paths), np.int64), _codes(paths), [np.zeros(1, np.int64)], 1
        for place in range(paths.lengths.max(initial=0)):
            longer = np.flatnonzero(paths.lengths > place)
            level, slots = np.unique(pair_keys(nodes[longer], codes[paths.indptr[longer] + place]), return_inverse=True)
            nodes[longer], size = size + slots, size + len(level)
            keys.append(level)
        joined = np.concatenate(keys)
        tree = PathTree((joined >> 32).astype(np.int32), joined.astype(np.int32), np.zeros(size, np.int64), paths.names)
        return tree, nodes

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def lengths(self) -> Ints:
        """Each path's number of items."""
        lengths, above = (np.arange(len(self)) > 0).astype(np.int32), self.parent
        while above.any():
            lengths, above = lengths + lengths[above], above[above]
        return lengths

    @cached_property
    def paths(self) -> Sequences:
        return self.paths_of(np.arange(len(self)))

    def paths_of(self, nodes: Ints) -> Sequences:
        indptr = offsets(self.lengths[nodes])
        codes, places = np.empty(indptr[-1], np.int32), indptr[1:]
        while len(nodes := nodes[(inner := nodes > 0)]):
            places = places[inner] - 1
            codes[places], nodes = self.codes[nodes], self.parent[nodes]
        return Sequences(indptr, codes >> 1, np.cumsum(1 - (codes & 1), dtype=np.int32), self.names)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        keys = pair_keys(self.parent, self.codes)
        keys[0] = np.iinfo(np.int64).max
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def find(self, paths: Sequences) -> Ints:
        """Each path's node, or -1."""
        (keys, order), codes, lengths = self._sorted, _codes(paths), paths.lengths
        nodes, left = np.zeros(len(paths), np.int64), np.arange(len(paths))
        for place in range(lengths.max(initial=0)):
            left = left[(lengths[left] > place) & (nodes[left] >= 0)]
            wanted = pair_keys(nodes[left], codes[paths.indptr[left] + place])
            slots = np.searchsorted(keys, wanted)
            nodes[left] = np.where(keys[slots] == wanted, order[slots], -1)
        return nodes

    def rules(self, confidence: Fraction) -> PathRules:
        """Each way to cut a path between two steps, after which enough sequences go on to its end."""
        numerator, denominator = small_ratio(confidence)
        found, whole = [np.empty((2, 0), np.int64)], np.arange(1, len(self))
        below = whole
        while len(whole):
            left = self.parent[below]
            holds = (left > 0) & (self.counts[whole] * denominator >= self.counts[left] * numerator)
            found.append(np.array([whole, left])[:, holds & (self.codes[below] & 1 == 0)])
            whole, below = whole[holds], left[holds]
        return PathRules(*np.concatenate(found, axis=1))


def _codes(paths: Sequences) -> Ints:
    joins = np.diff(paths.steps, prepend=-1) == 0
    joins[paths.indptr[:-1][paths.lengths > 0]] = False
    return np.asarray(2 * paths.indices + joins)


@dataclass(frozen=True, eq=False)
class PathKnowledge:
    """The paths that can be mined from one view of the original."""

    view: View
    tree: PathTree
    unavoidable: Mask
    """Marks the nodes that are or contain a secret."""
    protects_paths: bool
    rules: PathRules | None
    """All the rules that hold, if rules are protected."""
    kept_rules: Mask
    max_gap: int | None
    max_length: int | None
    shortened: bool
    """Whether `max_length` is less than was asked for, as the paths were too many."""

    @property
    def innocent(self) -> Mask:
        """Marks the paths to keep."""
        return ~self.unavoidable & (np.arange(len(self.tree)) > 0)
