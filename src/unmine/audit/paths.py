"""What order adds to an audit: each path against its items in any order, the paths lost, and the events edited."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.audit.changes import Changes, unmatched
from unmine.audit.effects import Effects, ratio
from unmine.audit.verdict import SecretStatus
from unmine.model.arrays import Ints, Words, among, pair_keys
from unmine.model.edits import Edits
from unmine.model.path_tree import PathKnowledge, PathRules, PathTree
from unmine.model.pattern import Pattern
from unmine.model.sequences import Sequences
from unmine.model.thresholds import Thresholds
from unmine.patterns.sequences.closed import closed_paths
from unmine.patterns.sequences.counting import measure_paths, order_link
from unmine.patterns.sequences.frequent import frequent_paths
from unmine.patterns.sequences.listing import OrderedPatterns


class Ordered(NamedTuple):
    """The sequences in which the data's paths are, with the item ids of the audit."""

    release: Sequences
    original: Sequences | None


def with_chance(status: SecretStatus, ordered: Ordered, thresholds: Thresholds, erases: bool) -> SecretStatus:
    """A path's status with its figures among those sequences. Its link is to its own items in any order."""
    secret = status.secret
    if not secret.order:
        return status
    (after,) = measure_paths(ordered.release, [secret], thresholds)
    if not status.after.minable:  # The verdict must not lose sight of the plain view.
        status = replace(status, after=after)
    status = replace(status, link=order_link(ordered.release, secret))
    if ordered.original is None:
        return status
    (before,) = measure_paths(ordered.original, [secret], thresholds)
    old = order_link(ordered.original, secret)
    is_idle = status.already_hidden and not (erases and old.shows)
    return replace(status, before=before, link_before=old, already_hidden=is_idle)


@dataclass(frozen=True, eq=False)
class PathEffects(Effects):
    """With the paths counted in. The two ratios are those of the paths alone."""

    paths: PathKnowledge
    paths_after: PathTree
    has_gap_limit: bool

    @property
    def to_keep(self) -> int:
        return super().to_keep + int(
            self.paths.innocent.sum() * self.paths.protects_paths + self.paths.kept_rules.sum()
        )

    @cached_property
    def _found(self) -> Ints:
        return self.paths_after.find(self.paths.tree.paths)

    @property
    def information_loss(self) -> float:
        known, counts = self.paths, self.paths_after.counts
        before = known.tree.counts[known.innocent] / known.tree.counts[0]
        after = np.where(self._found >= 0, counts[self._found], 0)[known.innocent] / max(1, counts[0])
        return ratio(np.abs(before - after).sum(), before.sum())

    @property
    def border_loss(self) -> float:
        revised = closed_paths(self.paths.tree, self.has_gap_limit, True, self.paths.innocent)
        border = np.append(closed_paths(self.paths_after, self.has_gap_limit, True), False)
        return ratio((~border[self._found[revised]]).sum(), revised.sum())


def with_path_effects(
    effects: Effects, release: Sequences, secrets: Sequence[Pattern], thresholds: Thresholds
) -> Effects:
    """Mine the release's paths, and compare."""
    if (known := effects.knowledge.paths) is None:
        return effects
    before, min_count = known.tree, thresholds.support.count_for(len(release))
    after = frequent_paths(release, min_count, known.max_length, thresholds.max_gap)
    forward, backward = after.find(before.paths), before.find(after.paths)
    unavoidable = known.unavoidable & (forward < 0)
    own = (each.steps for each in secrets if each.order and not each.is_rule)
    unavoidable[before.find(Sequences.from_steps(own, before.names)).clip(0)] = False
    rules: list[PathRules | None] = [None] * 3
    minable = effects.minable_after + (len(after) - 1) * known.protects_paths
    if (old := known.rules) is not None and thresholds.confidence is not None:
        new = after.rules(thresholds.confidence)
        gone, ghost = old.missing_from(new, forward), new.missing_from(old, backward)
        rules = [old.take(known.kept_rules & gone), new.take(ghost), old.take(known.unavoidable[old.whole] & gone)]
        minable += len(new.whole)
    lost_found, ghost_found, unavoidable_found = (
        OrderedPatterns.of(tree, np.flatnonzero(nodes & known.protects_paths), found, beside)
        for tree, nodes, found, beside in zip(
            (before, after, before),
            (known.innocent & (forward < 0), backward < 0, unavoidable),
            rules,
            (effects.lost, effects.ghost, effects.unavoidable),
            strict=True,
        )
    )
    has_gap_limit = thresholds.max_gap is not None
    knowledge = effects.knowledge
    if not (knowledge.protects_itemsets or knowledge.rules) or (known.shortened and not knowledge.shortened):
        knowledge = replace(knowledge, max_length=known.max_length, shortened=known.shortened)
    return PathEffects(
        lost_found, ghost_found, unavoidable_found, minable, knowledge, effects.after, known, after, has_gap_limit
    )


def step_changes(changes: Changes, original: Sequences, edits: Edits) -> Changes:
    """In ordered data every event counts, and one is moved if its step has another time."""
    (cuts, shifts), size = edits.steps, len(changes.removed_by_item)
    rows = np.unique(shifts[:, 0])
    part = original.select(rows)
    moved = among(pair_keys(rows[part.owners], part.times), pair_keys(shifts[:, 0], shifts[:, 1]))
    moved &= ~edits.deletes(rows[part.owners], part.times, part.indices)
    removed, shifted = (np.bincount(items, minlength=size) for items in (cuts[:, 2], part.indices[moved]))
    return replace(changes, removed_by_item=removed, moved_by_item=shifted, changed_rows=edits.touched_rows)


def net_step_changes(original: Sequences, release: Sequences) -> Changes:
    """From two files alone. A sequence that was only reordered has changed, but no item of it counts as moved."""
    net, grown = release.item_totals - original.item_totals, len(release) - len(original)
    changed = unmatched(_hashes(original), _hashes(release))
    return Changes((-net).clip(0), net.clip(0), np.zeros_like(net), changed, max(grown, 0), max(-grown, 0))


def _hashes(sequences: Sequences) -> Words:
    items, steps = (
        np.random.default_rng(seed).bit_generator.random_raw(each.max(initial=0) + 1)[each]
        for seed, each in enumerate((sequences.indices, sequences.steps))
    )
    hashes: Words = np.add.reduceat(items * steps, sequences.indptr[:-1])
    return hashes
