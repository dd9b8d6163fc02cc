"""The steps of `hide`, for any dataset: load the secrets, prepare, solve and audit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unmine.audit.findings import Provenance
from unmine.audit.policies import exposing
from unmine.audit.verdict import SecretStatus, Tally, check_secrets
from unmine.errors import InputError, not_on_spark
from unmine.io.dataset import Dataset
from unmine.io.grid import FILE
from unmine.job.finer_order import check_finer_orders
from unmine.job.instances import in_memory, survey_original, surveyor_for
from unmine.job.planner import Planner
from unmine.job.policies import hide_policies
from unmine.job.prepare import Request, tally
from unmine.job.reading import read_job
from unmine.job.result import Result
from unmine.job.sent import look_back, require_accepted, with_past
from unmine.job.solution import require_hidden
from unmine.methods.method import Method
from unmine.methods.min_loss import MIN_LOSS
from unmine.model.lines import NEW
from unmine.model.remote import RemoteBaskets
from unmine.model.thresholds import AUTO, percent
from unmine.options import HidingOptions, UnchangedOptions
from unmine.patterns.survey import Survey
from unmine.report import wording
from unmine.secrets.load import PatternSpec, named_file


def hide_in(
    dataset: Dataset,
    secrets: PatternSpec,
    asked: Request,
    hiding: HidingOptions,
    allowed: UnchangedOptions,
    method: Method,
    parameters: Mapping[str, Any],
    catalog: object = None,
) -> Result:
    """Hide the secrets in a dataset. `asked` has the whole request but for the secrets and the patterns to keep."""
    if isinstance(dataset.baskets, RemoteBaskets):
        _require_distributable(method, asked)
    if "replaces every row" in method.edits:
        dataset = _rebuilt_for(method, dataset)
    dataset, lines, request, attributes, notes = read_job(
        dataset, secrets, hiding.keep, asked, allowed.allow_absent, catalog
    )
    names, planner = dataset.baskets.names, Planner(dataset, method, parameters)
    counted, surveyor = tally(lines, request, names), surveyor_for(request)
    past = look_back(dataset, lines, request, counted, names, request.erase)
    require_accepted(past, request.written, names)
    found = survey_original(surveyor, in_memory(lines)) if request.policies else {}
    if past is None or NEW in request.groupings.scopes:
        _require_work(names, counted, found, allowed)
    if request.policies:
        solution, audit = hide_policies(in_memory(lines), request, surveyor, found, planner)
    else:
        solution, audit = planner.plan(lines, request, counted)
    require_hidden(check_secrets(names, solution.tally))  # A release that stays in memory is not counted again.
    check_finer_orders(dataset, request, names, solution.edits)
    files = {"secrets": named_file(secrets), "keep": named_file(hiding.keep), "catalog": attributes.path}
    settings = _settings(asked, method, parameters)
    provenance = Provenance.of(str(dataset.reading), dataset.labels, settings, original=dataset.inputs, **files)
    solution = solution.noting(*notes, *_cautions(dataset, request, parameters))
    return Result(dataset, method, solution, with_past(replace(audit, provenance=provenance), past), surveyor)


def _rebuilt_for(method: Method, dataset: Dataset) -> Dataset:
    from unmine.io.rebuilt import rebuilt

    if dataset.is_ordered:
        raise InputError(f"{method.name} cannot make ordered data. Use --method {MIN_LOSS.name}.", "method")
    return rebuilt(dataset)


def _cautions(dataset: Dataset, request: Request, parameters: Mapping[str, Any]) -> Iterator[str]:
    """Notes on what the job assumed, and on what it did not check."""
    if not request.thresholds.is_given:
        yield f"No threshold was given, so the knowledge to keep is what is frequent at {request.thresholds.support}."
    if parameters.get("as_published"):
        yield "--as-published is for experiments: its edits may follow the order of the data, which shows them."
    if dataset.files and len(dataset.files.members) > 1 and FILE not in map(str.casefold, request.groupings.within):
        yield "A recipient can also mine one file alone. That is checked only with --within file."
    yield from request.groupings.faults


def _settings(asked: Request, method: Method, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """What the report records of the options."""
    return {
        "method": method.name,
        **parameters,
        "margin": AUTO if asked.erase else percent(asked.margin),
        "allow_move": asked.allow_move,
        "allow_add": asked.allow_add,
        "seed": asked.seed,
    }


def _require_distributable(method: Method, asked: Request) -> None:
    """Refuse on Spark what needs more than the baskets that hold a secret: other methods, adding and moving."""
    if method is not MIN_LOSS:
        fault = f"{method.name} needs every basket in memory, so it is not available on Spark."
        raise InputError(f"{fault} Use --method {MIN_LOSS.name}.", "method")
    if asked.allow_add or asked.allow_move:
        raise not_on_spark("allow_add" if asked.allow_add else "allow_move")


def _require_work(names: Sequence[str], counted: Tally, found: Survey, allowed: UnchangedOptions) -> None:
    """A mistyped threshold or secret must not earn a green verdict on a copy of the original."""
    statuses = check_secrets(names, counted, counted)
    met = {
        each.phrases[place].secret
        for each in counted.counts.values()
        for place in np.flatnonzero(each.counts.any(axis=0)).tolist()
    }
    apart = [status.pattern for place, status in enumerate(statuses) if place not in met]
    if apart and not allowed.allow_absent:
        fault = f"No basket holds all the items of {wording.some(apart)}: a count of 0."
        raise InputError(f"{fault} Check the secret and how the data is read, or pass --allow-absent.", "allow_absent")
    is_idle = all(status.already_hidden for status in statuses) and not any(map(exposing, found, found.values()))
    if is_idle and not allowed.allow_unchanged:
        raise _nothing_to_hide(statuses, found)


def _nothing_to_hide(statuses: Sequence[SecretStatus], found: Survey) -> InputError:
    shown = [
        f"{each.pattern} has {wording.measured(each.after)}, "
        f"{'shows' if each.secret.is_link else 'minable'} from {wording.found_from(each)}"
        for each in statuses
    ]
    shown += [f"nothing that matches {each.text} is found" for each in found]
    fault, suspect = "no secret can be mined at these thresholds", "thresholds"
    if all(status.secret.is_link for status in statuses) and all(each.is_link for each in found):
        fault, suspect = "no link shows", "secrets and how the data is read"
    return InputError(
        f"Nothing to hide: {fault}. {wording.some(shown, most=20)}. "
        f"Check the {suspect}. To go on all the same, and erase any link that shows, pass --allow-unchanged.",
        "allow_unchanged",
    )
