import os
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from tests.processes import has_ended, wait_for
from tests.runtime import tasks
from unmine.errors import InputError
from unmine.runtime import progress
from unmine.runtime.worker import Limits, RunFailedError, Worker


@pytest.fixture
def worker():
    with closing(Worker()) as made:
        yield made


def test_one_process_serves_until_it_dies(worker):
    environment, first = dict(os.environ), worker.call("pid", os.getpid, Limits())
    with pytest.raises(InputError, match="No") as refused:
        worker.call("refuse", tasks.refuse, Limits())
    assert refused.value.field == "support"
    assert worker.call("pid", os.getpid, Limits()) == first != os.getpid()
    (idle := psutil.Process(first)).kill()
    wait_for(lambda: has_ended(idle) and not worker._process.is_alive())
    second = worker.call("pid", os.getpid, Limits())
    worker.close()
    assert second != first and not psutil.pid_exists(second) and dict(os.environ) == environment


def test_earlier_tasks_do_not_count_against_the_memory_limit(worker):
    first = worker.call("hold", partial(tasks.hold, 200), Limits())
    limits = Limits(memory=psutil.Process(first).memory_info().rss + 100 * tasks.MEGABYTE)
    assert worker.call("hold", partial(tasks.hold, 200), limits) != first


def test_starting_and_compiling_do_not_count_against_the_time_limit(worker, monkeypatch):
    clock, hours = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600 * len(hours))
    with progress.listening(lambda stage, done: hours.append(stage)):
        task = partial(tasks.compile_slowly, tasks.SlowToLoad())
        assert worker.call("compile", task, Limits(seconds=1800)) == "compiled"
    assert len(hours) == 2


@pytest.mark.parametrize(("crash", "message"), [(True, "exited with status 7"), (False, "was cancelled")])
def test_a_tasks_children_end_with_it(worker, crash, message):
    children = []

    def listen(stage, done):
        children.append(psutil.Process(int(stage)))
        if not crash:
            worker.cancel()

    with progress.listening(listen), pytest.raises(RunFailedError, match=message):
        worker.call("task", partial(tasks.start_a_child, crash), Limits())
    wait_for(lambda: has_ended(children[0]))
