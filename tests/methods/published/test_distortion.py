"""swa, randomize and blocking."""

import csv
import math
import random
from collections import Counter

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from tests.methods.published.integer.jobs import problem_of, random_rows
from unmine.methods.published.distortion.swa import swa


def slow_swa(rows, limits, window):
    """With ties in the data's order."""
    rows = [set(row) for row in rows]
    secrets = sorted((each for each in limits if naive.count(rows, each) > limits[each]), key=sorted)
    for start in range(0, len(rows), window):
        part = rows[start : start + window]
        shared = Counter(item for secret in secrets for row in part if secret <= row for item in secret)
        for secret in secrets:
            held = sorted((row for row in part if secret <= row), key=len)
            for row in held[: max(0, len(held) - limits[secret] * len(part) // len(rows))]:
                row.remove(max(sorted(secret), key=shared.__getitem__))
    return [sorted(row) for row in rows if row]


@given(strategies.jobs(["itemsets"]), st.integers(1, 30))
def test_swa_agrees_with_its_twin(job, window):
    problem = problem_of(*job)
    names = problem.baskets.names
    limits = {frozenset(names[item] for item in each.pattern.items): each.limit for each in problem.targets}
    release = swa(problem, window=window, as_published=True).apply(problem.baskets).to_lists()
    assert release == slow_swa(problem.baskets.to_lists(), limits, window)


def test_a_window_is_a_whole_number():
    with pytest.raises(unmine.InputError, match="--window"):
        unmine.hide([["a", "b"]] * 3, ["a, b"], min_count=2, method="swa", window=0)


@pytest.mark.parametrize("method", ["swa", "randomize", "blocking", "reconstruct"])
def test_a_job_whose_only_secret_is_absent(method):
    job = {"min_count": 60, "method": method, "allow_absent": True, "allow_unchanged": True}
    assert bool(unmine.hide(matrix(), ["a, z"], **job).audit.items_removed) == (method == "reconstruct")


def linked(size=2000):
    chance = random.Random(0)
    return [[*"ab" * (chance.random() < 0.2), *chance.sample("cdef", 2)] for _ in range(size)]


@pytest.mark.parametrize("allow_add", [False, True])
def test_randomize_flips_only_the_secrets_items_and_keeps_their_counts_if_it_may_add(allow_add):
    rows = linked()
    result = unmine.hide(rows, ["a, b"], support="10%", method="randomize", allow_add=allow_add)
    assert 150 < naive.count(result.data, {"a", "b"}) < 200
    assert [set(row) - {*"ab"} for row in result.data] == [set(row) - {*"ab"} for row in rows]
    assert bool(result.audit.items_added) == allow_add
    assert math.isclose(naive.count(result.data, {"a"}), naive.count(rows, {"a"}), rel_tol=0.12) == allow_add
    assert not result.details


def test_randomize_thins_items_that_meet_too_often_even_by_chance():
    rows = random_rows(300, "abc", 0.9)
    result = unmine.hide(rows, ["a, b"], min_count=100, method="randomize", allow_add=True, margin=0)
    assert 80 < naive.count(result.data, {"a", "b"}) < 100


def matrix():
    rows = random_rows(400, "abcdef", 0.45)
    return pd.DataFrame({item: [int(item in row) for row in rows] for item in "abcdef"})


def table():
    chance = random.Random(1)
    return pd.DataFrame({name: chance.choices("xyz", [3, 2, 1], k=400) for name in "abc"})


@pytest.mark.parametrize(
    ("original", "secret", "layout"),
    [(matrix(), {"a": "1", "b": "1"}, "onehot"), (table(), {"a": "x", "b": "x"}, "table")],
)
def test_blocking_writes_nothing_false_and_gives_the_interval(original, secret, layout, tmp_path):
    original.to_csv(tmp_path / "in.csv", index=False)
    line = "a, b" if layout == "onehot" else "a=x, b=x"
    result = unmine.hide(tmp_path / "in.csv", [line], min_count=60, method="blocking", layout=layout)
    result.write(tmp_path / "out.csv")
    result.write_edits(tmp_path / "edits.csv")
    before, after = (list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("in.csv", "out.csv"))
    changed = [
        (old, name, new[name]) for old, new in zip(before, after, strict=True) for name in old if old[name] != new[name]
    ]
    assert {cell for _, _, cell in changed} == {""}
    assert (tmp_path / "edits.csv").read_text().count("blocked") == len(changed)
    assert 4 * sum(secret.items() <= old.items() for old, _, _ in changed) == len(changed)
    assert sum(old[name] == secret[name] for old, name, _ in changed) <= 0.6 * len(changed)
    least, greatest = (
        sum(all(row[name] in (value, *also) for name, value in secret.items()) for row in after) for also in ((), ("",))
    )
    found = result.to_dict()["secrets"][0]
    assert (found["least_count"], found["greatest_count"]) == (least, greatest)
    assert least < 60 < sum(secret.items() <= row.items() for row in before) < greatest
    assert any(f"{least} to {greatest}" in note for note in result.notes)


def test_a_policy_beside_a_secret_has_no_interval():
    result = unmine.hide(matrix(), ["c, *", "a, b"], min_count=60, method="blocking")
    assert {each["pattern"]: "greatest_count" in each for each in result.to_dict()["secrets"]} == {
        "c, *": False,
        "a, b": True,
    }


@pytest.mark.parametrize("kind", [int, bool])
def test_frames_and_parquet_say_unknown_with_a_null(kind, tmp_path):
    frame = matrix().astype(kind)
    frame.to_parquet(tmp_path / "in.parquet")
    job = {"secrets": ["a ==> b"], "min_count": 20, "confidence": "35%", "method": "blocking"}
    result = unmine.hide(tmp_path / "in.parquet", **job)
    result.write(tmp_path / "out.parquet")
    nulls = pl.read_parquet(tmp_path / "out.parquet")["b"].null_count()
    assert nulls == len(result.edits.unknown) > 0
    assert unmine.hide(frame, **job).data["b"].isna().sum() == nulls
    assert unmine.hide(pl.from_pandas(frame), **job).data["b"].null_count() == nulls


@pytest.mark.parametrize(
    ("data", "reason"), [(linked(100), "only a 0/1 matrix"), (matrix().replace(0, None), "means no")]
)
def test_blocking_refuses_a_layout_that_cannot_say_unknown(data, reason):
    with pytest.raises(unmine.InputError, match=f"{reason}.*--method min-loss"):
        unmine.hide(data, ["a, b"], min_count=5, method="blocking")
