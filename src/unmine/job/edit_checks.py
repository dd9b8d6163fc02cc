"""Refusing a method's edits that make no sense, or that were not allowed."""

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.method import Method
from unmine.model.arrays import among, distinct, pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits, find_cells
from unmine.model.problem import Problem


def check_edits(problem: Problem, method: Method, edits: object) -> None:
    """Refuse edits that make no sense, or that the method or the user did not allow."""
    if not isinstance(edits, Edits):
        raise CannotHideError(f"{method.name} returned a {type(edits).__name__}, not Edits.")
    if (
        fault := _impossible(problem.baskets, edits)
        or _unsound_moves(problem, edits)
        or _unsound_steps(problem, edits)
        or _forbidden(problem, method, edits)
    ):
        raise CannotHideError(f"{method.name} {fault}. Nothing was released.")


def _impossible(baskets: Baskets, edits: Edits) -> str | None:
    rows, places = edits.changed_rows, edits.new_places
    items = np.concatenate([edits.removed[:, 1], edits.added[:, 1], edits.new_rows.indices, edits.unknown[:, 1]])
    if (np.append(rows, edits.unknown[:, 0]) >= len(baskets)).any() or (
        (items < 0) | (items >= len(baskets.names))
    ).any():
        return "edited a row or item that does not exist"
    removed, added = (find_cells(baskets, pair_keys(*cells.T))[1] for cells in (edits.removed, edits.added))
    if not removed.all() or added.any():
        return "removed an item that a basket lacks, or added one that it holds"
    if len(places) != len(edits.new_rows) or (np.diff(places, prepend=0, append=len(baskets)) < 0).any():
        return "did not give each new row a place, in ascending order"
    return "added an empty row" if (edits.new_rows.lengths == 0).any() else None


def _unsound_moves(problem: Problem, edits: Edits) -> str | None:
    if not len(edits.moves):
        return None
    if not problem.allow_move:
        return "moved lines, which needs --allow-move and --method min-loss"
    if not len(edits.removed) - len(edits.deleted) == len(edits.added) - len(edits.invented) == len(edits.moves):
        return "made a move that has no removal and addition of its own"
    sources, _, targets = edits.moves.T
    leaves = problem.strata[sources] != problem.strata[targets]
    return "moved a line out of its kind of basket, its month or its group of --within" if leaves.any() else None


def _unsound_steps(problem: Problem, edits: Edits) -> str | None:
    cuts, shifts = edits.steps
    if problem.lines.times is None:
        return "cut or shifted steps, but the data has no order" if len(edits.steps.rows) else None
    if len(edits.added) or len(edits.new_rows):
        return "added to ordered data"
    if (problem.sequences.find(*cuts.T) < 0).any() or (shifts[:, 0] >= len(problem.baskets)).any():
        return "edited an event that does not exist"
    if len(shifts) and not problem.allow_move:
        return "moved steps, which needs --allow-move"
    part = problem.sequences.select(rows := distinct(shifts[:, 0]))
    owners = rows[part.owners]
    old, new = pair_keys(owners, part.times), pair_keys(owners, edits.steps.shifted(owners, part.times))
    kept = ~edits.deletes(owners, part.times, part.indices)
    is_sound = among(new, distinct(old)).all() and len(distinct(new[kept])) == len(distinct(old[kept]))
    return None if is_sound else "gave a step a time that its sequence lacks, or that another step has"


def _forbidden(problem: Problem, method: Method, edits: Edits) -> str | None:
    made = {
        "removes items": len(edits.removed) + len(edits.steps.cuts),
        "adds items": len(edits.invented),
        "adds rows": len(edits.new_rows),
        "blocks cells": len(edits.unknown),
    }
    if "replaces every row" in method.edits:
        return None if len(edits.removed) == len(problem.baskets.indices) else "left some of a real basket"
    if undeclared := [kind for kind, count in made.items() if count and kind not in method.edits]:
        return f"{undeclared[0]}, which it does not declare"
    if "removes items" in method.edits and not problem.allow_add and (made["adds items"] or made["adds rows"]):
        return "invented facts, which needs --allow-add"
    if any(view.within or view.basket for view in problem.counts) and made["adds rows"]:
        return "added rows, which belong to no group of --within or --also-basket"
    if (sent := problem.lines.sent) is not None and sent[edits.touched_rows].any():
        return "edited a basket that was sent"
    touched = distinct(
        np.concatenate([edits.removed[:, 1], edits.added[:, 1], edits.new_rows.indices, edits.steps.cuts[:, 2]])
    )
    return "touched an item that must be kept" if among(np.array(problem.locked, np.int64), touched).any() else None
