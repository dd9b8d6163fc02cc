"""A dataset on Spark. Its lines stay on the executors; the driver holds patterns, counts and the baskets to edit."""

from unmine.errors import InputError

try:
    from unmine.spark.dataset import read_on_spark
except ModuleNotFoundError as error:
    if error.name not in ("pyspark", "py4j"):
        raise
    raise InputError("Spark needs Java 17 and its extra: in a clone, pip install '.[spark]'.", "spark") from None

__all__ = ["read_on_spark"]
