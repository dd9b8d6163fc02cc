"""Inline's search: relax the program until it has a solution, and then take back what can be kept."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from unmine.errors import CannotHideError
from unmine.methods.highs import Status
from unmine.methods.published.integer.affected_itemsets import Endangerment, count_affected
from unmine.methods.published.integer.coefficients import coefficient
from unmine.methods.published.integer.constraint_removal import keep_longest_prefix, keeping_order, relaxed_note
from unmine.methods.published.integer.inline.programs import FullProgram, InlinePrograms, Removals
from unmine.methods.published.integer.solver import NODE_LIMIT, SolverLimits, no_solution, proof_note
from unmine.model.arrays import Floats, Ints, Mask, among, distinct
from unmine.model.edits import Edits, Facts
from unmine.model.problem import Problem
from unmine.patterns.itemsets.borders import positive_border

_MOST_TRIES = 40
"""The most programs that try to take itemsets back."""
_TAKING_BACK = 0.4
"""Their work, as a share of that for relaxing."""
_FEW_VICTIM_SETS = 2000
"""With more than these, taking back tries only some near the start's."""
_LAST_WORK = 3_000_000
"""The work for the last program, which makes the fewest edits that keep as much."""
_GOAL = "the fewest removed items that the constraints allow"
_OTHER_START = "The published relaxing lost more than the coefficient method, so constraints were taken back from that."


class _Relaxed(NamedTuple):
    removals: Removals
    kept: Ints
    """The itemsets that were held frequent."""
    optimal: bool
    """No further constraint can be kept, and no fewer items removed."""


def inline(
    problem: Problem, *, node_limit: int = NODE_LIMIT, time_limit: float | None = None, as_published: bool = False
) -> Edits:
    """Hide itemsets by removing the fewest items that leave the revised positive border frequent.

    Gkoulalas-Divanis and Verykios (2009). Where that is impossible, border constraints are dropped, and
    `details["relaxed"]` counts them.

    Parameters
    ----------
    problem
        The baskets, and the itemsets to hide in them.
    node_limit
        The most branch-and-bound nodes in one solve. Above the default, the limits on sizes and rounds grow with it.
    time_limit
        Seconds for the whole search. With one, two runs may differ.
    as_published
        Take no dropped constraint back, and leave ties to the solver.
    """
    # Presolving merged classes costs more than it saves. But it decides the ties that the paper leaves to the solver.
    programs = InlinePrograms(problem, SolverLimits.of(node_limit, time_limit), presolve=as_published)
    innocent = problem.knowledge.innocent
    border, notes = _constraints(programs, innocent), []
    if not as_published:
        programs.break_ties_by(count_affected(programs.sensitive, programs.tree, innocent)[0].astype(float))
    best = _relax_in_order(programs, border)
    relaxed = len(border) - len(best.kept)
    if not as_published:
        gentler = programs.solve(best.kept, gently=True, most_edits=len(best.removals.cells))
        best = best._replace(removals=gentler) if isinstance(gentler, Removals) else best
    if relaxed and not as_published:
        starts = [best.removals]
        with suppress(CannotHideError):
            if not programs.limits.expired:
                other = coefficient(problem, node_limit=node_limit, time_limit=programs.limits.seconds or None)
                starts.append(Removals(other.removed))
        start = min(starts, key=lambda each: (programs.left(each, np.flatnonzero(innocent)) < 0).sum())
        notes += [_OTHER_START] * (start is not starts[0])
        best = _take_back(programs, innocent, start)
        relaxed = int((programs.left(best.removals, border) < 0).sum())
    optimal, cells = programs.complete and best.optimal, best.removals.cells
    facts = Facts(
        optimal,
        notes=(relaxed_note(relaxed, len(border)), *notes, proof_note(optimal, _GOAL)),
        details={"objective": len(cells), "relaxed": relaxed, "constraints": len(border)},
        program=FullProgram(programs, best.kept),
    )
    return Edits(cells, facts=facts)


def _constraints(programs: InlinePrograms, family: Mask) -> Ints:
    """The family's maximal itemsets that have an item of a secret, in `keeping_order`."""
    tree, nodes = programs.tree, positive_border(programs.tree, family)
    border = tree.sets.take(nodes)
    nodes = nodes[border.sums(among(border.indices, distinct(programs.sensitive.secrets.indices))) > 0]
    return nodes[keeping_order(tree.sets.take(nodes), tree.counts[nodes])]


def _relax_in_order(programs: InlinePrograms, border: Ints) -> _Relaxed:
    """The published rule: drop constraints from the end of the `border` until the others can be met."""
    infeasible = set()

    def attempt(kept: int) -> tuple[Removals, int] | None:
        if isinstance(found := programs.solve(border[:kept]), Removals):
            return found, int(np.flatnonzero(programs.left(found, border) < 0).min(initial=len(border)))
        if found is Status.INFEASIBLE:
            infeasible.add(kept)
        return None

    if (longest := keep_longest_prefix(len(border), attempt)) is None:
        raise no_solution("inline")
    best, kept = longest
    return _Relaxed(best, border[:kept], best.optimal and (kept == len(border) or kept + 1 in infeasible))


def _take_back(programs: InlinePrograms, innocent: Mask, best: Removals) -> _Relaxed:
    """Hold all that is frequent after the `best` removals, and win back lost itemsets, nearest the threshold first.

    A dropped constraint comes back by way of its subsets, so those are kept even where it cannot be. Several are tried
    at once while that works. What is held only grows, so an itemset that cannot be kept is not tried again.
    """
    tree, nodes = programs.tree, np.flatnonzero(innocent)
    left, refused = np.zeros(len(tree), np.int64), np.zeros(len(tree), np.bool_)
    left[nodes], batch, proved = programs.left(best, nodes), 1, True
    programs.start_stage(_TAKING_BACK)
    if len(programs.victim_sets) > _FEW_VICTIM_SETS:
        programs.narrow_to(best)
    programs.break_ties_by(_nearness(programs, innocent, left))
    for _ in range(programs.limits.scaled(_MOST_TRIES)):
        lost = left < 0
        wanted = np.flatnonzero(lost & ~refused & (tree.subsets.sums(lost[tree.subsets.indices]) == 0))
        if not len(wanted) or programs.limits.expired:
            break
        wanted = wanted[np.argsort(-left[wanted], kind="stable")[:batch]]
        programs.active[wanted] = True
        found = programs.solve(np.append(wanted, _constraints(programs, innocent & ~lost)), gently=True)
        if isinstance(found, Removals):
            best, left[nodes], batch = found, programs.left(found, nodes), 2 * batch
            programs.break_ties_by(_nearness(programs, innocent, left))
        elif found is None:
            break
        elif len(wanted) > 1:
            batch = len(wanted) // 2
        else:
            refused[wanted], proved = True, proved and found is Status.INFEASIBLE
    programs.work = programs.limits.scaled(_LAST_WORK)
    kept = _constraints(programs, innocent & (left >= 0))
    if isinstance(fewest := programs.solve(kept), Removals) and len(fewest.cells) <= len(best.cells):
        return _Relaxed(fewest, kept, fewest.optimal and proved and not len(wanted))
    return _Relaxed(best, kept, False)


def _nearness(programs: InlinePrograms, innocent: Mask, left: Ints) -> Floats:
    """For each cell, the itemsets that its removal affects, each weighed by how near the threshold it now is."""
    tree = programs.tree
    every = Endangerment(
        1 / (np.abs(left + 0.5) + 1), np.zeros(len(tree), np.int64), np.ones(len(tree.order), np.int64)
    )
    return count_affected(programs.sensitive, tree, innocent, every)[1]
