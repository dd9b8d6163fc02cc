"""Where each path is to end under `--margin auto`: among innocent paths, and near its items in any order."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from unmine.job.erasure import CAUTIONS, deepened
from unmine.model.constraints import Target
from unmine.model.lines import NEW, Lines
from unmine.model.links import highest_by_chance
from unmine.model.problem import Problem
from unmine.model.sequences import Sequences
from unmine.model.views import WHOLE, View
from unmine.patterns.sequences.counting import containing, holding, shuffled_chances
from unmine.patterns.sequences.knowledge import JUST_UNDER, paths_within_budget, sequences_in

_STEP = Fraction(1, 10)
"""How much further under its confidence each level of caution sends a rule."""


def _goal_view(problem: Problem) -> View:
    """That of the paths to keep; in a feed, only its new baskets."""
    assert problem.knowledge.paths is not None
    return replace(problem.knowledge.paths.view, scope=None if problem.lines.sent is None else NEW)


def goal_sequences(problem: Problem, lines: Lines) -> Sequences:
    return sequences_in(lines, _goal_view(problem), problem.baskets.names)


def with_path_goals(problem: Problem, levels: Mapping[int, int], release: Sequences | None = None) -> Problem:
    """The problem with further targets for each secret that has a level of caution. `release` is a plan so far."""
    view, thresholds = _goal_view(problem), problem.thresholds
    if view not in problem.counts:  # A feed with nothing new.
        return problem
    original, counts = goal_sequences(problem, problem.lines), problem.counts[view]
    floor = math.ceil(thresholds.support.count_for(len(original)) * JUST_UNDER)
    longest = max(problem.secrets[place].length for place in levels)
    tree = paths_within_budget(original, floor, longest, thresholds.max_gap)[0]
    failing = (tree.counts < thresholds.support.count_for(len(original))) & (tree.lengths > 1)
    failing &= ~containing(tree.paths, problem.secrets, thresholds.max_gap)
    targets = list(problem.targets)
    for place, level in levels.items():
        now, secret = counts.measure(0, place), problem.secrets[place]
        target = Target(secret, now.count, now.antecedent_count, now.support, 0, now.baskets, now.min_confidence)
        target = replace(target, view=view, group_name=WHOLE, phrase=place)
        if now.minable:
            under = -np.sort(-tree.counts[failing & (tree.lengths == secret.length)]).astype(np.float64)
            target = replace(target, confidence=target.confidence and target.confidence * (1 - _STEP * (1 + level)))
            targets.append(target := deepened(problem, under, target, min(level, len(CAUTIONS) - 1)))
        targets += _erased(problem, original if release is None else release, target, level)
    return replace(problem, targets=tuple(targets), erases_paths=True)


def _erased(problem: Problem, sequences: Sequences, target: Target, level: int) -> Iterator[Target]:
    """A target for the count at which a path stops showing, unless it does not show anyway."""
    secret, gap = target.pattern, problem.thresholds.max_gap
    holders, (rows, chances) = holding(sequences, secret.steps, gap), shuffled_chances(sequences, secret.steps, gap)
    counts = np.arange(1 + (len(holders) if target.confidence else min(len(holders), target.limit)))
    # A sequence that loses an item loses its chance of the path too. One that is only reordered does not.
    each = 0 if problem.allow_move and not level else chances[np.isin(rows, holders)].sum() / max(1, len(holders))
    chance = (chances.sum() - each * (len(holders) - counts)).clip(0)
    is_feed = problem.lines.sent is not None  # What each batch has over chance would add up.
    if counts[-1] > max(1, chance[-1] if is_feed else highest_by_chance(chance[-1:])[0]):
        random = np.random.default_rng([problem.seed, 0, level, *secret.items])
        score = random.uniform(*CAUTIONS[level].highest) if level < len(CAUTIONS) else len(CAUTIONS) - level
        score = min(score, 0) if is_feed else score
        limit = int(np.flatnonzero(counts <= (chance + score * np.sqrt(chance)).clip(0)).max())
        yield replace(target, depth=target.support.count_for(target.size) - 1 - limit, confidence=None)
