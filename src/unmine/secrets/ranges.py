"""Range terms, such as `age<25`. A table is told of those that a job names, and then has an item for each."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from unmine.io.dataset import Dataset
from unmine.model.policy import ANY, Policy
from unmine.model.ranges import ranges_in
from unmine.model.spelling import merged_name
from unmine.patterns.listing import Itemset
from unmine.secrets.load import PatternSpec, entries
from unmine.secrets.syntax import MAX_LINE

_SIGNS = frozenset("<>≤≥")


def with_ranges(dataset: Dataset, **specs: PatternSpec | None) -> Dataset:
    """With an item for each range in the `specs`, which go by their options' names, and must bear being read again."""
    if not (columns := list(dataset.table_columns.values())):
        return dataset
    exact = sorted((name for name in dataset.baskets.names if not _SIGNS.isdisjoint(name)), key=len, reverse=True)
    inside = [name for name in exact if any(text != name for text, _ in ranges_in([name], columns))]

    def lines() -> Iterator[str]:
        for field, spec in specs.items():
            for _, entry in () if spec is None else entries(spec, field):
                for line in _texts(entry):
                    rest = line[:MAX_LINE]
                    for name in inside:  # As in `note=if age<25`: an exact name wins.
                        rest = rest.replace(name, ",")
                    yield rest

    return dataset.with_ranges(ranges) if (ranges := dict(ranges_in(lines(), columns))) else dataset


def without_ranges(policy: Policy, dataset: Dataset) -> Policy:
    """A wildcard matches no named range, nor the values of one that stands beside it: they would be the same cells."""
    if not (ranges := {dataset.baskets.names[item] for item in dataset.overlaid}):
        return policy
    columns = {dataset.baskets.names[item]: column for item, column in dataset.attributes.items()}
    named = {min(term.members) for term in policy.terms if term.name != ANY and term not in policy.families}
    taken = {columns[name] for name in named & ranges}
    left_out = ranges | {name for name, column in columns.items() if column in taken}
    terms = (term._replace(members=term.members - left_out or term.members) for term in policy.terms)
    return replace(policy, terms=tuple(terms), passed_over=frozenset(map(merged_name, left_out)))


def _texts(entry: Any) -> Iterator[str]:
    if isinstance(entry, str):
        yield entry
        return
    parts = (*entry.antecedent, *entry.consequent) if hasattr(entry, "consequent") else entry
    parts = entry.items if isinstance(entry, Itemset) else parts
    for part in parts if isinstance(parts, Collection) else ():
        yield from _texts(part)
