"""Edits with what they make of a problem, and the checks that any edits must pass before they are released."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from unmine.audit.verdict import SecretStatus, Tally, check_secrets
from unmine.errors import CannotHideError
from unmine.job.path_keep import check_kept_paths
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.links import Links
from unmine.model.measures import ViewCounts
from unmine.model.pattern import unordered
from unmine.model.problem import Problem
from unmine.model.views import PLAIN, View
from unmine.patterns.link_counts import count_links, shifted_links
from unmine.patterns.view_counts import judged, measure, sum_views


@dataclass(frozen=True, eq=False)
class Solution:
    """Edits, and what they make of a problem's lines."""

    problem: Problem
    """As last solved: its depths may have been cut short, and its thresholds lowered."""
    edits: Edits
    notes: tuple[str, ...] = ()

    @cached_property
    def lines(self) -> Lines:
        return self.problem.lines.edited(self.edits)

    @cached_property
    def counts(self) -> dict[View, ViewCounts]:
        """The secrets in each view of the whole release."""
        problem, views = self.problem, self.problem.views
        sums = sum_views(self.lines, views)
        if problem.is_excerpt:
            before = sum_views(problem.lines, views)
            sums = {view: problem.counts[view].sums + -before[view] + sums[view] for view in views}
        return judged(views, sums, problem.secrets, problem.thresholds)

    @cached_property
    def links(self) -> Links:
        problem = self.problem
        after = count_links(self.lines, query := problem.links[PLAIN].query)
        return shifted_links(problem.links, count_links(problem.lines, query), after) if problem.is_excerpt else after

    @property
    def tally(self) -> Tally:
        return Tally(self.counts, self.links)

    @property
    def size(self) -> int:
        """The release's baskets."""
        return self.counts[PLAIN].whole

    def noting(self, *notes: str) -> "Solution":
        """The solution with more notes. What has been counted is kept."""
        noted = replace(self, notes=(*self.notes, *notes))
        vars(noted).update({name: vars(self)[name] for name in ("lines", "counts", "links") if name in vars(self)})
        return noted


def amended(solution: Solution, edits: Edits, *notes: str) -> Solution:
    """The solution with other edits, checked again."""
    changed = Solution(solution.problem, settled_edits(solution.problem, edits), (*solution.notes, *notes))
    check_kept(changed)
    require_erased(changed.problem, changed.links)
    require_hidden(check_secrets(changed.lines.names, changed.tally))
    return changed


def settled_edits(problem: Problem, edits: Edits) -> Edits:
    """In ordered data, the edits with their removed items and their cut events made to agree."""
    return edits if problem.lines.times is None else edits.settled(problem.sequences)


def require_hidden(statuses: Iterable[SecretStatus]) -> None:
    """Stop if a secret can be mined in any view, unless it is accepted as known."""
    for status in statuses:
        if not status.passes:
            where = "" if status.plainly_exposed else f" ({status.exposed_in[0]})"
            raise CannotHideError(f"{status.pattern} can be mined from the edited data{where}. Nothing was released.")


def require_erased(problem: Problem, links: Links) -> None:
    """Stop if a link that was to be erased shows in any view.

    If the sent baskets alone show it, that stops only a secret which is itself a link, and is not accepted as known.
    """
    for view, counts in links.items() if problem.erasure else ():
        for place, group in counts.showing():
            secret, where = problem.secrets[place], f" ({text})" if (text := view.describe(group)) else ""
            fault = f"The link in {secret.text(problem.baskets.names)} still shows{where}."
            if problem.sent and problem.sent.excuses(counts, place, group):
                if secret.is_link and not secret.is_known:
                    raise CannotHideError(
                        f"{fault} Only sent baskets hold it, and beside the new ones they are far over chance. To go "
                        "on, name the secret with --allow-known. Nothing was released."
                    )
            elif problem.erasure and place in problem.erasure.splits:
                other = " or another --seed" if secret.is_link else " or, for less protection, --margin 10%"
                raise CannotHideError(f"{fault} Try --effort thorough{other}. Nothing was released.")


def check_kept(solution: Solution) -> None:
    """Stop if a pattern that must be kept is no longer minable."""
    problem = solution.problem
    if not problem.keep:
        return
    check_kept_paths(problem, solution.lines)
    keep = unordered(problem.keep)
    counted = (problem.population, problem.baskets, solution.lines.baskets)
    measures = (measure(each, keep, problem.thresholds) for each in counted)
    for pattern, whole, old, new in zip(keep, *measures, strict=True):
        count = whole.count - old.count + new.count
        left = whole.antecedent_count - old.antecedent_count + new.antecedent_count
        if not replace(whole, count=count, antecedent_count=left, baskets=solution.size).minable:
            raise CannotHideError(f"Hiding would lose {pattern.text(problem.baskets.names)}, which must be kept.")
