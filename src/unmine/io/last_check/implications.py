"""Values that tell which items a basket has, and so restore an item that was removed: a bundle's code, a category."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from unmine.io.derived.excerpt import ITEM, Excerpt
from unmine.io.derived.places import PADDING
from unmine.io.derived.significance import chance_of_overlap, significant
from unmine.io.derived.statistics import items_implying, rank_correlations, share
from unmine.io.last_check.alarm import FEWEST, Test
from unmine.model.arrays import Floats, Ints, Mask, distinct, pair_keys
from unmine.model.baskets import Baskets

_WORD = re.compile(r"\w+(?:[.:-]\w+)*")
_MOST_TOKENS = 20
_OF_EDITED = 0.1
"""A token in a smaller share of the edited baskets is passed over, as one loyal customer's would be."""
_NEARLY_ALWAYS = 0.9
_EXPLAINED = 0.8
"""If a basket's other items imply an item with this confidence, a token adds little."""
_CHANCE = 1e-4
_WITH_SIZE = 0.5
"""The rank correlation with a basket's size from which a value may be a band of its total."""
_EXACT = 0.98
_MOST_PARTNERS = 8
_NEWTON_STEPS, _RIDGE = 15, 1e-3


class Original(NamedTuple):
    """The whole file. A sample has more than its share of edited baskets, so what it suggests is confirmed here."""

    baskets: Baskets
    where: Callable[[int, Callable[[str], bool]], Mask]
    """Marks the baskets in which a column has a text that passes."""


def token_tests(lines: Excerpt, column: int, edited: Mask, original: Original) -> Iterator[Test]:
    """For each common token of the column, a test that its baskets have the items that go with it in the original."""
    cells, items = lines[column], lines[ITEM]
    pairs = distinct(pair_keys(lines.basket, cells.codes)[edited[lines.basket]])
    counts: Counter[str] = Counter()
    for code, count in Counter(pairs.astype(np.int32).tolist()).items():
        counts.update(dict.fromkeys(_tokens(cells.distinct[code]), count))
    tokens = (token for token, count in counts.most_common(_MOST_TOKENS) if count >= _OF_EDITED * edited.sum())
    # To have any value at all may tell as much, as a pump's number tells of fuel.
    tests: list[Callable[[str], bool]] = [*(partial(_has_token, token) for token in tokens), _is_filled]
    for passes in tests:
        has = partial(_lines_with, column, passes)
        marked = lines.sums(at := has(lines)) > 0
        if not FEWEST <= marked.sum() < len(marked):
            continue
        if len(found := items_implying(lines.basket, items.codes, marked)):
            yield partial(_lacks_items, has, {items.distinct[code] for code in found.tolist()})
        holders = partial(original.where, column, passes)
        for item in _implied_items(lines, at, original.baskets, holders):
            yield partial(_lacks_items, has, {item})


def bundle_tests(lines: Excerpt, column: int, edited: Mask) -> Iterator[Test]:
    """The values that an item's lines have only beside another item, as a bundle's price."""
    cells, items = lines[column], lines[ITEM]
    common = np.argsort(-np.bincount(items.codes[edited[lines.basket]]), kind="stable")[:_MOST_PARTNERS].tolist()
    rows = {code: np.flatnonzero(items.codes == code) for code in common}
    held = {code: lines.sums(items.codes == code) > 0 for code in common}
    pairs = [(own, partner) for own, partner in permutations(common, 2) if (held[own] & held[partner]).sum() >= FEWEST]
    for own, partner in pairs:
        beside, codes = held[partner][lines.basket[rows[own]]], cells.codes[rows[own]]
        together, apart = (np.bincount(codes[each], minlength=len(cells.distinct)) for each in (beside, ~beside))
        # Values seen once estimate the share of unseen ones (Good and Turing). If it is high, a new value says nothing.
        if apart.sum() < 2 * FEWEST or (apart == 1).sum() > (1 - _EXPLAINED) * apart.sum():
            continue
        special = (together > 1) & (apart <= (1 - _NEARLY_ALWAYS) * together)
        if together[special].sum() >= max(FEWEST, together.sum() / 2) and share(special[codes[~beside]]) < _OF_EDITED:
            texts = {cells.distinct[code] for code in np.flatnonzero(special).tolist()}
            has = partial(_lines_of_with, items.distinct[own], column, texts)
            # Large baskets have any partner more often, and other buyers, who pay other prices. So like meets like.
            sizes = np.log2(lines.sums(items.codes != partner)[held[own]]).astype(np.int64)
            chance = chance_of_overlap(lines.sums(has(lines))[held[own]] > 0, held[partner][held[own]], sizes)
            # Any set of the repeated values could have been the special one.
            repeated = int((together + apart > 1).sum())
            if significant(chance, len(pairs) * repeated * math.comb(repeated, len(texts))):
                yield partial(_lacks_items, has, {items.distinct[partner]})


def union_tests(lines: Excerpt, edited: Mask) -> Iterator[tuple[str, Test]]:
    """The items that a basket has exactly when it has one of several others, as a matrix's `any alcohol`."""
    items = lines[ITEM]
    totals, counts = np.bincount(items.codes), np.bincount(items.codes[edited[lines.basket]])
    for code in np.argsort(-counts, kind="stable")[:_MOST_TOKENS].tolist():
        marked = lines.sums(items.codes == code) > 0
        inside = np.bincount(items.codes, marked[lines.basket])
        members = (inside == totals) & (share(marked) ** totals < _CHANCE) & (totals < totals[code])
        if members.any() and share(lines.sums(members[items.codes])[marked] > 0) >= _NEARLY_ALWAYS:
            name, names = items.distinct[code], {items.distinct[each] for each in np.flatnonzero(members).tolist()}
            yield name, partial(_lacks_items, partial(_lines_of, name), names)


def band_tests(lines: Excerpt, flags: Set[str]) -> Iterator[tuple[str, Test]]:
    """The other items that a basket has exactly when a weighted sum of its `flags` is high or low, as `total=high`."""
    items = lines[ITEM]
    places = {name: place for place, name in enumerate(name for name in items.distinct if name in flags)}

    def held(lines: Excerpt) -> Floats:
        matrix = np.zeros((len(lines.counts), len(places) + 1))
        matrix[lines.basket, np.array([places.get(name, -1) for name in lines[ITEM].distinct])[lines[ITEM].codes]] = 1
        matrix[:, -1] = 1  # The intercept.
        return matrix

    def test(name: str, weights: Floats, lines: Excerpt) -> Mask:
        return (lines.sums(_lines_of(name, lines)) > 0) & (held(lines) @ weights < 0)

    # With fewer baskets to a flag, some weights fit any column.
    for name in items.distinct if FEWEST * len(places) <= len(lines.counts) else ():
        if name not in flags:
            has = lines.sums(_lines_of(name, lines)).clip(0, 1)
            if abs(rank_correlations(has, lines.counts[None].astype(np.float64))[0]) >= _WITH_SIZE:
                weights = _logistic_weights(matrix := held(lines), has)
                if share((matrix @ weights > 0) == has) >= _EXACT:
                    yield name, partial(test, name, weights)


def _logistic_weights(matrix: Floats, outcomes: Floats) -> Floats:
    weights = np.zeros(matrix.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(matrix @ weights / 2)) / 2
        curvature = (matrix.T * (chances * (1 - chances))) @ matrix + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, matrix.T @ (outcomes - chances) - _RIDGE * weights)
    return weights


def _implied_items(lines: Excerpt, at: Mask, baskets: Baskets, holders: Callable[[], Mask]) -> Iterator[str]:
    """The items that nearly all a token's `holders` have, though neither their other items nor their size says so.

    `at` marks the sample's lines with the token.
    """
    items, marked = lines[ITEM], lines.sums(at) > 0
    pairs = distinct(pair_keys(lines.basket, items.codes))
    codes = pairs.astype(np.int32)
    usual = np.bincount(codes) / len(marked)
    implied = np.bincount(codes, marked[pairs >> 32]) >= _NEARLY_ALWAYS * marked.sum()
    for code in np.flatnonzero(implied & (usual ** marked.sum() < _CHANCE)).tolist():
        ids = baskets.items_named(items.distinct)
        others = (np.arange(len(ids)) != code) & (ids >= 0)
        hosts = items.codes[at & others[items.codes]]
        held = np.zeros(len(baskets), np.bool_)
        held[np.searchsorted(baskets.indptr, np.flatnonzero(baskets.indices == ids[code]), "right") - 1] = True
        if len(hosts) and share(held[with_token := holders()]) >= _NEARLY_ALWAYS:
            by_item = _rates(baskets.indices, np.repeat(held, baskets.lengths), len(baskets.names))[ids]
            by_size = _rates(baskets.lengths, held)[baskets.lengths[with_token]]
            if max(by_size.mean(), by_item[hosts].mean(), *by_item[implied & others]) < _EXPLAINED:
                yield items.distinct[code]


def _rates(groups: Ints, marked: Mask, count: int = 0) -> Floats:
    """The share of each group that is marked."""
    return np.asarray(np.bincount(groups, marked, count) / np.bincount(groups, minlength=count).clip(1), np.float64)


def _tokens(text: str) -> list[str]:
    return [text, *_WORD.findall(text)]


def _has_token(token: str, text: str) -> bool:
    return token in text and token in _tokens(text)


def _is_filled(text: str) -> bool:
    return not PADDING.fullmatch(text)


def _lines_with(column: int, passes: Callable[[str], bool], lines: Excerpt) -> Mask:
    return lines[column].where(passes)


def _lines_of(item: str, lines: Excerpt) -> Mask:
    return lines[ITEM].where(item.__eq__)


def _lines_of_with(item: str, column: int, texts: Set[str], lines: Excerpt) -> Mask:
    return _lines_of(item, lines) & lines[column].where(texts.__contains__)


def _lacks_items(has: Callable[[Excerpt], Mask], items: Set[str], lines: Excerpt) -> Mask:
    lacking: Mask = lines.sums(lines[ITEM].where(items.__contains__)) == 0
    return lacking & (lines.sums(has(lines)) > 0)
