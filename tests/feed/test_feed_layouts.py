"""Feeds in every layout and container, and those that have no key."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmine
from tests.feed import judge
from tests.feed.judge import COLUMNS, STYLES, Recipient, export, shop, write
from unmine.io.feed.history import History
from unmine.io.feed.part import Part

JOB = {"support": "12%", "effort": "fast"}


def items_of(invoice):
    return [item for item, _ in invoice[3]]


def frame_of(rows):
    numbers = pl.col("Row", "Line", "Quantity", "Total").cast(int)
    return pl.DataFrame(rows, COLUMNS, orient="row").with_columns(numbers, pl.col("Date").str.to_date())


@pytest.mark.parametrize("form", ["polars", "pandas", "parquet", "xlsx"])
def test_sent_rows_come_again_in_any_container(tmp_path, form):
    months, recipient, sent = shop(1, 2), Recipient(["tea ~ jam"], 0.12), []
    for month in range(2):
        months[0][7][3][0] = ("item3", 50 + month)
        data = frame_of(export(months, month, "cumulative"))
        if form in ("parquet", "xlsx"):
            getattr(data.to_pandas(), "to_excel" if form == "xlsx" else "to_parquet")(
                tmp_path / f"in.{form}", index=False
            )
        data = {"polars": data, "pandas": data.to_pandas()}.get(form, tmp_path / f"in.{form}")
        result = unmine.hide(data, ["tea ~ jam"], basket="Invoice", item="Item", sent=sent, allow_move=True, **JOB)
        if form in ("parquet", "xlsx"):
            result.write(path := tmp_path / f"{month}.{form}")
            sent, frame = (
                [*sent, path],
                pd.read_excel(path, engine="openpyxl") if form == "xlsx" else pd.read_parquet(path),
            )
        else:
            sent, frame = [*sent, result.data], result.data.to_pandas() if form == "polars" else result.data
        recipient.receive(frame.astype(str).to_numpy().tolist())
    assert result.audit.items_moved


def matrix(invoices):
    names = sorted({item for each in invoices for item in items_of(each)})
    return [[f"x{int(each[0]) * 7919 % 10007}", *(dict(each[3]).get(n, 0) for n in names)] for each in invoices], [
        "Id",
        *names,
    ]


FORMS = {
    "lines": (lambda invoices: ([items_of(each) for each in invoices], None), {"header": False}),
    "numbered": (
        lambda invoices: (
            [[each[0], ";".join(items_of(each)), len(each[3])] for each in invoices],
            ["Id", "Items", "N"],
        ),
        {"basket": "Id", "item": "Items", "layout": "baskets"},
    ),
    "matrix": (matrix, {"basket": "Id", "layout": "onehot"}),
}


def baskets_in(path, form):
    if form == "lines":
        return [line.split(",") for line in path.read_text().splitlines()]
    rows = pl.read_csv(path).to_dicts()
    if form == "numbered":
        return [[row["Id"], *row["Items"].split(";"), row["N"]] for row in rows]
    return [[row.pop("Id"), *(part for cell in row.items() if cell[1] for part in cell)] for row in rows]


@pytest.mark.parametrize(
    ("form", "style"), [("lines", "window"), ("lines", "batch"), ("numbered", "cumulative"), ("matrix", "window")]
)
def test_a_basket_a_row(tmp_path, form, style):
    (sent := tmp_path / "sent").mkdir()
    months, (laid_out, reading), held = shop(2), FORMS[form], []
    for month in range(3):
        first = max(0, month + 1 - STYLES[style])
        data = write(tmp_path / "in.csv", *laid_out([each for some in months[first : month + 1] for each in some]))
        result = unmine.hide(data, ["tea, jam"], sent=sent, margin="10%", **JOB, **reading)
        result.write(path := sent / f"{'cab'[month]}.csv")
        rows = baskets_in(path, form)
        assert rows[:-120] == held[120 * first :]
        held += rows[-120:]
        assert not any(judge.is_minable([*map(set, part)], "tea, jam", 0.12) for part in (rows[-120:], rows, held))
        assert len(result.audit.release) == len(held)
    assert unmine.verify(path, ["tea, jam"], support="12%", sent=sent, **reading)


def test_lists_with_moves_keep_each_line_as_it_was_sent():
    months = [[items_of(each) for each in some] for some in shop(3, 2)]
    first = unmine.hide(months[0], ["tea ~ jam"], allow_move=True, **JOB)
    second = unmine.hide(months[0] + months[1], ["tea ~ jam"], sent=[first.data], allow_move=True, **JOB)
    assert first.audit.items_moved
    assert second.data[:120] == first.data
    assert not judge.is_minable([*map(set, second.data)], "tea ~ jam", 0)


@pytest.mark.parametrize("choice", ["allow_move", "allow_add", "blank"])
def test_a_table_changes_no_sent_cell(choice):
    random = np.random.default_rng(0)
    table = pl.DataFrame({name: random.choice([*"abcde"], 400) for name in "pqrstu"})
    table = table.with_columns(q=pl.when(pl.col("p") == "a").then(pl.lit("a")).otherwise("q"))
    options = {"layout": "table", "margin": "10%", choice: True, **JOB}
    first = unmine.hide(table[:200], ["p=a, q=a"], **options).data
    second = unmine.hide(table, ["p=a, q=a"], sent=first, **options).data
    assert (len(second), second[:200].equals(first)) == (400, True)
    assert len(second[200:].filter(p="a", q="a")) < 24


def test_left_out_rows_and_labels_are_sent_and_counted_too(tmp_path):
    months, sent = shop(4, 2), tmp_path / "sent"
    sent.mkdir()
    reading = {"basket": "Invoice", "item": "Item", "leave_out": "Quantity=1", "label": "Name", "value": "Quantity"}
    recipient = Recipient(["tea, jam"], 0.12)
    for month in range(2):
        rows = [[*row, f"Fine {row[5]}"] for row in export(months, month, "cumulative")]
        data = write(tmp_path / "in.csv", rows, [*COLUMNS, "Name"])
        result = unmine.hide(data, ["tea, jam"], sent=sent, margin="10%", **JOB, **reading)
        result.write(sent / f"{month}.csv")
        new = recipient.receive(judge.read(sent / f"{month}.csv"))
    result.write_edits(tmp_path / "edits.csv")
    assert {row[2] for row in judge.read(tmp_path / "edits.csv")} <= {each[0] for each in months[1]}
    assert result.audit.value_removed == sum(int(row[6]) for row in rows if row[3] > "2024-02") - sum(
        int(row[6]) for row in new
    )


@settings(max_examples=15, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10_000), start=st.sampled_from([0, 50, 120]), late=st.integers(0, 3), gone=st.integers(0, 3))
def test_baskets_without_keys_are_recognised_despite_edits_and_late_ones(seed, start, late, gone):
    random, (old, new) = np.random.default_rng(seed), ([items_of(each) for each in some] for some in shop(seed, 2))
    emptied = random.choice(120, gone, replace=False)
    old = [["tea"] if place in emptied else each for place, each in enumerate(old)]
    kept = [place for place in range(120) if place not in emptied]
    sent = [[item for item in old[place] if item != "tea" or "jam" not in old[place]] for place in kept]
    data = [(old[place], sent[kept.index(place)] if place in kept else None) for place in range(start, 120)]
    for place in random.integers(len(data) + 1, size=late):
        data.insert(place, (["late", "item1"], None))
    data += [(each, None) for each in new]
    history = History.of(Part(unmine.read([each for each, _ in data]), "", False), [Part(unmine.read(sent), "", False)])
    assert [sent[number] if number < len(sent) else None for number in history.own] == [each for _, each in data]


def test_shuffled_baskets_without_keys_are_refused():
    months = [[items_of(each) for each in some] for some in shop(5, 2)]
    first = unmine.hide(months[0], ["tea, jam"], margin=0, **JOB).data
    with pytest.raises(unmine.InputError, match="another order"):
        unmine.hide(sorted(months[0] + months[1]), ["tea, jam"], sent=[first], margin=0, **JOB)


def test_a_sent_file_with_another_separator_is_refused(tmp_path):
    months = [[items_of(each) for each in some] for some in shop(6, 2)]
    (old := tmp_path / "old.csv").write_text("".join(";".join(each) + "\n" for each in months[0]))
    with pytest.raises(unmine.InputError, match=r"old\.csv"):
        unmine.hide(write(tmp_path / "in.csv", months[0] + months[1], None), ["tea, jam"], sent=old, **JOB)


def test_a_folder_that_gains_a_file_each_month(tmp_path):
    months, recipient = shop(7, 2), Recipient(["tea ~ jam"], 0.12)
    for folder in ("in", "sent"):
        (tmp_path / folder).mkdir()
    for month in range(2):
        write(tmp_path / f"in/{9 - month}.csv", export(months, month, "batch"))
        options = {"basket": "Invoice", "item": "Item", "allow_move": True, **JOB}
        unmine.hide(tmp_path / "in", ["tea ~ jam"], sent=tmp_path / "sent", **options).write(tmp_path / f"sent/{month}")
        recipient.receive([row for path in (tmp_path / f"sent/{month}").iterdir() for row in judge.read(path)])
    assert (tmp_path / "sent/1/9.csv").read_bytes() == (tmp_path / "sent/0/9.csv").read_bytes()


def test_a_database_that_grows(tmp_path):
    months, recipient = shop(8, 2), Recipient(["tea, jam"], 0.12)
    (sent := tmp_path / "sent").mkdir()
    for month in range(2):
        with closing(sqlite3.connect(data := tmp_path / "shop.sqlite")) as database:
            rows = frame_of(export(months, month, "batch")).cast({"Date": str}).to_pandas()
            rows.to_sql("sales", database, if_exists="append", index=False)
        result = unmine.hide(
            data, ["tea, jam"], table="sales", basket="Invoice", item="Item", sent=sent, margin=0, **JOB
        )
        result.write(path := sent / f"{month}.sqlite")
        with closing(sqlite3.connect(path)) as database:
            recipient.receive([[*map(str, row)] for row in database.execute("SELECT * FROM sales")])


def test_a_few_baskets_that_are_all_alike_are_recognised_at_the_start():
    old = [["tea", "jam"]] * 4 + [["tea"], ["jam"]] * 3
    first = unmine.hide(old, ["tea, jam"], support="30%", margin=0).data
    second = unmine.hide(old + old, ["tea, jam"], sent=[first], support="30%", margin=0)
    assert (second.data[:10], second.audit.feed.new_baskets) == (first, 10)
