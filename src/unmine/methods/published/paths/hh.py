"""HH, of O. Abul, M. Atzori, F. Bonchi and F. Giannotti, "Hiding Sequences" (2007)."""

import numpy as np

from unmine.methods.published.paths.embeddings import exposed, holders, tie_ranks
from unmine.model.edits import Edits
from unmine.model.problem import Problem


def hh(problem: Problem, *, as_published: bool = False) -> Edits:
    """Spare the sequences with most embeddings. In each other, delete the event on most of them until none is left."""
    targets, held = exposed(problem)
    ties = tie_ranks(problem, held, as_published)
    rows, deleted = dict(holders(problem, held)), [np.empty(0, np.int64)]

    def embeddings(row: int) -> float:
        paths = (targets[each].pattern.steps for each in held[row])
        return float(sum(rows[row].embeddings(path)[0].sum() / len(path[0]) for path in paths))

    for rank, row in enumerate(sorted(rows, key=lambda row: (embeddings(row), ties[row]), reverse=True)):
        paths, sequence = [targets[each].pattern.steps for each in held[row] if rank >= targets[each].limit], rows[row]
        while paths and (counts := np.sum([sequence.embeddings(each).sum(axis=0) for each in paths], axis=0)).any():
            sequence.alive[counts.argmax()] = False
        deleted.append(sequence.deleted)
    return Edits(cuts=problem.sequences.cuts(np.concatenate(deleted)))
