"""The cache of compiled kernels never changes a result, and never stops a job."""

import ast
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.errors import TypingError

import unmine
from unmine.runtime import kernel_cache
from unmine.runtime.kernels import helper, kernel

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


@pytest.mark.parametrize("chosen_folder", [False, True])
def test_a_damaged_cache_is_filled_again(site, chosen_folder):
    if chosen_folder:
        site.environment["NUMBA_CACHE_DIR"] = str(site.folder / "chosen")
    site.run()
    for ending, share in [("nbi", 0), ("nbc", 0.5)] if chosen_folder else [("nbi", 0.5), ("nbc", 0)]:
        (file,) = site.folder.rglob(f"*.{ending}")
        os.truncate(file, int(file.stat().st_size * share))
        assert site.run() == "3 compiled"
    assert site.run() == "3 loaded"


def test_a_full_disk_only_costs_time(site):
    pytest.importorskip("resource")
    assert site.run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))") == "3 compiled"
    assert site.run() == "3 compiled"


def test_a_read_only_package_is_cached_at_home_or_nowhere(site):
    """A file in the place of a folder stops root too."""
    (site.package / "__pycache__").touch()
    assert [site.run(), site.run()] == ["3 compiled", "3 loaded"]
    site.environment["HOME"] = str(site.package / "probe.py")
    assert site.run() == "3 compiled"


def test_the_folders_used_longest_ago_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernel_cache, "MAX_FOLDERS", 2)
    (tmp_path / "of-the-user").mkdir()
    first, second = (kernel_cache.anchor_file(f"unmine.{name}").parent for name in ("errors", "runtime.progress"))
    (tmp_path / f"{second.name}_twin").mkdir()
    for age, folder in enumerate((tmp_path / "of-the-user", first, second)):
        os.utime(folder, (age, age))
    kernel_cache.anchor_file("unmine.errors")
    third = kernel_cache.anchor_file("unmine.runtime.threads").parent
    assert set(tmp_path.iterdir()) == {tmp_path / "of-the-user", first, third}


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


def test_a_kernel_counts_no_references():
    @helper
    def pick(pair, place):
        side = pair.left if place & 1 else pair.right
        return side[place:][0]

    @kernel
    def total(pair):
        found = 0
        for place in range(len(pair.left)):
            found += pick(pair, place)
        return found

    assert total(Pair(np.arange(4), 10 * np.arange(4))) == 1 + 3 + 20
    (code,) = total._compiled.inspect_llvm().values()
    compiled_body = code.split("\ndefine ")[1]
    assert not re.search(r"call void @NRT_(inc|dec)ref", compiled_body)


def test_a_kernel_that_raises_runs_once():
    @kernel
    def fail(calls):
        calls[0] += 1
        raise ValueError("from inside")

    calls = np.zeros(1, np.int64)
    with pytest.raises(ValueError, match="from inside"):
        fail(calls)
    assert calls[0] == 1


def test_a_kernel_refuses_what_it_cannot_borrow():
    with pytest.raises(TypingError, match="numbers, arrays and tuples"):
        kernel(lambda text: len(text))("text")
