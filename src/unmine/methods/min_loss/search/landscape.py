"""A model, with what every cycle on it shares."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduced import Model
from unmine.methods.min_loss.search.levels import Level, alike_order, coarsen
from unmine.model.arrays import Floats, Ints
from unmine.model.pattern import Pattern
from unmine.model.views import View


@dataclass(frozen=True, eq=False)
class Landscape:
    model: Model
    need: Floats
    """The rows that each constraint was from being met before any edit, at least 1."""
    depth: float
    """A typical secret's need, leaning to the larger ones."""
    seed: int
    _levels: dict[int, Level] = field(default_factory=dict)

    @staticmethod
    def of(model: Model, blank: Draft, parts: int = 1) -> "Landscape":
        """For a model that has one of so many like `parts` of the work that `blank` has yet to do."""
        excess = model.constraints.excess(blank.constraint_counts) * model.constraints.unit / parts
        by_group: dict[tuple[Pattern, View, str], float] = defaultdict(lambda: 1.0)
        for each, rows in zip(blank.constraints, excess.tolist(), strict=True):
            key = each.pattern, each.view, each.group_name
            by_group[key] = max(by_group[key], 1.0 if each.keep else rows)
        need = np.array([by_group[each.pattern, each.view, each.group_name] for each in blank.constraints])
        by_view: dict[tuple[Pattern, View], float] = defaultdict(float)
        for (pattern, view, _), rows in by_group.items():
            by_view[pattern, view] += rows * (rows > 1 or view.within is None)
        by_secret = {pattern.items: rows for (pattern, _), rows in sorted(by_view.items(), key=lambda entry: entry[1])}
        depth = float(np.sqrt(np.mean(np.square(list(by_secret.values())))))
        return Landscape(model, need, max(2.0, depth), blank.problem.seed)

    @property
    def size(self) -> float:
        """What the work that a cycle needs grows with: the flips to choose from, and what each can move."""
        model = self.model
        flips = len(model.cells) + len(model.layout.network.cell_clauses) / 8
        return float(np.sqrt(flips * (len(model.counts) + len(model.penalties.whole))))

    @cached_property
    def _order(self) -> Ints:
        return alike_order(self.model.layout, np.random.default_rng(self.seed))

    def level(self, step: int) -> Level:
        """On which each row stands for `step`."""
        if step not in self._levels:
            self._levels[step] = coarsen(self.model, self._order, step) if step > 1 else Level.whole(self.model)
        return self._levels[step]
