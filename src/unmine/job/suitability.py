"""Whether a method can take a problem and its parameters, and if not, what to use instead."""

from collections.abc import Collection

from unmine.errors import InputError, option_name
from unmine.methods.method import Kind, Method
from unmine.methods.registry import all_methods
from unmine.model.problem import Problem

_KINDS: dict[str, Kind] = {
    "itemset": "itemsets",
    "link": "itemsets",
    "rule": "rules",
    "path": "paths",
    "path rule": "path rules",
}


def unsuitable(method: Method, problem: Problem) -> str | None:
    """Why the method cannot take this problem, if it cannot."""
    kinds = {_KINDS[secret.kind] for secret in problem.secrets}
    if missing := kinds - set(method.hides):
        able = [other.name for other in all_methods() if kinds <= set(other.hides)]
        return f"{method.name} cannot hide {missing.pop()}. Use --method {' or '.join(able[:3])}."
    if not method.plans_views and (problem.erasure or problem.erases_paths or problem.allow_move):
        return f"{method.name} cannot take links, --margin auto or --allow-move. Use --method min-loss."
    if not method.plans_views and problem.sent:
        return f"{method.name} would edit baskets that were sent. With --sent, use --method min-loss."
    if method.needs_share and any(target.support.share is None for target in problem.targets):
        return (
            f"{method.name} dilutes the secrets and leaves their counts, so it cannot hide them from --min-count. "
            "Use --support, or --method min-loss."
        )
    if problem.thresholds.max_gap is not None and problem.knowledge.paths and not method.takes_constraints:
        return f"{method.name} cannot honour --max-gap. Use --method min-loss."
    if method.needs_single_steps and problem.sequences.shares_steps:
        return f"{method.name} takes only one item a step. Use --method min-loss or hh."
    regrouped = any(view.within or view.basket for view in problem.counts)
    if not method.takes_constraints and (problem.keep or problem.locked or regrouped):
        return f"{method.name} cannot honour --keep, --within or --also-basket. Use --method min-loss."
    return None


def require_suitable(method: Method, problem: Problem, parameters: Collection[str] = ()) -> None:
    if reason := unsuitable(method, problem):
        raise InputError(reason, "method")
    for name in {*parameters} - method.parameters().keys():
        if name == "as_published":
            fault = f"{method.name} has no paper that it could follow to the letter."
            raise InputError(f"{fault} Leave out --as-published, or use a method such as inline or fhsar.", name)
        takes = ", ".join(option_name(known) for known in method.parameters()) or "none"
        raise InputError(f"{method.name} has no parameter {option_name(name)}. It takes: {takes}.", name)
