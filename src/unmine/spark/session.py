"""Starting Spark, pinning frames so that they cannot be recomputed, and putting Spark's errors in words."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import DataFrame, SparkSession

from unmine.errors import InputError

MAX_BROADCAST = 1_000_000
"""Rows that are sent to every executor for a join, which spares shuffling the data."""
_ON_ONE_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
_EVERYWHERE = {
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    # The excerpt has a limit of its own.
    "spark.driver.maxResultSize": "0",
    # Storing rows holds on to the last hundred, and each of ours is a block of many megabytes.
    "spark.serializer.objectStreamReset": "2",
    # A folder named store=007 must not become the number 7.
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # Without this, Spark knows no cp1252.
    "spark.sql.legacy.javaCharsets": "true",
}


def open_session(master: str) -> SparkSession:
    """The running session, or a new one. A local one listens on loopback only, and has no web UI."""
    if running := SparkSession.getActiveSession():
        if running.sparkContext.master != master:
            raise InputError(f"Spark is already running on {running.sparkContext.master}, not {master}.", "spark")
        return running
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later, and there is no `java` on the PATH.", "spark")
    settings = dict(_EVERYWHERE)
    if master.startswith("local"):
        settings |= _ON_ONE_MACHINE
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    return SparkSession.builder.master(master).appName("unmine").config(map=dict(settings)).getOrCreate()


def pinned(frame: DataFrame, eager: bool = True) -> DataFrame:
    """The rows, stored and cut off from their recipe. A cache would be refilled, perhaps with other rows."""
    if frame.sparkSession.sparkContext.getCheckpointDir():
        return frame.checkpoint()
    return frame.localCheckpoint(eager, StorageLevel.DISK_ONLY)


def joined(rows: DataFrame, other: DataFrame, size: int, on: str, how: str = "inner") -> DataFrame:
    """`other` has `size` rows, which Spark cannot tell of a stored frame."""
    return rows.join(other.hint("broadcast") if size <= MAX_BROADCAST else other, on, how)


@contextmanager
def explained() -> Iterator[None]:
    """Spark's own failures, such as a damaged file or a lost executor, without the Java stack."""
    try:
        yield
    except Py4JJavaError as error:
        cause = error.java_exception
        while cause.getCause() is not None:
            cause = cause.getCause()
        raise InputError(f"Spark failed: {cause.toString().splitlines()[0]}", "spark") from error
    except PySparkException as error:
        lines = str(error).strip().splitlines()
        raise InputError(f"Spark failed: {lines[-1 if isinstance(error, PythonException) else 0]}", "spark") from error
