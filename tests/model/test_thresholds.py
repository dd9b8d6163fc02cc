from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmine import InputError
from unmine.model.thresholds import Support, Thresholds, parse_margin, parse_support, percent, small_ratio

shares = st.fractions(0, 1, max_denominator=10**25).filter(bool)


@pytest.mark.parametrize("typed", [0.07, "0.07", ".07", "0,07", "7%", " 7 % ", "7/100", "7e-2", Decimal("0.07")])
def test_a_share_is_exactly_what_was_typed(typed):
    assert parse_support(typed).share == Fraction(7, 100)
    assert parse_support(typed).count_for(100) == 7


@pytest.mark.parametrize("typed", [0, 1, 5, "1.0", "150%", "nan", "inf", "-1%", "", "1/0", "1,625/8124", "1e999", True])
def test_an_ambiguous_or_impossible_support_is_refused(typed):
    with pytest.raises(InputError, match=r"--support \d+%.*--min-count \d+"):
        parse_support(typed)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"support": "2%", "min_count": 2},
        {"min_count": 0},
        {"min_count": 2.5},
        {"min_count": 2**31},
        {"min_count": 2, "confidence": 0},
        {"min_count": 2, "confidence": 60},
        {"min_count": 2, "max_length": 0},
    ],
)
def test_other_impossible_thresholds_are_refused(options):
    with pytest.raises(InputError):
        Thresholds.parse(**options)


def test_a_margin_is_under_the_whole_threshold():
    assert (parse_margin(0), parse_margin("10%")) == (0, Fraction(1, 10))
    with pytest.raises(InputError):
        parse_margin("100%")


@given(shares, st.integers(1, 10**9))
def test_the_count_is_the_least_that_reaches_the_share(share, baskets):
    count = Support(share).count_for(baskets)
    assert Fraction(count - 1, baskets) < share <= Fraction(count, baskets)


@given(shares)
def test_a_printed_share_parses_back(share):
    assert parse_support(percent(share)).share == share


@given(st.integers(1, 2**31 - 1), st.integers(1, 2**31 - 1), st.integers(-1, 1))
def test_small_ratios_decide_as_the_exact_share_does(first, second, nudge):
    both, left = sorted((first, second))
    share = min(Fraction(both, left) + Fraction(nudge, 10**28), Fraction(1))
    numerator, denominator = small_ratio(share)
    assert max(numerator, denominator) < 2**31
    assert Fraction(numerator, denominator) >= share
    assert (both * denominator >= left * numerator) == (both >= share * left)
