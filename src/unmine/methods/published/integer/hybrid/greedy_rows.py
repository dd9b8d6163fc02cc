"""Building new rows greedily, item by item: towards the wanted itemsets, and away from those that must stay rare."""

from typing import NamedTuple

import numpy as np

from unmine.methods.published.integer.hybrid.extension import CountBounds, Extension
from unmine.model.arrays import Floats, Ints, Sets, distinct
from unmine.runtime.kernels import helper, int64, kernel

_ROOM = 24
"""Items that a row may have beyond the longest wanted itemset."""
_SEEDS_A_ROW = 16
"""The most wanted itemsets that are put into one row outright, before it is grown item by item."""
_MOST_SHAPES = 200_000
"""The most distinct rows in a packing, which bounds its memory."""
_SHAPES_A_SEED = 4
"""A row is copied for at least 1 in so many of the rows that its seed lacks, to keep the shapes few."""
_ITEMS, _HELD, _WORK = range(3)
"""Places in `_NewRow.used`."""


class _NewRow(NamedTuple):
    """One row under construction. Between rows it is empty."""

    indptr: Ints
    members: Ints
    """The items of each itemset."""
    item_ptr: Ints
    itemsets: Ints
    """The itemsets of each item."""
    weight: Floats
    """What holding each itemset is worth: -inf forbids it."""
    missing: Ints
    """For each itemset, how many of its items the row lacks."""
    gain: Floats
    """For each item, the weight that it would complete, and part of the positive weight that it would approach."""
    items: Ints
    held: Ints
    """The itemsets that the row holds."""
    used: Ints
    """The number of items, the number of held itemsets, and the work done."""


class _FinishedRows(NamedTuple):
    lengths: Ints
    items: Ints
    """The items of each row, padded to one width."""
    figures: Floats
    """Each row's copies, or its worth."""


def pack_rows(count_bounds: CountBounds, worth: Floats, work: int) -> Extension:
    """Meet the lower bounds greedily, and break no upper bound. This may take fewer rows than are allowed.

    Itemsets with the most `worth` for each row that they need come first. `work` limits the array entries visited.
    """
    left, wanted = count_bounds.amounts.copy(), count_bounds.wanted
    weight = np.where(left > 0, 0, -np.inf)
    weight[:wanted] = np.where(left[:wanted] > 0, worth / np.maximum(left[:wanted], 1), 0)
    items = distinct(count_bounds.itemsets.indices)
    row = _empty_row(count_bounds.itemsets, items, weight, int(count_bounds.itemsets.lengths[:wanted].max(initial=0)))
    out = _output(min(count_bounds.rows, _MOST_SHAPES), row)
    size = _pack(row, np.argsort(-weight[:wanted], kind="stable"), left, count_bounds.rows, work, out)
    return Extension(_shapes(out, items, size), out.figures[:size].astype(np.int64))


def price_rows(itemsets: Sets, weight: Floats, seeds: Sets) -> tuple[Sets, Floats]:
    """The pricing step of column generation: from each seed, a row with much `weight` in few items, and its gain."""
    items = distinct(np.concatenate([itemsets.indices, seeds.indices]))
    row = _empty_row(itemsets, items, weight, int(itemsets.lengths[weight > 0].max(initial=0)))
    out = _output(len(seeds), row)
    _price(row, seeds.indptr, np.searchsorted(items, seeds.indices).astype(np.int32), out)
    return _shapes(out, items, len(seeds)), out.figures


def _empty_row(itemsets: Sets, items: Ints, weight: Floats, longest: int) -> _NewRow:
    """The kernels know an item by its place in `items`, so that they scan no others."""
    members = Sets(itemsets.indptr, np.searchsorted(items, itemsets.indices).astype(np.int32))
    by_item, missing = members.transposed(len(items)), members.lengths.astype(np.int32)
    state = (np.zeros(len(items)), np.empty(longest + _ROOM, np.int32), np.empty(len(members), np.int32))
    arrays = (members.indptr, members.indices, by_item.indptr, by_item.indices)
    return _NewRow(*arrays, weight, missing, *state, np.zeros(3, np.int64))


def _output(size: int, row: _NewRow) -> _FinishedRows:
    return _FinishedRows(np.zeros(size, np.int64), np.empty((size, len(row.items)), np.int32), np.zeros(size))


def _shapes(out: _FinishedRows, items: Ints, size: int) -> Sets:
    lines, places = np.nonzero(np.arange(out.items.shape[1]) < out.lengths[:size, None])
    return Sets.from_pairs(lines, items[out.items[lines, places]], size)


@kernel
def _pack(row: _NewRow, order: Ints, left: Ints, rows: int, work: int, out: _FinishedRows) -> int:
    """`order` lists the wanted itemsets, which come first in `left`. Once the work is spent, rows are not grown."""
    size, first = 0, 0
    while rows > 0 and size < len(out.lengths):
        while first < len(order) and left[order[first]] <= 0:
            first += 1
        if first == len(order):
            break
        seeds = 0
        for seed in order[first:]:
            row.used[_WORK] += 1
            if left[seed] > 0 and row.missing[seed] > 0:
                _add_all(row, row.members, row.indptr[seed], row.indptr[seed + 1])
                seeds += 1
                if row.used[_WORK] > work or seeds == _SEEDS_A_ROW:
                    break
                _grow(row)
        _prune(row, 0.0)
        copies = _copies(row, order[first], len(order), left, rows)
        for itemset in row.held[: row.used[_HELD]]:
            if row.missing[itemset] == 0:
                left[itemset] -= copies
                if left[itemset] <= 0:
                    row.weight[itemset] = 0.0 if itemset < len(order) else -np.inf
        out.figures[size] = copies
        _emit(row, out, size)
        rows, size = rows - copies, size + 1
    return size


@helper
def _copies(row: _NewRow, seed: int, wanted: int, left: Ints, rows: int) -> int:
    """How often to copy the row: until one of its wanted itemsets has enough, and within every upper bound."""
    least, most = left[seed], rows
    for itemset in row.held[: row.used[_HELD]]:
        if row.missing[itemset] == 0 and itemset >= wanted:
            most = min(most, left[itemset])
        elif row.missing[itemset] == 0 and left[itemset] > 0:
            least = min(least, left[itemset])
    return int64(min(most, max(least, left[seed] // _SHAPES_A_SEED)))


@kernel
def _price(row: _NewRow, indptr: Ints, items: Ints, out: _FinishedRows) -> None:
    for seed in range(len(out.lengths)):
        _add_all(row, items, indptr[seed], indptr[seed + 1])
        _grow(row)
        _prune(row, 1.0)
        for itemset in row.held[: row.used[_HELD]]:
            if row.missing[itemset] == 0:
                out.figures[seed] += row.weight[itemset]
        out.figures[seed] -= row.used[_ITEMS]
        _emit(row, out, seed)


@helper
def _add_all(row: _NewRow, items: Ints, start: int, end: int) -> None:
    for item in items[start:end]:
        if row.gain[item] > -np.inf and row.used[_ITEMS] < len(row.items):
            _add(row, int64(item))


@helper
def _grow(row: _NewRow) -> None:
    """Add the item with the most gain, while one has any."""
    while row.used[_ITEMS] < len(row.items):
        best = int64(0)
        for item in range(len(row.gain)):
            if row.gain[item] > row.gain[best]:
                best = item
        row.used[_WORK] += len(row.gain)
        if row.gain[best] <= 0:
            return
        _add(row, best)


@helper
def _add(row: _NewRow, item: int) -> None:
    """A gain of -inf marks the items that cannot be added: the row's own, and those that complete what is forbidden."""
    row.items[row.used[_ITEMS]], row.gain[item] = item, -np.inf
    row.used[_ITEMS] += 1
    row.used[_WORK] += row.item_ptr[item + 1] - row.item_ptr[item]
    for itemset in row.itemsets[row.item_ptr[item] : row.item_ptr[item + 1]]:
        row.missing[itemset] -= 1
        missing, weight = row.missing[itemset], row.weight[itemset]
        if missing == 0:
            row.held[row.used[_HELD]] = itemset
            row.used[_HELD] += 1
        elif weight > 0 or (weight < 0 and missing == 1):
            start, end = row.indptr[itemset], row.indptr[itemset + 1]
            before = 1 / (missing + 1) ** 2 if weight > 0 and missing + 1 < end - start else 0.0
            for other in row.members[start:end]:
                row.gain[other] += weight * (1 / missing**2 - before)


@helper
def _prune(row: _NewRow, item_cost: float) -> None:
    """Take out the item that is worth least, while that is at most `item_cost`. This overwrites `row.gain`."""
    while row.used[_ITEMS] > 1:
        for item in row.items[: row.used[_ITEMS]]:
            row.gain[item] = 0.0
        for itemset in row.held[: row.used[_HELD]]:
            if row.missing[itemset] == 0 and row.weight[itemset] != 0:
                for item in row.members[row.indptr[itemset] : row.indptr[itemset + 1]]:
                    row.gain[item] += row.weight[itemset]
        worst = int64(0)
        for place in range(row.used[_ITEMS]):
            if row.gain[row.items[place]] < row.gain[row.items[worst]]:
                worst = place
        if row.gain[row.items[worst]] > item_cost:
            return
        _remove(row, worst)


@helper
def _remove(row: _NewRow, place: int) -> None:
    item = row.items[place]
    for itemset in row.itemsets[row.item_ptr[item] : row.item_ptr[item + 1]]:
        row.missing[itemset] += 1
    row.used[_ITEMS] -= 1
    row.items[place] = row.items[row.used[_ITEMS]]


@helper
def _emit(row: _NewRow, out: _FinishedRows, line: int) -> None:
    """Write the row out, and empty it."""
    out.lengths[line] = row.used[_ITEMS]
    for place in range(row.used[_ITEMS] - 1, -1, -1):
        out.items[line, place] = row.items[place]
        _remove(row, place)
    for item in range(len(row.gain)):
        row.gain[item] = 0.0
    row.used[_HELD] = 0
