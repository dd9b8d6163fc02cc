"""Hybrid where the possible rows are too many to list: a greedy packing, improved by column generation.

Neither can prove a program infeasible, so nothing is dropped in advance. No demand to stay rare is ever broken,
and a wanted itemset is let fall short only where the rows do not reach, those that matter least first.
"""

from dataclasses import replace

import numpy as np

from unmine.methods.highs import Master, Program
from unmine.methods.published.integer.classes import Classes
from unmine.methods.published.integer.extension import Demands, Extension
from unmine.methods.published.integer.growing import pack_rows, price_rows
from unmine.methods.published.integer.solving import Limits, branch, solve_within
from unmine.model.arrays import Floats, Ints, Sets, distinct
from unmine.patterns.counting import holders

_PACKING_WORK = 2_000_000_000
_MOST_CONSTRAINTS = 2500
_ROUNDS = 150
_ITERATIONS = 40_000
_EXACT_ROUNDS = 10
_EXACT_TERMS = 1500
_SEEDS = 2000
_NEW_COLUMNS = 40
_SHORTFALL = 100.0
"""The least cost, in items, of one missing row of a wanted itemset."""
_PADDINGS = (0, 2, 8)
"""Rounding the relaxation leaves some demands just short, so it is also solved with each tightened by these."""


def generate(
    demands: Demands, worth: Floats, filler: Sets, limits: Limits, random: np.random.Generator
) -> tuple[Extension, float]:
    """The new rows, and a lower bound on the items of any that meet every demand.

    `worth` weighs the wanted itemsets. `filler` is one row that holds no itemset that must stay rare.
    """

    def completed(start: Extension) -> Extension:
        left = demands.amounts - start.counts(demands.itemsets)
        rest = replace(demands, amounts=left, rows=demands.rows - int(start.copies.sum()))
        found = start.joined(pack_rows(rest, worth, limits.scaled(_PACKING_WORK)))
        return found.joined(Extension(filler, np.array([demands.rows - found.copies.sum()])))

    def loss(extension: Extension) -> tuple[float, int]:
        return worth[demands.broken(extension.counts(demands.itemsets))[: demands.wanted]].sum(), extension.items

    best = completed(Extension(filler, np.zeros(1, np.int64)))
    if len(demands.amounts) > limits.scaled(_MOST_CONSTRAINTS):
        return best, 0
    rates = worth / demands.amounts[: demands.wanted]
    penalty = _SHORTFALL * np.minimum(rates / rates.min(), 1e4)
    shapes, bound = _generate_columns(demands, penalty, best.shapes, limits, random)
    for padding in _PADDINGS:
        tighter = demands.amounts + np.where(np.arange(len(demands.amounts)) < demands.wanted, padding, -padding)
        program = _elastic(replace(demands, amounts=tighter.clip(0)), penalty, shapes)
        if (values := program.solve(relax=True, time_limit=limits.seconds).values) is not None:
            best = min(best, completed(Extension(shapes, (values[: len(shapes)] + 1e-6).astype(np.int64))), key=loss)
    return _polished(demands, best.joined(Extension(shapes, np.zeros(len(shapes), np.int64))), limits), bound


def reached(demands: Demands, extension: Extension) -> Demands:
    """The demands, with each wanted itemset that falls short lowered to what it got."""
    counts = extension.counts(demands.itemsets)
    return replace(demands, amounts=np.where(demands.broken(counts), counts, demands.amounts))


def _elastic(demands: Demands, penalty: Floats, shapes: Sets) -> Program:
    program = demands.program(shapes)
    program.add_terms(np.arange(demands.wanted), program.add_variables(demands.wanted, penalty, np.inf, integer=False))
    return program


def _generate_columns(
    demands: Demands, penalty: Floats, shapes: Sets, limits: Limits, random: np.random.Generator
) -> tuple[Sets, float]:
    """Add rows that the relaxation's prices make worth more than they cost. Also gives a lower bound on the items."""
    master, bound = Master(_elastic(demands, penalty, shapes)), 0.0
    iterations, exact_rounds = limits.scaled(_ITERATIONS), limits.scaled(_EXACT_ROUNDS)
    slacks = np.arange(len(shapes), len(shapes) + demands.wanted)
    # The empty itemset stands for the last constraint, which counts every row.
    constraints = Sets.join([demands.itemsets, Sets.of([()])])
    for _ in range(limits.scaled(_ROUNDS)):
        outcome, spent = master.solve()
        iterations -= spent
        if outcome.values is None or outcome.duals is None or iterations < 0 or limits.expired:
            break
        weight, row_price = np.where(demands.amounts == 0, -np.inf, outcome.duals[:-1]), outcome.duals[-1]
        priced = np.flatnonzero(np.abs(weight) > 1e-9)
        itemsets, weight = demands.itemsets.take(priced), weight[priced]
        in_use = shapes.take(np.flatnonzero(np.delete(outcome.values, slacks) > 0))
        rows, gains = price_rows(itemsets, weight, _seeds(itemsets.take(np.flatnonzero(weight > 0)), in_use, random))
        best = _best_distinct(rows, gains + row_price)
        # The exact search is slow and its use is the proof, which is out of reach while a demand falls short.
        provable = outcome.values[slacks].sum() < 1e-6 and len(itemsets.indices) <= limits.scaled(_EXACT_TERMS)
        if not len(best) and exact_rounds and provable:
            exact_rounds -= 1
            rows, gains, most = _best_row(itemsets, weight, limits)
            best = _best_distinct(rows, gains + row_price)
            bound = max(bound, outcome.objective - demands.rows * max(0, most + row_price))
        if not len(best):
            break
        master.add_columns(best.lengths, holders(best, constraints).transposed(len(best)))
        shapes = Sets.join([shapes, best])
    return shapes, bound


def _seeds(wanted: Sets, in_use: Sets, random: np.random.Generator) -> Sets:
    """Each is a wanted itemset or a row in use, whole or nearly so, followed by some of another."""
    pool = Sets.join([wanted, in_use])
    pairs = pool.take(random.integers(len(pool), size=2 * _SEEDS))
    shares = np.column_stack([random.choice([0.8, 1.0], _SEEDS), random.random(_SEEDS)]).ravel()
    kept = random.random(len(pairs.indices)) < shares[pairs.owners]
    kept[pairs.indptr[:-1:2]] = True
    pairs = pairs.where(kept)
    return Sets(pairs.indptr[::2].copy(), pairs.indices)


def _best_row(itemsets: Sets, weight: Floats, limits: Limits) -> tuple[Sets, Floats, float]:
    """`price_rows` as an integer program: the row that it finds, that row's gain, and a bound on any row's."""
    program, items = Program(), distinct(itemsets.indices)
    has = program.add_variables(len(items), cost=1)[np.searchsorted(items, itemsets.indices)]
    program.add_terms(program.add_constraints(1, lower=1), np.arange(len(items)))
    # Each product is bounded only on the side that its weight pushes against.
    allowed = np.isfinite(weight)
    holds = program.add_variables(len(weight), np.where(allowed, -weight, 0), allowed, integer=False)
    wanted = weight[itemsets.owners] > 0
    links = program.add_constraints(int(wanted.sum()), upper=0)
    program.add_terms(links, holds[itemsets.owners[wanted]])
    program.add_terms(links, has[wanted], -1)
    links = program.add_constraints(len(weight), upper=np.where(weight > 0, np.inf, itemsets.lengths - 1))
    program.add_terms(links[itemsets.owners], has)
    program.add_terms(links, holds, -1)
    outcome = branch(program, limits)
    if outcome.values is None:
        return Sets.of([]), np.empty(0), -outcome.bound
    row = items[outcome.values[: len(items)] > 0].tolist()
    return Sets.of([row]), np.array([-outcome.objective]), -outcome.bound


def _best_distinct(rows: Sets, gains: Floats) -> Sets:
    first: Ints = Classes.of(rows).first
    first = first[gains[first] > 1e-4]
    return rows.take(first[np.argsort(-gains[first], kind="stable")[:_NEW_COLUMNS]])


def _polished(demands: Demands, extension: Extension, limits: Limits) -> Extension:
    """The fewest items that do as well, in copies of the rows that are known."""
    equal = Classes.of(extension.shapes)
    shapes, copies = extension.shapes.take(equal.first), np.bincount(equal.labels, extension.copies).astype(float)
    values = solve_within(reached(demands, extension).program(shapes), limits, lambda _: copies).values
    return Extension(shapes, (copies if values is None else values).astype(np.int64))
