"""Counting a path's embeddings in one sequence: its beginnings forwards, and its ends backwards."""

from collections.abc import Iterator, Sequence

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, Sets
from unmine.model.constraints import Target
from unmine.model.problem import Problem
from unmine.model.sequences import Sequences, Steps
from unmine.patterns.sequences.counting import holding

_FEW_HOLDERS = 20


class Row:
    """A sequence from which events are being deleted. Counts are floats, as they grow exponentially."""

    def __init__(self, sequences: Sequences, row: int) -> None:
        self.first, end = sequences.indptr[row : row + 2].tolist()
        self.items, self.steps = sequences.indices[self.first : end], sequences.steps[self.first : end]
        self.alive = np.ones(len(self.items), np.bool_)

    @property
    def deleted(self) -> Ints:
        """As positions among all the sequences' events."""
        return np.flatnonzero(~self.alive) + int(self.first)

    def matches(self, path: Steps) -> list[Mask]:
        """For each of a path's steps, the events that have its items, in steps that have them all."""
        found = [self.alive & (self.items[:, None] == step).any(axis=1) for step in path]
        return [
            each if len(step) == 1 else each & (self._by_step(each)[self.steps] == len(step))
            for each, step in zip(found, path, strict=True)
        ]

    def embeddings(self, path: Steps) -> Floats:
        """By step of the path and event: the embeddings that use the event there."""
        matches = self.matches(path)
        has = [self._by_step(each) > 0 for each in matches]
        ends, starts = _chains(has), _chains([each[::-1] for each in reversed(has)])[::-1, ::-1]
        return np.asarray((ends * starts)[:, self.steps] * matches, np.float64)

    def holds(self, path: Steps) -> bool:
        return bool(self.embeddings(path).any())

    def _by_step(self, marked: Mask) -> Ints:
        return np.bincount(self.steps[marked], minlength=self.steps[-1] + 1)


def _chains(has: Sequence[Mask]) -> Floats:
    """By length and step: the embeddings of the path's beginning that end there."""
    counts = np.array(has, np.float64)
    for length in range(1, len(has)):
        counts[length, 0] = 0
        counts[length, 1:] *= counts[length - 1, :-1].cumsum()
    return counts


def exposed(problem: Problem) -> tuple[list[Target], Sets]:
    """The targets that are not met, and those of them that each sequence holds."""
    targets = [each for each in problem.targets if each.need]
    holders = Sets.of(holding(problem.sequences, each.pattern.steps, None).tolist() for each in targets)
    return targets, holders.transposed(len(problem.sequences))


def tie_ranks(problem: Problem, held: Sets, as_published: bool) -> Ints:
    """Of equal sequences the papers spare the later ones. Among many, that would put every edit early in the file."""
    is_plain = as_published or np.count_nonzero(held.lengths) <= _FEW_HOLDERS
    return np.arange(len(held)) if is_plain else problem.random().permutation(len(held))


def holders(problem: Problem, held: Sets) -> Iterator[tuple[int, Row]]:
    return ((row, Row(problem.sequences, row)) for row in np.flatnonzero(held.lengths).tolist())
