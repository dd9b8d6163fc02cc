"""Moves in a categorical table: each removed value is exchanged for another row's, so every column keeps its totals."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from unmine.job.exchange_balance import Balance
from unmine.job.exchange_risks import Risks, Watched
from unmine.job.solution import Solution, amended
from unmine.job.swaps import fewest_side_effects
from unmine.job.table import EMPTY, Form, Table, forms_of, holding
from unmine.model.arrays import Ints, Mask, Sets
from unmine.model.edits import Edits, Facts
from unmine.model.links import splits_of
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem
from unmine.runtime.kernels import kernel

_POOL = 4096
"""Rows among which a partner is sought first."""
_SHORTLIST = 24
"""So many of the most similar rows are weighed, and as many others. `Risks` takes 64 in all."""
_DRIFTS = (0.05, 0.3)
"""For each try, how far it expects a count to drift with each exchange that is still to come."""


def exchange_values(solution: Solution, table: Table, traits: Mapping[int, Ints]) -> Solution:
    """A removal for which no row will do stays one. The method's bound was for removals alone, and goes."""
    problem, edits = solution.problem, solution.edits
    watched = Watched.of(problem, solution.lines.baskets, len(edits.removed))
    tries = [_Exchanger(problem, table, edits, watched, Balance(table, traits)).run(drift) for drift in _DRIFTS]
    fewest = min(len(each.deleted) for each in tries)
    return amended(solution, fewest_side_effects(problem, [each for each in tries if len(each.deleted) == fewest]))


class _Exchanger:
    def __init__(self, problem: Problem, table: Table, edits: Edits, watched: Watched, balance: Balance) -> None:
        self._problem, self._table, self._edits = problem, table, edits
        self._now, self._settled = table.after(edits), np.zeros((len(table.old), len(table.layers)), np.bool_)
        if problem.lines.sent is not None:
            self._settled[problem.lines.sent[: len(table.old)]] = True
        self._risks, self._balance = Risks(watched, table), balance
        self._random = problem.random()
        self._is_locked = np.isin(np.arange(len(table.column) + 1), problem.locked)  # The last stands for `EMPTY`.
        self._strata = Sets.singles(problem.strata).transposed(problem.strata.max() + 1)
        secrets = problem.secrets
        links = [link for each in secrets for link in splits_of(each) if problem.erasure]
        self._secrets = self._by_column((each.items, each) for each in secrets)
        self._kept = self._by_column((each.items, each) for each in problem.keep)
        self._antecedents = self._by_column((each.antecedent, each) for each in secrets if each.is_rule)
        sides = ((side, each) for each in links for side in (each.antecedent, each.consequent))
        self._sides = self._by_column((side, each) for side, each in sides if len(side) > 1)

    def _by_column(self, parts: Iterable[tuple[tuple[int, ...], Pattern]]) -> dict[int, list[Form]]:
        """For each column, the forms of these parts of patterns that have an item of it."""
        found: dict[int, list[Form]] = {}
        for form in dict.fromkeys(form for part in parts for form in forms_of(*part, self._problem.baskets)):
            for column in self._table.columns_of(form):
                found.setdefault(column, []).append(form)
        return found

    def run(self, drift: float) -> Edits:
        table, removed, moves = self._table, self._edits.removed, []
        for done, (row, item) in enumerate(self._random.permutation(removed).tolist()):
            column = int(table.column[item])
            if not self._settled[row, column] and len(partners := self._shortlist(row, column)):
                own, theirs = self._exchanged(row, column, partners)
                states = np.stack([self._now[np.full_like(partners, row)], own, self._now[partners], theirs])
                best = self._risks.costs(states, column, 1 + drift * (len(removed) - done)).argmin()
                self._risks.apply(states[:, [best]], column)
                pair = [row, int(partners[best])]
                self._balance.exchange(pair, column)
                self._now[pair], self._settled[pair, column] = (own[best], theirs[best]), True
                for one, other in (pair, pair[::-1]):
                    gives, has = table.old[[one, other]][:, table.layers[column]]
                    moves += [(one, each, other) for each in gives[(gives != has) & (gives != EMPTY)].tolist()]
        return table.edits(self._now, np.array(moves, np.int64), Facts(notes=self._edits.facts.notes))

    def _exchanged(self, row: int, column: int, partners: Ints) -> tuple[Ints, Ints]:
        """For each partner: the row, and the partner, once they have each other's cell of the original."""
        layers, old = self._table.layers[column], self._table.old
        own, theirs = np.tile(self._now[row], (len(partners), 1)), self._now[partners]
        own[:, layers], theirs[:, layers] = old[np.ix_(partners, layers)], old[row, layers]
        return own, theirs

    def _shortlist(self, row: int, column: int) -> Ints:
        """Rows that could take the cell. Similar ones come first, as the patterns that both hold keep their counts."""
        old, layers, rows = self._table.old, self._table.layers[column], self._strata[self._problem.strata[row]]
        for size in sorted({min(_POOL, len(rows)), len(rows)}):
            pool = self._random.choice(rows, size, replace=False)
            if len(able := pool[self._able(row, column, pool)]):
                break
        # Similar rows, and rows of a rare value, are the cheapest, so the values would pile up in them.
        for measure in (self._strays, self._balance.strains):
            faults = measure(row, column, able)
            able = able[faults == faults.min(initial=np.iinfo(faults.dtype).max)]
        distances = np.empty(len(able), np.int64)
        _measure_distances(old, self._now, layers, row, able, distances)
        return np.append(able[np.argsort(distances, kind="stable")[:_SHORTLIST]], able[:_SHORTLIST])

    def _able(self, row: int, column: int, rows: Ints) -> Mask:
        table, layers, holds = self._table, self._table.layers[column], partial(self._holds, column)
        able: Mask = ~self._settled[:, column][rows]
        for layer in layers.tolist():
            offered = table.old[:, layer][rows]
            able &= ~self._is_locked[offered]
            if self._now[row, layer] != table.old[row, layer]:
                able &= offered != table.old[row, layer]
            if layer == layers[0] and table.sources[column] >= 0:
                able &= offered != EMPTY
        for form in self._secrets.get(column, ()):  # A secret's count is where the method wants it.
            able &= (holds(form, row, rows) <= holds(form, row)) & (holds(form, rows, row) == holds(form, rows))
        # A rule's confidence rises as its left side gets rarer.
        for form in (*self._kept.get(column, ()), *self._antecedents.get(column, ())):
            able &= holds(form, row, rows) + holds(form, rows, row) >= holds(form, row) + holds(form, rows)
        return able

    def _strays(self, row: int, column: int, rows: Ints) -> Ints:
        """The ways in which each exchange leaves the plan, which took each side of a link to keep its count."""
        strays, holds = np.zeros(len(rows), np.int64), partial(self._holds, column)
        for form in self._sides.get(column, ()):
            strays += holds(form, row, rows) + holds(form, rows, row) != holds(form, row, row) + holds(form, rows, rows)
        for form in self._secrets.get(column, ()):
            strays += holds(form, row, rows) != holds(form, row)
        return strays

    def _holds(self, column: int, form: Form, rows: Ints | int, givers: Ints | int | None = None) -> Ints:
        """1 for each of the rows that holds the form: now, or once it has its giver's original cell of the column."""
        table = self._table

        def has(item: int) -> Mask:
            is_given = givers is not None and table.column[item] == column
            cells, chosen = (table.old, givers) if is_given else (self._now, rows)
            return np.asarray(cells[:, table.layer[item]][chosen] == item)

        return holding(form, has).astype(np.int8)


@kernel
def _measure_distances(old: Ints, now: Ints, layers: Ints, row: int, others: Ints, distances: Ints) -> None:
    """The layers in which each other row differs. One that gives its value up anyway costs no edit, and comes first."""
    for place, other in enumerate(others):
        distance, is_edited = 0, False
        for layer in range(old.shape[1]):
            distance += old[other, layer] != old[row, layer]
        for layer in layers:
            is_edited |= now[other, layer] != old[other, layer]
        distances[place] = distance - old.shape[1] * is_edited
