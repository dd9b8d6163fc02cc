"""Wildcards and families, judged by counts on plain sets."""

import json
import random
from collections import Counter
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import poisson

import unmine
from tests import naive
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.secrets.terms import matching

BAGS = ["bag red", "bag blue", "bag green"]
OTHERS = [f"thing {number}" for number in range(24)]


def shop(seed=0, size=1500):
    """Each bag goes with a thing of its own, and all of them with `thing 9`."""
    draw, rows = random.Random(seed), []
    for _ in range(size):
        row = set(draw.sample(OTHERS, draw.randint(2, 5)))
        for place, bag in enumerate(BAGS):
            if draw.random() < 0.09:
                row |= {bag, *[OTHERS[place]] * (draw.random() < 0.7), *[OTHERS[9]] * (draw.random() < 0.4)}
        rows.append(sorted(row))
    return rows


def invoices(rows):
    codes = {name: f"C{place:03}" for place, name in enumerate(BAGS + OTHERS)}
    lines = [
        (1000 + 7 * key, codes[name], name.upper(), "Acme" if name in BAGS else "Plain, Ltd", f"2024-0{1 + key % 3}-15")
        for key, row in enumerate(rows)
        for name in row
    ]
    return pl.DataFrame(lines, ["Invoice", "Code", "Name", "Brand", "Date"], orient="row")


def by_invoice(frame):
    return [[name.lower() for name in row] for row in frame.group_by("Invoice").agg("Name")["Name"]]


def merged(rows):
    return [{"BAG" if name in BAGS else name for name in row} for row in rows]


def excess(rows, one, other):
    """Standard errors above the chance of two uncommon items, given the baskets' sizes."""
    sizes, chance = Counter(map(len, rows)), 0
    for size, baskets in sizes.items():
        own = [row for row in rows if len(row) == size]
        chance += naive.count(own, [one]) * naive.count(own, [other]) / baskets * (size - 1) / size
    return (naive.count(rows, [one, other]) - chance) / (chance + 1) ** 0.5


def strongest(rows):
    pairs = [(rows, bag, OTHERS[place]) for place, bag in enumerate(BAGS)] + [(merged(rows), "BAG", OTHERS[9])]
    return max(excess(*each) for each in pairs)


@given(st.text("ab* ", min_size=1, max_size=6), st.lists(st.text("ab", min_size=1, max_size=5)))
def test_wildcards_match_as_the_shell_does(wildcard, texts):
    wildcard = "*" + wildcard.replace(" ", "") if " " in wildcard else wildcard + "*"
    assert matching(wildcard.upper(), texts) == [text for text in texts if fnmatchcase(text, wildcard)]


@settings(max_examples=15, deadline=None)
@given(
    st.lists(st.sets(st.sampled_from(["a1", "a2", "a3", "x", "y", "z"]), min_size=1), min_size=8, max_size=20),
    st.sampled_from(["a*, *", "a*, a*", "* ==> a*", "a* ==> x", "a*, x ==> *", "a*"]),
    st.integers(2, 5),
)
def test_verify_and_hide_agree_with_every_instance_counted_one_by_one(rows, line, min_count):
    rows = [sorted(row) for row in [*rows, {"a1", "a2", "a3", "x", "y", "z"}]]

    def exposed(baskets):
        sides = [side.split(", ") for side in line.split(" ==> ")]
        for view in (baskets, [{"a" if name[0] == "a" else name for name in row} for row in baskets]):
            names = {name for row in view for name in row}
            for items in product(*([n for n in names if fnmatchcase(n, term)] for side in sides for term in side)):
                cut = len(sides[0]) * (len(sides) - 1)
                pattern = (frozenset(items[:cut]), frozenset(items[cut:])) if cut else frozenset(items)
                if len(set(items)) == len(items) and naive.minable(view, pattern, None, min_count, Fraction(3, 5)):
                    return True
        return False

    options = {"min_count": min_count, "confidence": "60%"}
    assert unmine.verify(rows, [line], **options).hidden != exposed(rows)
    result = unmine.hide(rows, [line], margin=0, effort="fast", allow_unchanged=True, **options)
    assert not exposed(result.data)
    assert [each.pattern for each in result.audit.secrets] == [line.replace("a*, x", "x, a*")]


@settings(max_examples=100, deadline=None)
@given(st.lists(st.sets(st.sampled_from("ab")), min_size=3, max_size=7), st.randoms(use_true_random=False))
def test_two_rounds_of_moves_and_removals_make_one(rows, draw):
    def step(baskets):
        removed, added, moves = [], [], []
        for item in range(len(baskets.names) - 1):
            holders = [row for row in range(len(baskets)) if item in baskets[row]]
            others = [row for row in range(len(baskets)) if item not in baskets[row]]
            for row in draw.sample(holders, draw.randint(0, len(holders))):
                removed.append((row, item))
                if others and draw.random() < 0.8:
                    added.append((to := others.pop(draw.randrange(len(others))), item))
                    moves.append((row, item, to))
        return Edits(removed, added, moves=np.array(moves))

    baskets = Baskets.from_lists([*row, "z"] for row in rows)
    first = step(baskets)
    second = step(first.apply(baskets))
    both = first.then(second, baskets)
    assert both.apply(baskets).to_lists() == second.apply(first.apply(baskets)).to_lists()
    assert not len(both.invented) and len(both.moves) == len(both.added) == len(both.removed) - len(both.deleted)


def test_moves_erase_every_link_of_a_family_and_keep_each_months_sales(tmp_path):
    frame = invoices(shop())
    frame.write_csv(data := tmp_path / "sales.csv")
    reading = {"basket": "Invoice", "item": "Code"}
    result = unmine.hide(data, ["*bag* ~ *"], allow_move=True, **reading)
    result.write(out := tmp_path / "release.csv")
    release = pl.read_csv(out)
    assert strongest(by_invoice(frame)) > 5 > 3 > strongest(by_invoice(release))
    assert Counter(release.select("Code", "Date").rows()) == Counter(frame.select("Code", "Date").rows())
    (secret,) = json.loads(json.dumps(result.to_dict()))["secrets"]
    assert secret["terms"] == [{"term": "*bag*", "matched": ["C000", "C001", "C002"]}]
    assert (secret["kind"], secret["found_before"] >= 3, secret["found_after"]) == ("link", True, 0)
    assert unmine.verify(out, ["[Brand=acme] ~ *"], original=data, **reading).hidden
    assert not unmine.verify(data, ["[Brand=acme] ~ *"], **reading).hidden


def test_without_moves_lines_are_only_removed():
    rows = shop(1)
    result = unmine.hide(rows, ["bag* ~ *"])
    assert strongest(result.data) < 3
    assert all(set(new) <= set(old) for old, new in zip(rows, result.data, strict=True))
    assert result.audit.items_removed < sum(name in BAGS for row in rows for name in row) * 0.8


def test_a_family_is_hidden_as_one_item_though_no_member_is_frequent():
    rows = shop(2)
    threshold = max(naive.count(rows, [bag, OTHERS[9]]) for bag in BAGS) + 10
    assert naive.count(merged(rows), ["BAG", OTHERS[9]]) >= threshold
    audit = unmine.verify(rows, ["bag*, thing 9"], min_count=threshold)
    assert audit.secrets[0].exposed_in == ("bag* as one item",)
    release = unmine.hide(rows, ["bag*, thing 9"], min_count=threshold, effort="fast").data
    assert naive.count(merged(release), ["BAG", OTHERS[9]]) < threshold
    assert excess(merged(release), "BAG", OTHERS[9]) < 3


def test_a_link_between_two_families_spares_their_other_links():
    rows = shop(3)
    release = unmine.hide(rows, ["bag* ~ thing 0*"], allow_move=True, effort="fast").data
    assert excess(release, BAGS[0], OTHERS[0]) < 3 < 5 < excess(release, BAGS[1], OTHERS[1])


def test_a_policy_goes_with_other_secrets_and_patterns_to_keep():
    rows = shop(4)
    threshold = naive.count(rows, OTHERS[20:22])
    result = unmine.hide(
        rows, ["bag* ~ *", OTHERS[20:22]], min_count=threshold, keep=["thing 1*"], allow_move=True, effort="fast"
    )
    assert strongest(result.data) < 3 and naive.count(result.data, OTHERS[20:22]) < threshold
    for old, new in zip(rows, result.data, strict=True):
        assert not any(name.startswith("thing 1") for name in {*old} ^ {*new})


@pytest.mark.parametrize("text", ["Product;Maker\n{}", "Our range\n\nproduct;MAKER\n{}\n;\n"])
def test_a_catalogue_gives_attributes_to_plain_baskets(tmp_path, text):
    lines = "\n".join(f"{name.title()};{'Smith, Jones' if name in BAGS else 'Other'}" for name in BAGS + OTHERS[1:])
    (catalog := tmp_path / "catalog.csv").write_text(text.format(lines))
    result = unmine.hide(shop(), ["[Maker=smith, jones] ~ *"], catalog=catalog, allow_move=True)
    assert strongest(result.data) < 3
    assert "Not in the catalogue, so in none of its families: thing 0." in result.notes


def test_an_exact_name_wins_over_a_term():
    rows = [["a*", "[x=y]"]] * 3 + [["ab", "[x=y]"]] * 3
    result = unmine.hide(rows, ["a*, [x=y]"], min_count=3, margin=0)
    assert result.audit.items_removed == 1 and naive.count(result.data, ["ab", "[x=y]"]) == 3


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ("*bga red* ~ *", {}, "matches no item. The nearest names are 'bag red'"),
        ("* ~ *", {}, "every item in every place"),
        ("**, *", {}, "every item in every place"),
        ("bag r* ~ bag red", {}, "enough different items"),
        ("[Brand=Acme] ~ *", {}, "--catalog"),
        ("[Brand=Acme] ~ *", {"catalog": pl.DataFrame({"sku": ["q"], "Brand": ["Acme"]})}, "no column in common"),
        ("bag* ~ *", {"method": "max-accuracy"}, "cannot take links"),
        ("thing 20* ~ thing 21", {}, "Nothing to hide"),
    ],
)
def test_a_policy_that_cannot_be_meant_is_refused(line, options, message):
    with pytest.raises(unmine.InputError, match=message):
        unmine.hide(shop(), [line], min_count=50, **options)


def test_a_term_that_matches_nothing_may_be_allowed():
    rows, lines = shop(), ["*box* ~ *", "bag* ~ *"]
    result = unmine.hide(rows, lines, allow_absent=True, allow_move=True)
    assert any("*box* ~ *" in note for note in result.notes)
    assert [each.hidden for each in unmine.verify(result.data, lines, allow_absent=True).secrets] == [True, True]


def test_mine_filters_by_terms_and_writes_labelled_lines_that_load():
    frame, options = (
        invoices(rows := shop()),
        {"basket": "Invoice", "item": "Code", "min_count": 60, "confidence": "50%"},
    )
    found = unmine.mine(frame, secrets=["*bag*, *"], **options)
    wanted = [each for each in naive.frequent(rows, 60, 3) if len(each) > 1 and each & {*BAGS}]
    assert {frozenset(found.labels[code].lower() for code in each.items) for each in found.itemsets} == {*wanted}
    lines = list(found.lines())
    assert all("#LABELS: " in line and "BAG" in line for line in lines)
    assert unmine.verify(frame, lines, **options).exposed == len(lines)
    rules = unmine.mine(frame, secrets=["*bag* ==> *"], **options)
    assert len(rules.rules) and not len(rules.itemsets)
    assert all(found.labels[rule.antecedent[0]].startswith("BAG") for rule in rules.rules)


def test_the_report_gives_one_row_and_the_matches(tmp_path):
    unmine.write_report(unmine.verify(shop(), ["bag* ~ *"]), page := tmp_path / "report.html")
    assert "bag* matched 3 items" in page.read_text("utf-8") and "EXPOSED: 1 of 1" in page.read_text("utf-8")


def test_a_feed_covers_new_products_and_leaves_what_was_sent(tmp_path):
    frame, reading = invoices(shop(5, 2400)), {"basket": "Invoice", "item": "Code", "allow_move": True}
    early = frame.filter(pl.col("Date") < "2024-03", pl.col("Name") != "BAG GREEN")
    frame = pl.concat([early, frame.filter(pl.col("Date") > "2024-03")])
    first = unmine.hide(early, ["*bag* ~ *"], **reading).data
    second = unmine.hide(frame, ["*bag* ~ *"], sent=[first], **reading).data
    assert second.filter(pl.col("Date") < "2024-03").equals(first)
    assert strongest(by_invoice(second)) < 3 < strongest(by_invoice(frame))
    with pytest.raises(unmine.CannotHideError, match="Given away already"):
        unmine.hide(frame, ["*bag* ~ *"], sent=[early], **reading)
    known = unmine.hide(frame, ["*bag* ~ *"], sent=[early], allow_known=["*bag* ~ *"], **reading)
    assert known.audit.secrets[0].passes and not known.audit.secrets[0].hidden
    assert strongest(by_invoice(known.data.filter(pl.col("Date") > "2024-03"))) < 3


@pytest.mark.parametrize("line", ["bag* ~ *", "bag* ~ rib*"])
def test_a_policy_sees_a_link_that_makes_its_baskets_the_largest(line):
    """Among the baskets of that size, the two are no more than usual."""
    draw = random.Random(0)
    shop = [draw.sample("abcdefghijklmnop", 3) + ["bag", "ribbon"] * (basket % 7 == 0) for basket in range(700)]
    assert not unmine.verify(shop, [line], support="5%").hidden
    release = unmine.hide(shop, [line], support="5%", effort="fast").data
    assert sum({"bag", "ribbon"} <= set(basket) for basket in release) < 40


@pytest.mark.parametrize("margin", ["auto", "10%"])
@pytest.mark.parametrize("line", ["bag*, *", "bag* ==> thing 0", "bag red ~ *"])
def test_verify_finds_the_cost_that_hide_did_and_no_instance_is_part_of_it(line, margin):
    rows, thresholds = shop(), {"support": "3%", "confidence": "50%"}
    result = unmine.hide(rows, [line], margin=margin, effort="fast", **thresholds)
    audits = result.audit, unmine.verify(result.data, [line], original=rows, **thresholds)
    hidden, checked = (
        [set(map(str, patterns)) for patterns in (each.effects.lost, each.effects.unavoidable, each.effects.ghost)]
        for each in audits
    )
    assert hidden == checked
    assert ("bag red ==> thing 0" if "==>" in line else "bag red, thing 0") not in set.union(*hidden)
    assert "==>" in line or "bag red ==> thing 0" in hidden[1]


def kiosks(seed):
    """A bag goes with `thing 0`. In twelve stores of one basket each, it has nowhere else to go."""
    draw, things = random.Random(seed), [f"thing {number}" for number in range(400)]
    bags, rows = [f"bag {number}" for number in range(10)], []
    for _ in range(3000):
        own = [bag for bag in bags[1:] if draw.random() < 0.05] + ["bag 0", "thing 0"] * (draw.random() < 0.07)
        rows.append(("main", {*draw.sample(things[1:], 6), *own}))
    rows += [(f"kiosk {number}", {"bag 0", "thing 0", *draw.sample(things[1:], 6)}) for number in range(12)]
    lines = [(7 * key, store, item) for key, (store, row) in enumerate(rows) for item in sorted(row)]
    return pl.DataFrame(lines, ["Invoice", "Store", "Item"], orient="row")


@pytest.mark.parametrize("seed", range(6))
def test_lines_that_cannot_leave_a_tiny_store_keep_up_no_trace_of_a_link(seed):
    frame = kiosks(seed)
    released = unmine.hide(frame, ["bag* ~ *"], basket="Invoice", item="Item", allow_move=True).data
    rows = released.group_by("Invoice").agg("Item")["Item"].to_list()
    chance = naive.count(rows, ["bag 0"]) * naive.count(rows, ["thing 0"]) / len(rows)
    assert poisson.sf(naive.count(rows, ["bag 0", "thing 0"]) - 1, chance) > 0.004
    assert Counter(released.select("Store", "Item").rows()) == Counter(frame.select("Store", "Item").rows())
