"""The runs of an experiment. A method works in another process; its edits are checked and audited in this one."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from unmine.comparison.plan import Experiment
from unmine.comparison.rows import Row, Status
from unmine.errors import CannotHideError, InputError, UnmineError
from unmine.job.audit import audit_solution
from unmine.job.edit_checks import check_edits
from unmine.job.prepare import Request, mine_for, prepare
from unmine.job.solution import Solution
from unmine.job.solve import solve
from unmine.job.suitability import unsuitable
from unmine.methods.method import Method, plain_values
from unmine.methods.runs import LIMITS, keyword_signature, run_method
from unmine.model.edits import Edits
from unmine.model.lines import Lines, LineSource
from unmine.model.path_tree import PathKnowledge
from unmine.model.problem import Problem
from unmine.model.views import View
from unmine.patterns.knowledge import Mined
from unmine.patterns.sequences.knowledge import path_view, paths_to_keep, sequences_in
from unmine.runtime import progress
from unmine.runtime.stopwatch import Stopwatch
from unmine.runtime.worker import Limits, RunFailedError, Worker

_COUNTS = ("exposed", "lost", "ghost", "side_effects", "unavoidable")
_CHANGES = ("items_removed", "items_added", "items_moved", "value_removed", "rows_changed", "rows_added")


@dataclass
class Runner:
    limits: Limits
    parameters: Mapping[str, Any]
    """Each method gets those that it takes."""
    seeds: list[int | None]
    """One for each repeat."""
    worker: Worker = field(default_factory=Worker)
    """The process that the built-in methods share. Close it after the last row."""
    _last_mined: tuple[object, Mined | PathKnowledge, float] | None = None

    def rows(self, experiment: Experiment) -> Iterator[Row]:
        for request in experiment.requests:
            yield from self._at_threshold(experiment, request)

    def _at_threshold(self, experiment: Experiment, request: Request) -> Iterator[Row]:
        baskets = experiment.source.baskets
        mined, mining_seconds = self._mined(experiment, request)
        unordered = mined if isinstance(mined, Mined) else None
        for scenario, (repeat, seed) in product(experiment.scenarios, enumerate(self.seeds, 1)):
            blank = _blank(experiment, request, scenario.name, repeat, seed)
            try:
                secrets = scenario.secrets(mined, seed or 0)
                problem = prepare(experiment.lines, replace(request, secrets=secrets, seed=seed), unordered)
            except InputError as error:
                yield replace(blank, message=str(error))
                continue
            known = problem.knowledge
            blank = replace(
                blank,
                mining_seconds=mining_seconds,
                patterns=known.size,
                job_seed=f"0x{problem.seed:032x}",
                secrets=tuple(secret.text(baskets.names) for secret in secrets),
            )
            for method, as_published in experiment.entrants:
                row = replace(blank, method=method.name, as_published=as_published)
                if not (reason := unsuitable(method, problem)):
                    yield self._run(method, problem, row)
                elif method.name in experiment.named:
                    yield replace(row, message=reason.partition(". ")[0] + ".")

    def _mined(self, experiment: Experiment, request: Request) -> tuple[Mined | PathKnowledge, float]:
        """Neighbouring lines of a plan often share a threshold. Keeping more than the last would cost memory."""
        lines = experiment.lines
        key = (lines.baskets, request.thresholds)
        if self._last_mined is None or self._last_mined[0] != key:
            watch = Stopwatch()
            with watch.running():
                is_ordered = isinstance(lines, Lines) and lines.times is not None
                mined = _paths_of(lines, request) if is_ordered else mine_for(lines.baskets, request)
            self._last_mined = key, mined, watch.seconds
        return self._last_mined[1:]

    def _run(self, method: Method, problem: Problem, blank: Row) -> Row:
        defaults = {name: value for name, value in method.parameters().items() if name not in (*LIMITS, "as_published")}
        chosen = {name: value for name, value in self.parameters.items() if name in defaults}
        calls = _Calls(method, self.worker, self.limits)
        row = replace(blank, parameters=plain_values(defaults | chosen))
        if blank.as_published:
            chosen["as_published"] = True
        try:
            try:
                solution = solve(problem, replace(method, function=calls), chosen)
            except CannotHideError as error:
                return replace(_refused(row, calls), message=str(error).removesuffix(" Nothing was released."))
            return _audited(replace(row, seconds=calls.seconds), solution)
        except RunFailedError as error:
            return replace(row, status=error.failure, message=str(error))
        except UnmineError as error:
            if isinstance(error, InputError) and error.field in chosen:
                raise  # A mistyped parameter is no result of the method's.
            return replace(row, status="failed", message=str(error))


class _Calls:
    """A method's function for `solve`, which may call it again when emptied baskets move the threshold."""

    def __init__(self, method: Method, worker: Worker, limits: Limits) -> None:
        self.method, self._worker, self._limits = method, worker, limits
        self.seconds = 0.0
        self.last: tuple[Problem, Edits] | None = None

    @property
    def __signature__(self) -> inspect.Signature:
        return keyword_signature(self.method.parameters())

    def __call__(self, problem: Problem, **parameters: Any) -> Edits:
        progress.report(f"Running {self.method.name}")
        self.last = None
        edits, seconds = run_method(self.method, problem, parameters, self._worker, self._limits, self.seconds)
        self.seconds += seconds
        self.last = problem, edits
        return edits


def _paths_of(lines: LineSource, request: Request) -> PathKnowledge:
    assert isinstance(lines, Lines)
    view, thresholds = (
        path_view(lines, (View(basket=each) for each in request.groupings.also_basket)),
        request.thresholds,
    )
    return paths_to_keep(
        sequences_in(lines, view, lines.baskets.names), view, (), thresholds, True, thresholds.confidence
    )


def _blank(experiment: Experiment, request: Request, scenario: str, repeat: int, seed: int | None) -> Row:
    thresholds = request.thresholds
    share, confidence = thresholds.support.share, thresholds.confidence
    return Row(
        data=experiment.name,
        support=None if share is None else float(share),
        min_count=thresholds.support.count_for(len(experiment.source)),
        confidence=None if confidence is None else float(confidence),
        max_length=thresholds.max_length,
        scenario=scenario,
        repeat=repeat,
        seed=seed,
        method="",
        status="skipped",
    )


def _refused(row: Row, calls: _Calls) -> Row:
    """Why `solve` released nothing. Edits that only leave a secret exposed are still measured, as papers do."""
    if calls.last is None:
        return replace(row, status="failed")
    problem, edits = calls.last
    try:
        check_edits(problem, calls.method, edits)
    except CannotHideError:
        return replace(row, status="invalid")
    edits = edits if problem.lines.times is None else edits.settled(problem.sequences)
    release = edits.apply(problem.baskets)
    if not len(release):
        return replace(row, status="failed")
    row = _audited(replace(row, seconds=calls.seconds), Solution(problem, edits))
    return replace(row, status="exposed" if row.exposed else "failed")


def _audited(row: Row, solution: Solution) -> Row:
    audit, facts = audit_solution(solution, solution.problem.lines), solution.edits.facts
    figures = {name: getattr(audit, name) for name in (*_COUNTS, *_CHANGES)}
    figures |= {name: value for name, value in audit.metrics.items() if name in vars(row)}
    status: Status = "hidden" if audit.hidden else "exposed"
    return replace(
        row,
        status=status,
        message=" ".join([*solution.notes, *facts.notes]),
        edits=figures["items_removed"] + figures["items_added"] + figures["items_moved"],
        learned=sum(each.shows or not each.hidden for each in audit.secrets),
        spotted=sum(each.stands_out for each in audit.exposure),
        lower_bound=facts.lower_bound,
        optimal=facts.optimal,
        details=dict(facts.details),
        to_keep=audit.effects.to_keep if audit.effects else None,
        protected_length=audit.effects.knowledge.max_length if audit.effects else None,
        **figures,
    )
