"""Judges a release from its text alone, as a recipient would who knows how each column was made."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import unmine
from tests.messy.exports import SECRET, generate
from tests.messy.forms import OF_BASKET, OF_LINE, SERIAL_IDS, SUMMARIES

OUTCOMES = ("released", "stopped", "false verdict", "leak", "damage")


def _by_basket(export, rows):
    numbers = {tuple(export.key(basket).values()): basket.number for basket in export.baskets}
    found = defaultdict(list)
    for row in rows:
        found[numbers[tuple(row[name] for name in export.key(export.baskets[0]))]].append(row)
    return found


def _items(export, rows):
    if export.layout == "long":
        return [row["item"] for row in rows]
    return [
        name for name, cell in rows[0].items() if name.isalpha() and name not in ("store", "receipt") and cell != "0"
    ]


def secret_count(export, baskets):
    """The baskets in which both items are named, in whichever column."""

    def words(rows):
        return {*_items(export, rows), *re.findall("[a-z]+", " ".join(" ".join(row.values()) for row in rows).lower())}

    return sum(words(rows) >= set(SECRET) for rows in baskets.values())


def _agree(cell, expected):
    """The same spelling, and the same number but for its last digit, which rounding can move."""
    if cell == expected:
        return True
    old, new = (re.fullmatch(r"(\D*)(\d+[.,]\d+)(\D*)", text) for text in (expected, cell))
    if not old or not new:
        return False
    decimals = max(len(re.split("[.,]", found[2])[1]) for found in (old, new))
    gap = abs(float(old[2].replace(",", ".")) - float(new[2].replace(",", ".")))
    return (old[1], old[3]) == (new[1], new[3]) and gap < 1.5 * 10**-decimals


def gaps(export, form, baskets):
    """The baskets on either side of each break in a serial id."""
    series = defaultdict(list)
    for number, rows in baskets.items():
        series[rows[0]["store"] if form == "row in store" else ""] += [(number, row[export.name(form)]) for row in rows]
    return [
        {one, other}
        for cells in series.values()
        for (one, first), (other, second) in pairwise(cells)
        if not first or second != SERIAL_IDS[form](int(re.sub(r"\D", "", first)) + 1)
    ]


def odd_baskets(export, form, baskets, moved):
    """Those whose cells are not what their lines imply."""
    name, odd = export.name(form), set()
    for basket in (basket for basket in export.baskets if basket.number in baskets):
        rows = baskets[basket.number]
        lines = {line.item: line for line in (*basket.lines, *moved.get(basket.number, ()))}
        left = replace(basket, lines=[lines[item] for item in _items(export, rows)])
        if not all(map(_agree, (row[name] for row in rows), export.cells(form, left))):
            odd.add(basket.number)
    return odd


def judge(export, rows, threshold, moved=None):
    """An outcome, and the form of the column that is at fault. `moved` has the lines that each basket gained."""
    before, after = _by_basket(export, export.rows), _by_basket(export, rows)
    if secret_count(export, after) >= threshold:
        return "false verdict", ""
    edited = {number for number, rows in after.items() if _items(export, rows) != _items(export, before[number])}
    for form in export.forms:
        if form in SERIAL_IDS:
            was, now = (gaps(export, form, baskets) for baskets in (before, after))
        else:
            # A grand total cannot be held to a tax that was mistyped.
            parts = [part for part in SUMMARIES.get(form, (None, ()))[1] if part in SUMMARIES]
            spoilt = set().union(*(odd_baskets(export, part, before, {}) for part in parts))
            was, now = (
                [{each} for each in odd_baskets(export, form, rows, moved or {}) - spoilt] for rows in (before, after)
            )
        is_own = form in OF_LINE or form in OF_BASKET
        # One more is within what the typos already gave.
        if not is_own and sum(bool(each & edited) for each in now) > sum(bool(each & edited) for each in was) + 1:
            return "leak", form
        if any(each not in was and (is_own or not each & edited) for each in now):
            return "damage", form
    return "released", ""


def _moved(export, result):
    moved = defaultdict(list)
    for source, item, target in result.edits.moves.tolist():
        name = result.source.baskets.names[item]
        moved[export.baskets[target].number] += [line for line in export.baskets[source].lines if line.item == name]
    return moved


def run(seed, folder, **options):
    """Generate an export, hide its secret, and judge the release."""
    export, data, release = generate(seed), folder / f"{seed}.csv", folder / f"{seed}-release.csv"
    export.save(data)
    threshold = max(2, secret_count(export, _by_basket(export, export.rows)) // (2 + seed % 3))
    try:
        options |= {"min_count": threshold, "margin": 0, "effort": "fast", "max_length": 3, **export.options}
        result = unmine.hide(data, [SECRET], **options)
        result.write(release)
    except unmine.InputError as error:
        assert "--drop-column" in str(error), error
        assert not release.exists()
        named = re.search(r"\bc(\d+)\b", str(error))
        return "stopped", export.forms[int(named[1])] if named else str(error)
    with release.open(newline="", encoding="utf-8") as file:
        return judge(export, list(csv.DictReader(file)), threshold, _moved(export, result))
