"""The greedy methods as their sources state them, recounting everything at every step.

They share only the seed with the product: it orders the rows, and then the items, for ties.
"""

import math
from fractions import Fraction

from tests import naive
from tests.methods.published.greedy.problems import rows_of


class Work:
    def __init__(self, problem):
        self.problem = problem
        self.original, self.rows = rows_of(problem.baskets), rows_of(problem.baskets)
        random = problem.random()
        self.row_place = random.permutation(len(self.rows)).tolist()
        self.item_place = random.permutation(len(problem.baskets.names)).tolist()

    def count(self, itemset):
        return naive.count(self.rows, itemset)

    def holders(self, itemset):
        found = [row for row, items in enumerate(self.rows) if set(itemset) <= items]
        return sorted(found, key=self.row_place.__getitem__)

    def shuffled(self, items):
        return sorted(items, key=self.item_place.__getitem__)

    def border(self):
        secrets = [set(secret.items) for secret in self.problem.secrets]
        frequent = naive.frequent(self.original, self.problem.min_count, self.problem.thresholds.max_length)
        innocent = [itemset for itemset in frequent if not any(secret <= itemset for secret in secrets)]
        return [itemset for itemset in innocent if not any(itemset < other for other in innocent)]

    def in_turn(self, order, choose):
        def key(target):
            return order(target), sorted(self.item_place[item] for item in target.pattern.items)

        for target in sorted(self.problem.targets, key=key):
            while self.count(target.pattern.items) > target.limit:
                row, item = choose(self.holders(target.pattern.items), self.shuffled(target.pattern.items))
                self.rows[row].remove(item)
        return self.removed()

    def removed(self):
        return {(row, item) for row, items in enumerate(self.original) for item in items - self.rows[row]}


def max_min(problem, spare_weakest):
    work = Work(problem)
    border = work.border()

    def choose(rows, items):
        floor = {item: min((work.count(b) for b in border if item in b), default=math.inf) for item in items}
        tied = [item for item in items if floor[item] == max(floor.values())]
        weakest = {item: [b for b in border if item in b and work.count(b) == floor[item]] for item in tied}
        cells = [(row, item) for item in tied for row in rows]
        if not spare_weakest:
            return cells[0]
        return min(cells, key=lambda cell: sum(b <= work.rows[cell[0]] for b in weakest[cell[1]]))

    return work.in_turn(lambda target: (target.count, -len(target.pattern.items)), choose)


def weighted_border(problem):
    work = Work(problem)
    border, least = work.border(), problem.min_count

    def weight(itemset):
        before, now = naive.count(work.original, itemset), work.count(itemset)
        return Fraction(before - now + 1, before - least) if now > least else len(border) + 1 + least - now

    def choose(rows, items):
        weights = {itemset: weight(itemset) for itemset in border}
        cells = [(row, item) for row in rows for item in items]
        return min(cells, key=lambda cell: sum(weights[b] for b in border if cell[1] in b and b <= work.rows[cell[0]]))

    return work.in_turn(lambda target: (-len(target.pattern.items), target.count), choose)


def fhsar(problem):
    work = Work(problem)
    while exposed := [
        set(target.pattern.items)
        for target in problem.targets
        if not target.is_met(work.count(target.pattern.items), work.count(target.pattern.antecedent))
    ]:
        weights = {}
        for row in work.holders(()):
            items = work.rows[row]
            for item in work.shuffled(items):
                shared = sum(item in secret and secret <= items for secret in exposed)
                weights[row, item] = Fraction(shared, 2 ** (len(items) - 1))
        row, item = max(weights, key=weights.get)
        work.rows[row].remove(item)
    return work.removed()
