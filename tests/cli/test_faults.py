"""Whatever happens to a job, its input is intact, and there is a verified release or none."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import unmine
from unmine.cli.app import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="signals and limits are POSIX's")

DATA = "tea,jam\noil\n" * 100
HIDE = ["hide", "data.csv", "--secret", "tea, jam", "--min-count", "50", "--effort", "fast", "-o", "out.csv"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
CHECKING = "Checking the written file"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text(DATA)


@pytest.fixture
def start():
    """Starts `hide`, and returns it once it has paused at a stage."""
    jobs = []

    def started(stage, how="wait", *more):
        job = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("pausing.py"), stage, how, *HIDE, *more], **PIPES
        )
        jobs.append(job)
        assert how == "fill_the_disk" or "paused\n" in job.stderr
        return job

    yield started
    for job in jobs:
        job.kill()
        job.wait()


def left_behind():
    assert Path("data.csv").read_text() == DATA
    return sorted(path.name for path in Path().iterdir() if path.name != "data.csv")


def assert_verified_release():
    assert left_behind() == ["out.csv"]
    lines = Path("out.csv").read_text().splitlines()
    assert len(lines) == 200
    assert lines.count("tea,jam") < 50


@pytest.mark.parametrize("stage", ["Hiding", "Writing", CHECKING])
def test_a_killed_job_releases_nothing(start, stage):
    job = start(stage)
    job.kill()
    job.wait()
    for name in left_behind():
        assert name.startswith(".unmine-draft-")
        assert Path(name).stat().st_mode & 0o777 == 0o700
    assert run(HIDE) == 0
    assert not list(Path().glob(".unmine-*/*"))  # The next job deleted the draft.


@pytest.mark.parametrize(
    ("number", "how"), [(signal.SIGINT, "spin"), (signal.SIGINT, "solve"), (signal.SIGTERM, "wait")]
)
def test_an_interrupted_job_stops_even_in_a_kernel_or_the_solver_and_leaves_no_draft(start, number, how):
    job = start(CHECKING, how)
    job.send_signal(number)
    assert job.wait(60) == 128 + number
    assert "Traceback" not in job.stderr.read()
    assert left_behind() == []


def test_a_full_disk_leaves_the_old_file(start):
    assert run(HIDE) == 0
    old = Path("out.csv").read_text()
    job = start("Writing", "fill_the_disk", "--force", "--seed", "1")
    assert "Cannot write out.csv" in job.communicate()[1]
    assert (job.returncode, Path("out.csv").read_text()) == (2, old)
    assert_verified_release()


@pytest.mark.parametrize("changed", [DATA + "tea,jam\n" * 60, DATA[:96], DATA.replace("oil", "ham"), "", None])
def test_an_input_that_changes_during_the_run_is_refused(changed):
    data = Path("data.csv")
    result = unmine.hide(data, ["tea, jam"], min_count=50, effort="fast")
    data.unlink() if changed is None else data.write_text(changed)
    with pytest.raises(unmine.InputError, match=r"data\.csv"):
        result.write("out.csv")
    assert set(Path().iterdir()) <= {data}


def test_of_two_jobs_to_one_output_the_first_to_finish_stands(start):
    slower = start(CHECKING, "wait", "--seed", "1")
    assert run(HIDE) == 0
    first = Path("out.csv").read_text()
    assert "out.csv exists" in slower.communicate("\n")[1]  # So its draft was not taken for an abandoned one.
    assert (slower.returncode, Path("out.csv").read_text()) == (2, first)
    assert_verified_release()


@pytest.mark.parametrize("more", [[], ["--json"]])
def test_a_closed_pipe_still_leaves_a_verified_release(start, more):
    job = start("Writing", "wait", *more)
    job.stdout.close()
    job.stdin.close()
    assert job.stderr.read() == ""
    assert job.wait() == 141
    assert_verified_release()


def test_a_read_only_folder_is_refused():
    # Permissions do not bind root, so there the job runs as nobody.
    script = (
        "import os, sys; from unmine.cli.app import run; os.getuid() or os.setuid(65534); sys.exit(run(sys.argv[1:]))"
    )
    Path().chmod(0o555)
    done = subprocess.run([sys.executable, "-c", script, *HIDE], **PIPES)
    Path().chmod(0o755)
    assert (done.returncode, left_behind()) == (2, [])
    assert "read-only" in done.stderr


def test_it_runs_where_no_compiled_kernel_can_be_stored(tmp_path):
    """A file in the place of each cache folder stops root too."""
    package = shutil.copytree(Path(unmine.__file__).parent, "site/unmine", ignore=shutil.ignore_patterns("__pycache__"))
    for marker in list(Path(package).rglob("__init__.py")):
        marker.with_name("__pycache__").touch()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path / "data.csv")}
    done = subprocess.run([sys.executable, "-m", "unmine", "inspect", "data.csv", "--json"], env=environment, **PIPES)
    assert done.returncode == 0, done.stderr
    assert '"baskets": 200' in done.stdout
    assert "compiling" in done.stderr
