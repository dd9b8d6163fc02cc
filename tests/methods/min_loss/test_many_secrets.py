"""What keeps memory from following the number of secrets, with its limits set low enough to bind on small data."""

import itertools

import numpy as np
from hypothesis import given, settings

import unmine
from tests import naive, strategies
from unmine.methods.min_loss.model import reduce, working_set
from unmine.model.arrays import Sets, pairs_of
from unmine.patterns.counting import holding_entries

PAIRS = list(itertools.combinations("abcd", 2))


def clique():
    """Four items that go together, among others that do not."""
    random = np.random.default_rng(0)
    others = ([f"x{each}" for each in random.choice(30, 4, replace=False)] for _ in range(600))
    return [
        row + [item for item in "abcd" if random.random() < odds]
        for row in others
        for odds in [random.choice([0.1, 0.1, 0.8])]
    ]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(strategies.rows("abcde", max_rows=80), strategies.rows("abcde", max_rows=5))
def test_holding_entries_are_those_of_the_twin(rows, itemsets):
    rows, itemsets = ([{ord(item) for item in row} for row in each] for each in (rows, itemsets))
    expected = {(place, item) for place, row in enumerate(rows) for each in itemsets if each <= row for item in each}
    assert pairs_of(holding_entries(Sets.of(rows), Sets.of(itemsets))).tolist() == sorted(map(list, expected))


def test_constraints_with_no_list_of_cells_are_met(monkeypatch):
    monkeypatch.setattr(reduce, "_MOST_LISTED", 0)
    release = unmine.hide(clique(), PAIRS, min_count=40, margin=0, effort="fast").data
    assert max(naive.count(release, pair) for pair in PAIRS) == 39


def test_links_are_erased_though_their_bounds_must_take_turns(monkeypatch):
    waited, choose = [], working_set.WorkingSet.of

    def watched(self, bounds):
        chosen = choose(self, bounds)
        waited.append(self.waiting)
        return chosen

    monkeypatch.setattr(working_set.WorkingSet, "of", watched)
    monkeypatch.setattr(working_set, "LEAST_CLAUSES", 2000)
    monkeypatch.setattr(working_set, "CLAUSES_A_LINE", 0)
    links = [" ~ ".join(pair) for pair in PAIRS]
    release = unmine.hide(clique(), links, min_count=40, effort="fast").data
    assert max(waited) > 0
    assert unmine.verify(clique(), links).exposed == len(links)
    assert unmine.verify(release, links).hidden
