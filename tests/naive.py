"""Slow, obvious twins of the product, on plain sets. They share no code with it."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations


def baskets(text):
    """`"ab c"` is the baskets [a, b] and [c]."""
    return [list(word) for word in text.split()]


def subsets(items, sizes=None):
    items = sorted(items)
    for size in range(len(items) + 1) if sizes is None else sizes:
        yield from map(frozenset, combinations(items, size))


def count(rows, itemset):
    return sum(map(set(itemset).issubset, rows))


def threshold(rows, support=None, min_count=None):
    return min_count or max(1, math.ceil(Fraction(support) * sum(map(bool, rows))))


def frequent(rows, min_count, max_length=None):
    """Each frequent itemset's count."""
    found = Counter(itemset for row in rows for itemset in subsets(set(row), range(1, (max_length or len(row)) + 1)))
    return {itemset: times for itemset, times in found.items() if times >= min_count}


def rules(counts, confidence):
    """The (antecedent, consequent) pairs that hold among frequent itemsets."""
    above, below = Fraction(confidence).as_integer_ratio()
    return {
        (left, itemset - left)
        for itemset in counts
        for left in subsets(itemset, range(1, len(itemset)))
        if below * counts[itemset] >= above * counts[left]
    }


def is_rule(pattern):
    return isinstance(pattern, tuple)


def items_of(pattern):
    return pattern[0] | pattern[1] if is_rule(pattern) else pattern


def text(pattern):
    """A frozenset, or a pair of them, as a line of a secrets file."""
    return " ==> ".join(", ".join(sorted(side)) for side in (pattern if is_rule(pattern) else [pattern]))


def minable(rows, pattern, support=None, min_count=None, confidence=None, **_):
    both = count(rows, items_of(pattern))
    confident = not is_rule(pattern) or both >= Fraction(confidence) * count(rows, pattern[0])
    return both >= threshold(rows, support, min_count) and confident


def knowledge(rows, secrets, support=None, min_count=None, confidence=None, max_length=None):
    """The protected kinds of pattern that can be mined."""
    counts = frequent(rows, threshold(rows, support, min_count), max_length)
    itemsets = set() if all(map(is_rule, secrets)) else set(counts)
    return itemsets | (rules(counts, confidence) if confidence else set())


def side_effects(before, after, secrets, **thresholds):
    """The lost patterns and the ghosts."""
    old, new = knowledge(before, secrets, **thresholds), knowledge(after, secrets, **thresholds)
    keep = {p for p in old - set(secrets) if not any(s <= items_of(p) for s in secrets if not is_rule(s))}
    return keep - new, new - old
