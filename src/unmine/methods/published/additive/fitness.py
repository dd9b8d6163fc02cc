"""The three objectives of a whole population, in one compiled call.

Only the rows that a chromosome names can change a count. Each item gets a bitset over those rows, first as they
were and then as they become, and one walk of the tracked itemsets' prefix tree intersects them.
"""

from typing import NamedTuple

import numpy as np

from unmine.methods.published.additive.genome import Genome
from unmine.methods.published.additive.tracked_patterns import LOST, PatternTracker, TrackedPatterns
from unmine.model.arrays import Ints, Sets, Words, distinct
from unmine.runtime.kernels import ONE, ZERO, helper, int64, kernel, popcount


class _RowItems(NamedTuple):
    indptr: Ints
    slots: Ints
    """Each row's tracked items, as positions in `_Scratch.bits`."""
    bounds: Ints
    added_ptr: Ints
    added: Ints
    """The slots that each segment adds."""


class _TrieArrays(NamedTuple):
    child_ptr: Ints
    children: Ints
    slot: Ints
    counts: Ints


class _Scratch(NamedTuple):
    bits: Words
    """For each item, a bitset of the chosen rows before the additions, followed by one after them."""
    levels: Words
    """The same for each itemset on the path being walked."""
    stack: Ints
    places: Ints
    """Each row's bit, or -1."""
    counts: Ints


class Scorer:
    """Scores chromosomes against the tracked patterns, and mines their releases to find more."""

    def __init__(self, genome: Genome) -> None:
        self.genome, self.tracker = genome, PatternTracker(genome.release)
        self._mined: set[bytes] = set()
        self._lay_out()

    def score(self, population: Ints) -> Ints:
        """Exposed, lost and ghost for each chromosome. Ghosts are a lower bound until `track_ghosts` has seen it."""
        scores = np.zeros((len(population), 3), np.int64)
        self.damage[:] = 0
        genes = np.ascontiguousarray(population, np.int32)
        _score_all(genes, self._rows, self._tree, self.tracker.patterns, self._scratch, scores, self.damage)
        return scores

    def track_ghosts(self, genes: Ints) -> bool:
        """Mine this chromosome's release, which makes its score exact. Returns whether any score may have changed."""
        if genes.tobytes() in self._mined:
            return False
        self._mined.add(genes.tobytes())
        if found := self.tracker.track_ghosts(self.genome.decode(genes).baskets):
            self._lay_out()
        return found

    def _lay_out(self) -> None:
        """Build the kernel's arrays, which grow with the tracked patterns."""
        trie, genome = self.tracker.trie, self.genome
        baskets, added = genome.release.baskets, genome.antecedents
        items = distinct(trie.item[1:])
        slots = np.full(len(baskets.names), -1, np.int32)
        slots[items] = np.arange(len(items))
        rows = baskets.where(slots[baskets.indices] >= 0)
        self._rows = _RowItems(rows.indptr, slots[rows.indices], genome.bounds, added.indptr, slots[added.indices])
        size = len(trie.counts)
        children = Sets.from_pairs(trie.parent[1:], np.arange(1, size), size)
        self._tree = _TrieArrays(children.indptr, children.indices, slots[trie.item], trie.counts)
        width = 2 * ((min(int(genome.bounds[-1]), len(baskets)) + 63) >> 6)
        self._scratch = _Scratch(
            np.empty((len(items), width), np.uint64),
            np.full((trie.depth + 1, width), ~ZERO),
            np.empty((trie.depth + 1, 2), np.int64),
            np.full(len(baskets), -1, np.int32),
            np.empty(size, np.int64),
        )
        self.damage: Ints = np.zeros(len(self.tracker.patterns.whole), np.int64)
        """For each tracked pattern, the chromosomes of the last call that it counted against."""


@kernel
def _score_all(
    population: Ints,
    rows: _RowItems,
    tree: _TrieArrays,
    tracked: TrackedPatterns,
    scratch: _Scratch,
    scores: Ints,
    damage: Ints,
) -> None:
    counts = scratch.counts
    for member in range(len(population)):
        _mark(population[member], rows, scratch.bits, scratch.places)
        _recount(tree, scratch)
        for pattern in range(len(damage)):
            count, objective = counts[tracked.whole[pattern]], tracked.objective[pattern]
            needed = tracked.numerator[pattern] * counts[tracked.antecedent[pattern]]
            holds = (count >= tracked.min_count[pattern]) & (count * tracked.denominator[pattern] >= needed)
            if holds != (objective == LOST):
                scores[member, objective] += 1
                damage[pattern] += 1


@helper
def _mark(genes: Ints, rows: _RowItems, bits: Words, places: Ints) -> None:
    """Fill `bits` for one chromosome."""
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
def _recount(tree: _TrieArrays, scratch: _Scratch) -> None:
    """Count every itemset of the trie after the additions, depth first.

    A level of the stack is the next child to visit, and the end of its siblings.
    """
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
        after = _intersect(above[half:], own[half:], out[half:])
        if after:
            counts[node] += after - _intersect(above[:half], own[:half], out[:half])
            depth += 1
            stack[depth, 0], stack[depth, 1] = tree.child_ptr[node], tree.child_ptr[node + 1]


@helper
def _intersect(first: Words, second: Words, out: Words) -> int:
    """Store the intersection of two bitsets in `out`, and return its size."""
    count = 0
    for word in range(len(out)):
        out[word] = first[word] & second[word]
        count += popcount(out[word])
    return count
