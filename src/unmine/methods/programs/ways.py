"""The ways to edit a row: sets of items in which each breaks a secret that the others leave whole."""

from collections.abc import Iterator
from itertools import islice

from unmine.model.arrays import Ints, Sets

Way = tuple[int, ...]


def list_ways(secrets: Sets, held: Ints, most: int) -> tuple[list[Way], bool]:
    """The ways for a row that holds these secrets, and whether they are all listed.

    If there are over `most`, the shortest are listed, with the steps to one that breaks every secret.
    """
    breaks: dict[int, int] = {}
    for bit, secret in enumerate(held.tolist()):
        for item in secrets[secret].tolist():
            breaks[item] = breaks.get(item, 0) | 1 << bit
    ways = list(islice(_shortest_first(breaks), most + 1))
    if len(ways) <= most:
        return ways, True
    return list(dict.fromkeys([*ways, *_greedy_steps(breaks, (1 << len(held)) - 1)])), False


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
