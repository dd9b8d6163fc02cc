"""The private list of changes."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from unmine.io.dataset import Dataset
from unmine.model.arrays import Floats, Ints, pair_keys
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.runtime.escaping import inert_cell

_COLUMNS = ("change", "basket", "key", "item", "label", "to basket", "to key")


def write_edit_list(source: Dataset, lines: Lines, edits: Edits, path: Path) -> None:
    if lines.times is not None:
        _write_steps(source, lines, edits, path)
        return
    columns, worth = _COLUMNS if len(edits.moves) else _COLUMNS[:-2], _worth(lines, edits)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *worth])
        for key, row in _changes(source, edits):
            texts = map(inert_cell, (*row, "", "")[: len(columns)])
            writer.writerow([*texts, *(each.get(key, "") for each in worth.values())])


def _write_steps(source: Dataset, lines: Lines, edits: Edits, path: Path) -> None:
    """Write a row for each edited event. Steps count from 1, in the original and, for a move, in the release."""
    (removed, moved), times, rows = lines.fates(edits), lines.times, lines.mined_rows
    assert times is not None
    edited, changed = np.flatnonzero((removed | moved) & (rows >= 0)), source.changed_baskets(edits)
    rows, times, items = rows[edited], times[edited], lines.items.indices[edited]
    release, new_rows = lines.edited(edits).sequences, lines.keys_after(edits)[1][rows]
    old = lines.sequences.steps[lines.sequences.find(rows, times, items)] + 1
    new = release.steps[release.find(new_rows, edits.steps.shifted(rows, times), items)] + 1
    figures = {} if lines.values is None else {"units": lines.values.units, "value": lines.values.amounts}
    worth = {name: each for name, each in figures.items() if each is not None}
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*_COLUMNS[:-2], "step", "to step", *worth])
        for place, line in enumerate(edited.tolist()):
            name, change = lines.names[items[place]], "moved" if moved[line] else "removed"
            texts = map(inert_cell, (change, *_basket(*changed[rows[place]]), *_named(source, name)))
            amounts = ("" if np.isnan(each[line]) else f"{each[line]:.12g}" for each in worth.values())
            writer.writerow([*texts, old[place], new[place] if moved[line] else "", *amounts])
        for key, name in source.withheld_items(edits):
            writer.writerow(map(inert_cell, ("removed, not mined", "", key, *_named(source, name))))


def _worth(lines: Lines, edits: Edits) -> dict[str, dict[int | None, str]]:
    """The units and value of what is removed or moved: by basket and item, or by `~id` of a left-out line."""
    if lines.values is None:
        return {}
    edited = np.flatnonzero(np.logical_or(*lines.fates(edits)))
    keys, values = pair_keys(lines.keys_of(edited), lines.items.indices[edited]), lines.values.take(edited)
    if lines.left_out is not None:
        keys = np.where(lines.left_out[edited] < 0, keys, ~lines.left_out[edited])
    figures = {"units": values.units, "value": values.amounts}
    return {name: _sums(keys, each) for name, each in figures.items() if each is not None}


def _sums(keys: Ints, amounts: Floats) -> dict[int | None, str]:
    known = ~np.isnan(amounts)
    found, places = np.unique(keys[known], return_inverse=True)
    return dict(zip(found.tolist(), map("{:.12g}".format, np.bincount(places, amounts[known])), strict=True))


def _named(source: Dataset, name: str) -> tuple[str, str]:
    """An item's name and its label."""
    return name, source.labels.get(name, "")


def _basket(place: int, key: str) -> tuple[str, str]:
    return str(place + 1), key


def _changes(source: Dataset, edits: Edits) -> Iterator[tuple[int | None, tuple[str, ...]]]:
    """Each row of the list, after its key in `_worth`. Baskets count from 1. A new one has the next one's number."""
    names, changed = source.baskets.names, source.changed_baskets(edits)
    cells: list[tuple[int, str, int, tuple[str, ...]]] = [
        *((row, "removed", item, ()) for row, item in edits.deleted.tolist()),
        *((row, "moved", item, _basket(*changed[target])) for row, item, target in edits.moves.tolist()),
        *((row, "added", item, ()) for row, item in edits.invented.tolist()),
    ]
    for row, change, item, target in sorted(cells, key=lambda cell: changed[cell[0]]):
        yield row << 32 | item, (change, *_basket(*changed[row]), *_named(source, names[item]), *target)
    keys = source.keys() if len(edits.unknown) else None
    for row, item in edits.unknown.tolist():
        yield None, ("blocked", *_basket(row, keys[row] if keys else ""), *_named(source, names[item]))
    for count, (place, items) in enumerate(zip(edits.new_places.tolist(), edits.new_rows, strict=True), 1):
        for item in items.tolist():
            yield None, (f"new basket {count}", *_basket(place, ""), *_named(source, names[item]))
    for line, (key, name) in zip(edits.withheld.tolist(), source.withheld_items(edits), strict=True):
        yield ~line, ("removed, not mined", "", key, *_named(source, name))
