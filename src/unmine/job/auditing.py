"""Putting an audit together, for a release that was just made or one that was handed in."""

from collections.abc import Sequence

import numpy as np

from unmine.audit.audit import Audit
from unmine.audit.changes import Changes, changes_between, changes_from_edits
from unmine.audit.effects import side_effects
from unmine.audit.secrets import check_secrets
from unmine.job.prepare import Request, knowledge_for
from unmine.job.solve import Solution
from unmine.model.arrays import pair_keys
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.runtime import progress


def audit_solution(solution: Solution) -> Audit:
    progress.report("Auditing")
    problem, release = solution.problem, solution.release
    return Audit(
        check_secrets(release, problem.secrets, problem.thresholds, problem.baskets, solution.groups),
        problem.thresholds,
        release,
        problem.baskets,
        side_effects(problem.knowledge, release, problem.secrets, problem.thresholds),
        changes_from_edits(problem.baskets, release, solution.edits),
        solution.groups,
    )


def audit_release(release: Baskets, original: Baskets | None, request: Request) -> Audit:
    """Both have the same item ids. The request's groups are the release's."""
    secrets, thresholds = request.secrets, request.thresholds
    statuses = check_secrets(release, secrets, thresholds, original, request.groups)
    if original is None:
        return Audit(statuses, thresholds, release, groups=request.groups)
    knowledge = knowledge_for(original, request)
    progress.report("Auditing")
    effects = side_effects(knowledge, release, secrets, thresholds)
    return Audit(statuses, thresholds, release, original, effects, changes_between(original, release), request.groups)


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
    return changes_from_edits(original, release, edits)
