"""What to compare: one experiment from the options, or several from the lines of a plan."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from unmine.api import read
from unmine.comparison.plan_file import SECRETS, SUPPORTS, overridden, plan_lines
from unmine.comparison.rows import GIVEN
from unmine.comparison.scenarios import Drawn, Listed, Scenario, load_scenarios
from unmine.comparison.sweeps import sweep
from unmine.errors import InputError
from unmine.io.containers.file_kind import existing_file
from unmine.io.dataset import Dataset
from unmine.job.prepare import Request
from unmine.methods.method import Method
from unmine.methods.registry import MethodSpec, find_method, usable_methods
from unmine.model.lines import LineSource
from unmine.model.thresholds import is_auto, parse_margin
from unmine.model.views import Groupings
from unmine.runtime.worker import Limits
from unmine.secrets.load import load_patterns, named_file, reusable
from unmine.secrets.ranges import with_ranges
from unmine.secrets.vocabulary import Vocabulary

_AS_PUBLISHED = {"no": (False,), "yes": (True,), "both": (False, True)}


@dataclass(frozen=True, eq=False)
class Experiment:
    """Every method, for every scenario, at every threshold."""

    name: str
    source: Dataset
    lines: LineSource
    requests: list[Request]
    """One for each threshold, as yet without secrets."""
    scenarios: list[Scenario]
    methods: list[Method]
    named: set[str]
    """Those that the user asked for by name. One that does not apply gets a row that says why."""
    as_published: tuple[bool, ...]

    @property
    def entrants(self) -> list[tuple[Method, bool]]:
        """Each method, and whether it runs as published. One that has no such form runs once, in its own."""
        pairs = (
            (method, to_the_letter and "as_published" in method.parameters())
            for to_the_letter in self.as_published
            for method in self.methods
        )
        return list({(method.name, to_the_letter): (method, to_the_letter) for method, to_the_letter in pairs}.values())


@dataclass
class Planner:
    """Reads and checks everything before the first run, and reads each file and plug-in once."""

    reading: Mapping[str, Any]
    limits: Limits
    files: list[Path] = field(default_factory=list)
    """Those that were read, which no output may replace."""
    _sources: dict[Any, Dataset] = field(default_factory=dict)
    _methods: dict[str, Method] = field(default_factory=dict)

    def experiments(self, options: Mapping[str, Any], plan: str | os.PathLike[str] | None) -> list[Experiment]:
        if plan is None:
            return [self._experiment(options)]
        path, found = existing_file(plan, "plan"), []
        seen: set[tuple[object, ...]] = set()
        self.files.append(path)
        for number, cells in plan_lines(path):
            try:
                found.append(_labelled(self._experiment(overridden(options, cells)), cells))
                _check_new(found[-1], seen)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}", "plan") from None
        if not found:
            raise InputError(f"{path} has no experiments. Give one a line, under a line of column names.", "plan")
        return found

    def _experiment(self, options: Mapping[str, Any]) -> Experiment:
        points = sweep(*(options[name] for name in (*SUPPORTS, "confidence", "max_length")))
        points = [each.with_gap(options["max_gap"]) for each in points]
        source, margin = self._source(options["data"]), parse_margin(options["margin"])
        named = {name: reusable(options[name]) for name in ("secrets", "scenarios", "keep")}
        options, source = {**options, **named}, with_ranges(source, **named)
        lowest = min(points, key=lambda point: point.support.count_for(len(source)))
        scenarios = load_scenarios(source, lowest, *(options[name] for name in SECRETS))
        self.files += filter(None, (named_file(options[name]) for name in ("secrets", "scenarios", "keep")))
        vocabulary, keep = Vocabulary(source.baskets.names, source.aliases), options["keep"]
        kept = () if keep is None else load_patterns(keep, vocabulary, lowest, len(source), "keep")
        listed = [each for one in scenarios if isinstance(one, Listed) for each in one.patterns]
        if options["max_gap"] is not None or any(each.order for each in (*listed, *kept)):
            source.require_order("A path (>>), or --max-gap,", "secrets")
        if source.is_ordered and not all(each.order for each in listed):
            raise InputError(
                "In ordered data compare takes only paths. For other secrets, leave out the order.", "secrets"
            )
        requests = [
            Request(
                thresholds=point,
                protect=options["protect"],
                margin=margin,
                erase=is_auto(options["margin"]),
                allow_move=options["allow_move"],
                allow_add=options["allow_add"],
                keep=kept,
                groupings=Groupings(options["within"], options["also_basket"]),
                categorical=bool(source.attributes),
                attributes=source.attributes,
            )
            for point in points
        ]
        if requests[0].protected[1] and isinstance(scenarios[0], Drawn) and scenarios[0].longest < 2:
            raise InputError("With --confidence the secrets are rules, which have at least 2 items.", "size")
        if (as_published := _AS_PUBLISHED.get(str(options["as_published"]).lower())) is None:
            raise InputError(f"as_published is yes, no or both, not {str(options['as_published'])[:40]!r}.", "plan")
        name = source.path.name if source.path else "data"
        return Experiment(
            name,
            source,
            source.lines(requests[0].groupings.columns),
            requests,
            scenarios,
            *self._find(options["methods"]),
            as_published,
        )

    def _source(self, data: Any) -> Dataset:
        key = os.fspath(data) if isinstance(data, str | os.PathLike) else id(data)
        if key not in self._sources:
            self._sources[key] = read(data, **self.reading)
            self.files += self._sources[key].inputs
        return self._sources[key]

    def _find(self, specs: MethodSpec | Iterable[MethodSpec] | None) -> tuple[list[Method], set[str]]:
        if isinstance(specs, str):
            specs = [name.strip() for name in specs.split(",") if name.strip()]
        listed = ["all"] if specs is None else list(specs) if isinstance(specs, Iterable) else [specs]
        named = [self._method(spec) for spec in listed if spec != "all"]
        found: dict[str, Method] = {}
        for method in [*(self._all if "all" in listed else ()), *named]:
            if found.setdefault(method.name, method) is not method:
                raise InputError(f"Two methods are called {method.name}. Rename one of them.", "methods")
        if not found:
            raise InputError("Name at least one method, or leave --methods out to run all that apply.", "methods")
        return list(found.values()), {method.name for method in named}

    @cached_property
    def _all(self) -> list[Method]:
        return [self._methods.setdefault(each.name, each) for each in usable_methods(warnings.warn, self.limits)]

    def _method(self, spec: MethodSpec) -> Method:
        if not isinstance(spec, str):
            return find_method(spec)
        if spec not in self._methods:
            self._methods[spec] = find_method(spec, self.limits)
        return self._methods[spec]


def _labelled(experiment: Experiment, cells: Mapping[str, str]) -> Experiment:
    """The lines of a plan are told apart by the files that they name."""
    scenarios = experiment.scenarios
    if file := cells.get("secrets") or cells.get("scenarios"):
        scenarios = [
            replace(each, name=Path(file).stem + ("" if each.name == GIVEN else f" {each.name}"))
            for each in scenarios
            if isinstance(each, Listed)
        ]
    return replace(experiment, name=cells.get("data", experiment.name), scenarios=scenarios)


def _check_new(experiment: Experiment, seen: set[tuple[object, ...]]) -> None:
    """Two lines that look alike would be averaged as if they were repeats."""
    keys = {
        (experiment.name, request.thresholds, experiment.scenarios[0].name, method.name, as_published)
        for request in experiment.requests
        for method, as_published in experiment.entrants
    }
    if keys & seen:
        raise InputError("an earlier line has the same data, threshold, method and name of secrets. Use --repeats.")
    seen |= keys
