"""A moved line keeps what is its own, takes what is its new basket's, and stands where a real one would."""

import csv
import json
import random
from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
import polars as pl
import pytest

import unmine
from unmine.errors import InputError
from unmine.model.edits import Edits

ITEMS = ["beer", "diapers", *(f"item{number}" for number in range(30))]
AISLES = random.Random(0).sample(ITEMS, len(ITEMS))
JOB = {"secrets": ["beer ~ diapers"], "allow_move": True, "effort": "fast", "min_count": 30}
LONG = {"basket": "order", "item": "item", **JOB}


def baskets(count=400):
    draw = random.Random(1)
    found = [{*draw.sample(ITEMS, draw.randint(2, 5)), *ITEMS[:2] * (draw.random() < 0.15)} for _ in range(count)]
    return [draw.sample(sorted(each), len(each)) for each in found]


def sales():
    draw, rows = random.Random(2), []
    for number, items in enumerate(baskets()):
        shared = {"order": f"A{number * 7:05}", "date": f"2024-0{1 + number // 200}-{1 + number % 200 // 8:02}"}
        shared["customer"] = draw.randint(1, 250)
        for item in items + items[:1] * (draw.random() < 0.2):
            own = {"name": item.upper(), "quantity": draw.randint(1, 9), "price": draw.randint(50, 999)}
            rows.append({**shared, "item": item, **own, "tag": f"{draw.getrandbits(60):x}z"})
    return pd.DataFrame(rows)


def moved(source, *moves):
    rows = np.array([(row, source.baskets.ids[item], target) for row, item, target in moves])
    return Edits(rows[:, :2], rows[:, [2, 1]], moves=rows)


@pytest.mark.parametrize("options", [{}, {"label": "name"}, {"leave_out": ["quantity=9"]}], ids=str)
def test_a_line_keeps_its_own_cells_and_takes_its_new_baskets(options):
    before = sales()
    before["total"] = (before.quantity * before.price).groupby(before.order).transform("sum")
    before["line"] = before.groupby("order").cumcount() + 1
    result = unmine.hide(before, **LONG, **options)
    after, audit = result.data, result.audit
    assert audit.items_moved > 10
    assert audit.items_added == 0
    gone = before[~before.tag.isin(after.tag)]
    assert len(gone.groupby(["order", "item"])) <= audit.items_removed + len(result.edits.withheld)
    assert options.get("leave_out") or not len(gone)

    def own(frame):
        lines = frame.assign(month=frame.date.str[:7]).set_index("tag").loc[after.tag]
        return lines[["item", "name", "quantity", "price", "month"]]

    assert own(after).equals(own(before))
    shared = ["order", "date", "customer"]
    assert set(map(tuple, after[shared].to_numpy())) <= set(map(tuple, before[shared].to_numpy()))
    assert after.order.is_monotonic_increasing
    assert after.total.equals((after.quantity * after.price).groupby(after.order).transform("sum"))
    assert after.line.equals(after.groupby("order").cumcount() + 1)


@pytest.mark.parametrize(
    ("columns", "ascending"),
    [
        (["order", "item"], True),
        (["order", "name"], [True, False]),
        (["order", "aisle"], True),
        (["item", "order"], True),
        (["aisle", "date"], True),
        (["date", "item"], True),
    ],
    ids=str,
)
def test_a_sorted_file_stays_sorted_and_its_rows_numbered(columns, ascending):
    def in_order(frame):
        ordered = frame.assign(aisle=frame.item.map(AISLES.index)).sort_values(
            columns, ascending=ascending, kind="stable"
        )
        return ordered.drop(columns="aisle").reset_index(drop=True)

    before = in_order(sales())
    after = unmine.hide(before.assign(row=before.index + 1), **LONG).data
    assert after.tag.tolist() != before.tag.tolist()
    assert after.tag.tolist() == in_order(after).tag.tolist()
    assert after.row.tolist() == list(range(1, len(after) + 1))


def test_in_a_shuffled_file_a_line_stays_in_its_row():
    before = sales().sample(frac=1, random_state=0)
    after = unmine.hide(before, **LONG).data
    assert after.tag.tolist() == before.tag.tolist()
    assert (after.order != before.order.to_numpy()).sum() > 10
    assert after.index.tolist() == list(range(len(after)))  # The old labels tell each line's old basket.


def timed(steps):
    """The sales, with one of these numbers of seconds before each line."""
    frame = sales()
    seconds = pd.Series(np.random.default_rng(0).choice(steps, len(frame))).groupby(frame.order).cumsum()
    return frame.assign(date=(pd.to_datetime(frame.date) + pd.to_timedelta(seconds + 36_000, "s")).astype(str))


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (lambda: timed(range(1, 90)), "date .* two lines with one time"),
        (lambda: sales().assign(tag=lambda frame: frame.order + "/" + frame.tag), "tag .* another basket"),
        (lambda: sales().assign(tag=lambda frame: frame.tag + "/" + frame.order), "tag .* another basket"),
    ],
)
def test_a_column_that_would_point_at_the_moved_lines_stops_the_job(data, fault):
    with pytest.raises(InputError, match=f"{fault}.*--drop-column"):
        _ = unmine.hide(data(), **LONG).data


def test_times_stay_in_order_and_each_basket_starts_when_it_did():
    before = timed([0, 0, 60, 120, 180])
    after = unmine.hide(before, **LONG).data
    assert after.groupby("order").date.is_monotonic_increasing.all()
    lost_first = before.groupby("order").tag.first().map(after.set_index("tag").order).pipe(lambda to: to != to.index)
    starts = [frame.groupby("order").date.first().reindex(lost_first.index)[~lost_first] for frame in (before, after)]
    assert starts[0].equals(starts[1])


FORMS = {
    "basket file": ("data.txt", lambda rows: "".join(" ".join(row) + "\n" for row in rows), str.split),
    "json lines": ("data.jsonl", lambda rows: "".join(json.dumps(row) + "\n" for row in rows), json.loads),
}


def hidden(form, rows, saved):
    if form == "lists":
        return unmine.hide(rows, **JOB).data
    name, spell, parse = FORMS[form]
    data = saved(spell(rows), name)
    unmine.hide(data, **JOB).write(release := data.with_stem("release"))
    return list(map(parse, release.read_text().splitlines()))


@pytest.mark.parametrize("form", [*FORMS, "lists"])
@pytest.mark.parametrize("key", [str, AISLES.index, lambda item: -ITEMS.index(item)])
def test_sorted_rows_stay_sorted_and_repeats_move_together(saved, form, key):
    before = [sorted(row + ["beer"] * ("beer" in row and len(row) % 2), key=key) for row in baskets()]
    after = hidden(form, before, saved)
    assert after != before
    assert after == [sorted(row, key=key) for row in after]

    def runs(rows):
        return Counter((item, len(list(run))) for row in rows for item, run in groupby(row))

    assert runs(after) == runs(before)


@pytest.mark.parametrize("form", [*FORMS, "lists"])
def test_in_unsorted_rows_a_moved_item_takes_any_place_but_that_of_postage(saved, form):
    before = [[*row, "postage"] if number % 2 else row for number, row in enumerate(baskets())]
    after = hidden(form, before, saved)
    assert all("postage" not in row[:-1] for row in after)
    places = Counter(new.index(item) for old, new in zip(before, after, strict=True) for item in {*new} - {*old})
    assert places.keys() >= {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("name", "before", "after", "options"),
    [
        ("data.csv", 'a,"b",b,c\na,c\nb,c\n', 'a,c\na,"b",b,c\nb,c\n', {}),
        ("data.csv", "a,b,c\n1,7,2\n3,0,1\n0,4,1\n", "a,b,c\n1,0,2\n3,7,1\n0,4,1\n", {"layout": "onehot"}),
        (
            "data.csv",
            "Item 1,Qty 1,Item 2,Qty 2,Item 3,Qty 3\na,1,b,7,c,2\na,3,c,1,,\nb,4,c,1,,\n",
            "Item 1,Qty 1,Item 2,Qty 2,Item 3,Qty 3\na,1,c,2,,\na,3,b,7,c,1\nb,4,c,1,,\n",
            {"layout": "baskets", "header": True},
        ),
        (
            "data.csv",
            "items,counts\na|b|c,1|7|2\na|c,3|1\nb|c,4|1\n",
            "items,counts\na|c,1|2\na|b|c,3|7|1\nb|c,4|1\n",
            {"item": "items"},
        ),
        (
            "data.arff",
            "@relation r\n@attribute a real\n@attribute b real\n@data\n{0 1,1 7.0}\n{0 3}\n{1 4}\n",
            "@relation r\n@attribute a real\n@attribute b real\n@data\n{0 1}\n{0 3,1 7.0}\n{1 4}\n",
            {},
        ),
    ],
)
def test_a_moved_item_keeps_its_spelling_and_quantity(saved, tmp_path, name, before, after, options):
    source = unmine.read(saved(before, name), **options)
    source.write(moved(source, (0, "b", 1)), release := tmp_path / f"release-{name}")
    assert release.read_text() == after


@pytest.mark.parametrize("header", ["", "Item 1,Item 2,Item 3,Item 4\n"])
def test_a_full_row_takes_no_item(saved, header):
    rows = [row[:3] + row[:1] if "beer" in row[:1] else row[:4] for row in map(sorted, baskets(800))]
    data = saved(header + "".join(",".join([*row, "", "", ""][:4]) + "\n" for row in rows))
    result = unmine.hide(data, **JOB)
    result.write(release := data.with_stem("release"))
    assert result.audit.items_moved > 10
    assert {line.count(",") for line in release.read_text().splitlines()} == {3}


def test_the_audit_the_notes_and_the_edit_list_tell_moves_from_removals(saved, tmp_path):
    data = saved(sales().to_csv(index=False))
    result = unmine.hide(data, **LONG | {"secrets": ["beer ~ diapers", "item0"]})
    result.write(release := tmp_path / "release.csv")
    result.write_edits(tmp_path / "edits.csv")
    figures = [result.to_dict()[name] for name in ("items_moved", "items_removed", "items_added")]
    assert figures == [len(result.edits.moves), len(result.edits.removed) - len(result.edits.moves), 0]
    assert f"Some baskets now hold what they did not. Items moved: {figures[0]}." in result.notes
    assert f"Items that had to be removed, as no move would do: {figures[1]}." in result.notes
    assert not any("invented" in note for note in result.notes)
    audit = unmine.verify(release, ["beer ~ diapers"], original=data, basket="order", item="item", min_count=30)
    assert [audit.items_moved, audit.items_removed, audit.items_added] == figures
    rows = list(csv.DictReader((tmp_path / "edits.csv").read_text("utf-8-sig").splitlines()))
    assert Counter(row["change"] for row in rows) == {"moved": figures[0], "removed": figures[1]}
    old, new = (set(pl.read_csv(path).select("order", "item").rows()) for path in (data, release))
    assert {(row["key"], row["item"]) for row in rows} == old - new
    assert {(row["to key"], row["item"]) for row in rows if row["change"] == "moved"} == new - old


def test_a_years_sales_keep_each_items_monthly_figures(shared, tmp_path):
    data, release = shared / "files" / "online_retail_year.parquet", tmp_path / "release.parquet"
    options = {"basket": "InvoiceNo", "item": "StockCode", "allow_move": True, "effort": "fast"}
    result = unmine.hide(data, ["22697 ~ 22699"], **options)
    result.write(release)
    before, after = pl.read_parquet(data), pl.read_parquet(release)
    keys, names = result.source.keys(), result.source.baskets.names
    gone = [f"{keys[row]} {names[item]}" for row, item in result.edits.deleted.tolist()]
    assert len(gone) < result.audit.items_moved / 20

    def lines(frame):
        month = pl.col("InvoiceDate").cast(pl.String).str.head(7)
        return frame.select("StockCode", "Description", "Quantity", "UnitPrice", "Country", month).sort(pl.all())

    kept = before.filter(~pl.concat_str("InvoiceNo", "StockCode", separator=" ").is_in(gone))
    assert lines(after).equals(lines(kept))
    shared_columns = ["InvoiceNo", "InvoiceDate", "CustomerID"]
    assert after.join(before, shared_columns, "anti", nulls_equal=True).is_empty()


@pytest.mark.parametrize("mark", ["key", "sign"])
def test_no_line_moves_between_sales_and_credit_notes(mark):
    before = sales()
    credit = before.order.str[1:].astype(int) % 3 == 0
    if mark == "key":
        before.loc[credit, "order"] = "C" + before.order
    else:
        before.loc[credit, "quantity"] *= -1
    result = unmine.hide(before, **LONG)
    assert result.audit.items_moved > 10
    assert set(result.data.tag[result.data.order.isin(before.order[credit])]) == set(before.tag[credit])


@pytest.mark.parametrize("options", [{}, {"leave_out": ["quantity=9"]}], ids=str)
def test_no_line_joins_another_spelling_or_a_left_out_line_of_its_item(options):
    before = sales().drop(columns="name")
    lacking = before[~before.order.isin(before.order[before.item.isin(ITEMS[:2])])].drop_duplicates("order")[::2]
    names = np.resize(ITEMS[:2] if options else ["BEER", "DIAPERS"], len(lacking))
    extra = lacking.assign(item=names, quantity=9, tag=lacking.tag + "y")
    before = pd.concat([before, extra]).sort_values("order", kind="stable", ignore_index=True)
    result = unmine.hide(before, **LONG, **options)
    arrived = result.data[result.data.order != result.data.tag.map(before.set_index("tag").order)]
    assert len(arrived) > 10
    held = set(zip(before.order, before.item.str.lower(), strict=True))
    assert held.isdisjoint(zip(arrived.order, arrived.item.str.lower(), strict=True))
