"""Ranges and bins in a table, and blanks that say nothing. Releases are judged with pandas and SciPy alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, fisher_exact, hypergeom

import unmine
from unmine.errors import InputError
from unmine.model.ranges import Range, ranges_in
from unmine.report import wording

JOB = {"layout": "table", "effort": "fast", "support": 0.1, "max_length": 2}


@pytest.fixture(scope="module")
def loans():
    draw, size = np.random.default_rng(1), 800
    frame = pd.DataFrame({name: draw.choice(list("abc"), size) for name in ("job", "home", "site")})
    frame["age"], frame["amount"] = draw.integers(18, 70, size), draw.integers(100, 9000, size)
    risk = 0.1 + 0.45 * (frame.age < 30) + 0.3 * (frame.job == "a") + 0.3 * (frame.amount >= 7000)
    frame["bad"] = np.where(draw.random(size) < risk, "yes", "no")
    frame["note"] = np.where(draw.random(size) < risk, "late", "none")
    return frame


def p_value(one, other):
    return fisher_exact(pd.crosstab(one, other).to_numpy(), alternative="greater")[1]


def released(frame, folder, secrets, **options):
    frame.to_csv(data := folder / "data.csv", index=False)
    result = unmine.hide(data, secrets, **JOB | options)
    result.write(folder / "release.csv")
    reading = {name: value for name, value in options.items() if name in ("bin", "confidence", "ignore_column")}
    checking = reading | {"layout": "table", "support": (JOB | options)["support"], "max_length": 2}
    assert not unmine.verify(data, secrets, **checking).hidden
    audit = unmine.verify(folder / "release.csv", secrets, original=data, **checking)
    assert audit.hidden
    assert [each.after.count for each in audit.secrets] == [each.after.count for each in result.audit.secrets]
    return result, pd.read_csv(folder / "release.csv")


GROUPS = {
    "age<25": "age < 25",
    "Age < 30.0": "age < 30",
    "20<=age<=35": "20 <= age <= 35",
    "amount>=7000": "amount >= 7000",
}


BINS = ["age=25,40", "amount"]


@pytest.mark.parametrize(
    ("bins", "keep", "way"),
    [
        (None, None, "allow_move"),
        (BINS, ["bad=yes"], "allow_move"),
        (BINS, ["bad=yes"], "allow_add"),
        (None, ["bad=yes"], "blank"),
    ],
)
def test_overlapping_ranges_are_hidden_and_the_numbers_stay_real(loans, tmp_path, bins, keep, way):
    secrets = [f"{term} ~ bad=yes" for term in GROUPS]
    result, after = released(loans, tmp_path, secrets, bin=bins, keep=keep, **{way: True})
    for query, status in zip(GROUPS.values(), result.audit.secrets, strict=True):
        known = after.dropna(subset=["bad", "amount" if "amount" in query else "age"])
        assert p_value(loans.eval(query), loans.bad == "yes") < 0.01 < p_value(known.eval(query), known.bad == "yes")
        assert status.after.count == (after.eval(query) & (after.bad == "yes")).sum()
    for name in loans:
        assert set(after[name].dropna()) <= set(loans[name])
        assert way != "allow_move" or sorted(after[name]) == sorted(loans[name])
    assert way == "blank" or after.notna().all().all()
    assert not keep or (after.bad == "yes").equals(loans.bad == "yes")


@pytest.mark.parametrize("way", ["allow_move", "blank"])
def test_a_rule_with_a_range_and_a_value(loans, tmp_path, way):
    secrets = ["age<30, job=a ==> bad=yes", "age>=18, age<35 ==> bad=yes"]
    _, after = released(loans, tmp_path, secrets, confidence=0.55, support=0.03, **{way: True})
    for known in (after, after.dropna()):
        for query in ("age < 30 and job == 'a'", "age < 35"):
            assert (known.query(query).bad == "yes").mean() < 0.55


def test_a_range_beside_a_wildcard(loans, tmp_path):
    _, after = released(loans, tmp_path, ["age<30 ~ *", "job=* ~ bad=yes"], bin="age=25,40", allow_move=True)
    assert sorted(after.age) == sorted(loans.age)
    for one, other in (("age < 30", "bad == 'yes'"), ("age < 30", "note == 'late'"), ("job == 'a'", "bad == 'yes'")):
        assert p_value(loans.eval(one), loans.eval(other)) < 0.01 < p_value(after.eval(one), after.eval(other))


@pytest.mark.parametrize("way", ["allow_move", "blank"])
def test_a_range_in_a_feed(loans, tmp_path, way):
    keyed, job = loans.rename_axis("id").reset_index(), JOB | {"secrets": ["age<30 ~ bad=yes"], way: True}
    for name, rows, sent in (("first", keyed[:400], None), ("second", keyed, tmp_path / "first.csv")):
        rows.to_csv(tmp_path / "data.csv", index=False)
        unmine.hide(tmp_path / "data.csv", **job, sent=sent).write(tmp_path / f"{name}.csv")
    first, second = (pd.read_csv(tmp_path / f"{name}.csv").dropna() for name in ("first", "second"))
    assert (second[: len(first)] == first).all().all()
    assert p_value(second.age < 30, second.bad == "yes") > 0.01


def test_a_method_that_blocks_cells_needs_its_ranges_as_bins(loans):
    job = {"method": "blocking", "effort": None, "confidence": 0.5, "support": 0.05}
    with pytest.raises(InputError, match="must be one of --bin"):
        unmine.hide(loans, ["age<30 ==> bad=yes"], **JOB | job)
    after = unmine.hide(loans, ["age<30 ==> bad=yes"], bin="age=30", **JOB | job).data
    assert (after.query("age < 30").bad == "yes").mean() < 0.5


def test_a_kept_range_keeps_its_cells(loans):
    after = unmine.hide(loans, ["age<25 ~ bad=yes"], keep=["age<30"], allow_move=True, **JOB).data
    assert after.age.equals(loans.age)
    assert not after.bad.equals(loans.bad)


def test_mined_bins_load_as_secrets_with_or_without_the_option(loans):
    found = unmine.mine(loans, bin=["age=30,50", "amount"], support=0.1, max_length=2)
    lines = [line for line in found.lines() if not line.startswith("#")]
    assert {"age<30", "30<=age<50", "age>=50"} < {name for each in found.itemsets for name in each.items}
    for options in ({}, {"bin": "age=40"}, {"bin": ["age=30,50", "amount"]}):
        for secrets in (lines, list(found.itemsets)):
            audit = unmine.verify(loans, secrets, layout="table", support=0.1, **options)
            assert sorted(each.after.count for each in audit.secrets) == sorted(each.count for each in found.itemsets)


def test_a_release_is_cut_at_its_original_s_quartiles(loans, tmp_path):
    loans.to_parquet(tmp_path / "data.parquet")
    loans.assign(age=loans.age.where(loans.age < 60)).to_csv(tmp_path / "release.csv", index=False)
    audit = unmine.verify(
        tmp_path / "release.csv", ["job=a, bad=yes"], original=tmp_path / "data.parquet", bin="age", support=0.1
    )
    assert audit.release.names == unmine.read(loans, bin="age").baskets.names


def count(cells, secret, **options):
    frame = pd.DataFrame({"x": cells, "y": "a"})
    return unmine.verify(frame, [secret], **{"layout": "table", "min_count": 1} | options).secrets[0].after.count


def test_numbers_are_read_as_the_column_spells_them():
    assert count(["$1,200.50", "$950.00", "unknown", None], "x>=1000") == 1
    assert count(["1.200,5", "950,25", "-3,5"], "x<1000", bin="x=0") == 2
    assert count(["if x<3", "if x<3", "other"], "x=if x<3") == 2


@pytest.mark.parametrize(
    ("cells", "options", "fault"),
    [
        (["1", "25+", "3"], {}, r"row 2: x is '25\+'"),
        (["10", "<18", "30"], {}, "no plain number"),
        (["5k", "7k", "1M"], {}, "no plain number"),
        (["1,250", "950"], {}, "thousands or decimals"),
        (["1.250", "950"], {}, "thousands or decimals"),
        (["a", "b"], {}, "has no numbers"),
        ([1, 2], {"ignore_column": "x", "allow_absent": True}, "is not mined"),
        ([1, 2], {"bin": "x=5,3"}, "numbers that ascend"),
        ([1, 2], {"bin": "x=1,000"}, "numbers that ascend"),
        ([1, 2], {"bin": "z"}, "no column 'z'"),
        ([1, 2], {"bin": "x", "layout": "baskets"}, "--layout table"),
        ([50, 60], {}, "no item 'x<20'"),
    ],
)
def test_a_range_that_could_miss_rows_stops_the_job(cells, options, fault):
    with pytest.raises(InputError, match=fault):
        count(cells, "x<20", **options)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2), st.booleans(), st.booleans())
def test_a_range_s_name_reads_back(ends, has_low, has_high):
    column, (low, high) = "loan (k)", sorted(ends)
    for each in (
        Range(column, low, high, has_low, has_high),
        Range(column, low, has_low=has_low),
        Range(column, high=high),
    ):
        assert list(ranges_in([f"a=1, {each.name}==>b=2"], ["a", column])) == [(each.name, each)]


@pytest.mark.parametrize(("left", "right"), [(40, 300), (274, 300), (394, 700), (900, 900), (100, 30)])
def test_a_link_in_a_table_shows_by_fisher_s_test(left, right):
    frame = pd.DataFrame({"a": np.arange(1000) < left, "b": np.arange(1000) < right}).astype(int)
    link = unmine.verify(frame, ["a=1 ~ b=1"], layout="table").secrets[0].link
    assert abs(link.limit - hypergeom.isf(0.01, 1000, left, right)) <= 1


@pytest.mark.parametrize(
    ("secret", "options"),
    [
        ("job=a ~ bad=yes", {"within": "site", "ignore_column": "note"}),
        ("job=a ~ bad=yes", {"keep": ["bad=yes", "home=a, site=a"], "support": 0.05}),
        ("job=a ==> bad=yes", {"confidence": 0.45, "margin": "10%"}),
        ("job=a, bad=yes", {"method": "max-min-1", "effort": None}),
    ],
)
def test_blanks_say_nothing(loans, tmp_path, secret, options):
    _, after = released(loans, tmp_path, [secret], blank=True, **options)
    assert after.isna().any().any()
    for name in after.columns[after.isna().any()]:
        for other in after.columns.drop(name):
            levels = pd.qcut(after[other], 5) if other in ("age", "amount") else after[other].fillna("")
            assert chi2_contingency(pd.crosstab(after[name].isna(), levels))[1] > 0.01
    known = after.dropna()
    group, bad = known.job == "a", known.bad == "yes"
    if "~" in secret:
        assert p_value(group, bad) > 0.025
    else:
        assert (group & bad).mean() < 0.1 or bad[group].mean() < options.get("confidence", 0)


@pytest.fixture(scope="module")
def young():
    """The young default, and a few ages are unknown."""
    draw, size = np.random.default_rng(2), 1500
    ages = draw.integers(18, 75, size)
    frame = pd.DataFrame({name: draw.choice(list("abcd"), size) for name in ("job", "site")})
    frame["age"] = np.where(draw.random(size) < 0.025, "unknown", ages.astype(str))
    frame["bad"] = np.where(draw.random(size) < np.where(ages < 25, 0.65, 0.17), "yes", "no")
    frame.loc[frame.age == "unknown", "bad"] = "no"
    return frame


def least_p_of_ages(frame, cuts):
    ages = pd.to_numeric(frame.age, errors="coerce")
    groups = [ages.isna(), *(ages.between(*each) for each in cuts)]
    return min(p_value(each, frame.bad == "yes") for each in groups)


@pytest.mark.parametrize(
    ("secret", "options"),
    [
        ("age<25 ~ bad=yes", {"bin": ["age=25,40"]}),
        ("age<25 ==> bad=yes", {"bin": ["age=32,45,60"], "confidence": 0.5, "keep": ["bad=yes", "bad=no"]}),
    ],
)
def test_exchanges_give_no_other_group_a_link(young, secret, options):
    after = unmine.hide(young, [secret], **JOB | {"support": 0.03, "max_length": 3}, **options, allow_move=True).data
    assert least_p_of_ages(after, [(25, 31), (25, 39), (40, 99)]) > 0.05


def test_a_class_with_no_links_has_none_with_any_range(young, tmp_path):
    job = {"bin": ["age=45"], "allow_move": True, "within": "site"}
    result, after = released(young, tmp_path, ["* ~ bad=yes"], **job)
    assert least_p_of_ages(after, [(18, 24), (18, 21), (25, 31)]) > 0.01
    assert after.drop(columns="bad").equals(young.drop(columns="bad"))
    assert pd.crosstab(after.site, after.bad).equals(pd.crosstab(young.site, young.bad))
    assert result.to_dict()["coarse"] == []


def test_a_dealt_range_and_another_secret_keep_every_total(loans, tmp_path):
    _, after = released(loans, tmp_path, ["age<30 ~ *", "job=a ~ bad=yes"], bin=["age"], allow_move=True)
    assert all(sorted(after[name]) == sorted(loans[name]) for name in loans)
    assert p_value(after.age < 30, after.bad == "yes") > 0.01


def test_a_verdict_says_where_a_wildcard_covers_only_bins(young):
    job = JOB | {"bin": ["age=45"]}
    result = unmine.hide(young, ["* ~ bad=yes"], **job, allow_move=True, keep=["bad=yes"])
    assert (result.data.bad == young.bad).all()
    for audit in (result.audit, unmine.verify(result.data, ["* ~ bad=yes"], bin=job["bin"])):
        assert "only the bins or single values of age" in wording.verdict(audit)


def test_an_ignored_key_is_listed_once(loans):
    assert "id, id" not in str(
        unmine.read(loans.assign(id=range(800)), layout="table", basket="id", ignore_column="id").reading
    )
