"""`hide`, `verify` and `mine` on Spark. The baskets stay on the executors; the driver holds patterns and counts."""

from unmine.errors import InputError

try:
    from unmine.spark.api import hide, mine, verify
except ModuleNotFoundError as error:
    if error.name not in ("pyspark", "py4j"):
        raise
    raise InputError("Spark needs Java 17 and its extra: in a clone, pip install '.[spark]'.", "spark") from None

__all__ = ["hide", "mine", "verify"]
