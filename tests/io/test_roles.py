"""Each column's role, and what a release makes of it. An export of the lines that are left is the expected value."""

import csv
import io
import json
import random
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import accumulate

import pandas as pd
import polars as pl
import pytest

import unmine
from unmine.cli.app import run
from unmine.io.derived import recompute
from unmine.io.derived.numbers import NumberStyle
from unmine.model.edits import Edits

LONG = {"basket": "id", "item": "item"}
PRICES = {"tea": 2.5, "jam": 3.15, "oil": 7.0, "rice": 1.2, "figs": 4.45, "salt": 0.6, "wine": 11.9, "soap": 1.85}
JOB = {"secrets": ["tea, jam"], "min_count": 8, "margin": 0, "effort": "fast", "max_length": 3}


def shop(size=120):
    """Baskets of (item, quantity, seconds spent)."""
    draw = random.Random(1)
    items = (draw.sample(sorted(PRICES), draw.randint(1, 6)) for _ in range(size))
    return [[(item, draw.choice([1, 1, 2, 3]), draw.randint(3, 300)) for item in each] for each in items]


def amounts(lines):
    return [quantity * PRICES[item] for item, quantity, _ in lines]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def export(baskets, **columns):
    """Each column is a function of a basket's number and lines, which gives one value or one for each line."""
    rows = []
    for number, lines in enumerate(baskets):
        cells = {name: column(number, lines) for name, column in columns.items()}
        for place, (item, quantity, _) in enumerate(lines):
            own = {name: cell[place] if isinstance(cell, list) else cell for name, cell in cells.items()}
            rows.append({"id": f"B{number * 37 % 1009}", "item": item, "n": quantity, "price": PRICES[item]} | own)
    return rows


def thinned(baskets):
    """Every third basket loses a line: its first, its last or another."""
    gone = {(row, lines[row % len(lines)][0]) for row, lines in enumerate(baskets) if row % 3 == 0 and len(lines) > 1}
    return gone, [[line for line in lines if (row, line[0]) not in gone] for row, lines in enumerate(baskets)]


def money(value):
    return f"{value + 1e-7:.2f}"


def first(value, lines, padding=""):
    return [value] + [padding] * (len(lines) - 1)


def subtotal(number, lines):
    return float(money(sum(amounts(lines)) - (0.5 if number % 5 == 0 else 0)))


def taxes(number, lines):
    return round(subtotal(number, lines) * (0.0837, 0.0613, 0)[number % 7 % 3], 2)


def shipping(number, lines):
    return 12 if number % 11 == 0 else 0 if subtotal(number, lines) >= 25 else 4.95


def times(number, lines):
    start = datetime(2024, 5, 1) + timedelta(hours=number)
    return [start + timedelta(seconds=7 * sorted(PRICES).index(item) + seconds) for item, _, seconds in lines]


FORMS = {
    "a total with a typo": lambda n, lines: "99.00" if n == 1 else money(sum(amounts(lines))),
    "a total with a currency sign": lambda n, lines: f"${100 * sum(amounts(lines)):,.2f}",
    "a total with a decimal comma": lambda n, lines: money(2 * sum(amounts(lines))).replace(".", ",") + " €",
    "a refund": lambda n, lines: f"({money(sum(amounts(lines)))})",
    "a total with a fee of its own": lambda n, lines: money(sum(amounts(lines)) + n * 7 % 31 / 10),
    "a size with a unit": lambda n, lines: f"{len(lines)} pcs",
    "a count of dear items": lambda n, lines: sum(PRICES[item] > 3 for item, *_ in lines),
    "a flag for an item": lambda n, lines: "Y" if "wine" in [item for item, *_ in lines] else "N",
    "a flag for a category": lambda n, lines: int(any(item in ("salt", "soap") for item, *_ in lines)),
    "a line number with a blank": lambda n, lines: ["" if n == 4 else place for place in range(len(lines))],
    "a rank by price": lambda n, lines: [sum(PRICES[b[0]] >= PRICES[a[0]] for b in lines) for a in lines],
    "an id with the line first": lambda n, lines: [f"L{place + 1:02}/{n}" for place in range(len(lines))],
    "a step's name": lambda n, lines: ["start", *["more"] * (len(lines) - 1)],
    "what is left to pay": lambda n, lines: [money(sum(amounts(lines[at + 1 :]))) for at in range(len(lines))],
    "the dearest item": lambda n, lines: max(lines, key=lambda line: PRICES[line[0]])[0],
    "the page before": lambda n, lines: ["-", *(f"https://shop.example/{item}" for item, *_ in lines[:-1])],
    "a field on the first line": lambda n, lines: first(f"Buyer {n}" * (n % 3 > 0 or n % 2), lines),
    "zeros on the first line": lambda n, lines: first("0.00", lines),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_release_is_the_export_of_the_lines_that_are_left(edited, form):
    gone, left = thinned(shop())
    release = edited(as_csv(export(shop(), x=FORMS[form])), removed=gone, **LONG)
    assert release.decode() == as_csv(export(left, x=FORMS[form]))


@pytest.mark.parametrize("form", [form for form in FORMS if form != "a step's name"])
def test_so_is_one_with_added_lines(edited, form):
    added = [
        (row, "wine") for row, lines in enumerate(shop()) if row % 3 == 0 and "wine" not in dict(a[:2] for a in lines)
    ]
    release = list(
        csv.DictReader(io.StringIO(edited(as_csv(export(shop(), x=FORMS[form])), added=added, **LONG).decode()))
    )
    baskets = {}
    for row in release:
        baskets.setdefault(row["id"], []).append((row["item"], int(row["n"]), 0))
    if form != "a rank by price":  # It is taken for a line number, which an added line gets by its place.
        assert as_csv(release) == as_csv(export(list(baskets.values()), x=FORMS[form]))


def test_an_order_export_still_adds_up(edited):
    columns = {
        "Email": lambda n, lines: f"buyer{n % 50}@example.com",
        "Financial Status": lambda n, lines: first("paid" if n % 9 else "refunded", lines),
        "Subtotal": lambda n, lines: first(money(subtotal(n, lines)), lines),
        "Shipping": lambda n, lines: first(money(shipping(n, lines)), lines),
        "Taxes": lambda n, lines: first(money(taxes(n, lines)), lines),
        "Total": lambda n, lines: first(money(subtotal(n, lines) + shipping(n, lines) + taxes(n, lines)), lines),
        "Discount Amount": lambda n, lines: first("0.50" if n % 5 == 0 else "0.00", lines),
        "Refunded Amount": lambda n, lines: first("0.00" if n % 9 else money(subtotal(n, lines)), lines),
        "Shipping Method": lambda n, lines: first({0: "Free", 12: "Express"}.get(shipping(n, lines), "Post"), lines),
        "Created at": lambda n, lines: f"2024-05-{1 + n // 20:02} 10:{n % 60:02}:00 -0400",
        "Lineitem sku": lambda n, lines: [f"SKU-{sorted(PRICES).index(item)}" for item, *_ in lines],
        "Lineitem taxable": lambda n, lines: "true",
        "Id": lambda n, lines: first(5_400_000_000_000 + 32768 * n**2, lines),
    }
    gone, left = thinned(shop(400))
    release = edited(as_csv(export(shop(400), **columns)), removed=gone, **LONG)
    assert release.decode() == as_csv(export(left, **columns))


def test_shuffled_order_products_keep_their_cart_order(saved, tmp_path):
    columns = {
        "add_to_cart_order": lambda n, lines: list(range(1, len(lines) + 1)),
        "reordered": lambda n, lines: [int(seconds < 200 - 15 * at) for at, (*_, seconds) in enumerate(lines)],
        "running": lambda n, lines: list(map(money, accumulate(amounts(lines)))),
        "user_id": lambda n, lines: n // 6,
        "order_number": lambda n, lines: n % 6 + 1,
        "order_dow": lambda n, lines: n * 5 % 7,
        "days_since_prior_order": lambda n, lines: f"{min(30, n * 13 % 37)}.0" * (n % 6 > 0),
    }
    rows = export(shop(), **columns)
    random.Random(0).shuffle(rows)
    result = unmine.hide(saved(as_csv(rows)), **JOB, **LONG)
    result.write(tmp_path / "out.csv")
    old, new = pd.DataFrame(rows), pd.read_csv(tmp_path / "out.csv").sort_values(["id", "add_to_cart_order"])
    assert len(new) == len(old) - result.audit.items_removed < len(old)
    assert (new["add_to_cart_order"] == new.groupby("id").cumcount() + 1).all()
    assert ((new["n"] * new["price"]).groupby(new["id"]).cumsum() - new["running"]).abs().max() < 1e-6
    assert len(new.merge(old, on=["id", "item", "reordered", "user_id", "order_number", "order_dow"])) == len(new)


def test_waiting_times_follow_the_clicks(edited):
    def clicks(number, lines):
        return sorted(times(number, lines))

    baskets = [[line for _, line in sorted(zip(times(n, lines), lines, strict=True))] for n, lines in enumerate(shop())]
    columns = {
        "at": clicks,
        "wait": lambda n, lines: [
            "",
            *((b - a).seconds for a, b in zip(clicks(n, lines), clicks(n, lines)[1:], strict=False)),
        ],
        "duration": lambda n, lines: (clicks(n, lines)[-1] - clicks(n, lines)[0]).seconds,
        "ended": lambda n, lines: clicks(n, lines)[-1],
    }
    gone, left = thinned(baskets)
    assert edited(as_csv(export(baskets, **columns)), removed=gone, **LONG).decode() == as_csv(export(left, **columns))


@pytest.mark.parametrize(
    ("ids", "gone", "left"),
    [
        ("1 2 3 4 7 8 9 10", 1, "1 2 3 6 7 8 9"),
        ("1 2 3 4 7 8 9 10", 3, "1 2 3 6 7 8 9"),
        ("1 2 - 4 5 6 7 8", 2, "1 2 3 4 5 6 7"),
        ("1 2 - 4 5 6 7 8", 0, "1 - 3 4 5 6 7"),
        ("R097 R098 R099 R100 R101 R102 R103 R104", 0, "R097 R098 R099 R100 R101 R102 R103"),
    ],
)
def test_an_id_keeps_its_old_gaps_and_blanks(edited, ids, gone, left):
    lines = [f"{'AABBCCDD'[place]},{item}" for place, item in enumerate(PRICES)]

    def text(ids, lines):
        return "id,item,row\n" + "".join(
            f"{line},{each.strip('-')}\n" for each, line in zip(ids.split(), lines, strict=True)
        )

    release = edited(text(ids, lines), removed=[(gone // 2, list(PRICES)[gone])], **LONG)
    assert release.decode() == text(left, lines[:gone] + lines[gone + 1 :])


def test_a_referrer_loses_the_removed_page_even_after_a_step_back(saved, tmp_path):
    def referrers(number, lines):
        pages = ["home", *(item for item, *_ in lines[:-1])]
        return [*pages[:-1], pages[-2]] if number % 4 == 0 and len(pages) > 2 else pages

    data = saved(as_csv(export(shop(), referrer=referrers)))
    unmine.hide(data, **JOB, **LONG).write(release := tmp_path / "out.csv")
    sessions = pd.read_csv(release).groupby("id")
    assert all({*rows["referrer"]} <= {"home", *rows["item"]} for _, rows in sessions)
    assert unmine.verify(release, JOB["secrets"], min_count=8, **LONG).hidden


def with_column(name, value):
    frame = pd.DataFrame(export(shop(), customer=lambda n, lines: n % 25))
    return frame.assign(**{name: value(frame.assign(amount=frame["n"] * frame["price"]))}).round(2)


UNEXPLAINED = {
    "score": lambda frame: frame.groupby("id")["amount"].transform("sum") ** 0.5,
    "balance": lambda frame: frame["amount"].cumsum(),
    "sold": lambda frame: frame.groupby("item")["n"].transform("sum"),
    "spent": lambda frame: frame.groupby("customer")["amount"].transform("sum"),
    "rows": len,
    "till": lambda frame: frame["amount"].cumsum().groupby(frame["id"]).transform("last"),
    "start": lambda frame: frame.index.to_series().groupby(frame["id"]).transform("first"),
    "place": lambda frame: (
        (frame.groupby("id").cumcount() + 1).astype(str)
        + " of "
        + frame.groupby("id")["n"].transform("size").astype(str)
    ),
}


@pytest.mark.parametrize("name", UNEXPLAINED)
def test_a_column_that_cannot_follow_the_edits_stops_the_job_and_both_remedies_work(name):
    frame = with_column(name, UNEXPLAINED[name])
    with pytest.raises(unmine.InputError, match=f"--drop-column {name}.* --carry {name}"):
        unmine.hide(frame, **JOB, **LONG)
    assert name not in unmine.hide(frame, drop_column=name, **JOB, **LONG).data
    result = unmine.hide(frame, carry=name, **JOB, **LONG)
    assert len(result.data.merge(frame)) == len(result.data) < len(frame)
    assert f"Released untouched, though it may show the edits: {name}." in result.notes


SHOWN = [
    "a total with a typo",
    "a size with a unit",
    "a flag for an item",
    "a line number with a blank",
    "the page before",
]


@pytest.mark.parametrize("form", [*SHOWN, "zeros on the first line", "a step's name", "serial"])
def test_the_last_check_needs_no_roles(saved, tmp_path, monkeypatch, form):
    monkeypatch.setattr(recompute, "_apply", lambda *_: None)
    monkeypatch.setattr("unmine.io.derived.counters.Counter.renumber", lambda *_: None)
    rows = export(shop(300), x=FORMS.get(form, lambda n, lines: 0))
    rows = [row | {"x": place} for place, row in enumerate(rows)] if form == "serial" else rows
    source = unmine.read(saved(as_csv(rows)), **LONG)
    wine = source.baskets.ids["wine"]
    edits = Edits([(row, wine) for row, items in enumerate(source.baskets) if wine in items and len(items) > 1][::2])
    source.write(edits, tmp_path / "out.csv")
    with pytest.raises(unmine.InputError, match="x would pick out the edited baskets"):
        source.check_release(source.reopen(tmp_path / "out.csv", edits), edits)


def test_the_last_check_stands_before_a_file_and_a_frame(tmp_path):
    frame = pd.DataFrame(export(shop(), x=lambda n, lines: "hot" if "tea" in dict(a[:2] for a in lines) else "cold"))
    result = unmine.hide(frame.drop(columns="price"), keep=["jam"], **JOB, **LONG)
    for release in (lambda: result.data, lambda: result.write(tmp_path / "out.csv")):
        with pytest.raises(unmine.InputError, match="x would pick out"):
            release()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("kind", [float, Decimal])
def test_a_frame_s_totals_keep_their_type(library, kind):
    frame = library.DataFrame(export(shop(), total=lambda n, lines: kind(money(sum(amounts(lines))))))
    release = unmine.hide(frame, **JOB, **LONG).data
    assert set(map(type, release["total"].to_list())) == {kind}
    lines = pd.DataFrame({name: release[name].to_list() for name in release.columns})
    sums = (lines["n"] * lines["price"]).groupby(lines["id"]).transform("sum")
    assert (sums - lines["total"].astype(float)).abs().max() < 1e-6


def test_a_matrix_keeps_a_total_with_a_typo_true(edited):
    def matrix(baskets):
        rows = [dict.fromkeys(PRICES, 0) | {item: quantity for item, quantity, _ in lines} for lines in baskets]
        return as_csv([row | {"All": 99 if place == 1 else sum(row.values())} for place, row in enumerate(rows)])

    gone, left = thinned(shop())
    assert edited(matrix(shop()), removed=gone, layout="onehot").decode() == matrix(left)


def test_inspect_shows_the_roles(saved, capsys):
    columns = {
        "total": FORMS["a total with a typo"],
        "day": lambda n, lines: f"2024-05-{1 + n % 28:02}",
        "x": lambda *_: 1,
    }
    arguments = ["inspect", str(saved(as_csv(export(shop(), **columns)))), "--basket=id", "--item=item", "--carry=x"]
    assert run([*arguments, "--json"]) == 0
    roles = [each["role"] for each in json.loads(capsys.readouterr().out)["schema"]]
    assert roles == ["key", "item", "amount", "follows from the item", "follows from the lines", "time", "carried"]
    assert run(arguments) == 0
    assert "follows from the lines: a basket's total" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("texts", "first", "spelt"),
    [
        (["1.234,50 €", "7,00 €"], 1234.5, "2.000,10 €"),
        (["$1,234.50", "$7.00"], 1234.5, "$2,000.10"),
        (["-7.25", "3"], -7.25, "2000.1"),
        (["1,234", "7"], 1234, "2,000"),
        (["12.5%", "3.0%"], 12.5, "2000.1%"),
    ],
)
def test_numbers_are_spelt_as_their_column_spells_them(texts, first, spelt):
    style = NumberStyle.of(texts)
    assert (style.read(texts[0]), style.spell(2000.1, texts[0])) == (first, spelt)


@pytest.mark.parametrize("seed", range(3))
def test_a_shop_with_many_rates_and_carriers_is_released_and_adds_up(seed):
    draw = random.Random(seed)
    prices = {f"item {number}": draw.randint(199, 4999) / 100 for number in range(500)} | PRICES
    rates, rows = [draw.randint(400, 1025) / 10_000 for _ in range(60)] + [0] * 20, []
    for number in range(1500):
        items = {*draw.sample(sorted(prices), draw.randint(1, 4)), *["tea", "jam"] * (number % 4 == 0)}
        lines = [
            {"id": f"#{number}", "item": each, "n": draw.randint(1, 3), "price": prices[each]} for each in sorted(items)
        ]
        gross = sum(line["n"] * line["price"] for line in lines)
        discount = round(draw.choice([0, 0, 0, 0, 0, 1.5, gross / 10, gross * 0.15]), 2)
        net = round(gross - discount, 2)
        freight, tax = 0 if net >= 75 else draw.choice([4.9, 6.9, 9.9, 15]), round(net * draw.choice(rates), 2)
        order = {"Subtotal": net, "Shipping": freight, "Taxes": tax, "Total": round(net + freight + tax, 2)}
        rows += [lines[0] | order | {"Discount Amount": discount, "Tax 1 Value": tax or None}, *lines[1:]]
    release = unmine.hide(pd.DataFrame(rows), **JOB, **LONG).data
    orders = release.assign(gross=release["n"] * release["price"]).groupby("id").sum(numeric_only=True)
    assert (orders["gross"] - orders["Discount Amount"] - orders["Subtotal"]).abs().max() < 0.006
    assert (orders["Subtotal"] + orders["Shipping"] + orders["Taxes"] - orders["Total"]).abs().max() < 0.006
    assert (orders["Taxes"] == orders["Tax 1 Value"]).all()
    assert (orders["Taxes"] <= 0.1025 * orders["Subtotal"] + 0.01).all()
    assert ((orders["Shipping"] == 0) == (orders["Subtotal"] >= 75)).all()
