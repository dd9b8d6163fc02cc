"""Slow, obvious twins for ordered data. A sequence, or a path, is a list of steps, and a step is a collection."""

from fractions import Fraction
from itertools import combinations, pairwise

from hypothesis import strategies as st


def sequences(items="abcd", steps=6, rows=8, width=2):
    step = st.lists(st.sampled_from(items), min_size=1, max_size=width, unique=True)
    return st.lists(st.lists(step, min_size=1, max_size=steps), min_size=3, max_size=rows)


def holds(row, path, gap=None):
    return any(
        all(set(wanted) <= set(row[at]) for wanted, at in zip(path, places, strict=True))
        and (gap is None or all(later - earlier - 1 <= gap for earlier, later in pairwise(places)))
        for places in combinations(range(len(row)), len(path))
    )


def count(rows, path, gap=None):
    return sum(holds(row, path, gap) for row in rows)


def frequent(rows, min_count, gap=None, longest=99):
    """Each frequent path, as a tuple of sorted tuples, with its count."""
    items, found, level = sorted({item for row in rows for step in row for item in step}), {}, [()]
    for _ in range(longest):
        grown = [(*path, (item,)) for path in level for item in items]
        grown += [(*path[:-1], (*path[-1], item)) for path in level if path for item in items if item > path[-1][-1]]
        level = {path: times for path in grown if (times := count(rows, path, gap)) >= min_count}
        found |= level
    return found


def rules(found, confidence):
    cuts = ((path, left) for path in found for left in range(1, len(path)))
    return {
        (path[:left], path[left:]) for path, left in cuts if Fraction(found[path], found[path[:left]]) >= confidence
    }


def text(path, left=0):
    steps = [", ".join(step) for step in path]
    return " ==>> ".join(" >> ".join(side) for side in (steps[:left], steps[left:]) if side)


def spelt(words):
    """Sequences of one letter a step."""
    return [[[letter] for letter in word] for word in words.split()]
