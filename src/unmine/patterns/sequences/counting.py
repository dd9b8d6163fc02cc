"""Counting given paths, as the sequences stand and with their steps in any order."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, among
from unmine.model.links import LinkMeasure, highest_by_chance
from unmine.model.measures import Measure
from unmine.model.pattern import Pattern
from unmine.model.sequences import NO_GAP_LIMIT, Events, Sequences, Steps, gap_limit
from unmine.model.thresholds import Thresholds
from unmine.model.views import Phrase
from unmine.runtime.kernels import helper, int64, kernel

_SHUFFLES = 64
_SHUFFLED_EVENTS = 400_000
"""Large data is shuffled fewer times: its many sequences average out by themselves."""


def holding(sequences: Sequences, steps: Steps, max_gap: int | None) -> Ints:
    """The rows that hold a path. An item that the sequences lack has the id -1."""
    rows = _with_items(sequences, steps)
    return rows[_hits(sequences, rows, steps, max_gap, 0) > 0]


def shuffled_chances(sequences: Sequences, steps: Steps, max_gap: int | None) -> tuple[Ints, Floats]:
    """The rows that have a path's items, and the chance that each holds it with its steps in a random order."""
    rows = _with_items(sequences, steps)
    events = int((sequences.indptr[rows + 1] - sequences.indptr[rows]).sum())
    shuffles = min(_SHUFFLES, 1 + _SHUFFLED_EVENTS // max(1, events))
    return rows, _hits(sequences, rows, steps, max_gap, shuffles) / shuffles


def order_link(sequences: Sequences, path: Pattern) -> LinkMeasure:
    """A path against its own items in any order. One sequence is no pattern."""
    assert path.order
    chance = shuffled_chances(sequences, path.steps, path.order.max_gap)[1].sum()
    count, limit = len(holding(sequences, path.steps, path.order.max_gap)), highest_by_chance(np.array(chance))
    return LinkMeasure(path, count, float(chance), max(1, int(limit)))


def phrase_steps(phrase: Phrase, ids: dict[str, int]) -> Steps:
    assert phrase.order
    return phrase.order.of([ids.get(name, -1) for name in phrase.items])


def count_phrases(sequences: Sequences, phrases: Sequence[Phrase], groups: Ints, size: int) -> Ints:
    """By group: each path's count, then that of each one's left side, which is itself unless it is a rule."""
    counts, ids = np.zeros((2, len(phrases), size), np.int64), {name: at for at, name in enumerate(sequences.names)}
    for place, phrase in enumerate(phrases):
        assert phrase.order
        steps, (_, left, max_gap) = phrase_steps(phrase, ids), phrase.order
        counts[:, place] = np.bincount(groups[holding(sequences, steps, max_gap)], minlength=size)
        if left:
            counts[1, place] = np.bincount(groups[holding(sequences, steps[:left], max_gap)], minlength=size)
    return counts.reshape(-1, size).T


def measure_paths(sequences: Sequences, paths: Iterable[Pattern], thresholds: Thresholds) -> list[Measure]:
    """As `measure` does for itemsets and rules."""

    def measured(path: Pattern) -> Measure:
        sides = (path.steps, path.left_steps or path.steps)
        count, left = (len(holding(sequences, steps, thresholds.max_gap)) for steps in sides)
        confidence = thresholds.confidence if path.is_rule else None
        return Measure(count, left, len(sequences), path.support or thresholds.support, confidence)

    return list(map(measured, paths))


def containing(paths: Sequences, secrets: Iterable[Pattern], max_gap: int | None) -> Mask:
    """Marks the paths that cannot be frequent unless one of the secrets is.

    Under a gap limit a path holds only the runs of its steps: leaving one out would widen a gap.
    """
    marked = np.zeros(len(paths), np.bool_)
    for each in secrets:
        if each.order:
            marked[holding(paths, each.steps, None if max_gap is None else 0)] = True
        else:
            marked[_with_items(paths, [each.items])] = True
    return marked


def _with_items(sequences: Sequences, steps: Steps) -> Ints:
    items = {item for step in steps for item in step}
    if not all(0 <= item < len(sequences.names) for item in items):
        return np.empty(0, np.int32)
    lists = sorted((sequences.holders[item] for item in items), key=len)
    return reduce(lambda rows, others: rows[among(rows, others)], lists)


def _hits(sequences: Sequences, rows: Ints, steps: Steps, max_gap: int | None, shuffles: int) -> Ints:
    indptr = np.cumsum([0, *map(len, steps)])
    items = np.array([item for step in steps for item in sorted(step)], np.int32)
    longest = (sequences.indptr[rows + 1] - sequences.indptr[rows]).max(initial=0)
    hits, scratch = np.zeros(len(rows), np.int64), (np.empty(longest, np.int64), np.empty(len(steps), np.int64))
    _count_hits(sequences.events, rows, (indptr, items), gap_limit(max_gap), shuffles, scratch, hits)
    return hits


@helper
def next_random(state: np.uint64) -> np.uint64:
    """Knuth's 64-bit linear congruential generator. Use the high bits."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@helper
def below(state: np.uint64, bound: int) -> int:
    """A random number under `bound`."""
    return int64((state >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


@kernel
def _count_hits(
    data: Events, rows: Ints, path: tuple[Ints, Ints], gap: int, shuffles: int, scratch: tuple[Ints, Ints], hits: Ints
) -> None:
    starts, latest = scratch
    state = np.uint64(1)
    for place in range(len(rows)):
        end, size = data.indptr[rows[place] + 1], int64(0)
        for event in range(data.indptr[rows[place]], end):
            if data.steps[event] == size:
                starts[size] = event
                size += 1
        for _ in range(max(1, shuffles)):
            for step in range(1, size if shuffles else 0):
                state = next_random(state)
                other = below(state, step + 1)
                starts[step], starts[other] = starts[other], starts[step]
            hits[place] += _holds(data, starts, size, end, path, gap, latest)


@helper
def _holds(data: Events, starts: Ints, size: int, end: int, path: tuple[Ints, Ints], gap: int, latest: Ints) -> bool:
    """`latest` has the last step at which each of the path's first steps can end."""
    indptr, items = path
    reached = 0
    for step in range(size):
        for wanted in range(reached, reached - 1 if gap == NO_GAP_LIMIT else -1, -1):
            near = wanted == 0 or step - latest[wanted - 1] <= gap + 1
            if near and step_has(data, starts[step], end, items, indptr[wanted], indptr[wanted + 1]):
                latest[wanted], reached = step, max(reached, wanted + 1)
        if reached == len(latest):
            return True
    return False


@helper
def step_has(data: Events, event: int, end: int, items: Ints, first: int, last: int) -> bool:
    """Whether the step that starts at `event` has `items[first:last]`. Its row ends at `end`."""
    step = data.steps[event]
    while first < last and event < end and data.steps[event] == step and data.items[event] <= items[first]:
        first += data.items[event] == items[first]
        event += 1
    return first == last
