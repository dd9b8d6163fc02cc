"""`--value`: reading amounts, and pricing a release. Every figure is checked against Polars on the two files."""

import csv
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmine
from unmine.cli.app import run

READING = {"basket": "Invoice", "item": "Item"}
JOB = READING | {"support": "10%", "value": "Quantity*Price"}
SECRETS = ["item0, item1"]


def shop(seed=0, baskets=600):
    """A planted pair among random lines, of which some are repeated and some are returns."""
    random, rows = np.random.default_rng(seed), []
    for invoice in range(baskets):
        items = random.integers(12, size=random.integers(2, 6)).tolist() + [0, 1] * (random.random() < 0.2)
        for item in random.permutation(items).tolist():
            quantity = int(random.choice([1, 2, 3, 12, 48, -1], p=[0.3, 0.2, 0.2, 0.15, 0.1, 0.05]))
            rows.append((f"A{invoice}", f"item{item}", quantity, 1.25 + item / 2))
    return pl.DataFrame(rows, ["Invoice", "Item", "Quantity", "Price"], orient="row")


def revenue(lines):
    return (lines["Quantity"] * lines["Price"]).sum()


def read_amounts(tmp_path, cells, separator=","):
    with (path := tmp_path / "lines.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(f"A{row // 2}", f"item{row % 3}", cell) for row, cell in enumerate(cells)]
        csv.writer(file, delimiter=separator).writerows([("Invoice", "Item", "Total"), *rows])
    return unmine.read(path, value="total", as_read=True, **READING).lines({}).values


@pytest.mark.parametrize(
    ("cells", "separator", "numbers", "currency"),
    [
        (["£1,234.50", "-£2.00", "(£3.10)", "4", "£-.5", "£ -"], ",", [1234.5, -2, -3.1, 4, -0.5, np.nan], "£"),
        (["1.234,50 €", "2,5 €", "1.250", "3,10-", "1 000,00 €", "7,- €"], ",", [1234.5, 2.5, 1250, -3.1, 1e3, 7], "€"),
        (["1,250", "12", "", "NA", "1,23,456", "1e3"], ",", [1250, 12, np.nan, np.nan, 123456, 1000], ""),
        (["1,250", "12", "\N{MINUS SIGN}3"], ";", [1.25, 12, -3], ""),
        (["1.250", "2.5", "0.125"], ";", [1.25, 2.5, 0.125], ""),
        (["CHF 1'200.50", "CHF 3.00", "4"], ",", [1200.5, 3, 4], ""),
        (["12,50 kr.", "3 kr.", "4 kr."], ";", [12.5, 3, 4], ""),
        (["Rs.120", "Rs.5.50", "Rs.4"], ",", [120, 5.5, 4], ""),
    ],
)
def test_amounts_are_read_as_people_save_them(tmp_path, cells, separator, numbers, currency):
    values = read_amounts(tmp_path, cells, separator)
    np.testing.assert_allclose(values.amounts, numbers)
    assert (values.currency, values.name, values.units) == (currency, "Total", None)


@pytest.mark.parametrize("text", ["on request", "85123A", "€3", "2024-01-31", "5%", "1.2.3", "1e999"])
def test_text_in_a_value_column_names_its_row(tmp_path, text):
    with pytest.raises(unmine.InputError, match=rf"line 4.*Total is '{text}'"):
        read_amounts(tmp_path, ["$1.50", "$2", text, "$4"])


def test_a_value_needs_a_long_file_and_some_number(tmp_path):
    with pytest.raises(unmine.InputError, match="no number on any line"):
        read_amounts(tmp_path, ["", "", ""])
    (path := tmp_path / "baskets.csv").write_text("tea,jam\noil\n" * 5)
    with pytest.raises(unmine.InputError, match="--value needs a long file"):
        unmine.read(path, value="2")


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([{}, {"allow_move": True}, {"method": "max-min-2"}]), st.booleans())
def test_hide_and_verify_price_the_release_as_the_files_do(seed, options, sales_only):
    lines, job = shop(seed, 200), JOB | {"leave_out": ["Quantity<0"] if sales_only else None}
    if "method" not in options:
        options = options | {"effort": "fast"}
    result = unmine.hide(lines, SECRETS, margin=0, **job, **options)
    release = result.data
    arrived = release.join(lines, on=["Invoice", "Item"], how="anti")
    expected = {
        "value_before": revenue(lines),
        "value_removed": revenue(lines) - revenue(release),
        "value_moved": revenue(arrived),
        "units_removed": lines["Quantity"].sum() - release["Quantity"].sum(),
        "units_moved": arrived["Quantity"].sum(),
    }
    for figures in (result.to_dict(), unmine.verify(release, SECRETS, original=lines, **job).to_dict()):
        assert {name: figures[name] for name in expected} == pytest.approx(expected)
        for each in figures["paid_most"]:
            before, after = (revenue(frame.filter(Item=each["item"])) for frame in (lines, release))
            assert (each["value_before"], each["value_removed"]) == pytest.approx((before, before - after))
        assert sum(each["value_removed"] for each in figures["paid_most"]) == pytest.approx(expected["value_removed"])


def test_every_output_has_the_money(tmp_path, capsys):
    lines, (data, release, edits, report) = shop(), (tmp_path / name for name in ("a.csv", "b.csv", "e.csv", "r.html"))
    lines.with_columns(pl.format("£{}", "Price").alias("Price")).write_csv(data)
    reading = ["--basket", "Invoice", "--item", "Item"]
    assert run(["inspect", str(data), *reading]) == 0
    assert "--value 'Quantity*Price'" in capsys.readouterr().out
    job = [*reading, "--secret", SECRETS[0], "--support", "10%", "--value", "Quantity*Price", "--drop-column", "Price"]
    outputs = ["-o", str(release), "--edits", str(edits), "--report", str(report)]
    assert run(["hide", str(data), *job, "--margin", "0", "--effort", "fast", *outputs]) == 0
    gone = lines.join(pl.read_csv(release), on=["Invoice", "Item"], how="anti")
    for text in (capsys.readouterr().out, report.read_text("utf-8")):
        assert f"£{revenue(gone):,.2f} removed" in text
        assert "Paid most" in text
    listed = pl.read_csv(edits)
    assert (listed["value"].sum(), listed["units"].sum()) == pytest.approx((revenue(gone), gone["Quantity"].sum()))
    assert run(["verify", str(release), *job, "--original", str(data), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["value_removed"] == pytest.approx(revenue(gone))


@pytest.mark.parametrize("options", [{"margin": 0}, {}, {"allow_move": True}], ids=["threshold", "erased", "moved"])
def test_cheap_lines_go_first(options):
    lines, job = shop(), JOB | {"effort": "fast", "support": "5%"} | options
    plain, cheap = (unmine.hide(lines, SECRETS, **job | {"value": value}) for value in (None, JOB["value"]))
    old, new = (revenue(lines.join(each.data, on=["Invoice", "Item"], how="anti")) for each in (plain, cheap))
    assert new < 0.8 * old
    assert cheap.audit.hidden
    assert cheap.audit.side_effects <= 1.1 * plain.audit.side_effects + 1


def test_the_baskets_that_keep_an_erased_pair_are_not_the_dear_ones():
    def large_lines(lines):
        pairs = lines.filter(pl.col("Item").is_in(["item0", "item1"])).filter(
            pl.col("Item").n_unique().over("Invoice") == 2
        )
        return (pairs["Quantity"] >= 12).mean()

    lines = shop(baskets=1500)
    release = unmine.hide(lines, ["item0 ~ item1"], **JOB, effort="fast").data
    assert large_lines(release) < large_lines(lines) + 0.05


def test_extra_loss_trades_patterns_for_money():
    """Either tea or jam must go once. Tea is cheap, but its pair with milk has no basket to spare."""
    baskets = [["tea", "jam", "milk"]] * 4 + [["tea"], ["jam", "milk"]] * 3
    prices = {"tea": 1, "jam": 50, "milk": 2}
    rows = [(f"A{key}", item, prices[item]) for key, basket in enumerate(baskets) for item in basket]
    lines, job = pl.DataFrame(rows, ["Invoice", "Item", "Price"], orient="row"), {"min_count": 4, "margin": 0}

    def cost(**options):
        audit = unmine.hide(lines, ["tea, jam"], **READING, **job, effort="fast", **options).audit
        return audit.side_effects, audit.value_removed

    assert [cost(value="Price", extra_loss=each) for each in (0, "0%", 1, None)] == [(0, 50), (0, 50), (1, 1), (1, 1)]
    with pytest.raises(unmine.InputError, match="needs --value"):
        cost(extra_loss=1)
    with pytest.raises(unmine.InputError, match="such as 10%"):
        cost(value="Price", extra_loss="0.1")


def test_a_policy_is_priced():
    lines = shop(baskets=1500)
    result = unmine.hide(lines, ["item0* ~ *"], **JOB, effort="fast")
    assert result.audit.value_removed == pytest.approx(revenue(lines) - revenue(result.data))
    assert result.audit.value_removed > 0
