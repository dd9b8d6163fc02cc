"""The hard constraints of a job: secrets to hide, and patterns to keep."""

from dataclasses import dataclass
from fractions import Fraction

from unmine.model.arrays import Sets
from unmine.model.pattern import Pattern
from unmine.model.problem import ALL_BASKETS, Problem


@dataclass(frozen=True)
class Duty:
    """A pattern that must, or must not, reach a count and a confidence."""

    pattern: Pattern
    count: int
    confidence: Fraction
    keep: bool = False
    group: int = ALL_BASKETS

    def is_met(self, count: int, antecedent_count: int) -> bool:
        return (count >= self.count and count >= self.confidence * antecedent_count) == self.keep


def duties_of(problem: Problem) -> tuple[Duty, ...]:
    hide = (Duty(t.pattern, t.limit + 1, t.confidence or Fraction(0), group=t.group) for t in problem.targets)
    confidence = problem.thresholds.confidence or Fraction(0)
    keep = (
        Duty(p, (p.support or problem.thresholds.support).count_for(problem.size), confidence * p.is_rule, keep=True)
        for p in problem.keep
    )
    return (*hide, *keep)


def duty_sets(duties: tuple[Duty, ...]) -> Sets:
    """The two counters of each duty. An itemset's second is the empty set, which nothing moves."""
    return Sets.of(side for duty in duties for side in (duty.pattern.items, duty.pattern.antecedent))
