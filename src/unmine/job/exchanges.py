"""Moves in a categorical table: each removed value is exchanged for another row's, so every column keeps its totals."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmine.job.exchange_risks import Risks, Watched
from unmine.job.solve import Solution, amended
from unmine.job.swaps import fewest_side_effects
from unmine.model.arrays import Ints, Mask, Sets
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem

_EMPTY = -1
_POOL = 4096
"""Rows among which a partner is sought first."""
_SHORTLIST = 24
"""So many of the most similar rows are weighed, and as many others."""
_DRIFTS = (0.05, 0.3)
"""For each try, how far it expects a count to drift with each exchange that is still to come."""


def exchange_values(solution: Solution, attributes: Mapping[int, int]) -> Solution:
    """A removal for which no row will do stays one. The method's bound was for removals alone, and goes."""
    problem, edits = solution.problem, solution.edits
    facts, tries = Facts(notes=edits.facts.notes), []
    watched = Watched.of(problem, solution.lines.baskets, len(edits.removed))
    for drift in _DRIFTS:
        moves = _Table(problem, attributes, edits.removed, watched).moves(drift)
        removed = np.concatenate([edits.removed, moves[:, :2]])
        tries.append(Edits(removed, moves[:, [2, 1]], facts=facts, moves=moves))
    fewest = min(len(each.removed) - len(each.moves) for each in tries)
    best = fewest_side_effects(problem, [each for each in tries if len(each.removed) - len(each.moves) == fewest])
    return amended(solution, best)


class _Table:
    """The items by row and column. An item that is no value of a column has one to itself."""

    def __init__(self, problem: Problem, attributes: Mapping[int, int], removed: Ints, watched: Watched) -> None:
        baskets, self._problem, self._removed = problem.baskets, problem, removed
        columns = np.array([attributes.get(item, ~item) for item in range(len(baskets.names))])
        self._is_flag, self._column = columns < 0, np.unique(columns, return_inverse=True)[1]
        self._old = np.full((len(baskets), self._column.max() + 1), _EMPTY, np.int32)
        self._old[baskets.owners, self._column[baskets.indices]] = baskets.indices
        self._now, self._settled = self._old.copy(), np.zeros(self._old.shape, np.bool_)
        self._now[removed[:, 0], self._column[removed[:, 1]]] = _EMPTY
        self._risks = Risks(watched, self._column)
        self._random = problem.random()
        self._strata = Sets.singles(problem.strata).transposed(problem.strata.max() + 1)
        secrets, keep = problem.secrets, problem.keep
        self._never_made = self._by_column([each.items for each in secrets])
        self._no_fewer = self._by_column([each.antecedent for each in secrets if each.is_rule])
        self._never_broken = self._by_column([each.items for each in (*secrets, *keep)])

    def _by_column(self, itemsets: Sequence[tuple[int, ...]]) -> dict[int, list[tuple[int, Ints]]]:
        """For each column, the itemsets that have a value of it: that value, and the rest."""
        found: dict[int, list[tuple[int, Ints]]] = {}
        for items in itemsets:
            for item in items:
                rest = np.array([each for each in items if each != item], np.int64)
                found.setdefault(int(self._column[item]), []).append((item, rest))
        return found

    def moves(self, drift: float) -> Ints:
        """The `Edits.moves`, two for each exchange."""
        found = []
        for done, (row, item) in enumerate(self._random.permutation(self._removed).tolist()):
            column = int(self._column[item])
            if not self._settled[row, column] and len(partners := self._shortlist(row, item)):
                offered = self._old[partners, column]
                shifts = self._risks.shifts(self._now[partners], column, np.array([item]))
                shifts += self._risks.shifts(self._now[[row]], column, offered)
                best = self._risks.costs(shifts, column, 1 + drift * (len(self._removed) - done)).argmin()
                self._risks.apply(shifts[best], column)
                partner, other = int(partners[best]), int(offered[best])
                self._now[[row, partner], column], self._settled[[row, partner], column] = (other, item), True
                found += [(row, item, partner)] + [(partner, other, row)] * (other != _EMPTY)
        return np.array(found, np.int64).reshape(-1, 3)

    def _shortlist(self, row: int, item: int) -> Ints:
        """Rows that could take the item. Similar ones come first, as the patterns that both hold keep their counts."""
        column, rows = self._column[item], self._strata[self._problem.strata[row]]
        for size in sorted({min(_POOL, len(rows)), len(rows)}):
            pool = self._random.choice(rows, size, replace=False)
            if len(able := pool[self._able(row, item, pool)]):
                break
        distances = (self._old[able] != self._old[row]).sum(axis=1)
        # A row that has to give its value up anyway costs no further edit.
        distances -= self._old.shape[1] * (self._now[able, column] != self._old[able, column])
        return np.append(able[np.argsort(distances, kind="stable")[:_SHORTLIST]], able[:_SHORTLIST])

    def _able(self, row: int, item: int, rows: Ints) -> Mask:
        column, own = int(self._column[item]), np.array([row])
        offered, held = self._old[rows, column], self._now[rows, column]
        able: Mask = ~self._settled[rows, column] & (offered != item) & ~np.isin(offered, self._problem.locked)
        able &= (offered != _EMPTY) | self._is_flag[item]
        for value, rest in self._never_made.get(column, ()):
            able &= ~self._hold(rows, rest) if value == item else ~((offered == value) & self._hold(own, rest))
        for value, rest in self._no_fewer.get(column, ()):  # A rule's confidence rises as its left side gets rarer.
            able &= ~((held == value) & self._hold(rows, rest) & ~self._hold(own, rest))
        for value, rest in self._never_broken.get(column, ()):  # A secret's count is where the method wants it.
            able &= ~((held == value) & self._hold(rows, rest))
        return able

    def _hold(self, rows: Ints, items: Ints) -> Mask:
        return np.asarray((self._now[rows[:, None], self._column[items]] == items).all(axis=1))
