"""Hiding the secrets from a recipient who ignores letter case and spacing, or reads codes as numbers.

`Tea` and `tea` stay two items, as do `007` and `7`, since real product codes can differ in that alone. But a recipient
may well merge them.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unmine.audit.secrets import Measure, measure
from unmine.errors import CannotHideError, InputError
from unmine.io.grid import cell_text
from unmine.job.solve import Solution, amended
from unmine.model.arrays import Ints, Sets, pair_keys, pairs_of
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem
from unmine.model.thresholds import Thresholds
from unmine.patterns.counting import holders
from unmine.secrets.vocabulary import fold

_WHOLE_NUMBER = re.compile(r"([^=]*=)?(\d+)(?:\.0+)?")
"""Alone, or as the value in a table's `column=value`."""


class Merged(NamedTuple):
    """The baskets with each item of a secret standing for all its spellings."""

    baskets: Baskets
    exposed: list[tuple[int, Pattern, Measure]]
    """Each secret that can be mined so: its position, itself in those items, and its counts."""


@dataclass(frozen=True, eq=False)
class Spellings:
    """The other spellings of the secrets' items."""

    secrets: Sequence[Pattern]
    item_for: Ints
    """For each item, the secret's item that it is a spelling of, or else itself."""
    examples: list[tuple[str, str]]
    """Each other spelling, after the secret's own."""

    @staticmethod
    def of(names: Sequence[str], secrets: Sequence[Pattern]) -> "Spellings | None":
        """None if there are none."""
        firsts = {_loosely(names[item]): item for secret in secrets for item in secret.items}
        item_for = np.array([firsts.get(_loosely(name), item) for item, name in enumerate(names)], np.int32)
        others = np.flatnonzero(item_for != np.arange(len(names))).tolist()
        examples = [(names[item_for[item]], names[item]) for item in others]
        return Spellings(secrets, item_for, examples) if others else None

    @property
    def title(self) -> str:
        """How a recipient would come to merge them."""
        by_case = {_folded(own) == _folded(other) for own, other in self.examples}
        return " and ".join(
            ["letter case ignored"] * (True in by_case) + ["codes read as numbers"] * (False in by_case)
        )

    def merged(self, baskets: Baskets, thresholds: Thresholds) -> Merged:
        view = baskets.with_rows(Sets.from_pairs(baskets.owners, self.item_for[baskets.indices], len(baskets)))
        patterns = {}
        for index, secret in enumerate(self.secrets):
            items, left = self._translated(secret.items), self._translated(secret.antecedent)
            if len(items) == len(secret.items):  # One that tells two spellings apart means nothing here.
                patterns[index] = replace(secret, items=items, antecedent=left)
        measures = zip(patterns.items(), measure(view, list(patterns.values()), thresholds), strict=True)
        return Merged(view, [(*each, measured) for each, measured in measures if measured.minable])

    def _translated(self, items: Sequence[int]) -> tuple[int, ...]:
        return tuple(sorted(set(self.item_for[list(items)].tolist())))


def _folded(name: str) -> str:
    """Full-width letters are a kind of case."""
    return fold(name if name.isascii() else unicodedata.normalize("NFKC", cell_text(name)))


def _loosely(name: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(text := _folded(name))
    return (number[1] or "") + (number[2].lstrip("0") or "0") if number else text


def require_one_spelling(names: Sequence[str], secrets: Sequence[Pattern]) -> None:
    """For baskets that are not in memory, whose spellings cannot be merged and counted here."""
    if spellings := Spellings.of(names, secrets):
        own, other = spellings.examples[0]
        raise InputError(
            f"{own!r} is also spelt {other!r}, so a secret might be mined with {spellings.title}. "
            "Spell it one way, or run the job without Spark.",
            "data",
        )


def require_hidden_in_spellings(solution: Solution, spellings: Spellings) -> None:
    for _, secret, _ in spellings.merged(solution.release, solution.problem.thresholds).exposed[:1]:
        fault = f"{secret.text(solution.release.names)} can be mined with {spellings.title}"
        raise CannotHideError(f"{fault}. Spell each item one way. Nothing was released.")


def hide_in_spellings(solution: Solution, spellings: Spellings) -> Solution:
    """Remove further items until no secret shows, with spellings merged or, since that can revive a rule, apart."""
    problem, edits, random = solution.problem, solution.edits, solution.problem.random()
    apart = replace(spellings, item_for=np.arange(len(spellings.item_for), dtype=np.int32))
    while fewer := _without_one(problem, edits, spellings, random) or _without_one(problem, edits, apart, random):
        edits = fewer
    if edits is solution.edits:
        return solution
    note = f"Some items are spelt in several ways, so the secrets were hidden with {spellings.title} too."
    return amended(solution, edits.with_facts(replace(solution.edits.facts, optimal=False)), note)


def _without_one(problem: Problem, edits: Edits, spellings: Spellings, random: np.random.Generator) -> Edits | None:
    """Edits that hide the first secret that shows. None if none does, or if only new rows hold it."""
    release = edits.apply(problem.baskets)
    view = spellings.merged(release, problem.thresholds)
    if not view.exposed:
        return None
    index, pattern, measured = view.exposed[0]
    origins, rows = edits.origins(problem.baskets), holders(view.baskets, Sets.of([pattern.items]))[0]
    need = problem.targets[index].excess(measured.count, measured.antecedent_count, measured.baskets)
    rows = random.permutation(rows[origins[rows] >= 0])[:need]
    free = [item for item in pattern.consequent if item not in spellings.item_for[list(problem.locked)]]
    victim = max(free or pattern.consequent, key=lambda item: view.baskets.item_counts[item])
    held = release.take(rows)
    gone = pair_keys(origins[rows][held.owners], held.indices)[spellings.item_for[held.indices] == victim]
    added = pair_keys(*edits.added.T)
    removed = np.concatenate([edits.removed, pairs_of(np.setdiff1d(gone, added))])
    return Edits(removed, pairs_of(np.setdiff1d(added, gone)), edits.new_rows, edits.new_places) if len(gone) else None
