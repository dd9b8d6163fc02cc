"""Whether a table's empty cells point at a secret, as they do if only the secret's rows were blanked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np

from unmine.audit.verdict import SecretStatus
from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.model.links import SIGNIFICANCE
from unmine.patterns.counting import count_itemsets

_TIMES = 3
"""How much likelier a blank must be beside the rest of a secret. A table's own gaps often lean a little."""
_MOST_INSTANCES = 10_000
"""Of one policy."""


def with_blanks(
    statuses: Sequence[SecretStatus], release: Baskets, original: Baskets | None, columns: Mapping[int, str]
) -> tuple[SecretStatus, ...]:
    """`columns` has the column of each item, by the ids that both sets of baskets share."""
    instances = [(place, items) for place, each in enumerate(statuses) for items in _instances(each, release)]
    found: dict[int, list[str]] = {}
    for column in sorted({columns[item] for _, items in instances for item in items if item in columns}):
        own = {item for item, name in columns.items() if name == column}
        rests = dict.fromkeys((place, items - own) for place, items in instances if items & own and items - own)
        sets = Sets.of([(), *(rest for _, rest in rests)])
        rows, blanks = count_itemsets(release, sets), _blank_counts(release, own, sets)
        old = np.minimum(blanks, _blank_counts(original, own, sets)) if original else 0
        for (place, _), leans in zip(rests, _leaning(rows - old, blanks - old), strict=True):
            if leans:
                found.setdefault(place, []).append(f"the empty cells of {column}, which stand with the rest of it")
    return tuple(
        replace(each, exposed_in=(*each.exposed_in, *dict.fromkeys(found[place]))) if place in found else each
        for place, each in enumerate(statuses)
    )


def _instances(status: SecretStatus, release: Baskets) -> list[frozenset[int]]:
    if status.policy is None:
        return [frozenset(status.secret.items)]
    terms = (sorted(release.items_named(term.members).tolist()) for term in status.policy.terms)
    return list(map(frozenset, islice(product(*terms), _MOST_INSTANCES)))


def _blank_counts(baskets: Baskets, column: set[int], itemsets: Sets) -> Ints:
    is_blank = np.ones(len(baskets), np.bool_)
    is_blank[baskets.owners[np.isin(baskets.indices, list(column))]] = False
    return count_itemsets(baskets.take(np.flatnonzero(is_blank)), itemsets)


def _leaning(rows: Ints, blanks: Ints) -> list[bool]:
    """The first of each array counts the whole table, and the others the rows with some rest of a secret."""
    (size, total), rows, blanks = (int(rows[0]), int(blanks[0])), rows[1:], np.minimum(blanks[1:], blanks[0])
    leans = (blanks > 0) & (blanks * np.float64(size - rows) >= _TIMES * (total - blanks) * np.float64(rows))
    if leans.any():
        from scipy.stats import hypergeom

        leans &= hypergeom.sf(blanks - 1, size, total, rows) < SIGNIFICANCE / len(rows)
    return list(leans)
