"""Editing until an exact recount of the release finds every secret at its depth."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from unmine.audit.verdict import measure
from unmine.errors import CannotHideError
from unmine.methods.min_loss.model.candidates import NO_CELLS, Watch
from unmine.methods.min_loss.model.constraints import duties_of
from unmine.methods.min_loss.model.draft import Draft
from unmine.model.baskets import Baskets
from unmine.model.problem import Problem
from unmine.patterns.itemsets.frequent import frequent_itemsets
from unmine.runtime import progress
from unmine.spark.session import pinned
from unmine.spark.spread import Spread
from unmine.spark.table import Table
from unmine.spark.waves import edit_in_waves

_MOST_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Release:
    """The edited rows, and the baskets that were read back from them."""

    table: Table
    spread: Spread
    edited: int = 0
    """The number of baskets that changed."""


def hide_secrets(problem: Problem, original: Release, effort: str) -> Release:
    """One round is the rule. Another makes up a shortfall, or follows a threshold that emptied baskets lowered."""
    release = original
    rounds: list[DataFrame] = []
    while (draft := _draft(problem, original, release)) is not None:
        if len(rounds) == _MOST_ROUNDS:
            raise _stuck(draft)
        seeded = replace(draft.watch, problem=replace(draft.problem, seed=problem.seed + len(rounds)))
        rounds.append(edit_in_waves(release.spread, replace(draft, watch=seeded), effort))
        release = _released(original, reduce(DataFrame.union, rounds))
    return release


def _draft(problem: Problem, original: Release, release: Release) -> Draft | None:
    """The release as the optimiser's starting point, unless every secret is deep enough already."""
    size, measures = len(release.spread), measure(release.spread, problem.secrets, problem.thresholds)
    targets = tuple(replace(target, size=size) for target in problem.targets)
    if all(target.is_met(now.count, now.antecedent_count) for target, now in zip(targets, measures, strict=True)):
        return None
    no_rows = Baskets(np.zeros(1, np.int64), np.empty(0, np.int32), original.spread.names)  # Each task has its own.
    lowered, tree = replace(problem, baskets=no_rows, targets=targets, size=size), problem.knowledge.itemsets
    if lowered.min_count < problem.min_count:  # Itemsets that were infrequent can now be ghosts.
        tree = frequent_itemsets(original.spread, lowered.min_count, problem.knowledge.max_length, order=tree.order)
    counts = tree.counts if release is original else release.spread.count(tree.sets)
    duty_counts = np.array([(now.count, now.antecedent_count) for now in measures], np.int64).ravel()
    return Draft(Watch(lowered, tree), duties_of(lowered), duty_counts, counts, NO_CELLS, NO_CELLS)


def _released(original: Release, cells: DataFrame) -> Release:
    progress.report("Checking the release")
    edits = pinned(cells.groupBy("key").agg(sql.collect_list("name").alias("names")), eager=False)
    edited, removed = edits.agg(sql.count("key"), sql.sum(sql.size("names"))).collect()[0]
    table = original.table.without(edits, edited)
    spread = Spread.read(table).renamed(original.spread.names)
    if not len(spread):
        raise CannotHideError("The secrets cannot be hidden without emptying every basket.")
    net = original.spread.item_counts.sum() - spread.item_counts.sum()
    if spread.names != original.spread.names or net != (removed or 0):
        raise CannotHideError("The data changed while it was being edited. Nothing was released.")
    return Release(table, spread, edited)


def _stuck(draft: Draft) -> CannotHideError:
    exposed = "; ".join(draft.duties[duty].pattern.text(draft.problem.baskets.names) for duty in draft.unmet[:5])
    return CannotHideError(f"{_MOST_ROUNDS} rounds of edits did not hide {exposed}. Nothing was released.")
