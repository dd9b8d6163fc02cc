"""Where each link is to end: a private draw from what the data's innocent pairs look like."""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats
from unmine.model.associations import Associations, Innocents, likeness
from unmine.model.chance import Strata
from unmine.model.constraints import LinkGoal, Target
from unmine.model.lines import LineSource
from unmine.model.problem import Erasure, Problem
from unmine.model.views import PLAIN
from unmine.patterns.cooccurrence import context_of, count_together
from unmine.patterns.knowledge import mine_within_budget
from unmine.patterns.link_counts import sum_bands
from unmine.patterns.view_counts import fold_views, named_sets


class Caution(NamedTuple):
    """The ranges from which a plan draws. Scores are in standard deviations from chance."""

    highest: tuple[float, float]
    """The score that its count may keep."""
    lowest: tuple[float, float]
    """The score to which it may fall."""
    implied: tuple[float, float]
    """How far under what other items imply it may go: as quantiles of like innocent pairs."""
    company: tuple[int, int]
    """The innocent pairs between a pair and its threshold, as multiples of a recipient's guesses."""


CAUTIONS = (
    Caution((0.5, 2.1), (-2.7, -1.9), (0.01, 0.06), (3, 6)),
    Caution((0.3, 1.6), (-2.2, -1.4), (0.06, 0.2), (4, 8)),
    Caution((0.0, 1.2), (-1.5, -0.7), (0.3, 0.6), (8, 14)),
)
"""A secret that stands out is planned again from the next."""
_STEP = Fraction(1, 10)
"""How much further under its thresholds each level sends a secret whose depth no innocent pair sets."""
_UNRELATED = (0.25, 0.33)
"""The likeness that unrelated items reach."""
_NEAR = Fraction(3, 20)
"""How far under the threshold a recipient looks first, as a share of it."""
_PAST_NEAR = (0.13, 0.2)
_GUESSES = 3
"""That a recipient makes for each secret."""
_MOST_GUESSES = 60
_ALIKE = 4.0
"""Pairs are alike if one's chance is within this factor of the other's."""
_MOST_ALIKE = 30_000
"""Of more, an even sample is drawn from."""
_ENOUGH = 10
"""With fewer innocent pairs to draw from, the draw is from a normal distribution, as for unrelated items."""
_IN_TABLE = 0.7
"""Scales the score that a link may keep, so that the usual test of a cross-table, at 5%, finds nothing."""
_THINNING = 5
"""What a basket over the threshold by chance alone costs, against one that only a link explains."""


def with_erasure(problem: Problem, source: LineSource, every: bool) -> Problem:
    """With a goal for each link secret or, if `every`, for each secret that has a link."""
    plain, chosen = problem.links[PLAIN], _cheapest_splits(problem, every)
    phrases = [plain.phrases[link] for link in chosen.values()]
    context = context_of(
        problem.population, problem.min_count, (side for each in phrases for side in (each.antecedent, each.consequent))
    )
    together = count_together(source, [view for view in problem.links if replace(view, basket=None).is_plain], context)
    innocents = _innocents(source, problem, Associations.of(context, together[PLAIN]))
    return redrawn(
        replace(
            problem, erasure=Erasure(chosen, (), context, together, innocents, _just_under(problem, innocents, chosen))
        ),
        {},
    )


def redrawn(problem: Problem, levels: Mapping[int, int]) -> Problem:
    """With each secret's goal drawn at its level of caution, which is the first if it has none."""
    erasure = problem.erasure
    assert erasure is not None

    def drawn(target: Target) -> Target:
        if not target.view.is_plain or target.phrase not in erasure.splits:
            return target
        level = levels.get(target.phrase, 0)
        deeper = _STEP * level
        target = replace(
            target,
            depth=target.depth + int(deeper * target.support.count_for(target.size)),
            confidence=target.confidence and target.confidence * (1 - deeper),
        )
        return deepened(problem, erasure.just_under.get(len(target.pattern.items)), target, level)

    innocents = erasure.innocents
    is_apart = innocents.counts < innocents.chances + np.sqrt(innocents.chances)
    apart = -np.sort(-innocents.likeness[is_apart]) if levels else np.empty(0)
    goals = tuple(
        _goal(problem, innocents, apart, link, levels.get(secret, 0)) for secret, link in erasure.splits.items()
    )
    return replace(problem, erasure=erasure._replace(goals=goals), targets=tuple(map(drawn, problem.targets)))


def _innocents(source: LineSource, problem: Problem, associations: Associations) -> Innocents:
    items, query = associations.context.items, problem.links[PLAIN].query
    columns = [[name] for name in (*items, *query.common)]
    sums = fold_views(source, [PLAIN], lambda scan: sum_bands(scan, named_sets(scan.baskets, columns)))[PLAIN]
    chances = Strata.of(sums, len(query.common), query.categorical).all_chances()
    chosen, places = np.triu(np.ones(chances.shape, np.bool_), 1), {name: place for place, name in enumerate(items)}
    for phrase in problem.counts[PLAIN].phrases:
        own = [places[name] for name in phrase.items if name in places]
        chosen[np.ix_(own, own)] = False
    counts = associations.together[: len(items), : len(items)]
    direct, alike = associations.direct_scores[chosen], likeness(associations.friends)[chosen]
    return Innocents(counts[chosen], chances[chosen], direct, alike, np.argsort(chances[chosen], kind="stable"))


def _goal(problem: Problem, innocents: Innocents, apart: Floats, link: int, level: int) -> LinkGoal:
    plain, caution = problem.links[PLAIN], CAUTIONS[level]
    random, chance = (
        np.random.default_rng([problem.seed, 0, level, *plain.query.links[link].items]),
        plain.chance[0, link],
    )
    order = innocents.by_chance
    first, last = np.searchsorted(innocents.chances, [chance / _ALIKE, chance * _ALIKE], sorter=order).tolist()
    first, last = (first, last) if last - first >= _ENOUGH**2 else (0, len(innocents.chances))
    alike = np.sort(order[first : last : 1 + (last - first) // _MOST_ALIKE])
    scores = (innocents.counts[alike] - innocents.chances[alike]) / np.sqrt(innocents.chances[alike] + 1)
    # Where pairs are few, enough of them must be lower to use up a recipient's guesses.
    least = min(0.2, _guesses(problem) / max(1, len(innocents.counts)))
    direct = innocents.direct[alike] if len(scores) >= _ENOUGH else random.normal(size=_ENOUGH**3)
    implied, lowest = (
        float(np.quantile(direct, least + random.uniform(*caution.implied))),
        _draw(scores, caution.lowest, random),
    )
    # A count that the threshold holds down is among the few that a recipient looks at first.
    held_down = not problem.secrets[plain.query.owners[link]].is_link and chance > problem.min_count
    highest = _draw(scores, caution.highest, random) * (_IN_TABLE if plain.query.categorical else 1)
    bounds = highest, lowest, max(implied, lowest) if held_down else implied
    return LinkGoal(link, *bounds, _likeness(problem, apart, random) if level else 1.0)


def _likeness(problem: Problem, apart: Floats, random: np.random.Generator) -> float:
    """That of an innocent pair which is no commoner than chance, and not among the most alike of those."""
    return max(
        random.uniform(*_UNRELATED),
        float(random.choice(apart[_guesses(problem) : 3 * _guesses(problem)].tolist() or [0.0])),
    )


def _guesses(problem: Problem) -> int:
    return min(_MOST_GUESSES, _GUESSES * len(problem.secrets))


def _just_under(problem: Problem, innocents: Innocents, splits: Mapping[int, int]) -> dict[int, Floats]:
    """By length, highest first: the counts of the innocent itemsets that a miner finds a little under the threshold.

    Longer ones take a mining run, so they are sought only if chance would leave a secret among them.
    """
    threshold, chance = problem.min_count, problem.links[PLAIN].chance[0]
    floor, counts = max(1, math.ceil(threshold * (1 - _NEAR))), {2: innocents.counts}
    lengths = {len(problem.secrets[secret].items) for secret, link in splits.items() if chance[link] >= floor} - {2}
    if lengths:
        tree = mine_within_budget(problem.population, floor, None, max(lengths)).itemsets
        failing = np.flatnonzero(tree.counts < threshold)
        parts = tree.subsets.take(failing)
        listed = failing[parts.sums(tree.counts[parts.indices] < threshold) == 0]
        counts |= {length: tree.counts[listed[tree.lengths[listed] == length]].astype(np.float64) for length in lengths}
    return {length: -np.sort(-each[(each < threshold) & (each >= floor)]) for length, each in counts.items()}


def deepened(problem: Problem, under: Floats | None, target: Target, level: int) -> Target:
    """A secret that the threshold holds down takes the count of an innocent itemset that is not among the nearest.

    If too few are near the threshold, it goes just past them all.
    """
    threshold = target.support.count_for(target.size)
    if under is None or target.count < threshold or threshold != problem.thresholds.support.count_for(target.size):
        return target
    random = np.random.default_rng([problem.seed, 1, level, *target.pattern.items])
    alike = sum(each.length == target.pattern.length for each in problem.secrets)
    first, last = (min(_MOST_GUESSES, _GUESSES * alike) * times for times in CAUTIONS[level].company)
    if len(under) > first:
        return replace(target, depth=threshold - int(random.choice(under[first:last])))
    return replace(target, depth=int(threshold * (random.uniform(*_PAST_NEAR) + _STEP * level)))


def _draw(scores: Floats, bounds: tuple[float, float], random: np.random.Generator) -> float:
    inside = scores[(scores >= bounds[0]) & (scores <= bounds[1])]
    if len(inside) < _ENOUGH:
        inside = (normal := random.normal(size=_ENOUGH**3))[(normal >= bounds[0]) & (normal <= bounds[1])]
    return float(random.choice(inside))


def _cheapest_splits(problem: Problem, every: bool) -> dict[int, int]:
    """The split whose chance is highest, unless that leaves the count over the threshold."""
    plain, secrets = problem.links[PLAIN], problem.secrets
    limits = {each.phrase: each.limit for each in problem.targets if each.view.is_plain and not each.confidence}
    best: dict[int, tuple[float, int]] = {}
    for link, secret in enumerate(plain.query.owners):
        if every or secrets[secret].is_link:
            chance, limit = plain.chance[0, link], limits.get(secret, np.inf)
            cost = _THINNING * max(0, chance - limit) - min(chance, limit)
            best[secret] = min(best.get(secret, (np.inf, link)), (cost, link))
    return {secret: link for secret, (_, link) in best.items()}
