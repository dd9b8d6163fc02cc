"""Link goals as linear constraints.

A link's count, its chance and what other items imply of it all change with the edits. About a given draft each is
nearly a weighted sum of the baskets that hold the link, its left side and its right side. The search meets those
sums; they are then worked out afresh from exact counts, until the release itself meets the goals.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from unmine.methods.min_loss.model.residual_terms import NEGLIGIBLE, Contents, product_of_errors, shared_friends
from unmine.model.arrays import Floats, Ints
from unmine.model.associations import Associations
from unmine.model.chance import SIZE_COLUMNS
from unmine.model.constraints import Aim, Constraint, LinkGoal, Term, WeightedSum
from unmine.model.edits import Edits
from unmine.model.links import SIGNIFICANCE, LinkCounts
from unmine.model.problem import Erasure, Problem
from unmine.model.scan import Scan, Scans
from unmine.model.sums import Sums
from unmine.model.views import PLAIN, View
from unmine.patterns.cooccurrence import count_together
from unmine.patterns.link_counts import count_links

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
_MOST_SHARE = 0.8
"""Of a basket's count, the most that its going is taken to cost chance. So a removal always helps."""
_MISLEADING = 0.8
"""Where the shortcut is under this share of chance, it is so plainly wrong that nobody takes it."""
_MOST_CHANGED = 0.4
"""Past this share of the baskets, counting all once is cheaper than counting those before and after."""
_NO_BOUND = 1e6
_CAUTIOUS = 1.5 * SIGNIFICANCE
NEAR = 6
"""A bound is put in force once a draft comes within this many times its headroom."""
_WIDTH = 0.7
"""The least room between a count's bounds, in standard deviations."""


@dataclass(frozen=True, eq=False)
class LinkBounds:
    problem: Problem
    erasure: Erasure
    scans: Scans
    _seen: dict[object, tuple[set[str], set[str]]] = field(default_factory=dict)
    """The groups that have come near an upper bound, and near a lower."""
    _old_scores: dict[tuple[View, int], float] = field(default_factory=dict)
    """Of each link's residual in the original."""

    def about(self, edits: Edits, keys: Ints, scale: int = 1) -> list[Bound]:
        """Every bound, as it stands in the release that these edits make.

        Only these ascending `keys` are counted again: those of the edits, with all that share a basket with one in
        some view. With a `scale` the edits are foreseen to be made so many times over, except in groups.
        """
        problem, context, query = self.problem, self.erasure.context, self.problem.links[PLAIN].query
        links, together = problem.links, self.erasure.together
        is_all = not problem.is_excerpt and scale == 1 and _MOST_CHANGED * len(problem.lines.items) < len(keys)
        is_all |= len(edits.invented) > 0  # A new line is modelled on one that may be in any basket.
        keys = np.arange(len(problem.lines.items)) if is_all else keys
        part = problem.lines if is_all else problem.lines.part(keys)
        edits = _renumbered(edits, keys)
        before, after = Scans(part), Scans(lines := part.edited(edits))
        if len(keys):
            shared = [after[view] for view in together]
            links, together = count_links(lines, query, shared), count_together(lines, together, context, shared)
        if len(keys) and not is_all:
            shared = [before[view] for view in together]
            old, met = count_links(part, query, shared), count_together(part, together, context, shared)
            links = {
                view: replace(
                    each, sums=_foreseen(each.sums, old[view].sums, links[view].sums, 1 if view.within else scale)
                )
                for view, each in problem.links.items()
            }
            together = {
                view: _foreseen(each, met[view], together[view], scale) for view, each in self.erasure.together.items()
            }
        found = [bound for counts in links.values() for bound in self._on_counts(counts)]
        new_key = part.keys_after(edits)[1].clip(max=len(lines.items))
        for view, sums in together.items() if not problem.exchanges else ():
            found += self._on_residuals(
                view, Associations.of(context, sums), self._contents(after[view], keys, new_key)
            )
        return found

    def _contents(self, after: Scan, keys: Ints, new_key: Ints) -> Contents:
        before = self.scans[after.view]
        changed, places = np.unique(before.basket_of_key[keys], return_inverse=True)
        become = np.full(len(changed), -1)
        np.maximum.at(become, places, np.append(after.basket_of_key, -1)[new_key])
        return Contents(before.baskets, after.baskets, changed, become, self.erasure.context)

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
        narrowing = before.narrowing[groups, place].clip(NEGLIGIBLE)
        spread = narrowing * np.sqrt(chance)
        old = before.estimates[by_totals][groups, place]
        was = (before.counts[groups, place] - old) / np.sqrt(old + NEGLIGIBLE**2) / narrowing
        highest, lowest = self._scores(goal, now.view, len(before.chance))[:, groups]
        if by_totals:  # Innocent pairs stray far to both sides of this one, so it need only not show.
            highest, lowest = np.full(len(groups), _NO_BOUND), np.full(len(groups), -_NO_BOUND)
        upper = chance + spread * np.where(before.shows[groups, place], highest, np.maximum(highest, was + NEGLIGIBLE))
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
            groups = places[scan.groups[rows]] if now.view.within else np.zeros(len(rows), np.int64)
            if by_totals:
                each = (now.estimates[1][:, place] / now.totals[:, column].clip(1))[groups]
            else:
                by_stratum = now.by_size[:, place] / strata.sums[:, SIZE_COLUMNS + column].clip(1)
                each = by_stratum[strata.locate(groups, indptr[1:][rows] - indptr[rows])]
            return np.asarray(-each.clip(max=_MOST_SHARE))

        places = np.array([strata.places.get(name, 0) for name in scan.group_names], np.int64)
        sides = [
            Term(names, partial(shares, side), True) for side, names in ((1, phrase.antecedent), (2, phrase.consequent))
        ]
        return WeightedSum((Term(phrase.items), *(() if self.problem.exchanges else sides)))

    def _on_residuals(self, view: View, now: Associations, contents: Contents) -> Iterator[Bound]:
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
            terms = product_of_errors(phrase, new, now, contents)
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
                total, size, spare = shared_friends(phrase, goal.likeness, now, contents)
                slack = max(0.5, _TOLERANCE**2 * size)
                yield replace(constraint, total=total, aim="unlike", headroom=slack, tolerance=2 * slack), spare

    @cached_property
    def _before(self) -> dict[View, Associations]:
        together = self.erasure.together
        return {view: Associations.of(self.erasure.context, sums) for view, sums in together.items()}


def _renumbered(edits: Edits, keys: Ints) -> Edits:
    """For the part of the lines that has these keys."""
    removed, added, moves = (each.copy() for each in (edits.removed, edits.added, edits.moves))
    for rows in (removed[:, 0], added[:, 0], moves[:, ::2]):
        rows[:] = np.searchsorted(keys, rows)
    return Edits(removed, added, withheld=edits.withheld, moves=moves)


def _foreseen(whole: Sums, before: Sums, after: Sums, scale: int) -> Sums:
    """Once so many parts have each changed from `before` to `after`."""
    change = after + -before
    if scale == 1:
        return whole + change
    # A sample says little of the few baskets of a rare size, and could take away more than there are.
    is_known = change.values.ndim > 2 or -2 * scale * change.values[:, :1] < whole.over(change.groups)[:, :1]
    total = whole + Sums(change.groups, change.values * np.where(is_known, scale, 1))
    return Sums(total.groups, total.values.clip(0))
