"""What a basket's other items imply of a link, as a weighted sum of baskets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from unmine.model.arrays import Floats, Ints, Sets, among
from unmine.model.associations import Associations, Context, Prediction, Residual, likeness
from unmine.model.baskets import Baskets
from unmine.model.constraints import Slopes, Term, WeightedSum
from unmine.model.views import Phrase
from unmine.patterns.cooccurrence import columns_in

NEGLIGIBLE = 1e-6
_KEPT = np.linspace(1.5, 0, 31).tolist()


@dataclass(frozen=True, eq=False)
class Contents:
    """The columns of the context that a view's original baskets hold after the edits."""

    before: Baskets
    after: Baskets
    changed: Ints
    """The baskets that were counted again, ascending."""
    become: Ints
    """What each of those is in `after`, or -1."""
    context: Context

    def __call__(self, baskets: Ints) -> Sets:
        is_changed = among(baskets, self.changed)
        become = self.become[np.searchsorted(self.changed, baskets[is_changed])]
        places = [np.flatnonzero(~is_changed), np.flatnonzero(is_changed)[become >= 0]]
        old, new = self._columns(self.before, baskets[~is_changed]), self._columns(self.after, become[become >= 0])
        order = np.full(len(baskets), len(old) + len(new))
        order[np.concatenate(places)] = np.arange(len(old) + len(new))
        return Sets.join([old, new, Sets.of([()])]).take(order) if is_changed.any() else old

    def _columns(self, baskets: Baskets, rows: Ints) -> Sets:
        held = baskets.take(rows)
        columns = columns_in(baskets, self.context)[held.indices]
        known = np.flatnonzero(columns >= 0)
        return Sets(np.searchsorted(known, held.indptr), columns[known])


def product_of_errors(phrase: Phrase, residual: Residual, now: Associations, contents: Contents) -> tuple[Term, ...]:
    """A side's error is its presence, less what the link's own items predict, less what the basket's others do.

    Multiplied out, the two errors give a weight to each union of a side or an item with another.
    """
    own = {name: now.column(name) for name in phrase.items}
    errors, others = [], []
    for side, prediction in ((phrase.antecedent, residual.left), (phrase.consequent, residual.right)):
        parts = {frozenset([name]): -float(prediction.slopes[column]) for name, column in own.items()}
        errors.append({names: part for names, part in parts.items() if abs(part) > NEGLIGIBLE} | {frozenset(side): 1.0})
        slopes = prediction.slopes.copy()
        slopes[list(own.values())] = 0
        others.append(Prediction(prediction.intercept, slopes))
    factors: dict[frozenset[str], Floats] = defaultdict(lambda: np.zeros(3))
    for (one, first), (other, second) in product(errors[0].items(), errors[1].items()):
        factors[one | other][2] += first * second
    for place, error in enumerate(errors):
        for names, part in error.items():
            factors[names][1 - place] -= part
    return tuple(_term(tuple(sorted(names)), contents, others, each) for names, each in factors.items())


def shared_friends(
    phrase: Phrase, bound: float, now: Associations, contents: Contents
) -> tuple[WeightedSum, float, float]:
    """Less the product of a pair's links with each other item; the size of that sum, and what it has to spare.

    Likeness is a ratio, so the bound on the product is where it would be met if one item lost the shared links evenly.
    """
    pair = [now.column(name) for name in phrase.items]
    friends, expected = now.friends[pair], now.expected[pair]
    shared = (friends > 0).all(axis=0)
    kept = next((part for part in _KEPT if likeness(friends * np.where(shared, [[part], [1]], 1))[0, 1] <= bound), 0.0)
    slopes = friends[::-1] * (friends > 0) / np.sqrt(expected + 1)
    unit = max(1e-9, slopes.max())
    # A basket that goes also lowers what is expected of every pair of its item.
    slopes -= (slopes * expected).sum(axis=1, keepdims=True) / expected.sum(axis=1, keepdims=True).clip(1)
    terms = (
        Term((name,), slopes=Slopes(contents, 0.0, -each / unit))
        for name, each in zip(phrase.items, slopes, strict=True)
    )
    total = float(friends[0] @ friends[1]) / unit
    return WeightedSum(tuple(terms)), total, (kept - 1) * total


def _term(names: tuple[str, ...], contents: Contents, others: Sequence[Prediction], factors: Floats) -> Term:
    """Its weight is a factor on each side's prediction, and a constant."""
    intercept = float(factors @ [others[0].intercept, others[1].intercept, 1])
    if not factors[:2].any():
        return Term(names, lambda rows: np.full(len(rows), intercept), intercept <= 0)
    return Term(
        names, slopes=Slopes(contents, intercept, factors[0] * others[0].slopes + factors[1] * others[1].slopes)
    )
