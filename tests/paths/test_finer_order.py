"""Orders that other columns give to a shared step, repeats under a wildcard, and the figures of mixed jobs."""

import random

import polars as pl
import pytest

import unmine
from tests.paths import twins
from unmine import InputError

PATH = "pricing >> cancel"
JOB = {"basket": "session", "item": "page", "order": "time", "min_count": 20}


def log(*columns):
    """Only the other columns tell that most sessions went from pricing to cancel."""
    draw, rows = random.Random(1), []
    for session in range(150):
        pages = draw.sample(["home", "help", "cart", "blog", "about", "search"], draw.randint(2, 5))
        at, time = draw.randrange(len(pages)), draw.randrange(10**6)
        pages[at:at] = ["pricing", "cancel"] * (session < 70)
        for step, page in enumerate(pages):
            time += 0 if page == "cancel" and session >= 25 else draw.randint(1, 500)
            rows.append((f"s{session}", time, page, step + 1, pages[step - 1] if step else "direct"))
    frame = pl.DataFrame(rows, ["session", "time", "page", "step", "referrer"], orient="row")
    return frame.select("session", "time", "page", *columns)


def hide(data, secret=PATH, **options):
    return unmine.hide(data, [secret], **JOB | {"margin": 0, "effort": "fast"} | options)


@pytest.mark.parametrize("secret", [PATH, "pricing >> can*"])
def test_a_finer_order_stops_hide(secret):
    with pytest.raises(InputError, match=r"--order time,step.*--drop-column step,referrer.*--carry step,referrer"):
        hide(log("step", "referrer"), secret)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("column", ["step", "referrer"])
def test_a_finer_order_stops_verify(column, shuffled):
    data = log(column).sample(fraction=1, shuffle=shuffled, seed=1)
    with pytest.raises(InputError, match=f"--carry {column}"):
        unmine.verify(data, [PATH], **JOB | {"min_count": 30})
    assert unmine.verify(data, [PATH], carry=[column], **JOB | {"min_count": 30}).hidden
    if column == "step" or not shuffled:  # In shuffled rows the second count doubts a referrer, whatever the path.
        assert unmine.verify(data, ["cancel >> pricing"], **JOB).hidden


def test_the_remedies():
    data = log("step", "referrer")
    release = hide(data, order="time,step").data
    sessions = [each for _, each in release.sort("step").group_by("session")]
    assert twins.count([[[page] for page in each["page"]] for each in sessions], [["pricing"], ["cancel"]], None) < 20
    assert all(each["step"].to_list() == list(range(1, len(each) + 1)) for each in sessions)
    assert hide(data, drop_column=["step,referrer"]).data.columns == ["session", "time", "page"]
    assert hide(data, carry=["step,referrer"]).data.columns == data.columns


@pytest.mark.parametrize("secret", ["* >> c1", "c* >> *", "c1 >> c*", "c1* >> c1"])
def test_a_term_matches_the_item_of_another_step(secret):
    rows, options = [["c1", "c1"]] * 4 + [["a", "c2"], ["b"]], {"layout": "sequences", "min_count": 3}
    assert not unmine.verify(rows, [secret], **options).hidden
    release = unmine.hide(rows, [secret], margin=0, **options).data
    assert unmine.verify(release, ["c1 >> c1", secret], **options).hidden


def test_verify_counts_what_is_unavoidable_as_hide_does():
    rows, options = [["b1", "x", "y"]] * 4 + [["b2", "y"]], {"layout": "sequences", "min_count": 3}
    result = unmine.hide(rows, ["b* >> x"], margin=0, **options)
    assert (
        unmine.verify(result.data, ["b* >> x"], original=rows, **options).unavoidable == result.audit.unavoidable == 1
    )


def test_a_mixed_job_quotes_no_figures_of_one_half(monkeypatch):
    monkeypatch.setattr("unmine.job.planner.cheaper_margin", lambda *_: ["This loses much."])
    options = JOB | {"effort": "fast"}
    assert "This loses much." in unmine.hide(log(), ["cart, help"], **options).notes
    assert "This loses much." not in unmine.hide(log(), [PATH, "cart, help"], **options).notes
