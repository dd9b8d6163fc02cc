"""From a job in `naive`'s form to the `Problem` that a method is given."""

from fractions import Fraction

from tests import naive
from unmine.job.prepare import Request, prepare
from unmine.model.baskets import Baskets
from unmine.model.lines import Lines
from unmine.model.thresholds import Thresholds
from unmine.secrets.syntax import parse_pattern
from unmine.secrets.vocabulary import Vocabulary


def problem_of(rows, secrets, thresholds, margin=0, **request):
    baskets = Baskets.from_lists(rows)
    patterns = tuple(parse_pattern(naive.text(secret), Vocabulary(baskets.names)) for secret in secrets)
    limits = Thresholds.parse(**thresholds)
    return prepare(Lines.of(baskets), Request(secrets=patterns, thresholds=limits, margin=Fraction(margin), **request))


def rows_of(baskets):
    return [set(row.tolist()) for row in baskets]


def cells(pairs):
    return set(map(tuple, pairs.tolist()))
