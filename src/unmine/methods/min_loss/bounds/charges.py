"""The kernels of the relaxation."""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Words
from unmine.runtime.kernels import ONE, ZERO, helper, kernel, lowest_bit

_UNLIKELY = 0.02
"""A secret that takes a smaller share of a pattern's spare count is left out."""
_SPAN, _PRECISION = 100.0, 0.03
"""Of the bisection for a secret's level, as logarithms."""


class Holds(NamedTuple):
    """Each secret's kinds of row, one secret after another, and padded to whole words."""

    first_word: Ints
    needs: Ints
    kind: Ints
    copies: Ints
    bits: Words
    """For each slot, the holds that have its item."""
    victims: Ints
    """By slot and secret: which of its victims the item is, or -1."""


class Patterns(NamedTuple):
    indptr: Ints
    slots: Ints
    spare: Ints
    worth: Floats
    work: Ints
    """What each took, if it was charged anything."""


class Terms(NamedTuple):
    """The mixed choice of victims, and scratch space for the holds in which it hits one pattern."""

    shares: Floats
    """By victim and hold. The last row is scratch space."""
    totals: Floats
    """By secret and victim, over all its holds."""
    hold: Ints
    hit: Floats
    first: Ints
    """Where each secret's terms start."""
    common: Ints
    """By secret: how many of its victims the pattern has, and then those."""
    chief: Ints
    """For each kind of row, its term that is hit most, or -1. A row that loses several victims is hit only once."""

    @staticmethod
    def room_for(holds: Holds, longest: int) -> "Terms":
        size, secrets = len(holds.kind), len(holds.needs)
        floats = np.zeros((longest + 1, size)), np.zeros((secrets, longest))
        places = np.zeros(secrets + 1, np.int64), np.zeros((secrets, longest + 1), np.int64)
        return Terms(*floats, np.zeros(size, np.int64), np.zeros(size), *places, np.full(size + 1, -1))


@kernel
def share_out(holds: Holds, costs: Floats, terms: Terms) -> None:
    """Share each secret's need among its holds and victims, at odds that fall as the eighth power of their costs."""
    shares, odds = terms.shares, terms.shares[-1]
    for secret in range(len(holds.needs)):
        start, end = 64 * holds.first_word[secret], 64 * holds.first_word[secret + 1]
        for hold in range(start, end):
            odds[hold] = 0.0
            for victim in range(len(costs)):
                shares[victim, hold] = (1 / costs[victim, hold]) ** 8
                odds[hold] += shares[victim, hold]
        level, step = 1.0, _SPAN
        while step > _PRECISION:
            total = 0.0
            for hold in range(start, end):
                total += holds.copies[hold] * odds[hold] / (odds[hold] + level)
            step /= 2
            level *= np.exp(step if total > holds.needs[secret] else -step)
        for victim in range(len(costs)):
            total = 0.0
            for hold in range(start, end):
                shares[victim, hold] /= odds[hold] + level
                total += shares[victim, hold] * holds.copies[hold]
            terms.totals[secret, victim] = total


@helper
def _exposure(holds: Holds, slots: Ints, secret: int, terms: Terms) -> float:
    """Note the victims that the pattern has, and return how many rows lose them."""
    count, total = 0, 0.0
    for slot in slots:
        victim = holds.victims[slot, secret]
        if victim >= 0:
            count += 1
            terms.common[secret, count] = victim
            total += terms.totals[secret, victim]
    terms.common[secret, 0] = count
    return total


@helper
def _gather(holds: Holds, slots: Ints, secret: int, terms: Terms, size: int) -> int:
    """List the secret's terms from `size` on, and return where they end."""
    victims = terms.common[secret, 1 : 1 + terms.common[secret, 0]]
    for word in range(holds.first_word[secret], holds.first_word[secret + 1]):
        bits = ~ZERO
        for slot in slots:
            bits &= holds.bits[slot, word]
        while bits != ZERO:
            hold, hit = 64 * word + lowest_bit(bits), 0.0
            for victim in victims:
                hit += terms.shares[victim, hold]
            terms.hold[size], terms.hit[size] = hold, hit
            size += 1
            bits &= bits - ONE
    return size


@helper
def _above(holds: Holds, terms: Terms, start: int, end: int, level: float) -> tuple[float, int]:
    """The hits and the rows of those terms that are hit more often than `level`."""
    hits, rows = 0.0, 0
    for term in range(start, end):
        copies = holds.copies[terms.hold[term]] * (terms.hit[term] > level)
        hits += terms.hit[term] * copies
        rows += copies
    return hits, rows


@helper
def _keep_chiefs(holds: Holds, terms: Terms, size: int) -> None:
    """Negate the hit of every other term of the same kind of row."""
    for term in range(size):
        kind = holds.kind[terms.hold[term]]
        lesser = terms.chief[kind]
        if lesser < 0 or terms.hit[term] > terms.hit[lesser]:
            terms.chief[kind] = term
        else:
            lesser = term
        if lesser >= 0:
            terms.hit[lesser] = -terms.hit[lesser]
    for term in range(size):
        terms.chief[holds.kind[terms.hold[term]]] = -1


@kernel
def charge(
    holds: Holds, patterns: Patterns, pattern: int, end: int, work: int, terms: Terms, costs: Floats, constant: Floats
) -> int:
    """Add the patterns up to `end` to the costs and the constant. Returns the first for which no `work` was left.

    A pattern takes the better of two choices of rows: those of one secret, of which only its need can be hit, or the
    most hit of all the secrets'.
    """
    secrets = len(holds.needs)
    while pattern < end and work > 0:
        slots, spare = patterns.slots[patterns.indptr[pattern] : patterns.indptr[pattern + 1]], patterns.spare[pattern]
        lost, most, level, only, size, before = 0.0, 0, -np.inf, -1, 0, work
        for secret in range(secrets):
            if _exposure(holds, slots, secret, terms) > _UNLIKELY * spare:
                size = _gather(holds, slots, secret, terms, size)
                work -= size - terms.first[secret] + holds.first_word[secret + 1] - holds.first_word[secret]
                hits, rows = _above(holds, terms, terms.first[secret], size, -np.inf)
                rows = min(rows, holds.needs[secret])
                if rows > spare and hits - spare > lost * (rows - spare):
                    lost, most, only = (hits - spare) / (rows - spare), rows, secret
            terms.first[secret + 1] = size
        if _above(holds, terms, 0 * size, size, 0.0)[0] > spare:
            _keep_chiefs(holds, terms, size)
            floor = lost
            for _ in range(2):  # A row raises the ratio just if it is hit more often than that.
                hits, rows = _above(holds, terms, 0 * size, size, floor)
                if rows > spare and hits - spare > lost * (rows - spare):
                    lost, most, level, only = (hits - spare) / (rows - spare), rows, floor, -1
                    floor = lost
        if lost > 0:
            price = patterns.worth[pattern] / (most - spare)
            patterns.work[pattern] = before - work + secrets
            constant[0] += price * spare
            for secret in range(max(only, 0), secrets if only < 0 else only + 1):
                for victim in terms.common[secret, 1 : 1 + terms.common[secret, 0]]:
                    for term in range(terms.first[secret], terms.first[secret + 1]):
                        costs[victim, terms.hold[term]] += price * (terms.hit[term] > level)
        pattern, work = pattern + 1, work - secrets
    return pattern
