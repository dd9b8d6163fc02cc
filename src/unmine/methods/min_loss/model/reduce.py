"""From a draft and the cells that may be flipped to a `Model`: keep what is at risk, and merge what is alike."""

from fractions import Fraction

import numpy as np

from unmine.methods.bits import set_bits, unpacked
from unmine.methods.min_loss.model.bitsets import MIX, Grid, Survey, make_grid, rows_by_counter, survey
from unmine.methods.min_loss.model.constraints import duty_sets
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduced import Duties, Guards, Layout, Model, unsigned
from unmine.methods.min_loss.model.risks import Risks, find_risks, merge_keys
from unmine.model.arrays import Ints, Mask, Sets, Words, among, distinct, offsets, pair_keys
from unmine.model.thresholds import small_ratio


def shrink(draft: Draft, cells: Ints, scale: int = 1, guarded: bool = True, most_guards: int = 2**31) -> Model:
    """`cells` are sorted keys. Unless `guarded`, the model has the duties alone."""
    rows = distinct(cells >> 32)
    by_row = Sets.from_cells(cells, rows)
    current, tree = draft.rows(rows), draft.watch.tree
    present = among(cells, pair_keys(rows[current.owners], current.indices))
    original = draft.holds_originally(cells)
    wanted = np.zeros(len(tree.order), np.bool_)
    wanted[duty_sets(draft.duties).indices] = True
    wanted[tree.order[tree.nodes.rank[tree.lengths == 1]]] |= guarded
    grid = make_grid(current, by_row, wanted)
    moves = survey(grid, tree.sets if guarded else Sets.of([]))
    only_removes = bool((present & original).all())
    risks = find_risks(draft, moves, scale, only_removes, len(rows), most_guards) if guarded else Risks.none(draft)
    first = -(-2 * len(draft.duties) // 64) * 64
    nodes, counter_of = _counters(draft, grid, moves, risks, first)
    itemsets = Sets.join([_padded(duty_sets(draft.duties), first), tree.sets.take(nodes)])
    bits = rows_by_counter(grid, itemsets, len(rows))
    _confine_to_groups(draft, rows, bits)
    least = _must_not_empty(draft, rows, by_row, current, present)
    layout = _layout(by_row, least, present, original, itemsets, bits, first, scale)
    guards = _guards(draft, risks, counter_of, len(itemsets))
    counts, behind, reach = np.zeros((3, len(guards.weight)), np.int64)
    counts[: len(draft.duty_counts)], counts[first : len(itemsets)] = draft.duty_counts, draft.counts[nodes]
    behind[first : len(itemsets)], reach[first : len(itemsets)] = nodes, (moves.down + moves.up)[nodes]
    settled = draft.effects - _effects(guards, counts) if guarded else 0
    duties = _duties(draft, layout, bits)
    return Model(layout, guards, duties, cells, present, counts, behind, reach, settled, risks.complete)


def _counters(draft: Draft, grid: Grid, moves: Survey, risks: Risks, first: int) -> tuple[Ints, Ints]:
    """One node for each counter from `first` on, and each node's counter."""
    used = risks.counted
    _, places, merged = np.unique(merge_keys(draft, moves, used), return_index=True, return_inverse=True)
    # Counters with the same busy items go side by side, so that a flip finds most words empty.
    busy = np.bitwise_count(grid.flippable).sum(axis=1, dtype=np.int64)
    worth = np.where(busy > 0, 0.5 ** np.argsort(np.argsort(-busy, kind="stable")), 0)
    itemsets = draft.watch.tree.sets.take(used[places])
    order = np.lexsort((places, np.bincount(itemsets.owners, worth[grid.slots[itemsets.indices]], len(itemsets))))
    counter_of = np.zeros(len(draft.counts), np.int64)
    counter_of[used] = first + np.argsort(order)[merged]
    return used[places][order], counter_of


def _padded(itemsets: Sets, size: int) -> Sets:
    return Sets(np.pad(itemsets.indptr, (0, size - len(itemsets)), "edge"), itemsets.indices)


def _confine_to_groups(draft: Draft, rows: Ints, bits: Words) -> None:
    """A duty of one group is moved by that group's rows alone."""
    if (groups := draft.problem.groups) is None:
        return
    scope = np.repeat([duty.group for duty in draft.duties], 2)
    own = np.zeros((len(groups.names) + 1, (len(scope) + 63) >> 6), np.uint64)
    set_bits(own, scope % len(own), np.arange(len(scope)))
    bits[:, : own.shape[1]] &= own[groups.codes[rows]] | own[-1]


def _must_not_empty(draft: Draft, rows: Ints, cells: Sets, current: Sets, present: Mask) -> Mask:
    """Marks the rows that have nothing but their cells, and may not be dropped."""
    if draft.expendable is None:
        return np.zeros(len(rows), np.bool_)
    anchored = current.lengths > np.bincount(cells.owners, present, len(cells))
    return ~anchored & ~among(rows, draft.expendable)


def _layout(
    cells: Sets, least: Mask, present: Mask, original: Mask, itemsets: Sets, bits: Words, first: int, scale: int
) -> Layout:
    items, owners = distinct(cells.indices), cells.owners
    slots = np.searchsorted(items, cells.indices)
    slot_bits = np.zeros((len(items) + 1, bits.shape[1]), np.uint64)
    flippable = among(itemsets.indices, items)
    set_bits(slot_bits, np.searchsorted(items, itemsets.indices[flippable]), itemsets.owners[flippable])
    salts = np.random.default_rng(1).bit_generator.random_raw(bits.shape[1] + 4 * len(items)) | np.uint64(1)
    hashes = np.add.reduceat(salts[bits.shape[1] + 4 * slots + 2 * present + original], cells.indptr[:-1]) + least
    for word in range(bits.shape[1]):
        mixed = (bits[:, word] ^ (bits[:, word] >> np.uint64(32))) * salts[word]
        hashes += (mixed ^ (mixed >> np.uint64(29))) * MIX
    _, examples, row_class = np.unique(hashes, return_index=True, return_inverse=True)
    shared = bits[examples]
    classes, words = np.nonzero(shared)
    return Layout(
        unsigned(row_class),
        unsigned(cells.indptr),
        least.astype(np.int64),
        unsigned(owners),
        unsigned(slots),
        original,
        unsigned(offsets(np.bincount(2 * classes + (words >= first >> 6), minlength=2 * len(examples)))),
        unsigned(words),
        shared[classes, words],
        slot_bits,
        first >> 6,
        scale,
    )


def _guards(draft: Draft, risks: Risks, counter_of: Ints, counters: int) -> Guards:
    size = -(-counters // 64) * 64
    weight = np.bincount(counter_of[risks.nodes], draft.watch.itemset_signs[risks.nodes], size) * float(risks.weight)
    keys = pair_keys(counter_of[risks.rules.whole], counter_of[risks.rules.antecedent] * 2 + (risks.rule_signs < 0))
    keys, copies = np.unique(keys, return_counts=True)
    whole, left = keys >> 32, keys.astype(np.int32) >> 1
    return Guards(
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


def _effects(guards: Guards, counts: Ints) -> int:
    whole, left = counts[guards.whole], counts[guards.left]
    holds = (whole >= guards.min_count) & (whole * guards.denominator >= left * guards.numerator)
    itemsets = np.abs(guards.weight)[(counts >= guards.min_count) == (guards.weight < 0)]
    return int(itemsets.sum() + np.abs(guards.rule_weight)[holds == (guards.rule_weight < 0)].sum())


def _duties(draft: Draft, layout: Layout, bits: Words) -> Duties:
    words = layout.duty_words
    moved = bits[:, :words][layout.cell_row] & layout.slot_bits[:, :words][layout.cell_slot]
    cells, places = np.nonzero(moved)
    entries, bit = np.nonzero(unpacked(moved[cells, places]).reshape(-1, 64))
    movers = Sets.from_pairs((places[entries] * 64 + bit) >> 1, cells[entries], len(draft.duties))
    numerator, denominator = np.array([small_ratio(duty.confidence) for duty in draft.duties]).T.copy()
    counts, keep = np.array([duty.count for duty in draft.duties]), np.array([duty.keep for duty in draft.duties])
    return Duties(counts, numerator, denominator, keep, unsigned(movers.indptr), unsigned(movers.indices))
