"""How strongly one column goes with another."""

from functools import lru_cache

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, distinct, pair_keys

_UNITS = np.array([1000, 500, 100, 50, 10, 5, 2, 1, 0.5, 0.25, 0.1, 0.05])
"""What amounts are rounded to."""
_FEWEST_ROUND, _OFF_GRID = 4, 0.1


def share(marked: Mask) -> float:
    """0 if there is nothing to mark."""
    return np.count_nonzero(marked) / max(len(marked), 1)


def commonest(values: Floats) -> float:
    """NaN if there are none."""
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(found[counts.argmax()]) if len(found) else np.nan


@lru_cache(maxsize=16)
def shuffled(size: int) -> Ints:
    """The same permutation each time, to see what chance alone would give."""
    order = np.random.default_rng(0).permutation(size)
    order.flags.writeable = False
    return order


def chance_of_match(codes: Ints) -> float:
    """How often two values that are drawn at random are equal."""
    return float(((np.bincount(codes) / max(len(codes), 1)) ** 2).sum())


def equal_pairs(codes: Ints) -> tuple[Ints, Ints]:
    """Places with the same code, each paired with the next in a random order."""
    order = shuffled(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    paired = codes[order[1:]] == codes[order[:-1]]
    return order[:-1][paired], order[1:][paired]


def determination(causes: Ints, effects: Ints, fewest: int = 1) -> float:
    """Cohen's kappa for the effects of lines with equal causes: 1 if they always agree, 0 if only by chance.

    It is 0 too with under `fewest` pairs of such lines.
    """
    first, second = equal_pairs(causes)
    if len(first) < fewest or (chance := chance_of_match(effects)) == 1:
        return 0.0
    return (share(effects[first] == effects[second]) - chance) / (1 - chance)


def items_implying(baskets: Ints, items: Ints, marked: Mask) -> Ints:
    """The items that hardly occur outside the `marked` baskets, as wines outside those flagged `has wine`."""
    pairs = distinct(pair_keys(baskets, items))
    counts, inside = (np.bincount(pairs.astype(np.int32), each) for each in (None, marked[pairs >> 32]))
    return np.flatnonzero((inside >= 0.9 * counts) & (share(marked) ** (3 * inside - 2 * counts).clip(0) < 1e-3))


def round_unit(values: Floats) -> float:
    """The largest of which nearly all are multiples, or 0."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_ROUND:
        return 0
    return float(_UNITS[off_grid(values, _UNITS[:, None]).mean(axis=1) <= _OFF_GRID].max(initial=0))


def off_grid(values: Floats, unit: Floats | float) -> Mask:
    return np.abs(values - (values / unit).round() * unit) > 1e-6


def robust_weights(amounts: Floats, values: Floats, tolerance: float) -> Floats:
    """Iteratively reweighted least squares, so that a few typos do not matter."""
    trust = np.ones(len(values))
    for _ in range(12):
        weighted = amounts.T * trust
        weights = np.linalg.lstsq(weighted @ amounts, weighted @ values)[0]
        trust = 1 / np.maximum(np.abs(amounts @ weights - values), tolerance / 50)
    return np.asarray(weights, np.float64)


def rank_correlations(values: Floats, others: Floats) -> Floats:
    """Spearman's coefficient of `values` with each row of `others`."""
    if len(values) < 2:
        return np.zeros(len(others))
    own = _scores(values)
    return np.array([own @ _scores(other) for other in others])


def multiple_correlation(values: Floats, others: Floats) -> float:
    """How well the rows of `others` together predict `values`, by ranks. It is 0 if chance could do as well."""
    count, size = others.shape
    if size < 4 * count:
        return 0.0
    own, terms = _scores(values), np.array([_scores(other) for other in others]).T
    explained = float(own @ terms @ np.linalg.lstsq(terms, own)[0])
    beyond = explained - count / size
    return float(np.sqrt(beyond)) if beyond * size > 12 + 5 * np.sqrt(2 * count) else 0.0


def _scores(values: Floats) -> Floats:
    """Mid-ranks, centred and of length 1."""
    _, places, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[places] - len(values) / 2
    scores: Floats = ranks / (np.linalg.norm(ranks) or 1)
    return scores
