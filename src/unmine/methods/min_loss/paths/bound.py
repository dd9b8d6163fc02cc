"""A lower bound on the paths that any release loses which only deletes, where there is no gap limit.

Deleting more never brings a path back. So a sequence that loses a secret loses at least what one of its *minimal cuts*
does: the smallest sets of events that meet every embedding. Both bounds let a sequence whose minimal cuts are not
all known lose the secret for nothing, and both pass over locks and rules, which can only add to the loss.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from unmine.methods.highs import Program
from unmine.methods.min_loss.paths.model import ABOVE, Demand, Model, places_among
from unmine.methods.min_loss.paths.options import DELETE, Options, find_flips
from unmine.methods.min_loss.search.restarts import Budget
from unmine.model.arrays import Ints, Mask, Sets, offsets
from unmine.model.sequences import Steps
from unmine.patterns.sequences.counting import holding

_MOST_HOLDERS = 60
"""The most holders, of all the secrets together, for which the integer program is tried."""
_MOST_EVENTS = 10
"""The most events of a secret's items in one sequence, among which every subset is tried."""
_MOST_HELD, _PRICE_ROUNDS = 1_000_000, 20
_MOST_TRIED = 2
"""The secrets that most of their holders must lose are those that force a loss."""


def lower_bound(model: Model, demands: Sequence[Demand], budget: Budget) -> int:
    unmet = sorted((each for each in demands if each.excess > 0 and not each.keep and not each.left), key=_by_excess)
    is_small = 0 < sum(len(each.holders) for each in unmet) <= _MOST_HOLDERS
    if is_small and budget.effort.nodes and (exact := _by_program(model, unmet, budget)) is not None:
        return exact
    return max((_by_prices(model, each) for each in unmet[:_MOST_TRIED]), default=0)


def _by_excess(demand: Demand) -> float:
    return -demand.excess / len(demand.holders)


def _by_prices(model: Model, demand: Demand) -> int:
    """A Lagrangian bound, from the holders that have each of a secret's items just once, and so must lose one of them.

    Each path gets a price, at most 1 over the most by which it could overspend its spare count. A release then loses
    at least what its cheapest cuts cost, less the price of all spare counts.
    """
    items = [item for step in demand.steps for item in step]
    holders = model.sequences.select(rows := places_among(model.origins, demand.holders))
    rows = rows[holders.sums(np.isin(holders.indices, items).astype(np.int64)) == len(items)]
    need, size = demand.excess - (len(demand.holders) - len(rows)), len(model.counts)
    if need <= 0 or len(set(items)) < len(items) or np.diff(model.rows.node_ptr)[rows].sum() > _MOST_HELD:
        return 0
    held = Sets(model.rows.node_ptr, model.rows.nodes >> 1).take(rows)
    spare = model.counts - model.threshold
    over = (np.minimum(np.bincount(held.indices, minlength=size), need) - spare) * (model.sides == ABOVE)
    cuts = Sets.join([held.where((_with_item(model, item) & (over > 0))[held.indices]) for item in items])
    owners, highest, shares, best = cuts.owners, (over > 0) / over.clip(1), np.zeros(size), 0.0
    for done in range(_PRICE_ROUNDS):
        costs = np.bincount(owners, (shares * highest)[cuts.indices], len(cuts)).reshape(len(items), -1)
        cheapest = np.argsort(costs.min(axis=0), kind="stable")[:need]
        best = max(best, costs.min(axis=0)[cheapest].sum() - (shares * highest) @ spare)
        drops = np.bincount(cuts.take(costs.argmin(axis=0)[cheapest] * len(rows) + cheapest).indices, minlength=size)
        shares = (shares + 4 * (drops - spare) * highest / (2 + done)).clip(0, 1)
    return math.ceil(best - 1e-6)


def _with_item(model: Model, item: int) -> Mask:
    trie = model.rows.trie
    parents = np.append(0, np.repeat(np.arange(len(trie.children)), trie.children))
    marked: Mask = (trie.codes >> 1 == trie.slots[item]) & (trie.depths > 0)
    for _ in range(trie.depths.max()):
        marked = marked | marked[parents]
    return marked


def _by_program(model: Model, unmet: Sequence[Demand], budget: Budget) -> int | None:
    """Choose a minimal cut in enough holders of each secret, so that the fewest paths lose more than they can spare."""
    program, losses = Program(), dict[tuple[int, int], list[Ints]]()
    for demand in unmet:
        enough = program.add_constraints(1, lower=demand.excess)
        for row in places_among(model.origins, demand.holders).tolist():
            flips = _cut_flips(model, row, demand.steps)
            cuts = program.add_variables(len(flips))
            program.add_terms(enough, cuts)
            program.add_terms(program.add_constraints(1, upper=1), cuts)
            for node in {node for each in flips for node in each if model.sides[node] == ABOVE}:
                losses.setdefault((node, row), []).append(cuts[[node in each for each in flips]])
    if 3 * sum(map(len, losses.values())) > budget.effort.terms // 10:
        return None
    by_node: dict[int, list[int]] = {}
    for (node, _), choices in sorted(losses.items(), key=lambda each: each[0]):
        by_node.setdefault(node, []).append(lost := int(program.add_variables(1, integer=False)[0]))
        for cuts in choices:
            program.add_terms(program.add_constraints(1, upper=0), [*cuts, lost], [1] * len(cuts) + [-1])
    for node, rows in by_node.items():
        if len(rows) > (spare := int(model.counts[node]) - model.threshold):
            given_up = program.add_variables(1, cost=1)
            limit = program.add_constraints(1, upper=spare)
            program.add_terms(limit, [*rows, *given_up], [1] * len(rows) + [spare - len(rows)])
    bound = program.solve(node_limit=budget.effort.nodes).bound
    return max(0, math.ceil(bound - 1e-6)) if math.isfinite(bound) else 0


def _cut_flips(model: Model, row: int, steps: Steps) -> list[set[int]]:
    """The nodes that each minimal cut loses."""
    cuts = Sets.of(_minimal_cuts(model, row, steps))
    options = Options(offsets([len(cuts)]), cuts.indptr, cuts.indices, np.full(len(cuts), DELETE, np.int32))
    space, flips = model.workspace(), np.empty(len(model.counts), np.int32)
    sizes = (find_flips(model.rows, options, row, np.array([cut]), space, flips) for cut in range(len(cuts)))
    return [set((flips[:size] >> 1).tolist()) for size in sizes]


def _minimal_cuts(model: Model, row: int, steps: Steps) -> Iterator[tuple[int, ...]]:
    """Just an empty one, if they are too many to list."""
    events = np.flatnonzero(np.isin(model.sequences[row], [item for step in steps for item in step])).tolist()
    if len(events) > _MOST_EVENTS:
        yield ()
        return
    subsets = [each for size in range(1, len(events) + 1) for each in combinations(events, size)]
    copies = model.sequences.select(np.full(len(subsets), row))
    kept = np.ones((len(subsets), len(model.sequences[row])), np.bool_)
    for place, subset in enumerate(subsets):
        kept[place, list(subset)] = False
    found: list[set[int]] = []
    for place in np.setdiff1d(np.arange(len(subsets)), holding(copies.keeping(kept.ravel()), steps, None)).tolist():
        if not any(each <= set(subsets[place]) for each in found):
            found.append(set(subsets[place]))
            yield subsets[place]
