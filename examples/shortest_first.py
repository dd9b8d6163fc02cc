"""A plug-in: unmine hide DATA ... --method examples/shortest_first.py:shortest_first"""

from unmine import Edits, Problem


def shortest_first(problem: Problem, *, victim: str = "commonest") -> Edits:
    """Take one item of each secret out of the shortest baskets that hold it."""
    baskets = [set(basket.tolist()) for basket in problem.baskets]
    choose = {"commonest": max, "rarest": min}[victim]
    # Shuffle first, so that ties do not put all the edits at the start of the file.
    order = sorted(problem.random().permutation(len(baskets)).tolist(), key=lambda row: len(baskets[row]))
    removed = []
    for target in problem.targets:
        secret = target.pattern
        item = choose(secret.consequent, key=lambda each: problem.baskets.item_counts[each])
        holders = [row for row in order if baskets[row].issuperset(secret.items)]
        for row in holders[: max(0, len(holders) - target.limit)]:
            baskets[row].remove(item)
            removed.append((row, item))
    return Edits(removed)
