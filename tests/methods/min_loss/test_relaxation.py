import itertools
import random

import pytest

import unmine
from tests import naive
from unmine.methods.min_loss.bounds.conflict_bound import ConflictBound
from unmine.methods.min_loss.bounds.relaxation import Demand, relaxed_bound

ITEMS = "abcd"


def fewest_lost(rows, secrets, min_count):
    """By trying every way to take the secrets' items out of every row that holds one."""
    kept = [each for each in naive.frequent(rows, min_count) if not any(secret <= each for secret in secrets)]
    watched, victims = [*secrets, *kept], frozenset().union(*secrets)
    reached = {(0,) * len(watched)}
    for row in rows:
        ways = naive.subsets(row & victims, range(len(secrets) + 1) if any(each <= row for each in secrets) else [0])
        holds = {tuple(int(each <= row - gone) for each in watched) for gone in ways}
        sums = (
            tuple(min(min_count, a + b) for a, b in zip(*pair, strict=True))
            for pair in itertools.product(reached, holds)
        )
        reached = {counts for counts in sums if max(counts[: len(secrets)]) < min_count}
    return min(sum(count < min_count for count in counts[len(secrets) :]) for counts in reached)


@pytest.mark.parametrize("terms", [400, 100_000])
def test_the_relaxation_never_passes_the_best_removal(terms):
    rng, bounds, optima = random.Random(terms), 0, 0
    for _ in range(20):
        kinds = [frozenset(rng.sample(ITEMS, rng.randint(2, 4))) for _ in range(4)]
        rows, min_count = rng.choices(kinds, k=5), rng.randint(2, 4)
        pool = sorted(sorted(each) for each in naive.frequent(rows, min_count) if 1 < len(each) < 4)
        if not (secrets := [frozenset(each) for each in rng.sample(pool, min(len(pool), rng.randint(1, 3)))]):
            continue
        job = {"min_count": min_count, "margin": 0, "method": "swa"}
        problem = unmine.hide([sorted(row) for row in rows], list(map(naive.text, secrets)), **job).solution.problem
        demands = [Demand(each.pattern.items, each.count, each.need) for each in problem.targets]
        bound = relaxed_bound(problem, demands, problem.knowledge.innocent.astype(int), terms)
        best = fewest_lost(rows, secrets, min_count)
        assert max(bound, ConflictBound(problem).relaxed(terms)) <= best
        bounds, optima = bounds + bound, optima + best
    assert bounds >= optima / 2 or terms < 1000
