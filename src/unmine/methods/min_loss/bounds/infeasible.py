"""When the search cannot meet every constraint: meet them exactly, or say which conflict."""

import math
from collections.abc import Sequence

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.min_loss.bounds.exact import list_options, solve_exactly
from unmine.methods.min_loss.model.cells import secret_cells
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduce import reduce_problem
from unmine.methods.min_loss.search.parts import applied
from unmine.model.constraints import Constraint

_MOST_TERMS = 1_000_000
_NODES = 2000


def meet_constraints(blank: Draft, failed: Draft, random: np.random.Generator) -> Draft:
    """Removals that meet every constraint, whatever they cost. Raises, naming a conflict, if there are none."""
    cells = secret_cells(blank)
    model = reduce_problem(blank, cells, penalised=False) if len(cells) else None
    plain = len(blank.plain_sets) // 2
    if model is None or min(failed.unmet) >= plain or (ways := list_options(model, _MOST_TERMS)) is None:
        raise _explain(failed, failed.unmet)
    answer = solve_exactly(model, ways, random, node_limit=_NODES)
    if answer.present is not None and not (met := applied(blank, model, answer.present)).unmet:
        return met
    if answer.bound < math.inf or answer.present is not None:
        raise _explain(failed, failed.unmet)

    def conflict(constraints: Sequence[int]) -> bool:
        return solve_exactly(model, ways, random, constraints=constraints, node_limit=_NODES).bound == math.inf

    # Drop every constraint that the conflict does not need, in halving blocks.
    needed, size = list(range(plain)), plain
    while size > 1:
        size = (size + 1) // 2
        for block in [needed[start : start + size] for start in range(0, len(needed), size)]:
            rest = [constraint for constraint in needed if constraint not in block]
            needed = rest if conflict(rest) else needed
    raise _explain(blank, needed)


def _explain(draft: Draft, indices: Sequence[int]) -> CannotHideError:
    names, constraints = draft.problem.baskets.names, [draft.constraints[index] for index in indices]
    secrets, kept = (
        [constraint for constraint in constraints if not constraint.keep],
        [each for each in constraints if each.keep and not each.total],
    )
    # A search that gave up names only one side of the conflict; the other shares its items.
    others = [
        constraint
        for constraint in draft.constraints
        if any(set(constraint.pattern.items) & set(one.pattern.items) for one in constraints)
    ]
    secrets = secrets or [constraint for constraint in others if not constraint.keep]
    locked = sorted({item for constraint in secrets for item in constraint.pattern.items} & set(draft.problem.locked))
    kept = kept or [each for each in others if each.keep and not each.total and not locked]

    def listed(chosen: Sequence[Constraint]) -> str:
        named = {each.items: each for each in draft.problem.secrets}
        patterns = dict.fromkeys(named[each.pattern.items] if each.aim == "erase" else each.pattern for each in chosen)
        return " and ".join(f"[{pattern.text(names)}]" for pattern in list(patterns)[:10])

    demands = [f"keeping {listed(kept)}"] * bool(kept)
    demands += [f"leaving {', '.join(names[item] for item in locked)} untouched"] * bool(locked)
    if not demands:
        return CannotHideError(f"Found no way to hide {listed(secrets)}. Nothing was released.")
    return CannotHideError(
        f"Hiding {listed(secrets)} conflicts with {' and '.join(demands)}. Keep less. Nothing was released."
    )
