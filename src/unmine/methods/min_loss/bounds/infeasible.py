"""When the search cannot meet every duty: meet them exactly, or say which conflict."""

import math
from collections.abc import Sequence

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.min_loss.bounds.exact import list_ways, solve_exactly
from unmine.methods.min_loss.model.cells import secret_cells
from unmine.methods.min_loss.model.constraints import Duty
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.model.reduce import shrink
from unmine.methods.min_loss.search.parts import applied

_MOST_TERMS = 1_000_000
_NODES = 2000


def meet_duties(blank: Draft, failed: Draft, random: np.random.Generator) -> Draft:
    """Any removals that meet every duty, from a program with no guards. Raises, naming a conflict, if none do."""
    cells = secret_cells(blank)
    model = shrink(blank, cells, guarded=False) if len(cells) else None
    if model is None or (ways := list_ways(model, _MOST_TERMS)) is None:
        raise _explain(blank, failed.unmet)
    answer = solve_exactly(model, ways, random, node_limit=_NODES)
    if answer.present is not None:
        return applied(blank, model, answer.present)
    if answer.bound < math.inf:
        raise _explain(blank, failed.unmet)

    def conflict(duties: Sequence[int]) -> bool:
        return solve_exactly(model, ways, random, duties=duties, node_limit=_NODES).bound == math.inf

    # Drop every duty that the conflict does not need, in halving blocks.
    needed, size = list(range(len(blank.duties))), len(blank.duties)
    while size > 1:
        size = (size + 1) // 2
        for block in [needed[start : start + size] for start in range(0, len(needed), size)]:
            rest = [duty for duty in needed if duty not in block]
            needed = rest if conflict(rest) else needed
    raise _explain(blank, needed)


def _explain(draft: Draft, indices: Sequence[int]) -> CannotHideError:
    names, duties = draft.problem.baskets.names, [draft.duties[index] for index in indices]
    secrets, kept = [duty for duty in duties if not duty.keep], [duty for duty in duties if duty.keep]
    # A search that gave up names only one side of the conflict; the other shares its items.
    others = [duty for duty in draft.duties if any(set(duty.pattern.items) & set(one.pattern.items) for one in duties)]
    secrets = secrets or [duty for duty in others if not duty.keep]
    locked = sorted({item for duty in secrets for item in duty.pattern.items} & set(draft.problem.locked))
    kept = kept or [duty for duty in others if duty.keep and not locked]

    def listed(chosen: Sequence[Duty]) -> str:
        return " and ".join(dict.fromkeys(f"[{duty.pattern.text(names)}]" for duty in chosen[:10]))

    demands = [f"keeping {listed(kept)}"] * bool(kept)
    demands += [f"leaving {', '.join(names[item] for item in locked)} untouched"] * bool(locked)
    if not demands:
        return CannotHideError(f"Found no way to hide {listed(secrets)}. Nothing was released.")
    advice = "Keep less" + ("" if draft.problem.allow_add else ", or try --allow-add")
    return CannotHideError(
        f"Hiding {listed(secrets)} conflicts with {' and '.join(demands)}. {advice}. Nothing was released."
    )
