"""EMO-AddItem (Cheng and Pan, 2014): NSGA-II chooses the baskets that gain each rule's left side."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.problem import Problem as Search
from pymoo.core.termination import NoTermination
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from unmine.errors import InputError
from unmine.methods.published.additive.fitness import Scorer
from unmine.methods.published.additive.genome import Genome
from unmine.methods.published.additive.operators import AimedMutation, BlindMutation, HeadSampling, SegmentCrossover
from unmine.methods.published.additive.partial_release import PartialRelease, in_rounds
from unmine.model.arrays import Ints
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.model.thresholds import whole_number
from unmine.runtime import progress

MAX_POPULATION = 2_000
"""Sorting into fronts takes the square of the population."""
_MINE_EVERY = 10
"""Generations between two searches for new ghosts, each of which mines the best member's release in full."""

Config.warnings["not_compiled"] = False  # pymoo would print it on standard output.


@dataclass(frozen=True)
class _Settings:
    population: int
    generations: int
    crossover: float
    mutation: float
    as_published: bool


class _FrontPoint(NamedTuple):
    """A release's three objectives, and its added items."""

    exposed: int
    lost: int
    ghost: int
    edits: int

    @property
    def preference(self) -> tuple[int, ...]:
        """The key by which one point of the Pareto front is chosen: the least wins."""
        return self.exposed, self.lost + self.ghost, self.edits, self.ghost


def emo_add_item(
    problem: Problem,
    *,
    population: int = 40,
    generations: int = 100,
    crossover: float = 0.95,
    mutation: float = 0.1,
    as_published: bool = False,
) -> Edits:
    """Hide rules by adding their left sides to the baskets that a genetic search (NSGA-II) chooses.

    Cheng and Pan (2014), "Use EMO to protect sensitive knowledge in association rule mining by adding items". The
    objectives are the exposed secrets, the lost patterns and the ghosts. Of their Pareto front, this returns the point
    with the fewest exposed secrets, then side effects, then edits. `details["front"]` lists the front, that point
    first.

    Parameters
    ----------
    problem
        The baskets, and the rules to hide in them.
    population
        The chromosomes in each generation, from 2 to `MAX_POPULATION`.
    generations
        How many generations to breed.
    crossover
        The probability that two parents are crossed.
    mutation
        The probability that a segment, which is the rows chosen for one rule, mutates.
    as_published
        Start at random, mutate blindly, mine each front for ghosts, round the rows to edit up, and run one round.
    """
    settings = _Settings(
        _population(population),
        whole_number(generations, "generations"),
        _probability(crossover, "crossover"),
        _probability(mutation, "mutation"),
        as_published,
    )
    random, fronts = problem.random().spawn(1)[0], []

    def search(release: PartialRelease) -> PartialRelease:
        scorer = Scorer(Genome.of(release))
        front = _exact_front(scorer, _evolve(scorer, settings, random))
        fronts.append(sorted(front, key=lambda point: point.preference))
        return scorer.genome.decode(front[fronts[-1][0]])

    edits = in_rounds(problem, search, as_published)
    points = fronts[-1] if fronts else [_FrontPoint(0, 0, 0, 0)]
    return edits.with_facts(Facts(details={"front": [point._asdict() for point in points], "rounds": len(fronts)}))


def _population(value: object) -> int:
    if (size := whole_number(value, "population", least=2)) > MAX_POPULATION:
        raise InputError(f"--population can be at most {MAX_POPULATION:,}, not {size}.", "population")
    return size


def _probability(value: object, field: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"--{field} must be a probability from 0 to 1, such as 0.5, not {value}.", field)
    return float(value)


class _Objectives(Search):  # type: ignore[misc]
    def __init__(self, scorer: Scorer) -> None:
        super().__init__(n_var=int(scorer.genome.bounds[-1]), n_obj=3, vtype=int)
        self.scorer = scorer

    def _evaluate(self, population: Ints, out: dict[str, Any], *_: Any, **__: Any) -> None:
        out["F"] = self.scorer.score(population).astype(float)


def _evolve(scorer: Scorer, settings: _Settings, random: np.random.Generator) -> Ints:
    """Run NSGA-II. Returns the last generation, and the earlier best members whose releases were mined."""
    algorithm = NSGA2(
        pop_size=settings.population,
        sampling=HeadSampling(scorer.genome, uniform=settings.as_published),
        crossover=SegmentCrossover(scorer.genome, settings.crossover),
        mutation=(BlindMutation if settings.as_published else AimedMutation)(scorer, settings.mutation),
        eliminate_duplicates=False,
    )
    algorithm.setup(_Objectives(scorer), termination=NoTermination(), seed=int(random.integers(2**63)))
    leaders = []
    for generation in range(settings.generations):
        progress.report("Hiding", generation / settings.generations)
        algorithm.next()
        if settings.as_published:
            _mine_front(scorer, algorithm, everyone=not generation)
        elif generation % _MINE_EVERY == 0:
            members, scores = algorithm.pop.get("X", "F")
            leaders.append(members[np.lexsort((scores[:, 1:].sum(axis=1), scores[:, 0]))[0]].copy())
            # The first generation runs from 1a's rows to random ones, which raise quite different ghosts.
            shown = [leaders[-1], *([] if generation else algorithm.off.get("X")[[0, -1]])]
            if sum(map(scorer.track_ghosts, shown)):
                algorithm.pop.set("F", scorer.score(members).astype(float))
    return np.vstack([algorithm.pop.get("X"), *leaders])


def _mine_front(scorer: Scorer, algorithm: NSGA2, everyone: bool) -> None:
    """Mine a release for each undominated score, or `everyone`'s. Mining all of each generation would take minutes."""
    members, scores = algorithm.pop.get("X", "F")
    front = NonDominatedSorting().do(scores, only_non_dominated_front=True)
    mined = members if everyone else members[front[np.unique(scores[front], axis=0, return_index=True)[1]]]
    if sum(map(scorer.track_ghosts, mined)):
        algorithm.pop.set("F", scorer.score(members).astype(float))


def _exact_front(scorer: Scorer, members: Ints) -> dict[_FrontPoint, Ints]:
    """A chromosome for each undominated score: the one with the fewest edits.

    Mining can only add ghosts to a score, so once it finds nothing new on the front, that is the true front.
    """
    edits: dict[int, int] = {}
    while True:
        scores = scorer.score(members)
        undominated = NonDominatedSorting().do(scores.astype(float), only_non_dominated_front=True).tolist()
        for member in set(undominated) - edits.keys():
            edits[member] = len(scorer.genome.decode(members[member]).edits.added)
        fewest_last = sorted(undominated, key=lambda member: (edits[member], member), reverse=True)
        front = {tuple(scores[member].tolist()): member for member in fewest_last}
        if not any(scorer.track_ghosts(members[member]) for member in front.values()):
            return {_FrontPoint._make((*score, edits[member])): members[member] for score, member in front.items()}
