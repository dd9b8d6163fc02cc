"""Hiding paths, judged by naive twins."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import unmine
from tests.paths import twins
from unmine import CannotHideError, InputError

EXAMPLE = twins.spelt("abccde abce aceb cab dfghh dhb dfhhh cdfg fdhfg")
SECRETS = ["a >> c >> e", "d >> f >> g", "d >> h", "f >> h"]


def hide(rows, secrets, **options):
    return unmine.hide(rows, secrets, **{"layout": "sequences", "margin": 0} | options)


def words(patterns):
    return " ".join(sorted("".join(step[0] for step in each.steps) for each in patterns))


@pytest.mark.parametrize(
    ("method", "deleted", "lost"),
    [("hh", 7, "a ab ac ae df dg"), ("dbsh", 5, "ac ae df dg fg"), ("sbsh", 6, "ac ae dg")],
)
def test_the_published_methods_on_the_worked_example(method, deleted, lost):
    audit = hide(EXAMPLE, SECRETS, min_count=3, method=method).audit
    assert (audit.effects.to_keep, audit.items_removed, words(audit.effects.lost)) == (15, deleted, lost)


def test_min_loss_proves_the_worked_example():
    result = hide(EXAMPLE, SECRETS, min_count=3)
    assert (result.audit.lost, result.lower_bound, result.audit.items_removed, result.optimal) == (2, 2, 4, True)


def drawn(data, rows, gap, most=3):
    pool = sorted(path for path in twins.frequent(rows, 2, gap, 3) if len(path) > 1)
    assume(pool)
    return data.draw(st.lists(st.sampled_from(pool), min_size=1, max_size=most, unique=True))


@settings(max_examples=30)
@given(twins.sequences(steps=5), st.sampled_from([None, 0, 1]), st.booleans(), st.data())
def test_the_verdict_and_the_effects_are_exact(rows, gap, moves, data):
    paths = drawn(data, rows, gap)
    lefts = [data.draw(st.integers(0, len(path) - 1)) for path in paths]
    options = {"min_count": 2, "max_gap": gap, "confidence": "60%", "max_length": 4}
    secrets = list(map(twins.text, paths, lefts))
    result = hide(rows, secrets, allow_move=moves, allow_unchanged=True, effort="fast", **options)
    before, after = (twins.frequent(each, 2, gap, 4) for each in (rows, result.data))
    old, new = (twins.rules(each, Fraction(3, 5)) for each in (before, after))
    hidden = {(path[:left], path[left:]) for path, left in zip(paths, lefts, strict=True) if left}
    doomed = [path for path, left in zip(paths, lefts, strict=True) if not left]
    assert not new & hidden and not after.keys() & doomed

    def innocent(path):
        return not any(twins.holds(path, each, None if gap is None else 0) for each in doomed)

    lost = [*filter(innocent, before.keys() - after.keys()), *(r for r in old - new - hidden if innocent(r[0] + r[1]))]
    expected = len(lost), len(after.keys() - before.keys()) + len(new - old)
    verified = unmine.verify(result.data, secrets, original=rows, layout="sequences", **options)
    assert (result.audit.lost, result.audit.ghost) == (verified.lost, verified.ghost) == expected
    events = [Counter(item for row in each for step in row for item in step) for each in (rows, result.data)]
    assert (events[0] - events[1]).total() == result.audit.items_removed == verified.items_removed
    assert not events[1] - events[0]
    assert moves or all(map(twins.holds, rows, result.data))


@settings(max_examples=20)
@given(twins.sequences("abc", steps=3, rows=4, width=1), st.data())
def test_the_bound_is_valid_and_the_search_finds_the_optimum(rows, data):
    paths = drawn(data, rows, None, most=2)
    kept = [path for path in twins.frequent(rows, 2) if not any(twins.holds(path, each) for each in paths)]
    parts = [[part for size in range(len(row)) for part in combinations(row, size + 1)] for row in rows]
    held = [{frozenset(p for p in (*kept, *paths) if twins.holds(part, p)) for part in each} for each in parts]
    counts = (Counter(path for each in release for path in each) for release in product(*held))
    least = min(sum(each[path] < 2 for path in kept) for each in counts if all(each[path] < 2 for path in paths))
    result = hide(rows, list(map(twins.text, paths)), min_count=2)
    assert result.lower_bound <= least == result.audit.lost


def clicks(sessions=600):
    chance, rows = random.Random(1), []
    for _ in range(sessions):
        row = chance.choices("abcdefghijklmnop", k=chance.randint(2, 6))
        if chance.random() < 0.2:
            row = [*row[:1], "x", *row[1:2], "y", *row[2:]]
        elif chance.random() < 0.1:
            row += ["y", "x"]
        rows.append([[item] for item in row])
    return rows


def test_the_bound_beyond_the_integer_program():
    rows = twins.spelt("abcdefgh " * 30 + "abijklmn " * 30 + "abopqrst " * 30)
    result = hide(rows, ["a >> b"], min_count=30, effort="fast")
    assert 50 < result.lower_bound <= result.audit.lost == 3 * 63


@pytest.mark.parametrize("moves", [False, True])
def test_by_default_a_path_is_left_near_its_other_orders(moves):
    rows, forwards, backwards = clicks(), ["x", "y"], ["y", "x"]
    plain = hide(rows, ["x >> y"], min_count=110)
    assert plain.audit.secrets[0].shows and plain.audit.exposure[0].stands_out and plain.audit.warnings
    result = hide(rows, ["x >> y"], min_count=110, margin=None, allow_move=moves)
    one, other = (twins.count(result.data, each) for each in (forwards, backwards))
    assert one < 100 and one - other < 3.5 * (one + other) ** 0.5
    assert not result.audit.secrets[0].shows and not result.audit.exposure[0].stands_out
    if moves:
        assert (result.audit.items_removed, list(map(sorted, result.data))) == (0, list(map(sorted, rows)))


@pytest.mark.parametrize("margin", [0, None])
def test_paths_and_unordered_secrets_in_one_job(margin):
    result = hide(clicks(), ["x >> y", "a, x", "y ==> x"], min_count=30, confidence="60%", margin=margin, effort="fast")
    sets = [{item for step in row for item in step} for row in result.data]
    both, left = sum({"x", "y"} <= each for each in sets), sum("y" in each for each in sets)
    assert twins.count(result.data, "xy") < 30 > sum({"a", "x"} <= each for each in sets)
    assert both < 30 or both < 0.6 * left
    assert [each["kind"] for each in result.to_dict()["secrets"]] == ["path", "itemset", "rule"]


def test_what_must_be_kept_is():
    rows = twins.spelt("abc " * 4 + "ab ab c b a")
    for keep, survives in (("a >> c", "ac"), ("b >> c", "bc"), ("a, c", "ac"), ("b", "bc")):
        assert twins.count(hide(rows, ["a >> b"], min_count=3, keep=[keep]).data, survives) >= 3
    assert twins.count(hide(rows, ["a, b"], min_count=3, keep=["b >> c"]).data, "bc") >= 3
    with pytest.raises(CannotHideError):
        hide(rows, ["a >> b"], min_count=3, keep=["a", "b"])
    with pytest.raises(InputError, match="cannot be kept"):
        hide(rows, ["a >> b"], min_count=3, keep=["c >> a"])


def test_own_thresholds():
    assert twins.count(hide(clicks(), ["x >> y @ count 7"], min_count=50).data, "xy") == 6


@pytest.mark.parametrize("options", [{}, {"max_gap": 1}, {"allow_move": True}, {"method": "dbsh"}])
def test_one_very_long_sequence(options):
    chance = random.Random(2)
    rows = [[chance.choice("abcd") for _ in range(100_000)], ["a", "b"]]
    result = hide(
        rows,
        ["a >> b >> c >> d >> a >> b @ count 1"],
        min_count=2,
        effort="fast" if "method" not in options else None,
        **options,
    )
    if "max_gap" not in options:
        rest = iter(result.data[0])
        assert not all(item in rest for item in "abcdab")
    assert result.audit.secrets[0].after.count == 0


def plugged_in(problem):
    sequences, (target,) = problem.sequences, problem.targets
    last = [sequences.indptr[row + 1] - 1 for row in problem.random().permutation(len(sequences))]
    return unmine.Edits(cuts=sequences.cuts(last[: target.need]))


def test_a_plug_in_and_compare():
    rows = twins.spelt("bab " * 6)
    assert sorted(map(len, hide(rows, ["a >> b"], min_count=3, method=plugged_in).data)) == [2] * 4 + [3] * 2
    found = unmine.compare(EXAMPLE, SECRETS, min_count=3, layout="sequences")
    assert {row.method: row.lost for row in found} == {"min-loss": 2, "hh": 6, "dbsh": 5, "sbsh": 3}


@pytest.mark.parametrize(
    ("secret", "options", "message"),
    [
        ("a >> c", {"layout": None}, "--order"),
        ("a, c", {"max_gap": 1}, "--max-gap is for paths"),
        ("a, c", {"allow_move": True}, "hides only paths"),
        ("a ==>> c", {}, "needs --confidence"),
        ("a >> >> c", {}, "an item on each side"),
        ("a >> b ==> c", {"confidence": 0.5}, "no other arrow"),
        ("a >> c", {"method": "hh", "max_gap": 1}, "cannot honour --max-gap"),
        ("a >> c", {"method": "hh", "margin": "auto"}, "--margin auto"),
        ("a >> c", {"method": "max-min-1"}, "cannot hide paths"),
        ("a, c", {"method": "reconstruct"}, "cannot make ordered data"),
        ("a >> c", {"max_gap": -1}, "whole number"),
    ],
)
def test_what_cannot_be_done_is_refused(secret, options, message):
    with pytest.raises(InputError, match=message):
        hide(list(map(list, ["abc", "abc", "ac"])), [secret], min_count=2, **options)


@pytest.mark.parametrize("gap", [None, 0])
def test_wildcards_cover_each_item_and_the_family(gap):
    rows = [[[item if item not in "abc" else f"blog-{item}"] for (item,) in row] for row in clicks(300)]
    options = {"min_count": 4, "max_gap": gap}
    secrets = ["blog* >> x", "y >> *"]
    assert unmine.verify(rows, secrets, layout="sequences", **options).exposed == 2
    result = hide(rows, secrets, effort="fast", **options)
    assert [each.pattern for each in result.audit.secrets] == secrets
    merged = [[[item.split("-")[0] for item in step] for step in row] for row in result.data]
    assert twins.count(merged, [["blog"], ["x"]], gap) < 4
    assert not [path for path in twins.frequent(result.data, 4, gap, 2) if path[0] == ("y",) and len(path) > 1]
    assert unmine.verify(result.data, secrets, layout="sequences", original=rows, **options).lost == result.audit.lost


def test_a_wildcard_in_a_rule_in_a_shared_step_and_as_a_filter():
    rows = [[["a1", "b"], ["a2"]]] * 3 + [[["a2"], ["c"]]] * 3 + [[["a2"]]] * 3
    options = {"layout": "sequences", "min_count": 3, "confidence": "60%"}
    audit = unmine.verify(rows, ["b, a* >> a*", "a* ==>> c", "* ==>> a2"], **options)
    assert [each.hidden for each in audit.secrets] == [False, True, False]
    assert set(map(str, unmine.mine(rows, secrets=["a* >> c"], **options))) == {"a2 >> c"}


def test_compare_draws_paths():
    found = unmine.compare(clicks(), random=2, min_count=30, layout="sequences", methods=["hh"])
    assert [(row.hidden, sum(">>" in each for each in row.secrets)) for row in found] == [(True, 2)]
