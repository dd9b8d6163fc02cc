import gc
import os
import pickle
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from unmine.job import rehearsal
from unmine.runtime import progress

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads spin as each process starts.
gc.set_threshold(50_000)

# Hypothesis mixes in constants from the modules imported so far, so examples would depend on the order of the tests.
providers._get_local_constants = lambda: providers._local_constants
# The first call of a kernel compiles it, so no example can be given a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


LONGEST = ["spark", "io", "web", "methods", "job", "test_docs.py", "cli", "comparison"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give each folder to one worker, the longest first. Two would start its servers and compile its kernels twice."""
    folders = {item: item.path.relative_to(Path(__file__).parent).parts[0] for item in items}
    for item, folder in folders.items():
        item.add_marker(pytest.mark.xdist_group(folder))
    items.sort(key=lambda item: [*LONGEST, folders[item]].index(folders[item]))


def pytest_collection_finish():
    gc.freeze()  # Hypothesis collects garbage for each test, and what is loaded by now stays.


@pytest.fixture(scope="session", autouse=True)
def cold_as_warm():
    """Any test may be the first to need a kernel. In this process, that neither shows nor starts another process."""
    rehearsal._once.acquire(blocking=False)
    report = progress.report
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(progress, "report", lambda stage, done=None: stage == progress.COMPILING or report(stage, done))
        yield


@pytest.fixture
def no_workers(monkeypatch):
    """Runs a worker's tasks in this process, without limits, for tests whose subject is not the process."""

    def call(worker, name, task, *limits):
        output = os.dup(1)  # A method's task takes it over.
        try:
            return pickle.loads(pickle.dumps(task()))
        finally:
            os.dup2(output, 1)
            os.close(output)

    monkeypatch.setattr("unmine.runtime.worker.Worker.call", call)
    monkeypatch.setattr(sys, "path", [*sys.path])  # A plug-in's folder joins it.


@pytest.fixture(scope="session")
def shared():
    """The folder of public benchmark data, which is not part of the project."""
    folder = Path(os.environ.get("UNMINE_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the folder of benchmark data is missing")
    return folder
