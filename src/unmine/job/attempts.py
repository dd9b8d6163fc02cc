"""Planning again while a secret stands out, and saying what a cheaper protection would cost."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from unmine.errors import CannotHideError
from unmine.job.audit import Audit
from unmine.job.erasure import CAUTIONS, redrawn
from unmine.job.prepare import draw_targets
from unmine.job.solution import Solution
from unmine.model.problem import Problem
from unmine.model.thresholds import USUAL_MARGIN
from unmine.model.views import PLAIN
from unmine.report import wording

_DEAR = 0.1
"""The share of the knowledge from which a job's loss is set beside that of a plain margin."""


class Attempt(NamedTuple):
    solution: Solution
    audit: Audit

    @property
    def standing_out(self) -> list[int]:
        """The positions of the secrets that stand out, among those whose links were to be erased."""
        erasure = self.solution.problem.erasure
        places = (
            place for place in (erasure.splits if erasure else ()) if not self.audit.secrets[place].secret.is_known
        )
        return [place for place in places if self.audit.exposure[place].stands_out]


def best_attempt(problem: Problem, attempt: Callable[[Problem], Attempt]) -> Attempt:
    """Each secret that stands out is drawn again with more caution, and the search goes on from the last edits."""
    best = last = attempt(problem)
    levels: Counter[int] = Counter()
    for _ in CAUTIONS[1:]:
        if not last.standing_out or last.audit.exposure[0].too_small:
            break
        levels.update(last.standing_out)
        # A table's edits also have the values that were swapped in, which the search does not make.
        start = None if problem.links[PLAIN].query.categorical else last.solution.edits
        try:
            last = attempt(replace(redrawn(problem, levels), start=start))
        except CannotHideError:
            break
        best = min(best, last, key=lambda each: len(each.standing_out))
        if problem.sent and best is not last:  # It stands out by the sent baskets, which no caution can change.
            break
    return best


def cheaper_lines(problem: Problem, labels: Mapping[str, str]) -> list[str]:
    """For the itemsets and rules that chance alone makes minable, the link lines that would not thin their items."""
    if problem.erasure is None:
        return []
    plain, lines = problem.links[PLAIN], []
    for target in problem.targets:
        if target.view.is_plain and (link := problem.erasure.splits.get(target.phrase)) is not None:
            by_chance = replace(problem.counts[PLAIN].measure(0, target.phrase), count=round(plain.chance[0, link]))
            if by_chance.minable and not target.is_met(target.count, target.antecedent_count):
                lines.append(plain.query.links[link].text(problem.baskets.names))
    if not lines:
        return []
    fault = f"Chance alone makes {wording.counted(len(lines), 'secret')} minable, so an item had to be thinned"
    advice = f"{fault}. If only the link is secret, this costs far less: {wording.some(lines, most=10)}"
    return [". ".join(filter(None, (advice, wording.with_names(labels, lines))))]


def cheaper_margin(problem: Problem, audit: Audit, attempt: Callable[[Problem], Attempt]) -> list[str]:
    """Where erasing the links was dear: what the usual margin would lose, and what it would give away."""
    if (
        problem.erasure is None
        or audit.metrics["misses_cost"] <= _DEAR
        or any(each.is_link for each in problem.secrets)
    ):
        return []
    targets = (
        each
        for counts in problem.counts.values()
        for each in draw_targets(counts, problem.margin, problem.seed, problem.allow_add)
    )
    with suppress(CannotHideError):
        plain = attempt(replace(problem, erasure=None, targets=tuple(targets))).audit
        if (plain.lost or 0) >= (audit.lost or 0):
            return []
        shown = [status.link for status in plain.secrets if status.shows and status.link]
        strongest = max(shown, key=lambda link: link.times_chance or 0, default=None)
        standing = sum(each.stands_out for each in plain.exposure)
        return [
            f"This loses {audit.metrics['misses_cost']:.0%} of the knowledge. --margin {USUAL_MARGIN} would lose "
            f"{wording.counted(plain.lost or 0, 'pattern')} ({plain.metrics['misses_cost']:.0%}), but "
            f"{len(shown):,} of {wording.counted(len(plain.secrets), 'secret')} would show to anyone who mines lower"
            + (f", at up to {wording.times_chance(strongest)} times chance" if strongest else "")
            + f", and {standing:,} would stand out."
        ]
    return []
