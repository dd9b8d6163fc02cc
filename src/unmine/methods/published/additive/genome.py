"""What a chromosome means: one segment of distinct rows for each rule that is still to hide."""

from dataclasses import dataclass

import numpy as np

from unmine.methods.published.additive.partial_release import PartialRelease, shortfall
from unmine.model.arrays import Ints, Sets, offsets
from unmine.model.constraints import Target


@dataclass(frozen=True, eq=False)
class Genome:
    """Segment `i` is `genes[bounds[i]:bounds[i + 1]]`: the rows that gain the left side of `targets[i]`."""

    release: PartialRelease
    targets: list[Target]
    candidates: list[Ints]
    """For each segment, the rows that it may hold, in the order in which 1a would take them."""
    bounds: Ints

    @staticmethod
    def of(release: PartialRelease) -> "Genome":
        targets = release.unmet
        candidates = [release.candidates(target).astype(np.int32) for target in targets]
        wanted = (shortfall(target, round_up=release.as_published) for target in targets)
        return Genome(release, targets, candidates, offsets(list(map(min, wanted, map(len, candidates)))))

    @property
    def antecedents(self) -> Sets:
        return Sets.of(target.pattern.antecedent for target in self.targets)

    def segments(self, genes: Ints) -> list[Ints]:
        """Views of one chromosome."""
        return np.split(genes, self.bounds[1:-1])

    def decode(self, genes: Ints) -> PartialRelease:
        return self.release.completed(self.targets, self.segments(genes))
