"""Links, chance and `--margin auto`, judged by shuffling the baskets themselves."""

import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom, poisson

import unmine
from unmine.model.links import highest_by_chance, highest_by_fisher

SHOP = Path(unmine.__file__).with_name("example") / "shop.csv"
LONG = {"basket": "Invoice", "item": "Item"}


def shuffled(rows, seed=0, rounds=12):
    """Swap randomization by Curveball trades: every item's total and every basket's size stay."""
    rows, chance = [set(row) for row in rows], random.Random(seed)
    for _ in range(rounds):
        order = chance.sample(range(len(rows)), len(rows))
        for one, other in zip(order[::2], order[1::2], strict=False):
            shared, pool = rows[one] & rows[other], sorted(rows[one] ^ rows[other])
            chance.shuffle(pool)
            cut = len(rows[one]) - len(shared)
            rows[one], rows[other] = shared | set(pool[:cut]), shared | set(pool[cut:])
    return [sorted(row) for row in rows]


def together(rows, *items):
    return sum(set(items) <= set(row) for row in rows)


def by_shuffling(rows, *items, times=6):
    return np.mean([together(shuffled(rows, seed), *items) for seed in range(times)])


def market(size, seed=0, planted=0.08):
    """Items from very common to rare, in baskets of many sizes. `beer` and `diapers` go together."""
    chance, rows = random.Random(seed), []
    names = ["bag", "milk", "beer", "diapers", *(f"x{number}" for number in range(26))]
    for _ in range(size):
        row = set(chance.choices(names, [30, 12, *[3] * 28], k=chance.choice([2, 2, 3, 4, 6, 9])))
        rows.append(sorted(row | ({"beer", "diapers"} if chance.random() < planted else set())))
    return rows


ROWS = market(2000)


@pytest.mark.parametrize("pair", [("bag", "milk"), ("bag", "x1"), ("x1", "x2")])
def test_chance_is_the_mean_under_swap_randomization(pair):
    rows = shuffled(ROWS)
    link = unmine.verify(rows, [" ~ ".join(pair)]).secrets[0].link
    assert link.chance == pytest.approx(by_shuffling(rows, *pair), abs=1.2 * link.chance**0.5)


@pytest.mark.parametrize("size", [150, 6000])
def test_in_shuffled_data_about_one_link_in_a_hundred_shows(size):
    rows = shuffled(market(size))
    links = [" ~ ".join(pair) for pair in combinations(sorted({item for row in rows for item in row}), 2)]
    assert unmine.verify(rows, links).exposed <= 0.02 * len(links)


def test_an_item_that_is_in_every_basket_has_no_link():
    rows = [["receipt", *row] for row in ROWS]
    link = unmine.verify(rows, ["receipt ~ beer"]).secrets[0].link
    assert link.chance == pytest.approx(link.count)


def test_a_link_that_fills_its_baskets_is_not_explained_by_their_size():
    assert not unmine.verify([["tea", "jam"], ["oil"]] * 300, ["tea ~ jam"])


def test_merged_spellings_have_the_chance_of_one_spelling():
    draw = np.random.default_rng(0)
    rows = [list(draw.choice(list("abcdefg"), 3, replace=False)) for _ in range(400)]
    respelt = [[item.upper() if draw.random() < 0.5 else item for item in row] for row in rows]
    plain, varied = (unmine.verify(each, ["a ~ b"]).tally.links for each in (rows, respelt))
    assert [*varied.values()][-1].chance == pytest.approx([*plain.values()][-1].chance, rel=0.02)


def test_in_a_table_chance_is_the_product_of_the_shares():
    table = pl.DataFrame({"a": list("xxxy") * 100, "b": list("ppqq") * 100})
    assert unmine.verify(table, ["a=x ~ b=p"], layout="table").secrets[0].link.chance == pytest.approx(150)


def test_the_limit_is_the_poisson_tail():
    chances = np.array([0.001, 0.02, 0.5, 3, 47.3, 1e3, 2.5e6])
    limits = highest_by_chance(chances)
    assert (poisson.sf(limits, chances) < 0.01).all()
    assert (poisson.sf(limits - 1, chances) >= 0.01).all()


@pytest.mark.parametrize("rows", [1, 7, 53, 411, 10**7])
def test_in_a_table_the_limit_is_fishers_tail(rows):
    totals = np.unique(np.linspace(0, rows, 20).round())
    left, right = totals[:, None], totals
    limits = highest_by_fisher(np.array(rows), left, right)
    assert (hypergeom.sf(limits, rows, left, right) < 0.01).all()
    assert (hypergeom.sf(limits - 1, rows, left, right) >= 0.01).all()


@pytest.mark.parametrize("secret", ["beer, diapers", "beer ==> diapers", "beer ~ diapers"])
def test_by_default_a_secret_ends_near_chance(secret):
    result = unmine.hide(ROWS, [secret], support="5%", confidence="40%", effort="fast")
    chance = by_shuffling(result.data, "beer", "diapers")
    assert abs(together(result.data, "beer", "diapers") - chance) < 3 * chance**0.5
    assert result.to_dict()["secrets"][0]["shows"] is False
    assert not unmine.verify(result.data, [secret], support="5%", confidence="40%").secrets[0].shows


def test_a_share_keeps_its_meaning_and_the_verdict_says_that_the_link_shows():
    audit = unmine.hide(ROWS, ["beer, diapers"], min_count=150, margin="10%", effort="fast").audit
    assert 134 <= audit.secrets[0].after.count < 150
    assert audit.hidden and audit.secrets[0].shows


def test_the_final_count_is_a_private_draw():
    results = (
        unmine.hide(ROWS, ["beer ~ diapers"], effort="fast", seed=seed).audit.secrets[0].link for seed in range(5)
    )
    assert np.ptp([(link.count - link.chance) / link.chance**0.5 for link in results]) > 0.4


def test_an_itemset_that_is_frequent_by_chance_leaves_no_hole_and_suggests_its_link():
    result = unmine.hide(ROWS, ["bag, milk"], support="20%", effort="fast")
    link = result.audit.secrets[0].link
    assert link.chance - 3.2 * link.chance**0.5 < link.count < 400
    assert any(note.endswith("bag ~ milk") for note in result.notes)


def test_links_need_no_threshold_and_say_which_was_chosen():
    notes = unmine.hide(ROWS, ["beer ~ diapers"], effort="fast").notes
    assert any("what is frequent at" in note for note in notes)
    with pytest.raises(unmine.InputError, match="Give one threshold"):
        unmine.hide(ROWS, ["beer ~ diapers", "milk, bag"])


def test_what_restates_an_erased_link_is_unavoidable_and_verify_agrees():
    options = {"support": "2%", "confidence": "50%"}
    result = unmine.hide(SHOP, ["tea ==> jam"], **options, effort="fast")
    again = unmine.verify(result.data, ["tea ==> jam"], original=SHOP, **options)
    assert "jam ==> tea" in map(str, result.audit.effects.unavoidable)
    assert (again.lost, again.unavoidable) == (result.audit.lost, result.audit.unavoidable)


def test_a_dear_job_says_what_a_plain_margin_would_cost():
    notes = unmine.hide(SHOP, SHOP.with_name("secrets.txt"), support="2%", confidence="50%", effort="fast").notes
    assert any("--margin 10% would lose" in note and "would show" in note for note in notes)


def test_a_link_that_cannot_be_erased_releases_nothing():
    with pytest.raises(unmine.CannotHideError, match=r"conflicts with keeping \[beer, diapers\].*Keep less"):
        unmine.hide(ROWS, ["beer ~ diapers"], min_count=150, keep=["beer, diapers"], effort="fast")


def invoices():
    """The link is in one month and, across invoices, in some customers; overall it is faint."""
    chance, lines = random.Random(1), []
    for number, row in enumerate(market(1800, planted=0)):
        customer, month = number % 900, 1 + number // 300
        row = {*row, *(["beer", "diapers"] * (month == 2 and chance.random() < 0.2))}
        row |= {("beer", "diapers")[number // 900]} if customer < 120 else set()
        basket = {"Invoice": f"i{number}", "CustomerID": f"c{customer}", "Date": f"2024-0{month}-15"}
        lines += [basket | {"Item": item} for item in sorted(row)]
    return pl.DataFrame(lines)


def test_links_are_erased_by_the_customers_and_months_that_the_release_carries():
    data = invoices()
    assert {"Date:month 2024-02", "baskets by CustomerID"} <= {
        *unmine.verify(data, ["beer ~ diapers"], **LONG).secrets[0].exposed_in
    }
    result = unmine.hide(data, ["beer ~ diapers"], **LONG, effort="fast")
    assert result.audit.views == ["each Date:month", "baskets by CustomerID"]
    for lines, key in ((result.data, "CustomerID"), (result.data.filter(pl.col("Date") == "2024-02-15"), "Invoice")):
        rows = lines.group_by(key).agg("Item").sort(key)["Item"].to_list()
        chance = by_shuffling(rows, "beer", "diapers")
        assert together(rows, "beer", "diapers") < chance + 3.2 * chance**0.5


def test_a_column_that_is_dropped_offers_no_grouping():
    audit = unmine.hide(invoices(), ["beer ~ diapers"], **LONG, drop_column="CustomerID", effort="fast").audit
    assert audit.views == ["each Date:month"]


def test_a_date_that_cannot_be_read_is_not_dropped_in_silence():
    data = invoices().with_columns(Date=pl.when(Invoice="i77").then(pl.lit("soon")).otherwise("Date"))
    result = unmine.hide(data, ["beer ~ diapers"], **LONG, effort="fast")
    assert any("not erased by Date:month" in note and "soon" in note for note in result.notes)


def test_moves_keep_every_item_s_count():
    result = unmine.hide(ROWS, ["beer ~ diapers"], allow_move=True, effort="fast")
    assert Counter(item for row in result.data for item in row) == Counter(item for row in ROWS for item in row)
    assert unmine.verify(result.data, ["beer ~ diapers"])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("beer ~ beer", "same item on both sides"),
        ("beer ~", "an item on each side"),
        ("~ beer", "an item on each side"),
        ("beer ~ milk ~ bag", "one ~"),
        ("beer ~ milk @ 1%", "takes no @"),
        ("beer ~ mlik", "Did you mean 'milk'"),
    ],
)
def test_a_bad_link_is_named(line, fault):
    with pytest.raises(unmine.InputError, match=f"In '{line}': .*{fault}"):
        unmine.hide(ROWS, [line])


def test_a_name_with_a_tilde_keeps_its_meaning():
    rows = [["a~b", "c"], ["a~b", "c"], ["a", "b"]]
    statuses = unmine.verify(rows, ["a~b, c", "a~b ~ c", "c ~ a, b"], min_count=2).to_dict()["secrets"]
    assert [(each["kind"], each["count_after"]) for each in statuses] == [("itemset", 2), ("link", 2), ("link", 0)]


def test_published_methods_keep_their_margin_and_refuse_links():
    assert unmine.hide(ROWS, ["beer, diapers"], min_count=150, method="max-min-1").audit.secrets[0].after.count >= 134
    with pytest.raises(unmine.InputError, match="Use --method min-loss"):
        unmine.hide(ROWS, ["beer ~ diapers"], method="max-min-1")
