"""The measures that a basket's column could follow from. A measure's *level* is its value in one basket."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.measures import Distinct, Factor, Measure, Stated, Term, Window, terms_of
from unmine.io.derived.statistics import rank_correlations
from unmine.model.arrays import Floats, Ints

EXACT, ROUGH = 0.9, 0.6
"""The share of baskets that a formula must explain at first, and when no column is left that it explains so well."""
RELATED = 0.3
"""A weaker rank correlation is not looked into."""
DEPENDENT = 0.5
"""With a stronger rank correlation, a column that no formula explains cannot be released."""
BEST = 4
"""The measures, most correlated first, to which straight lines are fitted."""
_MOST_PARTS = 6
SMALL = 20


class Levels:
    """The levels of each measure in a sample, each worked out once."""

    def __init__(self, lines: Excerpt, own: Sequence[int]) -> None:
        """`own` are the columns whose cells belong to their lines."""
        self.lines, self.own = lines, own
        self.terms = terms_of(lines, [column for column in own if lines.style(column).numeric])
        self._levels: dict[Measure, Floats] = {}
        self.settled: list[Stated] = []
        """The basket's columns that have been looked into so far. A later one may be made up of them."""
        self.derived: list[Stated] = []
        """Those of them that have a rule."""

    @cached_property
    def measures(self) -> list[Measure]:
        simple = [term for term in self.terms[1:] if len(term.factors) < 3]
        times = [Term((Factor(column),)) for column in self.own if self.lines.is_time(column)]
        return [
            *(Window("total", term) for term in self.terms),
            *map(Distinct, (ITEM, *self.own)),
            *(Window(name, term) for name in ("mean", "maximum", "minimum") for term in simple),
            *(Window("span", term) for term in times),
            Window("share"),
        ]

    def of(self, measure: Measure) -> Floats:
        """A measure's value in each basket."""
        if measure not in self._levels:
            self._levels[measure] = measure.of(self.lines)[self.lines.firsts]
        return self._levels[measure]

    @cached_property
    def totals(self) -> Floats:
        """The plain sums over each basket's lines."""
        sums = zip(self.terms, self.measures, strict=False)
        return np.array([self.of(measure) for term, measure in sums if len(term.factors) < 3])

    def is_count(self, column: int) -> bool:
        """Small whole numbers are within a half of many straight lines by chance, so more is asked of their formula."""
        return not self.lines.style(column).most and bool(np.abs(self.of(Stated(column))).mean() < SMALL)

    def nonzero(self, column: int) -> tuple[Floats, Ints]:
        """The column's numbers that are not zero, and their baskets."""
        values = self.of(Stated(column))
        return values[values != 0], np.flatnonzero(values)

    def _correlations(self, column: int, measures: Sequence[Measure]) -> Floats:
        values, at = self.nonzero(column)
        return rank_correlations(values, np.array([self.of(measure)[at] for measure in measures]))

    def related(self, column: int) -> list[Measure]:
        """The measures that go with the column, closest first."""
        measures = [*self.measures, *self.derived]
        strengths = np.abs(self._correlations(column, measures)).round(3)
        least = max(RELATED, min(0.8, 2.5 / np.sqrt(len(self.nonzero(column)[0]) + 1)))
        return [measures[each] for each in np.argsort(-strengths, kind="stable")[:BEST] if strengths[each] >= least]

    def parts(self, column: int) -> list[Measure]:
        """What could be added to a total or taken off it: the basket's other amounts, and the lines' own."""
        size = np.abs(self.of(Stated(column))).mean()
        sums = [Window("total", term) for term in self.terms if len(term.factors) == 1]
        amounts: list[Measure] = [*reversed(self.settled), *sums]
        parts = [part for part in amounts if 0 < np.abs(self.of(part)).mean() < size]
        decimal = [part for part in parts if (self.of(part).round(6) % 1).any()]
        return sorted(parts, key=lambda part: part not in decimal)[:_MOST_PARTS]
