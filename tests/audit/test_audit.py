"""The audit of any release, good or bad, equals its naive twin."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from tests.audit import naive_audit


@settings(max_examples=100)
@given(strategies.jobs(), st.none() | st.integers(1, 3), st.data())
def test_every_figure(job, max_length, data):
    before, secrets, thresholds = job
    thresholds["max_length"] = max_length
    other = st.sets(st.sampled_from("abcdefg"), min_size=1).map(sorted)
    after = [data.draw(st.just(row) | other) for row in before]
    lined_up = data.draw(st.booleans())
    if not lined_up:
        after = after[data.draw(st.integers(0, 2)) :] + data.draw(st.lists(other, max_size=3))
        assume(len(after) != len(before))

    audit = unmine.verify(after, list(map(naive.text, secrets)), original=before, **thresholds)

    exposed = [naive.minable(after, secret, **thresholds) for secret in secrets]
    erased = naive_audit.erased(secrets, audit)
    expected = naive_audit.figures(before, after, secrets, **thresholds, erased=erased)
    expected |= {"exposed": sum(exposed), "hiding_failure": sum(exposed) / len(secrets)}
    expected |= naive_audit.changes(before, after, paired=True) if lined_up else {}
    assert naive_audit.reported(audit, expected) == pytest.approx(expected)
    assert bool(audit) == audit.hidden == (not any(exposed))
    for secret, status, minable in zip(secrets, audit.secrets, exposed, strict=True):
        counts = [naive.count(rows, naive.items_of(secret)) for rows in (before, after)]
        assert [status.before.count, status.after.count, status.hidden] == [*counts, not minable]
    listed = tuple(set(map(as_naive, found)) for found in (audit.effects.lost, audit.effects.ghost))
    lost, ghost = naive.side_effects(before, after, secrets, **thresholds)
    assert listed == ({each for each in lost if not naive_audit.restates(each, erased)}, ghost)


def as_naive(pattern):
    if hasattr(pattern, "antecedent"):
        return frozenset(pattern.antecedent), frozenset(pattern.consequent)
    return frozenset(pattern.items)


def test_a_loss_and_a_ghost_do_not_cancel():
    audit = unmine.verify(naive.baskets("a b c d d"), ["a b"], original=naive.baskets("ab ab c c d"), min_count=2)
    assert (audit.lost, audit.ghost, audit.side_effects) == (3, 1, 4)


def test_rows_that_do_not_line_up_give_net_figures():
    audit = unmine.verify(naive.baskets("c ab b"), ["a"], original=naive.baskets("a ab ab c"), min_count=2)
    expected = {"items_removed": 2, "items_added": 0, "rows_changed": 2, "rows_added": 0, "rows_dropped": 1}
    assert naive_audit.reported(audit, expected) == expected


def test_the_cost_is_unknown_without_the_original():
    audit = unmine.verify(naive.baskets("ab a b"), ["a b"], min_count=2)
    assert (audit.hidden, audit.lost, audit.rows_changed) == (True, None, None)
    assert audit.metrics == {"hiding_failure": 0}


def test_a_copy_of_the_original_has_lost_nothing():
    shop = [["tea", "jam", "oil"]] * 5
    audit = unmine.verify(shop, ["tea, jam"], original=shop, min_count=3, confidence="50%")
    assert (audit.hidden, audit.lost, audit.unavoidable) == (False, 0, 0)
