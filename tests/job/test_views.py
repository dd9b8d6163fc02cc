import pandas as pd
import polars as pl
import pytest

import unmine
from tests.job import viewed
from unmine.methods.min_loss.search import parts

LONG = {"basket": "Invoice", "item": "Item"}
PAIR = ["beer, diapers"]


def frame(*baskets, **columns):
    """A long frame from the items of each basket, and each column's value for each basket."""
    rows = [
        {"Invoice": f"i{place}", "Item": item, **{name: values[place] for name, values in columns.items()}}
        for place, basket in enumerate(baskets)
        for item in basket.split()
    ]
    return pl.DataFrame(rows)


def verdicts(data, job):
    return [not each.hidden for each in unmine.verify(data, job.lines, allow_absent=True, **job.options).secrets]


@pytest.mark.parametrize("seed", range(20))
def test_random_combinations_of_views_hold_on_files_and_frames(seed, tmp_path):
    job = viewed.generate(seed)
    path = job.save(tmp_path / "data.csv")
    for data in (path, (pl, pd)[seed % 2].DataFrame(job.rows)):
        assert verdicts(data, job) == viewed.exposed(job, job.rows)
    unmine.hide(path, job.lines, **job.options, **job.hiding).write(tmp_path / "release.csv")
    assert not any(viewed.exposed(job, viewed.load(tmp_path / "release.csv")))
    assert not any(verdicts(tmp_path / "release.csv", job))


@pytest.mark.parametrize("seed", range(40, 48))
def test_views_hold_when_the_data_is_edited_in_parts(seed, monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 8)
    job = viewed.generate(seed)
    release = unmine.hide(pl.DataFrame(job.rows), job.lines, **job.options, **job.hiding).data
    assert not any(viewed.exposed(job, release.to_dicts()))


@pytest.mark.parametrize(
    ("name", "more"), [("within-case", {}), ("within-returns", {"leave_out": "Qty<=0"}), ("small-stores", {})]
)
def test_the_known_faults_of_groups(shared, name, more):
    path, options = shared / f"faults/{name}.csv", LONG | {"within": "Store", "support": "10%"} | more
    assert not unmine.verify(path, PAIR, **options)
    release = unmine.hide(pl.read_csv(path), PAIR, **options).data
    for (store,), lines in release.group_by("Store"):
        baskets = lines.group_by("Invoice").agg(pl.col("Item").str.to_lowercase())["Item"].to_list()
        assert sum({"beer", "diapers"} <= set(each) for each in baskets) < max(2, len(baskets) / 10), store


def test_a_secret_in_one_store_and_several_spellings_is_exposed():
    data = frame("beer diapers", "Beer diapers", "BEER Diapers", *["milk"] * 37, Store="A" * 10 + "B" * 30)
    status = unmine.verify(data, PAIR, **LONG, within="Store", support="25%").secrets[0]
    assert status.exposed_in == ("Store A, letter case ignored",)


def test_small_groups_are_not_pooled_and_one_basket_is_no_pattern():
    data = frame(*["beer diapers"] * 3, *["milk"] * 97, Store=["A", "A", "B", *["C"] * 97])
    assert unmine.verify(data, PAIR, **LONG, within="Store", support="10%").secrets[0].exposed_in == ("A",)
    assert unmine.hide(data, PAIR, **LONG, within="Store", support="10%", margin=0).audit.items_removed == 1


def test_a_customer_loses_every_line_of_one_item_and_the_cheaper_one():
    data = frame(*["beer milk"] * 3, "diapers milk", *["beer diapers"] * 1, "milk", Customer=list("xxxxyz"))
    result = unmine.hide(data, PAIR, **LONG, also_basket="Customer", min_count=2, protect="itemsets", margin=0)
    assert (result.audit.items_removed, result.audit.views) == (1, ["baskets by Customer"])


def test_one_line_invoices_are_emptied_only_if_nothing_else_helps():
    data = frame(*["beer", "diapers"] * 3, *["milk tea"] * 6, Customer=list("xxyyzzabcdef"))
    audit = unmine.hide(data, PAIR, **LONG, also_basket="Customer", support="30%", margin=0).audit
    assert (audit.items_removed, audit.changes.rows_dropped) == (1, 1)


def test_a_view_s_column_can_be_dropped_and_verify_takes_it_from_the_original(tmp_path):
    frame(*["beer diapers"] * 4, *["milk"] * 36, Store="A" * 10 + "B" * 30).write_csv(tmp_path / "data.csv")
    options = LONG | {"within": "Store", "drop_column": "Store", "support": "25%"}
    unmine.hide(tmp_path / "data.csv", PAIR, **options, margin=0).write(tmp_path / "release.csv")
    assert pl.read_csv(tmp_path / "release.csv").columns == ["Invoice", "Item"]
    audit = unmine.verify(tmp_path / "release.csv", PAIR, original=tmp_path / "data.csv", **options)
    assert [(name, each.count) for _, name, each in audit.secrets[0].groups] == [("A", 2), ("B", 0)]


@pytest.mark.parametrize(
    ("dates", "period", "groups"),
    [
        (["2024-01-31 23:59", "2024-02-01T00:01:00Z"], "month", ["2024-01", "2024-02"]),
        (["13/01/2024 8:26", "01/02/2024 9:00"], "month", ["2024-01", "2024-02"]),
        (["1/13/24 8:26 AM", "4/2/24"], "quarter", ["2024-Q1", "2024-Q2"]),
        (["31.12.2024", "29.12.2024"], "week", ["2024-W52", "2025-W01"]),
        (["1 Dec 2010", "Mon, 3 January 2011"], "year", ["2010", "2011"]),
        (["Dec 1, 2010", "Dec 2, 2010"], "day", ["2010-12-01", "2010-12-02"]),
        ([20240131, 20240201], "month", ["2024-01", "2024-02"]),
        ([1706659200, 1706745600], "month", ["2024-01", "2024-02"]),
    ],
)
def test_dates_are_cut_to_a_period(dates, period, groups):
    audit = unmine.verify(frame("beer diapers", "milk", Date=dates), PAIR, **LONG, within=f"Date:{period}", min_count=2)
    assert [name for _, name, _ in audit.secrets[0].groups] == groups


def test_a_basket_s_time_is_its_first_line_s_in_the_release_too():
    data = frame(*["beer diapers"] * 4, *["milk"] * 8, Date=["2024-01-31"] * 4 + ["2024-02-10"] * 8)
    data = data.with_columns(Date=pl.when(pl.col("Item") == "diapers").then(pl.lit("2024-02-01")).otherwise("Date"))
    release = unmine.hide(data, PAIR, **LONG, within="Date:month", support="50%", margin=0).data
    assert release["Item"].value_counts().sort("Item")["count"].to_list() == [4, 1, 8]


def test_a_line_with_no_value_is_outside_the_view_unless_the_value_is_written_once():
    data = frame(*["milk beer diapers"] * 2, *["milk tea"] * 8, Store="AABBBBBBBB")
    options = LONG | {"within": "Store", "support": "50%"}
    assert unmine.verify(data.with_columns(Store=pl.when(pl.col("Item") != "beer").then("Store")), PAIR, **options)
    assert not unmine.verify(data.with_columns(Store=pl.when(pl.col("Item") == "milk").then("Store")), PAIR, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "Shop"}, "no column 'Shop'"),
        ({"within": "Item"}, "row 2: Item differs inside one basket"),
        ({"also_basket": "Item"}, "row 2: Item differs inside one basket"),
        ({"within": "Date:month"}, "row 1: Date is '01/02/2024', which could have its day or its month first"),
        ({"within": "Store:month"}, "row 1: Store is 'A', which is no date"),
        ({"within": "Date:fortnight"}, "'fortnight' is no period"),
        ({"within": "Store"}, "Store has one value"),
    ],
)
def test_a_bad_column_is_named_with_its_row(options, message):
    data = frame("beer diapers", "beer diapers", Store="AA", Date=["01/02/2024", "03/04/2024"])
    with pytest.raises(unmine.InputError, match=message):
        unmine.hide(data, PAIR, **LONG, min_count=2, **options)


def test_a_published_method_is_followed_by_min_loss_where_it_cannot_see():
    rows = [["tea", "jam", "oil"]] * 3 + [["Tea", "jam", "oil"]] * 2
    result = unmine.hide(rows, ["tea, jam"], min_count=3, method="max-min-1")
    assert sum({"tea", "jam"} <= {item.lower() for item in row} for row in result.data) == 2
    assert "so min-loss hid it there too" in result.notes[0]


def test_a_plug_in_gets_a_target_for_each_group():
    def first_rows(problem):
        groups, removed = problem.groups, []
        assert (groups.names, [each.group for each in problem.targets]) == (("A", "B"), [-1, 0, 1])
        for target in problem.targets[1:]:
            rows = [row for row, code in enumerate(groups.codes) if code == target.group]
            removed += [(row, target.pattern.items[0]) for row in rows[: target.need]]
        return unmine.Edits(removed)

    data = frame(*["beer diapers"] * 4, *["milk"] * 36, Store="A" * 10 + "B" * 30)
    assert unmine.hide(data, PAIR, **LONG, within="Store", support="25%", method=first_rows).audit.items_removed == 2


@pytest.mark.parametrize(
    ("secret", "message", "remedy"),
    [
        ("tea, jam", "Nothing to hide.*tea has 2, minable from 3", {"allow_unchanged": True}),
        ("tea, oil", "No basket holds all the items", {"allow_absent": True, "allow_unchanged": True}),
        ("tea, gin", "no item 'gin'", {"allow_absent": True, "allow_unchanged": True}),
    ],
)
def test_nothing_to_hide_is_no_success(secret, message, remedy):
    rows = [["tea", "jam"], ["tea", "jam"], ["oil"]]
    with pytest.raises(unmine.InputError, match=message):
        unmine.hide(rows, [secret], min_count=3)
    assert unmine.hide(rows, [secret], min_count=3, **remedy).data == rows
