"""Hiding the secrets from a recipient who mines every row, or who tells items apart by their labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from unmine.audit.secrets import Measure, SecretStatus, measure
from unmine.errors import CannotHideError, InputError
from unmine.io.dataset import Dataset, View
from unmine.job.solve import Solution, amended
from unmine.job.spellings import Spellings
from unmine.model.arrays import Ints, Sets, among, distinct, pair_keys
from unmine.model.edits import Edits
from unmine.model.pattern import Pattern
from unmine.model.problem import Problem, Target
from unmine.model.thresholds import Thresholds
from unmine.patterns.counting import holders

MAX_SPELLINGS = 10_000


@dataclass(frozen=True)
class _Viewed(SecretStatus):
    views: tuple[str, ...] = ()
    """The other readings in which it can be mined."""

    @property
    def exposed_in(self) -> tuple[str, ...]:
        return (*super().exposed_in, *self.views)


def _spelt(view: View, name: str) -> Sequence[str]:
    return [name] if view.spellings is None else view.spellings.get(name, ())


def _translated(secret: Pattern, names: Sequence[str], view: View) -> Iterator[Pattern]:
    """The secret in each of its spellings. One in which two of its items look the same is another pattern."""
    ids = view.baskets.ids
    choices = [[ids[each] for each in _spelt(view, names[item]) if each in ids] for item in secret.items]
    if math.prod(map(len, choices)) > MAX_SPELLINGS:
        raise InputError(f"The items of {secret.text(names)} have too many labels. Is --label right?", "label")
    for items in product(*choices):
        if len(set(items)) == len(items):
            left = [new for old, new in zip(secret.items, items, strict=True) if old in secret.antecedent]
            yield replace(secret, items=tuple(sorted(items)), antecedent=tuple(sorted(left)))


def _exposed(
    view: View, secrets: Sequence[Pattern], names: Sequence[str], thresholds: Thresholds
) -> list[tuple[int, Pattern, Measure]]:
    found = [(index, each) for index, secret in enumerate(secrets) for each in _translated(secret, names, view)]
    measures = measure(view.baskets, [pattern for _, pattern in found], thresholds) if found else []
    return [(*each, measured) for each, measured in zip(found, measures, strict=True) if measured.minable]


def with_views(
    statuses: Sequence[SecretStatus], source: Dataset, names: Sequence[str], thresholds: Thresholds
) -> tuple[SecretStatus, ...]:
    """The statuses, with the other readings of `source` in which each secret can be mined."""
    titles: dict[int, dict[str, None]] = {}
    secrets = [status.secret for status in statuses]
    for view in source.views(Edits())[1:]:
        for index, _, _ in _exposed(view, secrets, names, thresholds):
            titles.setdefault(index, {})[view.title] = None
    if spellings := Spellings.of(names, secrets):
        for index, _, _ in spellings.merged(source.baskets.renamed(names), thresholds).exposed:
            titles.setdefault(index, {})[spellings.title] = None
    return tuple(
        _Viewed(**vars(status), views=tuple(titles[index])) if index in titles else status
        for index, status in enumerate(statuses)
    )


def hide_in_views(source: Dataset, solution: Solution) -> tuple[Dataset, Solution]:
    """Remove further rows until no reading shows a secret. Each round removes some, so this ends."""
    problem, edits = solution.problem, solution.edits
    random = problem.random()
    titles: dict[str, None] = {}
    while found := _first_exposed(source.views(edits), problem):
        view, exposed = found
        rows = [
            _victims(view, problem, problem.targets[index], pattern, measured, random)
            for index, pattern, measured in exposed
        ]
        source, edits = source.without(np.concatenate(rows), edits)
        titles[view.title] = None
    if not titles:
        return source, solution
    more = len(edits.removed) - len(solution.edits.removed)
    note = f"A secret could still be mined with {'; '.join(filter(None, titles))}, so it was hidden there too."
    facts = replace(edits.facts, optimal=False) if more else edits.facts
    return source, amended(solution, edits.with_facts(facts), note)


def _first_exposed(views: Sequence[View], problem: Problem) -> tuple[View, list[tuple[int, Pattern, Measure]]] | None:
    for view in views:
        if exposed := _exposed(view, problem.secrets, problem.baskets.names, problem.thresholds):
            return view, exposed
    return None


def _victims(
    view: View, problem: Problem, target: Target, pattern: Pattern, measured: Measure, random: np.random.Generator
) -> Ints:
    """Rows whose removal takes the pattern to the secret's depth. Those that the user does not mine go first."""
    need = target.excess(measured.count, measured.antecedent_count, measured.baskets)
    locked = {each for item in problem.locked for each in _spelt(view, problem.baskets.names[item])}
    items = [item for item in pattern.consequent if view.baskets.names[item] not in locked]
    if not items:
        raise CannotHideError(f"{pattern.text(view.baskets.names)} can be mined with {view.title}, and must be kept.")
    items.sort(key=lambda item: -view.baskets.item_counts[item])
    baskets = random.permutation(holders(view.baskets, Sets.of([pattern.items]))[0])
    cells = pair_keys(baskets[:, None], np.array(items))
    costly = among(cells.ravel(), distinct(view.cells[view.mined])).reshape(cells.shape)
    chosen = np.argsort(costly.min(axis=1), kind="stable")[: max(need, 1)]
    return view.rows[among(view.cells, np.sort(cells[chosen, costly[chosen].argmin(axis=1)]))]
