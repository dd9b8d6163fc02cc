"""A quick slice of benchmarks/never_lies.py."""

import pytest

from tests.job.generated import UNORDERED, generate, judge
from tests.job.shapes import SHAPES
from unmine.methods.registry import all_methods
from unmine.model.thresholds import Support

JOBS = [generate(seed) for seed in range(200)]


@pytest.mark.parametrize("method", [method.name for method in UNORDERED])
def test_generated_jobs(method, tmp_path):
    released = [judge(job, tmp_path) for job in JOBS if job.method == method]
    assert any(released)


@pytest.mark.parametrize("seed", [317, 6497, 12250])
def test_merging_spellings_revives_no_rule_and_takes_back_added_items(seed, tmp_path):
    assert judge(generate(seed, methods=all_methods()[:13]), tmp_path)  # The seeds were found among these.


def test_a_swap_does_not_make_a_rows_own_gap_look_like_a_blanked_secret(tmp_path):
    assert judge(generate(18940), tmp_path)


def test_the_slice_covers_every_layout():
    assert {job.shape for job in JOBS} == set(SHAPES)


def test_the_judge_catches_a_threshold_that_is_off_by_one(tmp_path, monkeypatch):
    exact = Support.count_for
    monkeypatch.setattr(Support, "count_for", lambda self, baskets: exact(self, baskets) + 1)
    with pytest.raises(AssertionError, match=r"passed the original|can be mined"):
        for job in JOBS:
            if job.method == "max-min-1" and job.thresholds["max_length"] is None:
                judge(job._replace(options=job.options | {"margin": 0}), tmp_path)
