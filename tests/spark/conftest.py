import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

# On tiny data, starting, planning and compiling take longer than the work.
JAVA = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn200m -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
SETTINGS = {
    "spark.driver.extraJavaOptions": JAVA,
    "spark.executor.extraJavaOptions": JAVA,
    "spark.python.daemon.module": "tests.spark.daemon",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.ui.explainMode": "simple",
}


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
        return open_session(master)

    with pytest.MonkeyPatch.context() as patch:
        settings = " ".join(f"--conf '{name}={value}'" for name, value in SETTINGS.items())
        patch.setenv("PYSPARK_SUBMIT_ARGS", f"{settings} pyspark-shell")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        yield session_for
        stop()


@pytest.fixture
def spark(start):
    return start("local[2]")
