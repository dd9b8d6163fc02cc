"""Cells that are tied to times, to their basket's prices or to the line before."""

import numpy as np
import pandas as pd
import pytest

import unmine
from tests.io.test_marks import JOB, LONG, assert_stops, lines, release
from unmine.io.schema import Kind

__all__ = ["lines"]
MOVES = LONG | {"allow_move": True}


@pytest.fixture(scope="module")
def clicks(lines):
    seconds = pd.Series(np.random.default_rng(0).uniform(2, 90, len(lines)).round(3)).cumsum()
    times = pd.to_datetime(1.7e9 + seconds, unit="s").dt.round("ms")
    return lines[["id", "item"]].assign(time=times.dt.strftime("%Y-%m-%dT%H:%M:%S.%f"))


def since_start(frame):
    times = pd.to_datetime(frame["time"])
    return (times - times.groupby(frame["id"]).transform("min")).dt.total_seconds().astype(int)


def test_whole_seconds_since_the_start_are_no_line_number(clicks):
    released = release(clicks.assign(x=since_start(clicks)), **LONG)
    assert len(released) < len(clicks)
    assert released["x"].tolist() == since_start(released).tolist()


def test_a_stay_that_is_near_the_gap_stops_the_job_unless_the_times_go(clicks):
    gaps = -pd.to_datetime(clicks["time"]).diff(-1).dt.total_seconds()
    frame = clicks.assign(x=(gaps * np.random.default_rng(1).uniform(0.85, 1, len(gaps))).round(1))
    assert_stops(frame, "x", **LONG)
    assert "x" in release(frame, drop_column="time", **LONG)


def test_a_moved_loan_s_fine_would_not_fit_its_new_dates(lines):
    days = np.random.default_rng(0).integers(3, 35, len(lines))
    out = pd.Timestamp("2025-01-01") + pd.to_timedelta(lines["id"] % 20, "D")
    dates = {"out": out.astype(str), "back": (out + pd.to_timedelta(days, "D")).astype(str)}
    frame = lines[["id", "item"]].assign(**dates, x=0.25 * (days - 14).clip(0))
    assert_stops(frame, "x", **MOVES)
    assert "x" in release(frame, **LONG)


def test_an_extra_would_show_where_its_dish_was(lines):
    extras = lines[lines["item"].isin(["tea", "jam"])].replace({"item": {"tea": "+ lemon", "jam": "+ spoon"}})
    frame = pd.concat([lines, extras.iloc[::2]]).sort_index(kind="stable", ignore_index=True)
    with pytest.raises(unmine.InputError, match=r"'\+ \w+' belongs to the line before it.* --carry item"):
        release(frame, **LONG)
    assert len(release(frame, carry="item", **LONG)) < len(frame)


def test_a_moved_line_keeps_to_its_currency(lines):
    rate = 1 + 12 * (lines["id"] % 3 == 0)
    frame = lines.assign(currency=np.where(rate > 1, "SEK", "GBP"), price=(lines["price"] * rate).round(2))
    assert unmine.read(frame, **LONG).schema["currency"].kind == Kind.OF_BASKET
    released = release(frame, **MOVES)
    assert not released.equals(frame)
    assert released.groupby(["item", "currency"])["price"].nunique().max() == 1


def test_a_tier_that_the_total_earns_is_not_left_as_it_was(lines):
    def is_bulk(frame):
        return (frame["n"] * frame["price"]).groupby(frame["id"]).transform("sum") >= 30

    net = (lines["n"] * lines["price"] * np.where(is_bulk(lines), 0.9, 1)).round(2)
    frame = lines.assign(net=net, tier=np.where(is_bulk(lines), "bulk", "plain"))
    with pytest.raises(unmine.InputError, match=r"The column (tier|net)"):
        release(frame, **LONG)


def test_a_discount_that_no_column_states_is_not_mixed_in_a_basket(lines):
    rate = np.random.default_rng(0).choice([1, 0.85, 0.7], 1000)[lines["id"]]
    assert_stops(lines.assign(x=(lines["n"] * lines["price"] * rate).round(2)), "x", **MOVES)


def test_a_week_s_price_is_moved_only_within_the_week(lines):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(lines["id"] // 30, "D")
    frame = lines.assign(date=dates.astype(str), price=(lines["price"] - 0.1 * (dates.dt.day // 7.1)).round(2))
    with pytest.raises(unmine.InputError, match=r"would not fit the date of its new basket.* --within date:week"):
        release(frame, **MOVES)
    released = unmine.hide(frame, **JOB, **MOVES, within="date:week").data
    assert released.groupby(["item", "date"])["price"].nunique().max() == 1


def test_a_referrer_may_be_a_whole_address(lines):
    def referrers(frame):
        return ("https://shop.example" + frame.groupby("id")["item"].shift()).fillna("")

    frame = lines[["id"]].assign(item="/" + lines["item"])
    released = unmine.hide(frame.assign(x=referrers), **JOB | {"secrets": ["/tea, /jam"]}, **LONG).data
    assert released["x"].fillna("").tolist() == referrers(released).tolist()


def test_refunds_that_are_left_out_decide_no_role(lines):
    refunds = lines.iloc[::5].assign(id=lambda each: 5000 + each.index, n=-1)
    frame = pd.concat([lines.assign(n=1), refunds], ignore_index=True)
    assert len(release(frame, leave_out="n<=0", **LONG)) < len(frame)


def test_a_value_of_the_items_that_come_last_stays_with_them(lines):
    frame = lines.assign(x=np.where(lines["item"].isin(["tea", "soap"]), "fitter " + (lines.index % 3).astype(str), ""))
    frame = frame.sort_values(["id", "x"], kind="stable", ignore_index=True)
    frame = frame[(frame["item"] != "soap") | (frame["id"] % 4 == 0)].reset_index(drop=True)
    released = release(frame, keep=["jam"], **LONG)
    assert len(released.merge(frame)) == len(released) < len(frame)


def test_an_amount_that_is_mostly_another_is_no_subtotal(lines):
    released = release(frame := lines.assign(x=lines["n"] - (lines.index % 9 == 0)), **MOVES)
    assert sorted(released[["item", "n", "x"]].values.tolist()) == sorted(frame[["item", "n", "x"]].values.tolist())


def test_a_mean_of_letters_stops_the_job(lines):
    points = pd.Series(np.random.default_rng(0).integers(1, 5, len(lines)))
    mean = points.groupby(lines["id"]).transform("mean").round(2)
    assert_stops(lines.assign(grade=points.map(dict(enumerate("FDCBA"))), x=mean), "x", **LONG)


def test_a_value_that_only_baskets_with_some_item_have_stops_the_job(lines):
    has_tea = (lines["item"] == "tea").groupby(lines["id"]).transform("any")
    assert_stops(lines.assign(x=np.where(has_tea, (1 + lines["id"] % 13).astype(str), "")), "x", keep=["jam"], **LONG)


def test_a_date_that_is_often_the_first_line_s_is_the_basket_s_own(lines):
    arrival = pd.Timestamp("2025-01-01") + pd.to_timedelta(lines["id"] // 9, "D")
    nights = pd.to_timedelta(lines.groupby("id").cumcount() ** 2 // 3 + (lines["id"] % 4 == 0), "D")
    frame = lines[["id", "item"]].assign(arrival=arrival.astype(str), posted=(arrival + nights).astype(str))
    released = release(frame, carry="posted", **LONG)
    assert len(released.merge(frame)) == len(released) < len(frame)


@pytest.mark.parametrize("secret", ["tea ~ jam", "tea ~ *"])
def test_a_move_brings_no_rivals_together(lines, secret):
    has_tea = (lines["item"] == "tea").groupby(lines["id"]).transform("any")
    frame = lines.loc[~has_tea | ~lines["item"].isin(["wine", "oil"]), ["id", "item"]].reset_index(drop=True)
    result = unmine.hide(frame, [secret], min_count=25, effort="fast", max_length=2, **MOVES)
    assert result.audit.items_moved
    assert not any("tea" in items and items & {"wine", "oil"} for items in result.data.groupby("id")["item"].agg(set))


@pytest.fixture(scope="module")
def sized(lines):
    is_sized = ~lines["item"].isin(["oil", "rice", "salt", "figs"])
    return lines[["id", "item"]].assign(x=np.where(is_sized, (lines["id"] // 3 % 3).map(dict(enumerate("SML"))), "any"))


def test_a_moved_line_would_bring_another_size(sized):
    assert_stops(sized, "x", **MOVES)


def test_a_line_may_bring_another_size_where_all_of_its_item_s_are_dealt(sized):
    released = unmine.hide(sized, ["tea ~ *"], min_count=25, effort="fast", max_length=2, **MOVES).data
    sizes = released[released["x"] != "any"]
    assert sizes.groupby("id")["x"].nunique().max() == 2
    assert sizes[sizes["item"] != "tea"].groupby("id")["x"].nunique().max() == 1


def test_dealing_one_item_excuses_no_other_item_s_size(sized):
    result = unmine.hide(sized, **JOB | MOVES | {"secrets": ["tea, jam", "figs ~ *"]})
    with pytest.raises(unmine.InputError, match="--drop-column x"):
        _ = result.data


def test_a_delivery_note_that_goes_would_leave_a_gap(lines):
    notes = lines.groupby(["id", lines["item"].isin(["tea", "oil"])]).ngroup()
    assert_stops(lines[["id", "item"]].assign(x="DN" + (50_000 + notes).astype(str)), "x", keep=["jam"], **LONG)


def test_dealt_lines_bring_no_product_twice(lines):
    frame = lines[["id"]].assign(item=lines["item"] + "-" + (lines.index % 3).astype(str), name=lines["item"])
    result = unmine.hide(frame, ["[name=tea] ~ *"], label="name", min_count=25, effort="fast", max_length=2, **MOVES)
    assert result.audit.items_moved
    assert not result.data.duplicated(["id", "name"]).any()


def test_a_return_would_name_a_receipt_that_lacks_its_item(lines):
    returns = lines.iloc[::4].assign(x=lambda each: each["id"].astype(str), id=lambda each: 5000 + each.index, n=-1)
    assert_stops(pd.concat([lines.assign(x=""), returns], ignore_index=True), "x", leave_out="n<0", **LONG)


def test_a_subject_that_says_whether_there_is_more_stops_the_job(lines):
    items = lines.groupby("id")["item"]
    assert_stops(
        lines.assign(x=items.transform("first") + np.where(items.transform("size") > 1, " and more", "")), "x", **LONG
    )
