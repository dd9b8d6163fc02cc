"""Whole jobs: every release hides every secret, also in the cases that other tools get wrong."""

import json
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import unmine
from tests import naive, strategies


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "data.txt"
        path.write_text(text)
        return path

    return save


def released(result):
    path = result.source.path.with_name("release.txt")
    result.write(path)
    return path.read_text()


@given(strategies.jobs(), st.sampled_from([0, "10%", "60%"]))
def test_every_release_hides_every_secret_by_removal_alone(job, margin):
    rows, secrets, thresholds = job
    rows = [[*row, "z"] for row in rows]  # No secret holds z, so a release exists.
    result = unmine.hide(rows, list(map(naive.text, secrets)), margin=margin, effort="fast", **thresholds)
    assert not any(naive.minable(result.data, secret, **thresholds) for secret in secrets)
    remaining = iter(rows)
    assert all(any(set(new) <= set(old) for old in remaining) for new in result.data)


@settings(max_examples=15)
@given(strategies.jobs(kinds=("itemsets",), by_share=False))
def test_a_lower_threshold_of_a_secrets_own(job):
    rows, secrets, thresholds = job
    assume(thresholds["min_count"] > 1)
    result = unmine.hide([*rows, ["z"]], [f"{naive.text(secrets[0])} @ count 1"], effort="fast", **thresholds)
    assert naive.count(result.data, secrets[0]) == 0


def test_a_pair_exactly_at_the_support_is_frequent_and_gets_hidden(saved):
    path = saved("tea,jam\n" * 7 + "oil\n" * 93)
    assert ("jam", "tea") in [each.items for each in unmine.mine(path, support=0.07)]
    assert released(unmine.hide(path, ["tea, jam"], support=0.07)).count("tea,jam") <= 6


def test_a_rule_exactly_at_the_confidence_holds(saved):
    path = saved("tea,jam\n" * 3 + "tea\noil\n")
    assert "tea ==> jam" in map(str, unmine.mine(path, min_count=1, confidence=0.75).rules)
    assert not unmine.verify(path, ["tea ==> jam"], min_count=1, confidence=0.75)
    assert unmine.verify(path, ["tea ==> jam"], min_count=1, confidence=Fraction(3, 4) + Fraction(1, 10**20))


def test_padding_is_no_item_and_na_is_one(saved):
    assert list(unmine.read(saved("tea,jam,oil\ntea,,\nNA,jam,\n"))) == [["jam", "oil", "tea"], ["tea"], ["NA", "jam"]]


def test_a_repeated_item_counts_once_and_every_copy_goes(saved):
    path = saved("9 4 9\n4 9\n2\n")
    assert {each.items: each.count for each in unmine.mine(path, min_count=1)}[("9",)] == 2
    assert released(unmine.hide(path, ["9"], min_count=1)) == "4\n4\n2\n"


def test_a_pair_is_hidden_with_one_edit_where_patterns_are_too_many_to_list():
    result = unmine.hide([range(40)] * 2, [[0, 1]], min_count=2)
    assert (result.audit.hidden, result.audit.items_removed) == (True, 1)
    assert result.to_dict()["protected_length"] < 40


def test_no_patterns_is_no_error(saved):
    path = saved("tea\njam\noil\n")
    for options in ({}, {"confidence": "50%"}, {"closed": True}, {"maximal": True}):
        assert list(unmine.mine(path, support="90%", **options)) == []


def test_infinite_conviction_is_valid_json(saved):
    [rule] = unmine.mine(saved("tea,jam\ntea,jam\njam\noil\n"), min_count=2, confidence=1).rules
    assert (str(rule), rule.confidence, rule.lift) == ("tea ==> jam", 1, pytest.approx(4 / 3))
    assert json.loads(json.dumps(rule.to_dict(), allow_nan=False))["conviction"] is None


def test_a_trailing_space_in_the_file_still_matches(saved):
    result = unmine.hide(saved("cream cheese ,yogurt\n" * 3), ["cream cheese, yogurt"], min_count=2)
    assert result.audit.secrets[0].before.count == 3
    assert released(result).count("cream cheese ,yogurt") == 1


def test_emptied_baskets_lower_the_recipients_threshold(saved):
    lines = released(unmine.hide(saved("tea\n" * 50 + "jam,oil\n" * 50), ["tea"], support="20%", margin=0)).splitlines()
    assert "" not in lines
    assert lines.count("tea") == 12  # 12 of 62 is under 20%, and 13 of 63 is not.


def test_a_release_cannot_be_empty():
    with pytest.raises(unmine.CannotHideError):
        unmine.hide([["tea"]] * 3, ["tea"], support="50%")
