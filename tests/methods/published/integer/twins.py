"""The programs of Kagklis et al. (2014), on plain sets: a variable for each row or cell, and full degree reduction.

`limits` maps each secret to the highest count at which it is hidden.
"""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from tests import naive


class Model:
    def __init__(self):
        self.costs, self.uppers, self.constraints = [], [], []

    def variable(self, cost=0, upper=1):
        self.costs.append(cost)
        self.uppers.append(upper)
        return len(self.costs) - 1

    def require(self, plus, minus=(), lower=-np.inf, upper=np.inf):
        self.constraints.append((plus, minus, lower, upper))

    def product(self, factors):
        product = self.variable()
        for factor in factors:
            self.require([product], [factor], upper=0)
        self.require(factors, [product], upper=len(factors) - 1)
        return product

    def minimum(self):
        """None if it is infeasible."""
        self.require([self.variable()], upper=0)  # So that it is never empty.
        matrix = np.zeros((len(self.constraints), len(self.costs)))
        for row, (plus, minus, _, _) in zip(matrix, self.constraints, strict=True):
            row[list(plus)], row[list(minus)] = 1, -1
        _, _, lower, upper = zip(*self.constraints, strict=True)
        found = milp(
            self.costs,
            constraints=LinearConstraint(matrix, lower, upper),
            integrality=1,
            bounds=Bounds(0, self.uppers),
            options={"mip_rel_gap": 0},
        )
        assert found.status in (0, 2)
        return None if found.status else found.fun


def innocent(rows, secrets, min_count):
    return {x: count for x, count in naive.frequent(rows, min_count).items() if not any(s <= x for s in secrets)}


def positive_border(family):
    return [x for x in family if not any(x < y for y in family)]


def negative_border(family, items):
    inside = {frozenset(), *family}
    return [x for x in naive.subsets(items) if x not in inside and all(x - {item} in inside for item in x)]


def is_victim_list(victims, held, tie_rank=lambda item: 0):
    """Whether their loop can remove these items in this order."""
    for victim in victims:
        tally = Counter(item for secret in held for item in secret)
        if victim not in tally or (-tally[victim], tie_rank(victim)) > min((-n, tie_rank(i)) for i, n in tally.items()):
            return False
        held = [secret for secret in held if victim not in secret]
    return not held


def hit(row, victim, itemsets):
    return [x for x in itemsets if victim in x and x <= set(row)]


def coefficient(rows, secrets, min_count, row, victims):
    others = naive.frequent(rows, min_count).keys() - set(secrets)
    return sum(len(hit(row, victim, others)) for victim in victims)


def heuristic_coefficient(rows, limits, min_count, row, victims):
    keep, cost = innocent(rows, limits, min_count), 0
    for victim in victims:
        drop = max(naive.count(rows, s) - limit for s, limit in limits.items() if victim in s)
        for x in hit(row, victim, keep):
            cost += 1 + (math.log2(len(rows)) + 1 - keep[x] / len(rows)) * (keep[x] - min_count < drop)
    return cost


def cheapest_rows(rows, limits, costs, spare=None):
    """`spare` gives the border's soft limits."""
    model = Model()
    chosen = [(model.variable(cost), set(row)) for cost, row in zip(costs, rows, strict=True)]
    for secret, limit in limits.items():
        model.require([x for x, row in chosen if secret <= row], lower=naive.count(rows, secret) - limit)
    for itemset, most in (spare or {}).items():
        model.require([x for x, row in chosen if itemset <= row], [model.variable(len(rows), np.inf)], upper=most)
    return model.minimum()


def relaxed_minimum(rows, border, minimum):
    """The objective, and the constraints dropped one at a time to reach it."""
    kept = sorted(border, key=lambda x: (len(x), -naive.count(rows, x), sorted(x)))
    while (objective := minimum(kept)) is None:
        if not kept:
            return None
        kept.pop()
    return round(objective), len(border) - len(kept)


def fewest_removals(rows, limits, min_count, kept):
    secret_items = frozenset().union(*limits)
    model = Model()
    cells = [{item: model.variable(-1) for item in secret_items & set(row)} for row in rows]

    def products(itemset):
        held = [own for own, row in zip(cells, rows, strict=True) if itemset <= set(row)]
        return [model.product([own[item] for item in itemset & secret_items]) for own in held]

    for secret, limit in limits.items():
        model.require(products(secret), upper=limit)
    for itemset in kept:
        model.require(products(itemset), lower=min_count)
    found = model.minimum()
    return None if found is None else sum(map(len, cells)) + found


def inline(rows, limits, min_count):
    secret_items = frozenset().union(*limits)

    border = positive_border(innocent(rows, limits, min_count))
    return relaxed_minimum(
        rows, [x for x in border if x & secret_items], lambda kept: fewest_removals(rows, limits, min_count, kept)
    )


def extension_size(rows, secrets, support):
    return math.floor(max(naive.count(rows, secret) for secret in secrets) / Fraction(support)) - len(rows) + 1


def hybrid(rows, secrets, support, safety_margin=0):
    items, size = {item for row in rows for item in row}, extension_size(rows, secrets, support) + safety_margin
    family = innocent(rows, secrets, naive.threshold(rows, support))
    threshold = math.ceil(Fraction(support) * (len(rows) + size))

    def minimum(kept):
        model = Model()
        cells = [{item: model.variable(1) for item in sorted(items)} for _ in range(size)]
        for own in cells:
            model.require(list(own.values()), lower=1)
        for itemset in [*secrets, *kept]:
            products = [model.product([own[item] for item in sorted(itemset)]) for own in cells]
            left = threshold - naive.count(rows, itemset)
            model.require(products, **({"lower": left} if itemset in family else {"upper": left - 1}))
        return model.minimum()

    border = positive_border(family) + [x for x in negative_border(family, items) if x not in secrets]
    return relaxed_minimum(rows, border, minimum)
