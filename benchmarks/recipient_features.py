"""What a recipient can measure of each pair and triple in a release. None of this is the product's code."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

MOST_TRIPLES = 10_000
RANKS = (4, 16)
"""Of the low-rank fits that predict a link from all others."""

Features = dict[str, np.ndarray]


def deviations(count: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (count - expected) / np.sqrt(np.maximum(expected, 0) + 1)


class Reading:
    """Baskets, as the 0/1 matrix of some items."""

    def __init__(self, rows: list[list[str]], items: list[str], min_count: int) -> None:
        place = {item: column for column, item in enumerate(items)}
        cells = np.array([(number, place[item]) for number, row in enumerate(rows) for item in row if item in place])
        self.held = sparse.csc_matrix((np.ones(len(cells)), cells.T), shape=(len(rows), len(items)))
        self.sizes, self.min_count = np.array([len(row) for row in rows]), min_count
        self.count = (self.held.T @ self.held).toarray()
        self.totals = self.count.diagonal()
        self.chance = self.expected(self.held, 1)
        self.excess = deviations(self.count, self.chance) * (1 - np.eye(len(items)))

    def expected(self, sides: sparse.csc_matrix, length: int, power: int = 0) -> np.ndarray:
        """By side and item: their meetings if unrelated, each weighed by a power of the basket's log size."""
        by_size = sparse.csr_matrix((np.ones(len(self.sizes)), (self.sizes, np.arange(len(self.sizes)))))
        size = np.arange(by_size.shape[0]).clip(1)
        weight = (size - length).clip(0) / size / np.bincount(self.sizes).clip(1) * np.log(size) ** power
        return (by_size @ sides).toarray().T @ ((by_size @ self.held).toarray() * weight[:, None])

    def holding(self, first: np.ndarray, second: np.ndarray) -> sparse.csc_matrix:
        """A column for each pair."""
        return self.held[:, first].multiply(self.held[:, second]).tocsc()

    @cached_property
    def direct(self) -> np.ndarray:
        """Partial correlations, in standard errors."""
        covariance = self.count - np.outer(self.totals, self.totals) / len(self.sizes)
        precision = np.linalg.inv(covariance + 1e-3 * np.eye(len(covariance)))
        scale = np.sqrt(precision.diagonal())
        return -precision / np.outer(scale, scale) * np.sqrt(len(self.sizes))

    @cached_property
    def tables(self) -> Features:
        """By item and item."""
        links = self.excess.clip(0)
        unit = links / np.sqrt((links**2).sum(axis=1, keepdims=True) + 25)
        likeness = unit @ unit.T * (1 - np.eye(len(links)))
        order = (-likeness).argsort(axis=1).argsort(axis=1)
        log_sizes = (self.held.T @ self.held.multiply(np.log(self.sizes)[:, None])).toarray()
        usual_size = self.expected(self.held, 1, power=1) / self.chance.clip(1e-9)
        found = {
            "excess": self.excess,
            "partial correlation": self.direct,
            "same friends": likeness,
            "same friends, by rank": np.log1p(np.minimum(order, order.T)),
            "strongest common friend": np.array([np.minimum(row, links).max(axis=1) for row in links]),
            "size of the baskets with both": (log_sizes - self.count * usual_size) / np.sqrt(self.count + 1),
        }
        values, vectors = np.linalg.eigh(np.arcsinh(self.excess))
        for rank in RANKS:
            fitted = (vectors[:, -rank:] * values[-rank:]) @ vectors[:, -rank:].T
            found[f"gap to a fit of rank {rank}"] = np.arcsinh(self.excess) - fitted
        return found

    def pairs(self) -> tuple[np.ndarray, Features]:
        """Every pair, and its features."""
        first, second = np.triu_indices(len(self.totals), 1)
        pairs, count = np.column_stack([first, second]), self.count[first, second]
        found = {name: table[first, second] for name, table in self.tables.items()}
        found |= {
            "count": count / self.min_count,
            "chance": self.chance[first, second] / self.min_count,
            "confidence": count / self.totals[pairs].min(axis=1).clip(1),
        }
        return pairs, found | self._of_items(pairs)

    def triples(self) -> tuple[np.ndarray, Features]:
        """The triples whose rarest pair is commonest, and their features."""
        triples = self._likely_triples()
        gaps = [
            (triples[:, one], triples[:, other], triples[:, 3 - one - other])
            for one, other in combinations(range(3), 2)
        ]
        width = len(self.totals)
        keys, side_of = np.unique(np.array([one * width + other for one, other, _ in gaps]), return_inverse=True)
        sides, rest = self.holding(keys // width, keys % width), np.array([last for _, _, last in gaps])
        cells = side_of.reshape(3, -1), rest
        count, chances = (sides.T @ self.held).toarray()[cells][0], self.expected(sides, 2)[cells]
        parts = np.array([self.count[one, other] for one, other, _ in gaps])
        # Two of its items meet by chance among the baskets that hold the third.
        implied = deviations(count, parts.prod(axis=0) / parts.clip(1) / self.totals[rest].clip(1))
        found = {
            "count": count / self.min_count,
            "chance": chances.max(axis=0) / self.min_count,
            "confidence": count / parts.min(axis=0).clip(1),
            "excess": deviations(count, chances.max(axis=0)),
            "excess of the strongest split": deviations(count, chances.min(axis=0)),
            "partial correlation": implied.mean(axis=0),
            "gap to its parts": implied.min(axis=0),
            "rarest pair": parts.min(axis=0) / self.min_count,
            "commonest pair": parts.max(axis=0) / self.min_count,
        }
        for name, table in self.tables.items():
            of_pairs = np.array([table[one, other] for one, other, _ in gaps])
            found |= {
                f"least of its pairs' {name}": of_pairs.min(axis=0),
                f"most of its pairs' {name}": of_pairs.max(axis=0),
            }
        found["same friends"] = found.pop("least of its pairs' same friends")
        return triples, found | self._of_items(triples)

    def _likely_triples(self) -> np.ndarray:
        met = np.triu(self.count >= self.min_count / 8, 1)
        first, second = np.nonzero(met)
        pair, third = np.nonzero(met[first] & met[second])
        first, second = first[pair], second[pair]
        rarest = np.min([self.count[first, second], self.count[first, third], self.count[second, third]], axis=0)
        return np.column_stack([first, second, third])[np.argsort(-rarest, kind="stable")[:MOST_TRIPLES]]

    def _of_items(self, itemsets: np.ndarray) -> Features:
        """What each item shows by itself, whatever it is paired with."""
        alone = np.asarray(self.held[self.sizes == 1].sum(axis=0)).ravel() / self.totals.clip(1)
        figures = {
            "count": self.totals / self.min_count,
            "share bought alone": alone / max(alone.mean(), 1e-9),
            "strongest link": self.excess.max(axis=1),
        }
        return {
            f"items' {end} {name}": pick(values[itemsets], axis=1)
            for name, values in figures.items()
            for end, pick in (("least", np.min), ("most", np.max))
        }
