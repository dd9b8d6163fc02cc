"""The ways to edit a row: sets of items in which each breaks a secret that the others leave whole."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from unmine.model.arrays import Sets

Way = tuple[int, ...]
_FEWEST = 16


def list_ways(secrets: Sets, signatures: Sets, budget: int) -> tuple[list[list[Way]], bool]:
    """The ways for each set of secrets, and whether all are listed. The first of each breaks every secret.

    Where the budget does not reach, the shortest ways are listed, and the steps to that first one.
    """
    listed: list[list[Way]] = [[] for _ in range(len(signatures))]
    complete = True
    for done, signature in enumerate(np.argsort(signatures.lengths, kind="stable").tolist()):
        breaks: dict[int, int] = {}
        for bit, secret in enumerate(signatures[signature].tolist()):
            for item in secrets[secret].tolist():
                breaks[item] = breaks.get(item, 0) | 1 << bit
        most = max(_FEWEST, budget // (len(signatures) - done))
        ways = list(islice(_shortest_first(breaks), most + 1))
        steps = list(_greedy_steps(breaks, (1 << len(signatures[signature])) - 1))
        listed[signature] = list(dict.fromkeys([*reversed(steps), *ways]))
        budget, complete = budget - len(ways), complete and len(ways) <= most
    return listed, complete


def _shortest_first(breaks: dict[int, int]) -> Iterator[Way]:
    """Every part of a way is a way, so each level extends the last. Secrets are bits."""
    items = sorted(breaks)
    level: list[tuple[Way, int, int, int]] = [((), 0, 0, 0)]
    while level:
        longer = []
        for way, start, broken, twice in level:
            for place in range(start, len(items)):
                item = items[place]
                shared = twice | broken & breaks[item]
                if breaks[item] & ~broken and all(breaks[other] & ~shared for other in way):
                    yield (*way, item)
                    longer.append(((*way, item), place + 1, broken | breaks[item], shared))
        level = longer


def _greedy_steps(breaks: dict[int, int], whole: int) -> Iterator[Way]:
    way: list[int] = []
    while whole:
        way.append(max((((bits & whole).bit_count(), item) for item, bits in breaks.items()))[1])
        whole &= ~breaks[way[-1]]
        yield tuple(sorted(way))
