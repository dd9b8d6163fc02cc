"""A column that is given by its position is the same column in a release that lacks an earlier one."""

import polars as pl
import pytest

import unmine

PAIR = ["beer, diapers"]
BY_POSITION = {"basket": "2", "item": "3", "drop_column": "1", "support": "25%"}


def sales():
    """The pair is frequent only in store A, and in neither shift."""
    baskets = [["beer", "diapers"]] * 4 + [["milk", "tea"], ["milk", "jam"]] * 18
    rows = [
        ("x", f"i{place}", item, "AB"[place >= 10], "pq"[place % 2], "void" if item == "jam" else "sold")
        for place, basket in enumerate(baskets)
        for item in basket
    ]
    return pl.DataFrame(rows, ["Till", "Invoice", "Item", "Store", "Shift", "State"], orient="row")


@pytest.fixture(params=["header", "no header", "frame"])
def given(request, tmp_path):
    """A function that stores a frame in one of the ways, and the options that read it."""

    def stored(frame, name):
        if request.param == "frame":
            return frame
        frame.write_csv(tmp_path / name, include_header=request.param == "header")
        return tmp_path / name

    return stored, BY_POSITION | {"header": request.param != "no header"}


def test_verify_checks_the_groups_that_were_meant(given):
    stored, options = given
    original, unedited = stored(sales(), "data.csv"), stored(sales().drop("Till"), "release.csv")
    audit = unmine.verify(unedited, PAIR, original=original, within="4", **options)
    assert (audit.secrets[0].exposed_in, audit.items_removed) == (("A",), 0)


def test_a_release_reads_back_with_its_groups_and_its_left_out_rows(given, tmp_path):
    stored, options = given
    original, options = stored(sales(), "data.csv"), options | {"within": "4", "leave_out": "6=void"}
    result = unmine.hide(original, PAIR, **options, margin=0, effort="fast")
    result.write(tmp_path / "release.csv")
    audit = unmine.verify(tmp_path / "release.csv", PAIR, original=original, **options)
    assert (audit.hidden, audit.items_removed) == (True, 2)


def test_a_dropped_view_is_not_mistaken_for_the_next_column(given):
    stored, options = given
    original, unedited = stored(sales(), "data.csv"), stored(sales().drop("Store"), "release.csv")
    audit = unmine.verify(unedited, PAIR, original=original, within="4", **options | {"drop_column": "4"})
    assert audit.secrets[0].exposed_in == ("A",)


def test_a_column_that_is_carried_is_still_accepted_in_the_release(tmp_path):
    listed = sales().with_columns(Basket=pl.col("Item").str.join(";").over("Invoice"))
    listed.write_csv(original := tmp_path / "data.csv")
    options = BY_POSITION | {"header": True, "carry": "7", "support": "10%"}
    unmine.hide(original, PAIR, **options, margin=0, effort="fast").write(tmp_path / "release.csv")
    assert unmine.verify(tmp_path / "release.csv", PAIR, original=original, **options).hidden


def test_a_release_that_still_has_the_dropped_column_is_not_read_askew(tmp_path):
    baskets = [[1, 2]] * 20 + [[3, 4], [3, 5]] * 10
    rows = (f"{place % 7},{100 + place},{item}\n" for place, basket in enumerate(baskets) for item in basket)
    (data := tmp_path / "data.csv").write_text("".join(rows))
    with pytest.raises(unmine.InputError, match="has 3 columns, where --drop-column leaves 2"):
        unmine.verify(data, ["1, 2"], original=data, header=False, **BY_POSITION)


def test_without_the_original_a_position_that_may_have_moved_is_refused():
    release, named = sales().drop("Till"), {"basket": "Invoice", "item": "Item", "support": "25%"}
    for dropped in ("1", "Till"):
        with pytest.raises(unmine.InputError, match="Column 4 of the release may not be column 4 of the original"):
            unmine.verify(release, PAIR, **named, within="4", drop_column=dropped)
    assert not unmine.verify(release, PAIR, **named, within="3", drop_column="6").hidden
    assert not unmine.verify(release, PAIR, **named, within="Store", drop_column="1").hidden
