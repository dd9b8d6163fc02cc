"""Listing the sets of items that Inline may remove from a row.

Only irredundant sets are of use: each of their items breaks a secret that the others leave whole. Here `breaks` maps an
item to the row's secrets that hold it, as bits.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from unmine.model.arrays import Sets

VictimSet = tuple[int, ...]
_FEWEST_LISTED = 16
"""The victim sets that each class of rows gets, however little of the budget is left."""


def list_victim_sets(secrets: Sets, secret_classes: Sets, budget: int) -> tuple[list[list[VictimSet]], bool]:
    """The victim sets for each set of secrets that rows hold, and whether the lists are complete.

    The first of each list breaks all its secrets. About `budget` sets are listed in all. Where that is too few, a list
    has the shortest ones, and the greedy steps towards its first.
    """
    listed: list[list[VictimSet]] = [[] for _ in range(len(secret_classes))]
    complete = True
    for done, secret_class in enumerate(np.argsort(secret_classes.lengths, kind="stable").tolist()):
        breaks: dict[int, int] = {}
        for bit, secret in enumerate(secret_classes[secret_class].tolist()):
            for item in secrets[secret].tolist():
                breaks[item] = breaks.get(item, 0) | 1 << bit
        most = max(_FEWEST_LISTED, budget // (len(secret_classes) - done))
        victim_sets = list(islice(_shortest_first(breaks), most + 1))
        steps = list(_greedy_steps(breaks, (1 << len(secret_classes[secret_class])) - 1))
        listed[secret_class] = list(dict.fromkeys([*reversed(steps), *victim_sets]))
        budget, complete = budget - len(victim_sets), complete and len(victim_sets) <= most
    return listed, complete


def _shortest_first(breaks: dict[int, int]) -> Iterator[VictimSet]:
    """Every irredundant set. Any subset of one is irredundant too, so each length extends the one before."""
    items = sorted(breaks)
    level: list[tuple[VictimSet, int, int, int]] = [((), 0, 0, 0)]
    while level:
        longer = []
        for victim_set, start, broken, twice in level:
            for place in range(start, len(items)):
                item = items[place]
                shared = twice | broken & breaks[item]
                if breaks[item] & ~broken and all(breaks[other] & ~shared for other in victim_set):
                    yield (*victim_set, item)
                    longer.append(((*victim_set, item), place + 1, broken | breaks[item], shared))
        level = longer


def _greedy_steps(breaks: dict[int, int], whole: int) -> Iterator[VictimSet]:
    """Add the item that breaks most of the secrets still `whole`, until none is, and yield each set on the way."""
    victim_set: list[int] = []
    while whole:
        victim_set.append(max((((bits & whole).bit_count(), item) for item, bits in breaks.items()))[1])
        whole &= ~breaks[victim_set[-1]]
        yield tuple(sorted(victim_set))
