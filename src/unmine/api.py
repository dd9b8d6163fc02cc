"""The public functions. The command line and the workbench are thin layers over them.

Given a Spark DataFrame, or a folder and a master as `spark`, `mine`, `hide` and `verify` run on Spark.
"""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from unmine.audit.audit import Audit, Provenance
from unmine.dispatch import spark_for
from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.read import read_dataset
from unmine.job.auditing import audit_release, audit_solution, changes_by_key
from unmine.job.fitting import solve_for
from unmine.job.mine import check_choice, mine_all, mine_borders, mine_closed
from unmine.job.prepare import Request, pool_groups, prepare
from unmine.job.result import Result
from unmine.job.views import with_views
from unmine.methods.registry import DEFAULT, MethodSpec, find_method
from unmine.model.problem import Groups
from unmine.model.thresholds import Share, Thresholds, parse_margin, percent
from unmine.options import READING, ReadOptions, split_reading
from unmine.patterns.listing import Patterns
from unmine.runtime import progress
from unmine.secrets.load import PatternSpec, load_patterns, load_with_absent, named_file
from unmine.secrets.vocabulary import Vocabulary


def read(data: Any, **reading: Any) -> Dataset:
    """Read a path, a pandas or Polars frame, or a list of baskets. The keywords are the fields of `ReadOptions`."""
    for name in reading.keys() - READING:
        raise InputError(f"There is no option {name!r}. Reading takes: {', '.join(sorted(READING))}.", name)
    progress.report("Reading")
    return read_dataset(data, ReadOptions(**reading))


def mine(
    data: Any,
    *,
    support: Share | None = None,
    min_count: int | None = None,
    confidence: Share | None = None,
    max_length: int | None = None,
    closed: bool = False,
    maximal: bool = False,
    borders: bool = False,
    secrets: PatternSpec | None = None,
    spark: str | None = None,
    **reading: Any,
) -> Patterns:
    """The frequent itemsets and, given a `confidence`, the rules.

    `closed`, `maximal` or `borders` lists those itemsets instead; `secrets` adds the revised borders.
    """
    thresholds = Thresholds.parse(support, min_count, confidence, max_length)
    check_choice(closed, maximal, borders, secrets is not None)
    if cluster := spark_for(spark, data):
        return cast(Patterns, cluster.mine(data, spark, thresholds, closed, maximal, borders, secrets, reading))
    source = read(data, **reading)
    baskets = source.baskets
    progress.report("Mining")
    if borders:
        vocabulary = Vocabulary(baskets.names, source.aliases)
        revise = () if secrets is None else load_patterns(secrets, vocabulary, thresholds, len(baskets))
        return mine_borders(baskets, thresholds, revise)
    return mine_closed(baskets, thresholds, maximal) if closed or maximal else mine_all(baskets, thresholds)


def hide(
    data: Any,
    secrets: PatternSpec,
    *,
    support: Share | None = None,
    min_count: int | None = None,
    confidence: Share | None = None,
    max_length: int | None = None,
    method: MethodSpec = DEFAULT,
    protect: str | None = None,
    margin: Share = "10%",
    allow_add: bool = False,
    keep: PatternSpec | None = None,
    within: str | None = None,
    seed: int | None = None,
    spark: str | None = None,
    **options: Any,
) -> Result:
    """Edit the data so that no secret can be mined from it, or raise `CannotHideError`.

    Nothing is written until `result.write`. Other keywords are reading options, or the method's parameters.
    """
    thresholds = Thresholds.parse(support, min_count, confidence, max_length)
    asked = Request(thresholds=thresholds, protect=protect, margin=parse_margin(margin), seed=seed, allow_add=allow_add)
    if cluster := spark_for(spark, data):
        options |= {"keep": keep, "within": within}
        return cast(Result, cluster.hide(data, spark, secrets, asked, method, options))
    chosen = find_method(method)
    reading, parameters = split_reading(options)
    source, thresholds = read(data, **reading), asked.thresholds
    source.check_releasable()
    vocabulary = Vocabulary(source.baskets.names, source.aliases)
    request = replace(
        asked,
        secrets=load_patterns(secrets, vocabulary, thresholds, len(source)),
        keep=() if keep is None else load_patterns(keep, vocabulary, thresholds, len(source), "keep"),
        groups=_groups(source, within, thresholds),
    )
    source, solution = solve_for(source, prepare(source.baskets, request), chosen, parameters)
    settings = {"method": chosen.name, **parameters, "margin": percent(asked.margin), "allow_add": asked.allow_add}
    provenance = _provenance(source, settings, original=source.path, secrets=named_file(secrets), keep=named_file(keep))
    return Result(source, chosen, solution, replace(audit_solution(solution), provenance=provenance))


def verify(
    released: Any,
    secrets: PatternSpec,
    *,
    support: Share | None = None,
    min_count: int | None = None,
    confidence: Share | None = None,
    max_length: int | None = None,
    original: Any = None,
    protect: str | None = None,
    within: str | None = None,
    allow_absent: bool = False,
    spark: str | None = None,
    **reading: Any,
) -> Audit:
    """Check whether any secret can be mined from a release and, given the `original`, what it cost."""
    thresholds = Thresholds.parse(support, min_count, confidence, max_length)
    asked = Request(thresholds=thresholds, protect=protect)
    if cluster := spark_for(spark, released, original):
        options = reading | {"within": within}
        return cast(Audit, cluster.verify(released, original, spark, secrets, asked, allow_absent, options))
    before = None if original is None else read(original, **reading)
    after = _read_release(released, before, reading)
    after.check_releasable()
    known = after.baskets.renamed(before.baskets.names if before else ()).names
    aliases, size = {**after.aliases, **(before.aliases if before else {})}, len(before or after)
    patterns, names = load_with_absent(secrets, known, aliases, thresholds, size, allow_absent)
    release = after.baskets.renamed(names)
    request = replace(asked, secrets=patterns, groups=_groups(after, within, thresholds))
    audit = audit_release(release, before.baskets.renamed(release.names) if before else None, request)
    audit = replace(audit, secrets=with_views(audit.secrets, after, release.names, thresholds))
    if before and audit.original and (old := before.pairing_keys()) and (new := after.keys()):
        audit = replace(audit, changes=changes_by_key(audit.original, release, old, new) or audit.changes)
    files = {"release": after.path, "original": before.path if before else None, "secrets": named_file(secrets)}
    return replace(audit, provenance=_provenance(after, {}, **files))


def _read_release(released: Any, original: Dataset | None, reading: dict[str, Any]) -> Dataset:
    """Edits can change what a file seems to be, so a release is read as its original was."""
    given = {name: value for name, value in reading.items() if name != "drop_column" and value is not None}
    ending = Path(released).suffix.lower() if isinstance(released, str | os.PathLike) else None
    if original and original.path and original.path.suffix.lower() == ending:
        own = {"encoding": given.get("encoding"), "sheet": original.reading.details.get("sheet")}
        given = asdict(original.release_options()) | own
    return read(released, **given)


def _provenance(source: Dataset, settings: dict[str, Any], **files: Path | None) -> Provenance:
    return replace(Provenance.of(str(source.reading), settings, **files), labels=source.labels)


def _groups(source: Dataset, column: str | None, thresholds: Thresholds) -> Groups | None:
    return None if column is None else pool_groups(column, *source.column_by_basket(column), thresholds.support)
