import random
from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import unmine
from tests import naive, strategies
from unmine.methods.min_loss import method
from unmine.methods.min_loss.model import emptying
from unmine.methods.min_loss.model.draft import Draft
from unmine.methods.min_loss.restoring import sweeps
from unmine.methods.min_loss.restoring.leeway import Leeway
from unmine.methods.min_loss.restoring.visits import Restorer
from unmine.patterns.itemsets.frequent import frequent_itemsets

SECRETS = [frozenset("ab"), frozenset("cde")]
JOB = {"min_count": 30, "margin": 0, "effort": "fast"}
WAYS = ["allow_add", "allow_move"]


def shop(seed=0):
    """A few long baskets, which hold most of the patterns, among many short ones."""
    rng = random.Random(seed)
    rows = [rng.sample("abcdefghij", size) for size in [8] * 70 + [4] * 60 + [2] * 200]
    return rng.sample(rows, len(rows))


def invoices(rows):
    lines = [(row, f"store {row % 2}", item) for row, items in enumerate(rows) for item in items]
    return pl.DataFrame(lines, ["basket", "store", "item"], orient="row")


def hide(rows, **options):
    return unmine.hide(rows, list(map(naive.text, SECRETS)), **JOB | options)


@given(strategies.rows(), strategies.rows())
@settings(max_examples=30)
def test_joined_trees_have_the_itemsets_of_both(rows, others):
    baskets = unmine.read(rows + others).baskets
    halves = [baskets.with_rows(baskets.take(each)) for each in np.split(np.arange(len(baskets)), [len(rows)])]
    one, other = (frequent_itemsets(each, 2, order=np.arange(len(baskets.names), dtype=np.int32)) for each in halves)
    joined = one.joined(other)
    ours, theirs, both = (
        {frozenset(items.tolist()): count for items, count in zip(tree.sets, tree.counts, strict=True)}
        for tree in (one, other, joined)
    )
    assert both == theirs | ours
    assert joined.find(joined.sets).tolist() == list(range(len(both)))


@pytest.mark.parametrize("max_length", [None, 3])
def test_a_visit_that_counts_sees_every_side_effect(max_length):
    removal = hide(rows := shop(), max_length=max_length, method="swa", effort=None)
    blank = Draft.blank(replace(removal.solution.problem, allow_add=True))
    leeway = Leeway(blank.flipped(blank.index.cells(removal.edits)), ())
    restorer, baskets = Restorer(leeway, np.arange(0), 64, np.random.default_rng(0)), blank.problem.baskets
    costs = [removal.audit.side_effects + restorer.price * len(restorer.edited)]
    for item in range(4):
        restorer.items = np.array([item])
        restorer.sweep(sweeps._COUNTING)
        release = blank.index.edits(restorer.removed, restorer.added).apply(baskets).to_lists()
        effects = naive.side_effects(rows, release, SECRETS, min_count=30, max_length=max_length)
        costs.append(sum(map(len, effects)) + restorer.price * len(restorer.edited))
        assert max(naive.count(release, secret) for secret in SECRETS) < 30
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < costs[0]


def restore(removal, way, **changed):
    """The release, and the draft behind it, when restoring goes on from one that only removes."""
    blank = Draft.blank(replace(removal.solution.problem, **{way: True}, **changed))
    draft = sweeps.restored(blank.flipped(blank.index.cells(removal.edits)), (), "fast", np.random.default_rng(0))
    return draft.edits.apply(blank.problem.baskets).to_lists(), draft


@pytest.mark.parametrize("way", WAYS)
def test_restoring_wins_patterns_back_and_keeps_baskets_in_shape(way):
    removal = hide(rows := shop(), keep=["f", "a, g"])
    release, draft = restore(removal, way)
    effects = sum(map(len, naive.side_effects(rows, release, SECRETS, min_count=30)))
    assert effects == draft.effects < removal.audit.side_effects
    assert max(naive.count(release, secret) for secret in SECRETS) < 30 <= naive.count(release, "ag")
    for old, new in zip(rows, release, strict=True):
        assert ("f" in old) == ("f" in new)
        assert len({*new} - {*old}) <= len(old) / 2


def test_other_items_move_within_their_store_and_secrets_stay_as_they_are():
    removal = hide(invoices(rows := shop()), basket="basket", item="item", within="store")
    release, draft = restore(removal, "allow_move", move_within=list(removal.solution.problem.lines.attributes))
    assert draft.effects < removal.audit.side_effects
    before = removal.solution.lines.baskets.to_lists()
    for store in (0, 1):
        assert Counter(chain(*before[store::2])) == Counter(chain(*release[store::2]))
    assert [{*row} & {*"abcde"} for row in release] == [{*row} & {*"abcde"} for row in before]
    assert len(release) == len(rows)


@pytest.mark.parametrize("way", WAYS)
def test_no_basket_is_given_a_second_value_of_one_attribute(way):
    rng = random.Random(0)
    rows = [[item if rng.random() < 0.88 else f"no-{item}" for item in "abcdefgh"] for _ in range(300)]
    removal = unmine.hide(rows, ["a, b"], min_count=170, margin=0, method="swa")
    release, draft = restore(removal, way)
    assert len(draft.added)
    assert not any(f"no-{item}" in row for row in release for item in row)
    if way == "allow_move":
        assert {item for item, _ in (Counter(chain(*rows)) - Counter(chain(*release))).items()} <= {"a", "b"}


@pytest.fixture
def gains(monkeypatch):
    """The side effects that each call of `restored` won back."""
    found = []

    def noting(start, *rest):
        draft = sweeps.restored(start, *rest)
        found.append(start.effects - draft.effects)
        return draft

    monkeypatch.setattr(method, "restored", noting)
    return found


def sets(frame, key):
    return {name: set(items) for name, items in frame.group_by(key).agg("item").rows()}


@pytest.mark.parametrize("way", WAYS)
def test_a_job_restores(gains, monkeypatch, way):
    monkeypatch.setattr(method.Optimiser, "add_items", lambda _: None)  # On so small a job it leaves little to win.
    result = hide(rows := shop(), min_count=12, **{way: True})
    assert gains[-1] > 0
    assert max(naive.count(result.data, secret) for secret in SECRETS) < 12
    assert result.audit.side_effects == sum(map(len, naive.side_effects(rows, result.data, SECRETS, min_count=12)))


def test_a_feed_is_restored_only_in_its_new_baskets_and_within_their_stores(gains, tmp_path):
    frame, job = invoices(shop(1)[:80] + shop()), {"basket": "basket", "item": "item", "within": "store"}
    job |= {"min_count": None, "support": "5%", "allow_move": True}
    hide(frame.filter(pl.col("basket") < 80), **job).write(sent := tmp_path / "sent.csv")
    release = hide(frame, sent=[sent], **job).data
    assert gains[-1] > 0
    assert sets(release.filter(pl.col("basket") < 80), "basket") == sets(pl.read_csv(sent), "basket")
    before, after = (each.filter(pl.col("basket") >= 80, pl.col("item") > "e") for each in (frame, release))
    assert sets(before, "basket") != sets(after, "basket")
    assert Counter(before.drop("basket").rows()) == Counter(after.drop("basket").rows())
    for _, store in release.group_by("store"):
        baskets = list(sets(store, "basket").values())
        assert max(naive.count(baskets, secret) for secret in SECRETS) < len(baskets) / 20


def test_forced_removals_are_not_offered_back(monkeypatch):
    monkeypatch.setattr(emptying, "_MANY", 1)
    removal = unmine.hide([*shop(), *[["a"]] * 40], ["a", "c, d"], support="30/370", margin=0, effort="fast")
    blank = Draft.blank(replace(removal.solution.problem, allow_move=True))
    item = blank.problem.baskets.names.index("a")
    assert len(blank.forced)
    assert {*(blank.forced >> 32)} <= {*Leeway(blank, {item}).places(item).fixed}


def dense_start():
    """A removal from data so dense that few lines have anywhere to go."""
    rng = random.Random(0)
    rows = [[item for item in "abcdefgh" if rng.random() < 0.9] for _ in range(200)]
    removal = unmine.hide(rows, ["a, b", "b, c, d", "a, d, e"], min_count=110, margin=0, method="swa")
    blank = Draft.blank(replace(removal.solution.problem, allow_move=True))
    return rows, blank.flipped(blank.index.cells(removal.edits))


def test_items_that_lost_lines_trade_their_losses_and_the_others_keep_their_counts():
    rows, start = dense_start()
    draft = sweeps.restored(start, (), "fast", np.random.default_rng(0))
    releases = (each.edits.apply(start.problem.baskets).to_lists() for each in (start, draft))
    before, after = (Counter(chain(*rows)) - Counter(chain(*each)) for each in releases)
    assert draft.effects < start.effects
    assert after != before
    assert {*after} <= {*before}
    assert after.total() == len(draft.removed) - len(draft.added) <= 1.05 * before.total()


def test_only_an_item_that_lost_lines_may_lose_more_for_a_secret_past_its_bound():
    _, start = dense_start()
    leeway = Leeway(start, ())
    for item, excess in [(leeway.short[0], 0), (leeway.short[0], 3), (start.problem.baskets.names.index("h"), 3)]:
        _, losses = leeway.limits(item, start.removed, start.added, excess)
        assert losses.tolist() == [excess * (item in leeway.short)]
