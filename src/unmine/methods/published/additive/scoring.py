"""The three objectives of a whole population, in one compiled call.

Only the rows that a chromosome names can change a count. Each item gets a bitset over those rows, first as they
were and then as they become, and one walk of the watched itemsets' prefix tree intersects them.
"""

from typing import NamedTuple

import numpy as np

from unmine.methods.published.additive.genome import Genome
from unmine.methods.published.additive.watch import LOST, Watch, Watched
from unmine.model.arrays import Ints, Sets, Words, distinct
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, popcount


class _Rows(NamedTuple):
    indptr: Ints
    slots: Ints
    """Each row's watched items, as positions in `_Scratch.bits`."""
    bounds: Ints
    added_ptr: Ints
    added: Ints
    """The slots that each segment adds."""


class _Tree(NamedTuple):
    child_ptr: Ints
    children: Ints
    slot: Ints
    counts: Ints


class _Scratch(NamedTuple):
    bits: Words
    """A line an item: the rows before, then the rows after."""
    levels: Words
    """The same for each itemset on the path being walked."""
    stack: Ints
    places: Ints
    """Each row's bit, or -1."""
    counts: Ints


class Scorer:
    """Scores chromosomes against the watched patterns, and mines their releases to find more."""

    def __init__(self, genome: Genome) -> None:
        self.genome, self.watch = genome, Watch(genome.draft)
        self._met: set[bytes] = set()
        self._lay_out()

    def score(self, population: Ints) -> Ints:
        """Exposed, lost and ghost for each chromosome. Ghosts are a lower bound until it has been through `meet`."""
        scores = np.zeros((len(population), 3), np.int64)
        self.damage[:] = 0
        genes = np.ascontiguousarray(population, np.int32)
        _score_all(genes, self._rows, self._tree, self.watch.patterns, self._scratch, scores, self.damage)
        return scores

    def meet(self, genes: Ints) -> bool:
        """Make this chromosome's score exact. Says whether that changes any scores."""
        if genes.tobytes() in self._met:
            return False
        self._met.add(genes.tobytes())
        if found := self.watch.meet(self.genome.decode(genes).baskets):
            self._lay_out()
        return found

    def _lay_out(self) -> None:
        trie, genome = self.watch.trie, self.genome
        baskets, added = genome.draft.baskets, genome.antecedents
        items = distinct(trie.item[1:])
        slots = np.full(len(baskets.names), -1, np.int32)
        slots[items] = np.arange(len(items))
        rows = baskets.where(slots[baskets.indices] >= 0)
        self._rows = _Rows(rows.indptr, slots[rows.indices], genome.bounds, added.indptr, slots[added.indices])
        size = len(trie.counts)
        children = Sets.from_pairs(trie.parent[1:], np.arange(1, size), size)
        self._tree = _Tree(children.indptr, children.indices, slots[trie.item], trie.counts)
        width = 2 * ((min(int(genome.bounds[-1]), len(baskets)) + 63) >> 6)
        self._scratch = _Scratch(
            np.empty((len(items), width), np.uint64),
            np.full((trie.depth + 1, width), ~ZERO),
            np.empty((trie.depth + 1, 2), np.int64),
            np.full(len(baskets), -1, np.int32),
            np.empty(size, np.int64),
        )
        self.damage: Ints = np.zeros(len(self.watch.patterns.whole), np.int64)
        """For each watched pattern, the chromosomes of the last call that it counted against."""


@kernel
def _score_all(
    population: Ints, rows: _Rows, tree: _Tree, watched: Watched, scratch: _Scratch, scores: Ints, damage: Ints
) -> None:
    counts = scratch.counts
    for member in range(len(population)):
        _mark(population[member], rows, scratch.bits, scratch.places)
        _recount(tree, scratch)
        for pattern in range(len(damage)):
            count, objective = counts[watched.whole[pattern]], watched.objective[pattern]
            needed = watched.numerator[pattern] * counts[watched.antecedent[pattern]]
            holds = (count >= watched.min_count[pattern]) & (count * watched.denominator[pattern] >= needed)
            if holds != (objective == LOST):
                scores[member, objective] += 1
                damage[pattern] += 1


@helper
def _mark(genes: Ints, rows: _Rows, bits: Words, places: Ints) -> None:
    half, used = bits.shape[1] >> 1, 0
    for slot in range(len(bits)):
        for word in range(2 * half):
            bits[slot, word] = ZERO
    for segment in range(len(rows.bounds) - 1):
        for gene in range(rows.bounds[segment], rows.bounds[segment + 1]):
            row = genes[gene]
            if places[row] < 0:  # A row that several segments name is still one row.
                places[row] = used
                _set(bits, rows.slots, rows.indptr[row], rows.indptr[row + 1], int64(used))
                used += 1
            _set(bits, rows.added, rows.added_ptr[segment], rows.added_ptr[segment + 1], 64 * half + places[row])
    for row in genes:
        places[row] = -1
    for slot in range(len(bits)):
        for word in range(half):
            bits[slot, half + word] |= bits[slot, word]


@helper
def _set(bits: Words, slots: Ints, start: int, end: int, place: int) -> None:
    word, bit = np.uint64(place >> 6), ONE << np.uint64(place & 63)
    for entry in range(start, end):
        bits[np.uint32(slots[np.uint64(entry)]), word] |= bit  # Unsigned indices skip the test for negatives.


@helper
def _recount(tree: _Tree, scratch: _Scratch) -> None:
    """A level of the stack is the next child to visit, and the end of its siblings."""
    bits, levels, stack, counts = scratch.bits, scratch.levels, scratch.stack, scratch.counts
    for node in range(len(counts)):
        counts[node] = tree.counts[node]
    half, depth = bits.shape[1] >> 1, 0
    stack[0, 0], stack[0, 1] = tree.child_ptr[0], tree.child_ptr[1]
    while depth >= 0:
        if stack[depth, 0] == stack[depth, 1]:
            depth -= 1
            continue
        node = tree.children[stack[depth, 0]]
        stack[depth, 0] += 1
        above, own, out = levels[depth], bits[tree.slot[node]], levels[depth + 1]
        after = _meet_bits(above[half:], own[half:], out[half:])
        if after:
            counts[node] += after - _meet_bits(above[:half], own[:half], out[:half])
            depth += 1
            stack[depth, 0], stack[depth, 1] = tree.child_ptr[node], tree.child_ptr[node + 1]


@helper
def _meet_bits(first: Words, second: Words, out: Words) -> int:
    count = 0
    for word in range(len(out)):
        out[word] = first[word] & second[word]
        count += popcount(out[word])
    return count
