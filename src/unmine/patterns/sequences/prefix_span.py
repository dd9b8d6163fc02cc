"""The kernels of PrefixSpan (Pei et al., 2001), with the occurrence delivery and reduced copies of LCM.

A path's *ends* are the events at which it can end. One scan from its ends counts every extension, and a second deals
out their ends. Without a gap limit, the second also copies the rest of each sequence, less the items that no longer
matter. All of that lies in one stack of int32s, the *pool*, at whose bottom are the sequences themselves.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints
from unmine.model.sequences import NO_GAP_LIMIT, Events
from unmine.runtime.kernels import helper, int64, kernel

LONGEST = 1000
"""The most items in a mined path."""
_WORK_A_HOLDER = 300
"""The events that a path may take to find, for each holder that it needs, before the budget of work is drawn on."""
_END = -1
"""Follows each sequence in the pool."""
TOO_MANY, _POOL_FULL = -1, -2
_NODE, _MEMBERS, _NEXT, _BOUNDS, _NAMES, _WIDTH, _TOP, _ITEM = range(8)
"""A level of the stack is a family of sibling paths: its first node, its size and its next member; where in the pool
the bounds of their ends are; where the names of its items are, and how many; the pool's top; the current member's item.
"""
_index = np.uint32
"""An index that cannot be negative spares a test in each turn of a loop."""


class Settings(NamedTuple):
    min_count: int
    max_length: int
    gap: int
    stride: int
    """The cells of an event in the pool: its item; then its step, if that matters; then, with gaps, its row's end."""
    too_varied: int
    """A path of so many different items has more sub-paths than the limit allows."""
    work: int
    """The most events that one task may scan."""


class Found(NamedTuple):
    """Paths, each as its parent and one more item."""

    parent: Ints
    """A negative parent ~i stands for the ith frequent item."""
    codes: Ints
    """Twice the item, plus 1 if it joins its parent's last step."""
    counts: Ints


class Scratch(NamedTuple):
    """The first three are by an extension's code."""

    tally: Ints
    stamp: Ints
    slot: Ints
    """The number of its ends, and then where the next one goes."""
    rename: Ints
    uses: Ints
    """How often the current path has each item."""
    stack: Ints


@kernel
def fill_pool(data: Events, rename: Ints, stride: int, pool: Ints, index: tuple[Ints, Ints, Ints]) -> int:
    """Write the frequent items' events, and list each item's ends. The first turn only counts those."""
    starts, ends, seen = index
    top = int64(0)
    for turn in range(2):
        top = 0
        for item in range(len(seen)):
            seen[item] = -1
        for row in range(len(data.indptr) - 1):
            first = top
            for event in range(data.indptr[row], data.indptr[row + 1]):
                item = rename[data.items[event]]
                if item >= 0:
                    pool[top + (stride > 1)] = data.steps[event]
                    pool[top] = item
                    if stride > 1 or seen[item] != row:  # With one item a step and no gap limit, the first end will do.
                        seen[item] = row
                        if turn:
                            ends[starts[item + 1]] = top
                        starts[item + 2 - turn] += 1
                    top += stride
            for cell in range(first + 2, top if stride == 3 else 0, 3):
                pool[cell] = top
            pool[top] = _END
            top += 1
        for item in range(2, len(starts) * (1 - turn)):
            starts[item] += starts[item - 1]
    return top


@kernel
def grow_paths(
    pool: Ints, base: int, roots: tuple[Ints, Ints, Ints], settings: Settings, scratch: Scratch, out: Found
) -> int:
    """Mine depth first from each of some first items. Returns the number of paths, or a negative reason to stop."""
    firsts, starts, ends = roots
    stack, uses, size, work, items = scratch.stack, scratch.uses, int64(0), int64(0), len(starts) - 2
    for item in range(items):
        pool[base + item] = item
    for first in firsts:
        bounds, count = base + items, starts[first + 1] - starts[first]
        pool[bounds], pool[bounds + 1] = bounds + 2, bounds + 2 + count
        for place in range(count):
            pool[bounds + 2 + place] = ends[starts[first] + place]
        _push(stack, int64(0), ~first, 1, bounds, base, items, bounds + 2 + count)
        depth, varied = int64(0), 0
        while depth >= 0:
            member, bounds = stack[depth, _NEXT], stack[depth, _BOUNDS]
            names, width = stack[depth, _NAMES], stack[depth, _WIDTH]
            if member:
                uses[stack[depth, _ITEM]] -= 1
                varied -= uses[stack[depth, _ITEM]] == 0
            if member == stack[depth, _MEMBERS]:
                depth -= 1
                continue
            node = stack[depth, _NODE] + member
            item = int64(first if node < 0 else out.codes[node] >> 1)
            stack[depth, _NEXT], stack[depth, _ITEM] = member + 1, item
            varied += uses[item] == 0
            uses[item] += 1
            if (
                varied >= settings.too_varied
                or depth >= LONGEST
                or work > settings.work + _WORK_A_HOLDER * size * settings.min_count
            ):
                return TOO_MANY
            if depth + 1 >= settings.max_length:
                continue
            low, high, top = int64(pool[bounds + member]), int64(pool[bounds + member + 1]), stack[depth, _TOP]
            _clear(scratch, width)
            if settings.stride == 1:
                scanned = _count_simple(pool, low, high, scratch)
            else:
                scanned = _scan(pool, low, high, settings, scratch, int64(-1))
            work += scanned + width
            grown = _record(pool, names, width, node, settings.min_count, scratch, out, size)
            if grown < 0:
                return TOO_MANY
            size += grown
            if grown:
                if top + 2 * width + grown + 5 * scanned + high - low + 8 > len(pool):
                    return _POOL_FULL
                depth += 1
                _descend(pool, low, high, (size - grown, grown, names, width, top), settings, scratch, depth)
    return size


@helper
def _push(stack: Ints, depth: int, node: int, members: int, bounds: int, names: int, width: int, top: int) -> None:
    stack[depth, _NODE], stack[depth, _MEMBERS], stack[depth, _NEXT] = node, members, 0
    stack[depth, _BOUNDS] = bounds
    stack[depth, _NAMES], stack[depth, _WIDTH], stack[depth, _TOP] = names, width, top


@helper
def _clear(scratch: Scratch, width: int) -> None:
    for code in range(2 * width):
        scratch.tally[code], scratch.stamp[code], scratch.slot[code] = 0, -1, 0


@helper
def _record(
    pool: Ints, names: int, width: int, node: int, min_count: int, scratch: Scratch, out: Found, size: int
) -> int:
    """Add the frequent extensions. Returns their number, or -1 if they do not fit."""
    end = size
    for code in range(2 * width):
        if scratch.tally[code] >= min_count:
            if end == len(out.codes):
                return int64(-1)
            out.parent[end], out.counts[end] = node, scratch.tally[code]
            out.codes[end] = 2 * pool[names + (code >> 1)] + (code & 1)
            end += 1
    return end - size


@helper
def _descend(
    pool: Ints,
    low: int,
    high: int,
    family: tuple[int, int, int, int, int],
    settings: Settings,
    scratch: Scratch,
    depth: int,
) -> None:
    """Put the extensions of the path that ends at `pool[low:high]` on the stack, with their ends."""
    node, members, names, width, top = family
    tally, slot, rename = scratch.tally, scratch.slot, scratch.rename
    if depth + 1 == settings.max_length:  # They will not be extended.
        return _push(scratch.stack, depth, node, members, top, names, width, top)
    kept, own = int64(0), top
    for item in range(width if settings.gap == NO_GAP_LIMIT else 0):
        rename[item] = -1
        if max(tally[2 * item], tally[2 * item + 1]) >= settings.min_count:
            rename[item], pool[own + kept] = kept, pool[names + item]
            kept += 1
    bounds, member = own + kept, 0
    top = bounds + members + 1
    for code in range(2 * width):
        count, slot[code], scratch.stamp[code] = tally[code] if settings.stride == 1 else slot[code], -1, -1
        if tally[code] >= settings.min_count:
            pool[bounds + member] = slot[code] = top
            top, member = top + count, member + 1
    pool[bounds + members] = top
    if settings.gap != NO_GAP_LIMIT:
        _scan(pool, low, high, settings, scratch, top)
        return _push(scratch.stack, depth, node, members, bounds, names, width, top)
    top = (
        _deal_simple(pool, low, high, scratch, top)
        if settings.stride == 1
        else _scan(pool, low, high, settings, scratch, top)
    )
    return _push(scratch.stack, depth, node, members, bounds, own, kept, top)


@kernel
def _count_simple(pool: Ints, low: int, high: int, scratch: Scratch) -> int:
    """Count the extensions, as `_scan` does, where each step has one item and there is no gap limit."""
    tally, stamp, scanned = scratch.tally, scratch.stamp, int64(0)
    for end in range(low, high):
        first = cell = pool[_index(end)] + 1
        while pool[_index(cell)] >= 0:
            item = pool[_index(cell)]
            tally[_index(2 * item)] += stamp[_index(item)] != end
            stamp[_index(item)] = end
            cell += 1
        scanned += cell - first
    return scanned


@kernel
def _deal_simple(pool: Ints, low: int, high: int, scratch: Scratch, top: int) -> int:
    """Deal out the ends in that same case. No branch depends on an item: what is not wanted goes to a spare cell."""
    stamp, slot, rename = scratch.stamp, scratch.slot, scratch.rename
    spare, top = top, top + 1
    for end in range(low, high):
        cell = pool[_index(end)] + 1
        while pool[_index(cell)] >= 0:
            item = pool[_index(cell)]
            new, place = rename[_index(item)], slot[_index(2 * item)]
            is_first = (new >= 0) & (stamp[_index(item)] != end)
            pool[_index(top)], stamp[_index(item)] = new, end
            pool[_index(place if is_first else spare)] = top
            slot[_index(2 * item)] = place + is_first
            top += new >= 0
            cell += 1
        pool[_index(top)] = _END
        top += 1
    return top


@kernel
def _scan(pool: Ints, low: int, high: int, settings: Settings, scratch: Scratch, top: int) -> int:
    """Count the extensions and return the events scanned; or, given the `top`, deal out their ends and return it."""
    deals, scanned, end = top >= 0, int64(0), low
    copies = deals and settings.gap == NO_GAP_LIMIT
    while end < high:
        row, cell = end, int64(pool[end])
        step, reach, is_open = int64(pool[cell + 1]), int64(-1), False
        while pool[_index(cell)] >= 0:
            item = pool[_index(cell)]
            if pool[_index(cell + 1)] != step:
                reach, is_open = step + 1 + settings.gap if is_open else reach, False
                step = int64(pool[_index(cell + 1)])
                if step > reach:  # Only a later end in this row can reach any further event.
                    if end == high or pool[end] > pool[cell + 2]:
                        break
                    cell = int64(pool[end])
                    step, reach = int64(pool[cell + 1]), -1
                    continue
            if step <= reach:
                _note(pool, 2 * item, row, top if copies else cell, deals, scratch)
            if is_open:
                _note(pool, 2 * item + 1, row, top if copies else cell, deals, scratch)
            if copies and scratch.rename[_index(item)] >= 0:
                pool[top], pool[top + 1] = scratch.rename[_index(item)], step
                top += 2
            if end < high and pool[_index(end)] == cell:
                is_open, end = True, end + 1
            cell += settings.stride
            scanned += 1
        if copies:
            pool[top] = _END
            top += 1
    return top if deals else scanned


@helper
def _note(pool: Ints, code: int, row: int, cell: int, deals: bool, scratch: Scratch) -> None:
    """Count one occurrence of an extension or, if the scan `deals`, store its end."""
    at = _index(code)
    if not deals:
        scratch.tally[at] += scratch.stamp[at] != row
        scratch.stamp[at] = row
        scratch.slot[at] += 1
    elif scratch.slot[at] >= 0:
        pool[_index(scratch.slot[at])] = cell
        scratch.slot[at] += 1
