import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import unmine
from tests import naive, strategies
from unmine.audit import peers
from unmine.audit.findings import Provenance
from unmine.audit.reasons import Sign
from unmine.model.baskets import Baskets
from unmine.model.remote import RemoteBaskets
from unmine.patterns.counting import count_itemsets
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.report import wording
from unmine.report.summary import show_secrets

SHOP = Path(unmine.__file__).parent / "example" / "shop.csv"
SIZE, A, B, C = 6000, 0, 1, 2
DRAWS = np.random.default_rng(1).random((3, SIZE))


@pytest.fixture
def held():
    """Baskets by items. Each of 30 unrelated items is in about a fifth of the baskets, so a pair is in about 240."""
    return np.random.default_rng(0).random((SIZE, 30)) < 0.2


def verified(held, *secrets, **thresholds):
    names = np.array([*"abc", *(f"x{item}" for item in range(3, held.shape[1]))])
    return unmine.verify([[*names[row].tolist(), "bag"] for row in held], list(secrets), **thresholds)


def reasons(audit):
    return {reason.text for reason in audit.exposure[0].reasons}


def test_an_unremarkable_secret_passes_with_no_warning(held):
    audit = verified(held, "a, b", "a, c, x3", "x4 ==> x5", "x6 ~ x7", min_count=400, confidence="50%")
    assert (wording.verdict(audit), audit.warnings) == ("Hidden: 4 of 4 secrets.", [])
    assert [each["stands_out"] for each in audit.to_dict()["secrets"]] == [False] * 4


def test_a_pair_that_is_left_just_under_the_threshold_stands_out(held):
    held[:, B] |= held[:, A] & (DRAWS[0] < 0.3)
    count = int((held[:, A] & held[:, B]).sum())
    audit = verified(held, "a, b", min_count=count + 1)
    assert audit.exposure[0].signs == [Sign.NEAR, Sign.LINKED]
    assert wording.verdict(audit) == "Hidden: 1 of 1 secret. But 1 link still shows."
    assert "with --margin auto" in audit.warnings[0]
    assert verified(held, "a, b", min_count=3 * count // 2).exposure[0].signs == [Sign.LINKED]
    assert not verified(held, "a, b", min_count=count).exposure[0].stands_out


def test_a_rule_that_is_left_just_under_the_confidence_stands_out(held):
    held[:, B] = np.where(held[:, A], DRAWS[0] < 0.49, held[:, B])
    confidence = float(held[held[:, A], B].mean() + 0.01)
    audit = verified(held, "a ==> b", min_count=99, confidence=round(confidence, 2))
    assert "just under the confidence threshold" in reasons(audit)


@pytest.mark.parametrize("secret", ["a, b", "a ~ b", "a ==> b"])
def test_a_count_far_under_chance_is_a_hole(held, secret):
    held[:, B] &= ~held[:, A] | (DRAWS[0] < 0.5)
    audit = verified(held, secret, min_count=400, confidence="50%")
    assert "far rarer than chance" in reasons(audit)
    assert wording.verdict(audit) == "Hidden: 1 of 1 secret. But 1 hole is open."


def test_a_hole_that_the_threshold_forces_is_told_the_link_to_hide(held):
    held[:, B] &= ~held[:, A] | (DRAWS[0] < 0.3)
    assert verified(held, "a, b", min_count=100).actions[0].replace_secrets == {"a, b": "a ~ b"}


def test_a_pair_at_chance_is_a_hole_if_its_items_have_the_same_friends(held):
    for friend in range(2, 8):
        held[:, friend] &= DRAWS[0] < 0.3
        held[:, friend] |= (held[:, A] | held[:, B]) & (np.random.default_rng(friend).random(SIZE) < 0.5)
    audit = verified(held, "a ~ b", min_count=400)
    assert audit.hidden
    assert {"far rarer than its items' other links imply"} < reasons(audit)
    assert any("same others" in text for text in reasons(audit))
    auto = replace(audit, provenance=Provenance(settings={"margin": "auto"}))
    assert auto.warnings[0].endswith("Draw other edits with --seed 1.")


def test_a_triple_far_under_what_its_pairs_imply_is_a_hole(held):
    held[:, C] &= ~(held[:, A] & held[:, B]) | (DRAWS[0] < 0.1)
    audit = verified(held, "a, b, c", min_count=100)
    assert "far rarer than its items' other links imply" in reasons(audit)
    auto = replace(audit, provenance=Provenance(settings={"margin": "auto"}))
    assert auto.actions[0].options == {"seed": 1}


class Elsewhere(RemoteBaskets):
    """Baskets that answer only what a cluster does."""

    unmatched = None

    def __init__(self, local):
        vars(self).update(local=local, names=local.names, item_counts=local.item_counts)

    def __len__(self):
        return len(self.local)

    def count(self, itemsets):
        return count_itemsets(self.local, itemsets)

    def mine(self, min_count, max_length, order, limit):
        return frequent_itemsets(self.local, min_count, max_length, order=order, limit=limit)


def test_the_panel_needs_no_rows(held):
    held[:, C] &= ~(held[:, A] & held[:, B])
    held[:, 3] &= ~held[:, 4]
    audit = verified(held, "a, b, c", "x3 ~ x4", "x5 ==> x6", min_count=100, confidence="50%")
    remote = replace(audit, release=Elsewhere(audit.release))
    assert [each.signs for each in remote.exposure] == [[Sign.HOLE], [Sign.HOLE], []]
    assert [each.reasons for each in remote.exposure] == [each.reasons for each in audit.exposure]


def test_a_single_item_is_ranked_among_items(held):
    held[:, A] |= DRAWS[0] < 0.1
    audit = verified(held, "a", min_count=int(held[:, A].sum()) + 1)
    assert audit.exposure[0].signs == [Sign.NEAR]
    assert ": a @ count " in audit.warnings[0]


def test_few_patterns_make_the_data_too_small_but_nothing_stand_out(held):
    audit = verified(held[:, :9], "a, b", min_count=400)
    assert not audit.exposure[0].stands_out
    assert wording.verdict(audit) == "Hidden: 1 of 1 secret. But the data is too small to hide among."


def test_secrets_of_many_items_are_judged_in_batches(held, monkeypatch):
    monkeypatch.setattr(peers, "MOST_ITEMS", 4)
    held[:, B] &= ~held[:, A]
    audit = verified(held, "x3, x4", "x5, x6", "a, b", min_count=400)
    assert [each.stands_out for each in audit.exposure] == [False, False, True]


@pytest.mark.parametrize(("joint", "length"), [(", ", 2), (" ~ ", 2), (" ==> ", 2), (", ", 3)])
def test_nine_in_ten_innocent_patterns_of_the_shop_pass(joint, length):
    thresholds, random, found = {"support": "2%", "confidence": "50%"}, np.random.default_rng(0), []
    baskets = (shop := unmine.read(SHOP)).baskets
    common = np.array(baskets.names)[np.argsort(-baskets.item_counts)[: 42 if length == 2 else 18]]
    for _ in range(25):
        secrets = [joint.join(each) for each in random.choice(common, (4, length), replace=False)]
        audit = unmine.verify(shop, secrets, allow_absent=True, **thresholds)
        found += [each.stands_out for each in audit.exposure if each.status.hidden]
    assert len(found) > 60
    assert np.mean(found) <= 0.1


def test_related_rules_warn_only_beyond_chance(held):
    held[:, A] = DRAWS[0] < 0.7
    held[:, C] = held[:, B] & (DRAWS[1] < 0.8)
    audit = verified(held, "a ==> b", min_count=100, confidence="50%")
    assert audit.exposure[0].related.total > 1  # b ==> a, since a is common, and a, c ==> b, since c ==> b.
    assert audit.warnings == []
    held[:, B] = np.where(held[:, 3], held[:, A], held[:, B] & ~held[:, A] | (DRAWS[2] < 0.1))
    held[:, B] |= ~held[:, A] & (DRAWS[2] < 0.3) & ~held[:, 3]
    audit = verified(held, "a ==> b", min_count=300, confidence="50%")
    assert not audit.secrets[0].shows
    assert "such as a, x3 ==> b" in audit.warnings[-1]


def test_a_link_reads_as_one_everywhere(held, tmp_path, capsys):
    held[:, C] |= held[:, A]
    audit = verified(held, "a ~ b", "a ~ c", min_count=100, confidence="50%")
    show_secrets(audit)
    unmine.write_report(audit, tmp_path / "report.html")
    for text in (capsys.readouterr().out, audit._repr_html_(), (tmp_path / "report.html").read_text()):
        assert "EXPOSED: 1 of 2 secrets still shows." in text
        assert "Shows from" in text
        assert "Minable from" not in text
        assert "Against its threshold" not in text
    found = json.loads(json.dumps(audit.to_dict(), allow_nan=False))["secrets"][0]["exposure"]
    assert (found["on_border"], found["crowd"], found["returns_at_confidence"]) == (False, None, None)
    assert found["lift"] == pytest.approx(1, abs=0.15)


@given(strategies.rows("abcdef", 30, 8))
def test_peers_are_all_candidates_with_their_counts(rows):
    baskets = Baskets.from_lists(rows).renamed("abcdef")
    tree, frequent = frequent_itemsets(baskets, 2), naive.frequent(rows, 2)
    for length in (2, 3, 4):
        secret = np.arange(length)[None]
        found = (
            peers.pair_figures(baskets, secret, np.arange(6))[1]
            if length == 2
            else peers.longer_peers(baskets, tree, secret)
        )
        expected = [
            (naive.count(rows, set(items)), [naive.count(rows, set(items) - {item}) for item in items])
            for items in list(combinations("abcdef", length))[1:]
            if length == 2 or all(frozenset(items) - {item} in frequent for item in items)
        ]
        assert sorted(zip(found.figures.counts.tolist(), found.figures.parts.tolist(), strict=True)) == sorted(expected)
        assert all(np.isfinite(each).all() for each in found.figures)
