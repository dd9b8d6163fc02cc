"""Correcting a large draft on the few rows that it needs, so that the work follows the fault and not the data."""

from collections import Counter

import numpy as np

from unmine.methods.min_loss.model.cells import cells_of
from unmine.methods.min_loss.model.draft import Draft, Shift
from unmine.methods.min_loss.search.follow import PHASE, Guide
from unmine.methods.min_loss.search.parts import edit_in_parts, pruned, split
from unmine.methods.min_loss.search.restarts import Search
from unmine.methods.min_loss.search.tuning import LAGRANGIAN
from unmine.model.arrays import Ints, Sets, among, distinct, pair_keys
from unmine.model.constraints import RESOLUTION
from unmine.model.edits import cells_in
from unmine.patterns.counting import holders

_SLIGHT = 3
"""In baskets."""
_LEAST_FOCUS, _LEVERAGE = 600, 40
"""A correction takes so many rows for a constraint, and so many more for each basket by which it fails."""
_ROOM = 20_000
"""And about so many in all, at least. With no choice of rows, it loses the patterns that were only just kept."""


def worth_mending(draft: Draft) -> list[int]:
    """The constraints that fail, but for the link bounds that a few removals would meet.

    A search would meet those by trading one victim for another, which only a link's linear sum rewards.
    """
    failing = ((place, draft.constraints[place]) for place in draft.failing())
    return [
        place for place, each in failing if each.aim != "erase" or _gap(draft, place) >= max(_SLIGHT, each.headroom)
    ]


def mended(draft: Draft, cells: Ints, failing: list[int], search: Search) -> Draft:
    """With the `failing` constraints met again, at the last search's prices. Most rows stay, and cause no drift."""
    if not failing:
        return draft
    cells = _focus(draft, cells, failing, search.random)
    parts, still = split(draft, cells, search.random), Shift(0 * draft.counts, 0 * draft.constraint_counts)
    if PHASE not in search.multipliers and parts:  # A pass that is not kept finds the prices.
        cold = Guide(still, np.full(len(draft.constraints), LAGRANGIAN.first))
        edit_in_parts(draft, parts[:1], search, 0, scale=len(parts), guide=cold)
    if parts:
        draft = edit_in_parts(draft, parts, search, 0, guide=Guide(still, search.multipliers[PHASE]))
    return pruned(draft, search.random, cells)


def _focus(draft: Draft, cells: Ints, failing: list[int], random: np.random.Generator) -> Ints:
    """Those of enough rows to mend each constraint that fails."""
    rows, index = distinct(cells >> 32), draft.index
    least = max(_LEAST_FOCUS, _ROOM // len(failing))
    quotas = {place: least + _LEVERAGE * _gap(draft, place) for place in failing}
    over = np.zeros(len(draft.constraints), np.bool_)
    over[failing] = [not draft.constraints[place].keep for place in failing]
    pools = [(distinct(cells_of(draft, over) >> 32), sum(quotas[place] for place in np.flatnonzero(over).tolist()))]
    wanted: Counter[tuple[int, ...]] = Counter()
    for place in (place for place in failing if not over[place]):
        items = draft.constraints[place].pattern.items
        wanted.update(dict.fromkeys([items, *((item,) for item in items)], quotas[place]))
    found = holders(cells_in(cells, rows), Sets.of(wanted))
    pools += [(rows[each], quota) for each, quota in zip(found, wanted.values(), strict=True)]
    chosen = distinct(
        np.concatenate([random.choice(pool, min(quota, len(pool)), replace=False) for pool, quota in pools])
    )
    return cells[among(index.origins(cells)[0], index.bundled(_cells_of_rows(cells, chosen)))]


def _cells_of_rows(cells: Ints, rows: Ints) -> Ints:
    own = cells_in(cells, rows)
    return pair_keys(rows[own.owners], own.indices)


def _gap(draft: Draft, place: int) -> int:
    """About how many baskets a constraint is from its bound."""
    constraint = draft.constraints[place]
    return abs(int(draft.constraint_counts[2 * place]) - constraint.count) // (RESOLUTION if constraint.total else 1)
