"""The cache of compiled kernels never changes a result, and never stops a job."""

import ast
import math
import operator
import os
import shutil
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.errors import NumbaError

import unmine
from unmine.job import rehearsal
from unmine.methods.min_loss.search.sweeps import run_sweep
from unmine.runtime import kernel_cache
from unmine.runtime.kernels import allocate, free, kernel, popcount
from unmine.runtime.worker import Worker

PACKAGE = Path(unmine.__file__).parent
PROBE = """
from unmine.probe_middle import ones
from unmine.runtime.kernels import kernel

@kernel
def count(words):
    return ones(words[0])
"""
RUN = """
import numpy as np
from unmine.probe import count
from unmine.runtime import progress
{}
stages = []
with progress.listening(lambda stage, done: stages.append(stage)):
    print(count(np.array([7], np.uint64)), "compiled" if stages else "loaded")
assert bool(stages) == ("numba" in __import__("sys").modules)
"""
BREAK_POPCOUNT = ("return int64((word *", "return 100 + int64((word *")


class Site:
    """A copy of the package's runtime, with a kernel that reaches `popcount` through another module."""

    def __init__(self, folder):
        self.folder, self.package = folder, folder / "unmine"
        shutil.copytree(PACKAGE / "runtime", self.package / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
        (self.package / "__init__.py").touch()
        (self.package / "probe.py").write_text(PROBE)
        (self.package / "probe_middle.py").write_text("from unmine.runtime.kernels import popcount as ones\n")
        self.environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
        self.environment |= {"PYTHONPATH": str(folder), "HOME": str(folder / "home"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(self, first=""):
        command = [sys.executable, "-W", "error", "-c", RUN.format(first)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_a_changed_helper_gives_the_new_result(site):
    assert site.run() == "3 compiled"
    (site.package / "runtime/output.py").write_text("# No kernel imports this.")
    assert site.run() == "3 loaded"
    file = site.package / "runtime/kernels.py"
    file.write_text(file.read_text().replace(*BREAK_POPCOUNT))
    assert site.run() == "103 compiled"


def test_a_process_that_outlives_an_upgrade_leaves_no_old_code(site):
    file = f"__import__('pathlib').Path({str(site.package / 'runtime/kernels.py')!r})"
    assert site.run(f"file = {file}; file.write_text(file.read_text().replace(*{BREAK_POPCOUNT}))") == "3 compiled"
    assert site.run() == "103 compiled"


def test_a_damaged_cache_is_filled_again(site):
    site.environment["NUMBA_CACHE_DIR"] = str(site.folder / "chosen")
    site.run()
    (file,) = (site.folder / "chosen").rglob("*.o")
    code = bytearray(file.read_bytes())
    code[len(code) // 2] ^= 1
    file.write_bytes(code)
    assert [site.run(), site.run()] == ["3 compiled", "3 loaded"]


def test_a_full_disk_only_costs_time(site):
    pytest.importorskip("resource")
    assert site.run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))") == "3 compiled"
    assert site.run() == "3 compiled"


def test_a_read_only_package_is_cached_at_home_or_nowhere(site):
    """A file in the place of a folder stops root too."""
    (site.package / "__pycache__").touch()
    assert [site.run(), site.run()] == ["3 compiled", "3 loaded"]
    site.environment["HOME"] = str(site.package / "probe.py")
    assert site.run() == "3 compiled"


def test_the_files_used_longest_ago_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernel_cache, "MAX_FILES", 2)
    (tmp_path / "of-the-user").write_text("kept")
    first, second, third = (kernel_cache.Entry(popcount, (kind,)) for kind in (int, float, bool))
    first.write(b"1")
    second.write(b"2")
    for file in tmp_path.rglob("*"):
        os.utime(file, (0, 0))
    assert first.read() == b"1"
    third.write(b"3")
    assert [each.read() for each in (first, second, third)] == [b"1", None, b"3"]
    assert (tmp_path / "of-the-user").exists()


def test_the_key_covers_every_import_that_a_parser_finds():
    for file in PACKAGE.rglob("*.py"):
        if "@kernel" not in (text := file.read_text(encoding="utf-8")):
            continue
        covered = kernel_cache.source_files(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
        assert file in covered
        for node in (node for each in covered for node in ast.walk(ast.parse(each.read_bytes()))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0
                if node.module.startswith("unmine"):
                    assert Path(find_spec(node.module).origin) in covered
            elif isinstance(node, ast.Import):
                names = [each.name for each in node.names if each.name.startswith("unmine")]
                assert {Path(find_spec(name).origin) for name in names} <= set(covered)
        assert "cache=True" not in text


class Pair(NamedTuple):
    left: np.ndarray
    right: np.ndarray


def test_a_kernel_sees_its_arguments_as_python_does():
    def mix(pair, grid, numbers, nothing):
        whole, narrow, wide, real, short, flag, mark = numbers
        total = pair.left[1] - pair.right[2] + grid[1, 2] + grid.shape[0]
        return total * whole + narrow, wide, real + short, flag and not mark and nothing is None

    compiled, grid = kernel(mix), np.arange(24).reshape(4, 6)
    numbers = (-3, np.int8(-5), np.uint64(2**64 - 1), 0.1, np.float32(0.5), True, np.False_)
    fixed = np.frombuffer(bytes(range(9)), np.uint8)
    for pair, each in [(Pair(grid[0], grid[1]), grid), (Pair(grid[0, ::-2], fixed), grid.T)]:
        for view in (each, each[::2, 1:]):
            found = compiled(pair, view, numbers, None)
            assert found == mix(pair, view, (-3, -5, 2**64 - 1, 0.1, 0.5, True, False), None)
            assert list(map(type, found)) == [int, int, float, bool]


def test_a_kernel_gets_room_or_nothing_from_allocate():
    @kernel
    def room(size, step):
        array = allocate(size, np.int32(0))
        if len(array):
            array[step] = 7  # So that the compiler cannot do without the memory.
        found = len(array), array[size - 1] if len(array) else -1
        free(array)
        return found

    assert [room(5, 4), room(2**60, 1)] == [(5, 7), (0, -1)]


def test_a_kernel_that_raises_runs_once():
    @kernel
    def fail(calls):
        calls[0] += 1
        raise ValueError("from inside")

    calls = np.zeros(1, np.int64)
    with pytest.raises(RuntimeError, match="fail raised an exception"):
        fail(calls)
    assert calls[0] == 1


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (lambda text: len(text), "text", "numbers, arrays and tuples"),
        (lambda real: math.gamma(real), 2.5, "needs Numba at run time"),
        (lambda fixed: operator.setitem(fixed, 0, 1), np.frombuffer(b"a", np.uint8), "readonly|read-only"),
    ],
)
def test_a_kernel_is_refused_if_it_could_not_run_safely(function, argument, message):
    with pytest.raises(NumbaError, match=message):
        kernel(function)(argument)


def test_the_rehearsal_meets_the_search_with_the_types_of_a_real_job():
    shop = [["tea", "jam", "oil"]] * 70 + [["tea"], ["jam", "oil"], ["rice"]] * 70
    unmine.hide(shop, ["tea, jam"], min_count=30, effort="fast")
    known = set(run_sweep._loaded)
    assert rehearsal.usual_calls(unmine.hide)
    assert run_sweep.__module__ == rehearsal._SEARCH
    assert set(run_sweep._loaded) == known


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_job_that_ends_takes_its_rehearsal_along(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    monkeypatch.setattr(rehearsal, "_once", threading.Lock())
    workers = []
    monkeypatch.setattr(
        Worker, "_start", lambda self, start=Worker._start: (start(self), workers.append(self._process))
    )
    with pytest.raises(unmine.InputError):
        unmine.hide(tmp_path / "missing.csv", ["tea"], min_count=2)
    assert [process.is_alive() for process in workers] == [False]
