"""The ways in which one sequence can lose a secret, and what each does to every other path.

An *embedding* is one choice of steps that hold a path. A path's nth *layer* is the steps that some embedding uses as
its nth. An *option* deletes one item from a whole layer, or the start of one layer and the end of the next; or it moves
a layer past the next one, or before the previous one.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Mask
from unmine.model.baskets import sort_span
from unmine.model.sequences import NO_GAP_LIMIT, Events
from unmine.patterns.sequences.counting import step_has
from unmine.patterns.sequences.matching import Bitsets, Trie, extend, load, unload, width_of
from unmine.runtime.kernels import helper, int64, kernel

DELETE = -1
_SPLITS = 3
"""The most places at which two layers are cut against each other."""


class Options(NamedTuple):
    """Sets of events, row by row."""

    row_ptr: Ints
    event_ptr: Ints
    events: Ints
    """Counted from the row's first."""
    targets: Ints
    """`DELETE`, or where the events' steps go: twice the step that they come to stand before."""


class Effects(NamedTuple):
    """Each option's *flips*: twice a node that the row loses, or one more than twice a node that it gains."""

    flip_ptr: Ints
    flips: Ints
    heads: Ints
    """How many of an option's first flips are of nodes that have demands."""


class Rows(NamedTuple):
    """The sequences that may be edited."""

    data: Events
    trie: Trie
    gap: int
    node_ptr: Ints
    nodes: Ints
    """The flips that each row could have at all, depth first."""


class Secrets(NamedTuple):
    """Paths, and those of them that each row holds."""

    step_ptr: Ints
    item_ptr: Ints
    items: Ints
    row_ptr: Ints
    held: Ints


class Workspace(NamedTuple):
    """Room for one row."""

    bits: Bitsets
    places: Ints
    """Each event's step once it is edited, or -1."""
    keys: Ints
    numbers: Ints


@kernel
def list_options(
    rows: Rows, secrets: Secrets, locked: Mask, moves: bool, scratch: tuple[Ints, Mask, Ints], out: Options
) -> bool:
    """Fill `out`, unless it is too small. `scratch` has room for a row's steps, its layers and its options' hashes."""
    starts, layers, hashes = scratch
    data, size = rows.data, int64(0)
    for row in range(len(out.row_ptr) - 1):
        first, end, steps, may_move = data.indptr[row], data.indptr[row + 1], int64(0), moves
        for event in range(first, end):
            starts[data.steps[event]] = event if data.steps[event] == steps else starts[steps - 1]
            steps, may_move = int64(data.steps[event]) + 1, may_move and not locked[event]
        starts[steps] = end
        for secret in secrets.held[secrets.row_ptr[row] : secrets.row_ptr[row + 1]]:
            base, length = secrets.step_ptr[secret], secrets.step_ptr[secret + 1] - secrets.step_ptr[secret]
            _find_layers(rows, secrets, secret, starts[: steps + 1], layers)
            for layer in range(length):
                items = secrets.items[secrets.item_ptr[base + layer] : secrets.item_ptr[base + layer + 1]]
                onward = secrets.items[
                    secrets.item_ptr[base + layer + 1] : secrets.item_ptr[base + min(layer + 2, length)]
                ]
                wanted = (2 + _SPLITS * len(onward)) * len(items) + 2
                if size + wanted >= len(out.targets) or out.event_ptr[size] + 2 * wanted * steps >= len(out.events):
                    return False
                made = _layer_options(
                    rows, (layer, length), (items, onward), may_move, (starts[: steps + 1], layers), out, size
                )
                size = _sift(out, out.row_ptr[row], size, made, locked[first:end], hashes)
        out.row_ptr[row + 1] = size
    return True


@kernel
def _find_layers(rows: Rows, secrets: Secrets, secret: int, starts: Ints, layers: Mask) -> None:
    """Mark the steps that the path's beginning can reach, then unmark those from which its end cannot be reached."""
    base, length, steps = (
        secrets.step_ptr[secret],
        secrets.step_ptr[secret + 1] - secrets.step_ptr[secret],
        len(starts) - 1,
    )
    for layer in range(length):
        low, high, latest = secrets.item_ptr[base + layer], secrets.item_ptr[base + layer + 1], -2 * NO_GAP_LIMIT
        for step in range(steps):
            is_near = layer == 0 or step - latest <= rows.gap + 1
            layers[layer, step] = is_near and step_has(rows.data, starts[step], starts[steps], secrets.items, low, high)
            latest = step if layer and layers[layer - 1, step] else latest
    for layer in range(length - 2, -1, -1):
        latest = 3 * NO_GAP_LIMIT
        for step in range(steps - 1, -1, -1):
            layers[layer, step] &= latest - step <= rows.gap + 1
            latest = step if layers[layer + 1, step] else latest


@kernel
def _layer_options(
    rows: Rows,
    at: tuple[int, int],
    sets: tuple[Ints, Ints],
    moves: bool,
    row: tuple[Ints, Mask],
    out: Options,
    size: int,
) -> int:
    """Append those of one layer, whose step has the first of the `sets`. Returns the new number of options."""
    (layer, length), (items, onward), (starts, layers) = at, sets, row
    steps, own, data = len(starts) - 1, layers[layer], rows.data
    members = int64(0)
    for step in range(steps):
        members += own[step]
    for item in items:
        size = _close(
            out, size, _take(data, starts, own, int64(0), steps, item, out.events, out.event_ptr[size]), DELETE
        )
        if rows.gap != NO_GAP_LIMIT:  # Closing a gap may make new embeddings, but none without this item.
            end = out.event_ptr[size]
            for event in range(starts[0], starts[steps]):
                out.events[end] = event - starts[0]
                end += data.items[event] == item
            size = _close(out, size, end, DELETE)
        seen = 0
        for step in range(steps):
            if (
                own[step]
                and seen
                and (seen * _SPLITS // members > (seen - 1) * _SPLITS // members or members <= _SPLITS)
            ):
                for other in onward:
                    middle = _take(data, starts, own, int64(0), step, item, out.events, out.event_ptr[size])
                    if _take(data, starts, layers[layer + 1], int64(0), step + 1, other, out.events, middle) > middle:
                        end = _take(data, starts, layers[layer + 1], step + 1, steps, other, out.events, middle)
                        size = _close(out, size, end, DELETE)
            seen += own[step]
    for other in (layer - 1, layer + 1):
        if moves and 0 <= other < length:
            target = -1
            for step in range(steps):
                if layers[other, step] and (other > layer or target < 0):
                    target = 2 * (step + (other > layer))
            end = _take(data, starts, own, int64(0), steps, items[0], out.events, out.event_ptr[size])
            size = _close(out, size, end, target)
    return size


@helper
def _take(data: Events, starts: Ints, layer: Mask, low: int, high: int, item: int, events: Ints, end: int) -> int:
    """Append the item's events in the steps of a layer from `low` to `high`."""
    for event in range(starts[low], starts[high]):
        if data.items[event] == item and layer[data.steps[event]]:
            events[end] = event - starts[0]
            end += 1
    return end


@helper
def _close(out: Options, size: int, end: int, target: int) -> int:
    out.event_ptr[size + 1], out.targets[size] = end, target
    return size + 1


@kernel
def _sift(out: Options, first: int, size: int, made: int, locked: Mask, hashes: Ints) -> int:
    """Of the options from `size` to `made`, keep those that are new since `first` and touch nothing locked."""
    start = out.event_ptr[size]
    for option in range(size, made):
        stop, end, digest, is_free = out.event_ptr[option + 1], out.event_ptr[size], int64(out.targets[option]), True
        for place in range(start, stop):
            event = out.events[end] = out.events[place]
            digest, is_free, end = digest * 1_000_003 + event + 1, is_free and not locked[event], end + 1
        for other in range(first, size):
            is_free &= hashes[other] != digest
        if is_free and stop > start:
            hashes[size] = digest
            size = _close(out, size, end, out.targets[option])
        start = stop
    return size


@kernel
def list_effects(rows: Rows, options: Options, span: Ints, is_demanded: Mask, space: Workspace, out: Effects) -> bool:
    """Fill in the flips of the options of the rows in `span`, counted from their first. False if `out` is too small."""
    base, pick = options.row_ptr[span[0]], span[2:]
    for row in range(span[0], span[1]):
        for option in range(options.row_ptr[row], options.row_ptr[row + 1]):
            start, pick[0] = out.flip_ptr[option - base], option
            if start + rows.node_ptr[row + 1] - rows.node_ptr[row] > len(out.flips):
                return False
            end, head = start + find_flips(rows, options, row, pick, space, out.flips[start:]), start
            for place in range(start, end):
                if is_demanded[out.flips[place] >> 1]:
                    out.flips[head], out.flips[place] = out.flips[place], out.flips[head]
                    head += 1
            out.flip_ptr[option - base + 1], out.heads[option - base] = end, head - start
    return True


@kernel
def find_flips(rows: Rows, options: Options, row: int, picks: Ints, space: Workspace, flips: Ints) -> int:
    """Exactly what some of a row's options do together. Returns the number of `flips`."""
    first, trie, size = rows.data.indptr[row], rows.trie, int64(0)
    items = rows.data.items[first : rows.data.indptr[row + 1]]
    width = width_of(rows.data.steps[first:], len(items))
    arrange(rows.data, options, row, picks, space)
    load(trie, items, space.places, space.bits, width)
    for flip in rows.nodes[rows.node_ptr[row] : rows.node_ptr[row + 1]]:
        node, flips[np.uint32(size)] = np.uint32(flip >> 1), flip
        size += extend(trie.codes[node], int64(trie.depths[node]), space.bits, width, rows.gap) == (flip & 1)
    unload(trie, items, space.bits, width)
    return size


@kernel
def arrange(data: Events, options: Options, row: int, picks: Ints, space: Workspace) -> None:
    """Fill in the `places` of a row's events after these options. A step that loses every event is gone."""
    steps, places, keys, numbers = (
        data.steps[data.indptr[row] : data.indptr[row + 1]],
        space.places,
        space.keys,
        space.numbers,
    )
    count, is_moved = int64(steps[-1]) + 1, False
    for event in range(len(steps)):
        places[event] = steps[event]
    for step in range(count):
        keys[step], numbers[step] = (2 * step + 1) << 32 | step, 0
    for option in picks:
        target = int64(options.targets[option])
        for event in options.events[options.event_ptr[option] : options.event_ptr[option + 1]]:
            if target == DELETE:
                places[event] = -1
            else:
                keys[steps[event]], is_moved = target << 32 | steps[event], True
    for event in range(len(steps)):
        numbers[steps[event]] |= places[event] >= 0
    if is_moved:
        sort_span(keys, int64(0), count)
    number = 0
    for key in keys[:count]:
        numbers[key & 0xFFFFFFFF], number = number, number + numbers[key & 0xFFFFFFFF]
    for event in range(len(steps)):
        places[event] = numbers[steps[event]] if places[event] >= 0 else -1
