"""Following the secrets in rows that are losing items. A row keeps its number even if it is emptied."""

from collections.abc import Sequence
from dataclasses import replace

from unmine.model.arrays import Ints, Sets, among, pair_keys, pairs_of
from unmine.model.constraints import Target
from unmine.patterns.counting import count_itemsets


def unmet(rows: Sets, targets: Sequence[Target]) -> list[Target]:
    """The targets that these rows do not meet, with their counts there, in an order that no file decides."""
    sides = Sets.of(side for each in targets for side in (each.pattern.items, each.pattern.antecedent))
    counts = count_itemsets(rows, sides).reshape(-1, 2).tolist()
    found = [
        replace(target, count=count, antecedent_count=left)
        for target, (count, left) in zip(targets, counts, strict=True)
        if not target.is_met(count, left)
    ]
    return sorted(found, key=lambda each: (each.pattern.items, each.pattern.antecedent))


def removals(before: Sets, after: Sets) -> Ints:
    """The (row, item) pairs that only `before` has."""
    cells = pair_keys(before.owners, before.indices)
    return pairs_of(cells[~among(cells, pair_keys(after.owners, after.indices))])
