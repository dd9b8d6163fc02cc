"""Link goals as linear constraints.

A link's count, its chance and what other items imply of it all change with the edits. About a given draft each is
nearly a weighted sum of the baskets that hold the link, its left side and its right side. The search meets those
sums; they are then worked out afresh from exact counts, until the release itself meets the goals.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.cell_index import Scans
from unmine.model.arrays import Floats, Ints
from unmine.model.associations import Associations, Prediction, Residual, likeness
from unmine.model.chance import SIZE_COLUMNS
from unmine.model.constraints import Aim, Constraint, LinkGoal, Term, WeightedSum
from unmine.model.edits import Edits
from unmine.model.links import SIGNIFICANCE, LinkCounts
from unmine.model.problem import Erasure, Problem
from unmine.model.scan import Scan
from unmine.model.sums import Sums
from unmine.model.views import PLAIN, Phrase, View
from unmine.patterns.cooccurrence import columns_in, count_together
from unmine.patterns.link_counts import count_links, shifted_links
from unmine.runtime.kernels import kernel

Bound = tuple[Constraint, float]
"""A constraint, and by how many baskets its sum is now above its bound."""

_TOLERANCE = 0.25
"""How far past its bound a sum may end, in standard deviations. The search aims as far inside."""
_PLAIN_SCORE = 2.4
"""The most by which a count may exceed the usual shortcut to chance, which is too low for very common items."""
_HOLE = -2.0
"""The score under which a count is a hole in any view."""
_GROUP_SCORES = (1.0, 2.0)
"""The range of the highest scores in other views. Their goal is only to look like chance."""
_LEAST_FOR_HOLE = 9.0
"""Where chance is lower, no count is far under it."""
_NEGLIGIBLE = 1e-6
_KEPT = np.linspace(1.5, 0, 31).tolist()
_MOST_SHARE = 0.8
"""Of a basket's count, the most that its going is taken to cost chance. So a removal always helps."""
_MISLEADING = 0.8
"""Where the shortcut is under this share of chance, it is so plainly wrong that nobody takes it."""
_NO_BOUND = 1e6
_CAUTIOUS = 1.5 * SIGNIFICANCE
NEAR = 6
"""A bound is put in force once a draft comes within this many times its headroom."""
_WIDTH = 0.7
"""The least room between a count's bounds, in standard deviations."""


class _Contents(NamedTuple):
    """The columns of the context that a view's original baskets hold after the edits."""

    basket: Ints
    """What each has become, or -1."""
    indptr: Ints
    columns: Ints


@dataclass(frozen=True, eq=False)
class LinkBounds:
    problem: Problem
    erasure: Erasure
    scans: Scans
    _seen: dict[object, tuple[set[str], set[str]]] = field(default_factory=dict)
    """The groups that have come near an upper bound, and near a lower."""
    _old_scores: dict[tuple[View, int], float] = field(default_factory=dict)
    """Of each link's residual in the original."""

    def about(self, edits: Edits) -> list[Bound]:
        """Every bound, as it stands in the release that these edits make."""
        problem, query = self.problem, self.problem.links[PLAIN].query
        links, together, scans = problem.links, self.erasure.together, self.scans
        if len(edits.changed_rows) or len(edits.withheld):
            scans = Scans(lines := problem.lines.edited(edits))
            shared = [scans[view] for view in together]
            links = count_links(lines, query, shared)
            together = count_together(lines, together, self.erasure.context, shared)
            if problem.is_excerpt:
                links = shifted_links(problem.links, count_links(problem.lines, query), links)
                together = {view: self._elsewhere[view] + sums for view, sums in together.items()}
        found = [bound for counts in links.values() for bound in self._on_counts(counts)]
        for view, sums in together.items() if not problem.exchanges else ():
            found += self._on_residuals(
                view, Associations.of(self.erasure.context, sums), self._contents(scans[view], edits)
            )
        return found

    def _contents(self, after: Scan, edits: Edits) -> _Contents:
        before, lines = self.scans[after.view], after.lines
        new_key, basket = self.problem.lines.keys_after(edits)[1], np.full(len(before.baskets) + 1, -1)
        basket[before.basket_of_key] = np.append(after.basket_of_key, -1)[new_key.clip(max=len(lines.items))]
        columns = columns_in(after.baskets, self.erasure.context).astype(np.int32)
        return _Contents(basket, after.baskets.indptr, columns[after.baskets.indices])

    @cached_property
    def _elsewhere(self) -> dict[View, Sums]:
        together = self.erasure.together
        return {
            view: together[view] + -sums
            for view, sums in count_together(self.problem.lines, together, self.erasure.context).items()
        }

    @cached_property
    def _goals(self) -> dict[int, LinkGoal]:
        return {goal.link: goal for goal in self.erasure.goals}

    @cached_property
    def _limits(self) -> dict[tuple[View, frozenset[str]], dict[str, int]]:
        """The counts that the thresholds allow an itemset in each group. A bound above one of those adds nothing."""
        limits: dict[tuple[View, frozenset[str]], dict[str, int]] = defaultdict(dict)
        for target in (each for each in self.problem.targets if each.confidence is None):
            phrase = self.problem.counts[target.view].phrases[target.phrase]
            limits[target.view, frozenset(phrase.items)][target.group_name] = target.limit
        return limits

    def _on_counts(self, now: LinkCounts) -> Iterator[Bound]:
        before = self.problem.links[now.view]
        groups = np.array([before.strata.places[name] for name in now.strata.groups], np.int64)
        # An exchange gives every value back to the table, so chance stays as it was.
        estimates = [each[groups] for each in before.estimates] if self.problem.exchanges else now.estimates
        if self.problem.exchanges:
            limits = [before.highest(each, _CAUTIOUS)[groups] for each in before.estimates]
        else:
            limits = [now.highest(each, _CAUTIOUS) for each in estimates]
        shows_from = [each.clip(bool(now.view.within)) for each in limits]
        for place, phrase in enumerate(now.phrases):
            if (goal := self._goals.get(phrase.secret)) is not None:
                for by_totals, chances in enumerate(estimates):
                    upper, lower = self._range(now, groups, place, goal, bool(by_totals), chances[:, place])
                    highest = shows_from[by_totals][:, place]
                    upper = np.floor(np.minimum(upper, highest)).clip(bool(now.view.within))
                    if sent := self.problem.sent:
                        upper = sent.ceilings(now, place, bool(by_totals), upper, highest)
                        highest = np.maximum(highest, upper)
                    yield from self._bounds(now, place, bool(by_totals), chances[:, place], upper, lower, highest)

    def _range(
        self, now: LinkCounts, groups: Ints, place: int, goal: LinkGoal, by_totals: bool, chance: Floats
    ) -> tuple[Floats, Floats]:
        """The highest and the lowest count of a link in each group. What was innocent in the original may stay."""
        before = self.problem.links[now.view]
        narrowing = before.narrowing[groups, place].clip(_NEGLIGIBLE)
        spread = narrowing * np.sqrt(chance)
        old = before.estimates[by_totals][groups, place]
        was = (before.counts[groups, place] - old) / np.sqrt(old + _NEGLIGIBLE**2) / narrowing
        highest, lowest = self._scores(goal, now.view, len(before.chance))[:, groups]
        if by_totals:  # Innocent pairs stray far to both sides of this one, so it need only not show.
            highest, lowest = np.full(len(groups), _NO_BOUND), np.full(len(groups), -_NO_BOUND)
        upper = chance + spread * np.where(before.shows[groups, place], highest, np.maximum(highest, was + _NEGLIGIBLE))
        if not by_totals and not self.problem.exchanges:
            shortcut = now.shortcut[:, place] + _PLAIN_SCORE * np.sqrt(now.shortcut[:, place] + 1)
            misleads = now.shortcut[:, place] < _MISLEADING * chance
            upper = np.where(
                misleads, upper, np.minimum(upper, np.maximum(shortcut, chance + (_HOLE + _WIDTH) * spread))
            )
        return upper, np.minimum(chance + np.minimum(lowest, was) * spread, upper - np.maximum(1.5, _WIDTH * spread))

    def _bounds(
        self,
        now: LinkCounts,
        place: int,
        by_totals: bool,
        chance: Floats,
        upper: Floats,
        lower: Floats,
        shows_from: Floats,
    ) -> Iterator[Bound]:
        """Those that are near enough to matter, or that have been. Of thousands of small groups, most never are."""
        counts, slack, names = now.counts[:, place], _TOLERANCE * np.sqrt(chance), now.strata.groups
        is_whole, seen = now.view.within is None, self._seen.setdefault((now.view, place, by_totals), (set(), set()))
        near = (counts > upper) | is_whole | (counts > upper - NEAR * slack) & (chance >= _LEAST_FOR_HOLE)
        if not is_whole:
            limits = self._limits.get((now.view, frozenset(now.phrases[place].items)), {})
            near &= upper < [limits.get(name, np.inf) for name in names]
        low = (chance >= _LEAST_FOR_HOLE) & (counts < lower + NEAR * slack) & (not self.problem.exchanges)
        for chosen, marked in zip(seen, (near, low), strict=True):
            chosen.update(names[group] for group in np.flatnonzero(marked).tolist())
        link, total = now.query.links[now.phrases[place].secret], self._excess_over_chance(now, place, by_totals)
        for keep, chosen in enumerate(seen):
            for group in sorted(now.strata.places[name] for name in chosen if name in now.strata.places):
                room = 2 * slack[group] if keep else min(slack[group], shows_from[group] - upper[group])
                aim: Aim = "chance" if keep else "erase"
                constraint = Constraint(
                    link,
                    0,
                    Fraction(0),
                    bool(keep),
                    now.view,
                    names[group],
                    place,
                    total,
                    aim,
                    by_totals,
                    slack[group],
                    room,
                )
                yield constraint, counts[group] - (lower[group] if keep else upper[group] + 0.5)

    def _scores(self, goal: LinkGoal, view: View, groups: int) -> Floats:
        """The highest and the lowest score of each group."""
        if view.is_plain:
            return np.array([[goal.highest], [goal.lowest]])
        highest = np.random.default_rng([self.problem.seed, goal.link]).uniform(*_GROUP_SCORES, groups)
        return np.array([highest, np.full(groups, _HOLE)])

    def _excess_over_chance(self, now: LinkCounts, place: int, by_totals: bool) -> WeightedSum:
        """A basket that loses a side takes with it that side's share of chance: in its stratum, or in its group."""
        phrase, strata, scan = now.phrases[place], now.strata, self.scans[now.view]

        def shares(side: int, rows: Ints) -> Floats:
            column, indptr = now.columns[place, side], scan.baskets.indptr
            groups = np.array([strata.places.get(name, 0) for name in scan.group_names], np.int64)[scan.groups[rows]]
            if by_totals:
                each = now.estimates[1][groups, place] / now.totals[groups, column].clip(1)
            else:
                own = strata.locate(groups, indptr[rows + 1] - indptr[rows])
                each = now.by_size[own, place] / strata.sums[own, SIZE_COLUMNS + column].clip(1)
            return np.asarray(-each.clip(max=_MOST_SHARE))

        sides = (Term(phrase.antecedent, partial(shares, 1)), Term(phrase.consequent, partial(shares, 2)))
        return WeightedSum((Term(phrase.items), *(() if self.problem.exchanges else sides)))

    def _on_residuals(self, view: View, now: Associations, contents: _Contents) -> Iterator[Bound]:
        """A side that leaves a basket takes with it the other side's predicted presence there."""
        counts, before = self.problem.links[view], self._before[view]
        for place, phrase in enumerate(counts.phrases):
            left, right = phrase.antecedent, phrase.consequent
            if (goal := self._goals.get(phrase.secret)) is None or not now.covers(left, right):
                continue
            if (view, place) not in self._old_scores:
                old = before.residual(left, right)
                self._old_scores[view, place] = old.total / max(old.deviation, 1e-9)
            new, score = (
                now.residual(left, right),
                min(goal.implied if view.is_plain else _HOLE, self._old_scores[view, place]),
            )
            terms = _product_of_errors(phrase, new, now, contents)
            slack = max(0.5, _TOLERANCE * new.deviation)
            constraint = Constraint(
                counts.query.links[goal.link],
                keep=True,
                view=view,
                phrase=place,
                total=WeightedSum(terms),
                aim="implied",
                headroom=slack,
                tolerance=2 * slack,
            )
            yield constraint, new.total - score * new.deviation
            if view.is_plain and len(phrase.items) == 2 and goal.likeness < 1:
                total, slack, spare = _shared_friends(phrase, goal.likeness, now, contents)
                yield replace(constraint, total=total, aim="unlike", headroom=slack, tolerance=2 * slack), spare

    @cached_property
    def _before(self) -> dict[View, Associations]:
        together = self.erasure.together
        return {view: Associations.of(self.erasure.context, sums) for view, sums in together.items()}


def _product_of_errors(phrase: Phrase, residual: Residual, now: Associations, contents: _Contents) -> tuple[Term, ...]:
    """A side's error is its presence, less what the link's own items predict, less what the basket's others do.

    Multiplied out, the two errors give a weight to each union of a side or an item with another.
    """
    own = {name: now.column(name) for name in phrase.items}
    errors, others = [], []
    for side, prediction in ((phrase.antecedent, residual.left), (phrase.consequent, residual.right)):
        parts = {frozenset([name]): -float(prediction.slopes[column]) for name, column in own.items()}
        errors.append(
            {names: part for names, part in parts.items() if abs(part) > _NEGLIGIBLE} | {frozenset(side): 1.0}
        )
        slopes = np.append(prediction.slopes, 0)
        slopes[list(own.values())] = 0
        others.append(Prediction(prediction.intercept, slopes))
    factors: dict[frozenset[str], Floats] = defaultdict(lambda: np.zeros(3))
    for (one, first), (other, second) in product(errors[0].items(), errors[1].items()):
        factors[one | other][2] += first * second
    for place, error in enumerate(errors):
        for names, part in error.items():
            factors[names][1 - place] -= part
    return tuple(
        Term(tuple(sorted(names)), partial(_weights, contents, others, each)) for names, each in factors.items()
    )


def _shared_friends(
    phrase: Phrase, bound: float, now: Associations, contents: _Contents
) -> tuple[WeightedSum, float, float]:
    """Less the product of a pair's links with each other item; the headroom for that sum, and what it has to spare.

    Likeness is a ratio, so the bound on the product is where it would be met if one item lost the shared links evenly.
    """
    pair = [now.column(name) for name in phrase.items]
    friends, expected = now.friends[pair], now.expected[pair]
    shared = (friends > 0).all(axis=0)
    kept = next((part for part in _KEPT if likeness(friends * np.where(shared, [[part], [1]], 1))[0, 1] <= bound), 0.0)
    slopes = friends[::-1] * (friends > 0) / np.sqrt(expected + 1)
    unit = max(1e-9, slopes.max())
    # A basket that goes also lowers what is expected of every pair of its item.
    slopes -= (slopes * expected).sum(axis=1, keepdims=True) / expected.sum(axis=1, keepdims=True).clip(1)
    terms = (
        Term(
            (name,), partial(_weights, contents, [Prediction(0.0, np.append(each, 0))] * 2, np.array([-1 / unit, 0, 0]))
        )
        for name, each in zip(phrase.items, slopes, strict=True)
    )
    total = float(friends[0] @ friends[1]) / unit
    return WeightedSum(tuple(terms)), max(0.5, _TOLERANCE**2 * total), (kept - 1) * total


def _weights(contents: _Contents, others: Sequence[Prediction], factors: Floats, rows: Ints) -> Floats:
    """For each of these baskets: a factor on each side's prediction, and a constant."""
    sums = np.zeros(len(rows))
    if factors[:2].any():
        _sum_slopes(contents, factors[0] * others[0].slopes + factors[1] * others[1].slopes, rows, sums)
    return np.asarray(factors @ [others[0].intercept, others[1].intercept, 1] + sums, np.float64)


@kernel
def _sum_slopes(contents: _Contents, slopes: Floats, rows: Ints, sums: Floats) -> None:
    for place in range(len(rows)):
        basket, total = contents.basket[rows[place]], 0.0
        if basket >= 0:
            for entry in range(contents.indptr[basket], contents.indptr[basket + 1]):
                total += slopes[contents.columns[entry]]
        sums[place] = total
