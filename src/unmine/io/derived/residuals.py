"""Whether a rule may be trusted. It must give each cell back, or leave over only noise that the lines do not tell."""

from dataclasses import replace

import numpy as np

from unmine.io.derived.excerpt import Excerpt
from unmine.io.derived.formulas import Bands, Linear
from unmine.io.derived.measures import Stated, has_blank_factor
from unmine.io.derived.statistics import multiple_correlation, rank_correlations, round_unit, share, shuffled
from unmine.model.arrays import Floats, Ints, Mask

_SLIPS = 0.1
"""The share of cells that may be typos."""
_FEWEST = 8
_SIGMAS = 3.5
"""How far beyond chance a pattern must be, since many are tried."""
_TREND, _APART = 0.3, 0.6
"""A rank correlation that is no noise, and how well a measure must tell two kinds of basket apart (Somers' D)."""
_ROUNDINGS = 5
_MISS, _ZERO = -1, -2


def spells_back(lines: Excerpt, column: int) -> bool:
    """Whether writing the column's own numbers gives its own text."""
    style, cells = lines.style(column), lines[column]
    numbers = cells.where(lambda text: any(map(str.isdigit, text))) & (lines.numbers(column) != 0)
    wrong = cells.where(lambda text: np.isnan(value := style.read(text)) or style.spell(value, text) != text)
    return len(np.unique(lines.basket[numbers & wrong])) <= max(2, _SLIPS * len(np.unique(lines.basket[numbers])))


def fits_lines(rule: Linear, lines: Excerpt, column: int) -> bool:
    """Whether a rule gives back a number that differs among a basket's lines. Shares of rounded amounts are let off."""
    errors = np.abs(rule.straights[0][0] * rule.measure.of(lines) - lines.numbers(column))
    misses = errors[~np.isnan(errors)] > 2 * lines.style(column).tolerance
    return misses.sum() < _FEWEST or share(misses) <= _SLIPS or rule.measure.name == "share"


def trusted(rule: Linear | Bands | None, lines: Excerpt, column: int, totals: Floats) -> Linear | Bands | None:
    """The rule for a basket's number, unless what it leaves open follows a pattern. `totals` are sums over lines."""
    if rule is None:
        return None
    values = Stated(column).of(lines)[lines.firsts]
    if isinstance(rule, Bands):
        usual = rule.of(lines)[lines.firsts]
        odd = usual != lines[column].texts[lines.stated(column)]
        # Exceptions that gather at one end of a band mean that the true bands are those of something else.
        bands = (usual == text for text in rule.texts)
        blurred = any(
            _tells_apart(totals[:, at], odd[at]) or _has_trend(values[at], totals[:, at], _TREND) for at in bands
        )
        return None if blurred or _has_trend(values[odd], totals[:, odd], _TREND) else rule
    levels, style = rule.measure.of(lines)[lines.firsts], lines.style(column)
    kinds, clear = _kinds(rule, levels, values, style.tolerance)
    known = ~has_blank_factor(rule.measure, lines)[lines.firsts]
    if share(known) < 1 - 2 * _SLIPS:  # So many blanks are zeros.
        known[:] = True
    clear &= known
    # A cap or a minimum puts a basket on another straight line when it shrinks.
    if any(_tells_apart(totals[:, clear], kinds[clear] == kind) for kind in np.unique(kinds[clear]).tolist()):
        return None
    missed = (kinds == _MISS) & (levels != 0) & known
    values, levels, slips = values[missed], levels[missed], share(missed[kinds != _ZERO]) <= _SLIPS
    for each in (rule, replace(rule, keeps_offset=not rule.keeps_offset)):
        own = values - each.slope * levels if each.keeps_offset else values / levels
        others = each.carried_over(values, levels, levels[shuffled(len(levels))]).round(min(style.most, 6))
        rounded = len(np.unique(values)) >= _FEWEST and round_unit(np.unique(values)) > round_unit(others)
        # Taxes that are rounded line by line are a few cents off, in either direction.
        slack = _ROUNDINGS * style.tolerance * bool(style.most) / (1 if each.keeps_offset else np.abs(levels))
        if not rounded and (slips or _is_noise(own, slack, totals[:, missed])):
            return each
    return None


def _is_noise(own: Floats, slack: Floats | float, totals: Floats) -> bool:
    """Whether the lines tell neither a basket's own ratio or offset, nor how far that is from the usual one."""
    gaps = own - np.median(own)
    gaps[np.abs(gaps) <= slack] = 0
    return not (_has_trend(gaps, totals, _TREND) or _has_trend(np.abs(gaps), totals, _TREND))


def _kinds(rule: Linear, levels: Floats, values: Floats, tolerance: float) -> tuple[Ints, Mask]:
    """The straight line that each basket is on, and whether it is on no other."""
    slopes, offsets = np.array(rule.straights, np.float64).T
    errors = np.abs(slopes[:, None] * levels + offsets[:, None] - values)
    hits, crowded = errors <= tolerance, (errors <= 3 * tolerance).sum(axis=0) > 1
    for each in hits:
        # Straight lines that lie side by side cover any value near them, and so reproduce none.
        each &= share(crowded[each]) <= 0.5
    kinds = np.where(hits.any(axis=0), hits.argmax(axis=0), np.where(values == 0, _ZERO, _MISS))
    return kinds, hits.sum(axis=0) < 2


def _has_trend(values: Floats, totals: Floats, least: float) -> bool:
    if len(values) < _FEWEST:
        return False
    strength = np.abs(rank_correlations(values.round(6), totals)).max()
    alone = strength >= least and strength * np.sqrt(len(values)) >= _SIGMAS
    usual = np.unique(values.round(6), return_counts=True)[1].max()
    return bool(alone or (len(values) - usual >= _FEWEST and multiple_correlation(values.round(6), totals) >= least))


def _tells_apart(totals: Floats, marked: Mask) -> bool:
    """A rare kind of basket cannot correlate strongly with anything, so less is asked of it."""
    return _has_trend(marked.astype(np.float64), totals, _APART * np.sqrt(3 * share(marked) * share(~marked)))
