"""A full disk, a loop of links or a narrow encoding gives a clear message, and never a broken file."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import unmine
from unmine.cli.app import run

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

LINES = {"order": [order for order in range(40) for _ in range(2)], "item": ["żurek", "jam", "jam", "oil"] * 20}
JOB = {"secrets": ["żurek, jam"], "min_count": 10, "basket": "order", "item": "item", "method": "max-accuracy"}
READING = ["--basket", "order", "--item", "item"]
OPTIONS = [*READING, "--secret", "żurek, jam", "--min-count", "10", "--method", "max-accuracy"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(LINES).write_csv("data.csv")


@contextmanager
def disk_with_room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assert_whole_or_absent(write, path):
    write(path)
    size = path.stat().st_size
    path.unlink()
    before = set(Path().iterdir())
    for room in (0, size // 2, size - 1):
        with pytest.raises(unmine.InputError, match=f"Cannot write {path}"), disk_with_room_for(room):
            write(path)
        assert set(Path().iterdir()) == before


@pytest.mark.parametrize("name", ["model.mps", "model.lp"])
def test_a_model_on_a_full_disk(name):
    assert_whole_or_absent(unmine.hide("data.csv", **JOB).export_model, Path(name))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_file_s_release_on_a_full_disk(ending):
    frame = pl.DataFrame(LINES)
    {"csv": frame.write_csv, "xlsx": frame.write_excel, "parquet": frame.write_parquet}[ending](f"data.{ending}")
    assert_whole_or_absent(unmine.hide(f"data.{ending}", **JOB).write, Path(f"out.{ending}"))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_frame_s_release_on_a_full_disk(frame, ending):
    assert_whole_or_absent(unmine.hide(frame(LINES), **JOB).write, Path(f"out.{ending}"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["loop.csv", *OPTIONS, "-o", "out.csv"],
        ["data.csv", *OPTIONS, "-o", "loop.csv"],
        ["data.csv", *OPTIONS, "-o", "loop.csv/out.csv"],
        ["data.csv", *OPTIONS, "-o", "out.csv", "--edits", "loop.csv"],
        ["data.csv", *OPTIONS[:-2], "-o", "out.csv", "--method", "loop.py:hide"],
        ["data.csv", *READING, "--min-count", "10", "-o", "out.csv", "--secrets", "loop.csv"],
    ],
)
def test_a_loop_of_links_is_refused(arguments, capsys):
    for name in ("loop.csv", "loop.py"):
        Path(name).symlink_to(name)
    assert run(["hide", *arguments]) == 2
    assert "loop." in capsys.readouterr().err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    "arguments", [["hide", "data.csv", *OPTIONS, "-o", "out.csv"], ["mine", "data.csv", *READING, "--min-count", "10"]]
)
def test_what_the_output_s_encoding_lacks_is_escaped(arguments):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "unmine", *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert rb"\u017curek" in done.stdout
