"""Lines that are no goods but follow from a basket's other lines, as tax and delivery do."""

from collections.abc import Sequence

import numpy as np

from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.measures import terms_of
from unmine.io.derived.significance import chance_of_correlation, significant
from unmine.io.derived.statistics import rank_correlations
from unmine.model.arrays import Floats, Mask

_MOST_CHARGES = 10
_FEWEST_LINES, _FEWEST_AMOUNTS = 16, 4
_DEPENDENT, _NEARLY_EXACT, _SIGMAS = 0.7, 0.92, 4
_SLIPS, _FEWEST_CROSSINGS = 0.02, 2


def common_items(lines: Excerpt) -> list[str]:
    """Any of them could be a charge."""
    counts = np.bincount(lines[ITEM].codes)
    codes = np.argsort(-counts, kind="stable")[:_MOST_CHARGES].tolist()
    return [lines[ITEM].distinct[code] for code in codes if counts[code] >= _FEWEST_LINES]


def crosses_limit(before: Floats, after: Floats, had: Mask, has: Mask) -> bool:
    """Whether baskets had something exactly when a sum was low, or high, and some are now on the wrong side."""
    if min(had.sum(), (~had).sum()) < _FEWEST_LINES or len(np.unique(before)) < _FEWEST_AMOUNTS:
        return False
    sign = 1 if np.median(before[had]) > np.median(before[~had]) else -1
    old, new = (sign * before).round(6), (sign * after).round(6)
    low, high = np.quantile(old[~had], 1 - _SLIPS, method="higher"), np.quantile(old[had], _SLIPS, method="lower")
    was, now = np.where(had, old <= low, old >= high), np.where(has, new <= low, new >= high)
    return bool(low < high and (now & ~was).sum() >= _FEWEST_CROSSINGS)


def priced_by_the_rest(lines: Excerpt, columns: Sequence[int]) -> dict[int, str]:
    """For each of these columns of numbers in which an item's amount goes with its basket's other lines, that item."""
    # A credit note's lines are all negative, which says nothing.
    terms = [np.abs(term.of(lines)) for term in terms_of(lines, columns) if len(term.factors) < 3]
    found: dict[int, str] = {}
    items = common_items(lines) if columns else []
    for item in items:
        own = lines[ITEM].where(item.__eq__)
        rest = np.array([lines.sums(term * ~own) for term in terms])
        for column in columns:
            amounts = np.abs(np.nan_to_num(lines.numbers(column)))
            values = lines.sums(amounts * own)
            at = np.flatnonzero((values != 0) & (rest[0] > 0))
            if (amounts_seen := len(np.unique(values[at]))) >= _FEWEST_AMOUNTS:
                # Goods have a few prices too, for trade and retail, whose baskets differ in size.
                least = _DEPENDENT if 2 * amounts_seen > len(at) else _NEARLY_EXACT
                by_sum = np.abs(rank_correlations(values[at], rest[:, at]))
                # A wholesaler buys more of everything. Then the other lines' mean tells more than their sum does.
                means = lines.sums(amounts * ~own)[at] / rest[0, at]
                least = max(least, _SIGMAS / np.sqrt(len(at)), *rank_correlations(values[at], means[None]))
                chances = (chance_of_correlation(values[at], sums, means) for sums in rest[by_sum >= least][:, at])
                if significant(min(chances, default=1), len(items) * len(terms)):
                    found.setdefault(column, item)
    return found
