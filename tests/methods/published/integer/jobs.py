"""Problems made from plain sets."""

from fractions import Fraction

import numpy as np

from tests import naive
from unmine.job.prepare import Request, prepare
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines
from unmine.model.pattern import make_pattern
from unmine.model.thresholds import Thresholds

NAMES = ["max-accuracy", "coefficient", "heuristic-coefficient", "border-max-accuracy", "inline", "hybrid"]
NINE = naive.baskets("abcde acd abdfg bcde abd bcdfh abcg acde acdh")
TEN = naive.baskets("abf abcd acf a be abcde d abce bc acde")


def problem_of(rows, secrets, thresholds, margin=0):
    baskets = Baskets.from_lists(rows)
    patterns = tuple(make_pattern(map(baskets.names.index, secret), None) for secret in secrets)
    request = Request(secrets=patterns, thresholds=Thresholds.parse(**thresholds), margin=Fraction(margin))
    return prepare(Lines.of(baskets), request)


def limits_of(problem):
    return {frozenset(problem.baskets.names[i] for i in each.pattern.items): each.limit for each in problem.targets}


def random_rows(size, items, density, seed=0):
    held = np.random.default_rng(seed).random((size, len(items))) < density
    return [[item for item, has in zip(items, row, strict=True) if has] for row in held if row.any()]
