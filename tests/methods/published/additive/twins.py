"""Adding items, on plain sets."""

from tests import naive
from tests.methods.published.greedy.problems import rows_of


def is_met(target, rows):
    return target.is_met(naive.count(rows, target.pattern.items), naive.count(rows, target.pattern.antecedent))


def is_candidate(target, items):
    return not set(target.pattern.antecedent) <= items and not set(target.pattern.consequent) <= items


def one_a(problem):
    """One row at a time, until every rule is hidden. None if the rows run out."""
    original, rows = rows_of(problem.baskets), rows_of(problem.baskets)
    shuffle = problem.random().permutation(len(rows)).tolist()
    targets = sorted(problem.targets, key=lambda target: (target.pattern.antecedent, target.pattern.items))
    while not all(is_met(target, rows) for target in targets):
        for target in targets:
            left = set(target.pattern.antecedent)
            while not is_met(target, rows):
                candidates = [rows[row] for row in shuffle if is_candidate(target, rows[row])]
                if not candidates:
                    return None
                min(candidates, key=lambda items: (len(left - items), len(items))).update(left)
    return {(row, item) for row, items in enumerate(rows) for item in items - original[row]}


def release(genome, genes):
    rows = rows_of(genome.release.baskets)
    for target, segment in zip(genome.targets, genome.segments(genes), strict=True):
        for row in segment:
            rows[row] |= set(target.pattern.antecedent)
    return rows


def score(problem, after, protect):
    """Exposed, lost and ghost, from mining both sides in full."""

    def knowledge(rows):
        counts = naive.frequent(rows, problem.min_count, problem.thresholds.max_length)
        rules = naive.rules(counts, problem.thresholds.confidence)
        return {"rules": rules, "itemsets": set(counts), "both": rules | set(counts)}[protect]

    old, new = knowledge(rows_of(problem.baskets)), knowledge(after)
    secrets = {(frozenset(secret.antecedent), frozenset(secret.consequent)) for secret in problem.secrets}
    return [sum(not is_met(target, after) for target in problem.targets), len(old - secrets - new), len(new - old)]
