"""DBSH and SBSH, of Gkoulalas-Divanis and Loukides, "Revisiting Sequential Pattern Hiding to Enhance Utility".

A sequence's *picks* are items that between them cover the secrets that it holds. Its *cost* is their occurrences.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from unmine.methods.published.paths.embeddings import Row, exposed, holders, tie_ranks
from unmine.model.arrays import Ints, Mask
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.model.sequences import NO_GAP_LIMIT, Sequences, Steps
from unmine.patterns.sequences.matching import Trie, possible_nodes


def dbsh(problem: Problem, *, as_published: bool = False) -> Edits:
    """Spare the dearest sequences. In each other, delete the picks wherever they lie on an embedding."""
    plan = _Plan(problem, as_published)
    for row in plan.to_sanitize(lambda row: ()):
        sequence, paths = plan.rows[row], plan.paths(row)
        for item in plan.picks[row]:
            # Deleting from the left, an event's turn comes when it can only be the item's first in a secret.
            used = [sequence.embeddings(path)[path.index((item,))] > 0 for path in paths if (item,) in path]
            sequence.alive &= ~np.any(used, axis=0)
    return plan.edits()


def sbsh(problem: Problem, *, as_published: bool = False) -> Edits:
    """Spare the sequences that hold most paths to keep. In the others, step around those at the threshold."""
    plan, kept = _Plan(problem, as_published), _Kept(problem)
    sizes = {row: len(kept.held(sequence)) for row, sequence in plan.rows.items()}
    counts = np.array([each.count for each in plan.targets])
    limits = np.array([each.limit for each in plan.targets])
    for row in plan.to_sanitize(lambda row: (sizes[row],)):
        sequence, secrets = plan.rows[row], plan.held[row]
        held = kept.held(sequence)
        for event in [event for item in plan.picks[row] for event in np.flatnonzero(sequence.items == item).tolist()]:
            if not (counts[secrets] > limits[secrets]).any():
                break
            paths = [plan.targets[each].pattern.steps for each in secrets]
            if _on_embedding(sequence, paths)[event]:
                sequence.alive[_victims(sequence, event, paths, kept, held)] = False
                held = kept.update(sequence, held)
                stay = np.array([sequence.holds(each) for each in paths])
                counts[secrets[~stay]] -= 1
                secrets = secrets[stay]
    return plan.edits()


class _Plan:
    def __init__(self, problem: Problem, as_published: bool) -> None:
        self._sequences, (self.targets, self.held) = problem.sequences, exposed(problem)
        self._ties = tie_ranks(problem, self.held, as_published)
        self.rows = dict(holders(problem, self.held))
        self.picks = {row: _picks(sequence, self.paths(row)) for row, sequence in self.rows.items()}

    def paths(self, row: int) -> list[Steps]:
        return [self.targets[each].pattern.steps for each in self.held[row]]

    def to_sanitize(self, first: Callable[[int], tuple[int, ...]]) -> Iterator[int]:
        """Highest in `first`, then dearest. One is spared while none of its secrets has had its share."""
        counted, limits = np.zeros(len(self.targets), np.int64), np.array([each.limit for each in self.targets])
        costs = {row: int(np.isin(each.items, self.picks[row]).sum()) for row, each in self.rows.items()}
        for row in sorted(self.rows, key=lambda row: (*first(row), costs[row], self._ties[row]), reverse=True):
            secrets = self.held[row]
            if (counted[secrets] >= limits[secrets]).any():
                yield row
            counted[secrets] += 1

    def edits(self) -> Edits:
        return Edits(cuts=self._sequences.cuts([event for each in self.rows.values() for event in each.deleted]))


def _picks(sequence: Row, paths: Sequence[Steps]) -> list[int]:
    """Repeatedly the item with fewest occurrences for each held secret that has it. Those of most secrets lead."""
    uncovered, occurrences = [{step[0] for step in path} for path in paths], Counter(sequence.items.tolist())
    secrets, picks = Counter(item for each in uncovered for item in each), []
    while uncovered:
        picks.append(min(set().union(*uncovered), key=lambda item: (occurrences[item] / secrets[item], item)))
        uncovered = [each for each in uncovered if picks[-1] not in each]
    return sorted(picks, key=lambda item: -secrets[item])


def _on_embedding(sequence: Row, paths: Sequence[Steps]) -> Mask:
    return np.asarray(np.any([sequence.embeddings(each).any(axis=0) for each in paths], axis=0))


class _Kept:
    """The paths to keep, and their counts as events are deleted."""

    def __init__(self, problem: Problem) -> None:
        known = problem.knowledge.paths
        assert known is not None
        self._tree, self._trie, self._is_kept = known.tree, Trie.of(known.tree), known.innocent
        self._counts, self._threshold = known.tree.counts.copy(), problem.min_count

    def held(self, sequence: Row, without: int | None = None) -> Ints:
        alive = sequence.alive & (np.arange(len(sequence.items)) != without)
        items = sequence.items[alive]
        row = Sequences(np.array([0, len(items)]), items, sequence.steps[alive], self._tree.names)
        found = possible_nodes(self._trie, row, NO_GAP_LIMIT, NO_GAP_LIMIT, len(self._tree))
        assert found is not None
        nodes: Ints = found.indices >> 1
        return nodes[self._is_kept[nodes]]

    def update(self, sequence: Row, held: Ints) -> Ints:
        self._counts[held] -= 1
        self._counts[now := self.held(sequence)] += 1
        return now

    def critical(self, held: Ints) -> tuple[Ints, Ints]:
        """Those of these paths that are just at the threshold, and their items."""
        nodes = held[self._counts[held] == self._threshold]
        return nodes, self._tree.paths_of(nodes).indices


def _victims(sequence: Row, event: int, paths: Sequence[Steps], kept: _Kept, held: Ints) -> Ints:
    """The event, unless that would lose a path and a nearby layer of its embeddings is all black."""
    critical, symbols = kept.critical(held)
    is_black = ~np.isin(sequence.items, symbols)
    if not is_black[event] and not np.isin(critical, kept.held(sequence, event)).all():
        for layers in _layers_around(sequence, event, paths):
            if black := [layer for layer in layers if is_black[layer].all()]:
                return min(black, key=len)
    return np.array([event])


def _layers_around(sequence: Row, event: int, paths: Sequence[Steps]) -> Iterator[list[Ints]]:
    """For d = 1, 2, ...: the events d steps before this one on its embeddings, and those d steps after it.

    A side counts only while every embedding reaches so far, or deleting it would leave some.
    """
    uses = [(path, int(step)) for path in paths for step in np.flatnonzero(sequence.embeddings(path)[:, event])]
    for distance in range(1, max(map(len, paths))):
        yield [
            np.flatnonzero(
                np.any([_through(sequence, event, path, step)[step + offset] for path, step in uses], axis=0)
            )
            for offset in (-distance, distance)
            if all(0 <= step + offset < len(path) for path, step in uses)
        ]


def _through(sequence: Row, event: int, path: Steps, step: int) -> Mask:
    """By step of the path: the events on the embeddings that use this event as `step`."""
    alive, places = sequence.alive, np.arange(len(sequence.items))
    sides = []
    for part, inside in ((path[:step], places < event), (path[step + 1 :], places > event)):
        sequence.alive = alive & inside
        sides.append(sequence.embeddings(part) > 0 if part else np.zeros((0, len(alive)), np.bool_))
    sequence.alive = alive
    return np.concatenate([sides[0], [places == event], sides[1]])
