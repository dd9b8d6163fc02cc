"""A secret is not hidden while a column of codes, or a key's other spelling, still shows it."""

import random

import pandas as pd
import pytest

import unmine
from unmine.errors import InputError

ITEMS = ["beer", "diapers", *(f"thing{letter}" for letter in "abcdefghijklmnopqr")]
CODES = {name: f"K{place * 7 % 20:03}" for place, name in enumerate(ITEMS)}
JOB = {"secrets": ["beer, diapers"], "min_count": 40, "margin": 0, "effort": "fast"}
LONG = {"basket": "order", "item": "item"}
LISTS = {"layout": "baskets", "basket": "order", "item": "items"}


def baskets():
    draw = random.Random(1)
    found = [{*draw.sample(ITEMS, draw.randint(2, 4)), *ITEMS[:2] * (draw.random() < 0.2)} for _ in range(400)]
    return [draw.sample(sorted(each), len(each)) for each in found]


def sales():
    rows = [(1000 + order, item, CODES[item]) for order, items in enumerate(baskets()) for item in items]
    return pd.DataFrame(rows, columns=["order", "item", "sku"])


def renamed():
    frame = sales()
    frame.loc[(frame.item == "beer") & (frame.order > 1250), "item"] = "lager"
    return frame


def mistyped():
    frame = sales()
    frame.loc[::7, "item"] += "x"
    return frame


def pairs_by_code(frame):
    return sum({CODES["beer"], CODES["diapers"]} <= {*codes} for _, codes in frame.groupby("order").sku)


@pytest.mark.parametrize("make", [renamed, mistyped])
def test_a_column_of_codes_is_protected_where_names_vary(make):
    assert pairs_by_code(unmine.hide(make(), **JOB, **LONG).data) < 40
    by_name = unmine.hide(make(), **JOB, **LONG, carry="sku").data
    assert pairs_by_code(by_name) >= 40
    assert not unmine.verify(by_name, JOB["secrets"], min_count=40, **LONG).hidden


def test_a_second_column_of_codes_stops_the_job_only_if_it_shows_more():
    frame = renamed().assign(barcode=lambda each: "B" + each.sku, title=lambda each: each.item.str.title())
    assert pairs_by_code(unmine.hide(frame, **JOB, **LONG).data) < 40
    with pytest.raises(InputError, match="--drop-column sku"):
        unmine.hide(frame, **JOB, **LONG, label="title")
    assert unmine.hide(frame, **JOB, **LONG, label="title", drop_column="sku,barcode").audit.hidden


def test_categories_and_prices_name_no_product():
    frame = sales().drop(columns="sku")
    places = frame.item.map(ITEMS.index)
    frame = frame.assign(aisle="A" + (places % 5).astype(str), each=places % 19 + 0.99)
    source = unmine.read(frame, **LONG)
    assert source.with_label_for([("beer", "diapers")]) is source


@pytest.mark.parametrize("gap", [" ", ", "])
def test_a_list_of_the_basket_under_other_names_stops_the_job(gap):
    rows = [(order, ", ".join(each), gap.join(sorted(map(CODES.get, each)))) for order, each in enumerate(baskets())]
    frame = pd.DataFrame(rows, columns=["order", "items", "skus"])
    with pytest.raises(InputError, match=r"under other names.*--drop-column skus"):
        unmine.hide(frame, **JOB, **LISTS)
    release = unmine.hide(frame, **JOB, **LISTS, drop_column="skus").data
    with pytest.raises(InputError, match="under other names"):
        unmine.verify(release.merge(frame[["order", "skus"]]), JOB["secrets"], min_count=40, **LISTS)


def test_a_list_of_codes_in_the_items_order_is_edited_with_them():
    rows = [(order, ",".join(each), ",".join(map(CODES.get, each))) for order, each in enumerate(baskets())]
    release = unmine.hide(pd.DataFrame(rows, columns=["order", "items", "skus"]), **JOB, **LISTS).data
    assert sum(CODES["beer"] in each and CODES["diapers"] in each for each in release.skus) < 40


@pytest.mark.parametrize("spelling", ["01399", "#1399", "1,399"])
def test_a_key_spelt_in_two_ways_is_found_in_the_last_row(spelling, tmp_path):
    frame = sales().astype(str)
    frame.loc[len(frame) - 1, "order"] = spelling
    frame.to_csv(tmp_path / "sales.csv", index=False)
    with pytest.raises(InputError, match="would be two baskets"):
        unmine.read(tmp_path / "sales.csv", **LONG)


def test_a_label_names_codes_that_differ_only_in_case():
    frame = sales()
    frame.loc[::9, "sku"] = frame.sku.str.lower()
    release = unmine.hide(frame, **JOB, basket="order", item="sku", label="item").data
    assert pairs_by_code(release.assign(sku=release.sku.str.upper())) < 40


@pytest.mark.parametrize("allow_absent", [False, True])
def test_a_label_of_several_codes_lists_them(allow_absent):
    frame = sales()
    frame.loc[(frame.item == "beer") & (frame.order > 1250), "sku"] = "K900"
    with pytest.raises(InputError, match="several items: 'K000', 'K900'"):
        unmine.hide(frame, **JOB, basket="order", item="sku", label="item", allow_absent=allow_absent)


def r_vector(items):
    return items[0] if len(items) == 1 else "c(" + ", ".join(f'"{item}"' for item in items) + ")"


@pytest.mark.parametrize("spell", ["\n".join, r_vector])
def test_lists_on_several_lines_and_from_r_keep_their_spelling(spell, tmp_path):
    lists = [*baskets(), *[["beer", "diapers"], ["beer"]] * 60]
    pd.DataFrame({"order": range(len(lists)), "items": map(spell, lists)}).to_csv(tmp_path / "in.csv", index=False)
    assert list(map(set, unmine.read(tmp_path / "in.csv", **LISTS))) == list(map(set, lists))
    result = unmine.hide(tmp_path / "in.csv", **JOB, **LISTS)
    result.write(tmp_path / "out.csv")
    expected = [spell([item for item in old if item in new]) for old, new in zip(lists, result.data, strict=True)]
    assert pd.read_csv(tmp_path / "out.csv")["items"].tolist() == expected


@pytest.mark.parametrize("form", ["{1}x {0}", "{0} x {1}", "{0} ({1})"])
def test_a_name_with_its_quantity_is_not_suggested(form):
    lists = [[form.format(item, 1 + order % 3) for item in each] for order, each in enumerate(baskets())]
    with pytest.raises(InputError, match="quantities or other numbers are joined"):
        unmine.hide(lists, **JOB)


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_lists_of_objects_are_named_and_the_remedy_works(ending, tmp_path):
    records = [{"order": order, "items": [{"item": item} for item in each]} for order, each in enumerate(baskets())]
    frame, path = pd.DataFrame(records), tmp_path / f"in.{ending}"
    frame.to_parquet(path) if ending == "parquet" else frame.to_json(path, orient="records", lines=True)
    with pytest.raises(InputError, match="holds objects"):
        unmine.read(path, **LISTS)
    assert len(unmine.read(pd.json_normalize(records, "items", "order"), **LONG)) == 400


def test_a_header_of_several_rows_is_named_and_the_remedy_works(tmp_path):
    frame, path = sales().assign(qty=1), tmp_path / "pivot.csv"
    frame.pivot_table(["qty"], "order", "item").to_csv(path)
    with pytest.raises(InputError, match="header of several rows"):
        unmine.read(path, layout="onehot")
    frame.pivot_table("qty", "order", "item").to_csv(path)
    assert sorted(unmine.read(path, layout="onehot").baskets.names) == sorted(ITEMS)


def test_a_policy_covers_the_codes_that_share_a_name():
    """Neither code is with `tea` often enough, but their name is."""
    rows = [["tea", "j1"]] * 6 + [["tea", "j2"]] * 6 + [["tea", "oil"]] * 12 + [["fig", "oil"], ["rye", "j1"]] * 20
    frame = pd.DataFrame([(key, code) for key, row in enumerate(rows) for code in row], columns=["id", "code"])
    frame["name"] = frame["code"].map(
        {"tea": "Assam", "j1": "Jam", "j2": "Jam", "oil": "Lube", "fig": "Fig", "rye": "Rye"}
    )
    release = unmine.hide(frame, ["tea, *"], basket="id", item="code", min_count=10, margin=0, effort="fast").data
    assert release.groupby("id")["name"].agg(lambda names: {"Assam", "Jam"} <= {*names}).sum() < 10
