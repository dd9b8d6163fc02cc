"""Coarse views of a model, in which one row stands for several like it.

While the costs are smooth over many rows, single rows do not matter, and a sample moves many times faster.
"""

from dataclasses import dataclass

import numpy as np

from unmine.methods.min_loss.model.network import capacity, restricted, unsigned
from unmine.methods.min_loss.model.reduced import Layout, Model
from unmine.model.arrays import Ints, Mask, Sets, offsets, pair_keys, spans


@dataclass(frozen=True, eq=False)
class Level:
    layout: Layout
    counts: Ints
    cells: Ints
    """The full model's cell behind each of its own."""
    stand_in: Ints
    """For each cell of the full model, the cell here that stands for it, or -1."""

    @staticmethod
    def whole(model: Model) -> "Level":
        cells = np.arange(len(model.cells))
        return Level(model.layout, model.counts, cells, cells)

    def spread(self, present: Mask, start: Mask) -> Mask:
        """The full model's cells, each flipped from `start` if its stand-in is."""
        flipped = np.append(present != start[self.cells], False)
        return np.where(flipped[self.stand_in], ~start, start)


def alike_order(layout: Layout, random: np.random.Generator) -> Ints:
    """The rows, with those that have the same cells and similar counters side by side.

    Equal rows are shuffled, so that those which follow one stand-in are not neighbours in the file.
    """
    cell_ptr, word_ptr = layout.cell_ptr.astype(np.int64), layout.word_ptr.astype(np.int64)[::2]
    salts = random.integers(2**40, size=2 * len(layout.slot_bits))
    kinds = np.add.reduceat(salts[2 * layout.cell_slot + layout.original], cell_ptr[:-1])
    sizes = np.diff(offsets(np.bitwise_count(layout.word_bits).astype(np.int64))[word_ptr])
    return np.lexsort((random.random(len(kinds)), layout.row_class, sizes[layout.row_class], kinds))


def coarsen(model: Model, order: Ints, step: int) -> Level:
    """Every `step`th row of `order`."""
    layout = model.layout
    rows = order[step // 2 :: step]
    starts = layout.cell_ptr[rows].astype(np.int64)
    lengths = layout.cell_ptr[rows + 1] - starts
    cells = spans(starts, lengths)
    owners = Sets(offsets(lengths), cells).owners
    coarse = layout._replace(
        row_class=layout.row_class[rows],
        cell_ptr=unsigned(offsets(lengths)),
        least=layout.least[rows],
        cell_row=unsigned(owners),
        cell_slot=layout.cell_slot[cells],
        original=layout.original[cells],
        price=layout.price[cells],
        scale=layout.scale * step,
        network=restricted(layout.network, cells, model.present),
    )
    own = pair_keys(owners, 2 * coarse.cell_slot + coarse.original)
    wanted = pair_keys((np.argsort(order) // step)[layout.cell_row], 2 * layout.cell_slot + layout.original)
    places = np.searchsorted(own, wanted).clip(max=len(own) - 1)
    sampled, whole = (capacity(each.network, len(model.constraints.keep)) for each in (coarse, layout))
    counts = model.constraints.sampled(model.counts, sampled / whole.clip(1) / layout.scale, coarse.scale)
    return Level(coarse, counts, cells, np.where(own[places] == wanted, places, -1))
