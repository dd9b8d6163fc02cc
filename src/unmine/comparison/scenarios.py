"""The secrets of each run: one given set, a file of several, or a random draw."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmine.comparison.rows import GIVEN
from unmine.comparison.sweeps import whole
from unmine.errors import InputError
from unmine.io.containers.file_kind import existing_file
from unmine.io.containers.text import TextFile
from unmine.io.dataset import Dataset
from unmine.model.arrays import Ints
from unmine.model.path_tree import PathKnowledge
from unmine.model.pattern import Pattern, make_pattern
from unmine.model.thresholds import Thresholds, whole_number
from unmine.patterns.knowledge import Mined
from unmine.secrets.load import MAX_SECRETS, PatternSpec, load_patterns
from unmine.secrets.syntax import is_blank
from unmine.secrets.vocabulary import Vocabulary

ScenarioSpec = str | os.PathLike[str] | Iterable[Any]
"""A file with a scenario a line, or a list of such lines or of lists of secrets."""

MAX_SCENARIOS = 10_000
DEFAULT_SIZE = "2:4"
"""The fewest and the most items in a random secret."""
_SECRET = re.compile(r'(?:(?<![^\s,;>])"(?:[^"]|"")*+"|[^;])+')
"""One secret of a scenario's line: all up to a semicolon that is not inside a quoted item."""


@dataclass(frozen=True)
class Listed:
    """Secrets that the user named."""

    name: str
    patterns: tuple[Pattern, ...]

    def secrets(self, mined: Mined | PathKnowledge, seed: int) -> tuple[Pattern, ...]:
        return self.patterns


@dataclass(frozen=True)
class Drawn:
    """Secrets drawn from what can be mined: rules if they were mined, and otherwise itemsets."""

    count: int
    shortest: int
    longest: int

    @property
    def name(self) -> str:
        sizes = self.shortest if self.shortest == self.longest else f"{self.shortest}-{self.longest}"
        return f"{self.count} of size {sizes}"

    def secrets(self, mined: Mined | PathKnowledge, seed: int) -> tuple[Pattern, ...]:
        if isinstance(mined, PathKnowledge):
            return self._paths(mined, seed)
        tree, rules = mined.itemsets, mined.rules
        lengths = tree.lengths if rules is None else tree.lengths[rules.whole]
        chosen = self._chosen(lengths, "itemsets" if rules is None else "rules", seed).tolist()
        if rules is None:
            return tuple(make_pattern(tree.sets[node].tolist(), None) for node in chosen)
        sides = ((int(rules.consequent[rule]), int(rules.antecedent[rule])) for rule in chosen)
        return tuple(make_pattern(tree.sets[right].tolist(), tree.sets[left].tolist()) for right, left in sides)

    def _paths(self, mined: PathKnowledge, seed: int) -> tuple[Pattern, ...]:
        tree, steps = mined.tree, mined.tree.paths.step_counts
        whole, left = mined.rules or (nodes := np.flatnonzero(steps > 1), np.zeros_like(nodes))
        chosen = self._chosen(tree.lengths[whole], "paths" if mined.rules is None else "path rules", seed)
        paths = zip(tree.paths_of(whole[chosen]).to_steps(), steps[left[chosen]].tolist(), strict=True)
        return tuple(Pattern.of_steps(*each).with_gap(mined.max_gap) for each in paths)

    def _chosen(self, lengths: Ints, kind: str, seed: int) -> Ints:
        pool = np.flatnonzero((lengths >= self.shortest) & (lengths <= self.longest))
        if len(pool) < self.count:
            raise InputError(f"Cannot draw {self.name}: only {len(pool):,} such {kind} can be mined.", "random")
        # Each size is as likely as another: long patterns would otherwise crowd out the short ones.
        weights = 1 / np.bincount(lengths[pool])[lengths[pool]]
        return np.random.default_rng(seed).choice(pool, self.count, replace=False, p=weights / weights.sum())


Scenario = Listed | Drawn


def load_scenarios(
    source: Dataset,
    lowest: Thresholds,
    secrets: PatternSpec | None,
    scenarios: ScenarioSpec | None,
    random: int | None,
    size: str | int | tuple[int, int] | None,
) -> list[Scenario]:
    """The sets of secrets to compare on, from whichever one of `secrets`, `scenarios` and `random` is given.

    `random` is the number of secrets to draw, and `size` their number of items. A secret's own threshold is checked
    against `lowest`, the least thresholds of the sweep.
    """
    if sum(each is not None for each in (secrets, scenarios, random)) != 1:
        raise InputError("Name the secrets in one way: --secrets FILE, --scenarios FILE or --random 10.", "secrets")
    if random is not None:
        return [_drawn(random, DEFAULT_SIZE if size is None else size)]
    if size is not None:
        raise InputError("--size is the size of random secrets: add --random 10.", "size")
    vocabulary = Vocabulary(source.baskets.names, source.aliases)
    if secrets is not None:
        return [Listed(GIVEN, load_patterns(secrets, vocabulary, lowest, len(source)))]
    found: list[Scenario] = []
    for place, entry in _entries(scenarios):
        if len(found) == MAX_SCENARIOS:
            raise InputError(f"{place}: there are more than {MAX_SCENARIOS:,} scenarios.", "scenarios")
        try:
            patterns = load_patterns(_split(entry), vocabulary, lowest, len(source))
        except InputError as error:
            raise InputError(f"{place}: {error}", "scenarios") from None
        found.append(Listed(str(len(found) + 1), patterns))
    if not found:
        raise InputError("There are no scenarios. Give one a line, such as 'a b; c d'.", "scenarios")
    return found


def _split(entry: Any) -> Any:
    return _SECRET.findall(entry) if isinstance(entry, str) else entry


def _entries(spec: Any) -> Iterator[tuple[str, Any]]:
    label = "Scenario"
    if isinstance(spec, str | os.PathLike):
        label, spec = f"{spec}, line", TextFile(existing_file(spec, "scenarios")).lines()
    if not isinstance(spec, Iterable):
        raise InputError(f"Give scenarios as a file or a list, not a {type(spec).__name__}.", "scenarios")
    for number, entry in enumerate(spec, 1):
        if not (isinstance(entry, str) and is_blank(entry)):
            yield f"{label} {number}", entry


def _drawn(count: int, size: str | int | tuple[int, int]) -> Drawn:
    ends = [whole(end) for end in (size if isinstance(size, tuple | list) else str(size).split(":"))]
    if len(ends) not in (1, 2) or not all(isinstance(end, int) for end in ends) or not 0 < ends[0] <= ends[-1]:
        raise InputError(f"--size is a number of items or a range, as in 3 or 2:4, not {size}.", "size")
    if whole_number(count, "random") > MAX_SECRETS:
        raise InputError(f"--random draws at most {MAX_SECRETS:,} secrets.", "random")
    return Drawn(count, ends[0], ends[-1])
