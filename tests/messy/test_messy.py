"""A seeded slice of `benchmarks/messy.py`, and proof that its detector can tell a leak."""

from collections import Counter

import pytest

from tests.messy.exports import generate
from tests.messy.forms import RARE_SUMMARIES, SERIAL_IDS, SERIES, SUMMARIES
from tests.messy.judge import judge, run


def test_no_release_is_false_or_shows_its_edits_and_few_jobs_stop(tmp_path):
    outcomes = {seed: run(seed, tmp_path) for seed in (*range(60), 424, 4438, 10490, 23277)}
    assert {seed: each for seed, each in outcomes.items() if each[0] not in ("released", "stopped")} == {}
    # Under a tenth stop in the long run, but so few jobs can be some way off that.
    assert Counter(outcome for outcome, _ in outcomes.values())["stopped"] < len(outcomes) / 6


def test_moved_lines_do_not_show_either(tmp_path):
    outcomes = Counter(run(seed, tmp_path, allow_move=True)[0] for seed in (*range(60, 100), 208))
    assert outcomes.keys() <= {"released", "stopped"}
    assert outcomes["released"] >= 30


@pytest.mark.parametrize("seed", range(12))
def test_the_detector_sees_rows_that_were_simply_deleted(seed):
    export = generate(seed)
    derived = {*SUMMARIES, *RARE_SUMMARIES, *SERIES, *SERIAL_IDS} & {*export.forms}
    assert judge(export, export.rows, 2)[0] == "false verdict"
    if export.layout == "long":
        outcome, _ = judge(export, [row for row in export.rows if row["item"] != "beer"], len(export.rows))
        assert outcome in (("leak", "damage") if derived or export.ends else ("released",))
