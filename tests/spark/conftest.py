import os
import shutil
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def installed():
    if not find_spec("pyspark") or not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the Spark tests need pyspark and Java 17")


@pytest.fixture(scope="session")
def start(installed):
    """Gives the session for a master. Starting one is slow, so it runs until a test asks for another."""
    from pyspark.sql import SparkSession

    from unmine.spark.session import open_session

    def stop():
        if running := SparkSession.getActiveSession():
            running.stop()

    def session_for(master):
        running = SparkSession.getActiveSession()
        if running and running.sparkContext.master != master:
            stop()
        session = open_session(master)
        # On tiny data, planning and compiling take longer than the work.
        session.conf.set("spark.sql.shuffle.partitions", "2")
        session.conf.set("spark.sql.adaptive.enabled", "false")
        session.conf.set("spark.sql.codegen.wholeStage", "false")
        return session

    with pytest.MonkeyPatch.context() as patch:
        java = "--driver-java-options '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'"
        patch.setenv("PYSPARK_SUBMIT_ARGS", f"{java} pyspark-shell")
        yield session_for
        stop()


@pytest.fixture
def spark(start):
    return start("local[2]")
