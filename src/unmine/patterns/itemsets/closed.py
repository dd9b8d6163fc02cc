"""Closed and maximal itemsets, found without listing the frequent ones.

This is the prefix-preserving closure extension of LCM (Uno et al.). Add an item to a closed set, and then every item
that is in all the remaining rows. If one of those has a lower rank than the added item, the result is reached from
elsewhere and is skipped. So each closed set is visited once.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Sets, Words, offsets, reserve
from unmine.model.baskets import Baskets
from unmine.patterns.itemsets.frequent import MAX_PATTERNS, too_many
from unmine.patterns.itemsets.projection import Index, build_index, frequent_partners, intersect, project, rarest_first
from unmine.runtime.kernels import ONE, ZERO, allocate, free, helper, int64, kernel, lowest_bit, popcount
from unmine.runtime.threads import in_parallel

_TASKS = 16
"""The items are dealt to so many tasks. It does not follow the cores, so that the result's order never does."""
_TWIN_REACH = 32
"""How many places back in a row to look for an item that is in all the same rows."""
_MEAN_LENGTH = 8
"""The output has room for `MAX_PATTERNS` itemsets of this mean length."""
_WORDS_AN_ENTRY = 1
"""The words that the bitsets of one item's partners may take, for each item in each basket of the data."""


class _ClosedTask(NamedTuple):
    first: int
    min_count: int
    max_length: int
    maximal: bool
    most_words: int


class _FoundItemsets(NamedTuple):
    lengths: Ints
    counts: Ints
    ranks: Ints
    used: Ints
    """Itemsets written, ranks written, and closed sets visited."""


class _ClosureWalk(NamedTuple):
    """The search under one item. Its partners are the items that are frequent beside it, each known by its slot."""

    bits: Words
    """The partners' bitsets, then the rows of each level."""
    width: int
    partners: Ints
    lists: Ints
    """For each level in turn, the slots that are still frequent there."""
    levels: Ints
    """For each level: its list's start and end, the next entry to try, and the itemset's length."""
    chosen: Ints
    rare_counts: Ints
    """Zeros by rank if the partners of lower rank have no bitsets, and otherwise empty."""


def closed_itemsets(
    baskets: Baskets, min_count: int, max_length: int | None = None, *, maximal: bool = False
) -> tuple[Sets, Ints]:
    """The closed (or maximal) itemsets that have at most `max_length` items, and their counts."""
    order = rarest_first(baskets)
    order = order[baskets.item_counts[order] >= min_count]
    index = build_index(baskets, baskets.item_counts, order)
    most_words = _WORDS_AN_ENTRY * len(index.ranks)
    tasks = [_ClosedTask(first, min_count, max_length or len(order), maximal, most_words) for first in range(_TASKS)]
    parts, total = [], 0
    for part in in_parallel(lambda task: _run(index, task), tasks):
        parts.append(part)
        total += len(part[0])
        if total > MAX_PATTERNS:
            raise too_many("closed itemsets", MAX_PATTERNS)
    lengths, counts, ranks = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Sets(offsets(lengths), order[ranks]), counts.astype(np.int64)


def _run(index: Index, task: _ClosedTask) -> tuple[Ints, Ints, Ints]:
    room = (MAX_PATTERNS, MAX_PATTERNS, MAX_PATTERNS * _MEAN_LENGTH)
    lengths, counts, ranks = map(reserve, room)
    out = _FoundItemsets(lengths, counts, ranks, np.zeros(3, np.int64))
    size = len(index.holder_ptr) - 1
    scratch = (np.zeros(size, np.int64), np.empty(size, np.int32), np.full(size, -1, np.int32))
    stacks = np.empty((size + 2, 4), np.int64), np.empty(size + 1, np.int32)
    if not _mine(index, task, out, scratch, np.zeros(size, np.int32), *stacks):
        raise too_many("closed itemsets", MAX_PATTERNS)
    return lengths[: out.used[0]], counts[: out.used[0]], ranks[: out.used[1]]


@kernel
def _mine(
    index: Index,
    task: _ClosedTask,
    out: _FoundItemsets,
    scratch: tuple[Ints, Ints, Ints],
    rare_counts: Ints,
    levels: Ints,
    chosen: Ints,
) -> bool:
    """Mine under every `_TASKS`th rank. Returns False if the itemsets do not fit."""
    tally, seen, slots = scratch
    for rank in range(task.first, len(tally), _TASKS):
        if _has_twin(index, rank):
            continue
        found = frequent_partners(index, rank, False, task.min_count, tally, seen)
        count = index.holder_ptr[rank + 1] - index.holder_ptr[rank]
        width, lower = (count + 63) >> 6, 0
        while lower < found and seen[lower] < rank:
            lower += 1
        # A common item can have very many rare partners, whose bitsets would be nearly empty.
        skipped = lower if found * width > task.most_words else 0
        partners, deepest = seen[skipped:found], min(found - lower, count) + 2
        found -= skipped
        bits, lists = allocate((found + deepest) * width, ZERO), allocate((deepest + 1) * found + 1, np.int32(0))
        if not (len(bits) and len(lists)):
            free(bits)
            free(lists)
            return False
        for word in range(found * width):
            bits[word] = 0
        for slot in range(found):
            slots[partners[slot]] = slot
        project(index, rank, False, slots, bits, width)
        rare = rare_counts[: rank if skipped else 0]
        walk = _ClosureWalk(bits, width, partners, lists, levels[:deepest], chosen, rare)
        for slot in range(found):
            slots[partners[slot]], lists[slot] = -1, slot
        for word in range(width):
            bits[found * width + word] = ~ZERO >> np.uint64(max(0, 64 * (word + 1) - count))
        fits = _search(index, walk, task, out, rank, count)
        free(bits)
        free(lists)
        if not fits:
            return False
    return True


@helper
def _has_twin(index: Index, rank: int) -> bool:
    """Whether a slightly lower rank is in all the same rows. Finding that spares a pass over each long basket."""
    first, stop = index.holder_ptr[rank], index.holder_ptr[rank + 1]
    for back in range(1, _TWIN_REACH):
        other = index.ranks[index.holders[first] - back]
        if other < 0:
            return False
        holder = first
        while holder < stop and _just_before(index, int64(index.holders[holder]), other):
            holder += 1
        if holder == stop:
            return True
    return False


@helper
def _just_before(index: Index, entry: int, rank: int) -> bool:
    """Whether a row holds `rank` within `_TWIN_REACH` places before `entry`."""
    stop = entry - _TWIN_REACH
    while entry > stop and index.ranks[entry] > rank:
        entry -= 1
    return bool(index.ranks[entry] == rank)


@kernel
def _search(index: Index, walk: _ClosureWalk, task: _ClosedTask, out: _FoundItemsets, rank: int, count: int) -> bool:
    """Visit the closed sets whose lowest rank is `rank`. False if they are too many."""
    found, levels = len(walk.partners), walk.levels
    depth, start, end, length = int64(-1), int64(0), int64(found), int64(0)
    while True:
        walk.chosen[length] = rank
        if _close(walk, task, depth + 1, start, end, length + 1, count):
            rare = _commonest_rare(index, walk, depth + 1)
            if rare < count:
                depth += 1
                extends = rare >= task.min_count or levels[depth, 0] < levels[depth, 1]
                if depth + 1 == len(levels) or not _emit(walk, out, depth, count, not (task.maximal and extends)):
                    return False
        while depth >= 0 and (levels[depth, 2] == levels[depth, 1] or levels[depth, 3] >= task.max_length):
            depth -= 1
        if depth < 0:
            return True
        start, end, length = levels[depth, 0], levels[depth, 1], levels[depth, 3]
        slot = walk.lists[levels[depth, 2]]
        levels[depth, 2] += 1
        rank = walk.partners[slot]
        count = intersect(walk.bits, found + depth, slot, found + depth + 1, walk.width)


@helper
def _close(walk: _ClosureWalk, task: _ClosedTask, depth: int, start: int, end: int, length: int, count: int) -> bool:
    """Open a level for the rows at `depth`, unless a lower rank is in all of them or the set is too long."""
    rank, rows = walk.chosen[length - 1], walk.bits[(len(walk.partners) + depth) * walk.width :]
    stop = later = end
    for slot in walk.lists[start:end]:
        other, theirs, shared = walk.partners[slot], walk.bits[slot * walk.width :], 0
        for word in range(walk.width):
            shared += popcount(rows[word] & theirs[word])
        if shared == count and other < rank:
            return False
        if shared == count and other > rank:
            walk.chosen[length] = other
            length += 1
        elif shared >= task.min_count and other != rank:
            walk.lists[stop] = slot
            stop += 1
            later += other < rank
    walk.levels[depth, 0], walk.levels[depth, 1], walk.levels[depth, 2] = end, stop, later
    walk.levels[depth, 3] = length
    return length <= task.max_length


@helper
def _commonest_rare(index: Index, walk: _ClosureWalk, depth: int) -> int:
    """The highest count, in the rows at `depth`, of a lower rank that has no bitset. A second pass clears up."""
    counts, most = walk.rare_counts, 0
    first, rows = index.holder_ptr[walk.chosen[0]], walk.bits[(len(walk.partners) + depth) * walk.width :]
    for clearing in range(2 if len(counts) else 0):
        for place in range(walk.width):
            word = rows[place]
            while word != ZERO:
                entry = int64(index.holders[first + (place << 6) + lowest_bit(word)])
                while index.ranks[entry - 1] >= 0:
                    entry -= 1
                    other = index.ranks[entry]
                    counts[other] = 0 if clearing else counts[other] + 1
                    most = max(most, counts[other])
                word &= word - ONE
    return most


@helper
def _emit(walk: _ClosureWalk, out: _FoundItemsets, depth: int, count: int, wanted: bool) -> bool:
    """Count a closed set as visited, and write it out if it is `wanted`. Returns False if there is no room."""
    length, size, end = walk.levels[depth, 3], out.used[0], out.used[1]
    out.used[2] += 1
    if out.used[2] > len(out.counts) or end + length > len(out.ranks):
        return False
    if wanted:
        out.lengths[size], out.counts[size] = length, count
        for place in range(length):
            out.ranks[end + place] = walk.chosen[place]
        out.used[0], out.used[1] = size + 1, end + length
    return True
