"""What the compiled search keeps, and what it is asked to minimise.

Each penalty has a *margin*, which is negative once its side effect occurs, and a smooth cost of that margin. Each
counter has two *prices*, the cost of one row fewer and of one row more, so that a flip is priced by summing them.

The search sees each array as a bare address, so all are flat, and their lengths are given apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmine.methods.min_loss.model.network import truth, unsigned
from unmine.methods.min_loss.model.reduced import HardConstraints, Layout, Penalties
from unmine.model.arrays import Floats, Ints, Mask, Words
from unmine.runtime.kernels import helper, int64

Singles = NDArray[np.float32]
"""Estimates need no more digits, and twice as many fit in the processor's cache and in its vectors."""

EFFECTS, EDITS, UNMET, WORK, TOUCHED, CURSOR = range(6)
"""Places in `State.totals`."""
COST, LESS, MORE, FACTOR, MARGIN, WORTH = range(TERMS := 6)
"""Places among a rule's terms: its cost, its two prices, their factor on the antecedent, its margin and its weight."""


class State(NamedTuple):
    cells: int
    counters: int
    constraints: int
    no_slot: int
    """The empty last row of `Layout.slot_bits`."""
    has_itemsets: bool
    has_rules: bool
    present: Mask
    absent: Ints
    """Each row's absent slots, packed from its first cell on."""
    absent_count: Ints
    counts: Ints
    touched: Ints
    """The counters whose constraints or rules are not settled."""
    marked: Mask
    less: Singles
    more: Singles
    worth: Singles
    """The weight of the itemsets on each counter, with its emphasis."""
    last_price: Singles
    """What each cell cost the penalties when it was last priced; NaN if its row has changed since."""
    rule_terms: Singles
    constraint_costs: Floats
    excess: Floats
    """How far each constraint is from being met, in rows."""
    last_excess: Floats
    """And how far it was when its multiplier was last updated."""
    supply: Ints
    """The present cells of each clause of the network."""
    missing: Ints
    """The false clauses of each conjunction."""
    trail: Ints
    """The cells of the move that is being made."""
    paid: Floats
    """The prices of the edited cells, in one element."""
    totals: Ints
    random: Words


class Curve(NamedTuple):
    """The cost of each margin, in rows. Past its ends it goes straight on."""

    middle: int
    """The place of a margin of 0."""
    smooth: Floats
    step: float
    """The extra cost of a negative margin."""
    by_count: Floats
    """The two together, by an itemset's spare rows: for one to keep, and from `2 * middle` on for a ghost."""

    @staticmethod
    def of(smooth: Floats, step: float, scale: int) -> "Curve":
        """Where a row stands for `scale`, spare rows are rounded down, so each gets the cost at its midpoint."""
        middle = len(smooth) >> 1
        kept = smooth[:-1] + (smooth[1:] - smooth[:-1]) * (0.5 - 0.5 / scale)
        kept[:middle] += step
        return Curve(middle, smooth, step, np.concatenate([kept, kept[::-1]]))


class Costs(NamedTuple):
    """What the search minimises for now."""

    curve: Curve
    emphasis: Floats
    """A factor on the penalties of each counter's itemset."""
    edit: float
    multiplier: Floats
    """Each constraint's price where it is just met."""
    highest: Floats
    """The most to which annealing may raise that."""
    width: Floats
    """The excess at which that price doubles. 0 makes it 1 wherever the constraint is unmet, and 0 elsewhere."""
    allowance: Floats
    """The rows by which each may be exceeded at no cost; if negative, those that it must have to spare."""


def fresh_state(
    layout: Layout, penalties: Penalties, constraints: HardConstraints, counts: Ints, present: Mask, seed: Words
) -> State:
    """With no costs or prices yet."""
    size, (supply, missing) = len(counts), truth(layout.network, present)
    gone = np.flatnonzero(~present)
    rows, absent = layout.cell_row[gone], np.zeros_like(layout.cell_slot)
    absent[layout.cell_ptr[rows] + np.arange(len(gone)) - np.searchsorted(rows, rows)] = layout.cell_slot[gone]
    state = State(
        cells=len(present),
        counters=size,
        constraints=len(constraints.keep),
        no_slot=len(layout.slot_bits) - 1,
        has_itemsets=bool(penalties.weight.any()),
        has_rules=len(penalties.whole) > 0,
        present=present.copy(),
        absent=absent,
        absent_count=unsigned(np.bincount(rows, minlength=len(layout.least))),
        counts=counts.copy(),
        touched=unsigned(np.zeros(size + 1, np.int32)),
        marked=np.zeros(size, np.bool_),
        less=np.zeros(size, np.float32),
        more=np.zeros(size, np.float32),
        worth=np.zeros(size, np.float32),
        last_price=np.full(len(present), np.nan, np.float32),
        rule_terms=np.zeros(TERMS * len(penalties.whole), np.float32),
        constraint_costs=np.zeros(len(constraints.keep)),
        excess=np.zeros(len(constraints.keep)),
        last_excess=np.zeros(len(constraints.keep)),
        supply=supply,
        missing=missing,
        trail=np.empty(4 * len(present) + 8, np.int64),
        paid=layout.price[present != layout.original].sum(keepdims=True) * layout.scale,
        totals=np.zeros(6, np.int64),
        random=seed,
    )
    state.totals[EDITS] = (present != layout.original).sum()
    return state


@helper
def draw(random: Words, below: int) -> int:
    """A random number from 0 up to `below`, by SplitMix64."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (random[0] ^ (random[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int64(((mixed >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))
