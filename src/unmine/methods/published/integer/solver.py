"""Solving an integer program within a fixed amount of work.

HiGHS's node limit does not bound its root node, which can run for minutes on a large, dense program. So the linear
relaxation is solved first. Branch and bound gets only a core: the fractional variables, and those with the least
reduced costs. All others keep their relaxed values.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.highs import Program, SolverResult, Status
from unmine.model.arrays import Floats, Ints, Mask, Sets
from unmine.model.thresholds import positive_seconds, whole_number
from unmine.runtime.kernels import helper, kernel

NODE_LIMIT = 200
"""The default of `node_limit`. Every other limit on work is set for this value, and grows with it."""
_CORE_VARIABLES = (100, 1000)
"""How many variables the first and the second core have, beyond the fractional ones."""
_CORE_TERMS = 20_000
"""The most terms in a core. It is what bounds the time of the root node."""
TOLERANCE = 1e-6
"""Values that differ by less are equal."""
_RELATIVE_TOLERANCE = 1e-10
"""Rounding error, as a share of the objective."""
_WHOLE_STEP = 1 - 1e-4
"""With whole costs, a solution that is nearer than this to a lower bound is optimal."""


@dataclass(frozen=True)
class SolverLimits:
    """The nodes that each solve may take, and when the whole search must end, by `time.monotonic`."""

    nodes: int
    deadline: float | None = None

    @staticmethod
    def of(node_limit: int, time_limit: float | None) -> "SolverLimits":
        """From what a user typed. The clock starts now."""
        deadline = None if time_limit is None else time.monotonic() + positive_seconds(time_limit, "time_limit")
        return SolverLimits(whole_number(node_limit, "node_limit"), deadline)

    @property
    def seconds(self) -> float | None:
        """The time left."""
        return None if self.deadline is None else max(0.0, self.deadline - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.seconds == 0

    def scaled(self, size: int) -> int:
        """A limit on size or rounds. It grows with the node limit, so that one option asks for more of all work."""
        return int(size * max(1, self.nodes / NODE_LIMIT))


def no_solution(method: str) -> CannotHideError:
    return CannotHideError(
        f"{method} found no solution within its limits. Nothing was released. "
        "Raise --node-limit or --time-limit, or use --method min-loss."
    )


def proof_note(optimal: bool, goal: str) -> str:
    if optimal:
        return f"The solver proved that the release has {goal}."
    return f"The solver did not prove that the release has {goal}; a higher --node-limit searches further."


def branch(program: Program, limits: SolverLimits, start: Floats | None = None) -> SolverResult:
    """Branch and bound on a small program, without the costly steps that the node limit does not count."""
    return program.solve(
        node_limit=limits.nodes,
        time_limit=limits.seconds,
        start=start,
        mip_allow_restart=False,
        mip_heuristic_run_rins=False,
        mip_pscost_minreliable=0,
    )


def solve_within(
    program: Program, limits: SolverLimits, guess: Callable[[Floats], Floats] | None = None, presolve: bool = True
) -> SolverResult:
    """The best solution found.

    `guess` turns a solution of the relaxation into a feasible one, and `presolve` lets HiGHS simplify that first.
    """
    relaxed = program.solve(relax=True, time_limit=limits.seconds, presolve="choose" if presolve else "off")
    if relaxed.status is Status.INFEASIBLE or not program.variables:
        return relaxed
    best = SolverResult(Status.UNKNOWN, None, np.inf, relaxed.bound)
    if relaxed.status is not Status.OPTIMAL or relaxed.values is None or relaxed.reduced_costs is None:
        return best
    cost, _, integer = program.columns()
    values = np.where(_whole(relaxed.values), relaxed.values.round(), relaxed.values)
    if _whole(values[integer]).all():
        return replace(relaxed, values=values)
    if guess is not None:
        best = _better(best, cost, guess(values))
    # Moving a variable off its bound costs at least its reduced cost, which bounds all that a core leaves out.
    moving_cost = np.where(_whole(values), np.abs(relaxed.reduced_costs), -1)
    # Continuous variables here are slacks, which are whole at an optimum. So whole costs give a whole objective.
    step = _WHOLE_STEP if (cost == cost.round()).all() else TOLERANCE + _RELATIVE_TOLERANCE * abs(relaxed.objective)
    for core in _cores(program, moving_cost, limits):
        if best.objective < best.bound + step or limits.expired:
            break
        found, bound = _solve_core(program, core, values, best.values, limits)
        outside = relaxed.objective + moving_cost[~core].min(initial=np.inf)
        best = replace(_better(best, cost, found), bound=max(best.bound, min(bound, outside)))
        if found is not None and bound < cost @ found - step:
            break  # The nodes ran out, and a larger core would need more.
    if best.bound == np.inf:
        return replace(best, status=Status.INFEASIBLE)
    return replace(best, status=Status.OPTIMAL) if best.objective < best.bound + step else best


def _whole(values: Floats) -> Mask:
    whole: Mask = np.abs(values - values.round()) < TOLERANCE
    return whole


def _better(best: SolverResult, cost: Floats, values: Floats | None) -> SolverResult:
    if values is None or cost @ values >= best.objective:
        return best
    return SolverResult(Status.FEASIBLE, values, float(cost @ values), best.bound)


def _cores(program: Program, moving_cost: Floats, limits: SolverLimits) -> Iterator[Mask]:
    """A small core and then a larger: all continuous variables, and the integers that are cheapest to move.

    There is none if the fractional variables alone have too many terms.
    """
    integer = program.columns()[2]
    order = np.flatnonzero(integer)[np.argsort(moving_cost[integer], kind="stable")]
    terms = np.cumsum(np.bincount(program.terms()[1], minlength=program.variables)[order])
    fitting = int(np.searchsorted(terms, limits.scaled(_CORE_TERMS), side="right"))
    fractional = int((moving_cost[integer] < 0).sum())
    small, large = _CORE_VARIABLES
    for size in sorted({min(fitting, fractional + extra) for extra in (small, limits.scaled(large))}):
        if size >= fractional:
            core = ~integer
            core[order[:size]] = True
            yield core


def _solve_core(
    program: Program, core: Mask, relaxed: Floats, start: Floats | None, limits: SolverLimits
) -> tuple[Floats | None, float]:
    """A solution, if one is found, and a lower bound, with all other variables as in the relaxation."""
    values = np.where(core, 0, relaxed)
    bound = float(program.columns()[0] @ values)
    if start is not None and (start != values)[~core].any():
        start = None
    for variables, block in _blocks(program, core, values.copy()):
        outcome = branch(block, limits, None if start is None else start[variables])
        if outcome.values is None:
            return None, np.inf if outcome.status is Status.INFEASIBLE else -np.inf
        values[variables] = outcome.values
        bound += outcome.objective if outcome.status is Status.OPTIMAL else outcome.bound
    return values, bound


def _blocks(program: Program, core: Mask, fixed: Floats) -> Iterator[tuple[Ints, Program]]:
    """The core as programs that share no constraint. Branching on them together would multiply their trees."""
    (cost, upper, integer), (rows, columns, coefficients) = program.columns(), program.terms()
    used = np.bincount(rows, coefficients * fixed[columns], program.constraints)
    lower_left, upper_left = (bounds - used for bounds in program.rows())
    rows, columns, coefficients = (part[core[columns]] for part in (rows, columns, coefficients))
    roots = np.arange(program.variables + program.constraints)
    _connect(columns, rows + program.variables, roots)
    # Whatever is tied to no integer variable goes into one block, which is a plain linear program.
    roots = roots[: program.variables]
    roots[~np.isin(roots, roots[core & integer])] = -1
    found, labels = np.unique(roots, return_inverse=True)
    members = Sets.from_pairs(labels[core], np.flatnonzero(core), len(found))
    terms = Sets.from_pairs(labels[columns], np.arange(len(columns)), len(found))
    for variables, own in zip(members, terms, strict=True):
        if len(variables):
            constraints, places = np.unique(rows[own], return_inverse=True)
            block = Program()
            block.add_variables(len(variables), cost[variables], upper[variables], integer[variables])
            block.add_constraints(len(constraints), lower_left[constraints], upper_left[constraints])
            block.add_terms(places, np.searchsorted(variables, columns[own]), coefficients[own])
            yield variables, block


@kernel
def _connect(left: Ints, right: Ints, roots: Ints) -> None:
    """Union-find: leave in `roots` one representative of each connected part."""
    for edge in range(len(left)):
        roots[_root(roots, right[edge])] = _root(roots, left[edge])
    for node in range(len(roots)):
        roots[node] = _root(roots, node)


@helper
def _root(roots: Ints, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node
