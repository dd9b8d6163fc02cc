"""What the functions of `unmine.api` do on Spark. Any of `options` that it cannot honour is refused."""

from dataclasses import replace
from typing import Any

import numpy as np

from unmine.audit.audit import Provenance
from unmine.audit.verdict import check_secrets
from unmine.errors import InputError, not_on_spark
from unmine.job.mine import mine_all, mine_borders
from unmine.job.prepare import Request, knowledge_for, prepare
from unmine.job.solve import at_some_depth, margin_notes
from unmine.job.spellings import require_one_spelling
from unmine.methods.min_loss.bounds.conflict_bound import ConflictBound
from unmine.methods.min_loss.search.restarts import Budget
from unmine.methods.registry import DEFAULT
from unmine.model.arrays import Ints
from unmine.model.itemset_tree import ItemsetTree
from unmine.model.thresholds import Thresholds, percent
from unmine.patterns.itemsets.borders import positive_border
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.patterns.itemsets.rules import confident_rules
from unmine.patterns.listing import Patterns
from unmine.runtime import progress
from unmine.secrets.load import PatternSpec, load_patterns, load_with_absent, named_file
from unmine.secrets.vocabulary import Vocabulary
from unmine.spark.auditing import SparkAudit, audit_against
from unmine.spark.hiding import Release, hide_secrets
from unmine.spark.result import Origin, SparkResult
from unmine.spark.session import explained
from unmine.spark.spread import Spread
from unmine.spark.table import READING, Table


@explained()
def mine(
    data: Any,
    master: str | None,
    thresholds: Thresholds,
    closed: bool,
    maximal: bool,
    borders: bool,
    secrets: PatternSpec | None,
    options: dict[str, Any],
) -> Patterns:
    if (closed or maximal) and thresholds.max_length:
        raise InputError("On Spark, --closed and --maximal take no --max-length.", "max_length")
    _, spread = _read(data, master, options)
    progress.report("Mining")
    if borders:
        revise = () if secrets is None else load_patterns(secrets, Vocabulary(spread.names), thresholds, len(spread))
        return mine_borders(spread, thresholds, revise)
    if not (closed or maximal):
        return mine_all(spread, thresholds)
    tree = frequent_itemsets(spread, thresholds.support.count_for(len(spread)))
    rules = None if thresholds.confidence is None else confident_rules(tree, thresholds.confidence)
    return Patterns.of_tree(tree, spread.names, positive_border(tree) if maximal else _closed(tree), rules)


@explained()
def hide(
    data: Any, master: str | None, secrets: PatternSpec, asked: Request, method: object, options: dict[str, Any]
) -> SparkResult:
    thresholds, effort = asked.thresholds, options.pop("effort", "normal")
    if method != DEFAULT:
        raise InputError(f"Only {DEFAULT} runs on Spark. Leave out --method.", "method")
    Budget.of(effort, None)  # Refuses an unknown effort here, and not in a task.
    table, spread = _read(data, master, options | {"allow_add": asked.allow_add or None})
    patterns = load_patterns(secrets, Vocabulary(spread.names), thresholds, len(spread))
    require_one_spelling(spread.names, patterns)
    request = replace(asked, secrets=patterns)
    problem = prepare(spread, request)
    (solved, release), lifted = at_some_depth(
        problem, lambda attempt: (attempt, hide_secrets(attempt, Release(table, spread), effort))
    )
    settings = {"method": DEFAULT, "effort": effort, "margin": percent(asked.margin)}
    provenance = Provenance.of(str(table.reading), settings, original=table.path, secrets=named_file(secrets))
    audit = audit_against(release, spread, problem.knowledge, request, provenance)
    # Emptied baskets may have moved the threshold, and the bound holds only for the original one.
    moved = thresholds.support.count_for(len(release.spread)) != problem.min_count
    bound = 0 if moved else min(ConflictBound(solved).value, audit.side_effects or 0)
    targets = [replace(target, size=len(release.spread)) for target in solved.targets]
    return SparkResult(
        Origin(table.path, table.reading, spread), release, audit, bound, list(margin_notes(targets, lifted))
    )


@explained()
def verify(
    released: Any,
    original: Any,
    master: str | None,
    secrets: PatternSpec,
    asked: Request,
    allow_absent: bool,
    options: dict[str, Any],
) -> SparkAudit:
    thresholds = asked.thresholds
    table, after = _read(released, master, options)
    source, before = (table, after) if original is None else _read(original, master, options)
    known = after.renamed(before.names).names
    patterns, names = load_with_absent(secrets, known, {}, thresholds, len(before), allow_absent)
    require_one_spelling(names, patterns)
    request = replace(asked, secrets=patterns)
    after, before = after.renamed(names), before.renamed(names)
    provenance = Provenance.of(
        str(table.reading), {}, release=table.path, original=source.path, secrets=named_file(secrets)
    )
    if original is None:
        return SparkAudit(check_secrets(after, patterns, thresholds), thresholds, after, provenance=provenance)
    release = Release(table, after, edited=before.rows_not_in(after))
    return audit_against(release, before, knowledge_for(before, request), request, provenance)


def _read(data: Any, master: str | None, options: dict[str, Any]) -> tuple[Table, Spread]:
    for name, value in options.items():
        if name not in READING and value is not None:
            raise not_on_spark(name)
    progress.report("Reading")
    table = Table.open(data, master, options)
    spread = Spread.read(table)
    if not len(spread):
        raise InputError(f"{table.path or 'The data'} has no baskets: it is empty.", "data")
    return table, spread


def _closed(tree: ItemsetTree) -> Ints:
    """The nodes that have no superset with the same count."""
    links, closed = tree.subsets, np.arange(len(tree)) > 0
    closed[links.indices[tree.counts[links.indices] == tree.counts[links.owners]]] = False
    return np.flatnonzero(closed)
