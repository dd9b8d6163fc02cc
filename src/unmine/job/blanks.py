"""`--blank`: emptying further cells until the blanks say nothing, and the rows without one show no secret."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from unmine.errors import CannotHideError
from unmine.job.blank_cover import Trait, cover
from unmine.job.solution import Solution, amended
from unmine.job.table import EMPTY, Table, forms_of
from unmine.model.arrays import Ints, Mask
from unmine.model.edits import Edits, Facts
from unmine.model.lines import NEW
from unmine.model.problem import Problem
from unmine.model.views import PLAIN, WHOLE, View

_STEP = 0.02
"""The share of a secret's rows that goes at a time, where nothing tells how many must."""
Need = tuple[int, View, str, float]
"""A secret, a view and its group, and about how many of the secret's rows must go there."""


def columns_to_blank(problem: Problem, table: Table) -> set[int]:
    """Few, and with one for each secret. Secrets that share a column also share the innocent blanks in it."""
    costs = [_costs(problem, table, table.old, each.items) for each in problem.secrets]
    chosen: set[int] = set()
    while costs := [each for each in costs if each and chosen.isdisjoint(each)]:
        served = {column: [each[column] for each in costs if column in each] for column in set().union(*costs)}
        chosen.add(min(sorted(served), key=lambda column: max(served[column]) / len(served[column])))
    return chosen


def _costs(problem: Problem, table: Table, now: Ints, items: tuple[int, ...]) -> dict[int, float]:
    """For each column that may change: the share of it that would be blank if no row kept the secret."""
    columns = table.column[list(items)]
    free = set(columns.tolist()) - {int(table.column[each]) for each in items if each in problem.locked}
    count = table.hold(now, items).sum()
    return {each: count / max(1, table.hold(now, _outside(table, items, each)).sum()) for each in sorted(free)}


def _outside(table: Table, items: tuple[int, ...], column: int) -> tuple[int, ...]:
    return tuple(item for item in items if table.column[item] != column)


def hide_blanks(solution: Solution, table: Table, traits: Mapping[int, Ints]) -> Solution:
    """`traits` are what a recipient would cross with a blank apart from the items, by their column in the data."""
    blanker = _Blanker(solution, table, traits)
    planned = table.holes(blanker.now).sum()
    blanker.run()
    if not (more := table.holes(blanker.now).sum() - planned):
        return amended(solution, solution.edits)
    note = (
        f"Left {planned + more:,} cells empty: {planned:,} for the secrets, and {more:,} so that neither the "
        "blanks nor the rows without one point at them. --allow-move changes fewer cells."
    )
    return amended(solution, blanker.edits(blanker.now), note)


class _Blanker:
    def __init__(self, solution: Solution, table: Table, traits: Mapping[int, Ints]) -> None:
        self._problem, self._table, self._traits, self._planned = solution.problem, table, traits, solution.edits
        sent = solution.problem.lines.sent
        self._is_new = np.ones(len(table.old), np.bool_) if sent is None else ~sent[: len(table.old)]
        self.now, self._random = table.after(solution.edits), solution.problem.random()

    def edits(self, now: Ints) -> Edits:
        """The method's bound was for its own removals, and goes."""
        return self._table.edits(now, self._planned.moves, Facts(notes=self._planned.facts.notes))

    def run(self) -> None:
        """Each round empties a cell, so it ends."""
        while True:
            blanked = np.flatnonzero(self._table.holes(self.now).any(axis=0)).tolist()
            covered = [self._cover(column) for column in blanked]
            needs = {need[:3]: need[3] for need in sorted(self._needs(blanked), key=lambda need: need[3])}
            thinned = [self._thin(*place, count) for place, count in needs.items()]
            if needs and not any(thinned):
                secret = self._problem.secrets[next(iter(needs))[0]].text(self._problem.baskets.names)
                raise _cannot(f"{secret} would show in the rows that have no blank")
            if not needs and not any(covered):
                return

    def _free(self, column: int) -> Mask:
        """The rows whose cell is still the original's, and may go."""
        now, old = (each[:, self._table.layers[column]] for each in (self.now, self._table.old))
        return np.asarray(
            ((now == old) & ~np.isin(now, self._problem.locked)).all(axis=1) & (now[:, 0] != EMPTY) & self._is_new
        )

    def _holding(self, itemsets: list[tuple[int, ...]]) -> Mask:
        held = np.zeros(len(self.now), np.bool_)
        for items in itemsets:
            held |= self._table.hold(self.now, items)
        return held

    def _kept(self, column: int) -> Mask:
        return self._holding([each.items for each in self._problem.keep if column in self._table.column[[*each.items]]])

    def _cover(self, column: int) -> bool:
        table, problem = self._table, self._problem
        # A secret's own values stay where others will do: the rarer they are, the lower is chance.
        own = {(item,) for each in problem.secrets for item in each.items if table.column[item] == column}
        reluctance = self._holding(sorted(own)) + 2 * self._kept(column)
        rows = np.flatnonzero(table.filled(table.old)[:, column] & (self.now != EMPTY).any(axis=1) & self._is_new)
        reluctance += 2 * (table.filled(self.now).sum(axis=1) == 1)  # A row goes with its last cell.
        free = self._free(column)
        traits = [each._replace(levels=each.levels[rows], groups=each.groups[rows]) for each in self._crossed(column)]
        chosen = cover(table.holes(self.now)[rows, column], free[rows], reluctance[rows], traits, self._random)
        if chosen is None:
            name = problem.baskets.names[table.old[rows[0], table.layers[column][0]]]
            raise _cannot(f"too few other cells may be emptied in the column of {name}, so the blanks would show")
        table.empty(self.now, rows[chosen], column)
        return bool(len(chosen))

    def _crossed(self, column: int) -> Iterator[Trait]:
        """All that the release has beside a column."""
        table, whole, holes = self._table, np.zeros(len(self.now), np.int64), self._table.holes(self.now)
        for layer in np.flatnonzero(table.column_of_layer != column).tolist():
            yield Trait(self.now[:, layer], whole)
        for source, levels in self._traits.items():
            if source != table.sources[column] and len(levels) == len(whole):  # An earlier step may have emptied a row.
                yield Trait(np.where(holes[:, table.sources == source].any(axis=1), EMPTY, levels), whole)
        secrets = [each for each in self._problem.secrets if column in table.column[list(each.items)]]
        parts = {_outside(table, part, column) for e in secrets for part in (e.items, e.antecedent, e.consequent)}
        groups = [self._problem.lines.attributes[name].codes + 1 for name in self._problem.move_within]
        for part in sorted(parts - {()}):
            levels = table.hold(self.now, part).astype(np.int64)
            yield Trait(levels, whole, is_secret=True)
            yield from (Trait(levels, each) for each in groups)

    def _needs(self, blanked: list[int]) -> Iterator[Need]:
        """In all the rows, in those that have a value in each of a secret's columns, and in those with no blank."""
        table, secrets = self._table, self._problem.secrets
        readings: dict[tuple[int, ...], set[int]] = {
            (): set(range(len(secrets))),
            (*blanked,): set(range(len(secrets))),
        }
        for place, each in enumerate(secrets):
            own = table.column[list(each.items)]
            readings.setdefault(tuple(column for column in blanked if column in own), set()).add(place)
        for columns, places in readings.items():
            complete = np.asarray(table.filled(self.now)[:, list(columns)].all(axis=1))
            moves = self._planned.moves[complete[self._planned.moves[:, [0, 2]]].all(axis=1)]
            part = Solution(self._problem, table.edits(np.where(complete[:, None], self.now, EMPTY), moves, Facts()))
            if (self.now[complete] != EMPTY).any():
                yield from (need for need in _exposed(part) if need[0] in places and not self._is_excused(need))
            elif not columns:
                raise CannotHideError("The secrets cannot be hidden without emptying every basket.")

    def _is_excused(self, need: Need) -> bool:
        return self._problem.secrets[need[0]].is_known and need[1].scope != NEW

    def _thin(self, secret: int, view: View, group: str, count: float) -> bool:
        """Take a secret out of some more rows, by a column that has blanks already if it can."""
        table, pattern = self._table, self._problem.secrets[secret]
        forms = forms_of(pattern.items, pattern, self._problem.baskets)[: None if view.merged or view.families else 1]
        holders = np.any([table.hold_form(self.now, each) for each in forms], axis=0)
        costs = _costs(self._problem, table, table.old, pattern.items)
        if view.within:
            attribute = self._problem.lines.attributes[view.within]
            holders &= attribute.codes == list(attribute.values).index(group)
        has_blanks = table.holes(self.now).sum(axis=0) > 0
        for column in sorted(costs, key=lambda each: (not has_blanks[each], costs[each])):
            if len(rows := self._random.permutation(np.flatnonzero(holders & self._free(column)))):
                rows = rows[np.argsort(self._kept(column)[rows], kind="stable")]
                table.empty(self.now, rows[: math.ceil(max(count / 2, _STEP * len(rows)))], column)
                return True
        return False


def _exposed(part: Solution) -> Iterator[Need]:
    """The secrets that are minable or show, or that fall short of the private depth or goal that they were given."""
    problem, plain = part.problem, part.links[PLAIN]
    for view, counts in part.counts.items():
        for group, phrase in np.argwhere(counts.minable).tolist():
            yield counts.phrases[phrase].secret, view, counts.sums.groups[group], 1
    for target in (each for each in problem.targets if each.view.is_plain):
        now = part.counts[PLAIN].measure(0, target.phrase)
        if (excess := target.excess(now.count, now.antecedent_count, now.baskets)) > 0:
            yield target.phrase, PLAIN, WHOLE, excess
    if problem.erasure is None:
        return
    for view, links in part.links.items():
        yield from ((secret, view, name, 1) for secret, name in links.showing() if secret in problem.erasure.splits)
    goals = () if problem.sent else problem.erasure.goals  # What was sent has had its own.
    for goal in (each for each in goals if problem.links[PLAIN].shows[0, each.link]):
        chance = plain.chance[0, goal.link]
        highest = chance + goal.highest * plain.narrowing[0, goal.link] * math.sqrt(chance)
        if (excess := plain.counts[0, goal.link] - math.ceil(highest)) > 0:
            yield plain.query.owners[goal.link], PLAIN, WHOLE, excess


def _cannot(fault: str) -> CannotHideError:
    return CannotHideError(f"--blank cannot hide the secrets: {fault}. Try --allow-move. Nothing was released.")
