"""Columns that are a function of a measure of the lines: straight lines, or bands."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmine.io.derived.excerpt import Cells, Change, Excerpt, Texts
from unmine.io.derived.measures import Measure, Stated, has_blank_factor
from unmine.io.derived.statistics import commonest, share, shuffled
from unmine.model.arrays import Floats

Straight = tuple[float, float]
"""A slope and an offset."""
_TRIED = 40
"""Points through which straight lines are tried."""
_MOST_STRAIGHTS = 12
_FEWEST_POINTS = 3
_CHANCE = 0.35
"""Straight lines that fit more than this share of shuffled values explain nothing."""
_MOST_BANDS = 12
_STRAYS = 0.03
"""The share of a band's baskets, at each end, that may be slips."""
_LEAST = 1e-6
_SURPRISE = 12
"""Bands must be e to this power less likely than chance, since many columns and measures are tried."""
FEWEST_LEVELS = 4
"""With fewer values of a measure, baskets come in a few types, and any column seems to follow from it."""


@dataclass(frozen=True)
class Linear:
    """`slope * measure + offset`, by one of a few straight lines, such as one for each rate of tax.

    A cell that is on none of them keeps its own ratio to the measure, or its own offset.
    """

    measure: Measure
    straights: tuple[Straight, ...] = ((1, 0),)
    keeps_offset: bool = False

    @property
    def slope(self) -> float:
        return next((slope for slope, _ in self.straights if slope), 1)

    def carried_over(self, values: Floats, old: Floats, new: Floats) -> Floats:
        """What values that are on no straight line become, when their measure goes from `old` to `new`."""
        shifted = values + self.slope * (new - old)
        # A mistyped cell's offset can be more than is left.
        by_ratio = (old != 0) & ((not self.keeps_offset) | (shifted * values < 0))
        return np.divide(values * new, old, out=shifted, where=by_ratio)

    def apply(self, column: int, change: Change) -> Cells:
        before, after = change.before, change.after
        cells, values, style = after[column], after.numbers(column), after.style(column)
        was = self.measure.of(before)
        old, new = was[change.origins], self.measure.of(after)
        slope, wanted = self.slope, self.carried_over(values, old, new)
        # What such a basket's cell has beyond its measure is the line with the blank, and stays or goes with that.
        had, has = has_blank_factor(self.measure, before)[change.origins], has_blank_factor(self.measure, after)
        partial = had & ~np.isnan(values)
        wanted[partial] = np.where(has, values + slope * (new - old), slope * new)[partial]
        wanted[values == 0] = 0
        for each, offset in reversed(self.straights):
            wanted = np.where(np.abs(each * old + offset - values) <= style.tolerance, each * new + offset, wanted)
        wanted = np.where(np.isnan(old), slope * new, wanted)
        lines = np.flatnonzero(~np.isnan(wanted) & (~np.isclose(old, new, rtol=1e-12, atol=1e-9) | (had & ~has)))
        cells = cells.put(lines, Cells.of(list(map(style.spell, wanted[lines].tolist(), cells.texts[lines]))))
        # A time since the last line has no value on the first. The line that is now first takes that one's cell.
        return cells.put(np.flatnonzero(np.isnan(new)), before[column].take(np.flatnonzero(np.isnan(was))))


def fit_straights(measure: Floats, values: Floats, tolerance: float) -> tuple[tuple[Straight, ...], float]:
    """A few straight lines through most points, by RANSAC, and the share that they explain of those that vary."""
    slopes, offsets = _candidates(measure, values, tolerance)
    hits = np.abs(slopes[:, None] * measure + offsets[:, None] - values) <= tolerance
    left, fixed = np.ones(len(values), np.bool_), np.zeros(len(values), np.bool_)
    chosen: list[int] = []
    while len(chosen) < _MOST_STRAIGHTS and left.any():
        best = int((hits & left).sum(axis=1).argmax())
        points = hits[best] & left
        free = bool(offsets[best]) and slopes[best] not in (0, 1)
        if len(np.unique(measure[points])) < _FEWEST_POINTS + free + bool(chosen and free):
            break
        if slopes[best]:
            slope, offset = _refined((slopes[best], offsets[best]), measure[left], values[left], tolerance)
            slopes[best], offsets[best] = slope, offset
            points = left & (np.abs(slope * measure + offset - values) <= tolerance)
        chosen.append(best)
        left &= ~points
        fixed |= points & (slopes[best] == 0)
    sloped = [each for each in chosen if slopes[each]]
    others = measure[shuffled(len(measure))]
    chance = (np.abs(slopes[sloped, None] * others + offsets[sloped, None] - values) <= tolerance).any(axis=0)
    # Lines that each have their own slope and offset are tangents to a curve.
    shifted = [slopes[each] for each in sloped if offsets[each]]
    if (
        not sloped
        or len(set(shifted)) > max(2, len(shifted) // 2)
        or share((chance & (others != measure))[~fixed]) > _CHANCE
    ):
        return (), 0.0
    return tuple(zip(slopes[chosen].tolist(), offsets[chosen].tolist(), strict=True)), share(~left[~fixed])


def _refined(straight: Straight, measure: Floats, values: Floats, tolerance: float) -> Straight:
    """A least-squares fit to the points near a straight line, if clearly more are on that. Not every rate is round."""
    errors = np.abs(straight[0] * measure + straight[1] - values)
    near = errors <= 3 * tolerance
    if near.sum() < _TRIED or share(errors[near] <= tolerance) > 1 - _STRAYS:
        return straight
    slope, offset = np.linalg.lstsq(np.column_stack([measure, np.ones(len(measure))])[near], values[near])[0].tolist()
    exact = share(np.abs(slope * measure + offset - values)[near] <= tolerance)
    return (slope, offset) if exact > max(0.9, share(errors[near] <= tolerance) + _STRAYS) else straight


def _candidates(measure: Floats, values: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Simplest first: ratios, ratios that are rounded down, offsets, constants, and lines through two points."""
    usable = np.flatnonzero(measure)
    picks = usable[shuffled(len(usable))[:_TRIED]]
    x, y = measure[picks], values[picks]
    ratios = _shortest(y / x, tolerance / np.abs(x))
    floors = _shortest((y + tolerance) / x, tolerance / np.abs(x))
    one, other = (each.ravel() for each in np.meshgrid(np.arange(len(x)), np.arange(min(len(x), 4))))
    one, other = one[x[one] != x[other]], other[x[one] != x[other]]
    run = x[one] - x[other]
    slopes = _shortest((y[one] - y[other]) / run, 2 * tolerance / np.abs(run))
    usual = commonest(np.append(slopes[slopes != 0], 1))
    kinds = [
        (ratios, 0 * x),
        (floors, 0 * x - tolerance + 2e-9),
        (1 + 0 * x, (y - x).round(6)),
        (0 * x, y),
        (y / x, 0 * x),
        (usual + 0 * x, _shortest(y - usual * x, tolerance)),
        (slopes, _shortest(y[one] - slopes * x[one], tolerance)),
    ]
    return np.concatenate([[1.0], *(kind[0] for kind in kinds)]), np.concatenate([[0.0], *(kind[1] for kind in kinds)])


def _shortest(values: Floats, slack: Floats | float) -> Floats:
    """Each value with the fewest decimals that its slack allows, since people choose round rates."""
    found = values
    for decimals in range(6, -1, -1):
        found = np.where(np.abs(values.round(decimals) - values) <= slack, values.round(decimals), found)
    return found


@dataclass(frozen=True)
class Bands:
    """A value for each range of a measure, such as free delivery from 50. A cell that was an exception stays one."""

    measure: Measure
    edges: tuple[float, ...]
    """Where each band but the first starts."""
    texts: tuple[str, ...]

    def of(self, lines: Excerpt) -> Texts:
        """What each line's cell would be."""
        return np.array(self.texts, object)[np.searchsorted(self.edges, self.measure.of(lines).round(6), "right")]

    def apply(self, column: int, change: Change) -> Cells:
        cells, old, new = change.after[column], self.of(change.before), self.of(change.after)
        lines = np.flatnonzero((cells.texts == old[change.origins]) & (cells.texts != new))
        return cells.put(lines, Cells.of(new[lines].tolist()))


def fit_bands(measure: Measure, levels: Floats, cells: Cells) -> Bands | None:
    """If most baskets have one of a few values, whose ranges of `levels` do not overlap."""
    counts, levels = np.bincount(cells.codes), levels.round(6)
    bands: list[tuple[float, float, int]] = []
    for code in np.argsort(-counts, kind="stable")[:_MOST_BANDS].tolist():
        own = np.sort(levels[cells.codes == code])
        low, high = own[int(_STRAYS * len(own))], own[-1 - int(_STRAYS * len(own))]
        if len(own) >= _FEWEST_POINTS and all(high < start or end < low for start, end, _ in bands):
            bands.append((low, high, code))
    bands.sort()
    sizes = [int(counts[code]) for *_, code in bands]
    surprise = math.lgamma(sum(sizes) + 1) - sum(math.lgamma(size + 1) for size in sizes) - math.lgamma(len(sizes) + 1)
    varied = isinstance(measure, Stated) or len(np.unique(levels)) >= FEWEST_LEVELS
    if surprise < _SURPRISE or 3 * sum(sizes) < len(levels) or not varied:
        return None

    members = {code: levels[cells.codes == code] for *_, code in bands}
    edges = tuple(_edge(members[upper[2]], lower[1], members[lower[2]]) for lower, upper in pairwise(bands))
    return Bands(measure, edges, tuple(cells.distinct[code] for *_, code in bands))


def _edge(band: Floats, above: float, levels: Floats) -> float:
    """The roundest number between the start of a band and the next of the lower band's `levels`."""
    start = float(band[band > above].min())
    below = levels[levels < start].max()
    if not levels[levels < start].any():  # None or some: a fee that shrinks is still a fee.
        return _LEAST
    return next((edge for unit in (100, 50, 25, 10, 5, 1) if (edge := start // unit * unit) > below), start)
