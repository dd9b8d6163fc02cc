"""The part of one view that a search needs: the sequences that hold a secret, their options, and the counters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.min_loss.paths.options import (
    DELETE,
    Effects,
    Options,
    Rows,
    Secrets,
    Workspace,
    list_effects,
    list_options,
)
from unmine.model.arrays import Floats, Ints, Mask, Sets, distinct, offsets, reserve
from unmine.model.path_tree import PathTree
from unmine.model.sequences import NO_GAP_LIMIT, Sequences, Steps, gap_limit
from unmine.model.thresholds import small_ratio
from unmine.patterns.sequences.matching import ANY_ORDER, Bitsets, Trie, possible_nodes
from unmine.runtime.threads import in_parallel

FREE, ABOVE, BELOW = range(3)
"""Where a counter should stay, against the threshold."""
EDIT_COST = 1e-5
"""The cost of editing one event, where a side effect costs 1."""
_VALUE_COST = 10 * EDIT_COST
"""The further cost of an option that removes the mean value."""
_DELETION_COST = 30.0
"""Where steps may be moved, a deletion is the last resort."""
_MOST_NODES, _MOST_FLIPS = 30_000_000, 64_000_000
"""Over all rows, and over all options. A larger model follows fewer paths."""
_PARTS = 8


class Demand(NamedTuple):
    """A path that must go under a count or a confidence or, if it is to be kept, stay at both, in some of the rows."""

    steps: Steps
    left: int
    """The steps on a rule's left, or 0."""
    limit: int
    confidence: Fraction
    keep: bool
    holders: Ints
    left_holders: Ints
    """Among its rows, as they stand."""
    groups: Ints
    """Each row's group. Its own rows are those of the group `group`."""
    group: int

    @property
    def excess(self) -> int:
        """By how many rows it is not met."""
        needed = -(-self.confidence * len(self.left_holders) // 1)
        count = len(self.holders)
        return max(self.limit, needed) - count if self.keep else count - max(self.limit, needed - 1)


class Demands(NamedTuple):
    """As kernels take them, with those that bear on each row."""

    nodes: Ints
    """The node of each one's path, and of its left side."""
    limits: Ints
    ratios: Ints
    """The two terms of each confidence."""
    keep: Mask
    row_ptr: Ints
    of_row: Ints


class Counters(NamedTuple):
    """The paths whose counts are followed."""

    paths: Sequences
    counts: Ints
    sides: Ints
    threshold: int


@dataclass(frozen=True, eq=False)
class Model:
    sequences: Sequences
    origins: Ints
    """The view's row that each of the `sequences` is. They are shuffled, so that a pass can take them as they lie."""
    rows: Rows
    options: Options
    effects: Effects
    costs: Floats
    """What each option's edits cost by themselves, apart from their side effects."""
    demands: Demands
    demand_counts: Ints
    counts: Ints
    sides: Ints
    """By node, as `counts` is: where its count should stay."""
    threshold: int
    is_whole: bool
    """Whether it follows every path that is at risk."""

    def with_values(self, worth: Floats) -> "Model":
        """The model in which, of options that are otherwise equal, the cheapest is taken. `worth` is each event's."""
        cuts, rows = Sets(self.options.event_ptr, self.options.events), np.diff(self.options.row_ptr)
        events = worth[np.repeat(self.sequences.indptr[:-1], rows)[cuts.owners] + cuts.indices]
        amounts = np.bincount(cuts.owners, events, len(cuts)) * (self.options.targets == DELETE)
        return replace(self, costs=self.costs + _VALUE_COST * amounts / max(amounts.sum() / max(1, len(cuts)), 1e-12))

    def workspace(self) -> Workspace:
        return _workspace(self.rows.trie, self.sequences)


def build_model(
    view: Sequences,
    demands: Sequence[Demand],
    counters: Counters,
    locked: Mask,
    max_gap: int | None,
    moves: bool,
    random: np.random.Generator,
) -> Model:
    """`locked` marks the events that must stay as they are."""
    unmet = [each for each in demands if each.excess > 0 and not each.keep]
    origins = random.permutation(distinct(np.concatenate([each.holders for each in unmet])))
    sequences, gap = view.select(origins), gap_limit(max_gap)
    is_locked = locked[view.positions(origins)]
    loosest, secrets = ANY_ORDER if moves else NO_GAP_LIMIT, _secrets(unmet, origins)
    sides = Sequences.from_steps(
        (s for each in demands for s in (each.steps, each.steps[: each.left or None])), view.names
    )
    followed, options = _at_risk(counters, unmet, max_gap is None and not moves), None
    at_risk = len(followed)
    while True:
        tree, nodes = PathTree.of(_joined(sides, counters.paths.select(followed)))
        trie, own = Trie.of(tree), nodes[: len(sides)].reshape(-1, 2)
        if (possible := possible_nodes(trie, sequences, gap, loosest, _MOST_NODES)) is not None:
            rows = Rows(sequences.events, trie, gap, possible.indptr, possible.indices)
            options = options or _options(rows, sequences, secrets, is_locked, moves)
            if effects := _effects(rows, sequences, options, np.isin(np.arange(len(tree)), own)):
                break
        if not len(followed):
            raise CannotHideError("The secrets are too many to plan for at once. Hide fewer, or narrow a wildcard.")
        followed = followed[: len(followed) // 2]
    counts, wanted = np.zeros(len(tree), np.int32), np.zeros(len(tree), np.int8)
    counts[nodes[len(sides) :]], wanted[nodes[len(sides) :]] = counters.counts[followed], counters.sides[followed]
    costs = EDIT_COST * np.diff(options.event_ptr) + _DELETION_COST * moves * (options.targets == DELETE)
    now = np.array([(len(each.holders), len(each.left_holders)) for each in demands], np.int64)
    packed = _packed(demands, own, possible, origins)
    return Model(
        sequences,
        origins,
        rows,
        options,
        effects,
        costs,
        packed,
        now,
        counts,
        wanted,
        counters.threshold,
        len(followed) == at_risk,
    )


def places_among(origins: Ints, rows: Ints) -> Ints:
    """The model's row for each of these rows of the view."""
    order = np.argsort(origins)
    return order[np.searchsorted(origins[order], rows)]


def _joined(one: Sequences, other: Sequences) -> Sequences:
    both = Sets.join([one, other])
    return Sequences(both.indptr, both.indices, np.append(one.times, other.times), one.names)


def _at_risk(counters: Counters, unmet: Sequence[Demand], only_loses: bool) -> Ints:
    """The counters that edits could take across the threshold, the shortest paths first."""
    paths, drops = counters.paths, np.zeros(len(counters.paths.names), np.int64)
    for each in unmet:
        drops[list({item for step in each.steps for item in step})] += len(each.holders) if each.left else each.excess
    drop = np.minimum(paths.sums(drops[paths.indices]), sum(len(each.holders) for each in unmet))
    near = np.flatnonzero((counters.sides != FREE) & ((counters.counts - drop < counters.threshold) | (not only_loses)))
    return near[np.argsort(paths.lengths[near], kind="stable")]


def _secrets(unmet: Sequence[Demand], origins: Ints) -> Secrets:
    places: dict[Steps, int] = {}
    ids = [np.full(len(each.holders), places.setdefault(each.steps, len(places))) for each in unmet]
    rows = places_among(origins, np.concatenate([each.holders for each in unmet]))
    held, steps = Sets.from_pairs(rows, np.concatenate(ids), len(origins)), Sets.of(s for each in places for s in each)
    return Secrets(offsets(list(map(len, places))), steps.indptr, steps.indices, held.indptr, held.indices)


def _options(rows: Rows, sequences: Sequences, secrets: Secrets, locked: Mask, moves: bool) -> Options:
    room, steps = 16 * len(secrets.held) + (1 << 16), int(sequences.steps.max()) + 2
    layers = np.empty((np.diff(secrets.step_ptr).max(), steps), np.bool_)
    while True:
        out = Options(
            np.zeros(len(sequences) + 1, np.int64), np.zeros(room + 1, np.int64), reserve(4 * room), reserve(room)
        )
        if list_options(
            rows, secrets, locked, moves, (np.empty(steps, np.int64), layers, np.empty(room, np.int64)), out
        ):
            size = out.row_ptr[-1]
            return Options(
                out.row_ptr, out.event_ptr[: size + 1], out.events[: out.event_ptr[size]], out.targets[:size]
            )
        room *= 4


def _workspace(trie: Trie, sequences: Sequences) -> Workspace:
    longest = int(sequences.lengths.max())
    keys = np.empty(longest, np.int64)
    return Workspace(Bitsets.of(trie, sequences), np.empty(longest, np.int32), keys, keys.copy())


def _effects(rows: Rows, sequences: Sequences, options: Options, is_demanded: Mask) -> Effects | None:
    """None if they are too many."""
    work = offsets(np.diff(options.row_ptr) * np.diff(rows.node_ptr))
    if work[-1] > 10 * _MOST_FLIPS:
        return None

    def part(span: tuple[int, int]) -> Effects | None:
        size = options.row_ptr[span[1]] - options.row_ptr[span[0]]
        room = _MOST_FLIPS // _PARTS + int(np.diff(rows.node_ptr).max())
        out = Effects(np.zeros(size + 1, np.int64), reserve(room), np.empty(size, np.int32))
        fits = list_effects(rows, options, np.array([*span, 0]), is_demanded, _workspace(rows.trie, sequences), out)
        return out if fits else None

    edges = [0, *np.searchsorted(work, np.linspace(0, work[-1], _PARTS + 1)[1:-1]).tolist(), len(sequences)]
    parts = list(filter(None, in_parallel(part, pairwise(edges))))
    if len(parts) < _PARTS:
        return None
    flips = Sets.join([Sets(each.flip_ptr, each.flips[: each.flip_ptr[-1]]) for each in parts])
    return Effects(flips.indptr, flips.indices, np.concatenate([each.heads for each in parts]))


def _packed(demands: Sequence[Demand], nodes: Ints, possible: Sets, origins: Ints) -> Demands:
    """A demand bears on the rows of its group that could hold its left side."""
    entries = np.flatnonzero(np.isin(possible.indices >> 1, nodes[:, 1], kind="table"))
    owners = np.searchsorted(possible.indptr, entries, "right") - 1
    by_node = Sets.from_pairs(possible.indices[entries] >> 1, owners, int(nodes.max()) + 1)
    reached = (by_node[node] for node in nodes[:, 1].tolist())
    own = [rows[each.groups[origins[rows]] == each.group] for each, rows in zip(demands, reached, strict=True)]
    of_row = Sets(offsets(list(map(len, own))), np.concatenate(own)).transposed(len(origins))
    limits, ratios = [each.limit for each in demands], [small_ratio(each.confidence) for each in demands]
    keep = np.array([each.keep for each in demands])
    return Demands(nodes, np.array(limits), np.array(ratios), keep, of_row.indptr, of_row.indices)
