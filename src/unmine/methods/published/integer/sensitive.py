"""The rows that hold a secret, and the slides' choice of the items to remove from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmine.methods.published.integer.classes import Classes
from unmine.model.arrays import Ints, Sets, distinct
from unmine.model.problem import Problem
from unmine.patterns.counting import holders
from unmine.runtime.kernels import helper, kernel


@dataclass(frozen=True, eq=False)
class Sensitive:
    """The secrets still to hide, and the baskets that hold any. Here a row is a position in `baskets`."""

    secrets: Sets
    needs: Ints
    baskets: Ints
    kinds: Classes
    """Rows with the same items."""
    contents: Sets
    """The items of each kind."""
    held: Sets
    """The secrets of each kind."""

    @staticmethod
    def of(problem: Problem) -> "Sensitive":
        targets = [target for target in problem.targets if target.need]
        secrets = Sets.of(target.pattern.items for target in targets)
        baskets = distinct(holders(problem.baskets, secrets).indices)
        rows = problem.baskets.take(baskets)
        kinds = Classes.of(rows)
        contents = rows.take(kinds.first)
        held = holders(contents, secrets).transposed(len(kinds))
        needs = np.array([target.need for target in targets], np.int64)
        return Sensitive(secrets, needs, baskets, kinds, contents, held)

    @cached_property
    def signatures(self) -> Classes:
        """Kinds with the same secrets."""
        return Classes.of(self.held)

    @cached_property
    def cells(self) -> Sets:
        """The items worth removing from each kind: those of its secrets."""
        held = self.held.take(self.signatures.first)
        items = self.secrets.take(held.indices)
        return Sets.from_pairs(held.owners[items.owners], items.indices, len(held)).take(self.signatures.labels)

    def victims(self, kinds: Ints, random: np.random.Generator, dislike: Ints | None = None) -> Sets:
        """For rows of these kinds, the cells whose removal leaves no secret, as positions in `cells.indices`.

        The item in most of the remaining secrets goes first. Ties go to the cell with least `dislike`, then by lot.
        """
        held, cells, secrets = self.held.take(kinds), self.cells, self.secrets
        dislike = np.zeros(len(cells.indices), np.int64) if dislike is None else dislike
        lots = random.integers(1 << 30, size=len(held.indices), dtype=np.int32)
        tally = np.zeros(secrets.indices.max(initial=0) + 1, np.int32)
        choice = _Choice(secrets.indptr, secrets.indices, cells.indptr, cells.indices, dislike, tally)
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
    dislike: Ints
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
    """-1 if no secret is left."""
    most, least, ties = 1, 1 << 62, 0
    for cell in range(choice.cell_ptr[kind], choice.cell_ptr[kind + 1]):
        count, dislike = choice.tally[choice.cell_items[cell]], choice.dislike[cell]
        if count > most or (count == most and dislike < least):
            most, least, ties = count, dislike, 0
        ties += int(count == most and dislike == least)
    skip = lot % max(ties, 1)
    for cell in range(choice.cell_ptr[kind], choice.cell_ptr[kind + 1]):
        if choice.tally[choice.cell_items[cell]] == most and choice.dislike[cell] == least:
            if skip == 0:
                return cell
            skip -= 1
    return -1
