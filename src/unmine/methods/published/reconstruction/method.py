"""Inverse frequent itemset mining: baskets built from counts alone."""

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.published.reconstruction.dealing import SHORTEST_RARE
from unmine.methods.published.reconstruction.search import Search
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem

_NOT_ANONYMOUS = (
    f"Every basket is made up, and none equals a real one of {SHORTEST_RARE} or more items that occurs once. "
    "That does not make the release anonymous: it gives away the counts of the items and of the patterns."
)


def reconstruct(problem: Problem) -> Edits:
    """Build as many baskets from nothing, in which the itemsets to keep have about their counts and no other is common.

    After Chen, Orlowska and Li (2004), and Guzzo, Saccà and Serra. The search is unmine's own. It sees the counts of
    the items, of the itemsets to keep and of the baskets' sizes, and the real baskets only so as to copy no rare one.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    """
    baskets, search = problem.baskets, Search(problem)
    rows = search.run()
    if search.rare.copied_by(rows).any():
        raise CannotHideError("reconstruct could not avoid copying a rare basket. Use --method min-loss.")
    rows = rows.take(search.random.permutation(np.flatnonzero(rows.lengths)))
    cells, places = np.column_stack([baskets.owners, baskets.indices]), np.full(len(rows), len(baskets))
    return Edits(cells, new_rows=rows, new_places=places, facts=Facts(notes=(_NOT_ANONYMOUS,)))
