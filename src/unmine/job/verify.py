"""The steps of `verify`, for any dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unmine.audit.blanks import with_blanks
from unmine.audit.findings import Provenance
from unmine.audit.money import money_between
from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.job.audit import Audit, audit_release, changes_by_key
from unmine.job.finer_order import check_finer_orders
from unmine.job.instances import in_memory, survey_original, surveyor_for, with_policies
from unmine.job.prepare import Request
from unmine.job.reading import Written, read_secrets
from unmine.job.sent import look_back, with_past
from unmine.job.table_policies import coarse_columns
from unmine.model.lines import Lines, LineSource
from unmine.model.remote import RemoteBaskets
from unmine.model.spelling import Aliases
from unmine.secrets.load import PatternSpec, load_with_absent, named_file, reusable
from unmine.secrets.ranges import with_ranges
from unmine.secrets.terms import Values


def verify_in(
    after: Dataset,
    before: Dataset | None,
    secrets: PatternSpec,
    asked: Request,
    allow_absent: bool,
    catalog: object = None,
) -> Audit:
    """Judge the release `after`, beside its original if there is one. `asked` has the request but for the secrets."""
    if before and isinstance(before.baskets, RemoteBaskets) != isinstance(after.baskets, RemoteBaskets):
        raise InputError("Give both the release and the original as Spark DataFrames, or neither.", "original")
    secrets = reusable(secrets)
    datasets = [with_ranges(each, secrets=secrets) for each in (after, *([before] if before else []))]
    known, size = datasets[0].baskets.renamed(datasets[-1].baskets.names).names, len(datasets[-1])

    def load(aliases: Aliases, values: Values) -> Written:
        return load_with_absent(secrets, known, aliases, asked.thresholds, size, allow_absent, values)

    (after, *others), names, request, attributes = read_secrets(datasets, secrets, asked, catalog, load, as_is=True)
    before = others[0] if others else None
    original = before.lines(request.groupings.columns) if before else None
    audit = audit_release(lines := _release_lines(after, before, original, request), original, request, names)
    if request.policies:
        audit = _with_policies(audit, request, names, in_memory(lines), in_memory(original) if original else None)
        audit = replace(audit, coarse=coarse_columns(after, request.policies))
    if after.attributes:
        columns = _columns_of(names, [after, *([before] if before else [])])
        audit = replace(audit, secrets=with_blanks(audit.secrets, audit.release, audit.original, columns))
    if all(each.passes for each in audit.secrets if each.secret.order):
        check_finer_orders(after, request, names)
    if before and original is not None:
        audit = _paired_by_key(audit, (before, original), (after, lines))
    files = {
        "release": after.inputs,
        "original": before.inputs if before else None,
        "secrets": named_file(secrets),
        "catalog": attributes.path,
    }
    audit = replace(audit, provenance=Provenance.of(str(after.reading), after.labels, {}, **files))
    return with_past(audit, look_back(after, lines, request, audit.tally, names, erases=False))


def _paired_by_key(audit: Audit, original: tuple[Dataset, LineSource], release: tuple[Dataset, LineSource]) -> Audit:
    """The audit with the exact changes and their value, if keys tell which basket became which."""
    (before, old_lines), (after, new_lines) = original, release
    if not (audit.original and (old := before.pairing_keys()) and (new := after.keys())):
        return audit
    changes = None if after.is_ordered else changes_by_key(audit.original, audit.release, old, new)
    audit = replace(audit, changes=changes or audit.changes)
    if isinstance(old_lines, Lines) and isinstance(new_lines, Lines):
        return replace(audit, money=money_between(old_lines, new_lines, old, new))
    return audit


def _columns_of(names: Sequence[str], tables: Sequence[Dataset]) -> dict[int, str]:
    """The column of each item of a table. A value whose every cell was emptied is known only by its name."""
    found = {
        each.baskets.names[item]: each.table_columns[column]
        for each in tables
        for item, column in each.attributes.items()
    }
    columns = {*tables[0].table_columns.values()} & {*found.values()}
    named = ((item, found.get(name, name.partition("=")[0])) for item, name in enumerate(names))
    return {item: column for item, column in named if column in columns}


def _with_policies(audit: Audit, request: Request, names: Sequence[str], after: Lines, before: Lines | None) -> Audit:
    surveyor = surveyor_for(request)
    found = (after, surveyor.survey(after)), (before, survey_original(surveyor, before)) if before else None
    views = (view for each in request.policies for view in surveyor.views(after, each))
    return replace(audit, secrets=with_policies(audit.secrets, request, names, *found, {}), surveyed=tuple(views))


def _release_lines(after: Dataset, before: Dataset | None, original: LineSource | None, asked: Request) -> LineSource:
    """A view's column that was dropped from the release is taken from the original, basket by basket."""
    dropped = [text for text in asked.groupings.columns if not after.releases(text)]
    keys = before.pairing_keys() if before and dropped else None
    if not (keys and isinstance(original, Lines) and (own := after.keys())):
        return after.lines(asked.groupings.columns)
    lines = after.lines({text: option for text, option in asked.groupings.columns.items() if text not in dropped})
    assert isinstance(lines, Lines)
    places, origins = {key: place for place, key in enumerate(keys)}, np.full(len(lines.items), -1)
    origins[: len(own)] = [places.get(key, -1) for key in own]
    borrowed = {text: original.attributes[text] for text in dropped}
    return lines.with_attributes(
        {
            text: each._replace(codes=np.where(origins < 0, -1, each.codes[origins]), blank=None)
            for text, each in borrowed.items()
        }
    )
