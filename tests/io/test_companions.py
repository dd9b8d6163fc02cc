"""Whatever belongs to an item goes with it, and whatever follows from the lines follows from the release's."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import unmine

LONG = {"basket": "id", "item": "item"}
LINES = [(basket, item, price) for basket in range(101, 106) for item, price in (("tea", 2), ("jam", 3), ("oil", 7))]
KEPT = LINES[1:]
SECRET = {"secrets": ["tea, jam"], "min_count": 3, "effort": "fast"}


def lines_of(lines, basket):
    return [line for line in lines if line[0] == basket]


def rank(lines, line):
    return lines_of(lines, line[0]).index(line)


def total(lines, line):
    return sum(price for *_, price in lines_of(lines, line[0]))


COLUMNS = {
    "Total": lambda lines, line: "" if rank(lines, line) else total(lines, line),
    "Sum": lambda lines, line: total(lines, line) if line == lines_of(lines, line[0])[-1] else "",
    "Clerk": lambda lines, line: "" if rank(lines, line) else f"clerk {line[0] % 3}",
    "Ref": lambda lines, line: f"{line[0]}-{rank(lines, line) + 1}",
    "Freight": lambda lines, line: 0 if rank(lines, line) else line[0] % 4,
    "Run": lambda lines, line: total(lines_of(lines, line[0])[: rank(lines, line) + 1], line),
    "Nr": lambda lines, line: len(lines) - lines.index(line),
    "Place": lambda lines, line: sorted(lines, key=lambda each: each[::-1]).index(line),
}


def exported(name, lines):
    rows = [("id", "item", "price", name), *((*line, COLUMNS[name](lines, line)) for line in lines)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("name", COLUMNS)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(gone=st.sets(st.sampled_from(LINES), min_size=1, max_size=8))
def test_a_release_is_what_an_export_of_its_lines_would_be(edited, name, gone):
    export = partial(exported, name)
    release = edited(export(LINES), removed=[(basket - 101, item) for basket, item, _ in gone], **LONG)
    assert release.decode() == export([line for line in LINES if line not in gone])


@pytest.mark.parametrize("name", ["Total", "Sum", "Clerk", "Freight", "Run"])
def test_so_is_one_with_an_added_line(edited, name):
    export = partial(exported, name)
    release = edited(export(KEPT), added=[(0, "tea")], **LONG).decode()
    lines = [(int(row[0]), row[1], int(row[2])) for row in (line.split(",") for line in release.splitlines()[1:])]
    assert (sorted(lines), release) == (sorted(LINES), export(lines))


@pytest.mark.parametrize("subtotal", ["{},Subtotal,12", "{} Ergebnis,,12", "Total {},,12"])
def test_subtotals_are_left_out(edited, subtotal):
    def export(lines, closing):
        baskets = [[",".join(map(str, line)) for line in lines_of(lines, basket)] for basket in range(101, 106)]
        rows = [row for basket, each in enumerate(baskets, 101) for row in each + [subtotal.format(basket)] * closing]
        return "\n".join(["id,item,price", *rows, ""])

    assert edited(export(LINES, True), removed=[(0, "tea")], **LONG).decode() == export(KEPT, False)


def test_quantities_beside_their_items_move_with_them(edited, saved):
    header, options = "Order,Item 1,Qty 1,Item 2,Qty 2\n", {"layout": "baskets", "header": True, "basket": "Order"}
    content = f"{header}a,tea,3,jam,2\nb,oil,1,,\n"
    assert edited(content, removed=[(0, "tea")], **options).decode() == f"{header}a,jam,2,,\nb,oil,1,,\n"
    assert "made-up Qty 1" in unmine.read(saved(content), **options).why_no_additions(rows=False)


@pytest.mark.parametrize(("first", "second", "left"), [("0", "1", "0"), ("5", "gift", "gift")])
def test_line_numbers_and_remarks_are_no_lone_values(edited, first, second, left):
    others = "".join(f"{basket},tea,{first}\n{basket},jam,{second}\n" for basket in range(2, 6))
    release = edited(f"id,item,x\n1,tea,{first}\n1,jam,{second}\n{others}", removed=[(0, "tea")], **LONG)
    assert release.decode() == f"id,item,x\n1,jam,{left}\n{others}"


def test_a_constant_is_no_total_of_a_first_line_s_flag(edited):
    def export(lines):
        return "id,item,n,first\n" + "".join(f"{each[0]},{each[1]},1,{int(not rank(lines, each))}\n" for each in lines)

    assert edited(export(LINES), removed=[(0, "tea")], **LONG).decode() == export(KEPT)


@pytest.mark.parametrize(
    ("header", "options", "before", "after"),
    [
        ("SKU 1,Qty 1,SKU 2,Qty 2", {}, "7,3,8,2\n9,1,,0", "8,2,,0\n9,1,,0"),
        ("a/1/id,a/1/price,a/2/id,a/2/price", {}, "7,$3,8,$2\n9,$1,,", "8,$2,,\n9,$1,,"),
        ("Id 1,Name 1,Id 2,Name 2", {"ignore_column": "Name 1,Name 2"}, "7,a,8,b\n9,c,,", "8,b,,\n9,c,,"),
        ("Id 1,Q 1,Id 2,Q 2", {"ignore_column": "Q 1,Q 2"}, "7,1,8,2\n9,3,,4\n9,5,,6", "8,1,,2\n9,3,,4\n9,5,,6"),
    ],
)
def test_numbered_columns_move_only_if_they_belong_to_the_items(edited, header, options, before, after):
    release = edited(f"{header}\n{before}\n", removed=[(0, "7")], layout="baskets", header=True, **options)
    assert release.decode() == f"{header}\n{after}\n"


def test_a_column_that_lists_the_basket_is_never_released(saved):
    path = saved("id,item,all\n" + "".join(f"{basket},{item},tea+jam+oil\n" for basket, item, _ in LINES))
    for command in (unmine.hide, unmine.verify):
        with pytest.raises(unmine.InputError, match="column all is not mined, but gives"):
            command(path, ["tea, jam"], min_count=9, **LONG)
    assert unmine.hide(path, drop_column="all", **LONG, **SECRET).audit.hidden


def test_lists_beside_the_items_stay_in_line():
    frame = pl.DataFrame(LINES, ["id", "item", "price"], orient="row").group_by("id").agg("item", "price")
    release = unmine.hide(frame, item="item", **SECRET).data
    pairs = [pair for _, items, prices in release.rows() for pair in zip(items, prices, strict=True)]
    assert len(pairs) < len(LINES)
    assert set(pairs) <= {line[1:] for line in LINES}


@pytest.mark.parametrize("form", [set, tuple, frozenset, np.array, pd.array])
def test_edited_cells_keep_their_type(form):
    frame = pd.DataFrame({"items": pd.Series([form(["tea", "jam"]) for _ in range(5)], dtype=object)})
    cells = unmine.hide(frame, **SECRET).data["items"]
    assert set(map(type, cells)) == {type(frame["items"][0])}
    assert sum(map(len, cells)) == 7


def test_a_sorted_frame_has_no_gaps_in_its_index():
    frame = pd.DataFrame(LINES, columns=["id", "item", "price"]).sort_values("item")
    release = unmine.hide(frame, **LONG, **SECRET).data
    assert sorted(release.index) == list(range(12))
    assert release.sort_index()["id"].is_monotonic_increasing


def test_a_named_index_is_never_dropped_in_silence():
    frame = pd.DataFrame(LINES, columns=["id", "item", "price"])
    assert any("index (price)" in note for note in unmine.hide(frame.set_index("price"), **LONG, **SECRET).notes)
    with pytest.raises(unmine.InputError, match="reset_index"):
        unmine.read(frame.set_index("id"), **LONG)
