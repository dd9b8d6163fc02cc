"""What every layout does about columns that would betray an edit."""

import re

import numpy as np

from unmine.io.grid import Column, Patch

SUMMARY_NAME = re.compile(r"total|size|count(?!r|y)|sum\b|items|item\(s\)|lines|length|^n$", re.IGNORECASE)


def is_row_number(column: Column) -> bool:
    numbers = column.numbers[~column.blank]
    return len(numbers) > 1 and bool((np.diff(numbers) == 1).all())


def is_shuffled_row_number(column: Column) -> bool:
    """Whether it numbered the rows before they were sorted. In a few rows a quantity could pass for that."""
    numbers = column.numbers[~column.blank]
    return len(numbers) > 7 and np.ptp(numbers) == len(numbers) - 1 and bool((np.diff(np.sort(numbers)) == 1).all())


def renumber_rows(patch: Patch, index: int, column: Column, name: str, shuffled: bool = False) -> None:
    """The nth row takes the nth number's cell, and so its spelling. If `shuffled`, rows count by their old numbers."""
    numbered, places = np.flatnonzero(~column.blank), np.flatnonzero(~column.blank[patch.order])
    if shuffled:
        numbered = numbered[np.argsort(column.numbers[numbered])]
        places = places[np.argsort(column.numbers[patch.order[places]])]
    patch.copies[index] = donors = patch.order.copy()
    donors[places[: len(numbered)]] = numbered[: len(places)]
    for step, place in enumerate(places[len(numbered) :].tolist(), 1):
        patch.cells[index][place] = str(int(column.numbers[numbered[-1]]) + step)
    patch.notes.append(recomputed(name, "a row number"))


def recomputed(name: str, role: str) -> str:
    return f"Recomputed the column {name}, {role}, which would have shown the edits."


def unchanged(name: str) -> str:
    return (
        f"The column {name} could not be worked out from the rows, and is unchanged. "
        "If it could show an edit, leave it out with --drop-column."
    )
