"""Trading a few more side effects for cheaper lines.

The search goes on from its best draft, with a price on each cell that follows its value. The rate between money and
side effects is raised while that finds cheaper drafts within the allowance, and lowered when it does not.
"""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from unmine.errors import InputError
from unmine.methods.min_loss.model.cell_index import Tariff
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.optimiser import Optimiser
from unmine.methods.min_loss.search.tuning import SAVING
from unmine.model.arrays import among, distinct, pair_keys
from unmine.model.edits import Edits

_ALLOWANCE = re.compile(r"(\d{1,9})|(\d{1,9}(?:\.\d{1,9})?) ?%")


class Allowance(NamedTuple):
    """The further side effects that a cheaper release may have."""

    share: Fraction
    count: int  # type: ignore[assignment]

    @staticmethod
    def parse(text: str | int) -> "Allowance":
        if not (found := _ALLOWANCE.fullmatch(str(text).strip())):
            fault = f"--extra-loss is a share of the side effects, such as 10%, or a number of them; not {text!r}."
            raise InputError(fault, "extra_loss")
        share = Fraction(found[2] or 0) / 100
        return Allowance(share, int(found[1] or share > 0))  # A share of a few side effects would round to none.

    def beyond(self, effects: int) -> int:
        return math.floor(self.share * effects) + self.count


def _sparing_others(tariff: Tariff, first: Draft) -> Tariff:
    """Every cell of a basket that `first` left alone is equally dear, so that money only chooses within a basket.

    If it chose the baskets too, those that still hold a secret would be the ones with large quantities, which shows.
    """
    is_edited = among(tariff.cells >> 32, distinct(first.removed >> 32))
    usable = is_edited & np.isin(tariff.cells.astype(np.int32), first.removed.astype(np.int32))
    return tariff._replace(values=np.where(is_edited, tariff.values, 2 * tariff.values[usable].max()))


def cheapen(
    optimiser: Optimiser, allowance: Allowance, replan: Callable[[float], None], edits_of: Callable[[Draft], Edits]
) -> None:
    """Leave the cheapest draft that is found as the optimiser's best. `replan` searches on from that, at a phase."""
    tariff, first = Tariff.of(optimiser.best.index), optimiser.best
    spent, extra = float(tariff.worth(first.removed).sum()), allowance.beyond(first.effects)
    if first.unmet or not spent:
        return

    prices = _sparing_others(tariff, first) if first.problem.erasure else tariff

    def priced(draft: Draft, rate: float) -> Draft:
        return replace(draft, index=replace(draft.index, tariff=prices._replace(rate=rate)))

    def cost(draft: Draft) -> tuple[float, float]:
        """What is removed, and then what is moved: a moved line is still in the release."""
        moved = pair_keys(*edits_of(draft).moves[:, :2].T)
        return float(tariff.worth(np.setdiff1d(draft.removed, moved)).sum()), float(tariff.worth(moved).sum())

    rate, step = SAVING.first_rate * (extra + 0.5) / spent, SAVING.step
    kept, optimiser.most_effects = priced(first, rate), first.effects + extra
    for done in range(optimiser.budget.effort.savings):
        optimiser.adopt(priced(kept, rate), optimiser.cells, optimiser.destinations)
        replan(SAVING.phases[done % len(SAVING.phases)])
        found = optimiser.best
        fits = found.score[0] <= kept.score[0] and found.effects <= optimiser.most_effects
        if fits and cost(found) < cost(kept):
            kept, rate = found, rate * step
        else:
            step = math.sqrt(step)
            rate /= step**SAVING.retreat
    optimiser.adopt(kept, optimiser.cells, optimiser.destinations)
