"""Putting an audit together, for a release that was just made or one that was handed in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmine.audit.changes import Changes, changes_between, changes_from_edits
from unmine.audit.effects import side_effects
from unmine.audit.findings import Findings
from unmine.audit.money import money_of_edits
from unmine.audit.paths import Ordered, net_step_changes, step_changes, with_chance, with_path_effects
from unmine.audit.unknowns import greatest_counts
from unmine.audit.verdict import SecretStatus, Tally, check_secrets
from unmine.job.prepare import Request, check_groups, knowledge_for, plain_statuses, tally, with_paths_to_keep
from unmine.job.solution import Solution, require_erased, require_hidden
from unmine.model.arrays import pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines, LineSource
from unmine.model.policy import Policy
from unmine.model.problem import Problem
from unmine.model.views import PLAIN, Views
from unmine.patterns.link_counts import count_links
from unmine.patterns.sequences.instances import path_instances
from unmine.patterns.sequences.knowledge import path_view, sequences_in
from unmine.patterns.survey import frequent_instances
from unmine.patterns.view_counts import judged, measure, sum_views
from unmine.report import advice
from unmine.report.notebook import notebook_html
from unmine.runtime import progress


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Findings):
    """The verdict on a release, and what it cost. Figures that need the original are None without it.

    Attributes
    ----------
    hidden, exposed
        Whether no secret can be mined in any view, and the number that can. An audit is true only if it is `hidden`.
    secrets
        For each: `pattern`, `hidden`, and its measures `before` and `after`.
    lost, ghost, side_effects, unavoidable
        Numbers of patterns. `effects` has the patterns themselves.
    items_removed, items_added, items_moved, rows_changed, rows_added, metrics
        The edits and the literature's ratios, as docs/metrics.md defines them.
    value_removed, value_moved, money
        Given a `value`, what the edits cost. `money` has its `total`, and the items that `paid_most`.
    views
        The ways of reading the data in which the secrets were checked.
    exposure, warnings, actions
        What the release still gives away, and for each warning the change that mends it.

    Examples
    --------
    >>> import unmine
    >>> audit = unmine.verify([["tea", "jam"], ["tea", "jam"], ["oil"]], ["tea, jam"], min_count=2)
    >>> audit.hidden, audit.secrets[0].after.count
    (False, 2)
    """

    @property
    def actions(self) -> list[advice.Action]:
        """For each warning, the change to the job that mends it."""
        return advice.actions(self)

    @property
    def warnings(self) -> list[str]:
        """The exposure that a steward should act on, in words."""
        return [each.warning for each in self.actions]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return super().to_dict() | {"warnings": self.warnings, "actions": [each.to_dict() for each in self.actions]}

    def _repr_html_(self) -> str:
        return notebook_html(self)


def audit_solution(solution: Solution, source: LineSource, erases: bool = False) -> Audit:
    """`source` has the original's lines. If the method saw only an excerpt of them, the whole release is counted."""
    progress.report("Auditing")
    problem, release, counted = solution.problem, solution.lines.baskets, solution.tally
    if problem.is_excerpt:
        edited = source.edited(solution.edits)
        release, counted = edited.baskets, recount(edited, problem)
        require_hidden(check_secrets(release.names, counted))
        require_erased(problem, counted.links)
    changes = changes_from_edits(problem.population, release, solution.edits)
    if problem.lines.origins is not None:
        changes = replace(changes, changed_rows=np.sort(problem.lines.origins[changes.changed_rows]))
    greatest = {}
    if len(solution.edits.unknown):
        greatest = greatest_counts(problem.baskets, solution.edits, problem.attributes, problem.secrets)
    audit = Audit(
        check_secrets(release.names, counted, Tally(problem.counts, problem.links), erases),
        problem.thresholds,
        release,
        counted,
        problem.population,
        side_effects(problem.knowledge, release, problem.thresholds),
        changes,
        money=money_of_edits(problem.lines, solution.edits),
        greatest_counts=greatest,
    )
    if problem.lines.times is None:
        return audit
    audit = replace(audit, changes=step_changes(changes, problem.sequences, solution.edits))
    return _with_paths(audit, solution.lines, problem.lines, erases) if problem.knowledge.paths else audit


def _with_paths(
    audit: Audit, after: LineSource, before: LineSource | None, erases: bool = False, policies: Sequence[Policy] = ()
) -> Audit:
    """The instances of the `policies` are secrets too, and no side effects."""
    secrets, names = [each.secret for each in audit.secrets], audit.release.names
    assert isinstance(after, Lines) and isinstance(before, Lines | None)
    view = path_view(before or after, audit.tally.counts)
    ordered = Ordered(sequences_in(after, view, names), sequences_in(before, view, names) if before else None)
    if ordered.original is not None:
        paths = (each for each in policies if each.order)
        secrets += [one for each in paths for one in path_instances(ordered.original, each, audit.thresholds)]
    return replace(
        audit,
        secrets=tuple(with_chance(each, ordered, audit.thresholds, erases) for each in audit.secrets),
        effects=audit.effects and with_path_effects(audit.effects, ordered.release, secrets, audit.thresholds),
        ordered=ordered,
    )


def recount(release: LineSource, problem: Problem) -> Tally:
    """The problem's secrets, in each of its views whose columns the release has."""

    def possible(views: Views) -> Views:
        return {view: each for view, each in views.items() if {view.basket, view.within} <= {None, *release.columns}}

    views, query = possible(problem.views), problem.links[PLAIN].query
    counts = judged(views, sum_views(release, views), problem.secrets, problem.thresholds)
    return Tally(counts, count_links(release, query._replace(views=possible(query.views))))


def audit_release(after: LineSource, before: LineSource | None, request: Request, names: Sequence[str]) -> Audit:
    """The items of the request's secrets are positions in `names`, which has all those of both files."""
    counted, release = tally(after, request, names), after.baskets.renamed(names)
    check_groups(counted.counts, request.is_feed)
    if before is None:
        audit = Audit(check_secrets(names, counted), request.thresholds, release, counted)
        return _with_paths(audit, after, None) if request.has_paths else audit
    original, statuses = before.baskets.renamed(names), check_secrets(names, counted, tally(before, request, names))
    judged_rules = (*statuses, *_rule_instances(after, before, request, names))
    erased = {each.secret for each in judged_rules if each.link_before and each.link_before.shows and not each.shows}
    knowledge = with_paths_to_keep(
        knowledge_for(original, request, erased=erased), before, request, counted.counts, names
    )
    progress.report("Auditing")
    effects = side_effects(knowledge, release, request.thresholds)
    if isinstance(after, Lines) and isinstance(before, Lines) and after.times is not None and before.times is not None:
        changes = net_step_changes(before.sequences.renamed(names), after.sequences.renamed(names))
    else:
        changes = changes_between(original, release)
    audit = Audit(statuses, request.thresholds, release, counted, original, effects, changes)
    return _with_paths(audit, after, before, policies=request.policies) if request.has_paths else audit


def _rule_instances(
    after: LineSource, before: LineSource, request: Request, names: Sequence[str]
) -> tuple[SecretStatus, ...]:
    """The rules of the policies that could be mined from the original, as the user reads it. `hide` erases those."""
    policies = [each for each in request.policies if each.is_rule and not each.order]
    if not policies:
        return ()
    original, thresholds = before.baskets.renamed(names), request.thresholds
    rules = list(dict.fromkeys(rule for each in policies for rule in frequent_instances(original, each, thresholds)))
    minable = [rule for rule, each in zip(rules, measure(original, rules, thresholds), strict=True) if each.minable]
    return plain_statuses(minable, request, names, after, before) if minable else ()


def changes_by_key(original: Baskets, release: Baskets, before: Sequence[str], after: Sequence[str]) -> Changes | None:
    """The exact changes, pairing the baskets that have the same key. None if keys repeat."""
    rows = {key: row for row, key in enumerate(before)}
    if len(rows) < len(before) or len(set(after)) < len(after):
        return None
    origins = np.array([rows.get(key, -1) for key in after])
    paired, fresh = np.flatnonzero(origins >= 0), np.flatnonzero(origins < 0)
    part = release.take(paired)
    new = np.sort(pair_keys(origins[paired][part.owners], part.indices))
    inside = Edits.between(pair_keys(original.owners, original.indices), new)
    edits = Edits(inside.removed, inside.added, release.take(fresh), np.zeros_like(fresh))
    return changes_from_edits(original, release, edits, inferred=True)
