"""The private list of changes."""

import csv
from collections.abc import Iterator
from pathlib import Path

from unmine.io.dataset import Dataset
from unmine.model.edits import Edits
from unmine.runtime.escaping import inert_cell

_COLUMNS = ("change", "basket", "key", "item", "label", "to basket", "to key")


def write_edit_list(source: Dataset, edits: Edits, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        columns = _COLUMNS if len(edits.moves) else _COLUMNS[:-2]
        rows = ((*row, "", "")[: len(columns)] for row in _changes(source, edits))
        csv.writer(file).writerows([columns, *(map(inert_cell, row) for row in rows)])


def _basket(place: int, key: str) -> tuple[str, str]:
    return str(place + 1), key


def _changes(source: Dataset, edits: Edits) -> Iterator[tuple[str, ...]]:
    """Baskets count from 1. A new basket has the number of the one that it goes before."""
    names, changed = source.baskets.names, source.changed_baskets(edits)
    cells: list[tuple[int, str, int, tuple[str, ...]]] = [
        *((row, "removed", item, ()) for row, item in edits.deleted.tolist()),
        *((row, "moved", item, _basket(*changed[target])) for row, item, target in edits.moves.tolist()),
        *((row, "added", item, ()) for row, item in edits.invented.tolist()),
    ]
    for row, change, item, target in sorted(cells, key=lambda cell: changed[cell[0]]):
        yield change, *_basket(*changed[row]), names[item], source.labels.get(names[item], ""), *target
    for count, (place, items) in enumerate(zip(edits.new_places.tolist(), edits.new_rows, strict=True), 1):
        for item in items.tolist():
            yield f"new basket {count}", str(place + 1), "", names[item], source.labels.get(names[item], "")
    for key, name in source.withheld_items(edits):
        yield "removed, not mined", "", key, name, source.labels.get(name, "")
