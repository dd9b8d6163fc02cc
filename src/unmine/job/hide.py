"""The steps of `hide`, for any dataset: load the secrets, prepare, solve and audit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unmine.audit.findings import Provenance
from unmine.audit.verdict import Tally, check_secrets
from unmine.errors import InputError, not_on_spark
from unmine.io.dataset import Dataset
from unmine.job.attempts import Attempt, best_attempt, cheaper_lines, cheaper_margin
from unmine.job.audit import audit_solution
from unmine.job.layout_limits import solve_for
from unmine.job.prepare import Request, fitted, prepare, tally
from unmine.job.result import Result
from unmine.job.sent import eased, look_back, require_accepted, with_known, with_past
from unmine.methods.method import Method
from unmine.methods.min_loss import MIN_LOSS
from unmine.model.lines import NEW, LineSource
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem
from unmine.model.remote import RemoteBaskets
from unmine.model.spelling import merged_name
from unmine.model.thresholds import AUTO, percent
from unmine.options import HidingOptions, UnchangedOptions
from unmine.report import wording
from unmine.secrets.load import PatternSpec, load_patterns, named_file
from unmine.secrets.vocabulary import Vocabulary


def hide_in(
    dataset: Dataset,
    secrets: PatternSpec,
    asked: Request,
    hiding: HidingOptions,
    allowed: UnchangedOptions,
    method: Method,
    parameters: Mapping[str, Any],
) -> Result:
    """`asked` has all but the secrets and the patterns to keep."""
    if isinstance(dataset.baskets, RemoteBaskets):
        _require_distributable(method, asked)
    names, keep = dataset.baskets.names, hiding.keep
    vocabulary = Vocabulary(names, dataset.aliases, allowed.allow_absent)
    patterns = load_patterns(secrets, vocabulary, asked.thresholds, len(dataset))
    spelt = [tuple(vocabulary.names[item] for item in each.items) for each in patterns]
    dataset = dataset.with_label_for(spelt)
    dataset.check_releasable(spelt, supports=replace(asked, secrets=patterns).exposing_supports)
    asked = fitted(replace(asked, secrets=patterns), dataset)
    lines = dataset.lines(asked.groupings.columns)
    present, notes = _present(patterns, vocabulary.names, lines)
    kept = (
        ()
        if keep is None
        else load_patterns(keep, Vocabulary(names, dataset.aliases), asked.thresholds, len(dataset), "keep")
    )
    request = with_known(replace(asked, secrets=present, keep=kept), dataset, names)
    counted = tally(lines, request, names)
    past = look_back(dataset, lines, request, counted, names, request.erase)
    require_accepted(past, request.secrets, names)
    if past is None or NEW in request.groupings.scopes:
        _require_work(names, counted, allowed)
    problem = replace(prepare(lines, request, counted=counted), sent=past and past.sent)

    def attempt(posed: Problem, **changed: Any) -> Attempt:
        solution = solve_for(dataset, eased(posed), method, {**parameters, **changed})
        return Attempt(solution, audit_solution(solution, lines, request.erase))

    solution, audit = best_attempt(problem, attempt)
    if not request.thresholds.is_given:
        notes.append(
            f"No threshold was given, so the knowledge to keep is what is frequent at {request.thresholds.support}."
        )
    notes += request.groupings.faults
    notes += [*cheaper_lines(problem), *cheaper_margin(problem, audit, partial(attempt, effort="fast"))]
    settings = {
        "method": method.name,
        **parameters,
        "margin": AUTO if asked.erase else percent(asked.margin),
        "allow_move": asked.allow_move,
        "allow_add": asked.allow_add,
    }
    files = {"original": dataset.inputs, "secrets": named_file(secrets), "keep": named_file(keep)}
    provenance = Provenance.of(str(dataset.reading), dataset.labels, settings, **files)
    return Result(dataset, method, solution.noting(*notes), with_past(replace(audit, provenance=provenance), past))


def _require_distributable(method: Method, asked: Request) -> None:
    """Only the baskets that hold a secret are fetched, which is enough for no other method, nor to add or move."""
    if method is not MIN_LOSS:
        fault = f"{method.name} needs every basket in memory, so it is not available on Spark."
        raise InputError(f"{fault} Use --method {MIN_LOSS.name}.", "method")
    if asked.allow_add or asked.allow_move:
        raise not_on_spark("allow_add" if asked.allow_add else "allow_move")


def _present(
    patterns: Sequence[Pattern], names: Sequence[str], lines: LineSource
) -> tuple[tuple[Pattern, ...], list[str]]:
    """The secrets whose items the baskets have, and a note on the others, which no view may be able to count."""
    known = len(lines.baskets.names)
    if len(names) == known:
        return tuple(patterns), []
    seen = {merged_name(name) for each in (lines.names, *lines.labels_by_item.values()) for name in each}
    for name in names[known:]:
        if merged_name(name) in seen:
            fault = f"{name!r} is no item, but it is in a left-out row, a label or another spelling."
            raise InputError(f"{fault} Name the item as `unmine mine` shows it, or mine those rows.", "secrets")
    absent = [each.text(names) for each in patterns if each.items[-1] >= known]
    note = f"Passed over, as the data lacks one of its items: {wording.some(absent)}."
    return tuple(each for each in patterns if each.items[-1] < known), [note]


def _require_work(names: Sequence[str], counted: Tally, allowed: UnchangedOptions) -> None:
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
    if all(status.already_hidden for status in statuses) and not allowed.allow_unchanged:
        shown = [
            f"{each.pattern} has {wording.measured(each.after)}, "
            f"{'shows' if each.secret.is_link else 'minable'} from {wording.found_from(each)}"
            for each in statuses
        ]
        fault, suspect = "no secret can be mined at these thresholds", "thresholds"
        if all(status.secret.is_link for status in statuses):
            fault, suspect = "no link shows", "secrets and how the data is read"
        raise InputError(
            f"Nothing to hide: {fault}. {wording.some(shown, most=20)}. "
            f"Check the {suspect}. To go on all the same, and erase any link that shows, pass --allow-unchanged.",
            "allow_unchanged",
        )
