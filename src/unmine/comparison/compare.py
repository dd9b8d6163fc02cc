"""`unmine.compare`."""

import os
import platform
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unmine.comparison.plan import Experiment, Planner
from unmine.comparison.result import Comparison, Saver
from unmine.comparison.rows import Row
from unmine.comparison.running import Runner
from unmine.comparison.scenarios import ScenarioSpec
from unmine.comparison.sweeps import Sweep
from unmine.errors import InputError, option_name
from unmine.methods.isolation.limits import Limits
from unmine.methods.method import plain_values
from unmine.methods.registry import MethodSpec
from unmine.model.thresholds import Share, parse_margin, percent, whole_number
from unmine.options import split_reading
from unmine.runtime import progress
from unmine.runtime.threads import threads
from unmine.secrets.load import PatternSpec

TIMEOUT = 300
MAX_REPEATS = 10_000
_LIBRARIES = ("unmine", "numpy", "numba", "scipy", "highspy", "pymoo")


def compare(
    data: Any,
    secrets: PatternSpec | None = None,
    *,
    support: Sweep | None = None,
    min_count: Sweep | None = None,
    confidence: Sweep | None = None,
    max_length: int | None = None,
    methods: MethodSpec | Iterable[MethodSpec] | None = None,
    scenarios: ScenarioSpec | None = None,
    random: int | None = None,
    size: str | int | tuple[int, int] | None = None,
    plan: str | os.PathLike[str] | None = None,
    repeats: int = 1,
    protect: str | None = None,
    margin: Share = 0,
    allow_add: bool = False,
    keep: PatternSpec | None = None,
    within: str | None = None,
    seed: int | None = None,
    timeout: float = TIMEOUT,
    memory_limit: str | None = None,
    output: str | os.PathLike[str] | None = None,
    force: bool = False,
    on_row: Callable[[Row], object] | None = None,
    **options: Any,
) -> Comparison:
    """Run `methods`, by default all that apply, on the same work. A run that fails is a row, and the rest go on.

    A threshold may be a list or a sweep such as `"0.2:0.8:0.2"`. Each row is saved to the folder `output`, and
    passed to `on_row`, as soon as it is finished. Ctrl-C returns the rows so far, with a warning.
    Other keywords are reading options, or parameters for the methods that take them.
    """
    reading, parameters = split_reading(options)
    runner = Runner(Limits.parse(timeout, memory_limit), parameters, _seeds(seed, repeats))
    planner = Planner(reading, runner.limits)
    shared = {"protect": protect, "margin": percent(parse_margin(margin)), "allow_add": allow_add, "within": within}
    experiments = planner.experiments(
        {"data": data, "support": support, "min_count": min_count, "confidence": confidence, "max_length": max_length}
        | {"secrets": secrets, "scenarios": scenarios, "random": random, "size": size, "methods": methods}
        | {"keep": keep, **shared},
        plan,
    )
    _check_parameters(parameters, experiments)
    comparison = Comparison(_settings(shared, runner, experiments), _versions(), planner.files)
    saver = None if output is None else Saver(comparison, Path(output), force)
    try:
        for row in _rows(runner, experiments):
            comparison.rows.append(row)
            if saver:
                saver.update()
            if on_row:
                on_row(row)
        comparison.complete = True
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted: the comparison has only its first {len(comparison):,} rows.", stacklevel=2)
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
        if not any(name in method.parameters() for each in experiments for method in each.methods):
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
