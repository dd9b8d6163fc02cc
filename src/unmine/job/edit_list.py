"""The private list of changes."""

import csv
from collections.abc import Iterator
from pathlib import Path

from unmine.io.dataset import Dataset
from unmine.model.edits import Edits
from unmine.runtime.escaping import inert_cell

_COLUMNS = ("change", "basket", "key", "item", "label")


def write_edit_list(source: Dataset, edits: Edits, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([_COLUMNS, *(map(inert_cell, row) for row in _changes(source, edits))])


def _changes(source: Dataset, edits: Edits) -> Iterator[tuple[str, ...]]:
    """Baskets count from 1. A new basket has the number of the one that it goes before."""
    names, changed = source.baskets.names, source.changed_baskets(edits)
    cells = [(changed[row], "removed", item) for row, item in edits.removed.tolist()]
    cells += [(changed[row], "added", item) for row, item in edits.added.tolist()]
    for (row, key), change, item in sorted(cells, key=lambda cell: cell[0]):
        yield change, str(row + 1), key, names[item], source.labels.get(names[item], "")
    for count, (place, items) in enumerate(zip(edits.new_places.tolist(), edits.new_rows, strict=True), 1):
        for item in items.tolist():
            yield f"new basket {count}", str(place + 1), "", names[item], source.labels.get(names[item], "")
    for key, name in source.withheld_items(edits):
        yield "removed, not mined", "", key, name, source.labels.get(name, "")
