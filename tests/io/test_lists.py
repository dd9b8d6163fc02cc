"""Lists that are spelt in one cell, and JSON lines, are baskets, and come back as they came."""

import csv
import io
import json

import pandas as pd
import pytest

import unmine
from unmine.errors import InputError

BASKETS = [["tea", "jam"], ["jam", "tea", "green oil"], ["jam"], ["green oil", "tea"], ["tea", "jam", "thé"]]
AFTER = [["jam"], ["jam", "green oil"], ["jam"], ["thé", "green oil", "tea"], BASKETS[4]]
EDITS = {"removed": [(0, "tea"), (1, "tea")], "added": [(3, "thé")]}
SPELLINGS = {
    "python": repr,
    "tuple": lambda items: repr(tuple(items)),
    "json": json.dumps,
    "numpy": lambda items: repr(items).replace(",", ""),
    "braces": lambda items: "{" + ",".join(items) + "}",
    "comma": ",".join,
    "comma and space": ", ".join,
}


def table(baskets, spell, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("order", "items"), *enumerate(map(spell, baskets), 1)])
    return text.getvalue()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("style", SPELLINGS)
def test_a_list_in_a_cell_is_written_as_its_own_writer_would(saved, edited, style, quoting):
    before = table(BASKETS, SPELLINGS[style], quoting)
    for options in ({}, {"item": "items"}, {"basket": "order", "item": "items"}):
        assert list(map(set, unmine.read(saved(before), **options))) == list(map(set, BASKETS))
    assert edited(before, **EDITS).decode() == table(AFTER, SPELLINGS[style], quoting)


@pytest.mark.parametrize("mark", ["|", ";"])
def test_a_frame_of_text_lists_comes_back_as_one(mark):
    frame = pd.DataFrame({"items": map(mark.join, BASKETS), "n": [",".join("123"[: len(each)]) for each in BASKETS]})
    release = unmine.hide(frame, ["tea, jam"], min_count=2, item="items", layout="baskets").data
    for old, items, places in zip(BASKETS, release["items"], release["n"], strict=True):
        assert items.split(mark) == [old[int(place) - 1] for place in places.split(",")]
    assert sum("tea" in each and "jam" in each for each in release["items"]) == 1


@pytest.mark.parametrize(
    "cells",
    [["Rome, Italy", "Bath, UK", "Monaco"], ["Lee, Kim", "Kim, Lee", "Kim, Ann"], ["1,5", "5", "5,1"], ["[x]", "[y]"]],
)
def test_addresses_names_and_amounts_are_no_lists(saved, cells):
    with pytest.raises(InputError, match="more than one way"):
        unmine.read(saved(table(cells, str)))


def test_a_list_that_was_cut_short_stops(saved):
    with pytest.raises(InputError, match=r"line 7: items is .* no list"):
        unmine.read(saved(table([*map(repr, BASKETS), "['tea', 'j"], str)))


RECORDS = {
    "objects": lambda key, items: json.dumps({"id": key, "items": items, "size": len(items), "at": {"x": [1.5]}}),
    "compact": lambda key, items: json.dumps({"items": items, "k": f"[{key},"}, separators=",:", ensure_ascii=False),
    "arrays": lambda key, items: json.dumps(items),
}


@pytest.mark.parametrize("style", RECORDS)
def test_json_lines_are_written_as_their_own_writer_would(saved, edited, style):
    before, after = ("\n".join(map(RECORDS[style], range(1, 6), each)) for each in (BASKETS, AFTER))
    assert list(map(set, unmine.read(saved(before)))) == list(map(set, BASKETS))
    assert edited(before, **EDITS, name="data.jsonl").decode() == after


def test_long_json_lines_keep_their_spellings_and_lose_a_dropped_key(edited):
    line = '{{"row": {}, "who": "x", "id": {}, "item": "{}", "price": 1.10}}\r\n'.format
    before = line(1, 7, "tea") + line(2, 7, "jam") + line(3, 8, "tea") + line(4, 8, "oil")
    after = edited(before, [(0, "tea")], basket="id", item="item", drop_column="who").decode()
    assert after == (line(1, 7, "jam") + line(2, 8, "tea") + line(3, 8, "oil")).replace('"who": "x", ', "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"items": ["tea"', "line 2 cannot be read as JSON"),
        ('{"items": [], "items": ["tea"]}', "a key is repeated"),
        ('{"items": "tea,jam"}', "line 2: items is no list"),
        ("7", "an object on each line"),
    ],
)
def test_bad_json_lines_stop(saved, line, cause):
    with pytest.raises(InputError, match=cause):
        unmine.read(saved('{"items": ["tea", "jam"]}\n' + line))
