"""Putting an audit together, for a release that was just made or one that was handed in."""

from unmine import progress
from unmine.audit.audit import Audit
from unmine.audit.changes import changes_between, changes_from_edits
from unmine.audit.effects import side_effects
from unmine.audit.secrets import check_secrets
from unmine.job.prepare import Request, knowledge_for
from unmine.job.solve import Solution
from unmine.model.baskets import Baskets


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
