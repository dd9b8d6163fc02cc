"""The rows that hold a secret, and the choice of their victims that Kagklis et al. (2014) describe."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.methods.published.integer.row_classes import RowClasses
from unmine.model.arrays import Ints, Sets, distinct
from unmine.model.problem import Problem
from unmine.patterns.counting import holders
from unmine.runtime.kernels import helper, kernel


@dataclass(frozen=True, eq=False)
class SensitiveRows:
    """The secrets still to hide, and the baskets that hold any. Here a row is a position in `baskets`."""

    secrets: Sets
    needs: Ints
    """For each secret, how many rows must stop holding it."""
    baskets: Ints
    """The basket that each row is."""
    kinds: RowClasses
    """The rows, grouped by their items. Such a group is a kind, and most work is done once for each."""
    contents: Sets
    """The items of each kind."""
    held: Sets
    """The secrets of each kind."""

    @staticmethod
    def of(problem: Problem, every: bool = False) -> "SensitiveRows":
        """With `every`, a secret that is deep enough already takes part too, and so leaves each row that is chosen."""
        targets = [target for target in problem.targets if target.need or every]
        secrets = Sets.of(target.pattern.items for target in targets)
        baskets = distinct(holders(problem.baskets, secrets).indices)
        rows = problem.baskets.take(baskets)
        kinds = RowClasses.of(rows)
        contents = rows.take(kinds.first)
        held = holders(contents, secrets).transposed(len(kinds))
        needs = np.array([target.need for target in targets], np.int64)
        return SensitiveRows(secrets, needs, baskets, kinds, contents, held)

    @cached_property
    def secret_classes(self) -> RowClasses:
        """The kinds, grouped by the secrets that they hold."""
        return RowClasses.of(self.held)

    @cached_property
    def cells(self) -> Sets:
        """The items worth removing from each kind: those of its secrets."""
        held = self.held.take(self.secret_classes.first)
        items = self.secrets.take(held.indices)
        return Sets.from_pairs(held.owners[items.owners], items.indices, len(held)).take(self.secret_classes.labels)

    def victims(self, kinds: Ints, random: np.random.Generator, tie_rank: Ints | None = None) -> Sets:
        """For rows of these kinds, the cells whose removal leaves no secret, as positions in `cells.indices`.

        The item that is in most of the row's remaining secrets goes first. Ties go to the cell with the lowest
        `tie_rank`, and then are drawn at random.
        """
        held, cells, secrets = self.held.take(kinds), self.cells, self.secrets
        tie_rank = np.zeros(len(cells.indices), np.int64) if tie_rank is None else tie_rank
        lots = random.integers(1 << 30, size=len(held.indices), dtype=np.int32)
        tally = np.zeros(secrets.indices.max(initial=0) + 1, np.int32)
        choice = _Choice(secrets.indptr, secrets.indices, cells.indptr, cells.indices, tie_rank, tally)
        chosen = np.full(len(held.indices), -1, np.int32)
        _choose(choice, kinds, held.indptr, held.indices, lots, chosen)
        return Sets(held.indptr, chosen).where(chosen >= 0)

    def removals(self, rows: Ints, victims: Sets) -> Ints:
        """The (basket, item) pairs of these rows' victims."""
        return np.column_stack([self.baskets[rows][victims.owners], self.cells.indices[victims.indices]])


class _Choice(NamedTuple):
    secret_ptr: Ints
    secret_items: Ints
    cell_ptr: Ints
    cell_items: Ints
    tie_rank: Ints
    tally: Ints
    """For each item, the remaining secrets of the row that hold it."""


@kernel
def _choose(choice: _Choice, kinds: Ints, indptr: Ints, held: Ints, lots: Ints, chosen: Ints) -> None:
    """`held` is overwritten: a secret is struck out once it is broken."""
    for row in range(len(kinds)):
        start, end = indptr[row], indptr[row + 1]
        for secret in held[start:end]:
            for item in choice.secret_items[choice.secret_ptr[secret] : choice.secret_ptr[secret + 1]]:
                choice.tally[item] += 1
        for turn in range(start, end):
            chosen[turn] = _best_cell(choice, kinds[row], lots[turn])
            if chosen[turn] < 0:
                break
            for entry in range(start, end):
                if held[entry] >= 0 and _strike(choice, held[entry], choice.cell_items[chosen[turn]]):
                    held[entry] = -1


@helper
def _strike(choice: _Choice, secret: int, victim: int) -> bool:
    """Take the secret out of the tally if it holds the victim."""
    items, hit = choice.secret_items[choice.secret_ptr[secret] : choice.secret_ptr[secret + 1]], False
    for item in items:
        hit |= item == victim
    if hit:
        for item in items:
            choice.tally[item] -= 1
    return hit


@helper
def _best_cell(choice: _Choice, kind: int, lot: int) -> int:
    """The row's next victim, or -1 if no secret is left. `lot` is a random number that breaks ties."""
    most, least, ties = 1, 1 << 62, 0
    for cell in range(choice.cell_ptr[kind], choice.cell_ptr[kind + 1]):
        count, tie_rank = choice.tally[choice.cell_items[cell]], choice.tie_rank[cell]
        if count > most or (count == most and tie_rank < least):
            most, least, ties = count, tie_rank, 0
        ties += int(count == most and tie_rank == least)
    skip = lot % max(ties, 1)
    for cell in range(choice.cell_ptr[kind], choice.cell_ptr[kind + 1]):
        if choice.tally[choice.cell_items[cell]] == most and choice.tie_rank[cell] == least:
            if skip == 0:
                return cell
            skip -= 1
    return -1
