"""From a draft and the cells that may be flipped to a `Model`: keep what is at risk, and merge what is alike."""

from fractions import Fraction

import numpy as np

from unmine.methods.bits import set_bits
from unmine.methods.min_loss.model.bitsets import MIX, ItemBitsets, Survey, item_bitsets, rows_by_counter, survey
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.network import Network, restricted, transposed, unsigned
from unmine.methods.min_loss.model.reduced import HardConstraints, Layout, Model, Penalties
from unmine.methods.min_loss.model.risks import Risks, find_risks, merge_keys
from unmine.model.arrays import Floats, Ints, Mask, Sets, Words, among, distinct, offsets, pair_keys
from unmine.model.constraints import HOLES, RESOLUTION
from unmine.model.edits import cells_in
from unmine.model.thresholds import small_ratio
from unmine.runtime.kernels import ONE

_PRIORITIES = dict.fromkeys(HOLES, 0.5) | {"no gain": 0.02, "no loss": 0.02}
"""A removal comes first, and the other half of its move follows."""
_FIRST_COUNTERS = np.uint64(0x5555555555555555)
_MOST_LISTED, _WIDE = 2_000_000, 64
"""Once the constraints' lists have that many cells, one that is moved by over 1 in so many of all cells gets none."""


def reduce_problem(
    draft: Draft,
    cells: Ints,
    scale: int = 1,
    penalised: bool = True,
    most_penalties: int = 2**31,
    share: Floats | None = None,
) -> Model:
    """`cells` are sorted keys. Unless `penalised`, the model has the constraints alone.

    Cells that stand for `scale` like them have this `share` of each constraint's network.
    """
    rows = distinct(cells >> 32)
    by_row = cells_in(cells, rows)
    current, tree, plain = draft.rows(rows), draft.candidates.tree, draft.plain_sets
    original = draft.holds_originally(cells)
    present = original != draft.has_edited(cells)
    wanted = np.zeros(len(tree.order) + 1, np.bool_)
    wanted[plain.indices] = True
    wanted[tree.order[tree.nodes.rank[tree.lengths == 1]]] |= penalised
    grid = item_bitsets(current, by_row, wanted)
    moves = survey(grid, tree.sets if penalised else Sets.of([]))
    only_removes = bool((present & original).all())
    risks = find_risks(draft, moves, scale, only_removes, len(rows), most_penalties) if penalised else Risks.none(draft)
    first = _whole_words(len(draft.constraint_counts))
    nodes, counter_of = _counters(draft, grid, moves, risks, first)
    itemsets = Sets.join([_padded(plain, _whole_words(len(plain))), tree.sets.take(nodes)])
    bits = rows_by_counter(grid, itemsets, len(rows))
    least = _must_not_empty(draft, rows, by_row, current, present)
    network = _network(draft, cells, present, (least & (by_row.lengths == 1))[by_row.owners])
    layout = _layout(
        by_row,
        least,
        present,
        original,
        itemsets,
        bits,
        _whole_words(len(plain)) >> 6,
        scale,
        network,
        draft.index.prices(cells),
    )
    constraints = _constraints(draft, layout, bits)
    layout, end = _with_constraint_words(layout, first >> 6), first + len(nodes)
    penalties = _penalties(draft, risks, counter_of, end)
    counts, behind, reach = np.zeros((3, len(penalties.weight)), np.int64)
    counts[: len(draft.constraint_counts)], counts[first:end] = draft.constraint_counts, draft.counts[nodes]
    behind[first:end], reach[first:end] = nodes, (moves.down + moves.up)[nodes]
    settled = draft.effects - _effects(penalties, counts) if penalised else 0
    counts = counts if share is None else constraints.sampled(counts, share, scale)
    return Model(layout, penalties, constraints, cells, present, counts, behind, reach, settled, risks.complete)


def _whole_words(counters: int) -> int:
    return -(-counters // 64) * 64


def _network(draft: Draft, cells: Ints, present: Mask, stuck: Mask) -> Network:
    """A `stuck` cell is the last of a row that may not be emptied, so no clause of it can be made false."""
    network, stuck = draft.network(cells), stuck & present
    if not stuck.any():
        return network
    free = restricted(network, np.flatnonzero(~stuck), present)
    lengths = np.zeros(len(cells), np.int64)
    lengths[~stuck] = np.diff(free.cell_ptr)
    return free._replace(
        cell_ptr=unsigned(offsets(lengths)), clause_cells=unsigned(np.flatnonzero(~stuck)[free.clause_cells])
    )


def _with_constraint_words(layout: Layout, words: int) -> Layout:
    """With empty words for the counters that only the network moves, between the plain constraints' and the rest."""
    plain, gap = layout.constraint_words, words - layout.constraint_words
    return layout._replace(
        word_index=unsigned(layout.word_index + gap * (layout.word_index >= plain)),
        slot_bits=np.ascontiguousarray(np.insert(layout.slot_bits, np.full(gap, plain), 0, axis=1)),
        constraint_words=words,
    )


def _counters(draft: Draft, grid: ItemBitsets, moves: Survey, risks: Risks, first: int) -> tuple[Ints, Ints]:
    """One node for each counter from `first` on, and each node's counter."""
    used = risks.counted
    _, places, merged = np.unique(merge_keys(draft, moves, used), return_index=True, return_inverse=True)
    # Counters with the same busy items go side by side, so that a flip finds most words empty.
    busy = np.bitwise_count(grid.flippable).sum(axis=1, dtype=np.int64)
    worth = np.where(busy > 0, 0.5 ** np.argsort(np.argsort(-busy, kind="stable")), 0)
    itemsets = draft.candidates.tree.sets.take(used[places])
    order = np.lexsort((places, np.bincount(itemsets.owners, worth[grid.slots[itemsets.indices]], len(itemsets))))
    counter_of = np.zeros(len(draft.counts), np.int64)
    counter_of[used] = first + np.argsort(order)[merged]
    return used[places][order], counter_of


def _padded(itemsets: Sets, size: int) -> Sets:
    return Sets(np.pad(itemsets.indptr, (0, size - len(itemsets)), "edge"), itemsets.indices)


def _must_not_empty(draft: Draft, rows: Ints, cells: Sets, current: Sets, present: Mask) -> Mask:
    """Marks the rows that have nothing but their cells, and may not be dropped."""
    if draft.expendable is None:
        return np.zeros(len(rows), np.bool_)
    anchored = current.lengths > np.bincount(cells.owners, present, len(cells))
    return ~anchored & ~among(rows, draft.expendable) & (rows < len(draft.problem.baskets))


def _layout(
    cells: Sets,
    least: Mask,
    present: Mask,
    original: Mask,
    itemsets: Sets,
    bits: Words,
    first_word: int,
    scale: int,
    network: Network,
    price: Floats,
) -> Layout:
    items, owners = distinct(cells.indices), cells.owners
    slots = np.searchsorted(items, cells.indices)
    slot_bits = np.zeros((len(items) + 1, bits.shape[1]), np.uint64)
    flippable = among(itemsets.indices, items)
    set_bits(slot_bits, np.searchsorted(items, itemsets.indices[flippable]), itemsets.owners[flippable])
    salts = np.random.default_rng(1).bit_generator.random_raw(bits.shape[1] + 4 * len(items)) | np.uint64(1)
    hashes = np.add.reduceat(salts[bits.shape[1] + 4 * slots + 2 * present + original], cells.indptr[:-1]) + least
    rows, words = np.divmod(np.flatnonzero(bits != 0), bits.shape[1])
    filled = bits[rows, words]
    mixed = (filled ^ (filled >> np.uint64(32))) * salts[words]
    np.add.at(hashes, rows, (mixed ^ (mixed >> np.uint64(29))) * MIX)
    _, examples, row_class = np.unique(hashes, return_index=True, return_inverse=True)
    shared = Sets(offsets(np.bincount(rows, minlength=len(bits))), np.arange(len(rows))).take(examples)
    classes, words = shared.owners, words[shared.indices]
    return Layout(
        unsigned(row_class),
        unsigned(cells.indptr),
        least.astype(np.int64),
        unsigned(owners),
        unsigned(slots),
        original,
        unsigned(offsets(np.bincount(2 * classes + (words >= first_word), minlength=2 * len(examples)))),
        unsigned(words),
        filled[shared.indices],
        slot_bits,
        first_word,
        scale,
        network,
        price,
    )


def _penalties(draft: Draft, risks: Risks, counter_of: Ints, counters: int) -> Penalties:
    size = _whole_words(counters)
    weight = np.bincount(counter_of[risks.nodes], draft.candidates.itemset_signs[risks.nodes], size) * float(
        risks.weight
    )
    keys = pair_keys(counter_of[risks.rules.whole], counter_of[risks.rules.antecedent] * 2 + (risks.rule_signs < 0))
    keys, copies = np.unique(keys, return_counts=True)
    whole, left = keys >> 32, keys.astype(np.int32) >> 1
    return Penalties(
        weight.astype(np.float64),
        unsigned(offsets(np.bincount(whole, minlength=size))),
        unsigned(whole),
        unsigned(left),
        np.where(keys & 1, -copies, copies) * float(risks.weight),
        unsigned(offsets(np.bincount(left, minlength=size))),
        unsigned(np.argsort(left, kind="stable")),
        draft.problem.min_count,
        *small_ratio(draft.problem.thresholds.confidence or Fraction(1)),
    )


def _effects(penalties: Penalties, counts: Ints) -> int:
    whole, left = counts[penalties.whole], counts[penalties.left]
    holds = (whole >= penalties.min_count) & (whole * penalties.denominator >= left * penalties.numerator)
    itemsets = np.abs(penalties.weight)[(counts >= penalties.min_count) == (penalties.weight < 0)]
    return int(itemsets.sum() + np.abs(penalties.rule_weight)[holds == (penalties.rule_weight < 0)].sum())


def _plain_movers(layout: Layout, bits: Words, constraints: int) -> tuple[Sets, Mask]:
    """The cells that move each of the plain constraints, and which are `wide`. A word has the counters of 32."""
    parts, wide, listed = [Sets.of([])], np.zeros((layout.constraint_words, 32), np.bool_), 0
    lengths, slots = np.diff(layout.cell_ptr).astype(np.int64), layout.cell_slot.astype(np.int64)
    for word in range(layout.constraint_words):
        moved = np.repeat(bits[:, word], lengths) & layout.slot_bits[:, word].copy().take(slots)
        moved = moved[cells := np.flatnonzero(moved != 0)]
        # The lowest bit of each cell's is taken in turn: most cells move only one or two of the 32.
        left, found = (moved | moved >> ONE) & _FIRST_COUNTERS, [np.empty(0, np.int64)]
        while len(left):
            rest = left & (left - ONE)
            found.append(pair_keys(np.bitwise_count((left ^ rest) - ONE).astype(np.int32) >> 1, cells))
            left, cells = rest[rest != 0], cells[rest != 0]
        moves = np.sort(np.concatenate(found))
        sizes = np.bincount(moves >> 32, minlength=32)
        wide[word] = (listed + sizes.sum() > _MOST_LISTED) & (sizes * _WIDE > len(layout.cell_row))
        parts.append(Sets(offsets(sizes * ~wide[word]), moves[~wide[word][moves >> 32]].astype(np.int32)))
        listed += len(parts[-1].indices)
    return Sets.join(parts).take(np.arange(constraints)), wide.ravel()[:constraints]


def _constraints(draft: Draft, layout: Layout, bits: Words) -> HardConstraints:
    network, plain = layout.network, len(draft.plain_sets) // 2
    own, wide = _plain_movers(layout, bits, plain)
    moved = unsigned((network.counter >> 1) - plain)[network.conjunction[network.cell_clauses]]
    others = Sets(*transposed(network.cell_ptr, moved, len(draft.constraints) - plain))
    movers = Sets.join([own, Sets(others.indptr.astype(np.int64), others.indices.view(np.int32))])
    numerator, denominator = np.array([small_ratio(constraint.confidence) for constraint in draft.constraints]).T.copy()
    asked = draft.constraints
    return HardConstraints(
        count=np.array([each.count for each in asked]),
        numerator=numerator,
        denominator=denominator,
        keep=np.array([each.keep for each in asked]),
        cell_ptr=unsigned(movers.indptr),
        cells=unsigned(movers.indices),
        wide=np.pad(wide, (0, len(others))),
        plain=plain,
        unit=np.array([1 / RESOLUTION if each.total else 1.0 for each in asked]),
        headroom=np.array([each.headroom for each in asked], np.float64),
        tolerance=np.array([each.tolerance for each in asked], np.float64),
        soft=np.array([each.is_soft for each in asked]),
        priority=np.array([_PRIORITIES.get(each.aim, 1.0) for each in asked]),
    )
