"""FHSAR (Weng et al., 2008): edit the short rows in which one item serves many secret rules."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from unmine.methods.published.greedy.shuffle import Shuffle
from unmine.methods.published.greedy.tournament import Tournament, set_key, tournament
from unmine.model.arrays import Floats, Ints, Mask, Sets, distinct
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.model.thresholds import small_ratio
from unmine.patterns.counting import holders
from unmine.runtime.kernels import helper, int64, kernel


class _RuleSides(NamedTuple):
    """Side `2 * i` is all of rule `i`, and side `2 * i + 1` its left. Items are places in the shuffle."""

    item_ptr: Ints
    items: Ints
    row_ptr: Ints
    rows: Ints
    """The rows that held each side at first."""
    counts: Ints


class _RuleTargets(NamedTuple):
    """A rule is exposed while its count is over `limit` and its confidence reaches the fraction."""

    limit: Ints
    numerator: Ints
    denominator: Ints
    exposed: Mask


class _SecretRows(NamedTuple):
    """The rows that hold a secret, shuffled."""

    side_ptr: Ints
    sides: Ints
    """The sides that each row held at first. One that it has lost is stored as `~side`."""
    lengths: Ints
    victims: Ints
    """The item that each row would lose next."""
    tally: Ints
    """Scratch space: a zero for each item."""
    logarithm: Floats
    """A stand-in for log2(m) that has no rounding error: it rises with m, and by exactly 1 when m doubles.

    Rows are compared by it because `m / 2 ** length` would underflow in a long row.
    """


def fhsar(problem: Problem, *, as_published: bool = False) -> Edits:
    """Hide rules by removing the item that most of them share, from short rows first.

    FHSAR, of Weng et al. (2008). A row weighs m / 2 ** (length - 1), where m is the most exposed secrets in it that
    share one item. That item leaves the heaviest row, and the rows are weighed again, until every rule fails a
    threshold.

    Parameters
    ----------
    problem
        The baskets, and the rules to hide in them.
    as_published
        Break ties by the data's order, and not by a seeded shuffle.
    """
    targets, shuffle = problem.targets, Shuffle.of(problem, as_published)
    sides = Sets.of(side for each in targets for side in (each.pattern.items, each.pattern.antecedent))
    rows = shuffle.rows(distinct(holders(problem.baskets, sides.take(np.arange(0, len(sides), 2))).indices))
    contents = problem.baskets.take(rows)
    held = holders(contents, sides)
    by_row = held.transposed(len(rows))
    counts = np.array([(each.count, each.antecedent_count) for each in targets], np.int64).ravel()
    ratios = np.array([small_ratio(each.confidence or Fraction(0)) for each in targets], np.int64).reshape(-1, 2)
    limits = np.array([each.limit for each in targets], np.int64)
    mantissa, exponent = np.frexp(np.arange(len(targets) + 1.0))
    victims, tally = np.empty(len(rows), np.int64), np.zeros(len(shuffle.item_places), np.int64)
    picks = np.empty((len(held.indices), 2), np.int64)
    size = _hide(
        _RuleSides(sides.indptr, shuffle.item_places[sides.indices], held.indptr, held.indices, counts),
        _RuleTargets(limits, ratios[:, 0].copy(), ratios[:, 1].copy(), np.zeros(len(targets), np.bool_)),
        _SecretRows(by_row.indptr, by_row.indices, contents.lengths, victims, tally, exponent + mantissa),
        tournament(len(rows)),
        picks,
    )
    return Edits(np.column_stack([rows[picks[:size, 0]], np.argsort(shuffle.item_places)[picks[:size, 1]]]))


@kernel
def _hide(sides: _RuleSides, rules: _RuleTargets, rows: _SecretRows, queue: Tournament, picks: Ints) -> int:
    """Returns the number of removals. Each costs its row a secret, so they fit in `picks`."""
    for rule in range(len(rules.limit)):
        _review(sides, rules, rows, queue, rule)
    size = 0
    while queue.keys[queue.winners[1]] < np.inf:
        row = queue.winners[1]
        victim = rows.victims[row]
        picks[size, 0], picks[size, 1] = row, victim
        size += 1
        rows.lengths[row] -= 1
        for entry in range(rows.side_ptr[row], rows.side_ptr[row + 1]):
            side = rows.sides[entry]
            if side >= 0 and _holds(sides, side, victim):
                sides.counts[side] -= 1
                rows.sides[entry] = ~side
        for entry in range(rows.side_ptr[row], rows.side_ptr[row + 1]):
            if rows.sides[entry] < 0:
                _review(sides, rules, rows, queue, int64(~rows.sides[entry] >> 1))
        _weigh(sides, rules, rows, queue, row)
    return size


@helper
def _holds(sides: _RuleSides, side: int, item: int) -> bool:
    entry, end = sides.item_ptr[side], sides.item_ptr[side + 1]
    while entry < end and sides.items[entry] != item:
        entry += 1
    return bool(entry < end)


@helper
def _review(sides: _RuleSides, rules: _RuleTargets, rows: _SecretRows, queue: Tournament, rule: int) -> None:
    """Reweigh a rule's rows if it has just been hidden, or revived by a fall in its left side's count."""
    count, left = sides.counts[2 * rule], sides.counts[2 * rule + 1]
    exposed = count > rules.limit[rule] and count * rules.denominator[rule] >= rules.numerator[rule] * left
    if exposed != rules.exposed[rule]:
        rules.exposed[rule] = exposed
        for entry in range(sides.row_ptr[2 * rule], sides.row_ptr[2 * rule + 1]):
            _weigh(sides, rules, rows, queue, int64(sides.rows[entry]))


@helper
def _weigh(sides: _RuleSides, rules: _RuleTargets, rows: _SecretRows, queue: Tournament, row: int) -> None:
    """Find the item that most of the row's exposed rules share. The second pass clears the tally."""
    most, victim = 0, -1
    for change in (1, -1):
        for entry in range(rows.side_ptr[row], rows.side_ptr[row + 1]):
            side = rows.sides[entry]
            if side < 0 or side & 1 or not rules.exposed[side >> 1]:
                continue
            for place in range(sides.item_ptr[side], sides.item_ptr[side + 1]):
                item = sides.items[place]
                rows.tally[item] += change
                if rows.tally[item] > most or (rows.tally[item] == most and item < victim):
                    most, victim = rows.tally[item], item
    rows.victims[row] = victim
    set_key(queue, row, rows.lengths[row] - rows.logarithm[most] if most else np.inf)
