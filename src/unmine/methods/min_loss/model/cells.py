"""Choosing the cells that the search may flip. All are returned as sorted keys."""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.candidates import NO_CELLS
from unmine.methods.min_loss.model.draft import Draft
from unmine.model.arrays import Ints, Sets, among, distinct, pair_keys
from unmine.model.itemset_tree import Rules
from unmine.patterns.counting import holders

_SAMPLE = 100_000
"""Rows that are searched for repairs."""
_MOST_FAULTS = 200
_SPARE = 3
"""Rows offered for each one that a repair needs."""


class _Wish(NamedTuple):
    """Flip `flip` in `rows` of the rows that hold all of `having` but not all of `lacking`."""

    having: set[int]
    lacking: set[int]
    flip: set[int]
    rows: float


def secret_cells(draft: Draft) -> Ints:
    """The items of each secret in the rows that hold it. A hidden rule's too: other edits can bring it back."""
    counts = draft.duty_counts[::2].tolist()
    live = {d.pattern.items for d, count in zip(draft.duties, counts, strict=True) if not d.keep and count >= d.count}
    secrets = Sets.of(sorted(live))
    cells = [NO_CELLS]
    for items, rows in zip(secrets, holders(draft.problem.baskets, secrets), strict=True):
        cells.append(pair_keys(rows[:, None], items[None, :]).ravel())
    return unlocked(draft, distinct(np.concatenate(cells)))


def every_cell(draft: Draft, adding: bool) -> Ints:
    """Every flip that can matter: an item that is infrequent, and in no duty, can only matter by being added."""
    baskets = draft.problem.baskets
    if adding:
        return unlocked(draft, pair_keys(np.arange(len(baskets))[:, None], np.arange(len(baskets.names))).ravel())
    matters = baskets.item_counts >= draft.problem.min_count
    matters[[item for duty in draft.duties for item in duty.pattern.items]] = True
    return unlocked(draft, pair_keys(baskets.owners, baskets.indices)[matters[baskets.indices]])


def unlocked(draft: Draft, cells: Ints) -> Ints:
    return cells[~among(cells.astype(np.int32), np.array(sorted(draft.problem.locked), np.int32))]


def repair_cells(draft: Draft, adding: bool, random: np.random.Generator, most: int) -> Ints:
    """About `most` cells that could undo the side effects which are nearest to being undone."""
    wishes = [*_for_duties(draft), *_for_rules(draft), *_for_itemsets(draft)]
    wishes = [wish for wish in wishes if adding or wish.flip <= wish.having]
    size = len(draft.problem.baskets)
    rows = np.arange(size) if size <= _SAMPLE else distinct(random.integers(size, size=_SAMPLE))
    sets = Sets.of(each for wish in wishes for each in (wish.having, wish.having | wish.lacking))
    found, cells, total = holders(draft.rows(rows), sets), [NO_CELLS], 0
    for index, wish in enumerate(wishes):
        able = found[2 * index]
        able = able[~among(able, found[2 * index + 1])] if wish.lacking else able
        chosen = rows[random.choice(able, min(len(able), int(_SPARE * wish.rows) + 30, most // 8), replace=False)]
        cells.append(pair_keys(chosen[:, None], np.array(sorted(wish.flip))).ravel())
        if (total := total + len(cells[-1])) > most:
            break
    return unlocked(draft, distinct(np.concatenate(cells)))


def _completions(items: set[int], rows: float, lacking: set[int] | None = None) -> list[_Wish]:
    """Add the one item of `items` that a row lacks."""
    return [_Wish(items - {item}, lacking or items, {item}, rows / len(items)) for item in sorted(items)]


def _for_duties(draft: Draft) -> list[_Wish]:
    wishes = []
    for index, duty in enumerate(draft.duties):
        whole, left = set(duty.pattern.items), set(duty.pattern.antecedent)
        count, left_count = draft.duty_counts[2 * index : 2 * index + 2].tolist()
        if duty.keep and index in draft.unmet:
            wishes += _completions(whole, count) + [_Wish(left, whole, left, left_count)] * bool(left)
        elif left and not duty.keep:
            # A rule is also hidden by more baskets that hold only its left side.
            original = draft.problem.targets[index]
            wishes += _completions(left, max(0.0, original.count / float(duty.confidence) - original.antecedent_count))
    return wishes


def _for_itemsets(draft: Draft) -> list[_Wish]:
    nodes = np.flatnonzero(draft.bad_itemsets)
    gaps = draft.counts[nodes] - draft.problem.min_count
    wishes = []
    for place in np.argsort(np.abs(gaps), kind="stable")[:_MOST_FAULTS]:
        items, gap = set(draft.watch.tree.sets[nodes[place]].tolist()), int(gaps[place])
        wishes += _completions(items, -gap) if gap < 0 else [_Wish(items, set(), items, gap + 1)]
    return wishes


def _for_rules(draft: Draft) -> list[_Wish]:
    confidence, sets = float(draft.problem.thresholds.confidence or 1), draft.watch.tree.sets
    rules, is_ghost = _bad_rules(draft)
    whole, left = draft.counts[rules.whole], draft.counts[rules.antecedent]
    short, gaps = np.maximum(draft.problem.min_count - whole, 0), np.abs(whole / confidence - left) + 1
    wishes = []
    for rule in np.argsort(np.maximum(gaps, short), kind="stable")[:_MOST_FAULTS]:
        items, antecedent = set(sets[rules.whole[rule]].tolist()), set(sets[rules.antecedent[rule]].tolist())
        if is_ghost[rule]:
            wishes += [_Wish(items, set(), items, gaps[rule]), *_completions(antecedent, gaps[rule])]
        else:
            wishes += [_Wish(antecedent, items, antecedent, gaps[rule])] * (not short[rule])
            wishes += _completions(items, max(short[rule], gaps[rule]))
    return wishes


def _bad_rules(draft: Draft) -> tuple[Rules, Ints]:
    """The lost rules and the ghosts, and which are ghosts."""
    watch, knowledge, holding = draft.watch, draft.problem.knowledge, draft.holding
    ghosts = holding.take(watch.rule_signs(holding) < 0)
    if knowledge.rules is None:
        return ghosts, NO_CELLS
    kept, nodes = knowledge.rules.take(knowledge.kept_rules), knowledge.itemsets.nodes_in(watch.tree)
    whole, left = nodes[kept.whole], nodes[kept.antecedent]
    lost = kept.missing_from(holding, nodes)
    both = Rules(watch.tree, np.append(whole[lost], ghosts.whole), np.append(left[lost], ghosts.antecedent))
    return both, np.repeat([0, 1], [lost.sum(), len(ghosts)])
