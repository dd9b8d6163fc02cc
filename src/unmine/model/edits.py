"""What a method changes."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from unmine.model.arrays import Floats, Ints, Mask, Sets, among, distinct, offsets, pair_keys, pairs_of, spans
from unmine.model.baskets import Baskets
from unmine.model.sequences import Sequences
from unmine.model.step_edits import StepEdits, Triples
from unmine.runtime.kernels import kernel

Cells = Ints | Iterable[tuple[int, int]]


class Exportable(Protocol):
    """A mathematical program that can be saved for another solver."""

    def write(self, path: Path) -> None: ...


@dataclass(frozen=True)
class Facts:
    """What a method knows about its own answer. The audit takes none of it on trust."""

    optimal: bool = False
    """Proved best for the method's own objective."""
    lower_bound: int | None = None
    """On side effects."""
    notes: tuple[str, ...] = ()
    """Sentences for the summary."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Plain values for the JSON output, such as `objective`, `relaxed` or `front`."""
    program: Exportable | None = None


class Edits:
    """Items to take out of baskets, items to put in, and new baskets. Rows and items are ids in `Baskets`.

    Parameters
    ----------
    removed, added
        (row, item) pairs.
    new_rows, new_places
        New baskets, and the row that each goes before.
    facts
        What the method has to report, such as notes and a lower bound.
    withheld, moves
        Left-out lines to remove, and (row, item, new row) for each addition that is a moved line.
    unknown
        (row, item) pairs whose cells are to be left unknown. What such a cell held must be `removed` too.
    cuts, shifts
        In ordered data: (row, time, item) for each event to delete, and (row, time, new time) for each step to move.

    Examples
    --------
    >>> import unmine
    >>> baskets = unmine.read([["tea", "jam"], ["tea"]]).baskets
    >>> unmine.Edits(removed=[(0, 1)]).apply(baskets).to_lists()
    [['jam'], ['tea']]
    """

    def __init__(
        self,
        removed: Cells = (),
        added: Cells = (),
        new_rows: Sets | Iterable[Iterable[int]] = (),
        new_places: Ints | Iterable[int] = (),
        facts: Facts | None = None,
        withheld: Ints | Iterable[int] = (),
        moves: Ints | None = None,
        unknown: Cells = (),
        cuts: Triples = (),
        shifts: Triples = (),
    ) -> None:
        self.removed = _sorted_cells(removed)
        """(row, item) pairs, sorted."""
        self.added = _sorted_cells(added)
        self.new_rows = new_rows if isinstance(new_rows, Sets) else Sets.of(map(set, new_rows))
        self.new_places = np.fromiter(new_places, np.int64)
        """The basket that each new row goes before, ascending. The number of baskets means the end."""
        self.facts = facts or Facts()
        self.withheld = distinct(np.fromiter(withheld, np.int64))
        """The ids of left-out lines to remove, which hold a secret for a recipient who mines every row."""
        self.moves = np.empty((0, 3), np.int64) if moves is None else np.array(moves, np.int64).reshape(-1, 3)
        """(row, item, other row): the removals whose lines are the additions of that item to another basket."""
        self.unknown = _sorted_cells(unknown)
        self.steps = StepEdits.of(cuts, shifts)
        self.scattered: frozenset[str] = frozenset()
        """The names of the items whose lines were all dealt at random, so that it is no secret which of them moved."""

    @staticmethod
    def between(old: Ints, new: Ints) -> "Edits":
        """What turns some cells into others. Both are sorted `pair_keys`."""
        return Edits(pairs_of(old[~among(old, new)]), pairs_of(new[~among(new, old)]))

    def __repr__(self) -> str:
        if len(self.steps.rows):
            return f"Edits({len(self.steps.cuts)} events removed, {len(self.steps.shifts)} steps moved)"
        moved = f"{len(self.moves)} moved, " * bool(len(self.moves))
        return f"Edits({len(self.deleted)} removed, {len(self.invented)} added, {moved}{len(self.new_rows)} new rows)"

    @property
    def deleted(self) -> Ints:
        """The `removed` pairs that are no part of a move."""
        return _without(self.removed, self.moves[:, :2])

    @property
    def invented(self) -> Ints:
        """The `added` pairs that are no part of a move."""
        return _without(self.added, self.moves[:, [2, 1]])

    @property
    def changed_rows(self) -> Ints:
        """The baskets that lose or gain an item, ascending."""
        return distinct(np.concatenate([self.removed[:, 0], self.added[:, 0]]))

    @property
    def touched_rows(self) -> Ints:
        """Those, and the sequences that only lose a repeat or change their order."""
        return distinct(np.append(self.changed_rows, self.steps.rows))

    def deletes(self, rows: Ints, times: Ints, items: Ints) -> Mask:
        """Marks the mined lines of ordered data that go."""
        return self.steps.are_cut(rows, times, items) | among(pair_keys(rows, items), pair_keys(*self.removed.T))

    def settled(self, sequences: Sequences) -> "Edits":
        """With a cut for each event of a removed item, and each item removed whose events are all cut."""
        part = sequences.select(rows := self.touched_rows)
        owners = rows[part.owners]
        gone, cells = self.deletes(owners, part.times, part.indices), pair_keys(owners, part.indices)
        removed = distinct(cells[gone & ~among(cells, distinct(cells[~gone]))])
        cuts = np.column_stack([owners, part.times, part.indices])[gone]
        return self._with(removed=pairs_of(removed), steps=StepEdits.of(cuts, self.steps.shifts))

    def with_facts(self, facts: Facts) -> "Edits":
        return self._with(facts=facts)

    def with_moves(self, moves: Ints) -> "Edits":
        return self._with(moves=np.array(moves, np.int64).reshape(-1, 3))

    def with_scattered(self, names: Iterable[str]) -> "Edits":
        return self._with(scattered=frozenset(names))

    def _with(self, **changed: Any) -> "Edits":
        vars(other := copy(self)).update(changed)
        return other

    def then(self, later: "Edits", baskets: Baskets) -> "Edits":
        """These edits of `baskets`, followed by some of their release, which add to no new row."""
        origins = self.origins(baskets)
        rows, items = later.removed.T
        gone, added = np.sort(pair_keys(origins[rows], items)[origins[rows] >= 0]), pair_keys(*self.added.T)
        new_cells = pair_keys(np.flatnonzero(origins < 0)[self.new_rows.owners], self.new_rows.indices)
        new_rows = self.new_rows.where(~among(new_cells, pair_keys(rows, items)))
        left = np.flatnonzero(new_rows.lengths)
        come, removed = np.sort(pair_keys(origins[later.added[:, 0]], later.added[:, 1])), pair_keys(*self.removed.T)
        return Edits(
            pairs_of(np.append(removed[~among(removed, come)], gone[~among(gone, added)])),
            pairs_of(np.append(added[~among(added, gone)], come[~among(come, removed)])),
            new_rows.take(left),
            self.new_places[left],
            self.facts,
            np.concatenate([self.withheld, later.withheld]),
            self._moves_then(
                np.column_stack([origins[later.moves[:, 0]], later.moves[:, 1], origins[later.moves[:, 2]]]), gone, come
            ),
            self.unknown,
            *self.steps.then(later.steps, origins),
        )

    def _moves_then(self, later: Ints, gone: Ints, come: Ints) -> Ints:
        """Each line goes straight to where it ends. If that basket had the item, the two lines change roles."""
        first, second = _destinations(self.moves), _destinations(later)
        taken, added = set(gone.tolist()), set(pair_keys(*self.added.T).tolist())
        ends = {cell: second.get(end) if end in taken else end for cell, end in first.items()}
        ends |= {cell: end for cell, end in second.items() if cell not in added}
        emptied, found = set(pair_keys(*self.removed.T).tolist()) | (taken - added), []
        for cell in sorted(ends.keys() - set(come.tolist()) - added):
            end = ends[cell]
            while end is not None and end in emptied:
                end = ends.get(end)
            if end is not None:
                found.append((cell >> 32, cell & 0xFFFFFFFF, end >> 32))
        return np.array(found, np.int64).reshape(-1, 3)

    def rewritten(self, baskets: Baskets) -> Sets:
        """What each of `changed_rows` holds afterwards, which may be nothing."""
        return edited_rows(baskets, self.changed_rows, pair_keys(*self.removed.T), pair_keys(*self.added.T))

    def origins(self, baskets: Baskets) -> Ints:
        """For each basket of the release, its row in `baskets`, or -1 if it is new."""
        losing, losses = np.unique(self.removed[:, 0], return_counts=True)
        frail = losing[losses >= baskets.indptr[losing + 1] - baskets.indptr[losing]]
        left = edited_rows(baskets, frail, pair_keys(*self.removed.T), pair_keys(*self.added.T))
        emptied, rows = frail[left.lengths == 0], np.insert(np.arange(len(baskets)), self.new_places, -1)
        return np.delete(rows, emptied + np.searchsorted(self.new_places, emptied, "right"))

    def apply(self, baskets: Baskets) -> Baskets:
        """The release. A basket that loses its last item is dropped."""
        rows = spliced(baskets, pair_keys(*self.removed.T), pair_keys(*self.added.T))
        lengths, indices, new = rows.lengths, rows.indices, self.new_rows
        if len(new):
            lengths = np.insert(lengths, self.new_places, new.lengths)
            indices = np.insert(indices, rows.indptr[self.new_places][new.owners], new.indices)
        return baskets.with_rows(Sets(offsets(lengths[lengths > 0]), indices))


def find_cells(rows: Sets, cells: Ints) -> tuple[Ints, Mask]:
    """Where each `pair_keys` of a row and an item belongs in the sorted rows' `indices`, and whether it is there."""
    places, held = rows.indptr[cells >> 32].astype(np.int64, copy=False), np.zeros(len(cells), np.bool_)
    _bisect(rows.indices, cells.astype(np.int32), places, rows.indptr[1:][cells >> 32], held)
    return places, held


def cells_in(cells: Ints, rows: Ints) -> Sets:
    """For each of the rows, the items of its sorted `cells`."""
    starts, ends = (np.searchsorted(cells, (rows.astype(np.int64) + step) << 32) for step in (0, 1))
    return Sets(offsets(ends - starts), cells[spans(starts, ends - starts)].astype(np.int32))


def edited_rows(rows: Sets, chosen: Ints, removed: Ints, added: Ints) -> Sets:
    """What the chosen rows hold once these sorted cells are removed, and those added."""
    own = (cells_in(cells, chosen) for cells in (removed, added))
    return spliced(rows.take(chosen), *(pair_keys(each.owners, each.indices) for each in own))


def spliced(rows: Sets, removed: Ints, added: Ints) -> Sets:
    """Every row, likewise."""
    places, held = find_cells(rows, removed)
    rows = Sets(_shifted(rows.indptr, removed[held], -1), np.delete(rows.indices, places[held]))
    places, held = find_cells(rows, added)
    if held.all():
        return rows
    return Sets(
        _shifted(rows.indptr, added[~held], 1), np.insert(rows.indices, places[~held], added[~held].astype(np.int32))
    )


def _shifted(indptr: Ints, cells: Ints, step: int) -> Ints:
    return indptr + step * offsets(np.bincount(cells >> 32, minlength=len(indptr) - 1))


def pair_moves(
    removed: Ints,
    added: Ints,
    strata: Ints,
    random: np.random.Generator,
    prices: Callable[[Ints], Floats | Ints] = np.zeros_like,
) -> Ints:
    """The `Edits.moves`: each added cell takes the dearest removed one of its item and stratum, or a random one."""

    def by_kind(cells: Ints) -> tuple[Ints, Ints]:
        shuffled = random.permutation(cells[cells >> 32 < len(strata)])
        kinds = pair_keys(shuffled.astype(np.int32), strata[shuffled >> 32])
        return shuffled[order := np.lexsort((-prices(shuffled), kinds))], kinds[order]

    (removed, leaving), (added, arriving) = by_kind(removed), by_kind(added)
    turns = np.arange(len(arriving)) - np.searchsorted(arriving, arriving) + np.searchsorted(leaving, arriving)
    fed = turns < np.searchsorted(leaving, arriving, "right")
    sources = removed[turns[fed]]
    return np.column_stack([sources >> 32, sources.astype(np.int32), added[fed] >> 32])


def _destinations(moves: Ints) -> dict[int, int]:
    rows, items, targets = moves.T
    return dict(zip(pair_keys(rows, items).tolist(), pair_keys(targets, items).tolist(), strict=True))


def _without(cells: Ints, others: Ints) -> Ints:
    return cells[~among(pair_keys(*cells.T), np.sort(pair_keys(*others.T)))]


def _sorted_cells(cells: Cells) -> Ints:
    pairs = np.asarray(cells if isinstance(cells, np.ndarray) else list(cells))
    if pairs.size == 0:
        return np.empty((0, 2), np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise TypeError("edits are (row, item) pairs of whole numbers")
    if pairs.min() < 0 or pairs.max() >= 2**31:
        raise ValueError("an edit names a row or item that does not exist")
    return pairs_of(distinct(pair_keys(*pairs.astype(np.int64).T)))


@kernel
def _bisect(indices: Ints, items: Ints, places: Ints, ends: Ints, held: Mask) -> None:
    for cell in range(len(items)):
        low, high = places[cell], ends[cell]
        while low < high:
            middle = (low + high) >> 1
            if indices[middle] < items[cell]:
                low = middle + 1
            else:
                high = middle
        places[cell], held[cell] = low, low < ends[cell] and indices[low] == items[cell]
