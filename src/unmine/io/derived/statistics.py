"""How strongly one column goes with another."""

from functools import lru_cache

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, distinct, pair_keys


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


def determination(causes: Ints, effects: Ints, fewest: int = 1) -> float:
    """Cohen's kappa for the effects of lines with equal causes: 1 if they always agree, 0 if only by chance.

    It is 0 too with under `fewest` pairs of such lines.
    """
    order = shuffled(len(causes))
    order = order[np.argsort(causes[order], kind="stable")]
    paired = causes[order[1:]] == causes[order[:-1]]
    if paired.sum() < fewest or (chance := chance_of_match(effects)) == 1:
        return 0.0
    return (share((effects[order[1:]] == effects[order[:-1]])[paired]) - chance) / (1 - chance)


def items_implying(baskets: Ints, items: Ints, marked: Mask) -> Ints:
    """The items that hardly occur outside the `marked` baskets, as wines outside those flagged `has wine`."""
    pairs = distinct(pair_keys(baskets, items))
    counts, inside = (np.bincount(pairs.astype(np.int32), each) for each in (None, marked[pairs >> 32]))
    return np.flatnonzero((inside >= 0.9 * counts) & (share(marked) ** (3 * inside - 2 * counts).clip(0) < 1e-3))


def rank_correlations(values: Floats, others: Floats) -> Floats:
    """Spearman's coefficient of `values` with each row of `others`."""
    if len(values) < 2:
        return np.zeros(len(others))
    own = _scores(values)
    return np.array([own @ _scores(other) for other in others])


def _scores(values: Floats) -> Floats:
    """Mid-ranks, centred and of length 1."""
    _, places, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[places] - len(values) / 2
    scores: Floats = ranks / (np.linalg.norm(ranks) or 1)
    return scores
