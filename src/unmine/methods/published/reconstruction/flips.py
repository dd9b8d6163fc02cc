"""The inner loop of a reconstruction: put an item into a row, take one out, or both, where that lowers the cost.

Items are numbered rarest first. A counter is the number of rows that hold an itemset, or that have at least some size.
"""

from typing import NamedTuple

import numpy as np

from unmine.methods.bits import bitsets, flip, has
from unmine.model.arrays import Floats, Ints, Mask, Sets, Words, offsets, pair_keys
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, lowest_bit, popcount

FORCED = 1e9
"""A price that outweighs all others."""
_REPLACING = 4
"""One proposal in so many keeps its row's size, by also making the opposite change with another item."""
_PROPOSAL_WORK = 500
"""What a proposal costs apart from its itemsets, in visits to a node."""


class Counters(NamedTuple):
    """Counter k, up to the longest row's size, is the rows with at least k items. The itemsets follow.

    One costs `scale` times its squared distance from `goal`, plus `weight` for each row outside `least` to `most`.
    """

    counts: Floats
    goal: Floats
    scale: Floats
    least: Floats
    most: Floats
    weight: Floats
    prices: Floats
    """What one row fewer would cost, in row 0, and one more, in row 1."""


class Tries(NamedTuple):
    """For each item, a prefix tree of the rest of each itemset that holds it. Node i is item i's root."""

    item: Ints
    counter: Ints
    """0 for a node that is only a prefix."""
    child_ptr: Ints
    partners: Words
    """The items of each root's children, which are too many to scan."""
    indptr: Ints
    members: Ints
    """Each counter's items."""
    found: Ints
    """Scratch space for the nodes that a removal affects, in row 0, and an addition, in row 1."""

    @staticmethod
    def of(itemsets: Sets, items: int) -> "Tries":
        """`itemsets` has each counter's items, ascending."""
        owners, starts = itemsets.owners, itemsets.indptr[itemsets.owners]
        rest, own = itemsets.lengths[owners] - 1, np.arange(len(owners)) - starts
        nodes, levels, size = itemsets.indices.astype(np.int64), [np.empty(0, np.int64)], items
        for depth in range(rest.max(initial=0)):
            deeper = np.flatnonzero(rest > depth)
            following = itemsets.indices[starts[deeper] + depth + (own[deeper] <= depth)]
            keys, places = np.unique(pair_keys(nodes[deeper], following), return_inverse=True)
            nodes[deeper], size = size + places, size + len(keys)
            levels.append(keys)
        keys, counter = np.concatenate(levels), np.zeros(size, np.int32)
        counter[nodes] = owners
        item, child_ptr = (
            np.append(np.arange(items), keys).astype(np.int32),
            offsets(np.bincount(keys >> 32, None, size)),
        )
        partners = bitsets(Sets(child_ptr[: items + 1], item[items:][: child_ptr[items]]).transposed(items), items)
        found = np.empty((2, size + 1), np.int32)
        return Tries(
            item, counter, (items + child_ptr).astype(np.int32), partners, itemsets.indptr, itemsets.indices, found
        )


class Matrix(NamedTuple):
    """The rows. Their sizes and hashes take in the items that never move, which have no bits."""

    by_row: Words
    by_item: Words
    sizes: Ints
    longest: int
    hashes: Ints
    is_copy: Mask
    salts: Ints
    rare: Ints
    """The sorted hashes that no row may have."""
    column: Ints
    """Each item's categorical column, or -1."""
    value_ptr: Ints
    values: Ints
    """Each column's items."""


class Proposals(NamedTuple):
    aims: Ints
    """The counter to mend, or `~row` for a row to resize."""
    items: Ints
    """A random item, as likely as it is common."""
    lots: Ints
    """Four random numbers each."""
    allowance: Floats
    """The rise in cost that is still accepted."""


def set_members(bits: Words) -> Sets:
    """The numbers in each bitset."""
    indptr = offsets(np.bitwise_count(bits).sum(axis=1, dtype=np.int64))
    numbers = np.empty(indptr[-1], np.int32)
    _list_bits(bits, numbers)
    return Sets(indptr, numbers)


@kernel
def _list_bits(bits: Words, numbers: Ints) -> None:
    size = 0
    for row in range(len(bits)):
        for place in range(bits.shape[1]):
            word = bits[row, place]
            while word != ZERO:
                numbers[size] = (place << 6) + lowest_bit(word)
                size += 1
                word &= word - ONE


@kernel
def try_flips(matrix: Matrix, tries: Tries, counters: Counters, proposals: Proposals, work: int) -> int:
    """Try the proposals in turn, until the `work` is spent. Returns how many were tried."""
    for counter in range(len(counters.counts)):
        _reprice(counters, counter)
    for step in range(len(proposals.aims)):
        if work < 0:
            return step
        work -= _PROPOSAL_WORK
        row, out, into = _propose(matrix, tries, counters, proposals, step)
        if row >= 0:
            work -= _try(matrix, tries, counters, row, out, into, proposals.allowance[step])
    return len(proposals.aims)


@helper
def _propose(matrix: Matrix, tries: Tries, counters: Counters, proposals: Proposals, step: int) -> tuple[int, int, int]:
    """A row, the item to take out and the item to put in. -1 is none."""
    aim, lots, drawn = proposals.aims[step], proposals.lots[step], int64(proposals.items[step])
    if aim < 0:
        row, size = ~aim, matrix.sizes[~aim]
        adding = size < matrix.longest and (size == 0 or counters.prices[1, size + 1] < counters.prices[0, size])
        item = drawn if adding else _some_bit(matrix.by_row[row], lots[0])
    else:
        members = tries.members[tries.indptr[aim] : tries.indptr[aim + 1]]
        item, adding = int64(members[lots[0] % len(members)]), counters.prices[1, aim] < counters.prices[0, aim]
        row = _some_row(matrix, members, item if adding else -1, lots[1])
    if row < 0 or item < 0:
        return -1, -1, -1
    other = -1
    if matrix.column[item] >= 0:
        values = matrix.values[matrix.value_ptr[matrix.column[item]] : matrix.value_ptr[matrix.column[item] + 1]]
        other = -1 if adding else int64(values[lots[2] % len(values)])
        for value in values:
            if adding and has(matrix.by_row[row], value):
                other = int64(value)
        if other < 0:
            return -1, -1, -1
    elif lots[3] % _REPLACING == 0:
        other = _some_bit(matrix.by_row[row], lots[2]) if adding else drawn
        if other >= 0 and matrix.column[other] >= 0:
            other = -1
    out, into = (other, item) if adding else (item, other)
    if into >= 0 and has(matrix.by_row[row], into):
        return -1, -1, -1
    return row, out, into


@helper
def _some_row(matrix: Matrix, members: Ints, lacking: int, lot: int) -> int:
    """A row that holds the `members`, except that it lacks that one. -1 if there is none."""
    words = matrix.by_item.shape[1]
    place = lot % words
    for _ in range(words):
        word = ~ZERO
        for item in members:
            word &= ~matrix.by_item[item, place] if item == lacking else matrix.by_item[item, place]
        if place == words - 1:
            word &= ~ZERO >> np.uint64(64 * words - len(matrix.sizes))
        if word != ZERO:
            return int64((place << 6) + _nth_bit(word, lot // words % popcount(word)))
        place = place + 1 if place + 1 < words else 0
    return -1


@helper
def _some_bit(bits: Words, lot: int) -> int:
    total = 0
    for word in bits:
        total += popcount(word)
    skip = lot % max(total, 1)
    for place in range(len(bits)):
        if skip < popcount(bits[place]):
            return (place << 6) + _nth_bit(bits[place], skip)
        skip -= popcount(bits[place])
    return -1


@helper
def _nth_bit(word: np.uint64, skip: int) -> int:
    for _ in range(skip):
        word &= word - ONE
    return lowest_bit(word)


@helper
def _try(matrix: Matrix, tries: Tries, counters: Counters, row: int, out: int, into: int, allowance: float) -> int:
    """Make the change if it costs less than the allowance and copies no rare basket. Returns the work done."""
    bits, size, code = matrix.by_row[row], matrix.sizes[row], matrix.hashes[row]
    grown = int64(into >= 0) - int64(out >= 0)
    if size + grown < 1 or size + grown > matrix.longest:
        return 0
    sized, lost, gained = max(size, size + grown), 0, 0
    cost = (counters.prices[int64(grown > 0), sized] if grown else 0.0) - FORCED * matrix.is_copy[row]
    if out >= 0:
        flip(bits, out)
        lost, code = _list_affected(tries, bits, out, tries.found[0]), code ^ matrix.salts[out]
        cost += _price(counters.prices[0], tries.counter, tries.found[0, :lost])
    if into >= 0:
        gained, code = _list_affected(tries, bits, into, tries.found[1]), code ^ matrix.salts[into]
        cost += _price(counters.prices[1], tries.counter, tries.found[1, :gained])
    if cost >= allowance or _is_among(code, matrix.rare):
        if out >= 0:
            flip(bits, out)
        return 4 * (lost + gained)
    if out >= 0:
        flip(matrix.by_item[out], row)
    if into >= 0:
        flip(matrix.by_item[into], row)
        flip(bits, into)
    for side, affected in enumerate((lost, gained)):
        for node in tries.found[side, :affected]:
            counters.counts[tries.counter[node]] += 2 * side - 1
            _reprice(counters, int64(tries.counter[node]))
    counters.counts[sized] += grown
    _reprice(counters, int64(sized))
    matrix.sizes[row], matrix.hashes[row], matrix.is_copy[row] = size + grown, code, False
    return 8 * (lost + gained)


@helper
def _list_affected(tries: Tries, bits: Words, item: int, found: Ints) -> int:
    """List the nodes of the item's tree whose other items are all in `bits`. Returns their number."""
    found[0], size, first = item, 1, int64(tries.child_ptr[item])
    for place in range(len(bits)):
        partners = tries.partners[item, place]
        held = partners & bits[place]
        while held != ZERO:
            found[size] = first + popcount(partners & ~held & (held - ONE))
            size += 1
            held &= held - ONE
        first += popcount(partners)
    done = 1
    while done < size:
        node = np.uint32(found[np.uint64(done)])  # Unsigned indices skip the test for negatives.
        for child in range(np.uint32(tries.child_ptr[node]), np.uint32(tries.child_ptr[node + np.uint32(1)])):
            other = np.uint64(tries.item[child])
            found[np.uint64(size)] = child
            size += int64(bits[other >> np.uint64(6)] >> (other & np.uint64(63)) & ONE)
        done += 1
    return size


@helper
def _price(prices: Floats, counter: Ints, nodes: Ints) -> float:
    total = 0.0
    for node in nodes:
        total += prices[np.uint32(counter[np.uint32(node)])]
    return total


@helper
def _reprice(counters: Counters, counter: int) -> None:
    count, scale, weight = counters.counts[counter], counters.scale[counter], counters.weight[counter]
    slope, least, most = 2 * scale * (count - counters.goal[counter]), counters.least[counter], counters.most[counter]
    counters.prices[0, counter] = scale - slope + weight * (int64(count <= least) - int64(count > most))
    counters.prices[1, counter] = scale + slope + weight * (int64(count >= most) - int64(count < least))


@helper
def _is_among(value: int, ordered: Ints) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low < len(ordered) and bool(ordered[low] == value)
