"""Hybrid where the possible rows are too many to list: a greedy packing, improved by column generation.

Neither can prove a program infeasible, so no constraint is dropped in advance. No upper bound is ever broken. If the
rows are too few for every lower bound, the itemsets that matter least fall short first.
"""

from dataclasses import replace

import numpy as np

from unmine.methods.highs import Master, Program
from unmine.methods.published.integer.hybrid.extension import CountBounds, Extension
from unmine.methods.published.integer.hybrid.greedy_rows import pack_rows, price_rows
from unmine.methods.published.integer.row_classes import RowClasses
from unmine.methods.published.integer.solver import TOLERANCE, SolverLimits, branch, solve_within
from unmine.model.arrays import Floats, Ints, Sets, distinct
from unmine.patterns.counting import holders

_PACKING_WORK = 2_000_000_000
"""Array entries that one greedy packing may visit. After that, a row is one wanted itemset."""
_MOST_CONSTRAINTS = 2500
"""With more bounds, the relaxation is too slow to solve again and again, and the greedy packing stands."""
_ROUNDS = 150
"""The most rounds of solving the relaxation and adding columns."""
_ITERATIONS = 40_000
"""The most simplex iterations over all rounds."""
_EXACT_ROUNDS = 10
"""The most rounds that seek a column by an integer program, once the greedy search finds none."""
_EXACT_TERMS = 1500
"""That program is tried only if the priced itemsets have at most so many items in all."""
_SEEDS = 2000
"""The random starts of each round's greedy search for columns."""
_SEED_SHARES = (0.8, 1.0)
"""A start keeps one of these shares of a known row's items."""
_NEW_COLUMNS = 40
"""The most columns that a round adds."""
_LEAST_GAIN = 1e-4
"""A column must lower the objective by more than this for each copy."""
_LEAST_PRICE = 1e-9
"""A smaller dual price is rounding error."""
_SHORTFALL = 100.0
"""The least cost, in items, of one missing row of a wanted itemset."""
_SHORTFALL_RANGE = 1e4
"""The dearest missing row costs at most so many times the cheapest, for the solver's accuracy."""
_PADDINGS = (0, 2, 8)
"""Rounding the relaxation just breaks some bounds, so it is also solved with each tightened by so many rows."""


def generate(
    count_bounds: CountBounds,
    worth: Floats,
    filler: Sets,
    limits: SolverLimits,
    random: np.random.Generator,
    prove: bool = True,
) -> tuple[Extension, float]:
    """The new rows, and a lower bound on the items of any that meet every bound.

    `worth` weighs the wanted itemsets. `filler` is one row that holds no itemset that must stay rare.
    Unless it is to `prove` the rows best, the slow search that gives the bound is left out.
    """

    def completed(start: Extension) -> Extension:
        left = count_bounds.amounts - start.counts(count_bounds.itemsets)
        rest = replace(count_bounds, amounts=left, rows=count_bounds.rows - int(start.copies.sum()))
        found = start.joined(pack_rows(rest, worth, limits.scaled(_PACKING_WORK)))
        return found.joined(Extension(filler, np.array([count_bounds.rows - found.copies.sum()])))

    def loss(extension: Extension) -> tuple[float, int]:
        return worth[
            count_bounds.broken(extension.counts(count_bounds.itemsets))[: count_bounds.wanted]
        ].sum(), extension.items

    best = completed(Extension(filler, np.zeros(1, np.int64)))
    if len(count_bounds.amounts) > limits.scaled(_MOST_CONSTRAINTS):
        return best, 0
    rates = worth / count_bounds.amounts[: count_bounds.wanted]
    penalty = _SHORTFALL * np.minimum(rates / rates.min(), _SHORTFALL_RANGE)
    shapes, bound = _generate_columns(count_bounds, penalty, best.shapes, limits, random, prove)
    for padding in _PADDINGS:
        tighter = count_bounds.amounts + np.where(
            np.arange(len(count_bounds.amounts)) < count_bounds.wanted, padding, -padding
        )
        program = _with_shortfalls(replace(count_bounds, amounts=tighter.clip(0)), penalty, shapes)
        if (values := program.solve(relax=True, time_limit=limits.seconds).values) is not None:
            best = min(
                best, completed(Extension(shapes, (values[: len(shapes)] + TOLERANCE).astype(np.int64))), key=loss
            )
    return _polished(count_bounds, best.joined(Extension(shapes, np.zeros(len(shapes), np.int64))), limits), bound


def reached(count_bounds: CountBounds, extension: Extension) -> CountBounds:
    """The bounds, with each that the extension falls short of lowered to what it got."""
    counts = extension.counts(count_bounds.itemsets)
    return replace(count_bounds, amounts=np.where(count_bounds.broken(counts), counts, count_bounds.amounts))


def _with_shortfalls(count_bounds: CountBounds, penalty: Floats, shapes: Sets) -> Program:
    """The program in which a wanted itemset may fall short, at its `penalty` a row. It is always feasible."""
    program = count_bounds.program(shapes)
    program.add_terms(
        np.arange(count_bounds.wanted), program.add_variables(count_bounds.wanted, penalty, np.inf, integer=False)
    )
    return program


def _generate_columns(
    count_bounds: CountBounds,
    penalty: Floats,
    shapes: Sets,
    limits: SolverLimits,
    random: np.random.Generator,
    prove: bool,
) -> tuple[Sets, float]:
    """Add rows that the relaxation's prices make worth more than they cost. Also gives a lower bound on the items."""
    master, bound = Master(_with_shortfalls(count_bounds, penalty, shapes)), 0.0
    iterations, exact_rounds = limits.scaled(_ITERATIONS), limits.scaled(_EXACT_ROUNDS) * prove
    slacks = np.arange(len(shapes), len(shapes) + count_bounds.wanted)
    # The empty itemset stands for the last constraint, which counts every row.
    constraints = Sets.join([count_bounds.itemsets, Sets.of([()])])
    for _ in range(limits.scaled(_ROUNDS)):
        outcome, spent = master.solve()
        iterations -= spent
        if outcome.values is None or outcome.duals is None or iterations < 0 or limits.expired:
            break
        weight, row_price = np.where(count_bounds.amounts == 0, -np.inf, outcome.duals[:-1]), outcome.duals[-1]
        priced = np.flatnonzero(np.abs(weight) > _LEAST_PRICE)
        itemsets, weight = count_bounds.itemsets.take(priced), weight[priced]
        in_use = shapes.take(np.flatnonzero(np.delete(outcome.values, slacks) > 0))
        rows, gains = price_rows(itemsets, weight, _seeds(itemsets.take(np.flatnonzero(weight > 0)), in_use, random))
        best = _best_distinct(rows, gains + row_price)
        # The exact search is slow and its use is the proof, which is out of reach while a bound falls short.
        provable = outcome.values[slacks].sum() < TOLERANCE and len(itemsets.indices) <= limits.scaled(_EXACT_TERMS)
        if not len(best) and exact_rounds and provable:
            exact_rounds -= 1
            rows, gains, most = _best_row(itemsets, weight, limits)
            best = _best_distinct(rows, gains + row_price)
            bound = max(bound, outcome.objective - count_bounds.rows * max(0, most + row_price))
        if not len(best):
            break
        master.add_columns(best.lengths, holders(best, constraints).transposed(len(best)))
        shapes = Sets.join([shapes, best])
    return shapes, bound


def _seeds(wanted: Sets, in_use: Sets, random: np.random.Generator) -> Sets:
    """Starts for the greedy search: all or most of a wanted itemset or a row in use, and some of another."""
    pool = Sets.join([wanted, in_use])
    pairs = pool.take(random.integers(len(pool), size=2 * _SEEDS))
    shares = np.column_stack([random.choice(_SEED_SHARES, _SEEDS), random.random(_SEEDS)]).ravel()
    kept = random.random(len(pairs.indices)) < shares[pairs.owners]
    kept[pairs.indptr[:-1:2]] = True
    pairs = pairs.where(kept)
    return Sets(pairs.indptr[::2].copy(), pairs.indices)


def _best_row(itemsets: Sets, weight: Floats, limits: SolverLimits) -> tuple[Sets, Floats, float]:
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
    """The rows that are worth adding, best first, each once."""
    first: Ints = RowClasses.of(rows).first
    first = first[gains[first] > _LEAST_GAIN]
    return rows.take(first[np.argsort(-gains[first], kind="stable")[:_NEW_COLUMNS]])


def _polished(count_bounds: CountBounds, extension: Extension, limits: SolverLimits) -> Extension:
    """An extension with the fewest items that meets as much as this one, in copies of the same shapes."""
    equal = RowClasses.of(extension.shapes)
    shapes, copies = extension.shapes.take(equal.first), np.bincount(equal.labels, extension.copies).astype(float)
    values = solve_within(reached(count_bounds, extension).program(shapes), limits, lambda _: copies).values
    return Extension(shapes, (copies if values is None else values).astype(np.int64))
