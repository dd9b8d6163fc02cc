"""A first run compiles the search in a second process."""

import subprocess
import sys

import psutil
import pytest

import unmine
from unmine.methods.min_loss.ahead import signatures
from unmine.runtime import kernels as kernel


def test_it_compiles_for_the_very_types_that_a_job_uses():
    unmine.hide([["a", "b"]] * 5 + [["a", "c"]] * 3, ["a ==> b"], min_count=2, confidence="50%")
    assert {each: [signature] for each, signature in signatures().items()} == {
        each: each.signatures for each in signatures()
    }


def test_it_ends_when_its_parent_does(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    done = subprocess.run([sys.executable, "-m", "unmine.methods.min_loss.ahead"], stdin=subprocess.DEVNULL)
    assert done.returncode == 1
    assert not list(tmp_path.rglob("*mend*"))


def test_a_job_that_fails_leaves_no_process(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    uncompiled = kernel.kernel(lambda: None)
    with pytest.raises(unmine.InputError), kernel.compiled_beside([uncompiled], "unmine.methods.min_loss.ahead"):
        unmine.read([])
    assert not psutil.pid_exists(uncompiled._cache.filler.pid)
