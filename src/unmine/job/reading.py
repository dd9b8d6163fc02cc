"""Reading the secrets against the data, for `hide`, `verify` and `mine`."""

from collections.abc import Callable, Sequence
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
from unmine.model.spelling import Aliases, merged_name
from unmine.report import wording
from unmine.secrets.load import PatternSpec, load_lines, reusable, wildcards_in
from unmine.secrets.ranges import with_ranges, without_ranges
from unmine.secrets.terms import Values, matching
from unmine.secrets.vocabulary import Vocabulary

Written = tuple[Sequence[Pattern | Policy], Sequence[str]]
"""The secrets, and the names that their items' ids stand for."""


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
    datasets = [with_ranges(dataset, secrets=secrets, keep=keep)]
    names = datasets[0].baskets.names

    def load(aliases: Aliases, values: Values) -> Written:
        vocabulary = Vocabulary(names, aliases, allow_absent, values)
        return load_lines(secrets, vocabulary, asked.thresholds, len(dataset)), vocabulary.names

    (dataset,), named, request, attributes = read_secrets(datasets, secrets, asked, catalog, load, as_is=False)
    lines = dataset.lines(request.groupings.columns)
    request, notes = _present(request, named, lines)
    if keep is not None:
        vocabulary = Vocabulary(names, dataset.aliases, values=attributes.values)
        kept = parted(load_lines(keep, vocabulary, request.thresholds, len(dataset), "keep"), dataset)
        request = replace(request, keep=to_keep(dataset.baskets, lines, *kept, request.thresholds))
        items = {names[each.items[0]] for each in request.keep if each.length == 1}
        if (whole := dataset.keeping(items)) is not dataset:
            dataset, request = whole, fitted(request, whole)
            lines = dataset.lines(request.groupings.columns)
    return Job(dataset, lines, request, attributes, [*notes, *attributes.notes])


def read_secrets(
    datasets: Sequence[Dataset],
    secrets: PatternSpec,
    asked: Request,
    catalog: object,
    load: Callable[[Aliases, Values], Written],
    as_is: bool,
) -> tuple[Sequence[Dataset], Sequence[str], Request, Catalog]:
    """The datasets with their labels, the items' names, the request with its secrets, and the items' attributes.

    The first dataset is checked: `as_is` if it is a release, which its original may follow.
    """
    datasets = [labelled_for(each, secrets) for each in datasets]
    attributes = Catalog(datasets, catalog)

    def loaded() -> tuple[Sequence[str], Request]:
        written, names = load(
            {name: found for each in datasets for name, found in each.aliases.items()}, attributes.values
        )
        (patterns, policies), *_ = (parted(written, each) for each in datasets)
        return names, replace(asked, secrets=patterns, policies=policies)

    names, request = loaded()
    spelt = _in_names(request, names, datasets[0])
    datasets = [each.with_label_for([*spelt, *_editable(request.policies)]) for each in datasets]
    if request.policies:  # A wildcard may match the names of a new label too.
        names, request = loaded()
    judged = replace(request, erase=False) if as_is else request  # An itemset's link decides no verdict of `verify`.
    datasets[0].check_releasable(spelt, as_is=as_is, supports=judged.exposing_supports)
    return datasets, names, with_known(fitted(request, *datasets), datasets[0], names, attributes.values), attributes


def _in_names(request: Request, names: Sequence[str], dataset: Dataset) -> Secrets:
    """What the second count looks for."""
    return [
        *(tuple(names[item] for item in each.items) for each in request.secrets),
        *sought(dataset.baskets, request.policies),
    ]


def _editable(policies: Sequence[Policy]) -> Secrets:
    """The items that hiding may take out of a basket. Each stands alone, as it may be in any instance."""
    terms = ([each.isolated] if each.isolated else each.terms for each in policies)
    return [(name,) for name in sorted({name for some in terms for term in some for name in term.members})]


def labelled_for(dataset: Dataset, secrets: PatternSpec) -> Dataset:
    """The dataset with its column of names as the label, if it has no label and a wildcard matches no code."""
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
    """The request with only the secrets whose items the baskets have, and a note on the others."""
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
