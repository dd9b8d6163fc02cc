import itertools
import random
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmine
from tests import naive, strategies
from unmine.methods.min_loss.search import parts
from unmine.methods.min_loss.search.restarts import Budget, Search

TINY = strategies.rows("abc", max_rows=5, min_rows=2).filter(lambda rows: sum(map(len, rows)) <= 10)
NINE = naive.baskets("abcde acd abdfg bcde abd bcdfh abcg acde acdh")


def hide(rows, secrets, thresholds, **options):
    """None if hiding would empty every basket."""
    try:
        return unmine.hide(rows, [naive.text(secret) for secret in secrets], **{"margin": 0, **thresholds, **options})
    except unmine.CannotHideError as error:
        assert "emptying every basket" in str(error)
        return None


def effects(before, after, secrets, thresholds):
    return sum(map(len, naive.side_effects(before, after, secrets, **thresholds)))


def at_depth(rows, result):
    """Whether every secret is as deep in `rows` as the job drew it."""
    names, size = result.source.baskets.names, sum(map(bool, rows))

    def deep(target):
        both, left = (
            naive.count(rows, [names[item] for item in side])
            for side in (target.pattern.items, target.pattern.antecedent)
        )
        return both <= target.limit_for(size) or (target.confidence is not None and both < target.confidence * left)

    return all(map(deep, result.solution.problem.targets))


def fewest_effects(rows, secrets, thresholds, result, adding):
    """By trying every release. Under a share, those that drop a basket are outside the bound's claim."""
    universe = set(itertools.chain(*rows))
    choices = [
        [row for row in naive.subsets(universe if adding else old) if row or "min_count" in thresholds] for old in rows
    ]
    releases = (release for release in itertools.product(*choices) if at_depth(release, result))
    return min((effects(rows, release, secrets, thresholds) for release in releases), default=None)


def test_the_worked_example_loses_one_itemset_with_six_removals():
    result = unmine.hide(NINE, ["a b", "b c", "c d"], min_count=3, margin=0)
    assert (result.audit.lost, result.audit.items_removed, result.lower_bound, result.optimal) == (1, 6, 1, True)


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_rules_are_repaired_by_removals_outside_the_secret(effort):
    result = unmine.hide(
        naive.baskets("ab ab abc abc"), ["a ==> b"], min_count=1, confidence=0.6, margin=0, effort=effort
    )
    assert result.audit.side_effects == 0


@settings(max_examples=120)
@given(strategies.jobs(data=TINY), st.sampled_from(["0", "50%"]), st.sampled_from(["fast", "normal"]))
def test_the_bound_is_valid_for_every_removal(job, margin, effort):
    rows, secrets, thresholds = job
    if result := hide(rows, secrets, thresholds, margin=margin, effort=effort):
        best = fewest_effects(rows, secrets, thresholds, result, adding=False)
        assert result.lower_bound <= result.audit.side_effects
        assert best is None or result.lower_bound <= best
        assert result.optimal == (result.lower_bound == result.audit.side_effects)
        if effort == "normal" and ("min_count" in thresholds or len(result.data) == len(rows)):
            assert result.audit.side_effects == best or len(result.solution.release) < len(rows)


@settings(max_examples=40)
@given(strategies.jobs(data=strategies.rows("abc", max_rows=3, min_rows=3)))
def test_adding_is_never_worse_and_its_bound_is_valid(job):
    rows, secrets, thresholds = job
    without, result = hide(rows, secrets, thresholds), hide(rows, secrets, thresholds, allow_add=True)
    if without:
        best = fewest_effects(rows, secrets, thresholds, result, adding=True)
        assert result.audit.side_effects <= without.audit.side_effects
        assert best is None or result.lower_bound <= best


@settings(max_examples=100)
@given(strategies.jobs(data=strategies.rows(max_rows=16, min_rows=5)), st.booleans(), st.sampled_from(["0", "50%"]))
def test_no_edit_can_be_undone(job, allow_add, margin):
    rows, secrets, thresholds = job
    if not (result := hide(rows, secrets, thresholds, allow_add=allow_add, margin=margin, effort="fast")):
        return
    names, release = result.source.baskets.names, [set(row) for row in rows]
    cells = [(row, names[item]) for row, item in [*result.edits.removed.tolist(), *result.edits.added.tolist()]]
    for row, item in cells:
        release[row] ^= {item}
    assert at_depth(release, result)
    assert effects(rows, release, secrets, thresholds) == result.audit.side_effects
    for row, item in cells:
        undone = [basket ^ {item} if index == row else basket for index, basket in enumerate(release)]
        assert not at_depth(undone, result) or effects(rows, undone, secrets, thresholds) > result.audit.side_effects


def random_rows(size, seed=0):
    rng = random.Random(seed)
    return [
        ["z", *(item for item, share in zip("abcdef", (7, 6, 5, 5, 4, 3), strict=True) if rng.randrange(10) < share)]
        for _ in range(size)
    ]


@pytest.mark.parametrize("secrets", [["a b", "c d e"], ["b ==> a", "c d"]])
def test_data_too_large_for_one_model_is_edited_in_parts(monkeypatch, secrets):
    rows, job = (
        random_rows(4000),
        {"support": "8%", "confidence": "60%" if "==>" in secrets[0] else None, "effort": "fast"},
    )
    whole = unmine.hide(rows, secrets, **job)
    monkeypatch.setattr(parts, "MOST_ROWS", 400)
    in_parts = unmine.hide(rows, secrets, **job)
    assert in_parts.audit.hidden
    assert in_parts.audit.side_effects <= 1.5 * whole.audit.side_effects + 5


def test_a_pattern_to_keep_survives():
    rows = naive.baskets("abx " * 6)
    for kept in ("a, x", "b, x"):
        result = unmine.hide(rows, ["a b"], min_count=5, margin=0, keep=[kept])
        assert naive.count(result.data, kept.split(", ")) >= 5


def test_a_rule_to_keep_survives():
    rows = naive.baskets("abc " * 8 + "c " * 2)
    result = unmine.hide(rows, ["a b"], min_count=4, confidence="75%", margin=0, keep=["c ==> a"])
    assert naive.minable(result.data, (frozenset("c"), frozenset("a")), min_count=4, confidence=Fraction(3, 4))


def test_an_item_to_keep_is_never_touched():
    result = unmine.hide(NINE, ["a b", "b c"], min_count=3, keep=["b"], allow_add=True)
    assert [("b" in row) for row in result.data] == [("b" in row) for row in NINE]


@pytest.mark.parametrize(
    ("keep", "named"),
    [
        (["a, x", "b, x", "c, y"], "Hiding [a, b] conflicts with keeping [a, x] and [b, x]."),
        (["a", "b"], "Hiding [a, b] conflicts with leaving a, b untouched."),
        (["a", "b, x"], "Hiding [a, b] conflicts with keeping [b, x] and leaving a untouched."),
        (["a, b, x"], "Hiding [a, b] conflicts with keeping [a, b, x]."),
    ],
)
def test_a_conflict_is_named(keep, named):
    rows = naive.baskets("abx " * 6 + "cdy " * 6)
    with pytest.raises(unmine.CannotHideError) as error:
        unmine.hide(rows, ["a b", "c d"], min_count=6, margin=0, keep=keep)
    assert named in str(error.value)


def test_adding_can_hide_a_rule_whose_consequent_is_kept():
    rows = naive.baskets("ab " * 6 + "c " * 10)
    result = unmine.hide(rows, ["a ==> b"], min_count=3, confidence="60%", keep=["b", "a, b"], allow_add=True, margin=0)
    assert result.audit.hidden
    assert result.audit.items_added


def test_patterns_too_many_to_list_are_protected_to_a_length():
    rows = [[f"i{number}" for number in range(40)]] * 2
    result = unmine.hide(rows, ["i1 i2"], min_count=2, effort="fast")
    assert (result.audit.items_removed, result.to_dict()["protected_length"]) == (1, 5)


def test_a_time_limit_takes_the_place_of_effort():
    assert unmine.hide(random_rows(300), ["a b"], support="20%", time_limit=0.2).audit.hidden


@pytest.mark.parametrize("options", [{"effort": "huge"}, {"time_limit": 0}, {"time_limit": float("nan")}])
def test_bad_parameters_are_refused(options):
    with pytest.raises(unmine.InputError):
        unmine.hide(NINE, ["a b"], min_count=3, **options)


@pytest.mark.parametrize(("scenario", "lost"), [("mushroom500-2", 6), ("mushroom500-5", 3)])
def test_known_optima_are_proved(shared, scenario, lost):
    secrets = shared / "bench" / "sensitive" / f"{scenario}.txt"
    result = unmine.hide(shared / "data" / "mushroom500.dat", secrets, support="100/500", margin=0, effort="thorough")
    assert (result.audit.side_effects, result.lower_bound, result.optimal) == (lost, lost, True)


def test_no_basket_is_emptied_where_others_can_lose_the_item():
    rows = naive.baskets("a " * 4 + "ab " * 6 + "c " * 4 + "d " * 6)
    result = unmine.hide(rows, ["a"], support="25%", margin=0)
    assert (len(result.data), result.audit.side_effects) == (20, 0)


def test_ghosts_of_a_lowered_threshold_are_removed():
    rows = naive.baskets("a " * 10 + "cd " * 4 + "d " * 6)
    result = unmine.hide(rows, ["a"], support="25%", margin=0)
    assert len(result.data) < 20
    assert result.audit.side_effects == 0


def test_a_secret_is_hidden_in_every_group():
    rows = random_rows(600)
    lines = [(basket, f"store {basket % 3}", item) for basket, row in enumerate(rows) for item in row]
    frame = pl.DataFrame(lines, ["basket", "store", "item"], orient="row")
    result = unmine.hide(frame, ["a, b", "c, d"], support="15%", basket="basket", item="item", within="store", margin=0)
    for _, store in result.data.group_by("store"):
        baskets = store.group_by("basket").agg("item")["item"].to_list()
        assert max(naive.count(baskets, "ab"), naive.count(baskets, "cd")) == 29


@pytest.mark.parametrize("method", ["1a", "emo-add-item"])
def test_adding_is_never_worse_than_the_published_methods_that_add(method):
    rows, job = random_rows(300), {"support": "5%", "confidence": "65%", "margin": 0}
    theirs = unmine.hide(rows, ["c, e ==> a"], method=method, **job)
    assert unmine.hide(rows, ["c, e ==> a"], allow_add=True, **job).audit.side_effects <= theirs.audit.side_effects


def test_a_negative_estimate_of_the_side_effects_ends_the_search():
    search = Search(Budget.of("normal", None), np.random.default_rng(0), next_work=1)
    assert search.may_pay(3)
    assert not search.may_pay(-3)
