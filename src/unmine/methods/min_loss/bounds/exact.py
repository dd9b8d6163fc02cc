"""A small model as an integer program: an integer for each class and way to edit it, a binary for each penalty."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unmine.methods.bits import unpacked
from unmine.methods.highs import Program, Status
from unmine.methods.min_loss.model.reduced import Model
from unmine.model.arrays import Ints, Mask, Sets

_MOST_CELLS = 16
"""In one row."""


@dataclass(frozen=True, eq=False)
class EditOptions:
    """The ways to edit each class, and what each does to the counters."""

    owner: Ints
    absent: Ints
    """As a mask over the cells of a row of that class."""
    way: Ints
    counter: Ints
    change: Ints
    """With `way` and `counter`, the non-zero changes."""


@dataclass(frozen=True, eq=False)
class ExactSolution:
    present: Mask | None
    bound: float
    """On the model's side effects. Infinite if the constraints cannot all be met."""


def list_options(model: Model, most_terms: int) -> EditOptions | None:
    """None if they have more non-zeros than `most_terms`. The model must start from the original."""
    layout = model.layout
    _, examples = np.unique(layout.row_class, return_index=True)
    if len(examples) > most_terms // 8 or np.diff(layout.cell_ptr).max() > _MOST_CELLS:
        return None
    parts, ways, terms = [], 0, 0
    for owner, row in enumerate(examples.tolist()):
        counters, needs = _counters_of(model, row)
        cells = slice(layout.cell_ptr[row], layout.cell_ptr[row + 1])
        start, size = _mask(~model.present[cells]), int(cells.stop - cells.start)
        secrets = needs[(counters < 2 * len(model.constraints.keep)) & (counters % 2 == 0)].tolist()
        found = _needful(secrets, size) if model.only_loses else iter(range(1 << size))
        barred = {start, (1 << size) - 1} if layout.least[row] else {start}
        absent = np.array(
            [way for way, _ in zip(found, range(most_terms + 1), strict=False) if way not in barred], np.int64
        )
        if terms + len(absent) * (1 + len(counters) // 8) > most_terms:
            return None
        change = (needs & absent[:, None] == 0).astype(np.int64) - (needs & start == 0)
        way, place = np.nonzero(change)
        parts.append((np.full(len(absent), owner), absent, ways + way, counters[place], change[way, place]))
        ways, terms = ways + len(absent), terms + len(absent) + len(way)
    return EditOptions(*map(np.concatenate, zip(*parts, strict=True))) if terms <= most_terms else None


def _mask(marks: Mask) -> int:
    return sum(1 << place for place in np.flatnonzero(marks).tolist())


def _counters_of(model: Model, row: int) -> tuple[Ints, Ints]:
    """The counters that a row can move, and for each the mask of the row's cells that it needs."""
    layout, group = model.layout, 2 * int(model.layout.row_class[row])
    entries = slice(layout.word_ptr[group], layout.word_ptr[group + 2])
    words, slots = layout.word_index[entries], layout.cell_slot[layout.cell_ptr[row] : layout.cell_ptr[row + 1]]
    needed = unpacked(layout.slot_bits[slots][:, words] & layout.word_bits[entries]).astype(np.int64)
    needs = (needed << np.arange(len(slots))[:, None]).sum(axis=0)
    places = np.flatnonzero(needs)
    return words[places >> 6].astype(np.int64) * 64 + (places & 63), needs[places]


def _needful(secrets: list[int], size: int, chosen: int = 0, first: int = 0) -> Iterator[int]:
    """The sets of removals in which each is the only one to break some secret."""
    for place in range(first, size):
        wider = chosen | 1 << place
        if {secret & wider for secret in secrets} >= {1 << bit for bit in range(size) if wider >> bit & 1}:
            yield wider
            yield from _needful(secrets, size, wider, place + 1)


class _Builder:
    """A variable for each counter, and conditions on those that a binary can switch off."""

    def __init__(self, model: Model, ways: EditOptions) -> None:
        self.program = program = Program()
        sizes = np.bincount(model.layout.row_class)
        self.uses = program.add_variables(len(ways.owner), upper=sizes[ways.owner])
        program.add_terms(program.add_constraints(len(sizes), upper=sizes)[ways.owner], self.uses)
        self.lowest, self.highest = (model.counts + sign * _reach(model, ways, sizes, sign) for sign in (-1, 1))
        self.counters = program.add_variables(len(model.counts), upper=self.highest, integer=False)
        totals = program.add_constraints(len(model.counts), model.counts, model.counts)
        program.add_terms(totals, self.counters)
        program.add_terms(totals[ways.counter], self.uses[ways.way], -ways.change)

    def at_least(self, terms: Sequence[tuple[int, int]], least: int, unless: Sequence[tuple[int, int]]) -> None:
        """The sum of (counter, factor) products reaches `least`, unless one of the binaries has the value beside it."""
        worst = sum(factor * int((self.lowest if factor > 0 else self.highest)[counter]) for counter, factor in terms)
        if (gap := least - worst) > 0:
            row = self.program.add_constraints(1, lower=least - gap * sum(1 - value for _, value in unless))
            columns = [self.counters[counter] for counter, _ in terms] + [binary for binary, _ in unless]
            factors = [factor for _, factor in terms] + [gap if value else -gap for _, value in unless]
            self.program.add_terms(row, columns, factors)

    def require(
        self, minable: bool, whole: int, left: int, limits: tuple[int, int, int], unless: list[tuple[int, int]]
    ) -> None:
        count, numerator, denominator = limits[0], *self._small(*limits[1:], left)
        if minable:
            self.at_least([(whole, 1)], count, unless)
            self.at_least([(whole, denominator), (left, -numerator)], 0, unless)
        elif not numerator:
            self.at_least([(whole, -1)], 1 - count, unless)
        else:
            by_confidence = int(self.program.add_variables(1)[0])
            self.at_least([(whole, -1)], 1 - count, [*unless, (by_confidence, 1)])
            self.at_least([(whole, -denominator), (left, numerator)], 1, [*unless, (by_confidence, 0)])

    def _small(self, numerator: int, denominator: int, left: int) -> tuple[int, int]:
        """The same confidence for every count of `left`, in terms small enough for the solver's tolerances."""
        if denominator <= self.highest[left] or not numerator:
            return numerator, denominator
        lefts = np.arange(1, max(2, self.highest[left] + 1))
        wholes = -(-numerator * lefts // denominator)
        least = np.argmin(wholes / lefts)
        return int(wholes[least]), int(lefts[least])


def _reach(model: Model, ways: EditOptions, sizes: Ints, sign: int) -> Ints:
    """How far each counter can move one way."""
    moved = ways.change == sign
    classes = Sets.from_pairs(ways.counter[moved], ways.owner[ways.way[moved]], len(model.counts))
    return np.bincount(classes.owners, sizes[classes.indices], len(classes)).astype(np.int64)


def solve_exactly(
    model: Model,
    ways: EditOptions,
    random: np.random.Generator,
    *,
    below: float = math.inf,
    constraints: Sequence[int] | None = None,
    node_limit: int,
    time_limit: float | None = None,
) -> ExactSolution:
    """The fewest side effects under `below`, subject to `constraints` (by default all of the plain view).

    Without the other views' constraints it is a relaxation: its bound holds, but its solution may not meet them.
    """
    builder, penalties, asked = _Builder(model, ways), model.penalties, model.constraints
    for constraint in range(asked.plain) if constraints is None else constraints:
        limits = (int(asked.count[constraint]), int(asked.numerator[constraint]), int(asked.denominator[constraint]))
        builder.require(bool(asked.keep[constraint]), 2 * constraint, 2 * constraint + 1, limits, [])
    counters = np.flatnonzero(penalties.weight)
    weights = np.concatenate([penalties.weight[counters], penalties.rule_weight])
    bad = builder.program.add_variables(len(weights), cost=np.abs(weights))
    wholes, lefts = (np.concatenate([counters, side]).tolist() for side in (penalties.whole, penalties.left))
    for penalty, weight in enumerate(weights.tolist()):
        ratio = (0, 1) if penalty < len(counters) else (penalties.numerator, penalties.denominator)
        builder.require(weight > 0, wholes[penalty], lefts[penalty], (penalties.min_count, *ratio), [(bad[penalty], 1)])
    if below < math.inf:
        builder.program.add_terms(builder.program.add_constraints(1, upper=below - 1), bad, np.abs(weights))
    outcome = builder.program.solve(node_limit=node_limit, time_limit=time_limit)
    if outcome.status is Status.INFEASIBLE:
        return ExactSolution(None, below)
    present = None if outcome.values is None else _deal(model, ways, outcome.values[builder.uses].astype(int), random)
    return ExactSolution(present, min(below, math.ceil(max(0, outcome.bound) - 1e-6)))


def _deal(model: Model, ways: EditOptions, uses: Ints, random: np.random.Generator) -> Mask:
    """Give each class's ways to random rows of it."""
    layout, present = model.layout, model.present.copy()
    rows = np.lexsort((random.random(len(layout.least)), layout.row_class))
    owners = np.repeat(ways.owner, uses)
    places = np.searchsorted(layout.row_class[rows], owners) + np.arange(len(owners)) - np.searchsorted(owners, owners)
    absent = np.full(len(rows), -1)
    absent[rows[places]] = np.repeat(ways.absent, uses)
    cells = np.flatnonzero(absent[layout.cell_row] >= 0)
    owner = layout.cell_row[cells]
    present[cells] = absent[owner] >> (cells - layout.cell_ptr[owner]) & 1 == 0
    return present
