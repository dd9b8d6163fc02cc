"""The public functions. The command line and the workbench are thin layers over them.

Given a Spark DataFrame, or a folder and a master as `spark`, `mine`, `hide` and `verify` run on Spark.
"""

import inspect
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmine.declaration import File, given
from unmine.errors import InputError
from unmine.io.dataset import Dataset
from unmine.io.positions import COLUMN_OPTIONS, check_positions_certain
from unmine.io.read import read_dataset
from unmine.io.sources.databases import engine_of, for_release
from unmine.io.sources.locations import ending_of, located
from unmine.job.audit import Audit
from unmine.job.hide import hide_in
from unmine.job.mine import check_choice, mine_in
from unmine.job.prepare import Request
from unmine.job.rehearsal import compiling_ahead
from unmine.job.result import Result
from unmine.job.verify import verify_in
from unmine.job.ways_out import with_ways_out
from unmine.keywords import refuse_misspelt, takes_options
from unmine.methods.registry import find_method
from unmine.model.thresholds import AUTO, USUAL_MARGIN, Thresholds, is_auto, parse_margin
from unmine.model.views import Groupings
from unmine.options import (
    FeedOptions,
    HidingOptions,
    JobOptions,
    MethodChoice,
    MethodOptions,
    MineOptions,
    ReadOptions,
    SparkOptions,
    TermOptions,
    ThresholdOptions,
    UnchangedOptions,
    VerifyOptions,
    ViewOptions,
)
from unmine.patterns.listing import Patterns
from unmine.runtime import progress
from unmine.secrets.load import PatternSpec


@takes_options
def read(data: Any, *, reading: ReadOptions, filed: JobOptions) -> Dataset:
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
    progress.report("Reading")
    return read_dataset(data, reading)


@takes_options
def mine(
    data: Any,
    *,
    filed: JobOptions,
    minable: ThresholdOptions,
    listing: MineOptions,
    secrets: PatternSpec | None = None,
    terms: TermOptions,
    where: SparkOptions,
    reading: ReadOptions,
) -> Patterns:
    """List the frequent itemsets and, given a `confidence`, the rules. With `secrets`, only those that contain one.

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
    thresholds = _thresholds(minable, optional=False)
    check_choice(listing)
    return mine_in(_read(data, reading, where), thresholds, listing, secrets, terms.catalog)


@takes_options
def hide(
    data: Any,
    secrets: PatternSpec,
    *,
    filed: JobOptions,
    terms: TermOptions,
    minable: ThresholdOptions,
    choice: MethodChoice,
    hiding: HidingOptions,
    allowed: UnchangedOptions,
    views: ViewOptions,
    feed: FeedOptions,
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
    chosen = find_method(choice.method)
    tuning = replace(tuning, as_published=tuning.as_published or None)
    usual = 0 if tuning.as_published else AUTO if chosen.plans_views else USUAL_MARGIN
    margin = usual if hiding.margin is None else hiding.margin
    asked = Request(
        thresholds=_thresholds(minable),
        protect=hiding.protect,
        margin=parse_margin(margin),
        erase=is_auto(margin),
        allow_move=hiding.allow_move,
        seed=hiding.seed,
        allow_add=hiding.allow_add,
        is_feed=feed.sent is not None,
        known=feed.allow_known,
        groupings=Groupings(views.within, views.also_basket),
    )
    parameters = given(tuning) | extra
    refuse_misspelt(extra, [*inspect.signature(hide).parameters, *chosen.parameters()])

    def attempt(request: Request) -> Result:
        return hide_in(source, secrets, request, hiding, allowed, chosen, parameters, terms.catalog)

    with compiling_ahead(hide) if chosen.plans_views else nullcontext():
        source = _read(data, reading, where)
        if sent := _read_sent(feed, source, reading):
            source = _with_sent(source, sent)
        result = with_ways_out(attempt, asked) if hiding.keep is not None and chosen.plans_views else attempt(asked)
    return replace(result, audit=_with_job(result.audit, filed))


@takes_options
def verify(
    released: Any,
    secrets: PatternSpec,
    *,
    filed: JobOptions,
    terms: TermOptions,
    minable: ThresholdOptions,
    checking: VerifyOptions,
    views: ViewOptions,
    feed: FeedOptions,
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
    original, allow_absent = checking.original, checking.allow_absent
    asked = Request(
        thresholds=_thresholds(minable),
        protect=checking.protect,
        erase=True,
        is_feed=feed.sent is not None,
        known=feed.allow_known,
        groupings=Groupings(views.within, views.also_basket),
    )
    is_exported = engine_of(released) and not engine_of(original)
    as_original = replace(reading, table=None, query=None) if is_exported else reading
    before = None if original is None else _read(original, as_original, where)
    after = _read_release(released, before, reading, where)
    if before is None:
        check_positions_certain(after, reading, asked.groupings.columns)
    if sent := _read_sent(feed, after, reading):
        after, before = _with_sent(after, sent, as_is=True), before and _with_sent(before, sent)
    audit = verify_in(after, before, secrets, asked, allow_absent, terms.catalog)
    return _with_job(audit, filed)


def write_report(subject: Result | Audit, path: File, *, force: bool = False, release: File | None = None) -> None:
    """Write the private HTML report of `hide` or `verify`, so that only its owner can read it.

    Parameters
    ----------
    subject
        What either call returned.
    path
        Where to write it.
    force
        Replace a file that exists.
    release
        The file that a result was written to, for its hash.

    Examples
    --------
    >>> import pathlib, tempfile, unmine
    >>> audit = unmine.verify([["tea", "jam"], ["oil"]], ["tea, jam"], min_count=2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     unmine.write_report(audit, path := pathlib.Path(folder, "report.html"))
    ...     "Hidden: 1 of 1" in path.read_text("utf-8")
    True
    """
    from unmine.report.html import write_html

    parts = (subject.audit, subject.notes, subject.lower_bound) if isinstance(subject, Result) else (subject, [], None)
    write_html(*parts, Path(path), force, Path(release) if release else None)


def _with_job(audit: Audit, filed: JobOptions) -> Audit:
    if filed.job is None:
        return audit
    files = {**audit.provenance.files, "job file": filed.job.path}
    return replace(audit, provenance=replace(audit.provenance, files=files, job=filed.job))


def _thresholds(options: ThresholdOptions, optional: bool = True) -> Thresholds:
    parsed = Thresholds.parse(options.support, options.min_count, options.confidence, options.max_length, optional)
    return parsed.with_gap(options.max_gap)


def _read(data: Any, reading: ReadOptions, where: SparkOptions, original: Dataset | None = None) -> Dataset:
    """Pass the `original` if the data is a release of it."""
    progress.report("Reading")
    proven, positions = original is not None, () if original is None else original.release_positions()
    if where.spark is None and not any(kind.__module__.startswith("pyspark.") for kind in type(data).__mro__):
        return read_dataset(data, reading, proven=proven, positions=positions)
    if engine_of(data):
        raise InputError("A database is not read on Spark. Leave --spark out, or pass a DataFrame in Python.", "spark")
    from unmine.spark import read_on_spark

    return read_on_spark(data, where.spark, reading, proven=proven, positions=positions)


def _with_sent(data: Dataset, sent: list[Dataset], as_is: bool = False) -> Dataset:
    from unmine.io.feed.dataset import Feed

    return Feed.of(data, sent, as_is)


def _read_sent(feed: FeedOptions, data: Dataset, reading: ReadOptions) -> list[Dataset]:
    """Each is read as a release of the data would be."""
    if feed.sent is None:
        return []
    from unmine.io.feed.sent_releases import sent_releases

    found = []
    for each in sent_releases(feed.sent, data):
        try:
            found.append(_read_release(each, data, reading, SparkOptions()))
        except InputError as error:
            raise InputError(f"A sent release cannot be read like the data. {error}", "sent") from None
    return found


def _read_release(released: Any, original: Dataset | None, reading: ReadOptions, where: SparkOptions) -> Dataset:
    """Edits can change what a file seems to be, so a release is read as its original was."""
    released = located(released) if where.spark is None else released
    reading, ending = for_release(released, reading), ending_of(released)
    if original and ending is not None and ending_of(original.files or original.path) == ending:
        own: dict[str, Any] = {"encoding": reading.encoding, "table": reading.table, "query": reading.query}
        options = replace(original.release_options(), sheet=original.reading.details.get("sheet"), **own)
        return _read(released, options, where, original)
    if original and original.release_positions():  # A column that was given by its position has moved.
        moved = original.release_options()
        reading = replace(reading, **{name: getattr(moved, name) for name in COLUMN_OPTIONS if getattr(reading, name)})
    edges = original.options.bin if original else reading.bin
    return _read(released, replace(reading, drop_column=None, bin=edges), where, original)
