"""`unmine.compare`."""

import inspect
import platform
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unmine.comparison.plan import Experiment, Planner
from unmine.comparison.result import Comparison, Saver
from unmine.comparison.rows import Row
from unmine.comparison.running import Runner
from unmine.declaration import given
from unmine.errors import InputError, option_name
from unmine.keywords import refuse_misspelt, takes_options
from unmine.methods.method import plain_values
from unmine.methods.runs import parse_limits
from unmine.model.thresholds import margin_text, percent, whole_number
from unmine.options import (
    ComparedHidingOptions,
    ExperimentOptions,
    MethodOptions,
    ReadOptions,
    ResultsOptions,
    SweepOptions,
    ViewOptions,
)
from unmine.runtime import progress
from unmine.runtime.threads import threads
from unmine.secrets.load import PatternSpec

TIMEOUT = 300
MAX_REPEATS = 10_000
_LIBRARIES = ("unmine", "numpy", "numba", "scipy", "highspy", "pymoo")


@takes_options
def compare(
    data: Any,
    secrets: PatternSpec | None = None,
    *,
    minable: SweepOptions,
    work: ExperimentOptions,
    hiding: ComparedHidingOptions,
    views: ViewOptions,
    results: ResultsOptions,
    on_row: Callable[[Row], object] | None = None,
    tuning: MethodOptions,
    reading: ReadOptions,
    extra: dict[str, Any],
) -> Comparison:
    """Run several methods on the same work. A run that fails is a row, and the rest go on.

    A threshold may also be a list. Each method gets the parameters that it takes. Ctrl-C returns the rows so far,
    with a warning.

    Returns
    -------
    Comparison
        Its `rows`, `summary`, `hidden`, `charts()`, `save(folder)` and `to_dict()`.

    Examples
    --------
    >>> import unmine
    >>> shop = [["tea", "jam"]] * 4 + [["tea"], ["jam"]] * 3
    >>> comparison = unmine.compare(shop, ["tea, jam"], min_count=[3, 4], methods=["max-min-1"])
    >>> [(row.method, row.hidden, row.items_removed) for row in comparison.rows]
    [('max-min-1', True, 2), ('max-min-1', True, 1)]
    """
    limits = parse_limits(TIMEOUT if tuning.timeout is None else tuning.timeout, tuning.memory_limit)
    parameters = (
        given(replace(tuning, timeout=None, memory_limit=None, as_published=tuning.as_published or None)) | extra
    )
    runner = Runner(limits, parameters, _seeds(hiding.seed, work.repeats))
    planner = Planner(given(reading), runner.limits)
    shared = {
        "protect": hiding.protect,
        "margin": margin_text(hiding.margin or 0),
        "allow_add": hiding.allow_add,
        "allow_move": hiding.allow_move,
        **given(views),
    }
    experiments = planner.experiments(
        {"data": data, "secrets": secrets, "keep": hiding.keep, "as_published": "yes" if tuning.as_published else "no"}
        | vars(minable)
        | vars(work)
        | shared,
        work.plan,
    )
    _check_parameters(parameters, experiments)
    comparison = Comparison(_settings(shared, runner, experiments), _versions(), planner.files)
    saver = None if results.output is None else Saver(comparison, Path(results.output), results.force)
    try:
        for row in _rows(runner, experiments):
            comparison.rows.append(row)
            if saver:
                saver.update()
            if on_row:
                on_row(row)
        comparison.complete = True
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted: the comparison has only its first {len(comparison):,} rows.", stacklevel=3)
    finally:
        runner.worker.close()
    if saver:
        progress.report("Drawing charts")
        saver.finish()
    return comparison


def _rows(runner: Runner, experiments: Sequence[Experiment]) -> Iterator[Row]:
    """Skipped rows wait for a real one: if none comes, the input is at fault."""
    waiting: list[Row] | None = []
    for experiment in experiments:
        for row in runner.rows(experiment):
            if waiting is not None and row.status == "skipped":
                waiting.append(row)
                continue
            yield from (*(waiting or ()), row)
            waiting = None
    if waiting is not None:
        raise InputError(f"Nothing can run. {waiting[0].message if waiting else 'No method applies.'}")


def _seeds(seed: int | None, repeats: int) -> list[int | None]:
    """The first run is the one that `hide` would make."""
    if whole_number(repeats, "repeats") > MAX_REPEATS:
        raise InputError(f"--repeats is at most {MAX_REPEATS:,}.", "repeats")
    first = None if seed is None else whole_number(seed, "seed", least=0)
    return [first, *((first or 0) + repeat for repeat in range(1, repeats))]


def _check_parameters(parameters: Mapping[str, Any], experiments: Sequence[Experiment]) -> None:
    for name in parameters:
        taken = {known for each in experiments for method in each.methods for known in method.parameters()}
        if name not in taken:
            refuse_misspelt([name], [*inspect.signature(compare).parameters, *taken])
            advice = " To stop any run after some seconds, use --timeout." if name == "time_limit" else ""
            raise InputError(f"None of these methods has a parameter {option_name(name)}.{advice}", name)


def _settings(shared: Mapping[str, Any], runner: Runner, experiments: Sequence[Experiment]) -> dict[str, Any]:
    described = [
        {
            "data": str(each.source.path or each.name),
            "digest": each.source.baskets.digest.hex(),
            "baskets": len(each.source),
            "read_as": str(each.source.reading),
            "supports": list(dict.fromkeys(str(one.thresholds.support) for one in each.requests)),
            "confidences": list(
                dict.fromkeys(percent(share) for one in each.requests if (share := one.thresholds.confidence))
            ),
            "max_length": each.requests[0].thresholds.max_length,
            "scenarios": [scenario.name for scenario in each.scenarios],
            "keep": [pattern.text(each.source.baskets.names) for pattern in each.requests[0].keep],
            "methods": {method.name: method.source for method in each.methods},
        }
        for each in experiments
    ]
    return {
        **shared,
        "seeds": runner.seeds,
        "timeout": runner.limits.seconds,
        "memory_limit": runner.limits.memory,
        "parameters": plain_values(runner.parameters),
        "experiments": described,
    }


def _versions() -> dict[str, Any]:
    machine = {"python": platform.python_version(), "platform": platform.platform(), "threads": threads()}
    return {name: version(name) for name in _LIBRARIES} | machine
