"""Patterns to keep in ordered data. A search follows those of its own kind; any other is kept by locking lines."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unmine.errors import CannotHideError, InputError
from unmine.model.arrays import Ints, Sets
from unmine.model.lines import Lines
from unmine.model.measures import Measure
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem
from unmine.model.scan import Scan
from unmine.model.views import PLAIN, View
from unmine.patterns.counting import holders
from unmine.patterns.sequences.counting import holding, measure_paths
from unmine.patterns.sequences.knowledge import path_view, sequences_in
from unmine.patterns.view_counts import measure


def with_kept_paths(problem: Problem) -> Problem:
    """Refuse a path that cannot be kept, and lock what the patterns of the other kind need."""
    for pattern, _ in _lost(problem, problem.lines):
        raise InputError(
            f"{pattern.text(problem.baskets.names)} cannot be kept: it is not minable in the original.", "keep"
        )
    foreign = [each for each in problem.keep if bool(each.order) != bool(problem.knowledge.paths)]
    if not foreign:
        return problem
    lines = problem.lines
    locked = np.zeros(len(lines.items.indices), np.bool_) if lines.locked is None else lines.locked.copy()
    for each in foreign:
        view = path_view(lines, problem.counts) if each.order else PLAIN
        locked |= np.isin(Scan(lines, view).placed[0], _enough_holders(problem, view, each)) & np.isin(
            lines.items.indices, each.items
        )
    return replace(problem, lines=replace(lines, locked=locked))


def check_kept_paths(problem: Problem, release: Lines) -> None:
    for pattern, _ in _lost(problem, release):
        raise CannotHideError(f"Hiding would lose {pattern.text(problem.baskets.names)}, which must be kept.")


def _lost(problem: Problem, lines: Lines) -> Iterator[tuple[Pattern, Measure]]:
    if paths := [each for each in problem.keep if each.order]:
        sequences = sequences_in(lines, path_view(problem.lines, problem.counts), problem.baskets.names)
        found = zip(paths, measure_paths(sequences, paths, problem.thresholds), strict=True)
        yield from (each for each in found if not each[1].minable)


def _enough_holders(problem: Problem, view: View, pattern: Pattern) -> Ints:
    """As many of a pattern's holders as keep it minable; first those that hold fewest secrets."""
    sequences, thresholds = sequences_in(problem.lines, view, problem.baskets.names), problem.thresholds

    def rows_with(each: Pattern) -> Ints:
        if each.order:
            return holding(sequences, each.steps, thresholds.max_gap)
        return holders(Sets.from_pairs(sequences.owners, sequences.indices, len(sequences)), Sets.of([each.items]))[0]

    (now,) = (
        measure_paths(sequences, [pattern], thresholds)
        if pattern.order
        else measure(problem.baskets, [pattern], thresholds)
    )
    secrets = np.bincount(np.concatenate(list(map(rows_with, problem.secrets))), minlength=len(sequences))
    rows = problem.random().permutation(rows_with(pattern))
    needed = max(now.threshold, math.ceil((now.min_confidence or 0) * now.antecedent_count))
    return rows[np.argsort(secrets[rows], kind="stable")[:needed]]
