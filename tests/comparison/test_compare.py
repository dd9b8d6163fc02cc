import json
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmine
from tests import naive
from tests.comparison import bad_plugins
from tests.comparison.cases import EXAMPLES, FATAL, FAULTS, ROWS, SECRETS, write_rows
from unmine.comparison import running
from unmine.comparison.plan import Planner
from unmine.comparison.sweeps import sweep
from unmine.methods.registry import all_methods
from unmine.methods.runs import parse_limits

QUICK = "max-min-1"


def test_every_method_that_applies_gives_what_hide_gives():
    comparison = unmine.compare(ROWS, SECRETS, support="3/9")
    assert [row.method for row in comparison] == [each.name for each in all_methods() if "itemsets" in each.hides]
    secrets = [frozenset(pair) for pair in ("ab", "bc", "cd")]
    matrix = pl.DataFrame({item: [int(item in row) for row in ROWS] for item in "abcdefgh"})
    for row in comparison:
        data = matrix if row.method == "blocking" else ROWS
        result = unmine.hide(data, SECRETS, support="3/9", method=row.method, margin=0)
        release = list(unmine.read(result.data, layout="onehot")) if data is matrix else result.data
        lost, ghost = naive.side_effects(ROWS, release, secrets, support="3/9")
        assert (row.status, row.lost, row.ghost, row.patterns) == ("hidden", len(lost), len(ghost), 17)
        assert row.edits == result.audit.items_removed + result.audit.items_added
        assert row.information_loss == result.audit.metrics["information_loss"]


def rows_after(faults):
    methods = [*(getattr(bad_plugins, name) for name in faults), "fhsar", QUICK]
    comparison = unmine.compare(ROWS, SECRETS, min_count=3, methods=methods)
    rows = {row.method: row for row in comparison}
    for name in faults:
        status, message = FAULTS[name]
        assert rows[name].status == status and re.search(message, rows[name].message)
    assert (rows["fhsar"].status, rows[QUICK].status) == ("skipped", "hidden")
    assert not comparison.hidden
    assert [each.method for each in comparison.summary if each.mean("lost") is not None] == [QUICK]
    return rows


def test_each_failure_is_a_row_and_the_rest_go_on(no_workers):
    rows = rows_after([name for name in FAULTS if name not in FATAL])
    assert (rows["does_nothing"].exposed, rows["does_nothing"].hiding_failure) == (3, 1)


def test_so_is_one_that_ends_its_process():
    rows_after([*FATAL, "floods"])


def test_limits_are_rows_too():
    slow = unmine.compare(ROWS, SECRETS, min_count=3, methods=bad_plugins.hangs, timeout=0.2, repeats=2)
    large = unmine.compare(ROWS, SECRETS, min_count=3, methods=[bad_plugins.hoards, QUICK], memory_limit="900M")
    assert [row.status for row in (*slow, *large)] == ["timeout", "timeout", "memory", "hidden"]


def test_each_threshold_is_mined_once(monkeypatch, no_workers):
    mined, original = [], running.mine_for
    monkeypatch.setattr(running, "mine_for", lambda *given: mined.append(given) or original(*given))
    monkeypatch.setattr("unmine.job.prepare.mine_for", None)
    comparison = unmine.compare(ROWS, scenarios=["a b; b c", ["c, d"]], min_count="2:4:1", methods=QUICK, repeats=2)
    assert (len(mined), len(comparison), len(comparison.summary)) == (3, 12, 6)


@given(st.integers(1, 100), st.integers(0, 99), st.integers(1, 100))
def test_a_sweep_is_exact_and_includes_its_end(start, span, step):
    end = min(100, start + span)
    expected = [Fraction(value, 100) for value in range(start, end + 1, step)]
    for text in (f"{start / 100}:{end / 100}:{step / 100}", f"{start}%:{end}%:{step}%"):
        assert [each.support.share for each in sweep(text, None, None, None)] == expected
        assert [each.confidence for each in sweep(None, 1, text, None)] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"support": text}, "no sweep") for text in ("0.8:0.2:0.2", "0.2:0.8", "0.2:0.8:0", "1:5:1", "1%:1:1%")),
        ({"support": "0.1:0.9:1e-9"}, "1,000 is the most"),
        ({"support": "5"}, "ambiguous"),
        ({"support": []}, "one threshold"),
        ({"random": 2}, "in one way"),
        ({"secrets": None}, "in one way"),
        ({"size": 2}, "add --random"),
        ({"secrets": None, "random": 2, "size": "4:2"}, "--size"),
        ({"secrets": None, "random": 99}, "Nothing can run. Cannot draw 99"),
        ({"secrets": None, "scenarios": ["a b", "a b; a z"]}, "Scenario 2.*no item 'z'"),
        ({"methods": "fhsar"}, "Nothing can run. fhsar cannot hide itemsets"),
        ({"methods": "max-min"}, "Did you mean"),
        ({"methods": []}, "at least one"),
        ({"methods": [lambda problem: 1, lambda problem: 2]}, "Two methods"),
        ({"population": 4}, "None of these methods"),
        ({"methods": "inline", "node_limit": -1}, "node.limit"),
        ({"repeats": 0}, "--repeats"),
        ({"timeout": float("nan")}, "--timeout"),
        ({"memory_limit": "4"}, "--memory-limit"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path, no_workers):
    with pytest.raises(unmine.InputError, match=message):
        unmine.compare(ROWS, **{"secrets": SECRETS, "support": 0.3, "methods": QUICK} | options, output=tmp_path / "o")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("ending", "separator"), [("ssv", " "), ("csv", ",")])
def test_the_old_toolboxs_files(ending, separator, tmp_path, no_workers):
    data = write_rows(tmp_path / f"data.{ending}", separator=separator)
    (file := tmp_path / f"runs.{ending}").write_bytes("\ufeffa b;b c;\r\n\r\nc d\r\n".replace(" ", separator).encode())
    comparison = unmine.compare(data, scenarios=file, min_count=3, methods=QUICK)
    assert [(row.scenario, row.secrets) for row in comparison] == [("1", ("a, b", "b, c")), ("2", ("c, d",))]


def test_a_quoted_semicolon_is_part_of_a_name(no_workers):
    rows = [["a;b", '9" pan', '7" tin', "c"]] * 3
    (row,) = unmine.compare(rows, scenarios=['"a;b", c; 9" pan; 7" tin'], min_count=3, methods=QUICK)
    assert row.secrets == ('"a;b", c', '"9"" pan"', '"7"" tin"')


@pytest.mark.parametrize("confidence", [None, "0.6"])
def test_random_secrets_are_minable_shared_and_repeatable(confidence, no_workers):
    options = {"random": 3, "size": "2:3", "min_count": 3, "confidence": confidence, "repeats": 4}
    methods = [bad_plugins.good, bad_plugins.does_nothing]
    drawn = [row.secrets for row in unmine.compare(ROWS, methods=methods, **options)]
    assert drawn[::2] == drawn[1::2] == [row.secrets for row in unmine.compare(ROWS, methods=methods[0], **options)]
    counts = naive.frequent(ROWS, 3)
    minable = naive.rules(counts, confidence) if confidence else counts
    pool = {naive.text(pattern) for pattern in minable if len(naive.items_of(pattern)) > 1}
    assert len(set(drawn)) > 1 and all(len(set(secrets) & pool) == 3 for secrets in drawn)


def test_a_threshold_with_too_few_patterns_is_skipped(no_workers):
    comparison = unmine.compare(ROWS, random=3, min_count=[8, 3], methods=QUICK)
    assert [row.status for row in comparison] == ["skipped", "hidden"]


def test_repeats_give_means_and_spread_and_each_can_be_rerun(no_workers):
    comparison = unmine.compare(ROWS, random=2, min_count=2, methods=QUICK, repeats=5, seed=7)
    lost, (summary,) = [row.lost for row in comparison], comparison.summary
    assert [row.seed for row in comparison] == [7, 8, 9, 10, 11] and len(set(lost)) > 1
    assert (summary.mean("lost"), summary.spread("lost")) == (sum(lost) / 5, statistics.stdev(lost))
    for row in comparison:
        assert unmine.hide(ROWS, row.secrets, min_count=2, method=QUICK, margin=0, seed=row.seed).audit.lost == row.lost


def test_each_method_gets_only_its_own_parameters(no_workers):
    methods = [f"{EXAMPLES / 'shortest_first.py'}:shortest_first", QUICK]
    comparison = unmine.compare(ROWS, SECRETS, min_count=3, methods=methods, victim="rarest")
    assert comparison.hidden and [row.parameters for row in comparison] == [{"victim": "rarest"}, {}]


def test_constraints_bind_a_plugin_and_skip_a_method_that_cannot_take_them(no_workers):
    comparison = unmine.compare(ROWS, ["a, b"], min_count=3, keep=["a"], methods=[bad_plugins.good, QUICK])
    assert [(row.status, "must be kept" in row.message) for row in comparison] == [
        ("invalid", True),
        ("skipped", False),
    ]


def test_comparisons_run_side_by_side_in_threads(request):
    def lost(count):
        return [row.lost for row in unmine.compare(ROWS, SECRETS, min_count=count, methods=QUICK, repeats=2)]

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lost, (2, 3)))
    request.getfixturevalue("no_workers")
    assert together == [lost(2), lost(3)]


def test_ctrl_c_keeps_the_finished_rows(tmp_path):
    def interrupt(row):
        raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="Interrupted"):
        comparison = unmine.compare(ROWS, SECRETS, min_count=3, methods=QUICK, repeats=3, on_row=interrupt)
    assert (len(comparison), comparison.complete, comparison.hidden) == (1, False, False)
    assert json.loads(json.dumps(comparison.to_dict()))["rows"][0]["hidden"]


def test_a_plan_overrides_the_options_line_by_line(tmp_path, no_workers):
    write_rows(tmp_path / "one.dat")
    write_rows(tmp_path / "two.dat", ROWS * 2)
    (tmp_path / "pairs.txt").write_text("a, b\n")
    plan = tmp_path / "plan.csv"
    plan.write_text("Data;Min-Count;Secrets;Methods\none.dat;;;\ntwo.dat;5:6:1;pairs.txt;max-min-2\n")
    comparison = unmine.compare(tmp_path, plan=plan, support="1/3", random=2, size=2, methods=QUICK)
    assert [(row.data, row.min_count, row.scenario, row.method) for row in comparison] == [
        ("one.dat", 3, "2 of size 2", QUICK),
        ("two.dat", 5, "pairs", "max-min-2"),
        ("two.dat", 6, "pairs", "max-min-2"),
    ]
    for text, message in [
        ("data,colour\n", "'colour' is no column"),
        ("data\n", "no experiments"),
        ("data\none.dat\nthree.dat", "line 3.*no such file"),
        ("data\none.dat\none.dat", "line 3: an earlier line"),
        ("data,methods\none.dat,inline,hybrid", "too many cells"),
    ]:
        plan.write_text(text)
        with pytest.raises(unmine.InputError, match=message):
            unmine.compare(tmp_path, plan=plan, min_count=3, random=2, methods=QUICK)


@pytest.mark.parametrize(("plan", "runs"), [("slides.csv", 18), ("emo-table.csv", 24)])
def test_the_papers_plans_load(plan, runs, shared):
    names = ("support", "min_count", "confidence", "max_length", "secrets", "scenarios", "random", "size", "methods")
    options = dict.fromkeys((*names, "as_published", "max_gap", "protect", "keep", "allow_add", "allow_move"))
    options |= {"data": shared, "margin": 0, "within": [], "also_basket": []}
    experiments = Planner({}, parse_limits(60)).experiments(options, EXAMPLES / plan)
    assert sum(len(each.requests) * len(each.methods) for each in experiments) == runs
