from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pymoo.core.population import Population
from pymoo.core.problem import Problem as Search

import unmine
from tests import naive, strategies
from tests.methods.published.additive import twins
from tests.methods.published.greedy.problems import cells, problem_of, rows_of
from unmine.errors import CannotHideError, InputError
from unmine.methods.published.additive.fitness import Scorer
from unmine.methods.published.additive.genome import Genome
from unmine.methods.published.additive.one_a import one_a
from unmine.methods.published.additive.operators import AimedMutation, HeadSampling, SegmentCrossover
from unmine.methods.published.additive.partial_release import PartialRelease, shortfall

METHODS = {"1a": {}, "emo-add-item": {"population": 8, "generations": 4}}
margins = st.sampled_from([0, "1/4"])


@st.composite
def roomy_jobs(draw):
    """Rule jobs with enough other baskets that adding items can usually hide them."""
    rows, secrets, thresholds = draw(strategies.jobs(["rules"], by_share=False))
    others = draw(st.lists(st.sampled_from(["x", "y", "xy", "ax", "by", "cd"]), min_size=25, max_size=40))
    return rows + [list(other) for other in others], secrets, thresholds


def genome_of(problem):
    try:
        genome = Genome.of(PartialRelease.start(problem))
    except CannotHideError:
        assume(False)
    assume(genome.targets)
    return genome


def sample(genome, size, seed=0):
    search = Search(n_var=int(genome.bounds[-1]), n_obj=3)
    return search, HeadSampling(genome).do(search, size, random_state=np.random.default_rng(seed)).get("X")


def wide_job(seed=0):
    """Hundreds of genes, in segments that overlap."""
    held = np.random.default_rng(seed).random((600, 7)) < 0.3
    held[:150, :4] |= np.random.default_rng(seed + 1).random((150, 4)) < 0.9
    rows = [[item for item, has in zip("abcdefg", row, strict=True) if has] or ["z"] for row in held]
    secrets = [(frozenset(left), frozenset(right)) for left, right in map(str.split, ["a b", "bc d", "d ac"])]
    return rows, secrets, {"min_count": 30, "confidence": "45%"}


def hide(job, method, **options):
    rows, secrets, thresholds = job
    return unmine.hide(
        rows,
        [naive.text(secret) for secret in secrets],
        method=method,
        allow_unchanged=True,
        allow_absent=True,
        **thresholds,
        **options,
    )


@given(strategies.jobs(["rules"]), margins)
def test_the_shortfall_is_the_least_that_hides(job, margin):
    for target in problem_of(*job, margin).targets:
        least = next(more for more in range(999) if target.is_met(target.count, target.antecedent_count + more))
        assert shortfall(target) == least


@given(roomy_jobs() | strategies.jobs(["rules"]), margins)
def test_1a_makes_its_twins_edits(job, margin):
    problem = problem_of(*job, margin)
    if (expected := twins.one_a(problem)) is None:
        with pytest.raises(CannotHideError, match="min-loss or fhsar"):
            one_a(problem)
    else:
        assert cells(one_a(problem).added) == expected


def check_scores(genome, protect):
    problem = genome.release.problem
    scorer, population = Scorer(genome), sample(genome, 4)[1]
    truth = np.array([twins.score(problem, twins.release(genome, genes), protect) for genes in population])
    early = scorer.score(population)
    assert (early[:, :2] == truth[:, :2]).all() and (early[:, 2] <= truth[:, 2]).all()
    for genes in population:
        assert rows_of(genome.decode(genes).baskets) == twins.release(genome, genes)
        scorer.track_ghosts(genes)
    assert scorer.score(population).tolist() == truth.tolist()
    return truth


@given(roomy_jobs(), margins, st.sampled_from(["rules", "itemsets", "both"]), st.sampled_from([None, 2]))
def test_scores_match_mining_each_release(job, margin, protect, max_length):
    rows, secrets, thresholds = job
    problem = problem_of(rows, secrets, thresholds | {"max_length": max_length}, margin, protect=protect)
    check_scores(genome_of(problem), protect)


def test_scores_of_long_chromosomes():
    problem = problem_of(*wide_job(), protect="both")
    genome = Genome.of(PartialRelease.start(problem))
    assert genome.bounds[-1] > 128
    assert check_scores(genome, "both").any(axis=0).all()


def test_operators_keep_segments_distinct_candidates():
    genome, random = Genome.of(PartialRelease.start(problem_of(*wide_job()))), np.random.default_rng(0)
    scorer, (search, parents) = Scorer(genome), sample(genome, 10)
    scorer.score(parents)
    pairs = np.arange(10).reshape(5, 2)
    offspring = SegmentCrossover(genome, 1).do(search, Population.new("X", parents), pairs, random_state=random)
    children = offspring.get("X")
    for pair, (mother, father) in enumerate(pairs):
        assert sorted([*children[pair], *children[pair + 5]]) == sorted([*parents[mother], *parents[father]])
    assert not {genes.tobytes() for genes in children} <= {genes.tobytes() for genes in parents}
    assert (AimedMutation(scorer, 0).do(search, offspring, random_state=random).get("X") == children).all()
    mutants = AimedMutation(scorer, 1).do(search, offspring, random_state=random).get("X")
    assert (mutants != children).any(axis=1).all()
    for genes in (*parents, *children, *mutants):
        for target, segment in zip(genome.targets, genome.segments(genes), strict=True):
            assert len(set(segment)) == len(segment) == shortfall(target)
            assert all(twins.is_candidate(target, set(genome.release.baskets[row])) for row in segment)


@settings(max_examples=30)
@given(roomy_jobs(), margins)
def test_the_front_starts_with_the_release_and_nothing_on_it_is_dominated(job, margin):
    rows, secrets, thresholds = job
    try:
        result = hide(job, "emo-add-item", margin=margin, **METHODS["emo-add-item"])
    except CannotHideError:
        assume(False)
    assert not any(naive.minable(result.data, secret, **thresholds) for secret in secrets)
    lost, ghost = naive.side_effects(rows, result.data, secrets, **thresholds)
    front = result.details["front"]
    assert front[0] == {"exposed": 0, "lost": len(lost), "ghost": len(ghost), "edits": len(result.edits.added)}
    scores = np.array([[point["exposed"], point["lost"], point["ghost"]] for point in front])
    assert (scores[:, None] <= scores).all(axis=2).sum() == len(front)
    assert all(exposed or lost + ghost >= scores[0].sum() for exposed, lost, ghost in scores)


def test_the_search_finds_the_rows_that_1a_misses():
    """Only the long rows that hold c spare a ==> c. Nothing can spare a ==> b, c."""
    rows = naive.baskets("abc " * 10 + "x y z " * 5)
    rows += [["c", f"{row}", f"-{row}"] for row in range(30)]
    job = rows, [(frozenset("a"), frozenset("b"))], {"min_count": 10, "confidence": "50%"}
    assert hide(job, "1a", margin=0).audit.side_effects == 2
    assert hide(job, "emo-add-item", margin=0, generations=10).audit.side_effects == 1


@pytest.mark.parametrize("method", METHODS)
def test_a_revived_rule_is_hidden_again(method):
    """c ==> d can only take the rows that hold a, and a ==> c sits just under the threshold."""
    secrets = [(frozenset("a"), frozenset("c")), (frozenset("c"), frozenset("d"))]
    job = naive.baskets("acd " * 15 + "a " * 4 + "xyd " * 9), secrets, {"min_count": 3, "confidence": Fraction(4, 5)}
    result = hide(job, method, margin=0, **METHODS[method])
    assert not any(naive.minable(result.data, secret, **job[2]) for secret in job[1])
    assert naive.count(result.data, "a") > naive.count(job[0], "a")


@pytest.mark.parametrize("method", METHODS)
def test_too_few_candidate_rows(method):
    with pytest.raises(CannotHideError, match=r"a ==> b: it needs 4 baskets .* there are 1\. Use --method min-loss"):
        unmine.hide(naive.baskets("ab ab ab b c"), ["a ==> b"], min_count=2, confidence="50%", method=method)


@pytest.mark.parametrize("method", METHODS)
def test_a_rule_that_is_hidden_already_needs_no_edit(method):
    result = unmine.hide(
        naive.baskets("ab a a c"), ["a ==> b"], min_count=1, confidence="50%", method=method, allow_unchanged=True
    )
    assert not len(result.edits.added)


def test_a_run_is_silent_and_follows_the_seed(capfd):
    rows, secrets, thresholds = wide_job()
    job = rows, secrets[:1], thresholds
    runs = [hide(job, "emo-add-item", seed=seed, population=5, generations=12) for seed in (1, 1, 2)]
    assert runs[0].data == runs[1].data != runs[2].data
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("population", value) for value in (1, 2.5, 10**6)),
        *(("generations", value) for value in (0, "9")),
        *(("crossover", value) for value in (-0.1, 95, float("nan"))),
        *(("mutation", value) for value in (True, "10%", [0.1])),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(InputError, match=f"--{name}") as caught:
        hide(wide_job(), "emo-add-item", **{name: value})
    assert caught.value.field == name
