"""Which link bounds are in force, when they are too many for one network.

A bound has a clause for each item of each basket that holds one of its terms, so thousands of bounds on the same
baskets would take thousands of times the data's memory. But such bounds mostly rise and fall together. The most
pressing are put in force, and the others wait: all are counted exactly again before each round.
"""

from dataclasses import dataclass, field

import numpy as np

from unmine.methods.min_loss.model.link_bounds import Bound
from unmine.model.constraints import RESOLUTION, Constraint
from unmine.model.scan import Scans
from unmine.patterns.counting import count_itemsets
from unmine.patterns.view_counts import named_sets

LEAST_CLAUSES = 1_500_000
CLAUSES_A_LINE = 16
"""A network may have so many for each line of the data, and at least that many."""
_CROWD, _CROWDED = 8, 0.4
"""Bounds that would fill that room so many times over take many rounds anyway, so they get only this share of it."""
_LEAST_SCALE = 0.5
"""In baskets, for a bound that has no headroom to measure its excess by."""


@dataclass(eq=False)
class WorkingSet:
    scans: Scans
    lines: int
    waiting: int = 0
    """The hard bounds that failed, but found no room."""
    _sizes: dict[object, float] = field(default_factory=dict)

    def of(self, bounds: list[Bound]) -> list[Bound]:
        """As many as fit, in their order. Hard ones that are failed or nearly so come first."""
        self._measure([each for each, _ in bounds if each.key not in self._sizes])
        sizes = np.array([self._sizes[each.key] for each, _ in bounds])
        excess = np.array(
            [above * (-1 if each.keep else 1) / max(each.headroom, _LEAST_SCALE) for each, above in bounds]
        )
        urgent = (excess > -1) & np.array([not each.is_soft for each, _ in bounds], np.bool_)
        order, fits = np.lexsort((-excess, ~urgent)), np.zeros(len(bounds), np.bool_)
        room = max(LEAST_CLAUSES, CLAUSES_A_LINE * self.lines)
        fits[order] = np.cumsum(sizes[order]) - sizes[order] <= room * (_CROWDED if sizes.sum() > _CROWD * room else 1)
        left = (bounds[place] for place in np.flatnonzero(urgent & ~fits).tolist())
        self.waiting = sum(not each.is_met(round(above * RESOLUTION), 0) for each, above in left)
        return [bounds[place] for place in np.flatnonzero(fits).tolist()]

    def _measure(self, constraints: list[Constraint]) -> None:
        """The most clauses that each can have, if a group's baskets are like the others."""
        for view in dict.fromkeys(each.view for each in constraints):
            scan, chosen = self.scans[view], [each for each in constraints if each.view == view]
            names = list({term.names for each in chosen if each.total for term in each.total.terms})
            itemsets = named_sets(scan.baskets, names)
            clauses = dict(
                zip(names, (count_itemsets(scan.baskets, itemsets) * itemsets.lengths).tolist(), strict=True)
            )
            shares = dict(zip(scan.group_names, np.bincount(scan.groups) / len(scan.baskets), strict=False))
            for each in chosen:
                whole = sum(clauses[term.names] for term in each.total.terms) if each.total else 0
                self._sizes[each.key] = whole * shares.get(each.group_name, 0.0)
