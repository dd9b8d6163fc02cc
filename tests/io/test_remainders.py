"""Columns that depend on the lines only beside another column. The job stops, and names the one that depends."""

import math
import random
from datetime import datetime, timedelta
from itertools import accumulate

import pytest

import unmine
from tests.io.test_patterns_left_open import BASKETS, released, total
from tests.io.test_roles import LONG, PRICES, as_csv, export, money, thinned

MINUTES = {item: 20 + 7 * place for place, item in enumerate(PRICES)}
SPELLINGS = {
    "iso": datetime.isoformat,
    "day first": lambda time: f"{time:%d/%m/%Y %H:%M}",
    "clock": lambda time: f"{time:%H:%M}",
    "unix": lambda time: int((time - datetime(1970, 1, 1)).total_seconds()),
}


def drawn(name, number, low, high):
    return random.Random(f"{name}{number}").randint(low, high)


def moment(number, minutes=0):
    return datetime(2025, 3, 1) + timedelta(minutes=300 * number + drawn("start", number, 0, 250) + minutes)


def minutes(number, lines):
    return [MINUTES[item] for item, *_ in lines]


def unexplained(saved, rows, **options):
    schema = unmine.read(saved(as_csv(rows)), **LONG, **options).schema
    return {name for name, role in schema if role.kind == "unexplained"}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("slack", [0, 30])
def test_an_end_that_is_the_start_and_the_lines_minutes_is_no_plain_time(saved, spelling, slack):
    spell = SPELLINGS[spelling]
    rows = export(
        BASKETS,
        end=lambda n, lines: spell(moment(n, sum(minutes(n, lines)) + drawn("slack", n, 0, slack))),
        start=lambda n, lines: spell(moment(n)),
        paid=lambda n, lines: spell(moment(n, -drawn("paid", n, 1, 200))),
    )
    assert unexplained(saved, rows) == {"end"}


def starts(pause):
    def column(number, lines):
        steps = [each + drawn(at, number, 0, pause) for at, each in enumerate(minutes(number, lines))]
        return [moment(number, each).isoformat() for each in accumulate(steps[:-1], initial=0)]

    return column


@pytest.mark.parametrize("pause", [0, 5])
@pytest.mark.parametrize("columns", [{}, {"minutes": minutes}])
@pytest.mark.parametrize("options", [{}, {"order": "started"}])
def test_times_that_move_on_by_each_items_length_are_unexplained(saved, pause, columns, options):
    assert unexplained(saved, export(BASKETS, started=starts(pause), **columns), **options) == {"started"}


def test_an_items_length_is_never_rewritten(edited):
    gone, left = thinned(BASKETS)
    rows = export(BASKETS, started=starts(0), minutes=minutes)
    release = edited(as_csv(rows), removed=gone, drop_column="started", **LONG)
    assert release.decode() == as_csv(export(left, minutes=minutes))


STAYS = {
    "a multiple": lambda n: 120 * drawn("nights", n, 1, 5),
    "a product": lambda n: drawn("rate", n, 80, 200) * drawn("nights", n, 1, 5),
    "a tariff": lambda n: (100, 250, 600)[drawn("room", n, 0, 2)] * drawn("nights", n, 1, 5),
}


@pytest.mark.parametrize("stay", STAYS)
def test_a_bill_depends_on_the_lines_whichever_input_is_dropped(saved, stay):
    rows = export(
        BASKETS,
        nights=lambda n, lines: drawn("nights", n, 1, 5),
        rate=lambda n, lines: drawn("rate", n, 80, 200),
        room=lambda n, lines: ("single", "double", "suite")[drawn("room", n, 0, 2)],
        bill=lambda n, lines: money(total(lines) + STAYS[stay](n)),
    )
    assert unexplained(saved, rows) == unexplained(saved, rows, drop_column=["nights", "rate", "room"]) == {"bill"}
    assert released(saved, rows, drop_column="bill", **LONG).startswith("id,item,n,price,nights,rate,room\n")


def test_a_dropped_amount_is_checked_inside_the_sum_that_has_it(saved):
    def tendered(number, lines):
        return math.ceil(total(lines) / 10) * 10 if number % 10 < 3 else total(lines)

    rows = export(
        BASKETS,
        tendered=lambda n, lines: money(tendered(n, lines)),
        change=lambda n, lines: money(tendered(n, lines) - total(lines)),
    )
    with pytest.raises(unmine.InputError, match="--drop-column tendered"):
        released(saved, rows, drop_column="change", **LONG)
    assert released(saved, rows, drop_column=["change", "tendered"], **LONG).startswith("id,item,n,price\n")


def test_a_total_is_released_without_its_freight(saved):
    rows = export(
        BASKETS,
        freight=lambda n, lines: money(drawn("freight", n, 100, 900) / 100),
        due=lambda n, lines: money(total(lines) + drawn("freight", n, 100, 900) / 100),
    )
    assert released(saved, rows, drop_column="freight", **LONG).startswith("id,item,n,price,due\n")


def test_a_fee_that_shrinks_keeps_its_way_of_paying(edited):
    columns = {
        "method": lambda n, lines: "card" if n % 5 < 3 else "cash",
        "fee": lambda n, lines: money(total(lines) / 5) if n % 5 < 3 else "",
    }
    baskets = [lines for lines in BASKETS if total(lines) > 12]
    gone, _ = thinned(baskets)
    release = edited(as_csv(export(baskets, **columns)), removed=gone, **LONG).decode()
    assert all(line.endswith(",") for line in release.splitlines() if ",cash," in line)
