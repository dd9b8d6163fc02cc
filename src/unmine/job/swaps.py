"""Filling the holes in a categorical table with other values of their columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmine.audit.effects import side_effects
from unmine.errors import CannotHideError
from unmine.job.solve import Solution, amended
from unmine.model.arrays import Floats, Ints, Sets
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.counting import holders


def fill_holes(solution: Solution, attributes: Mapping[int, int], may_blank: bool) -> Solution:
    """Try the likeliest values and the rarest, and keep whichever has fewer side effects.

    No value completes a secret, so no secret's count rises. The method's bound was for removals alone, and goes.
    """
    problem, edits = solution.problem, solution.edits
    filler = _Filler(problem, attributes, may_blank)
    facts = Facts(notes=edits.facts.notes)
    fills = ([*edits.added.tolist(), *filler.fill(edits, likely)] for likely in (True, False))
    best = fewest_side_effects(problem, [Edits(edits.removed, each, facts=facts, moves=edits.moves) for each in fills])
    return amended(solution, best, f"Swapped in another value of the column for {len(best.invented):,} removed ones.")


def fewest_side_effects(problem: Problem, tries: Sequence[Edits]) -> Edits:
    def cost(tried: Edits) -> int:
        effects = side_effects(problem.knowledge, tried.apply(problem.baskets), problem.secrets, problem.thresholds)
        return len(effects.lost) + len(effects.ghost)

    return min(tries, key=cost)


class _Filler:
    def __init__(self, problem: Problem, attributes: Mapping[int, int], may_blank: bool) -> None:
        self._problem, self._attributes, self._may_blank = problem, attributes, may_blank
        self._values: dict[int, list[int]] = {}
        for item in np.argsort(-problem.baskets.item_counts, kind="stable").tolist():
            if item in attributes and item not in problem.locked:
                self._values.setdefault(attributes[item], []).append(item)
        self._secrets: dict[int, list[set[int]]] = {}
        for secret in problem.secrets:
            for item in secret.items:
                self._secrets.setdefault(item, []).append(set(secret.items) - {item})
        self._odds: dict[int, Floats] = {}

    def fill(self, edits: Edits, likely: bool) -> list[tuple[int, int]]:
        baskets, added = self._problem.baskets, []
        counts = baskets.item_counts.copy()
        rows = dict(
            zip(edits.changed_rows.tolist(), (set(row.tolist()) for row in edits.rewritten(baskets)), strict=True)
        )
        for row, gone in self._problem.random().permutation(edits.deleted).tolist():
            if gone in self._attributes and (safe := self._safe(gone, rows[row])):
                held = np.array(sorted(rows[row]), np.int64)
                item = max(safe, key=lambda each: self._likelihood(each, held) if likely else -counts[each])
                rows[row].add(item)
                counts[item] += 1
                added.append((row, item))
        return added

    def _safe(self, gone: int, held: set[int]) -> list[int]:
        """The commonest values of the column that complete no secret."""
        others = [item for item in self._values.get(self._attributes[gone], ())[:50] if item != gone]
        safe = [item for item in others if not any(rest <= held for rest in self._secrets.get(item, ()))]
        if not safe and not self._may_blank:
            name = self._problem.baskets.names[gone]
            raise CannotHideError(f"No other value can replace {name} without showing a secret. Add --blank.")
        return safe

    def _likelihood(self, item: int, held: Ints) -> float:
        """Naive Bayes, as a logarithm."""
        baskets = self._problem.baskets
        count = baskets.item_counts[item]
        if item not in self._odds:
            beside = baskets.take(holders(baskets, Sets.of([[item]]))[0]).indices
            self._odds[item] = np.log((np.bincount(beside, minlength=len(baskets.names)) + 0.5) / (count + 1))
        return float(np.log(count) + self._odds[item][held].sum())
