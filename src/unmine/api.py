"""The public functions. The command line and the workbench are thin layers over them.

Given a Spark DataFrame, or a folder and a master as `spark`, `mine`, `hide` and `verify` run on Spark.
"""

import inspect
import os
from dataclasses import replace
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
from unmine.keywords import refuse_misspelt, takes_options
from unmine.methods.registry import find_method
from unmine.model.problem import Groups
from unmine.model.thresholds import Thresholds, parse_margin, percent
from unmine.options import (
    HidingOptions,
    MethodChoice,
    MethodOptions,
    MineOptions,
    ReadOptions,
    SparkOptions,
    ThresholdOptions,
    VerifyOptions,
    ViewOptions,
    given,
)
from unmine.patterns.listing import Patterns
from unmine.runtime import progress
from unmine.secrets.load import PatternSpec, load_patterns, load_with_absent, named_file
from unmine.secrets.vocabulary import Vocabulary


@takes_options
def read(data: Any, *, reading: ReadOptions) -> Dataset:
    """Read basket data once, to use it often.

    Returns
    -------
    Dataset
        It iterates over baskets, and has `baskets`, `reading` and `describe()`.

    Examples
    --------
    >>> import unmine
    >>> shop = unmine.read([["tea", "jam"], ["tea"], ["oil"]])
    >>> len(shop), shop.describe()["items"]
    (3, 3)
    """
    return _read(data, reading)


@takes_options
def mine(
    data: Any,
    *,
    minable: ThresholdOptions,
    listing: MineOptions,
    secrets: PatternSpec | None = None,
    where: SparkOptions,
    reading: ReadOptions,
) -> Patterns:
    """List the frequent itemsets and, given a `confidence`, the rules.

    Returns
    -------
    Patterns
        Its `itemsets`, `rules` and `borders`.

    Examples
    --------
    >>> import unmine
    >>> found = unmine.mine([["tea", "jam"], ["tea", "jam"], ["tea"], ["oil"]], support="50%", confidence="90%")
    >>> len(found.itemsets), [str(rule) for rule in found.rules]
    (3, ['jam ==> tea'])
    """
    thresholds, closed, maximal, borders = _thresholds(minable), listing.closed, listing.maximal, listing.borders
    check_choice(closed, maximal, borders, secrets is not None)
    if cluster := spark_for(where.spark, data):
        found = cluster.mine(data, where.spark, thresholds, closed, maximal, borders, secrets, given(reading))
        return cast(Patterns, found)
    source = _read(data, reading)
    baskets = source.baskets
    progress.report("Mining")
    if borders:
        vocabulary = Vocabulary(baskets.names, source.aliases)
        revise = () if secrets is None else load_patterns(secrets, vocabulary, thresholds, len(baskets))
        return mine_borders(baskets, thresholds, revise)
    return mine_closed(baskets, thresholds, maximal) if closed or maximal else mine_all(baskets, thresholds)


@takes_options
def hide(
    data: Any,
    secrets: PatternSpec,
    *,
    minable: ThresholdOptions,
    choice: MethodChoice,
    hiding: HidingOptions,
    views: ViewOptions,
    where: SparkOptions,
    tuning: MethodOptions,
    reading: ReadOptions,
    extra: dict[str, Any],
) -> Result:
    """Edit the data so that no secret can be mined from it.

    Returns
    -------
    Result
        The release as `data`, and its `audit`. Nothing is written until `write` is called.

    Raises
    ------
    CannotHideError
        If a secret would stay minable.

    Examples
    --------
    >>> import unmine
    >>> shop = [["tea", "jam"]] * 4 + [["tea"], ["jam"]] * 3
    >>> result = unmine.hide(shop, ["tea, jam"], min_count=3, margin=0)
    >>> result.audit.hidden, result.audit.items_removed, result.audit.side_effects
    (True, 2, 0)
    """
    thresholds, within, keep = _thresholds(minable), only_within(views), hiding.keep
    asked = Request(
        thresholds=thresholds,
        protect=hiding.protect,
        margin=parse_margin(hiding.margin),
        seed=hiding.seed,
        allow_add=hiding.allow_add,
    )
    parameters = given(tuning) | extra
    if cluster := spark_for(where.spark, data):
        refuse_misspelt(extra, inspect.signature(hide).parameters)
        options = given(reading) | parameters | {"keep": keep, "within": within}
        return cast(Result, cluster.hide(data, where.spark, secrets, asked, choice.method, options))
    chosen = find_method(choice.method)
    refuse_misspelt(extra, [*inspect.signature(hide).parameters, *chosen.parameters()])
    source = _read(data, reading)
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


@takes_options
def verify(
    released: Any,
    secrets: PatternSpec,
    *,
    minable: ThresholdOptions,
    checking: VerifyOptions,
    views: ViewOptions,
    where: SparkOptions,
    reading: ReadOptions,
) -> Audit:
    """Check whether any secret can be mined from a release and, given the `original`, what it cost.

    Returns
    -------
    Audit
        It is true only if every secret is hidden.

    Examples
    --------
    >>> import unmine
    >>> shop = [["tea", "jam"]] * 4 + [["tea"], ["jam"]] * 3
    >>> unmine.verify(shop, ["tea, jam"], min_count=3).hidden
    False
    >>> release = [["tea"], ["jam"], *shop[2:]]
    >>> audit = unmine.verify(release, ["tea, jam"], min_count=3, original=shop)
    >>> audit.hidden, audit.items_removed
    (True, 2)
    """
    thresholds, within = _thresholds(minable), only_within(views)
    original, allow_absent = checking.original, checking.allow_absent
    asked = Request(thresholds=thresholds, protect=checking.protect)
    if cluster := spark_for(where.spark, released, original):
        options = given(reading) | {"within": within}
        return cast(Audit, cluster.verify(released, original, where.spark, secrets, asked, allow_absent, options))
    before = None if original is None else _read(original, reading)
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


def only_within(views: ViewOptions) -> str | None:
    """The one column of groups that a job can take."""
    if views.also_basket:
        raise InputError("--also-basket is not available yet. Leave it out.", "also_basket")
    if len(views.within) > 1:
        raise InputError("Give --within only once.", "within")
    return views.within[0] if views.within else None


def _thresholds(options: ThresholdOptions) -> Thresholds:
    return Thresholds.parse(options.support, options.min_count, options.confidence, options.max_length)


def _read(data: Any, reading: ReadOptions) -> Dataset:
    progress.report("Reading")
    return read_dataset(data, reading)


def _read_release(released: Any, original: Dataset | None, reading: ReadOptions) -> Dataset:
    """Edits can change what a file seems to be, so a release is read as its original was."""
    ending = Path(released).suffix.lower() if isinstance(released, str | os.PathLike) else None
    if original and original.path and original.path.suffix.lower() == ending:
        sheet = original.reading.details.get("sheet")
        return _read(released, replace(original.release_options(), encoding=reading.encoding, sheet=sheet))
    return _read(released, replace(reading, drop_column=None))


def _provenance(source: Dataset, settings: dict[str, Any], **files: Path | None) -> Provenance:
    return replace(Provenance.of(str(source.reading), settings, **files), labels=source.labels)


def _groups(source: Dataset, column: str | None, thresholds: Thresholds) -> Groups | None:
    return None if column is None else pool_groups(column, *source.column_by_basket(column), thresholds.support)
