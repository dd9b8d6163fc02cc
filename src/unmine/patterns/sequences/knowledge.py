"""Mining the paths that a release should keep."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from unmine.errors import TooManyPatternsError
from unmine.model.lines import Lines
from unmine.model.path_tree import PathKnowledge, PathRules, PathTree
from unmine.model.pattern import Pattern
from unmine.model.scan import Scan
from unmine.model.sequences import Sequences
from unmine.model.thresholds import Thresholds
from unmine.model.views import PLAIN, View
from unmine.patterns.knowledge import BUDGET
from unmine.patterns.sequences.counting import containing
from unmine.patterns.sequences.frequent import frequent_paths
from unmine.patterns.sequences.prefix_span import LONGEST

JUST_UNDER = Fraction(17, 20)
"""The share of the threshold down to which a recipient looks first."""
_WORK = 100_000_000
_WORK_AN_EVENT = 300
"""A few very long sequences take as long to mine as millions of patterns do, so the scanning has a budget too."""
_FEW_HAVE_STEPS = 0.1


def path_view(lines: Lines, views: Iterable[View]) -> View:
    """Where the data's paths are: in its baskets or, if those are single steps as invoices are, in `also_basket`'s."""
    wider = next((view for view in views if view.basket and view == View(basket=view.basket)), None)
    return wider if wider and (lines.sequences.step_counts > 1).mean() < _FEW_HAVE_STEPS else PLAIN


def sequences_in(lines: Lines, view: View, names: Sequence[str]) -> Sequences:
    """The sequences of a view that has the data's own item names, numbered as `names` are."""
    return Scan(lines, view).sequences.renamed(names)


def paths_within_budget(
    sequences: Sequences, min_count: int, max_length: int | None, max_gap: int | None
) -> tuple[PathTree, int | None]:
    """All paths if they fit, and otherwise those up to some length that does; and that length."""

    def attempt(length: int | None) -> PathTree | None:
        work = _WORK + _WORK_AN_EVENT * len(sequences.indices)
        try:
            return frequent_paths(sequences, min_count, length, max_gap, limit=BUDGET, work=work)
        except TooManyPatternsError:
            return None

    if tree := attempt(max_length):
        return tree, max_length
    best, length = frequent_paths(sequences, min_count, 1), 1
    while (longer := length + 1 + length // 8) < (max_length or LONGEST) and (tree := attempt(longer)):
        best, length = tree, longer
    return best, length


def paths_to_keep(
    sequences: Sequences,
    view: View,
    secrets: Sequence[Pattern],
    thresholds: Thresholds,
    protects_paths: bool,
    confidence: Fraction | None,
) -> PathKnowledge:
    """Given a `confidence`, rules are to be kept too."""
    min_count = thresholds.support.count_for(len(sequences))
    tree, length = paths_within_budget(sequences, min_count, thresholds.max_length, thresholds.max_gap)
    doomed = (each for each in secrets if not each.is_rule and not each.is_link)
    unavoidable = containing(tree.paths, doomed, thresholds.max_gap)
    rules, kept = tree.rules(confidence) if confidence else None, np.zeros(0, np.bool_)
    if rules is not None:
        hidden = [each for each in secrets if each.order and each.is_rule]
        sides = ([each.steps for each in hidden], [each.left_steps for each in hidden])
        named = PathRules(*(tree.find(Sequences.from_steps(side, tree.names)) for side in sides))
        kept = ~unavoidable[rules.whole] & rules.missing_from(named, np.arange(len(tree)))
    return PathKnowledge(
        view,
        tree,
        unavoidable,
        protects_paths,
        rules,
        kept,
        thresholds.max_gap,
        length,
        length != thresholds.max_length,
    )
