"""Counting the frequent itemsets that a removal affects: those that the row holds and that hold the item."""

from typing import NamedTuple

import numpy as np

from unmine.methods.published.integer.sensitive_rows import SensitiveRows
from unmine.model.arrays import Floats, Ints, Mask
from unmine.model.itemset_tree import ItemsetTree, Nodes, child
from unmine.runtime.kernels import helper, int64, kernel
from unmine.runtime.threads import in_parallel

_TASKS = 8
"""The rows are split into so many parts, for the cores to share."""


class Endangerment(NamedTuple):
    """When a removal endangers an itemset, as Kagklis et al. (2014) define it: if `spare` is less than `drop`."""

    price: Floats
    """By itemset: what it then adds to the cost."""
    spare: Ints
    """By itemset: its count less the threshold."""
    drop: Ints
    """By item: the largest need of a secret that holds it."""


class _RowCells(NamedTuple):
    """Each kind of row's items and cells, as ranks in the tree, and the two results for each cell."""

    indptr: Ints
    ranks: Ints
    cell_ptr: Ints
    cell_ranks: Ints
    affected: Ints
    prices: Floats


class _TreeWalk(NamedTuple):
    cell_of: Ints
    """By rank: the row's cell, `_HELD` or `_ABSENT`."""
    stack: Ints
    """For each level: the next child, the end of the children, the node's cell, and the itemsets seen before it."""
    priced: Ints
    """The cells on the path from the root."""


_HELD, _ABSENT = -1, -2


def count_affected(
    sensitive: SensitiveRows, tree: ItemsetTree, counted: Mask, danger: Endangerment | None = None
) -> tuple[Ints, Floats]:
    """For each cell: how many `counted` itemsets its removal affects, and the price of those it endangers."""
    contents, cells = sensitive.contents, sensitive.cells
    affected, prices = np.zeros(len(cells.indices), np.int64), np.zeros(len(cells.indices))
    rows = _RowCells(
        contents.indptr, tree.ranks[contents.indices], cells.indptr, tree.ranks[cells.indices], affected, prices
    )
    if danger is None:
        danger = Endangerment(np.zeros(len(tree)), np.zeros(len(tree), np.int64), np.zeros(len(tree.order), np.int64))
    by_rank, depth = Endangerment(danger.price * counted, danger.spare, danger.drop[tree.order]), tree.lengths.max() + 1

    def run(first: int) -> None:
        walk = _TreeWalk(np.full(len(tree.order), _ABSENT), np.empty((depth, 4), np.int64), np.empty(depth, np.int64))
        _count(tree.nodes, counted, by_rank, rows, walk, first)

    list(in_parallel(run, range(_TASKS)))
    return affected, prices


@kernel
def _count(nodes: Nodes, counted: Mask, danger: Endangerment, rows: _RowCells, walk: _TreeWalk, task: int) -> None:
    size = len(rows.indptr) - 1
    for row in range(size * task // _TASKS, size * (task + 1) // _TASKS):
        ranks = rows.ranks[rows.indptr[row] : rows.indptr[row + 1]]
        for rank in ranks:
            walk.cell_of[rank] = _HELD
        for cell in range(rows.cell_ptr[row], rows.cell_ptr[row + 1]):
            walk.cell_of[rows.cell_ranks[cell]] = cell
        for rank in ranks:
            node = child(nodes, int64(0), rank)
            if node >= 0:
                _descend(nodes, counted, danger, rows, walk, node)
        for rank in ranks:
            walk.cell_of[rank] = _ABSENT


@helper
def _descend(nodes: Nodes, counted: Mask, danger: Endangerment, rows: _RowCells, walk: _TreeWalk, top: int) -> None:
    """Visit the row's itemsets under `top`. All those under a node hold its item, so one subtraction counts them."""
    stack, depth, seen, priced = walk.stack, 0, 0, 0
    node, end = top, top + 1
    while node < end or depth > 0:
        if node == end:
            depth -= 1
            node, end, cell = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            if cell >= 0:
                rows.affected[cell] += seen - stack[depth, 3]
                priced -= 1
            continue
        cell = walk.cell_of[nodes.rank[node]]
        if cell == _ABSENT:
            node += 1
            continue
        stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = node + 1, end, cell, seen
        depth += 1
        seen += int64(counted[node])
        if cell >= 0:
            walk.priced[priced] = cell
            priced += 1
        if danger.price[node] > 0:
            for above in walk.priced[:priced]:
                if danger.spare[node] < danger.drop[rows.cell_ranks[above]]:
                    rows.prices[above] += danger.price[node]
        node, end = int64(nodes.first_child[node]), int64(nodes.first_child[node] + nodes.children[node])
