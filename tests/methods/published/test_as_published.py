import pytest

import unmine
from tests import naive
from tests.methods.published.integer.jobs import TEN, random_rows
from unmine.methods.published.integer.hybrid import method as hybrid
from unmine.methods.registry import all_methods

ROWS = [["a", "b"], ["c"]] * 20


def hide(method, rows=ROWS, secrets=("a, b",), **options):
    return unmine.hide(rows, list(secrets), method=method, as_published=True, **options)


def test_only_unmines_own_designs_refuse_it():
    own = {method.name for method in all_methods() if "as_published" not in method.parameters()}
    assert own == {"min-loss", "blocking", "randomize", "reconstruct"}
    with pytest.raises(unmine.InputError, match="no paper"):
        hide("min-loss", min_count=10)


@pytest.mark.parametrize("method", ["max-min-1", "max-min-2", "weighted-border", "fhsar", "swa"])
def test_the_first_rows_are_edited_with_no_margin(method):
    job = {"secrets": ["a ==> b"], "confidence": "10%"} if method == "fhsar" else {}
    assert hide(method, min_count=15, **job).edits.changed_rows.tolist() == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize("method", ["max-accuracy", "coefficient", "heuristic-coefficient", "border-max-accuracy"])
def test_a_chosen_row_loses_even_a_secret_that_was_hidden(method):
    job = {"rows": [[*"abcd"]] * 4 + [["e"]], "secrets": ["a, b @ count 2", "c, d"], "min_count": 5}
    assert hide(method, **job).audit.items_removed == 6
    assert unmine.hide(job.pop("rows"), method=method, margin=0, **job).audit.items_removed == 3


def test_coefficient_draws_its_victims_again():
    """The same rows are chosen, but the lots fall otherwise."""
    rows = [[*"abcd"]] * 40 + [[*"acd"]] * 40
    ours = unmine.hide(rows, ["a, b"], min_count=33, margin=0, method="coefficient", max_length=2)
    theirs = hide("coefficient", rows, min_count=33, max_length=2)
    assert ours.edits.changed_rows.tolist() == theirs.edits.changed_rows.tolist()
    assert ours.edits.removed.tolist() != theirs.edits.removed.tolist()


def test_hybrid_appends_its_whole_safety_margin():
    result = hide("hybrid", TEN, ["e", "a, e", "b, c"], support="30%", safety_margin=2)
    assert result.edits.new_places.tolist() == [10] * 6


@pytest.mark.parametrize("seed", range(3))
def test_generated_rows_relax_as_listed_ones_do(seed, monkeypatch):
    job = {"rows": random_rows(30, "abcde", 0.7, seed), "secrets": ["a, b", "c, d"], "support": "40%"}
    listed = hide("hybrid", **job).details
    monkeypatch.setattr(hybrid, "_LISTED_ROWS", 1)
    generated = hide("hybrid", **job).details
    assert listed["relaxed"] <= generated["relaxed"] < generated["constraints"]


def test_emo_rounds_up_and_1a_takes_the_first_rows():
    job = {"rows": [["a", "b"]] * 10 + [["c"]] * 20, "secrets": ["a ==> b"], "min_count": 2, "confidence": "70%"}
    assert hide("1a", **job).edits.changed_rows.tolist() == [10, 11, 12, 13, 14]
    result = hide("emo-add-item", generations=3, **job)
    assert naive.count(result.data, {"a"}) == 10 + 6


def test_a_plan_gives_both_results_and_what_recipients_find(tmp_path):
    (tmp_path / "plan.csv").write_text('methods,as_published\n"max-min-1,randomize",both\n')
    comparison = unmine.compare(ROWS, ["a, b"], min_count=19, plan=tmp_path / "plan.csv")
    assert [each.label for each in comparison.summary] == ["max-min-1", "randomize", "max-min-1, as published"]
    assert [row.as_published for row in comparison] == [False, False, True]
    audit = unmine.hide(ROWS, ["a, b"], min_count=19, method="max-min-1", margin=0).audit
    assert (comparison.rows[0].learned, comparison.rows[0].spotted) == (
        audit.secrets[0].shows,
        audit.exposure[0].stands_out,
    )
    (tmp_path / "plan.csv").write_text("methods,as_published\nmax-min-1,maybe\n")
    with pytest.raises(unmine.InputError, match="yes, no or both"):
        unmine.compare(ROWS, ["a, b"], min_count=19, plan=tmp_path / "plan.csv")
