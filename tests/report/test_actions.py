"""Each kind of action is taken, and must end the warning that it came with."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import unmine
from unmine.audit.findings import Provenance

SIZE, A, B, C = 4000, 0, 1, 2
DRAWS = np.random.default_rng(1).random((3, SIZE))
NAMES = np.array([*"abc", *(f"x{item}" for item in range(3, 30))])
STRONG = Provenance(settings={"margin": "auto"})
"""For a release with a hole that `hide` itself seldom leaves."""


@pytest.fixture
def held():
    """Baskets by items. Each item is in about a fifth of the baskets, so a pair is in about 160."""
    return np.random.default_rng(0).random((SIZE, len(NAMES))) < 0.2


def rows(held):
    return [[*NAMES[row].tolist(), "bag"] for row in held]


def taken(label, data, secrets, audit=None, **options):
    """The audit after the action with this label."""
    audit = unmine.hide(data, secrets, **options).audit if audit is None else audit
    found = json.loads(json.dumps(audit.to_dict()))
    assert len(found["actions"]) == len(found["warnings"])
    assert label in [each["label"] for each in found["actions"]], found["warnings"]
    action = next(each for each in found["actions"] if each["label"] == label)
    assert "--" not in action["text"] + action["label"] + action["reason"]
    lines = [action["replace_secrets"].get(line, line) for line in secrets] + action["add_secrets"]
    return unmine.hide(data, lines, **options | action["options"]).audit


@pytest.mark.parametrize("cheap", [{"margin": "10%"}, {"method": "swa", "window": 500}])
def test_the_stronger_protection_erases_a_link(held, cheap):
    held[:, B] |= held[:, A] & (DRAWS[0] < 0.4)
    assert taken("Use the stronger protection", rows(held), ["a, b"], min_count=300, **cheap).warnings == []


@pytest.mark.parametrize("secret", ["a, b", "a, b*"])
def test_a_link_in_place_of_an_itemset_closes_a_hole(held, secret):
    held[:, B] |= held[:, A] & (DRAWS[0] < 0.2)
    assert taken("Hide its link in its place", rows(held), [secret], min_count=60, margin=0).warnings == []


@pytest.mark.parametrize("threshold", [{"min_count": 900}, {"support": "22.5%"}])
def test_a_threshold_of_its_own_takes_an_item_from_the_edge(held, threshold):
    held[:, A] |= DRAWS[0] < 0.1
    held[:, 3:] |= np.random.default_rng(2).random((SIZE, 27)) < 0.1
    assert taken("Take it further under the threshold", rows(held), ["a"], margin=0, **threshold).warnings == []


def test_hiding_a_rules_items_ends_its_related_rules(held):
    held[:, B] |= held[:, A] & (held[:, 3] | (DRAWS[0] < 0.45))
    options = {"min_count": 120, "confidence": "60%", "margin": 0}
    audit = taken("Hide its items together too", rows(held), ["a ==> b"], **options)
    assert audit.exposure[0].related.total == 0


def test_a_lower_threshold_gives_small_data_company(held):
    held[:, :6] |= np.random.default_rng(2).random((SIZE, 6)) < 0.4
    held[:, B] |= held[:, A] & (DRAWS[0] < 0.6)
    held[:, 6:] |= np.random.default_rng(3).random((SIZE, 24)) < 0.15
    audit = taken("Hide at a lower threshold", rows(held), ["a, b"], support="40%")
    assert not audit.exposure[0].too_small


def test_small_data_with_no_rarer_items_gets_no_button():
    *_, action = unmine.hide([["a", "b"]] * 5 + [["a"], ["b"]] * 9, ["a, b"], min_count=5).audit.actions
    assert (action.label, action.options, action.lines) == (None, {}, [])


def test_hiding_the_items_in_any_order_closes_a_paths_hole(held):
    random = np.random.default_rng(4)
    held[:, B] |= held[:, A] & (DRAWS[0] < 0.8)
    events = [(n, at, item) for n, row in enumerate(rows(held)) for at, item in enumerate(random.permutation(row))]
    data = pl.DataFrame(events, ["id", "at", "item"], orient="row")
    options = {"basket": "id", "item": "item", "order": "at", "min_count": 200}
    audit = taken("Hide its items in any order", data, ["a >> b"], **options)
    assert audit.warnings == []


def test_a_link_that_a_sent_release_shows_gets_no_button(held):
    held[:, B] |= held[:, A] & (DRAWS[0] < np.where(np.arange(SIZE) < 3800, 0.35, 1))
    data = pl.DataFrame([(n, item) for n, row in enumerate(rows(held)) for item in row], ["id", "item"], orient="row")
    options = {"basket": "id", "item": "item", "support": "12%", "margin": 0}
    audit = unmine.hide(data, ["a, b"], sent=[data.filter(pl.col("id") < 3800)], **options).audit
    assert audit.secrets[0].shows
    assert [each.label for each in audit.actions] == [None]


@pytest.mark.parametrize("margin", [0, "auto"])
def test_nothing_is_advised_when_a_kept_pattern_contains_a_secret(margin):
    with pytest.raises(unmine.CannotHideError, match="Keep less") as error:
        unmine.hide([[*"abx"]] * 6 + [["c"]] * 9, ["a, b"], min_count=6, margin=margin, keep=["a, b, x"])
    assert "--" not in str(error.value)


def test_adding_is_advised_only_where_it_works():
    data, options = [[*"abx"]] * 6 + [["x", "c"]] * 9, {"min_count": 6, "margin": 0, "keep": ["a, x", "b, x"]}
    with pytest.raises(unmine.CannotHideError, match="does succeed with --allow-add"):
        unmine.hide(data, ["a, b"], **options)
    assert unmine.hide(data, ["a, b"], allow_add=True, **options).audit.hidden
    events = pl.DataFrame(
        [(n, 1, item) for n, row in enumerate(data) for item in row], ["id", "at", "item"], orient="row"
    )
    with pytest.raises(unmine.CannotHideError) as error:  # No line can be added to ordered data.
        unmine.hide(events, ["a, b"], basket="id", item="item", order="at", **options)
    assert "--allow-add" not in str(error.value)


def test_leaving_a_column_out_closes_a_hole_among_its_groups(held):
    """Few customers buy both."""
    customers = np.arange(SIZE) // 4
    held[:, A] &= customers % 2 == 0
    held[:, B] &= customers % 2 == 1
    held[:, :2] |= (DRAWS[0] < 0.002)[:, None]
    lines = [(n, f"c{customers[n]}", item) for n, row in enumerate(rows(held)) for item in row]
    data = pl.DataFrame(lines, ["Invoice", "Customer", "item"], orient="row")
    options = {"basket": "Invoice", "item": "item", "min_count": 300}
    (action,) = (each for each in unmine.verify(data, ["a ~ b"], **options).actions if "Customer" in each.text)
    release = unmine.hide(data, ["a ~ b"], allow_unchanged=True, **options, **action.options).data
    assert action.label == "Leave the column out"
    assert not unmine.verify(release, ["a ~ b"], **options).secrets[0].holes_in


def test_the_stronger_protection_closes_a_triples_hole_that_a_check_found(held):
    held[:, :3] = np.where(DRAWS[0][:, None] < 0.3, DRAWS.T * 997 % 1 < 0.6, held[:, :3] & (DRAWS[1][:, None] < 0.1))
    without = held.copy()
    without[:, C] &= ~(held[:, A] & held[:, B]) | (DRAWS[2] < 0.1)
    audit = unmine.verify(rows(without), ["a, b, c"], min_count=200)
    assert taken("Use the stronger protection", rows(held), ["a, b, c"], audit, min_count=200).warnings == []


def test_another_draw_makes_other_edits(held):
    held[:, B] |= held[:, A] & (DRAWS[0] < 0.4)
    first, holed = unmine.hide(rows(held), ["a ~ b"], min_count=300).audit, held.copy()
    holed[:, B] &= ~held[:, A] | (DRAWS[1] < 0.1)
    audit = replace(unmine.verify(rows(holed), ["a ~ b"], min_count=300), provenance=STRONG)
    second = taken("Draw other edits", rows(held), ["a ~ b"], audit, min_count=300)
    assert not second.release.same_as(first.release)
    assert second.actions == [] or second.actions[0].options == {"seed": 2}
