"""Choosing which rows hold one item, while every other item stays as it is.

Each itemset with the item is then the item and a *rest*, whose rows are fixed. A ghost's rest is frequent, so one walk
over the frequent itemsets meets every side effect that the item's flips can cause or undo.
"""

from typing import NamedTuple

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, Words
from unmine.model.itemset_tree import Nodes
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, lowest_bit, popcount

_NEGLIGIBLE = 0.02
"""A price under this share of the steepest is left out of the rows' first ranking."""
_STEEPEST = 30.0
"""The most that the exponent of a constraint's price can be."""


class Column(NamedTuple):
    """The rows in view, and the rests as a prefix tree in preorder. The item's constraints come first, as leaves."""

    bits: Words
    """For each slot, the rows that hold its item, or all the other items of its constraint."""
    held: int
    """The first so many words are the rows that hold the item: all of them."""
    slot: Ints
    skip: Ints
    """The first node after each one's subtree."""
    sign: Ints
    """1 where more rows are better, and -1 where fewer are."""
    margin: Ints
    """The rows to spare. Under 0 it is a side effect, or a constraint that fails."""
    multipliers: Floats
    width: float
    """The rows over which a constraint's price grows e times."""
    curve: Floats
    """What it costs to lose one row of a margin. Its middle is for a margin of 0."""


class Rests(NamedTuple):
    nodes: Nodes
    slots: Ints
    """The slot of each rank."""
    signs: Ints
    """For each node with the item: 1 if that is to be kept, -1 if it would be a ghost, 0 to leave out its subtree."""
    min_count: int
    reach: int
    """A ghost with more rows to spare is left out."""


class Offers(NamedTuple):
    """Flips, by stratum, then additions before removals, and then the most promising first."""

    starts: Ints
    rows: Ints
    """Their places in `Column.bits`."""
    guesses: Floats
    """What each would have cost before any was made."""
    prices: Floats
    """The edit's own part of that."""
    gains: Ints
    losses: Ints
    """The lines that the item may still gain, and lose, in each stratum."""


@helper
def _price(column: Column, node: int, step: int) -> float:
    """Of one row more, or one fewer."""
    helps = column.sign[node] * step > 0
    margin = column.margin[node] + helps
    if node < len(column.multipliers):
        price = column.multipliers[node] * np.exp(min((0.5 - margin) / column.width, _STEEPEST))
    else:
        price = column.curve[max(0, min(margin + (len(column.curve) >> 1), len(column.curve) - 1))]
    return float(-price if helps else price)


@kernel
def _charge(column: Column, node: int, rows: Words, first: int, costs: Floats) -> None:
    """Add the node's price to each of its rows, from the word `first` on. A 65th cost stands for a whole word's."""
    fewer, more = _price(column, node, int64(-1)), _price(column, node, int64(1))
    if node >= len(column.multipliers) and abs(fewer - more) < _NEGLIGIBLE * column.curve[len(column.curve) >> 1]:
        return
    for place in range(first, len(rows)):
        word, price = rows[place], fewer if place < column.held else more
        if word != ZERO and popcount(word) > 32:
            costs[place, 64] += price
            word, price = ~word, -price
        while word != ZERO:
            costs[place, lowest_bit(word)] += price
            word &= word - ONE


@kernel
def grow(column: Column, rests: Rests, first: int, costs: Floats, path: Ints, stack: Words) -> int:
    """List the rests that matter after the constraints, price each row's flip, and return the number of nodes.

    At each depth, `stack` has the rest's rows, and `path` its place and the next and last of its children.
    """
    size, depth, node, nodes = len(column.multipliers), int64(-1), int64(0), rests.nodes
    for constraint in range(size):
        _charge(column, constraint, column.bits[column.slot[constraint]], first, costs)
    while True:
        if rests.signs[node]:
            slot = rests.slots[nodes.rank[node]] if node else 0
            above, own, rows, count = stack[depth] if node else column.bits[0], column.bits[slot], stack[depth + 1], 0
            for word in range(column.held):
                rows[word] = above[word] & own[word]
                count += popcount(rows[word])
            margin = count - rests.min_count if rests.signs[node] > 0 else rests.min_count - 1 - count
            if rests.signs[node] > 0 or margin <= rests.reach:
                for word in range(column.held, len(rows)):
                    rows[word] = above[word] & own[word]
                column.slot[size], column.sign[size], column.margin[size] = slot, rests.signs[node], margin
                _charge(column, size, rows, first, costs)
                depth += 1
                path[depth, 0], path[depth, 1] = size, nodes.first_child[node]
                path[depth, 2] = nodes.first_child[node] + nodes.children[node]
                size += 1
        while depth >= 0 and path[depth, 1] == path[depth, 2]:
            column.skip[path[depth, 0]] = size
            depth -= 1
        if depth < 0:
            return size
        node = path[depth, 1]
        path[depth, 1] += 1


@kernel
def _nodes_of(column: Column, size: int, row: int, found: Ints) -> int:
    """List the rests that a row holds."""
    node, count, word, bit = 0, 0, row >> 6, ONE << np.uint64(row & 63)
    while node < size:
        if column.bits[column.slot[node], word] & bit:
            found[count] = node
            count += 1
            node += 1
        else:
            node = column.skip[node]
    return count


@kernel
def _cost(column: Column, nodes: Ints, step: int) -> float:
    cost = 0.0
    for node in nodes:
        cost += _price(column, node, step)
    return cost


@helper
def _flip(column: Column, nodes: Ints, step: int) -> None:
    for node in nodes:
        column.margin[node] += column.sign[node] * step


@kernel
def trade(column: Column, size: int, offers: Offers, patience: int, found: Ints, taken: Mask) -> None:
    """Take the additions, the removals and the pairs of them that pay at exact prices."""
    more, fewer = int64(1), int64(-1)
    for stratum in range(len(offers.gains)):
        add, drop, end = offers.starts[2 * stratum], offers.starts[2 * stratum + 1], offers.starts[2 * stratum + 2]
        adds_end, net, misses = drop, 0, 0
        added, dropped, listed_add, listed_drop = found[0, :0], found[1, :0], -1, -1
        while misses < patience:
            may_add, may_drop = net < offers.gains[stratum], -net < offers.losses[stratum]
            add_guess = offers.guesses[add] if add < adds_end else np.inf
            drop_guess = offers.guesses[drop] if drop < end else np.inf
            if not (add_guess + drop_guess < 0 or (may_add and add_guess < 0) or (may_drop and drop_guess < 0)):
                break
            adding, dropping = np.inf, np.inf
            if add < adds_end:
                if listed_add != add:
                    added, listed_add = found[0, : _nodes_of(column, size, offers.rows[add], found[0])], add
                adding = _cost(column, added, more) + offers.prices[add]
            if drop < end:
                if listed_drop != drop:
                    dropped, listed_drop = found[1, : _nodes_of(column, size, offers.rows[drop], found[1])], drop
                dropping = _cost(column, dropped, fewer) + offers.prices[drop]
            adds = may_add and adding < 0
            drops = may_drop and dropping < 0 and not adds
            if not drops and add < adds_end:
                _flip(column, added, more)
                if not adds:
                    adds = drops = drop < end and adding + _cost(column, dropped, fewer) + offers.prices[drop] < 0
                if not adds:
                    _flip(column, added, fewer)
            if drops:
                _flip(column, dropped, fewer)
                taken[drop] = True
            if adds:
                taken[add] = True
            net, misses = net + adds - drops, max(0, misses - 2) if adds or drops else misses + 1
            if not (adds or drops):  # Pass over the one that fell further short of its promise.
                adds = drop == end or (add < adds_end and adding - add_guess > dropping - drop_guess)
                drops = not adds
            add, drop = add + adds, drop + drops


@kernel
def mark(indptr: Ints, items: Ints, slots: Ints, rows: Ints, bits: Words) -> None:
    """Set each row's bit for its items, and in slot 0. A row of -1 is padding."""
    for place in range(len(rows)):
        row = rows[place]
        if row >= 0:
            word, bit = place >> 6, ONE << np.uint64(place & 63)
            bits[0, word] |= bit
            for entry in range(indptr[row], indptr[row + 1]):
                bits[slots[items[entry]], word] |= bit
