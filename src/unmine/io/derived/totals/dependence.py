"""Whether a column that no formula explains goes with its basket's lines all the same."""

import re

import numpy as np

from unmine.io.derived.excerpt import ITEM
from unmine.io.derived.formulas import FEWEST_LEVELS
from unmine.io.derived.measures import Stated
from unmine.io.derived.places import PADDING
from unmine.io.derived.significance import chance_of_agreement, significant
from unmine.io.derived.statistics import determination, rank_correlations
from unmine.io.derived.totals.levels import DEPENDENT, EXACT, RELATED, SMALL, Levels

SUMMARY_NAME = re.compile(r"total|size|count(?!r|y)|sum\b|items|item\(s\)|lines|length|^n$", re.IGNORECASE)
_SIGMAS = 3.3


def is_dependent(levels: Levels, column: int, name: str) -> bool:
    """Whether its values, or those that are not zero, go with the lines more than chance explains."""
    values, table = levels.of(Stated(column)), np.array([levels.of(each) for each in levels.measures])
    for at in (np.flatnonzero(values), np.arange(len(values))):
        strength = np.abs(rank_correlations(values[at], table[:, at])).max()
        clues = strength >= DEPENDENT, strength * np.sqrt(len(at)) >= _SIGMAS, bool(SUMMARY_NAME.search(name))
        if strength >= RELATED and sum(map(bool, clues)) >= 2:
            return True
    texts = (each for each in levels.own if not levels.lines.style(each).numeric)
    return is_determined(levels, column) or any(_is_told_by(levels, column, each) for each in (ITEM, *texts))


def is_determined(levels: Levels, column: int) -> bool:
    """Whether baskets with the same sum have the same value, however it is worked out from that."""
    cells = levels.lines[column].take(levels.lines.stated(column))
    at = np.flatnonzero(~cells.where(PADDING.fullmatch))
    varied = len(at) - np.bincount(cells.codes[at]).max(initial=0) >= SMALL
    for level in levels.totals[:, at] if varied else ():
        sums = np.unique(level.round(6), return_inverse=True)[1]
        # Repeats of a few standing orders agree in everything.
        if (
            (np.bincount(sums) > 1).sum() > FEWEST_LEVELS
            and determination(sums, cells.codes[at], SMALL) >= EXACT
            and significant(chance_of_agreement(sums, cells.codes[at]), len(levels.totals))
        ):
            return True
    return False


def _is_told_by(levels: Levels, column: int, source: int) -> bool:
    """Whether an amount can be predicted from its lines' texts in `source`: a mean price by items, or a grade."""
    lines, (values, at), count = levels.lines, levels.nonzero(column), len(levels.lines[source].distinct)
    if not lines.style(column).most or len(np.unique(values)) < FEWEST_LEVELS or 2.5 * count > len(at):
        return False
    held = np.zeros((len(lines.counts), count))
    np.add.at(held, (lines.basket, lines[source].codes), 1)
    ranks = np.searchsorted(np.sort(values), values).astype(np.float64)
    for shares in (held[at], held[at] / lines.counts[at, None]):
        terms = np.column_stack([shares, np.ones(len(at))])
        errors = ranks - terms @ np.linalg.lstsq(terms, ranks)[0]
        if errors @ errors / (len(at) - count - 1) < DEPENDENT * ranks.var():
            return True
    return False
