"""Hiding the secrets from a recipient who ignores letter case and spacing.

`Tea` and `tea` stay two items, since real product codes can differ in case alone. But a recipient may well merge them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unmine.audit.secrets import Measure, measure
from unmine.errors import InputError
from unmine.job.solve import Solution, amended
from unmine.mining.counting import holders
from unmine.model.arrays import Ints, Sets
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.secrets import Pattern
from unmine.model.thresholds import Thresholds
from unmine.model.vocabulary import fold

TITLE = "letter case ignored"


class Merged(NamedTuple):
    """The baskets with each item of a secret standing for all its spellings."""

    baskets: Baskets
    item_for: Ints
    exposed: list[tuple[int, Pattern, Measure]]
    """Each secret that can be mined so: its position, itself in those items, and its counts."""


def _stand_ins(names: Sequence[str], secrets: Sequence[Pattern]) -> Ints:
    """For each item, the secret's item that it is a spelling of, or else itself."""
    firsts = {fold(names[item]): item for secret in secrets for item in secret.items}
    return np.array([firsts.get(fold(name), item) for item, name in enumerate(names)], np.int32)


def require_one_spelling(names: Sequence[str], secrets: Sequence[Pattern]) -> None:
    """For baskets that are not in memory, whose spellings cannot be merged and counted here."""
    item_for = _stand_ins(names, secrets)
    for item in np.flatnonzero(item_for != np.arange(len(names)))[:1]:
        raise InputError(
            f"{names[item_for[item]]!r} is also spelt {names[item]!r}, so a secret might be mined with {TITLE}. "
            "Spell it one way, or run the job without Spark.",
            "data",
        )


def merged(baskets: Baskets, secrets: Sequence[Pattern], thresholds: Thresholds) -> Merged | None:
    """None if no secret's item has another spelling."""
    item_for = _stand_ins(baskets.names, secrets)
    if (item_for == np.arange(len(item_for))).all():
        return None
    sets = Sets.from_pairs(baskets.owners, item_for[baskets.indices], len(baskets))
    view, patterns = baskets.with_rows(sets), {}
    for index, secret in enumerate(secrets):
        items, left = (tuple(sorted(set(item_for[list(side)].tolist()))) for side in (secret.items, secret.antecedent))
        if len(items) == len(secret.items):  # One that tells two spellings apart means nothing here.
            patterns[index] = replace(secret, items=items, antecedent=left)
    measures = zip(patterns.items(), measure(view, list(patterns.values()), thresholds), strict=True)
    return Merged(view, item_for, [(*each, measured) for each, measured in measures if measured.minable])


def hide_in_spellings(solution: Solution) -> Solution:
    """Remove further items until merging spellings shows no secret."""
    problem, edits, release = solution.problem, solution.edits, solution.release
    random = problem.random()
    while (view := merged(release, problem.secrets, problem.thresholds)) and view.exposed:
        index, pattern, measured = view.exposed[0]
        rows = edits.origins(problem.baskets)[holders(view.baskets, Sets.of([pattern.items]))[0]]
        need = problem.targets[index].excess(measured.count, measured.antecedent_count, measured.baskets)
        rows = random.permutation(rows[rows >= 0])[:need]
        free = [item for item in pattern.consequent if item not in view.item_for[list(problem.locked)]]
        victim = max(free or pattern.consequent, key=lambda item: view.baskets.item_counts[item])
        held = problem.baskets.take(rows)
        cells = np.column_stack([rows[held.owners], held.indices])[view.item_for[held.indices] == victim]
        wider = Edits(np.concatenate([edits.removed, cells]), edits.added, edits.new_rows, edits.new_places)
        if len(wider.removed) == len(edits.removed):
            break  # The final check refuses the release.
        edits, release = wider, wider.apply(problem.baskets)
    if edits is solution.edits:
        return solution
    note = f"Some items are spelt in several ways, so the secrets were hidden with {TITLE} too."
    return amended(solution, edits.with_facts(replace(solution.edits.facts, optimal=False)), note)
