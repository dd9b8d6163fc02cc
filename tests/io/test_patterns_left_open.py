"""Columns that nearly follow a formula. Each is released as a true export would have it, or stops the job."""

import math
import random
import re
import zlib

import pytest

import unmine
from tests.io.test_roles import JOB, LONG, PRICES, amounts, as_csv, export, money, shop, thinned

BASKETS = shop(300)


def total(lines):
    return round(sum(amounts(lines)), 2)


def units(lines):
    return sum(quantity for _, quantity, _ in lines)


def french(value):
    return f"{value:,.2f}".replace(",", "\N{NARROW NO-BREAK SPACE}").replace(".", ",") + "\N{NO-BREAK SPACE}€"


EXACT = {
    "no-break spaces": lambda n, lines: french(100 * total(lines)),
    "a running total with them": lambda n, lines: [french(100 * total(lines[: at + 1])) for at in range(len(lines))],
    "zeros and a trailing sign": lambda n, lines: f"{round(100 * total(lines)):09}+",
    "spaces up to a width": lambda n, lines: f"{total(lines):9.2f}",
}


@pytest.mark.parametrize("form", EXACT)
def test_a_new_number_is_spelt_to_the_byte_as_the_others_are(edited, form):
    gone, left = thinned(BASKETS)
    release = edited(as_csv(export(BASKETS, x=EXACT[form])), removed=gone, **LONG)
    assert release.decode() == as_csv(export(left, x=EXACT[form]))


UNEXPLAINED = {
    "a cap": lambda n, lines: money(min(total(lines), 30)),
    "a minimum": lambda n, lines: money(max(total(lines) / 10, 1)),
    "a rebate from a total on": lambda n, lines: money(total(lines) / 10 * (total(lines) > 40)),
    "cash in notes": lambda n, lines: money(math.ceil(total(lines) / 10) * 10 if n % 5 < 2 else total(lines)),
    "points that some days double": lambda n, lines: int(total(lines)) * (2 if n % 7 == 0 else 1),
    "a rounding": lambda n, lines: money(round(1.18 * total(lines)) - 1.18 * total(lines)),
    "a checksum of the total": lambda n, lines: f"{zlib.crc32(money(total(lines)).encode()):x}z",
    "a duration in words": lambda n, lines: "{} min {}s".format(*divmod(47 * units(lines), 60)),
    "a duration as a standard has it": lambda n, lines: "PT{}M{}S".format(*divmod(47 * units(lines), 60)),
    "a spelling that cannot be copied": lambda n, lines: f"{total(lines):.4e}",
    "kinds that no column shows": lambda n, lines: len({sorted(PRICES).index(item) % 4 for item, *_ in lines}),
}


@pytest.mark.parametrize("form", UNEXPLAINED)
def test_what_a_formula_leaves_open_must_be_noise(edited, form):
    gone, left = thinned(BASKETS)
    try:
        release = edited(as_csv(export(BASKETS, x=UNEXPLAINED[form])), removed=gone, **LONG)
    except unmine.InputError as error:
        release = re.search("--drop-column x.* --carry x", str(error))
        assert release
    else:
        assert release.decode() == as_csv(export(left, x=UNEXPLAINED[form]))


def released(saved, rows, **options):
    data = saved(rows if isinstance(rows, str) else as_csv(rows))
    unmine.hide(data, **JOB, **options).write(release := data.with_name("release.csv"))
    return release.read_text()


def test_tax_that_is_rounded_line_by_line_is_released(saved):
    def tax(number, lines):
        return money(sum(round(0.0825 * each, 2) for each in amounts(lines)))

    assert released(saved, export(BASKETS, tax=tax), **LONG)


def test_a_total_keeps_no_part_that_was_dropped_as_unexplained(saved):
    def fee(number, lines):
        return round(math.sqrt(total(lines)), 2)

    rows = export(BASKETS, fee=fee, due=lambda n, lines: money(total(lines) + fee(n, lines)))
    with pytest.raises(unmine.InputError, match="--drop-column due"):
        released(saved, rows, drop_column="fee", **LONG)
    assert released(saved, rows, drop_column=["fee", "due"], **LONG).startswith("id,item,n,price\n")


def test_a_total_includes_a_line_whose_quantity_is_blank(edited):
    def typed(baskets):
        rows = export(baskets, x=lambda n, lines: money(total(lines)))
        return as_csv([row | {"n": ""} if row["item"] == "jam" and row["id"][-1] in "12" else row for row in rows])

    gone, left = thinned(BASKETS)
    assert edited(typed(BASKETS), removed=gone, **LONG).decode() == typed(left)


def with_charges(**charges):
    """Each charge is a function of a basket's lines, and has a line of its own unless it is zero."""
    rows = []
    for number, lines in enumerate(BASKETS):
        priced = [(item, quantity, PRICES[item]) for item, quantity, _ in lines]
        priced += [(name, 1, round(charge(lines), 2)) for name, charge in charges.items() if charge(lines)]
        rows += [{"id": number, "item": item, "n": quantity, "price": price} for item, quantity, price in priced]
    return rows


def test_charges_on_lines_of_their_own_stop_the_job(saved):
    rows = with_charges(post=lambda lines: 3 + units(lines) / 2, tax=lambda lines: 0.06 * total(lines))
    with pytest.raises(unmine.InputError, match="price has an amount for"):
        released(saved, rows, **LONG)
    assert released(saved, rows, drop_column="price", **LONG)


def test_so_does_a_line_that_only_small_orders_have(saved):
    rows = with_charges(post=lambda lines: 0.95 * (total(lines) < 25))
    with pytest.raises(unmine.InputError, match=r"Whether a basket has 'post'.*--carry item"):
        released(saved, rows, leave_out="item=post", **LONG)
    assert released(saved, rows, leave_out="item=post", carry="item", **LONG)


def test_so_does_a_discount_that_needs_three_lines(saved):
    def free(number, lines):
        cheapest = min(PRICES[item] for item, *_ in lines)
        return [money(-cheapest) if len(lines) > 2 and PRICES[item] == cheapest else "0.00" for item, *_ in lines]

    with pytest.raises(unmine.InputError, match="--drop-column x"):
        released(saved, export(BASKETS, x=free), **LONG)


@pytest.mark.parametrize("size", [16, 60])
@pytest.mark.parametrize("key", ["B0", "C1"])
def test_one_odd_cell_in_a_constant_column_is_no_pattern(saved, size, key):
    rows = [row | {"n": 1} for row in export([[("tea", 1, 0), ("jam", 1, 0)]] * 8 + shop(size)[8:])]
    assert released(saved, [*rows, rows[0] | {"id": key, "n": -1}], leave_out="n<0", **LONG)


@pytest.mark.parametrize("trailer", ["TRL,{}", "TRL,{:08},91234.50", "TRL,91234.50"])
def test_a_feed_s_trailer_is_left_out(saved, trailer):
    rows = [{"type": "DTL", "store": 7, "day": 3} | row for row in export(BASKETS)]
    assert "TRL" not in released(saved, as_csv(rows) + trailer.format(len(rows)) + "\n", **LONG)


@pytest.mark.parametrize("sign", [" > ", " -> ", " + ", " / ", ">", "->"])
def test_a_sign_between_the_items_of_a_cell_is_no_item(edited, sign):
    def paths(baskets):
        return as_csv([{"id": f"s{n}", "path": sign.join(a[0] for a in lines)} for n, lines in enumerate(baskets)])

    gone, left = thinned(BASKETS)
    assert edited(paths(BASKETS), removed=gone, layout="baskets", basket="id", item="path").decode() == paths(left)


def test_nor_is_one_in_a_plain_file(saved):
    text = "".join(" > ".join(item for item, *_ in lines) + "\n" for lines in BASKETS)
    with pytest.raises(unmine.InputError, match="--separator '>'"):
        released(saved, text)
    assert not re.search(r"(?m)^ *>|> *$|> *>", released(saved, text, separator=">"))


def test_a_form_s_other_fields_are_no_items(edited):
    def form(baskets):
        draw, rows = random.Random(0), []
        for number, lines in enumerate(baskets):
            row = {"Order": f"F{number}", "Sent": f"2025-03-{1 + number % 28:02} 10:{number % 60:02}"}
            for slot, (item, quantity, _) in enumerate((lines + [("", "", 0)] * 6)[:6], 1):
                row |= {f"Item {slot}": item, f"Qty {slot}": quantity, f"Price {slot}": PRICES.get(item, "")}
            rows.append(row | {"Total": money(total(lines)), "Notes": "ring first" * (draw.random() < 0.1)})
        return as_csv(rows)

    gone, left = thinned(BASKETS)
    assert edited(form(BASKETS), removed=gone, layout="baskets", header=True, basket="1").decode() == form(left)
