"""Which of a tree's paths one sequence holds, by bitsets of its steps, as in SPAM (Ayres et al., 2002)."""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Ints, Sets, Words, reserve
from unmine.model.path_tree import PathTree
from unmine.model.sequences import NO_GAP_LIMIT, Events, Sequences
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, popcount

ANY_ORDER = -1
"""In place of a gap limit: a path is held if its steps are, in whatever order."""
_ALL = ~np.uint64(0)


class Trie(NamedTuple):
    """A `PathTree`, as kernels take it."""

    codes: Ints
    """With each item's slot in place of its id."""
    depths: Ints
    first_child: Ints
    children: Ints
    slots: Ints
    """For each item, its place among those of the tree, or -1."""

    @staticmethod
    def of(tree: PathTree) -> "Trie":
        items, slot = np.unique(tree.codes >> 1, return_inverse=True)
        slots, first = np.full(len(tree.names), -1, np.int32), np.zeros(len(tree), np.int32)
        slots[items], first[tree.parent[:0:-1]] = np.arange(len(items)), np.arange(len(tree))[:0:-1]
        children = np.bincount(tree.parent[1:], minlength=len(tree)).astype(np.int32)
        return Trie((2 * slot + (tree.codes & 1)).astype(np.int32), tree.lengths, first, children, slots)


class Bitsets(NamedTuple):
    """Room to match one sequence at a time."""

    steps: Words
    """For each slot, the steps that have its item. All are 0 between two sequences."""
    ends: Words
    """For each depth, the steps at which the current path of that length can end."""

    @staticmethod
    def of(trie: Trie, sequences: Sequences) -> "Bitsets":
        width = 1 + int(sequences.steps.max(initial=0)) // 64
        return Bitsets(*(np.zeros((int(each.max()) + 1) * width, np.uint64) for each in (trie.slots, trie.depths)))


def possible_nodes(trie: Trie, sequences: Sequences, gap: int, loosest: int, most: int) -> Sets | None:
    """For each row, depth first, the nodes that it holds under the `loosest` gap limit. None if they are too many.

    Each is twice the node, plus 1 if the row does not hold it under the limit `gap`.
    """
    found, stack = (
        Sets(np.zeros(len(sequences) + 1, np.int64), reserve(most)),
        np.empty(trie.depths.max() + 2, np.int64),
    )
    scratch = Bitsets.of(trie, sequences), stack, stack.copy()
    if not _list_nodes(trie, sequences.events, (gap, loosest), scratch, found.indptr, found.indices):
        return None
    return Sets(found.indptr, found.indices[: found.indptr[-1]])


@kernel
def _list_nodes(
    trie: Trie, data: Events, gaps: tuple[int, int], scratch: tuple[Bitsets, Ints, Ints], indptr: Ints, nodes: Ints
) -> bool:
    bits, following, last = scratch
    size = int64(0)
    for row in range(len(indptr) - 1):
        items, places = (data.items[data.indptr[row] : data.indptr[row + 1]], data.steps[data.indptr[row] :])
        width = width_of(places, len(items))
        load(trie, items, places, bits, width)
        depth, following[1], last[1] = 1, trie.first_child[0], trie.first_child[0] + trie.children[0]
        while depth:
            node = following[depth]
            following[depth] += 1
            if node == last[depth]:
                depth -= 1
            elif extend(trie.codes[node], int64(depth), bits, width, gaps[1]):
                if size == len(nodes):
                    return False
                nodes[size], size, depth = 2 * node, size + 1, depth + 1
                following[depth], last[depth] = trie.first_child[node], trie.first_child[node] + trie.children[node]
        for place in range(indptr[row], size if gaps[0] != gaps[1] else 0):
            node = nodes[place] >> 1
            nodes[place] += not extend(trie.codes[node], int64(trie.depths[node]), bits, width, gaps[0])
        unload(trie, items, bits, width)
        indptr[row + 1] = size
    return True


@helper
def width_of(steps: Ints, size: int) -> int:
    """The words in a bitset of a row whose events have the first `size` of these steps."""
    return 1 + (int64(steps[size - 1]) >> 6) if size else int64(1)


@helper
def load(trie: Trie, items: Ints, places: Ints, bits: Bitsets, width: int) -> None:
    """`places` has each event's step, or -1 if it is deleted."""
    for event in range(len(items)):
        slot, place = trie.slots[items[event]], places[event]
        if slot >= 0 and place >= 0:
            bits.steps[slot * width + (place >> 6)] |= ONE << np.uint64(place & 63)


@helper
def unload(trie: Trie, items: Ints, bits: Bitsets, width: int) -> None:
    for item in items:
        for word in range(width if trie.slots[item] >= 0 else 0):
            bits.steps[trie.slots[item] * width + word] = ZERO


@helper
def extend(code: int, depth: int, bits: Bitsets, width: int, gap: int) -> bool:
    """Whether the current path of the depth above can go on with this code. It is then the current one of `depth`."""
    is_free, joins = depth == 1 or (gap == ANY_ORDER and not code & 1), code & 1
    if width == 1 and gap == NO_GAP_LIMIT:
        ends = bits.ends[np.uint32(depth - 1)]
        allowed = _ALL if is_free else ends if joins else ~(ends ^ (ends - ONE))
        bits.ends[np.uint32(depth)] = found = allowed & bits.steps[np.uint32(code >> 1)]
        return bool(found != ZERO)
    found, reach = ZERO, int64(0)
    for word in range(width):
        ends = bits.ends[np.uint32((depth - 1) * width + word)]
        allowed = _ALL if is_free else ends
        if not (is_free or joins):
            allowed, reach = _after(ends, reach, gap)
        allowed &= bits.steps[np.uint32((code >> 1) * width + word)]
        bits.ends[np.uint32(depth * width + word)] = allowed
        found |= allowed
    return bool(found != ZERO)


@helper
def _after(ends: np.uint64, reach: int, gap: int) -> tuple[np.uint64, int]:
    """The steps of a word that may follow an end. Earlier words `reach` so many of its steps; and so for the next."""
    allowed = _ALL if reach >= 64 else (ONE << np.uint64(max(reach, 0))) - ONE
    if ends == ZERO:
        return allowed, reach - 64
    if gap == NO_GAP_LIMIT:
        return allowed | ~(ends ^ (ends - ONE)), gap
    near, span, filled = ends << ONE, 1, ends
    while span <= min(gap, 63):
        near |= near << np.uint64(min(span, gap + 1 - span))
        span *= 2
    for power in range(6):
        filled |= filled >> np.uint64(1 << power)
    return allowed | near, popcount(filled) + gap + 1 - 64
