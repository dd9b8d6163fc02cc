"""A job that goes in steps, each of which edits what the last one left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from unmine.job.prepare import Request
from unmine.methods.min_loss.scatter import Blamed, deal
from unmine.model.arrays import Ints
from unmine.model.edits import Edits, Facts
from unmine.model.lines import Lines
from unmine.model.problem import move_strata


@dataclass(frozen=True, eq=False)
class Stage:
    """The original, and the edits so far."""

    original: Lines
    asked: Request
    random: np.random.Generator
    edits: Edits = field(default_factory=Edits)

    @property
    def is_edited(self) -> bool:
        return bool(len(self.edits.touched_rows) or len(self.edits.withheld) or len(self.edits.new_rows))

    @cached_property
    def lines(self) -> Lines:
        return self.original.edited(self.edits) if self.is_edited else self.original

    @cached_property
    def request(self) -> Request:
        """The request for a further step, which starts from the edited baskets."""
        kinds = self.asked.basket_kinds
        return replace(
            self.asked, basket_kinds=kinds if kinds is None else kinds[self.edits.origins(self.original.baskets)]
        )

    def dealt(self, cells: Ints, within: Sequence[str], blamed: Iterable[Blamed] = ()) -> "Stage":
        """The stage once these cells have gone to random baskets of their groups."""
        strata = move_strata(self.lines, self.request.basket_kinds, within)
        return self.then(deal(self.lines, cells, strata, self.random, blamed))

    def then(self, step: Edits) -> "Stage":
        """The stage after further edits, which refer to its own `lines`."""
        if not self.is_edited:
            return replace(self, edits=step)
        both = self.edits.then(step, self.original.baskets)
        return replace(self, edits=both.with_facts(Facts(notes=self.edits.facts.notes)))
