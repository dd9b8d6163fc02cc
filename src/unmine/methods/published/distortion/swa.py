"""The sliding window algorithm, after Oliveira and Zaïane (2003)."""

import numpy as np

from unmine.methods.published.distortion.recount import removals, unmet
from unmine.methods.published.greedy.shuffle import Shuffle
from unmine.model.arrays import Ints, Sets, among, pair_keys
from unmine.model.constraints import Target
from unmine.model.edits import Edits
from unmine.model.problem import Problem
from unmine.model.thresholds import whole_number
from unmine.patterns.counting import holders


def swa(problem: Problem, *, window: int = 10_000, as_published: bool = False) -> Edits:
    """Hide each secret in each window of consecutive baskets, by removing one item from the shortest that hold it.

    After Oliveira and Zaïane (2003), "Protecting sensitive knowledge by data sanitization". A rule is hidden by its
    support.

    Parameters
    ----------
    problem
        The baskets, and the itemsets or rules to hide in them.
    window
        The baskets in a window.
    as_published
        Break ties by the data's order.
    """
    rows: Sets = problem.baskets
    windows = np.arange(len(rows)) // min(whole_number(window, "window"), len(rows))
    shuffle = Shuffle.of(problem, as_published)
    while targets := unmet(rows, problem.targets):  # A removal can raise the confidence of a rule that was hidden.
        secrets = Sets.of(target.pattern.items for target in targets)
        held = holders(rows, secrets)
        items = secrets.take(held.owners)
        occurrences = np.sort(pair_keys(windows[held.indices][items.owners], items.indices))
        for target in targets:
            chosen = _shortest(rows, target, windows, shuffle)
            victims = _most_shared(occurrences, windows[chosen], shuffle.items(target.pattern.items))
            rows = rows.where(~among(pair_keys(rows.owners, rows.indices), np.sort(pair_keys(chosen, victims))))
    return Edits(removals(problem.baskets, rows))


def _shortest(rows: Sets, target: Target, windows: Ints, shuffle: Shuffle) -> Ints:
    """The rows that must lose the secret, for no window to have more than its share of the target's limit."""
    held = holders(rows, Sets.of([target.pattern.items]))[0]
    held = held[np.lexsort((shuffle.row_places[held], rows.lengths[held], windows[held]))]
    own, allowed = windows[held], target.limit * np.bincount(windows) // len(rows)
    chosen: Ints = held[np.searchsorted(own, own, "right") - np.arange(len(held)) > allowed[own]]
    return chosen


def _most_shared(occurrences: Ints, windows: Ints, items: Ints) -> Ints:
    """For each of the `windows`, the first of the `items` that has the most `occurrences` there."""
    keys = pair_keys(windows[:, None], items)
    victims: Ints = items[(np.searchsorted(occurrences, keys, "right") - np.searchsorted(occurrences, keys)).argmax(1)]
    return victims
