"""Telling whether a call is for Spark, without importing it for any other."""

from importlib import import_module
from typing import Any


def spark_for(master: str | None, *data: object) -> Any:
    """`unmine.spark` if there is a master or a Spark DataFrame, and otherwise None."""
    is_frame = any(kind.__module__.startswith("pyspark.") for each in data for kind in type(each).__mro__)
    return import_module("unmine.spark") if is_frame or master is not None else None
