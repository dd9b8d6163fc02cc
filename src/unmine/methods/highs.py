"""The one adapter to the HiGHS solver. Nothing else imports it or reads its status codes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmine.errors import InputError, UnmineError
from unmine.model.arrays import Floats, Ints, Sets, offsets, pair_keys
from unmine.runtime.output import utf8_file_names

_PRIMAL_SIMPLEX = 4
"""HiGHS's `simplex_strategy` for it. New columns leave the last basis feasible, so it resumes fastest."""
_LAST_LINES = {".mps": b"ENDATA", ".lp": b"end"}
"""How each format of a model file ends."""


class Status(Enum):
    """How a solve ended. A failure of the solver itself is raised, and has no status."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    """A limit was reached with a solution in hand."""
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"
    """A limit was reached with none."""


@dataclass(frozen=True)
class SolverResult:
    status: Status
    values: Floats | None
    """None without a solution. Integer variables are rounded."""
    objective: float
    bound: float
    """No solution is below this."""
    duals: Floats | None = None
    """The constraints' dual prices, if a linear program was solved."""
    reduced_costs: Floats | None = None
    """The variables' reduced costs, if a linear program was solved."""


class Program:
    """A linear or integer program to minimise, built in blocks of arrays. Every variable's lower bound is 0."""

    def __init__(self) -> None:
        self.variables = self.constraints = 0
        self._columns: list[list[Any]] = [[np.empty(0), np.empty(0), np.empty(0, np.bool_)]]
        self._rows: list[list[Any]] = [[np.empty(0), np.empty(0)]]
        self._entries: list[list[Any]] = [[np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)]]

    def add_variables(self, count: int, cost: ArrayLike = 0, upper: ArrayLike = 1, integer: bool = True) -> Ints:
        """Add `count` variables, and return their numbers. Each other argument is one value, or one for each."""
        self._columns.append([np.broadcast_to(values, count) for values in (cost, upper, integer)])
        self.variables += count
        return np.arange(self.variables - count, self.variables)

    def add_constraints(self, count: int, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf) -> Ints:
        """Add `count` constraints `lower <= sum <= upper` with no terms yet, and return their numbers."""
        self._rows.append([np.broadcast_to(values, count) for values in (lower, upper)])
        self.constraints += count
        return np.arange(self.constraints - count, self.constraints)

    def add_terms(self, constraints: ArrayLike, variables: ArrayLike, coefficients: ArrayLike = 1) -> None:
        """Add `coefficient * variable` to each constraint. The three are broadcast, and repeated terms add up."""
        self._entries.append([part.ravel() for part in np.broadcast_arrays(constraints, variables, coefficients)])

    def columns(self) -> list[Any]:
        """The variables' costs, upper bounds and integrality."""
        return _joined(self._columns)

    def rows(self) -> list[Any]:
        """The constraints' lower and upper bounds."""
        return _joined(self._rows)

    def terms(self) -> list[Any]:
        """The constraint, variable and coefficient of each term."""
        return _joined(self._entries)

    def solve(
        self,
        *,
        node_limit: int | None = None,
        time_limit: float | None = None,
        start: ArrayLike | None = None,
        relax: bool = False,
        **options: bool | int | float | str,
    ) -> SolverResult:
        """Solve on one thread, to a gap of 0.

        Parameters
        ----------
        node_limit
            The most branch-and-bound nodes.
        time_limit
            The most seconds. Only this can make two runs differ.
        start
            A feasible value for every variable, to begin from.
        relax
            Treat the integer variables as continuous.
        options
            Further HiGHS options, by name.
        """
        if not self.variables:
            lower, upper = self.rows()
            if (lower > 0).any() or (upper < 0).any():
                return SolverResult(Status.INFEASIBLE, None, np.inf, np.inf)
            return SolverResult(Status.OPTIMAL, np.empty(0), 0, 0, np.zeros(self.constraints))
        limits = {"mip_max_nodes": node_limit, "time_limit": None if time_limit is None else float(time_limit)}
        integer = self.columns()[2] & (not relax)
        solver = self._load(integer, {"mip_rel_gap": 0.0, **limits, **options})
        if start is not None:
            variables = np.arange(self.variables, dtype=np.int32)
            _require(solver.setSolution(self.variables, variables, np.asarray(start, float)), "take a first solution")
        _run(solver)
        return _outcome(solver, integer)

    def write(self, path: Path) -> None:
        """Write the program as MPS or LP, by the file's ending."""
        import highspy

        if path.suffix not in _LAST_LINES:
            raise InputError(f"{path.name}: a model file ends in .mps or .lp.", "export_model")
        with utf8_file_names():
            status = self._load(self.columns()[2], {}).writeModel(str(path))
        # HiGHS reports a file that it cannot open, but not a write that fails.
        if status == highspy.HighsStatus.kError or not _ends_with_line(path, _LAST_LINES[path.suffix]):
            raise InputError(f"Cannot write {path.name} in full. Check that its disk has room.", "export_model")

    def _load(self, integer: Any, options: dict[str, Any]) -> Any:
        import highspy

        solver = highspy.Highs()
        for name, value in {"output_flag": False, "threads": 1, **options}.items():
            if value is not None and solver.setOptionValue(name, value) != highspy.HighsStatus.kOk:
                raise InputError(f"The solver does not accept {name} = {value}.")
        (cost, upper, _), (row_lower, row_upper) = self.columns(), self.rows()
        starts, rows, values = self._by_column()
        shape = (self.variables, self.constraints, len(values))
        kinds = (int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0)
        bounds = (np.zeros(self.variables), upper, row_lower, row_upper)
        status = solver.passModel(*shape, *kinds, cost, *bounds, starts, rows, values, integer.astype(np.int32))
        _require(status, "load the program")
        return solver

    def _by_column(self) -> tuple[Ints, Ints, Floats]:
        rows, columns, values = self.terms()
        keys, places = np.unique(pair_keys(columns, rows.astype(np.int64)), return_inverse=True)
        sums = np.bincount(places, values, len(keys)).astype(float)
        keys, sums = keys[sums != 0], sums[sums != 0]
        return offsets(np.bincount(keys >> 32, minlength=self.variables)).astype(np.int32), keys.astype(np.int32), sums


class Master:
    """The restricted master problem of column generation. It stays loaded, so each solve resumes from the last."""

    def __init__(self, program: Program) -> None:
        self._solver = program._load(np.zeros(program.variables, np.bool_), {"simplex_strategy": _PRIMAL_SIMPLEX})

    def add_columns(self, cost: Ints, constraints: Sets) -> None:
        """Add a variable with no upper bound for each cost, with a coefficient of 1 in its set of constraints."""
        count, terms = len(cost), len(constraints.indices)
        bounds = (np.zeros(count), np.full(count, np.inf))
        starts = constraints.indptr[:-1].astype(np.int32)
        entries = (terms, starts, constraints.indices, np.ones(terms))
        _require(self._solver.addCols(count, cost.astype(float), *bounds, *entries), "add columns")

    def solve(self) -> tuple[SolverResult, int]:
        """The outcome, and the simplex iterations that it took."""
        _run(self._solver)
        outcome = _outcome(self._solver, np.zeros(self._solver.getNumCol(), np.bool_))
        return outcome, self._solver.getInfo().simplex_iteration_count


def _run(solver: Any) -> None:
    """Solve in a new thread.

    A thread's first solve fixes the `threads` option of all its later ones, and HiGHS refuses any that differs. So in
    the caller's thread, our solves and the user's own could stop each other.
    """
    with ThreadPoolExecutor(1) as thread:
        status = thread.submit(solver.run).result()
    _require(status, f"solve the program ({solver.modelStatusToString(solver.getModelStatus())})")


def _require(status: Any, action: str) -> None:
    """Raise if a call of HiGHS failed. Reaching a limit is only a warning."""
    import highspy

    if status == highspy.HighsStatus.kError:
        raise UnmineError(f"The HiGHS solver failed to {action}. Try another --method or --seed.")


def _ends_with_line(path: Path, line: bytes) -> bool:
    endings = (b"\n" + line + b"\n", b"\n" + line + b"\r\n")
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(endings[1])))
        return file.read().endswith(endings)


def _joined(blocks: list[list[Any]]) -> list[Any]:
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def _outcome(solver: Any, integer: Any) -> SolverResult:
    import highspy

    code, info, codes = solver.getModelStatus(), solver.getInfo(), highspy.HighsModelStatus
    # Every program here is bounded below, so "unbounded or infeasible" is infeasible.
    if code in (codes.kInfeasible, codes.kUnboundedOrInfeasible):
        return SolverResult(Status.INFEASIBLE, None, np.inf, np.inf)
    optimal = code == codes.kOptimal
    bound = info.mip_dual_bound if integer.any() else info.objective_function_value if optimal else -np.inf
    if info.primal_solution_status != int(highspy.SolutionStatus.kSolutionStatusFeasible):
        return SolverResult(Status.UNKNOWN, None, np.inf, bound)
    solution = solver.getSolution()
    values = np.array(solution.col_value)
    values[integer] = values[integer].round()
    duals = (np.array(solution.row_dual), np.array(solution.col_dual)) if solution.dual_valid else (None, None)
    return SolverResult(
        Status.OPTIMAL if optimal else Status.FEASIBLE, values, info.objective_function_value, bound, *duals
    )
