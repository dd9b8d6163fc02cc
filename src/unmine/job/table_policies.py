"""Policies in a categorical table, where `*` stands for items, but a recipient can cut numbers anywhere."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from unmine.io.dataset import Dataset
from unmine.job.prepare import Request
from unmine.job.table import EMPTY, Table
from unmine.model.arrays import Ints, Mask, Sets, distinct, pair_keys
from unmine.model.edits import Edits, Facts
from unmine.model.lines import Lines
from unmine.model.policy import ANY, Policy
from unmine.model.problem import move_strata


def deal_cells(
    dataset: Dataset, lines: Lines, request: Request, random: np.random.Generator
) -> tuple[Edits, list[Policy]]:
    """For `term ~ *`, the term's cells go to random rows of their groups, which ends its links with any range too.

    With the edits come the policies for which that was done in every row.
    """
    policies = [each for each in request.policies if each.isolated]
    if not (policies and request.categorical and request.allow_move):
        return Edits(), []
    table = Table(lines.baskets, request.attributes, dataset.overlaid)
    strata = move_strata(lines, request.basket_kinds, request.move_within)
    kept = {int(table.column[item]) for each in request.keep for item in each.items}
    members: dict[int, list[int]] = {}
    dealt = []
    for policy in policies:
        assert policy.isolated
        items = [item for item, name in enumerate(lines.baskets.names) if name in policy.isolated.members]
        if all(table.column[item] not in kept and _varies(table.hold(table.old, [item]), strata) for item in items):
            dealt.append(policy)
            for item in items:
                members.setdefault(int(table.column[item]), []).append(item)
    now, is_new = table.old.copy(), np.ones(len(strata), np.bool_) if lines.sent is None else ~lines.sent[: len(strata)]
    for column, items in members.items():
        layers = table.layers[column]
        able = is_new & (table.filled(table.old)[:, column] | (table.sources[column] < 0))
        held = np.asarray(np.isin(table.old[:, layers], items).any(axis=1))
        for rows in _groups(strata, able):
            now[np.ix_(rows, layers)] = table.old[np.ix_(rows[_donors(held[rows], random)], layers)]
    return table.edits(now, _moves(table.old, now, strata), Facts()), dealt if is_new.all() else []


def _varies(held: Mask, strata: Ints) -> bool:
    """A value that makes the groups has nowhere to go."""
    return len(distinct(pair_keys(strata, held.astype(np.int64)))) > len(distinct(strata))


def _groups(strata: Ints, able: Mask) -> Iterator[Ints]:
    return (rows[able[rows]] for rows in Sets.singles(strata).transposed(strata.max() + 1))


def _donors(held: Mask, random: np.random.Generator) -> Ints:
    """The row whose cell each gets. A cell that is not `held` moves only to make way."""
    donors, sources = np.arange(len(held)), np.flatnonzero(held)
    targets = random.choice(len(held), len(sources), replace=False)
    donors[np.setdiff1d(sources, targets)] = targets[~held[targets]]
    donors[targets] = sources
    return donors


def _moves(old: Ints, now: Ints, strata: Ints) -> Ints:
    """Each group loses an item as often as it gains it, so the two lists pair off once they are sorted."""

    def changed(cells: Ints) -> tuple[Ints, Ints]:
        rows, layers = np.nonzero((now != old) & (cells != EMPTY))
        order = np.lexsort((cells[rows, layers], strata[rows]))
        return rows[order], cells[rows, layers][order]

    return np.column_stack([*changed(old), changed(now)[0]])


def coarse_columns(dataset: Dataset, policies: Iterable[Policy], dealt: Collection[Policy] = ()) -> tuple[str, ...]:
    """The columns of numbers that a wildcard covers by their bins or single values, and by no other range."""
    terms = (
        term
        for each in policies
        for term in each.terms
        if term in each.families or (term.name == ANY and each not in dealt)
    )
    if not (matched := {name for term in terms for name in term.members}) or not (attributes := dataset.attributes):
        return ()
    names, columns, banded = dataset.baskets.names, dataset.table_columns, dataset.traits()
    found = {
        column
        for item, column in attributes.items()
        if names[item] in matched and (column in banded or not names[item].startswith(f"{columns[column]}="))
    }
    return tuple(columns[each] for each in sorted(found))
