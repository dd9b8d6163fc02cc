"""Sampling, crossover and mutation. Cheng and Pan (2014) give none, so these are unmine's own.

Each keeps every segment a set of distinct candidate rows.
"""

from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from pymoo.core.crossover import Crossover
from pymoo.core.mutation import Mutation
from pymoo.core.sampling import Sampling

from unmine.methods.published.additive.fitness import Scorer
from unmine.methods.published.additive.genome import Genome
from unmine.methods.published.additive.tracked_patterns import LOST
from unmine.model.arrays import Bytes, Floats, Ints, Mask, Sets
from unmine.patterns.counting import holders
from unmine.runtime.kernels import kernel

Random = np.random.Generator
_MOST_AIMS = 6
"""The most damaged patterns that one mutation aims at."""
_DRAWN_AIMS = 8 * _MOST_AIMS
"""The damaged patterns that are drawn to find those, since many hold no item that the segment adds."""
_SHARE_RANGE = (-1, 2)
"""The share of a segment to trade is drawn from this and clipped: none, a part and all are equally likely."""


def _draw(rows: Ints, size: int, reach: float, random: Random) -> Ints:
    """Distinct rows from the head of `rows`: the very first if `reach` is 0, and from all of them if it is 1."""
    head = round(size * (len(rows) / size) ** reach)
    drawn: Ints = rows[random.choice(head, size, replace=False)]
    return drawn


class HeadSampling(Sampling):  # type: ignore[misc]
    """Chromosomes that range from 1a's choice of rows to a uniformly random one, or are all `uniform`."""

    def __init__(self, genome: Genome, uniform: bool = False) -> None:
        super().__init__()
        self.genome, self.uniform = genome, uniform

    def _do(self, problem: object, n_samples: int, *_: Any, random_state: Random, **__: Any) -> Ints:
        segments = list(zip(self.genome.candidates, np.diff(self.genome.bounds).tolist(), strict=True))
        return np.array(
            [
                np.concatenate([_draw(rows, size, reach, random_state) for rows, size in segments])
                for reach in np.linspace(int(self.uniform), 1, n_samples)
            ]
        )


class SegmentCrossover(Crossover):  # type: ignore[misc]
    """In each segment the parents trade none, a random part or all of the rows that they do not share."""

    def __init__(self, genome: Genome, probability: float) -> None:
        super().__init__(n_parents=2, n_offsprings=2, prob=probability)
        self.genome = genome

    def _do(self, problem: object, parents: Ints, *_: Any, random_state: Random, **__: Any) -> Ints:
        children = np.array(parents, np.int32, order="C")
        shares = random_state.uniform(*_SHARE_RANGE, (children.shape[1], len(self.genome.targets))).clip(0, 1)
        marks = np.zeros(len(self.genome.release.baskets), np.int8)
        _trade(children[0], children[1], self.genome.bounds, shares, marks)
        return children


@kernel
def _trade(mothers: Ints, fathers: Ints, bounds: Ints, shares: Floats, marks: Ints) -> None:
    for pair in range(len(mothers)):
        for segment in range(len(bounds) - 1):
            start, end = bounds[segment], bounds[segment + 1]
            ours, theirs = mothers[pair, start:end], fathers[pair, start:end]
            for gene in range(len(ours)):
                marks[ours[gene]] += 1
                marks[theirs[gene]] += 1
            other = 0
            for gene in range(int(shares[pair, segment] * len(ours))):
                if marks[ours[gene]] == 1:
                    while marks[theirs[other]] == 2:
                        other += 1
                    ours[gene], theirs[other] = theirs[other], ours[gene]
                    other += 1
            for gene in range(len(ours)):
                marks[ours[gene]] = marks[theirs[gene]] = 0


class BlindMutation(Mutation):  # type: ignore[misc]
    """Replaces a random row of a segment with a random candidate that it lacks."""

    def __init__(self, scorer: Scorer, probability: float) -> None:
        super().__init__()
        self.genome, self.probability = scorer.genome, probability

    def _do(self, problem: object, population: Ints, *_: Any, random_state: Random, **__: Any) -> Ints:
        mutants = population.copy()
        chosen = random_state.random((len(mutants), len(self.genome.targets))) < self.probability
        for member, segment in np.argwhere(chosen).tolist():
            genes, candidates = self.genome.segments(mutants[member])[segment], self.genome.candidates[segment]
            if len(unused := candidates[~np.isin(candidates, genes)]):
                genes[random_state.integers(len(genes))] = random_state.choice(unused)
        return mutants


class AimedMutation(Mutation):  # type: ignore[misc]
    """Swaps some of a segment's rows for those that best mend a few patterns that the last generation damaged.

    A segment has up to thousands of rows, so blind swaps seldom change any objective.
    """

    def __init__(self, scorer: Scorer, probability: float) -> None:
        super().__init__()
        self.scorer, self.genome, self.probability = scorer, scorer.genome, probability
        self._column = cache(self._pack_column)

    def _do(self, problem: object, population: Ints, *_: Any, random_state: Random, **__: Any) -> Ints:
        mutants = population.copy()
        chosen = random_state.random((len(mutants), len(self.genome.targets))) < self.probability
        for member, segment in np.argwhere(chosen).tolist():
            genes = self.genome.segments(mutants[member])[segment]
            self._swap(genes, self.genome.candidates[segment], self._worth(segment, random_state), random_state)
        return mutants

    def _swap(self, genes: Ints, candidates: Ints, worth: Floats, random: Random) -> None:
        """Replace a random number of the least worthy genes with unused candidates of the highest worth."""
        own = worth[genes]
        worth[genes] = -np.inf
        offered = worth[candidates]
        best = offered.max()
        incoming, outgoing = candidates[offered == best], np.flatnonzero(own <= best)
        if most := min(len(incoming), len(outgoing)):
            size = round(most ** random.random() ** 0.5)
            random.shuffle(outgoing)
            worst = outgoing[np.argsort(own[outgoing], kind="stable")[:size]]
            genes[worst] = _draw(incoming, size, random.random(), random)

    def _worth(self, segment: int, random: Random) -> Floats:
        """For each row, how much good its completion would do to a few damaged patterns."""
        patterns, trie = self.scorer.tracker.patterns, self.scorer.tracker.trie
        added = set(self.genome.targets[segment].pattern.antecedent)
        worth = np.zeros(len(self.genome.release.baskets))
        for aim in self._aims(added, random):
            sign = 1 if patterns.objective[aim] == LOST else -1
            confidence = patterns.numerator[aim] / patterns.denominator[aim]
            for node, weight in ((patterns.whole[aim], sign), (patterns.antecedent[aim], -sign * confidence)):
                _credit(worth, self._gains(trie.items_of(node), added), float(weight))
        return worth

    def _aims(self, added: set[int], random: Random) -> list[int]:
        """Damaged patterns that hold an added item. Each objective has the same chance, however many it counts."""
        patterns, trie = self.scorer.tracker.patterns, self.scorer.tracker.trie
        damaged = np.flatnonzero(self.scorer.damage)
        objectives = patterns.objective[damaged]
        clocks = random.exponential(np.bincount(objectives)[objectives])
        drawn = damaged[np.argsort(clocks)[:_DRAWN_AIMS]].tolist()
        aims = (aim for aim in drawn if added & trie.items_of(patterns.whole[aim]))
        return list(islice(aims, int(random.integers(1, _MOST_AIMS, endpoint=True))))

    def _gains(self, itemset: set[int], added: set[int]) -> Mask:
        """Marks the rows that would come to hold the itemset."""
        size = len(self.genome.release.baskets)
        rest, part = np.full((2, (size + 7) >> 3), 255, np.uint8)
        for item in itemset:
            side = part if item in added else rest
            side &= self._column(item)
        return np.unpackbits(rest & ~part, count=size).view(np.bool_)

    def _pack_column(self, item: int) -> Bytes:
        held = np.zeros(len(self.genome.release.baskets), np.bool_)
        held[holders(self.genome.release.baskets, Sets.of([[item]])).indices] = True
        return np.packbits(held)


@kernel
def _credit(worth: Floats, marked: Mask, weight: float) -> None:
    for row in range(len(worth)):
        worth[row] += weight * marked[row]
