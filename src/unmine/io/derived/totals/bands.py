"""Fitting a column that has one of a few values: a band of a total, or a flag for some items."""

import numpy as np

from unmine.io.derived.excerpt import ITEM, Cells
from unmine.io.derived.formulas import Bands, fit_bands
from unmine.io.derived.measures import Term, Window
from unmine.io.derived.places import PADDING
from unmine.io.derived.statistics import items_implying, rank_correlations, share
from unmine.io.derived.totals.levels import BEST, EXACT, RELATED, Levels


def find_bands(levels: Levels, column: int) -> Bands | None:
    """The bands that give back most of the column's cells, if any fit."""
    cells = levels.lines[column].take(levels.lines.stated(column))
    if not 1 < len(cells.distinct) <= len(cells.texts) // 4:
        return None
    measures = [*levels.derived, *(each for each in levels.measures if each.name in ("total", "size"))]
    # A band in the middle has no correlation, but the two commonest values alone have.
    second, top = np.argsort(np.bincount(cells.codes))[-2:]
    commonest, either = cells.codes == top, np.flatnonzero(np.isin(cells.codes, [top, second]))
    table = np.array([levels.of(measure)[either] for measure in measures])
    strengths = np.abs(rank_correlations(commonest[either].astype(np.float64), table))
    closest = [measures[each] for each in np.argsort(-strengths, kind="stable")[:BEST] if strengths[each] > RELATED]
    found = filter(None, [*(fit_bands(each, levels.of(each), cells) for each in closest), _find_flag(levels, cells)])
    firsts = levels.lines.firsts
    return max(found, key=lambda bands: share(bands.of(levels.lines)[firsts] == cells.texts), default=None)


def _find_flag(levels: Levels, cells: Cells) -> Bands | None:
    """Yes or no, by whether the basket has one of some items."""
    lines, texts = levels.lines, [cells.distinct[code] for code in np.argsort(-np.bincount(cells.codes))[:2]]
    no, yes = sorted(texts, key=lambda text: not PADDING.fullmatch(text))
    if not PADDING.fullmatch(no) or PADDING.fullmatch(yes) or share(np.isin(cells.texts, texts)) < EXACT:
        return None
    items = items_implying(lines.basket, lines[ITEM].codes, cells.texts == yes)
    measure = Window("total", Term((), {lines[ITEM].distinct[item]: 1 for item in items.tolist()}, otherwise=0))
    explained = share(levels.of(measure)[cells.texts == yes] > 0)
    return Bands(measure, (1,), (no, yes)) if explained >= EXACT else None
