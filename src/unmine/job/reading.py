"""Reading the secrets against the data, for `hide`, `verify` and `mine`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from unmine.errors import InputError
from unmine.io.catalog import Catalog
from unmine.io.dataset import Dataset
from unmine.io.second_count.stakes import Secrets
from unmine.job.instances import sought, to_keep
from unmine.job.prepare import Request, fitted
from unmine.job.sent import with_known
from unmine.model.lines import LineSource
from unmine.model.pattern import Pattern
from unmine.model.policy import Policy
from unmine.model.remote import RemoteBaskets
from unmine.model.spelling import merged_name
from unmine.report import wording
from unmine.secrets.load import PatternSpec, load_lines, reusable, wildcards_in
from unmine.secrets.ranges import with_ranges, without_ranges
from unmine.secrets.terms import matching
from unmine.secrets.vocabulary import Vocabulary


class Job(NamedTuple):
    dataset: Dataset
    lines: LineSource
    request: Request
    catalog: Catalog
    notes: list[str]


def read_job(
    dataset: Dataset,
    secrets: PatternSpec,
    keep: PatternSpec | None,
    asked: Request,
    allow_absent: bool,
    catalog: object,
) -> Job:
    """Load what `hide` is to hide and to keep, and stop if the second count doubts the reading."""
    secrets, keep = reusable(secrets), None if keep is None else reusable(keep)
    dataset = labelled_for(with_ranges(dataset, secrets=secrets, keep=keep), secrets)
    names = dataset.baskets.names
    attributes = Catalog([dataset], catalog)

    def load(source: Dataset) -> tuple[Vocabulary, Request]:
        vocabulary = Vocabulary(names, source.aliases, allow_absent, attributes.values)
        patterns, policies = parted(load_lines(secrets, vocabulary, asked.thresholds, len(source)), source)
        return vocabulary, replace(asked, secrets=patterns, policies=policies)

    vocabulary, request = load(dataset)
    spelt = in_names(request, vocabulary.names, dataset)
    dataset = dataset.with_label_for([*spelt, *editable(request.policies)])
    if request.policies:  # A wildcard may match the names of a new label too.
        vocabulary, request = load(dataset)
    dataset.check_releasable(spelt, supports=request.exposing_supports)
    request = with_known(fitted(request, dataset), dataset, vocabulary.names, attributes.values)
    lines = dataset.lines(request.groupings.columns)
    request, notes = _present(request, vocabulary.names, lines)
    if keep is not None:
        vocabulary = Vocabulary(names, dataset.aliases, values=attributes.values)
        kept = parted(load_lines(keep, vocabulary, request.thresholds, len(dataset), "keep"), dataset)
        request = replace(request, keep=to_keep(dataset.baskets, lines, *kept, request.thresholds))
    return Job(dataset, lines, request, attributes, [*notes, *attributes.notes])


def in_names(request: Request, names: Sequence[str], dataset: Dataset) -> Secrets:
    """What the second count looks for."""
    return [
        *(tuple(names[item] for item in each.items) for each in request.secrets),
        *sought(dataset.baskets, request.policies),
    ]


def editable(policies: Sequence[Policy]) -> Secrets:
    """The items that hiding each may take out of a basket."""
    terms = ([each.isolated] if each.isolated else each.terms for each in policies)
    return [sorted({name for term in some for name in term.members}) for some in terms]


def labelled_for(dataset: Dataset, secrets: PatternSpec) -> Dataset:
    """With its column of names as the label, if it has none and a wildcard matches no code."""
    if dataset.aliases or not dataset.item_columns():
        return dataset
    unmatched = wildcards_in(secrets, Vocabulary(dataset.baskets.names))
    return dataset.with_names(lambda texts: any(matching(each, texts) for each in unmatched)) if unmatched else dataset


def parted(lines: Sequence[Pattern | Policy], dataset: Dataset) -> tuple[tuple[Pattern, ...], tuple[Policy, ...]]:
    if any(each.order for each in lines):
        dataset.require_order("A path (>>)", "secrets")
    policies = tuple(without_ranges(each, dataset) for each in lines if isinstance(each, Policy))
    if policies and isinstance(dataset.baskets, RemoteBaskets):
        raise InputError(f"{policies[0].text}: wildcards and families are not available on Spark.", "secrets")
    return tuple(each for each in lines if isinstance(each, Pattern)), policies


def _present(request: Request, names: Sequence[str], lines: LineSource) -> tuple[Request, list[str]]:
    """With the secrets whose items the baskets have; and a note on the others, which no view may be able to count."""
    known, patterns = len(lines.baskets.names), request.secrets
    if len(names) == known:
        return request, []
    seen = {merged_name(name) for each in (lines.names, *lines.labels_by_item.values()) for name in each}
    for name in names[known:]:
        if merged_name(name) in seen:
            fault = f"{name!r} is no item, but it is in a left-out row, a label or another spelling."
            raise InputError(f"{fault} Name the item as `unmine mine` shows it, or mine those rows.", "secrets")
    absent = [each.text(names) for each in patterns if each.items[-1] >= known]
    policies = tuple(each for each in request.policies if all(term.members - {*names[known:]} for term in each.terms))
    absent += [each.text for each in request.policies if each not in policies]
    note = f"Passed over, as the data lacks one of its items: {wording.some(absent)}."
    present = tuple(each for each in patterns if each.items[-1] < known)
    return replace(request, secrets=present, policies=policies), [note]
