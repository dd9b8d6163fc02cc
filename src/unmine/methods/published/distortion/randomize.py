"""Probabilistic distortion, after Rizvi and Haritsa (2002), with chances that stay private."""

from dataclasses import dataclass

import numpy as np

from unmine.model.arrays import Ints, Mask, Sets, distinct, pair_keys
from unmine.model.constraints import Target
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.counting import holders

_STEPS = 100
"""A chance rises from 0 to 1 in so many steps."""
_ONLY_OUT = "Cells were only flipped to absent. With --allow-add they flip both ways, which keeps items' counts near."


def randomize(problem: Problem) -> Edits:
    """Flip each cell of the secrets' items by chance, raising the chances of a secret's items until it is hidden.

    After Rizvi and Haritsa (2002), "Maintaining data privacy in association rule mining". They publish their chance,
    so that supports can be recovered. Here it is reported nowhere.

    Parameters
    ----------
    problem
        The baskets, and the itemsets or rules to hide in them.
    """
    items, random = distinct(Sets.of(secret.items for secret in problem.secrets).indices), problem.random()
    held = holders(problem.baskets, Sets.singles(items))
    columns = {item: _Column.drawn(problem, rows, random) for item, rows in zip(items.tolist(), held, strict=True)}

    def count(side: tuple[int, ...]) -> int:
        return int(np.count_nonzero(np.logical_and.reduce([columns[item].held for item in side]))) if side else 0

    def is_met(target: Target) -> bool:
        return target.is_met(count(target.pattern.items), count(target.pattern.antecedent))

    while exposed := {item for target in problem.targets if not is_met(target) for item in target.pattern.items}:
        for item in exposed:
            columns[item].step()
    after = [pair_keys(np.flatnonzero(column.held), np.array(item)) for item, column in columns.items()]
    edits = Edits.between(
        np.sort(pair_keys(held.indices, items[held.owners])), np.sort(np.concatenate([items[:0], *after]))
    )
    return edits.with_facts(Facts(notes=() if problem.allow_add else (_ONLY_OUT,)))


@dataclass(eq=False)
class _Column:
    """One item's cells. Each is drawn again by a chance that rises step by step, so the flips are independent.

    A cell that is drawn again holds the item as often as any basket did, or never if nothing may be added. Where even
    unrelated items leave a secret minable, as many steps again take that share down to 0.
    """

    held: Mask
    redrawn_at: Ints
    """The step at which each cell is drawn again."""
    emptied_at: Ints
    """The step at which a cell that was drawn as holding the item loses it. 0 for any other."""
    steps: int = 0

    @staticmethod
    def drawn(problem: Problem, rows: Ints, random: np.random.Generator) -> "_Column":
        size = len(problem.baskets)
        held, turns = np.zeros(size, np.bool_), random.integers(1, _STEPS, (2, size), np.int16, endpoint=True)
        held[rows] = True
        return _Column(held, turns[0], (_STEPS + turns[1]) * (random.permutation(held) & problem.allow_add))

    def step(self) -> None:
        self.steps += 1
        self.held = np.where(self.redrawn_at <= self.steps, self.emptied_at > self.steps, self.held)
