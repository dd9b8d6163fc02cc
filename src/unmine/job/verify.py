"""The steps of `verify`, for any dataset."""

from dataclasses import replace

import numpy as np

from unmine.audit.findings import Provenance
from unmine.audit.money import money_between
from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.job.audit import Audit, audit_release, changes_by_key
from unmine.job.prepare import Request, fitted
from unmine.job.sent import look_back, with_known, with_past
from unmine.model.lines import Lines, LineSource
from unmine.model.remote import RemoteBaskets
from unmine.secrets.load import PatternSpec, load_with_absent, named_file


def verify_in(
    after: Dataset, before: Dataset | None, secrets: PatternSpec, asked: Request, allow_absent: bool
) -> Audit:
    """`asked` has all but the secrets."""
    if before and isinstance(before.baskets, RemoteBaskets) != isinstance(after.baskets, RemoteBaskets):
        raise InputError("Give both the release and the original as Spark DataFrames, or neither.", "original")
    known = after.baskets.renamed(before.baskets.names if before else ()).names
    aliases, size = {**after.aliases, **(before.aliases if before else {})}, len(before or after)
    patterns, names = load_with_absent(secrets, known, aliases, asked.thresholds, size, allow_absent)
    spelt = [tuple(names[item] for item in each.items) for each in patterns]
    after, before = after.with_label_for(spelt), before.with_label_for(spelt) if before else None
    judged = replace(asked, secrets=patterns, erase=False)  # An itemset's link is reported, but decides no verdict.
    after.check_releasable(spelt, as_is=True, supports=judged.exposing_supports)
    asked = with_known(fitted(replace(asked, secrets=patterns), after, before), after, names)
    original = before.lines(asked.groupings.columns) if before else None
    release = _release_lines(after, before, original, asked)
    audit = audit_release(release, original, asked, names)
    if before and audit.original and (old := before.pairing_keys()) and (new := after.keys()):
        audit = replace(audit, changes=changes_by_key(audit.original, audit.release, old, new) or audit.changes)
        if isinstance(original, Lines) and isinstance(release, Lines):
            audit = replace(audit, money=money_between(original, release, old, new))
    files = {"release": after.inputs, "original": before.inputs if before else None, "secrets": named_file(secrets)}
    audit = replace(audit, provenance=Provenance.of(str(after.reading), after.labels, {}, **files))
    return with_past(audit, look_back(after, release, asked, audit.tally, names, erases=False))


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
