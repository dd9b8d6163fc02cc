"""Choosing the cells that the search may flip. All are returned as sorted keys."""

from typing import NamedTuple

import numpy as np

from unmine.methods.min_loss.model.cell_index import NO_CELLS
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.holding import holding_cells
from unmine.model.arrays import Ints, Mask, Sets, among, distinct, pair_keys
from unmine.model.itemset_tree import Rules
from unmine.patterns.counting import holders, holding_entries

_SAMPLE = 100_000
"""Rows that are searched for repairs."""
_MOST_FAULTS = 200
_SPARE = 3
"""Rows offered for each one that a repair needs."""


class _Repair(NamedTuple):
    """Flip `flip` in `rows` of the rows that hold all of `having` but not all of `lacking`."""

    having: set[int]
    lacking: set[int]
    flip: set[int]
    rows: float


def secret_cells(draft: Draft) -> Ints:
    """The items of each secret in the rows that hold it. A hidden rule's too: other edits can bring it back."""
    return cells_of(draft, live(draft))


def live(draft: Draft) -> Mask:
    """Marks the upper bounds whose counts are reached."""
    counts = zip(draft.constraints, draft.constraint_counts[::2].tolist(), strict=True)
    return np.array([not each.keep and count >= each.count for each, count in counts], np.bool_)


def cells_of(draft: Draft, marked: Mask) -> Ints:
    """The cells through which a basket holds the pattern of a marked constraint."""
    plain = {
        each.pattern.items for each, chosen in zip(draft.constraints, marked, strict=True) if chosen and each.is_plain
    }
    cells = [
        holding_cells(draft.index, marked),
        holding_entries(draft.problem.baskets, Sets.of(plain)) if plain else NO_CELLS,
    ]
    return draft.unlocked(distinct(np.concatenate(cells)))


def every_cell(draft: Draft, adding: bool) -> Ints:
    """Every flip that can matter: an item that is infrequent, and in no constraint, can only matter by being added."""
    baskets = draft.problem.baskets
    if adding:
        return draft.unlocked(pair_keys(np.arange(len(baskets))[:, None], np.arange(len(baskets.names))).ravel())
    matters = baskets.item_counts >= draft.problem.min_count
    matters[[item for constraint in draft.constraints for item in constraint.pattern.items]] = True
    return draft.unlocked(pair_keys(baskets.owners, baskets.indices)[matters[baskets.indices]])


def repair_cells(draft: Draft, adding: bool, random: np.random.Generator, most: int) -> Ints:
    """About `most` cells that could undo the side effects which are nearest to being undone."""
    repairs = [*_for_constraints(draft), *_for_rules(draft), *_for_itemsets(draft)]
    repairs = [repair for repair in repairs if adding or repair.flip <= repair.having]
    size = len(draft.problem.baskets)
    rows = np.arange(size) if size <= _SAMPLE else distinct(random.integers(size, size=_SAMPLE))
    sets = Sets.of(each for repair in repairs for each in (repair.having, repair.having | repair.lacking))
    found, cells, total = holders(draft.rows(rows), sets), [NO_CELLS], 0
    for index, repair in enumerate(repairs):
        able = found[2 * index]
        able = able[~among(able, found[2 * index + 1])] if repair.lacking else able
        chosen = rows[random.choice(able, min(len(able), int(_SPARE * repair.rows) + 30, most // 8), replace=False)]
        cells.append(pair_keys(chosen[:, None], np.array(sorted(repair.flip))).ravel())
        if (total := total + len(cells[-1])) > most:
            break
    return draft.unlocked(distinct(np.concatenate(cells)))


def _completions(items: set[int], rows: float, lacking: set[int] | None = None) -> list[_Repair]:
    """Add the one item of `items` that a row lacks."""
    return [_Repair(items - {item}, lacking or items, {item}, rows / len(items)) for item in sorted(items)]


def _for_constraints(draft: Draft) -> list[_Repair]:
    repairs = []
    for index, constraint in enumerate(draft.constraints):
        whole, left = set(constraint.pattern.items), set(constraint.pattern.antecedent)
        count, left_count = draft.constraint_counts[2 * index : 2 * index + 2].tolist()
        if constraint.keep and index in draft.unmet:
            repairs += _completions(whole, count) + [_Repair(left, whole, left, left_count)] * bool(left)
        elif left and not constraint.keep and constraint.is_plain:
            # A rule is also hidden by more baskets that hold only its left side.
            original = draft.problem.targets[index]
            repairs += _completions(
                left, max(0.0, original.count / float(constraint.confidence) - original.antecedent_count)
            )
    return repairs


def _for_itemsets(draft: Draft) -> list[_Repair]:
    nodes = np.flatnonzero(draft.bad_itemsets)
    gaps = draft.counts[nodes] - draft.problem.min_count
    repairs = []
    for place in np.argsort(np.abs(gaps), kind="stable")[:_MOST_FAULTS]:
        items, gap = set(draft.candidates.tree.sets[nodes[place]].tolist()), int(gaps[place])
        repairs += _completions(items, -gap) if gap < 0 else [_Repair(items, set(), items, gap + 1)]
    return repairs


def _for_rules(draft: Draft) -> list[_Repair]:
    confidence, sets = float(draft.problem.thresholds.confidence or 1), draft.candidates.tree.sets
    rules, is_ghost = _bad_rules(draft)
    whole, left = draft.counts[rules.whole], draft.counts[rules.antecedent]
    short, gaps = np.maximum(draft.problem.min_count - whole, 0), np.abs(whole / confidence - left) + 1
    repairs = []
    for rule in np.argsort(np.maximum(gaps, short), kind="stable")[:_MOST_FAULTS]:
        items, antecedent = set(sets[rules.whole[rule]].tolist()), set(sets[rules.antecedent[rule]].tolist())
        if is_ghost[rule]:
            repairs += [_Repair(items, set(), items, gaps[rule]), *_completions(antecedent, gaps[rule])]
        else:
            repairs += [_Repair(antecedent, items, antecedent, gaps[rule])] * (not short[rule])
            repairs += _completions(items, max(short[rule], gaps[rule]))
    return repairs


def _bad_rules(draft: Draft) -> tuple[Rules, Ints]:
    """The lost rules and the ghosts, and which are ghosts."""
    candidates, knowledge, holding = draft.candidates, draft.problem.knowledge, draft.holding
    ghosts = holding.take(candidates.rule_signs(holding) < 0)
    if knowledge.rules is None:
        return ghosts, NO_CELLS
    kept, nodes = knowledge.rules.take(knowledge.kept_rules), knowledge.itemsets.nodes_in(candidates.tree)
    whole, left = nodes[kept.whole], nodes[kept.antecedent]
    lost = kept.missing_from(holding, nodes)
    both = Rules(candidates.tree, np.append(whole[lost], ghosts.whole), np.append(left[lost], ghosts.antecedent))
    return both, np.repeat([0, 1], [lost.sum(), len(ghosts)])
