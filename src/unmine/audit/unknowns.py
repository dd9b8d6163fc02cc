"""What unknown cells leave open. The verdict takes them for absent, which gives each secret's least count."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmine.model.arrays import Mask
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.pattern import Pattern


def greatest_counts(
    original: Baskets, edits: Edits, attributes: Mapping[int, int], secrets: Sequence[Pattern]
) -> dict[Pattern, int]:
    """Each secret's count in the release if every unknown cell held its item.

    In a categorical column every empty cell is unknown, since a recipient cannot tell which ones always were.
    """
    release, origins = edits.apply(original), edits.origins(original)
    columns = np.array([attributes.get(item, -1) for item in range(len(original.names))])

    def possible(item: int) -> Mask:
        if item in attributes:
            unknown = release.sums(columns[release.indices] == attributes[item]) == 0
        else:
            unknown = np.isin(origins, edits.unknown[edits.unknown[:, 1] == item, 0])
        found: Mask = unknown | (release.sums(release.indices == item) > 0)
        return found

    rows = {item: possible(item) for item in {item for secret in secrets for item in secret.items}}
    return {each: int(np.logical_and.reduce([rows[item] for item in each.items]).sum()) for each in secrets}
