"""Columns that no role explains at first sight, and that would show the edits or restore a removed item."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import unmine

LONG = {"basket": "id", "item": "item"}
PRICES = {"tea": 6.53, "jam": 8.17, "oil": 7.01, "rice": 1.22, "figs": 4.48, "salt": 0.69, "wine": 11.94, "soap": 1.86}
PRICES |= {"anchovies": 3.33, "nuts": 5.71, "mustard": 2.09, "leeks": 1.47}
JOB = {"secrets": ["tea, jam"], "min_count": 25, "margin": 0, "effort": "fast", "max_length": 2}


@pytest.fixture(scope="module")
def lines():
    draw, rows = random.Random(3), []
    for number in range(300):
        items = sorted({*draw.sample(sorted(PRICES), draw.randint(1, 5)), *["tea", "jam"] * (draw.random() < 0.2)})
        draw.shuffle(items)
        basket = {"id": 3 * number + number % 2, "store": draw.choice("NSW")}
        rows += [basket | {"item": item, "n": draw.randint(1, 3), "price": PRICES[item]} for item in items]
    return pd.DataFrame(rows)


def each(frame, values, how):
    return values.groupby(frame["id"]).transform(how)


def total(frame):
    return each(frame, frame["n"] * frame["price"], "sum").round(2)


def size(frame):
    return each(frame, frame["n"], "size")


def has_pair(frame):
    return each(frame, frame["item"].isin(["tea", "jam"]), "sum") == 2


def aisles(frame):
    aisle = frame["item"].map({"tea": "Hot", "jam": "Sweet", "figs": "Sweet", "soap": "Home"}).fillna("Food")
    return each(frame, aisle, lambda names: "|".join(sorted({*names})))


def clock(seconds):
    return pd.to_datetime(seconds, unit="s").dt.strftime("%H:%M:%S")


MARKS = {
    "a coupon among others": lambda f: np.where(
        has_pair(f) & (f["id"] % 5 > 0), "DUO", np.where(f["id"] % 7, "", "HI")
    ),
    "a discount on the pair's lines": lambda f: 0.5 * (has_pair(f) & f["item"].isin(["tea", "jam"])),
    "a bundle's prices": lambda f: (f["price"] * np.where(has_pair(f) & f["item"].isin(["tea", "jam"]), 0.9, 1)).round(
        2
    ),
    "a coupon spread over the lines": lambda f: (5 * f["n"] * f["price"] / total(f)).round(2) * (f["id"] % 8 == 0),
    "a line's number in its store and day": lambda f: 1 + f.groupby([f["id"] // 60, "store"]).cumcount(),
    "a list of aisles": aisles,
    "a total in a sentence": lambda f: total(f).map("Thank you, you paid ${:.2f} today".format),
    "a size after an item": lambda f: each(f, f["item"], "first") + " and " + (size(f) - 1).astype(str) + " others",
    "a nested total": lambda f: total(f).map(lambda value: json.dumps({"version": 2, "net": value})),
    "a total rounded for cash": lambda f: ((total(f) * 20).round() / 20).round(2),
    "the change": lambda f: (-total(f) % 5).round(2),
    "a stock level": lambda f: 900 - f.groupby("item")["n"].cumsum(),
    "a stock level in each store": lambda f: 900 - f.groupby(["item", "store"])["n"].cumsum(),
    "an item's nth sale": lambda f: f.groupby("item").cumcount(),
}


def release(frame, **options):
    return unmine.hide(frame, **JOB, **options).data


def assert_stops(frame, name, **options):
    with pytest.raises(unmine.InputError, match=f"--drop-column {name}.* --carry {name}"):
        release(frame, **options)
    assert name not in release(frame, drop_column=name, **options)
    assert name in release(frame, carry=name, **options)


@pytest.mark.parametrize("form", MARKS)
def test_a_column_that_would_keep_a_mark_stops_the_job_and_both_remedies_work(lines, form):
    assert_stops(lines.assign(x=MARKS[form]), "x", **LONG)


@pytest.mark.parametrize("code", "xX")
def test_a_hexadecimal_serial_closes_up(lines, code):
    released = release(lines.assign(x=[f"{40_000 + row:06{code}}" for row in range(len(lines))]), **LONG)
    assert released["x"].tolist() == [f"{40_000 + row:06{code}}" for row in range(len(released))]


def test_a_count_behind_the_slots_stays_in_its_column(lines):
    rows = [[*items, *[None] * (8 - len(items)), len(items)] for items in lines.groupby("id")["item"].agg(list)]
    released = release(pd.DataFrame(rows, columns=[*"abcdefgh", "size"]), layout="baskets")
    assert released["size"].tolist() == released[list("abcdefgh")].notna().sum(axis=1).tolist()


def test_the_notes_handed_over_stay_notes(lines):
    released = release(lines.assign(x=10 * np.ceil(total(lines) / 10)), **LONG)
    assert released["x"].tolist() == (10 * np.ceil(total(released) / 10)).tolist()


def test_columns_that_only_correlate_with_items_are_released_untouched(lines):
    frame = lines.assign(
        customer=np.where(
            (lines["id"] % 2 == 0) & (has_pair(lines) | (lines["id"] % 5 == 0)),
            "Loyal",
            "Customer no. " + (lines["id"] % 37).astype(str),
        ),
        season=np.where(has_pair(lines) | (lines["id"] % 3 == 0), "winter", "summer"),
        address=(lines["id"] * 7919 % 211).map("{} High Street, floor 2".format),
        name=lines["item"] + " 250 g",
    )
    released = release(frame, **LONG)
    assert len(released.merge(frame)) == len(released) < len(frame)


def test_a_duration_to_the_next_line_stops_the_job(lines):
    stay = pd.Series(np.random.default_rng(0).integers(5, 200, len(lines)))
    start = pd.to_datetime(1.7e9 + stay.cumsum() - stay, unit="s").astype(str)
    assert_stops(lines.assign(start=start, stay=clock(stay)), "stay", **LONG)


def test_tax_on_a_line_of_its_own_stops_the_job(lines):
    taxes = lines.assign(item="tax", n=1, price=(0.07 * total(lines)).round(2)).drop_duplicates("id")
    assert_stops(pd.concat([lines, taxes]).sort_values("id", kind="stable", ignore_index=True), "price", **LONG)


def test_a_total_with_an_offset_and_a_weight_for_each_item_is_recomputed(lines):
    texts = lines.groupby("id", as_index=False)["item"].agg(",".join)
    released = release(texts.assign(x=texts["item"].str.len() + 10), layout="baskets", **LONG)
    assert released["item"].tolist() != texts["item"].tolist()
    assert released["x"].tolist() == (released["item"].str.len() + 10).tolist()


@pytest.fixture
def matrix(lines):
    return pd.crosstab(lines["id"], lines["item"]).reset_index(drop=True)


def test_a_flag_for_any_of_several_items_stops_the_job(matrix):
    frame = matrix.assign(treat=matrix[["tea", "wine"]].max(axis=1))
    assert_stops(frame, "treat", layout="onehot", keep=["jam"])


def test_a_band_of_the_total_among_flags_stops_the_job(matrix, tmp_path):
    bands = np.where(matrix @ pd.Series(PRICES) > 20, "high", "low")
    rows = matrix.map("?t".__getitem__).assign(spend=bands).to_csv(header=False, index=False)
    head = "".join(f"@attribute {name} {{t}}\n" for name in matrix)
    (source := tmp_path / "in.arff").write_text(f"@relation r\n{head}@attribute spend {{low,high}}\n@data\n{rows}")
    with pytest.raises(unmine.InputError, match="--drop-column spend"):
        unmine.hide(source, **JOB).write(tmp_path / "out.arff")
    unmine.hide(source, drop_column="spend", **JOB).write(tmp_path / "out.arff")
    assert "spend" not in (tmp_path / "out.arff").read_text()


def test_shares_in_a_matrix_stop_the_job(matrix):
    with pytest.raises(unmine.InputError, match="same sum in every basket"):
        release(matrix.div(matrix.sum(axis=1), axis=0).round(3), layout="onehot")
    assert release(matrix, layout="onehot").eval("tea * jam").sum() < 25


def test_a_row_for_every_basket_and_item_stops_the_job(matrix):
    frame = matrix.reset_index(names="id").melt("id", value_name="n")
    with pytest.raises(unmine.InputError, match="equally many rows"):
        release(frame, leave_out=["n<=0"], **LONG)
    assert len(release(frame[frame["n"] > 0], **LONG)) < frame["n"].sum()
