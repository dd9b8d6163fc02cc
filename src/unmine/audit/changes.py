"""How much of the data changed."""

from dataclasses import dataclass

import numpy as np

from unmine.model.arrays import Ints, Words
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.remote import RemoteBaskets
from unmine.runtime.kernels import kernel


@dataclass(frozen=True, eq=False)
class Changes:
    """The edits, summed by item and by row."""

    removed_by_item: Ints
    added_by_item: Ints
    """The items of new rows among them."""
    moved_by_item: Ints
    """These are neither removed nor added."""
    changed_rows: Ints
    """Rows of the original that were edited or dropped."""
    rows_added: int
    rows_dropped: int


def changes_from_edits(original: Baskets, release: Baskets, edits: Edits, inferred: bool = False) -> Changes:
    """Edits that were `inferred` from two files name no moves, so an item's removals and additions are paired off."""
    removed, added, moved, in_new_rows = (
        np.bincount(items, minlength=len(original.names))
        for items in (edits.removed[:, 1], edits.added[:, 1], edits.moves[:, 1], edits.new_rows.indices)
    )
    if inferred:
        moved = np.minimum(removed, added)
    return Changes(
        removed - moved,
        added - moved + in_new_rows,
        moved,
        edits.changed_rows,
        len(edits.new_rows),
        len(original) + len(edits.new_rows) - len(release),
    )


def changes_between(original: Baskets, release: Baskets) -> Changes:
    """From two files alone: row by row if they line up, and otherwise net figures."""
    if isinstance(original, RemoteBaskets):
        return net_changes(original, release, original.unmatched(release))
    before, after = _row_hashes(original), _row_hashes(release)
    if len(before) == len(after):
        rows = np.flatnonzero(before != after)
        return changes_from_edits(
            original, release, Edits.between(original.cells(rows), release.cells(rows)), inferred=True
        )
    return net_changes(original, release, unmatched(before, after))


def net_changes(original: Baskets, release: Baskets, changed_rows: Ints) -> Changes:
    """From the counts alone, in which a removal and an addition of one item cancel."""
    net, grown = release.item_counts - original.item_counts, len(release) - len(original)
    return Changes((-net).clip(0), net.clip(0), np.zeros_like(net), changed_rows, max(grown, 0), max(-grown, 0))


def unmatched(before: Words, after: Words) -> Ints:
    """The rows that are left when each is paired off with an equal row of the release."""
    order = np.argsort(before, kind="stable")
    ordered, others = before[order], np.sort(after)
    copy = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return np.sort(order[copy >= np.searchsorted(others, ordered, "right") - np.searchsorted(others, ordered)])


def _row_hashes(baskets: Baskets) -> Words:
    hashes = np.zeros(len(baskets), np.uint64)
    salts = np.random.default_rng(0).bit_generator.random_raw(len(baskets.names))
    _hash_rows(baskets.indptr, baskets.indices, salts, hashes)
    return hashes


@kernel
def _hash_rows(indptr: Ints, indices: Ints, salts: Words, hashes: Words) -> None:
    for row in range(len(hashes)):
        for entry in range(indptr[row], indptr[row + 1]):
            hashes[row] += salts[indices[entry]]
