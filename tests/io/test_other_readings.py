"""A file that can be read in another way stops the job if that could change the verdict, and only then."""

import random
import textwrap
from contextlib import suppress
from itertools import pairwise

import pytest

import unmine
from tests.io.test_second_count import CODES, LONG, PLAIN, WORDS, as_csv, each_vocabulary, shop
from unmine.errors import InputError

SEEDS = range(6)
SKUS = [str(code) for code in range(101, 113)]


def assert_no_false_verdict(path, baskets, secret, **options):
    """At its true count the secret is exposed, so `verify` must say so or stop."""
    count = sum({*secret} <= {*basket} for basket in baskets)
    with suppress(InputError):
        assert not unmine.verify(path, [", ".join(secret)], min_count=count, **options).hidden, path.read_text()


ENDINGS = {
    "and": lambda row, items: ", ".join([*items[:-2], " and ".join(items[-2:])]),
    "ampersand": lambda row, items: ", ".join([*items[:-2], " & ".join(items[-2:])]),
    "comma and": lambda row, items: ", ".join([*items[:-1], "and " * (len(items) > 1) + items[-1]]),
    "one and": lambda row, items: ", ".join([*items[:-2], (", " if row else " and ").join(items[-2:])]),
    "brackets": lambda row, items: ", ".join(items) + f" ({['gift', 'paid', 'call first'][row % 3]})" * (row % 4 < 1),
    "a dash": lambda row, items: ", ".join(items) + " - leave at door" * (row == 3),
    "a hash": lambda row, items: ", ".join(items) + " # checked" * (row % 2),
    "bare words": lambda row, items: ", ".join(items) + " paid cash" * (row % 3 < 2),
}


@each_vocabulary
@pytest.mark.parametrize("form", ENDINGS)
def test_a_last_item_with_something_joined_to_it(saved, form, names):
    for seed in SEEDS:
        baskets = shop(names, 18, seed)
        path = saved("".join(ENDINGS[form](row, items) + "\n" for row, items in enumerate(baskets)))
        assert_no_false_verdict(path, baskets, names[:2], **PLAIN)


def test_a_doubt_that_cannot_change_the_verdict_stops_nothing(saved):
    path = saved("tea,jam\noil,tea,jam and figs\nfigs,oil\njam,oil\n")
    assert unmine.verify(path, ["tea, jam"], min_count=3).hidden
    for secret, options in (("tea, jam", {"min_count": 2}), ("tea, jam", {"support": "50%"})):
        with pytest.raises(InputError, match="'jam and figs' was read as one item"):
            unmine.verify(path, [secret], **options)
    assert unmine.verify(path, ["tea, jam"], min_count=2, as_read=True).hidden


@pytest.mark.parametrize("size", [40, 600])
@pytest.mark.parametrize("order", [list, sorted])
def test_products_with_such_names_pass(saved, order, size):
    names = ["tea", "jam", "jam and scones", "fish & chips", "tea (loose)", "tea towel", "oil", "figs", "milk (2%)"]
    for seed in SEEDS:
        baskets = [order(basket) for basket in shop(names, size, seed)]
        assert unmine.verify(saved(as_csv(baskets)), ["tea, jam"], min_count=2, **PLAIN).exposed == 1


def test_a_name_of_two_items_that_always_stands_alone(saved):
    others = "chocolate,milk\nmilk,brown bread\nchocolate,brown bread\n"
    assert unmine.verify(saved(others + "chocolate milk\n" * 4), ["chocolate, milk"], min_count=2).hidden
    once = saved(others + "chocolate milk\n")
    assert unmine.verify(once, ["chocolate, milk"], min_count=3).hidden
    with pytest.raises(InputError, match="'chocolate milk' was read as one item"):
        unmine.verify(once, ["chocolate, milk"], min_count=2)


@pytest.mark.parametrize(
    "content", ["tea,jam\noil,jam\n" + "tea jam\n" * 3, "tea,jam\noat milk,jam\n" + "tea jam\njam tea\n" * 3]
)
def test_lists_that_recur_are_no_names(saved, content):
    with pytest.raises(InputError, match="was read as one item"):
        unmine.verify(saved(content), ["tea, jam"], min_count=2)


SHIFTS = {
    "to the right": lambda key, store, item, quantity: [key, store, "", item],
    "to the left": lambda key, store, item, quantity: [key, item, quantity, ""],
    "item and quantity": lambda key, store, item, quantity: [key, store, quantity, item],
    "key and item": lambda key, store, item, quantity: [item, store, key, quantity],
}


def sales(baskets, first_key, seed):
    rng = random.Random(seed)
    lines = ((row, item) for row, basket in enumerate(baskets) for item in basket)
    return [[row + first_key, f"S{row % 3}", item, rng.choice([1, 1, 1, 2, 3])] for row, item in lines]


@pytest.mark.parametrize("size", [18, 200])
@pytest.mark.parametrize("every", [7, 23])
@pytest.mark.parametrize("names", [WORDS, SKUS], ids=["words", "codes"])
@pytest.mark.parametrize("shift", SHIFTS)
def test_cells_in_another_column(saved, shift, names, every, size):
    for seed in SEEDS[:2]:
        baskets = shop(names, size, seed)
        rows = [row if at % every != 1 else SHIFTS[shift](*row) for at, row in enumerate(sales(baskets, 1001, seed))]
        assert_no_false_verdict(saved(as_csv([["id", "store", "item", "n"], *rows])), baskets, names[:2], **LONG)


@pytest.mark.parametrize("shift", ["to the right", "to the left", "key and item"])
def test_cells_in_another_column_when_codes_are_also_keys_and_quantities(saved, shift):
    for seed in SEEDS:
        baskets = shop(CODES, 18, seed)
        rows = sales(baskets, 1, seed)
        rows = [SHIFTS[shift](*row) if row[0] in (10, 16) and row[2] == "1" else row for row in rows]
        assert_no_false_verdict(saved(as_csv([["id", "store", "item", "n"], *rows])), baskets, CODES[:2], **LONG)


@pytest.mark.parametrize("size", [18, 60, 400])
def test_codes_that_are_also_keys_and_quantities_pass(saved, size):
    for seed in SEEDS:
        rows = sales(shop(CODES, size, seed), 1, seed)
        rows += [[key, "S0", "", 1] for key in range(1, size, 3)] * (seed % 2)  # A fee has no item.
        path = saved(as_csv([["id", "store", "item", "n"], *rows]))
        assert unmine.verify(path, ["1, 2", "3, 12"], min_count=2, allow_absent=True, **LONG).exposed


def in_threes(items, end="", start=""):
    return f"{end}\n{start}".join(",".join(items[at : at + 3]) for at in range(0, len(items), 3))


WRAPS = {
    "a comma": lambda items: in_threes(items, end=","),
    "a backslash": lambda items: in_threes(items, end=", \\"),
    "an indent": lambda items: in_threes(items, start="  "),
    "a leading comma": lambda items: in_threes(items, start=","),
    "a width": lambda items: textwrap.fill(", ".join(item.replace(" ", "_") for item in items), 16),
    "no mark": in_threes,
}


@each_vocabulary
@pytest.mark.parametrize("form", WRAPS)
def test_baskets_that_are_wrapped_over_lines(saved, form, names):
    for seed in SEEDS[:4]:
        baskets = shop(names, 18, seed)
        if form == "no mark":  # It shows only if most full lines go on.
            baskets = [list(dict.fromkeys(one + other)) for one, other in pairwise(shop(names, 200, seed))][::2]
        assert_no_false_verdict(saved("\n".join(map(WRAPS[form], baskets)) + "\n"), baskets, names[:2], **PLAIN)


@pytest.mark.parametrize("order", ["by key", "by item", "shuffled"])
@pytest.mark.parametrize("first_key", [1, 1001])
@pytest.mark.parametrize("width", [2, 3])
def test_a_long_file_of_numbers_that_is_said_to_hold_baskets(saved, order, first_key, width):
    for seed in SEEDS[:4]:
        baskets = shop(CODES, 18 + 60 * (seed % 2), seed)
        rows = [[key, item, quantity][:width] for key, _, item, quantity in sales(baskets, first_key, seed)]
        rng = random.Random(seed)
        rows.sort(key={"by key": lambda _: 0, "by item": lambda row: row[1]}.get(order, lambda _, r=rng: r.random()))
        assert_no_false_verdict(saved(as_csv(rows)), baskets, CODES[:2], layout="baskets")


@each_vocabulary
@pytest.mark.parametrize("size", [18, 300])
@pytest.mark.parametrize("form", ["plain", "padded", "ended", "sorted triples"])
def test_whole_baskets_pass(saved, form, size, names):
    for seed in SEEDS:
        baskets = shop(names, size, seed)
        rows = {
            "padded": [[*basket, "", "", "", ""][:5] for basket in baskets],
            "ended": [[*basket, ""] for basket in baskets],
            "sorted triples": sorted(sorted(basket[:3], key=names.index) for basket in baskets * 2 if len(basket) > 2),
        }.get(form, baskets)
        unmine.read(saved(as_csv(rows)), **PLAIN).check_releasable([names[:2]])


@pytest.mark.parametrize("header", ["tea,jam,oil,tags", "Export\ntea,jam,oil,a|b"])
def test_a_mark_in_a_table_s_cells_is_not_its_separator(saved, header):
    data = unmine.read(saved(f"{header}\n1,1,0,a|b\n0,1,1,b|c|d\n1,0,1,a|c\n1,1,1,d|e\n"))
    assert (data.options.separator, next(map(sorted, data))) == (",", ["jam", "tea"])


@pytest.mark.parametrize("first", ["#10,tea", "#10", "#10,ham", "#new,tea"])
def test_an_item_that_starts_with_a_hash_is_no_comment(saved, first):
    assert len(unmine.read(saved(f"{first}\ntea,jam\ntea,oil\nfigs,jam\njam,oil\n"), layout="baskets")) == 5


BASKETS = [["tea", "jam"], ["tea", "jam", "oil"], ["oil", "figs"]] * 5
LINES = [[key, item] for key, basket in enumerate(BASKETS) for item in basket]
FILES = {
    "baskets": (as_csv(BASKETS), PLAIN),
    "spaces": (as_csv(BASKETS).replace(",", " "), {}),
    "keyed": (as_csv([f"T{key}", *basket] for key, basket in enumerate(BASKETS)), PLAIN | {"basket": 1}),
    "long": (as_csv([["id", "item"], *LINES]), LONG),
    "headerless": (as_csv(LINES), {"basket": 1, "item": 2, "header": False}),
    "onehot": ("tea,jam,oil\n" + "1,1,0\n1,1,1\n0,0,1\n" * 5, {}),
}


@pytest.mark.parametrize("layout", FILES)
def test_no_release_keeps_a_comment_that_counts_the_original(saved, tmp_path, layout):
    content, options = FILES[layout]
    lines = content.splitlines()

    def release(comment, place):
        path = saved("\n".join([*lines[:place], comment, *lines[place:], ""]))
        result = unmine.hide(path, ["tea, jam"], min_count=9, method="max-min-1", **options)
        result.write(tmp_path / "release.csv", force=True)
        return (tmp_path / "release.csv").read_text()

    assert "baskets" not in release("# 15 baskets", 0)
    for comment in ("# 15 baskets", "#15 baskets", "% n 99", "// 15 baskets", "# baskets 15, lines 35", "@COUNT=15"):
        for place in (0, 6, len(lines)):
            with suppress(InputError):
                assert comment not in release(comment, place)
