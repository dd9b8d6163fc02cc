import json
import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given

import unmine
from tests import naive, strategies
from unmine.audit import crowds, exposure
from unmine.patterns import knowledge
from unmine.report.summary import show_secrets


def verified(rows, secrets, **thresholds):
    return unmine.verify(rows, [naive.text(secret) for secret in secrets], allow_absent=True, **thresholds)


def one_short(job):
    """The job with its threshold one count higher, and a stricter confidence, so that some secrets just fail."""
    rows, secrets, thresholds = job
    stricter = {"min_count": thresholds["min_count"] + 1}
    return rows, secrets, stricter | ({"confidence": Fraction(4, 5)} if "confidence" in thresholds else {})


JOBS = strategies.jobs(data=strategies.rows("abcde", 24, 8), by_share=False).map(one_short)


def just_failing(rows, secret, secrets, min_count, confidence=None):
    """The secret's own figure, the threshold that it fails, and the figures of the innocent patterns like it."""
    items, frequent = naive.items_of(secret), naive.frequent(rows, min_count)
    if items in frequent:
        figures = {
            rule: Fraction(frequent[naive.items_of(rule)], frequent[rule[0]])
            for rule in naive.rules(frequent, 0)
            if len(naive.items_of(rule)) == len(items)
        }
        return figures[secret], confidence, [v for p, v in figures.items() if p not in secrets and v < confidence]
    border = [
        itemset
        for itemset in naive.subsets("abcde", [len(items)])
        if itemset not in frequent
        and itemset not in map(naive.items_of, secrets)
        and all(naive.count(rows, itemset - {item}) >= min_count for item in itemset)
    ]
    return naive.count(rows, items), min_count, [naive.count(rows, itemset) for itemset in border]


@given(JOBS)
def test_crowds_and_ranks_match_the_whole_border(job):
    rows, secrets, thresholds = job
    for secret, found in zip(secrets, verified(rows, secrets, **thresholds).exposure, strict=True):
        items = naive.items_of(secret)
        parts = all(naive.count(rows, items - {item}) >= thresholds["min_count"] for item in items)
        assert found.on_border == (parts and not naive.minable(rows, secret, **thresholds))
        assert (found.crowd is not None) == found.on_border
        if found.crowd:
            own, threshold, others = just_failing(rows, secret, secrets, **thresholds)
            by_count = found.crowd.by == "count"
            floor = max(1, threshold - 1 - threshold // 10) if by_count else threshold * Fraction(9, 10)
            assert found.crowd.size == sum(value >= floor for value in others)
            rank = 1 + sum(value >= own for value in others)
            assert found.crowd.rank <= rank if found.crowd.deeper else found.crowd.rank == rank


@given(JOBS)
def test_support_and_lift_match_their_definitions(job):
    rows, secrets, thresholds = job
    audit = verified(rows, secrets, **thresholds)
    for secret, found in zip(secrets, audit.exposure, strict=True):
        parts = secret if naive.is_rule(secret) else [{item} for item in secret]
        support = naive.count(rows, naive.items_of(secret)) / len(rows)
        expected = math.prod(naive.count(rows, part) / len(rows) for part in parts)
        assert found.support == support
        assert found.lift == (pytest.approx(support / expected) if len(parts) > 1 else None)
    json.dumps(audit.to_dict(), allow_nan=False)


@given(strategies.jobs(kinds=("rules",), data=strategies.rows("abcde", 20, 6), by_share=False))
def test_related_rules_are_all_found_and_one_line_hides_them(job):
    rows, secrets, thresholds = job
    thresholds = thresholds | {"confidence": 1}
    rules = naive.rules(naive.frequent(rows, thresholds["min_count"]), 1)
    audit = verified(rows, secrets, **thresholds)
    for (left, right), found in zip(secrets, audit.to_dict()["secrets"], strict=True):
        if not found["hidden"]:
            continue
        expected = {rule for rule in rules if rule == (right, left) or (rule[0] > left and rule[1] == right)}
        listed = found["exposure"]["related_rules"]
        assert listed["total"] == len(expected)
        assert {each["pattern"] for each in listed["examples"]} <= set(map(naive.text, expected))
        if expected:
            release = unmine.hide(rows, [listed["hide_with"]], **thresholds, margin=0, effort="fast").data
            assert not any(naive.minable(release, rule, **thresholds) for rule in expected)


def pairs(counts):
    """Baskets in which pair `i`, of the items `a{i}` and `b{i}`, has the `i`th count, and every item has 200."""
    rows = []
    for pair, count in enumerate(counts):
        rows += [[f"a{pair}", f"b{pair}"]] * count + [[f"a{pair}"], [f"b{pair}"]] * (200 - count)
    return rows


def test_a_secret_has_its_rank_in_its_crowd():
    crowd = unmine.verify(pairs([95] + [97] * 8), ["a0, b0"], min_count=100).exposure[0].crowd
    assert (crowd.size, crowd.rank, crowd.alone) == (8, 9, False)


def test_a_lonely_secret_has_the_margin_that_reaches_company():
    found = unmine.verify(pairs([99] + [85] * 8), ["a0, b0"], min_count=100).to_dict()["secrets"][0]["exposure"]
    assert (found["alone"], found["suggested_margin"]) == (True, "50%")


def test_too_many_patterns_leave_the_crowd_uncounted(monkeypatch):
    monkeypatch.setattr(knowledge, "BUDGET", 20)
    found = unmine.verify(pairs([95] * 9), ["a0, b0"], min_count=100).exposure[0]
    assert found.on_border
    assert found.crowd is None


def test_too_many_related_rules_are_counted_in_part():
    wide = [f"x{item}" for item in range(40)]
    rows = [["a", "b", *wide]] * 2 + [["a"]] * 8
    found = unmine.verify(rows, ["a ==> b"], min_count=2, confidence="50%").exposure[0].related
    assert (found.total, found.complete) == (1 + 40 + 780, False)


def test_crowds_are_not_measured_until_they_are_asked_for(monkeypatch):
    calls = []
    monkeypatch.setattr(exposure, "find_crowds", lambda *given: calls.append(1) or crowds.find_crowds(*given))
    audit = unmine.hide(pairs([120, 95]), ["a0, b0"], min_count=100, margin=0).audit
    show_secrets(audit)
    assert audit.warnings
    assert not calls
    assert audit.exposure[0].crowd is audit.exposure[0].crowd
    assert calls == [1]


def test_groups_and_labels_reach_the_summary_the_json_and_the_report(tmp_path, capsys):
    stores = np.repeat(["north", "south", "kiosk"], [20, 80, 2]).tolist()
    names = {"T": "tea", "J": "jam", "O": "oil"}
    baskets = enumerate(naive.baskets("TJ " * 12 + "O " * 88 + "T T"))
    lines = [{"id": n, "store": stores[n], "item": item, "name": names[item]} for n, row in baskets for item in row]
    audit = unmine.verify(
        pl.DataFrame(lines), ["T, J"], support="25%", within="store", basket="id", item="item", label="name"
    )

    show_secrets(audit)
    unmine.write_report(audit, tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    for text in (capsys.readouterr().out, report):
        assert "J (jam), T (tea)" in text
        assert "EXPOSED in north" in text
        assert "within each store (3 groups)" in text
    assert "60.00%" in report
    found = audit.to_dict()
    supports = {group["group"]: group["support"] for group in found["secrets"][0]["groups"]}
    assert supports == {"north": 0.6, "south": 0, "kiosk": 0}
    assert found["within"] == {"column": "store", "pooled": []}
