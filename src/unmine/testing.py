"""The contract that every hiding method must keep, as named checks that any test runner can call.

    from unmine.testing import check_method

    check_method(my_method)

Checks are chosen by what the `Method` declares. A bare function is taken to hide itemsets and rules alike.
"""

import contextlib
import io
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, get_args

import numpy as np

from unmine.errors import InputError, UnmineError
from unmine.io.layouts.sequences.lists import SequenceLists
from unmine.job.edit_checks import check_edits
from unmine.job.prepare import Request, prepare
from unmine.job.solve import solve
from unmine.methods.contract import fingerprint
from unmine.methods.method import Kind, Method
from unmine.methods.registry import MethodSpec, find_method
from unmine.methods.runs import Plugin
from unmine.model.baskets import Baskets
from unmine.model.edits import Edits
from unmine.model.lines import Lines
from unmine.model.problem import Problem
from unmine.model.thresholds import Thresholds
from unmine.options import ReadOptions
from unmine.patterns.sequences.counting import measure_paths
from unmine.secrets.load import load_patterns
from unmine.secrets.vocabulary import Vocabulary

__all__ = ["Check", "check_method", "checks_for", "run_check"]

Check = Callable[[Method], None]
_SECRETS: dict[Kind, list[str]] = {
    "itemsets": ["a, b", "b, c, d"],
    "rules": ["a ==> b", "c, d ==> b"],
    "paths": ["a >> b", "b >> c >> d"],
    "path rules": ["a ==>> b", "b >> c ==>> d"],
}


def check_method(method: MethodSpec, **parameters: Any) -> None:
    """Run every check that applies to a method, in this process.

    Parameters
    ----------
    method
        A method's name, `path/to/file.py:function`, a function or a `Method`.
    parameters
        The method's own parameters, for every run.

    Raises
    ------
    AssertionError
        If any check fails. It names each one, with the reason.
    """
    found = find_method(method)
    if found.hides == get_args(Kind) and not found.plans_views:  # A bare function, which declares nothing.
        found = replace(found, hides=("itemsets", "rules"))
    function = found.load()
    # The checks watch the function itself, so it runs in this process.
    local = replace(
        found, function=partial(function.load() if isinstance(function, Plugin) else function, **parameters)
    )
    failures = []
    for check in checks_for(local):
        try:
            run_check(check, local)
        except AssertionError as failure:
            failures.append(str(failure))
    _require(not failures, "\n".join(failures))


def checks_for(method: Method) -> list[Check]:
    """The checks that apply to what the method declares."""
    checks: list[Check] = [
        check_hides_every_secret,
        check_makes_only_declared_edits,
        check_is_deterministic,
        check_honours_depths,
        check_honours_own_thresholds,
        check_leaves_the_problem_alone,
        check_prints_nothing,
        check_copies_no_rare_basket if "replaces every row" in method.edits else check_leaves_hidden_secrets_alone,
        check_spreads_its_edits,
    ]
    if "itemsets" in method.hides and "removes items" in method.edits:
        checks.append(check_allows_for_emptied_baskets)
    if set(method.hides) != set(_SECRETS) or method.needs_share:
        checks.append(check_refuses_what_it_cannot_hide)
    return checks


def run_check(check: Check, method: Method) -> None:
    """Run one check. Whatever goes wrong is an `AssertionError` that names the method and the check."""
    try:
        check(method)
    except Exception as error:
        cause = str(error) if isinstance(error, AssertionError | UnmineError) else repr(error)
        raise AssertionError(f"{method.name} fails {check.__name__}: {cause}") from error


def check_hides_every_secret(method: Method) -> None:
    """It hides overlapping secrets of each kind that it declares, and of both kinds at once."""
    mixed = [["a, b", "c, d ==> b"]] if {"itemsets", "rules"} <= set(method.hides) else []
    for secrets in [*(_SECRETS[kind] for kind in method.hides), *mixed]:
        _require_hidden(method, _problem(_shop(), secrets))


def check_makes_only_declared_edits(method: Method) -> None:
    """It makes only the kinds of edit that it declares. If it can remove items, it adds only with `allow_add`."""
    for problem in _problems(method):
        for allowed in (problem, replace(problem, allow_add=True)):
            check_edits(allowed, method, _edits(method, allowed))


def check_is_deterministic(method: Method) -> None:
    """Two runs give the same release. Two different releases of the same rows would give the edits away."""
    for problem in _problems(method):
        first, second = (
            (each.apply(problem.baskets).digest, fingerprint(each.steps))
            for each in (_edits(method, problem) for _ in range(2))
        )
        _require(first == second, "two runs gave different edits. Draw every choice from problem.random().")


def check_honours_depths(method: Method) -> None:
    """It takes each secret down to its target, which a margin puts under the threshold."""
    for problem in _problems(method):
        deeper = [
            replace(target, depth=4, confidence=target.confidence and target.confidence * Fraction(9, 10))
            for target in problem.targets
        ]
        _require_hidden(method, replace(problem, targets=tuple(deeper)))


def check_honours_own_thresholds(method: Method) -> None:
    """It hides a secret that has a threshold of its own, as in `a, b @ 15%`, from that threshold."""
    for kind in method.hides:
        _require_hidden(method, _problem(_shop(), [f"{_SECRETS[kind][0]} @ 15%"]))


def check_leaves_the_problem_alone(method: Method) -> None:
    """It does not change the `Problem`, which several methods share when they are compared."""
    for problem in _problems(method):
        before = fingerprint(problem)
        _edits(method, problem)
        _require(fingerprint(problem) == before, "it changed the problem that it was given. Work on a copy.")


def check_prints_nothing(method: Method) -> None:
    """It prints nothing, which would spoil the output of `--json`."""
    for problem in _problems(method):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            _edits(method, problem)
        _require(not printed.getvalue(), f"it printed {printed.getvalue()[:80]!r}. Return notes in Facts.")


def check_leaves_hidden_secrets_alone(method: Method) -> None:
    """It makes no edit for a secret that cannot be mined to begin with."""
    for kind in method.hides:
        edits = _edits(method, _problem(_shop(), [_SECRETS[kind][0].replace("b", "h")]))
        _require(not len(_places(edits)), f"it made {edits!r}, though nothing could be mined.")


def check_copies_no_rare_basket(method: Method) -> None:
    """One that replaces every row does so even with nothing to hide, and copies no long basket that occurs once."""
    rows = [*_shop(), "abcdefg", "acdeg", "bdefh"]
    problem = _problem(rows, ["a, h" if method.hides[0] == "itemsets" else "a ==> h"])
    release = {"".join(row) for row in solve(problem, method, {}).lines.baskets.to_lists()}
    _require(not release & {*rows[-3:]}, "it copied a basket that occurs once.")


def check_spreads_its_edits(method: Method) -> None:
    """It spreads its edits over equal rows. Edits in file order would leave a visible hole in time."""
    rows = ["ab", "c"] * 200
    for kind in method.hides:
        places = _places(_edits(method, _problem(rows, _SECRETS[kind][:1], support="40%", confidence="80%")))
        early = int((places < len(rows) // 2).sum())
        _require(
            min(early, len(places) - early) >= max(1, len(places) // 5),
            f"{early} of its {len(places)} edits are in the first half of equal rows. Shuffle with problem.random().",
        )


def check_allows_for_emptied_baskets(method: Method) -> None:
    """A secret stays hidden when baskets are emptied, which lowers the count that a support stands for."""
    _require_hidden(method, _problem(["a"] * 40 + ["bc"] * 60, ["a"]))


def check_refuses_what_it_cannot_hide(method: Method) -> None:
    """A kind of secret or threshold that it does not declare gives an `InputError`."""
    problems = [_problem(_shop(), secrets) for kind, secrets in _SECRETS.items() if kind not in method.hides]
    if method.needs_share:
        problems.append(_problem(_shop(), _SECRETS[method.hides[0]], support=None, min_count=24))
    for problem in problems:
        try:
            solve(problem, method, {})
        except InputError:
            continue
        raise AssertionError("it took a job that it does not declare.")


def _shop() -> list[str]:
    """The checks' baskets, in which each letter is an item. Enough hold no secret for the methods that only add."""
    chance = random.Random(0)
    planted = ["ab"] * 20 + ["bcd"] * 22 + ["abcd"] * 10 + ["a", "b", "c", "d", "cd"] * 4 + ["h"] * 48
    chance.shuffle(planted)
    return [row + "".join(chance.sample("efg", chance.randint(1, 2))) for row in planted]


def _problem(rows: Sequence[str], secrets: Sequence[str], **limits: Any) -> Problem:
    baskets = Baskets.from_lists(rows)
    limits = {"support": "20%", "confidence": "70%"} | limits
    lines = Lines.of(baskets)
    if any(">>" in secret for secret in secrets):
        lines = SequenceLists(map(list, rows), ReadOptions()).lines({})
    if not any("==>" in secret for secret in secrets):
        del limits["confidence"]
    thresholds = Thresholds.parse(**limits)
    patterns = load_patterns(secrets, Vocabulary(baskets.names), thresholds, len(baskets))
    return prepare(lines, Request(secrets=patterns, thresholds=thresholds))


def _problems(method: Method) -> Iterator[Problem]:
    return (_problem(_shop(), _SECRETS[kind]) for kind in method.hides)


def _edits(method: Method, problem: Problem) -> Edits:
    edits = method.load()(problem)
    _require(isinstance(edits, Edits), f"it returned a {type(edits).__name__}, not Edits.")
    return edits


def _places(edits: Edits) -> Any:
    """Where in the data the edits are: the changed rows, and the places of the new ones."""
    return np.concatenate([edits.touched_rows, edits.new_places])


def _require_hidden(method: Method, problem: Problem) -> None:
    """Count afresh, and against the targets as they were set: `solve` may settle for shallower ones."""
    release = solve(problem, method, {}).lines
    rows = [set(row.tolist()) for row in release.baskets]
    for target in problem.targets:
        pattern = target.pattern
        count, left = (sum(row.issuperset(items) for row in rows) for items in (pattern.items, pattern.antecedent))
        if pattern.order:
            (measured,) = measure_paths(release.sequences, [pattern], problem.thresholds)
            count, left = measured.count, measured.antecedent_count
        _require(
            replace(target, size=len(rows)).is_met(count, left),
            f"{pattern.text(problem.baskets.names)} is left in {count} baskets, short of its target.",
        )


def _require(condition: bool, message: str) -> None:
    """Unlike `assert`, this also runs under `python -O`."""
    if not condition:
        raise AssertionError(message)
