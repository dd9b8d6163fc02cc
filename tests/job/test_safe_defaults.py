"""The seven safe defaults of docs/secrets.md, in their order."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import unmine
from unmine.cli.app import run

EXAMPLE = Path(unmine.__file__).with_name("example")
ROWS = [["tea", "jam"], ["oil"]] * 300


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("".join(",".join(row) + "\n" for row in ROWS))
    return path


def hide(data=ROWS, secret="tea, jam", **options):
    return unmine.hide(data, [secret], **{"min_count": 200, "effort": "fast"} | options)


def test_a_writer_that_loses_the_edits_releases_nothing(data, monkeypatch):
    result = hide(data)
    monkeypatch.setattr(type(result.source), "write", lambda _, edits, path: shutil.copy(data, path))
    with pytest.raises(unmine.CannotHideError):
        result.write(data.with_name("release.csv"))
    assert list(data.parent.iterdir()) == [data]


def test_the_input_is_never_overwritten_under_any_name(data):
    result, original = hide(data), data.read_bytes()
    data.with_name("soft.csv").symlink_to(data)
    data.with_name("hard.csv").hardlink_to(data)
    for name in ("data.csv", "soft.csv", "hard.csv", f"../{data.parent.name}/data.csv"):
        with pytest.raises(unmine.InputError, match="never overwritten"):
            result.write(data.parent / name, force=True)
    assert data.read_bytes() == original


def test_another_file_is_overwritten_only_by_force(data):
    result, other = hide(data), data.with_name("other.csv")
    other.write_text("mine")
    with pytest.raises(unmine.InputError, match="--force"):
        result.write(other)
    assert other.read_text() == "mine"
    result.write(other, force=True)
    assert unmine.verify(other, ["tea, jam"], min_count=200, original=data)


def test_a_typo_never_looks_hidden():
    for function in (unmine.hide, unmine.verify):
        with pytest.raises(unmine.InputError, match="Did you mean 'jam'"):
            function(ROWS, ["tea, jamm"], min_count=200)
    assert unmine.verify(ROWS, ["tea, ham"], min_count=200, allow_absent=True)
    assert unmine.verify(ROWS, ["tea, ham"], min_count=200, original=[*ROWS, ["ham"]])


def test_a_secret_that_is_infrequent_already_is_reported_so():
    result = hide(secret="tea, oil", allow_absent=True, allow_unchanged=True)
    assert result.audit.secrets[0].already_hidden
    assert result.data == ROWS


def test_invented_facts_need_consent_and_are_declared():
    rule = {"secret": "tea ==> jam", "confidence": "90%"}
    plain = hide(**rule)
    assert plain.audit.items_added == 0
    assert "invented" not in " ".join(plain.notes)
    adding = unmine.hide(ROWS, ["tea ==> jam"], min_count=200, confidence="90%", method="1a")
    assert "invented facts" in " ".join(adding.notes)


def test_each_secret_goes_a_random_depth_within_the_margin():
    counts = {hide(seed=seed, margin="10%").audit.secrets[0].after.count for seed in range(12)}
    assert len(counts) > 4
    assert counts <= set(range(179, 200))
    assert hide(margin=0).audit.secrets[0].after.count == 199


def test_a_rules_confidence_goes_a_random_depth_too():
    rule = {"secret": "tea ==> jam", "min_count": 10, "confidence": "80%", "margin": "10%"}
    counts = {hide(seed=seed, **rule).audit.secrets[0].after.count for seed in range(12)}
    assert len(counts) > 4
    assert counts <= set(range(215, 240))


def test_a_margin_that_the_data_cannot_give_is_cut_short_with_a_note():
    rows = [["a", "b"]] * 50 + [["c"]] * 6  # Adding `a` to all six reaches 89.3%.
    results = [
        unmine.hide(rows, ["a ==> b"], min_count=5, confidence="90%", method="1a", margin="50%", seed=seed)
        for seed in range(3)
    ]
    assert all(result.audit.hidden for result in results)
    assert any("cut short" in " ".join(result.notes) for result in results)


def test_edits_are_spread_over_equal_rows():
    rows = hide().edits.changed_rows
    assert all(((start <= rows) & (rows < start + 150)).sum() >= 10 for start in range(0, 600, 150))


def test_the_seed_follows_the_data_and_the_secrets():
    assert hide().data == hide(secret="jam, tea").data != hide(seed=1).data
    seeds = {each.solution.problem.seed for each in (hide(), hide([*ROWS, ["oil"]]), hide(secret="tea"))}
    assert len(seeds) == 3


def test_the_same_bytes_on_one_thread_and_two(tmp_path):
    job = ["hide", EXAMPLE / "shop.csv", "--secrets", EXAMPLE / "secrets.txt", "--support", "1%", "--confidence", "50%"]
    for threads in "12":
        environment = os.environ | {"NUMBA_NUM_THREADS": threads, "PYTHONHASHSEED": threads}
        command = [sys.executable, "-m", "unmine", *job, "-o", tmp_path / f"{threads}.csv"]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes() != (EXAMPLE / "shop.csv").read_bytes()


def test_the_release_holds_only_baskets_and_the_report_is_private(data):
    release, report = data.with_name("release.csv"), data.with_name("report.html")
    job = ["hide", data, "--secret", "tea, jam", "--min-count", 200, "-o", release, "--report", report]
    assert run(list(map(str, job))) == 0
    assert set(release.read_text().splitlines()) <= {"tea,jam", "tea", "jam", "oil"}
    assert sorted(data.parent.iterdir()) == [data, release, report]
    assert report.stat().st_mode & 0o777 == 0o600
    assert "private" in report.read_text().lower()
