"""Where the raw cells hold a secret's items and the reader saw none, the job stops. Ordinary files do not."""

import csv
import io
import json
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

import unmine
from unmine.errors import InputError
from unmine.io.second_count.cells import RowReading, TextColumn
from unmine.io.second_count.count import SecondCount, Sighting
from unmine.io.second_count.stakes import Stakes
from unmine.model.baskets import Baskets

LONG = {"basket": "id", "item": "item"}
PLAIN = {"layout": "baskets", "header": False}
WORDS = ["tea", "jam", "oil", "salt", "soap", "corn", "figs", "rice", "oat milk", "green tea", "eggs", "ham"]
CODES = [str(code) for code in range(1, 13)]
each_vocabulary = pytest.mark.parametrize("names", [WORDS, CODES], ids=["words", "codes"])
each_size = pytest.mark.parametrize("size", [24, 400])


def shop(names, size, seed=0):
    """A third of the baskets have the first two items."""
    rng = random.Random(seed)
    baskets = [{*rng.sample(names, rng.randint(1, 3)), *names[: 2 * (row % 3 == 0)]} for row in range(size)]
    return [rng.sample(sorted(basket), len(basket)) for basket in baskets]


def as_csv(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def long_rows(baskets, **columns):
    lines = [(row, basket, place) for row, basket in enumerate(baskets) for place in range(len(basket))]
    cells = ([row + 1, basket[at], *(each(row, basket, at) for each in columns.values())] for row, basket, at in lines)
    return [["id", "item", *columns], *cells]


def check(data, secret, as_is=True, **options):
    unmine.read(data, **options).check_releasable([tuple(secret)], as_is)


JOINED = {
    "an id and a space": lambda row, items: [f"T{row} {items[0]}", *items[1:]],
    "an id and a colon": lambda row, items: [f"{row + 500}: {items[0]}", *items[1:]],
    "an id and a dash": lambda row, items: [f"T{row}-{items[0]}", *items[1:]],
    "a name": lambda row, items: [f"{['Ann', 'Bo', 'Cy', 'Di', 'Ed'][row % 5]} {items[0]}", *items[1:]],
    "a date at the end": lambda row, items: [*items[:-1], f"{items[-1]}\t2024-03-{row % 14 + 14}"],
    "a full stop": lambda row, items: [*items[:-1], f"{items[-1]}."],
    "some quantities": lambda row, items: [f"{item} x2" if row == 3 else item for item in items],
    "quantities in front": lambda row, items: [f"2x {item}" if row == 3 else item for item in items],
    "brackets": lambda row, items: json.dumps(items).replace('"', "'").split(", ") if row % 2 else items,
    "one line with semicolons": lambda row, items: [";".join(items).upper()] if row == 6 else items,
    "one line with spaces": lambda row, items: [" ".join(items)] if row == 6 else items,
    "one pipe": lambda row, items: ["|".join(items[:2]), *items[2:]] if row == 6 else items,
    "lists in words": lambda row, items: [" and ".join(items)],
    "lists beside an id": lambda row, items: [f"r{row}x", " ".join(items)],
    "some counts in front": lambda row, items: [f"20 {item}" if row % 2 else item for item in items],
    "some prices": lambda row, items: [f"{item}@1.50" if row % 2 else item for item in items],
    "a star": lambda row, items: [f"{item}*3" if row == 3 else item for item in items],
    "a last and": lambda row, items: [*items[:-2], " and ".join(items[-2:])],
    "arrows": lambda row, items: [" -> ".join(items)],
}


@each_size
@each_vocabulary
@pytest.mark.parametrize("form", JOINED)
def test_an_item_joined_to_something_stops_the_job(form, names, size):
    rows = [JOINED[form](row, items) for row, items in enumerate(shop(names, size))]
    with pytest.raises(InputError, match="was read as one item"):
        check(rows, names[:2])
    check(rows, names[:2], as_read=True)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("tea,jam\ntea;jam\ntea,jam\noil\n", {}),
        ("{tea,jam}\n{oil,tea,jam}\n{oil}\n", {}),
        ("1,tea|jam|oil\n2,tea|jam\n3,jam|tea\n", {"separator": "|"}),
        ("tea;jam;oil,1\ntea;jam,2\njam;tea,3\n", {}),
        ("T1: tea, jam, oil\nT2: tea, jam\nT3: jam, tea\n", {}),
        ("T1 tea,jam,oil\nT2 tea,jam\nT3 jam,tea\n", {}),
        ("id\titem\n1\ttea jam\n2\ttea\n2\tjam\n3\tjam\n3\ttea\n", LONG),
        ("id,item\n1,tea + jam\n2,tea\n3,jam\n", LONG),
        ("tea/jam\ntea\njam\n", {}),
        ("tea,jam,tea;jam\n1,0,0\n0,1,0\n0,0,1\n", {}),
        ("tea,jam\ntea,oil\njam,oil\n", {"layout": "baskets", "header": True}),
        ("tea,jam\ntea,oil\njam,oil\noil,tea\n", {"layout": "baskets", "basket": 1}),
    ],
)
def test_neither_command_gives_a_verdict_on_a_misread_file(saved, content, options):
    for command in (unmine.hide, unmine.verify):
        with pytest.raises(InputError, match=r"one item|for a header|not mined"):
            command(saved(content), ["tea, jam"], min_count=3, **options)


def test_mining_is_checked_by_its_commonest_items(saved):
    path = saved("tea,jam\ntea;jam\ntea,jam\noil\n")
    with pytest.raises(InputError, match=r"'tea.jam' was read as one item"):
        unmine.mine(path, min_count=2)
    assert len(unmine.mine(path, min_count=2, as_read=True, separator="comma").itemsets) == 3


REPEATS = {
    "a list": lambda row, items, at: ", ".join(items),
    "a list on the first line": lambda row, items, at: "" if at else " ".join(items),
    "the other lines": lambda row, items, at: "/".join(items[:at] + items[at + 1 :]),
    "the cart so far": lambda row, items, at: " ".join(items[: at + 1]),
    "the first item": lambda row, items, at: items[0],
    "the next item": lambda row, items, at: [*items, ""][at + 1],
    "a sentence": lambda row, items, at: f"The customer took {' and then '.join(items).upper()} home that day",
    "json": lambda row, items, at: json.dumps([{"name": item, "gift": False} for item in items]),
}


@pytest.mark.parametrize(("names", "size"), [(WORDS, 24), (CODES, 24), (CODES, 400)], ids=["words", "codes", "many"])
@pytest.mark.parametrize("form", REPEATS)
def test_a_column_that_repeats_items_stops_the_job_before_and_after_edits(saved, form, names, size):
    header, *rows = long_rows(shop(names, size), extra=REPEATS[form])
    edited = [row for row in rows if row[1] != names[row[0] % 2] or row[0] % 4 == 1]
    is_mended = form in ("the first item", "the next item")  # These are edited with the lines.
    for each in [edited] if is_mended else [rows, edited]:
        path = saved(as_csv([header, *each]))
        with pytest.raises(InputError, match=r"column extra is not mined.*--drop-column extra"):
            check(path, names[:2], **LONG)
        check(path, names[:2], drop_column="extra", **LONG)
        check(path, names[:2], carry="extra", **LONG)


def test_a_neighbour_s_item_is_edited_too_and_stops_only_a_release_that_kept_it(saved, tmp_path):
    header, *rows = long_rows(shop(WORDS, 60), referrer=lambda row, items, at: ["home", *items][at])
    unmine.hide(saved(as_csv([header, *rows])), ["tea, jam"], min_count=9, effort="fast", **LONG).write(
        release := tmp_path / "release.csv"
    )
    assert unmine.verify(release, ["tea, jam"], min_count=9, **LONG).hidden
    stale = saved(as_csv([header, *(row for row in rows if row[1] != "tea" or row[0] < 9)]))
    with pytest.raises(InputError, match=r"column referrer.*hide again"):
        unmine.verify(stale, ["tea, jam"], min_count=9, **LONG)


def test_a_column_that_lists_the_basket_by_the_names_of_its_codes(saved):
    name = dict(zip(CODES, WORDS, strict=True))
    columns = {"all": lambda row, items, at: " & ".join(map(name.get, items)), "name": lambda _, it, at: name[it[at]]}
    path = saved(as_csv(long_rows(shop(CODES, 60), **columns)))
    for options in ({}, {"label": "name"}):
        with pytest.raises(InputError, match="column all"):
            check(path, CODES[:2], **LONG, **options)


def test_a_remark_after_some_lines():
    rows = [[*items[:-1], items[-1] + " # checked" * (row % 2)] for row, items in enumerate(shop(WORDS, 200))]
    with pytest.raises(InputError, match="# checked' was read as one item"):
        check(rows, WORDS[:2])


def test_a_line_whose_cells_have_shifted(saved):
    with pytest.raises(InputError, match="column n is not mined"):
        check(saved("id,item,n\n1,tea,1\n1,jam,2\n2,oil,1\n2,tea,3\n3,,tea\n3,,jam\n"), WORDS[:2], **LONG)


def test_a_second_column_of_items(saved):
    path = saved(as_csv(long_rows(shop(WORDS, 40), gift=lambda row, items, at: WORDS[row % 12])))
    with pytest.raises(InputError, match="column gift"):
        check(path, WORDS[:2], **LONG)


@pytest.mark.parametrize("container", ["pandas", "polars", "parquet", "xlsx", "arff", "onehot", "lists"])
def test_every_container_is_counted_twice(tmp_path, container):
    baskets = shop(WORDS[:8], 30)
    header, *rows = long_rows(baskets, extra=REPEATS["a list"])
    frame, path, options = pd.DataFrame(rows, columns=header), tmp_path / f"data.{container}", LONG
    data = {"pandas": frame, "polars": pl.DataFrame(rows, header, orient="row")}.get(container, path)
    if container == "parquet":
        frame.to_parquet(path)
    elif container == "xlsx":
        frame.to_excel(path, index=False)
    elif container == "arff":
        head = "@relation r\n" + "".join(f"@attribute {name} string\n" for name in header)
        path.write_text(head + "@data\n" + "".join(f"{key},{item},'{extra}'\n" for key, item, extra in rows))
    elif container == "onehot":
        flags = {name: [name in basket for basket in baskets] for name in WORDS[:8]}
        data, options = pl.DataFrame(flags | {"extra": list(map(" ".join, baskets))}), {"layout": "onehot"}
    elif container == "lists":
        data, options = pl.DataFrame({"item": baskets, "extra": baskets}), {"item": "item"}
        data = data.with_columns(pl.col("extra").list.unique().list.head(2))
    with pytest.raises(InputError, match="column extra"):
        unmine.verify(data, ["tea, jam"], min_count=30, **options)
    assert unmine.hide(data, ["tea, jam"], min_count=9, effort="fast", drop_column="extra", **options).audit.hidden


CATALOGUES = {
    "kinds": ["tea", "jam", "green tea", "iced tea", "tea towel", "strawberry jam", "jam jar", "bread", "mint tea"],
    "compounds": ["chocolate", "milk", "chocolate milk", "milk chocolate", "banana", "bread", "banana bread", "cake"],
    "gifts": ["tea", "jam", "tea and jam gift set", "Tea & Jam Hamper (large)", "oil", "salt", "figs"],
    "sizes": ["tea", "jam", "tea 250g", "tea, loose", "jam - apricot / large", "jam (organic)", "oil", "salt"],
    "twins": [*WORDS[:8], *(f"organic {name}" for name in WORDS[:8])],
    "models": ["iPhone", "case", "iPhone 12", "iPhone 13", "iPhone 14", "iPhone case", "cable", "charger"],
    "pages": ["/help", "/cancel", "/help/cancel", "/help/12", "/help/13", "/", "/pricing", "/blog/2021/help"],
    "diagnoses": ["E11", "I10", "E11.9", "E11.65", "I10.1", "J45", "J45.9", "Z00"],
    "languages": ["C", "R", "C++", "C#", "Objective-C", "Go", "R Markdown"],
    "numbers": CODES,
}


@pytest.mark.parametrize("names", CATALOGUES.values(), ids=CATALOGUES)
def test_ordinary_files_pass(saved, names):
    for seed, size in enumerate([12, 12, 40, 40, 600]):
        rng, baskets = random.Random(seed), shop(names, size, seed)
        baskets += [[name, names[-1]] for name in names[:-1]]  # A name that is only ever alone may be a list.
        columns = {
            "quantity": lambda *_, rng=rng: rng.choice([1, 1, 1, 2, 2, 3, 6, 12]),
            "price": lambda row, items, at: f"{names.index(items[at]) % 3 + 1},{names.index(items[at]) % 2 + 1}",
            "line": lambda row, items, at: at + 1,
            "size": lambda row, items, at: len(items),
            "customer": lambda row, items, at: row % 7,
            "time": lambda row, items, at: f"2024-1-{row % 28 + 1} {row % 12}:{row % 3 + 1}",
            "store": lambda row, items, at: "ABC"[row % 3],
            "about": lambda row, items, at: f"Fine {items[at]}, goes well with {names[0]} or {names[1]}",
            "category": lambda row, items, at: names[names.index(items[at]) % 2],
            "variant": lambda row, items, at: f"{items[at]} for {names[0]} lovers, batch {row % 4}",
            "note": lambda row, items, at: f"asked if we sell {names[1]} abroad" if row % 11 == 5 else "",
        }
        check(saved(as_csv(long_rows(baskets, **columns))), names[:2], **LONG)


@pytest.mark.parametrize(
    ("content", "options", "sign"),
    [
        ("".join(f"C,{n},{n}\nV,8,1\n" + "V,9,1\n" * (n % 2) for n in (1, 2, 3)), PLAIN, "'C, 1, 1' seems to open"),
        ("Order 1\n8\n9\nOrder 2\n8\nOrder 3\n9\n8\n", {"separator": ","} | PLAIN, "'Order 1' seems to open"),
        ("8\n9\n\n8\n\n9\n8\n7\n", {}, "an empty row seems to open"),
        ("1 8\n1 9\n2 8\n3 9\n3 8\n3 7\n", PLAIN, "--basket 1 --item"),
        ("8,T1,T2,T3\n9,T1,T2\n7,T2,T3,T4\n6,T1,T4\n", PLAIN, "list the baskets that hold one item"),
        ("7,5\n7,6\n8,9\n8,8\n9,6\n9,5\n10,8\n10,9\n", PLAIN, "key of a long file"),
        ("8,ann\n9,bo\n7,cy\n9,ann\n8,cy\n8,bo\n", PLAIN, "key of a long file"),
    ],
)
def test_baskets_that_take_up_several_rows(saved, content, options, sign):
    with pytest.raises(InputError, match=sign):
        unmine.verify(saved(content), ["8, 9"], min_count=2, **options)
    assert unmine.verify(saved(content), ["8, 9"], min_count=2, as_read=True, **options).hidden


@pytest.mark.parametrize("rows", [[["tea"], ["jam"]] * 5, [["tea", "oil"], ["jam", "oil"], ["figs", "salt"]] * 5])
def test_a_release_in_which_the_items_never_meet_is_hidden(saved, rows):
    assert unmine.verify(saved(as_csv(rows)), ["tea, jam"], min_count=1, **PLAIN).hidden


def test_a_sighting_that_completes_no_secret_is_passed_over():
    check([["tea", "jam"], ["tea;oil", "salt"], ["oil"]], ["tea", "jam"])


def test_the_core_needs_only_plain_columns():
    counter = SecondCount(Stakes(Baskets.from_lists([["tea"], ["oil"]]), [("tea", "jam")]), {})
    rows = RowReading(np.array([0, 1]), np.array([-1, -1]))
    assert counter.in_names() is None
    assert counter.in_column(TextColumn(np.array([1, 0]), ["oil", "Jam; Tea"]), rows) == Sighting("jam", "Jam; Tea")
