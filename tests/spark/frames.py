"""Small data for the Spark tests."""

import random

import pyarrow as pa


def shop(size, seed=0):
    rng = random.Random(seed)
    odds = dict(zip("abcdefg", (0.7, 0.6, 0.5, 0.5, 0.3, 0.2, 0.1), strict=True))
    return [[item for item in odds if rng.random() < odds[item]] or ["h"] for _ in range(size)]


def frame_of(spark, rows):
    """Made from Arrow, which starts no Python worker."""
    return spark.createDataFrame(pa.table({"id": range(len(rows)), "items": pa.array(rows, pa.list_(pa.string()))}))


def rows_of(frame):
    return [row["items"] for row in frame.collect()]


def named(patterns):
    """As the naive twins spell them."""
    itemsets = {frozenset(each.items) for each in patterns.itemsets}
    return itemsets | {(frozenset(each.antecedent), frozenset(each.consequent)) for each in patterns.rules}
