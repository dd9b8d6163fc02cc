import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.comparison.cases import BAD, write_rows
from tests.processes import has_ended, wait_for


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_however_it_ends_the_rows_survive_and_nothing_else_does(ending, tmp_path):
    write_rows(tmp_path / "data.ssv")
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "unmine", "compare", "data.ssv", "--secret", "a, b", "--min-count", "3"]
    command += ["--methods", f"{BAD}:good,max-min-1,{BAD}:hangs_with_a_child", "-o", "results"]
    environment = os.environ | {"TMPDIR": str(temporary), "PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: (tmp_path / "pids").exists() or process.poll() is not None)
            children = psutil.Process(process.pid).children(recursive=True)
            assert {child.pid for child in children} >= set(map(int, (tmp_path / "pids").read_text().split()))
        finally:
            process.send_signal(ending)
        printed = process.communicate()[0]
    wait_for(lambda: all(map(has_ended, children)))
    saved = json.loads((tmp_path / "results" / "results.json").read_text())
    assert [row["method"] for row in saved["rows"]] == ["good", "max-min-1"] and not saved["complete"]
    assert "good" in printed and "good" in (tmp_path / "results" / "results.csv").read_text()
    assert not list(temporary.iterdir()) and len(list((tmp_path / "results").iterdir())) == 3


def test_a_script_needs_no_main_guard_and_works_in_a_daemon_process(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, unmine\n"
        "def mine(problem): return unmine.Edits([(0, 0)])\n"
        "def work(): print(unmine.compare([['a', 'b']] * 2, ['a, b'], min_count=2, methods=mine).hidden, flush=True)\n"
        "work()\n"
        "child = multiprocessing.get_context('fork').Process(target=work, daemon=True)\n"
        "child.start(); child.join(); work()\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True"] * 3


def test_imports_follow_the_programs_path_and_never_the_working_folder(tmp_path):
    """As in a notebook, "" is on the path while the user's module is imported, after a change of folder."""
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "mine.py").write_text("import unmine\ndef method(problem): return unmine.Edits([(0, 0)])")
    (tmp_path / "lab" / "signal.py").write_text("open('imported', 'w')")
    script = (
        "import multiprocessing, os, unmine; compare = unmine.compare; os.chdir('lab'); import mine\n"
        "print(compare([['a', 'b']] * 2, ['a, b'], min_count=2, methods=mine.method).hidden)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n", "")
    assert not (tmp_path / "lab" / "imported").exists()
