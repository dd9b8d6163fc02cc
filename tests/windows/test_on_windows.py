"""Every command, and each thing that differs on Windows. `.ci/try-wine` runs these on Linux."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

import unmine
from tests.processes import has_ended, wait_for
from unmine.cli.app import run
from unmine.runtime.escaping import shell_word
from unmine.runtime.output import staged

if sys.platform != "win32":
    pytest.skip("these are for Windows", allow_module_level=True)

EXAMPLE = Path(unmine.__file__).with_name("example")
UNMINE = [sys.executable, "-m", "unmine"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
DATA = "tea,żurek\noil\ntea,oil\n" * 100
SMALL = ["--secret", "tea, żurek", "--min-count", "50", "--margin", "0"]
LONG = ["--basket", "Invoice", "--item", "Product", "--secret", "beer, diapers", "--support", "2%"]
PATIENCE = 900
"""Seconds after which a command counts as hung. It may have to compile."""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Its name has a space, and letters in and out of the code page."""
    (made := tmp_path / "Jürgen 日本").mkdir()
    monkeypatch.chdir(made)
    Path("data.csv").write_text(DATA, "utf-8")
    yield made
    assert not list(made.rglob(".unmine-*"))


def command(*arguments):
    """In a process of its own, whose input is a pipe that stays open."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as waiting, os.fdopen(writing, "w"):
        done = subprocess.run([*UNMINE, *arguments], **PIPES | {"stdin": waiting}, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo():
    job = ["--secrets", EXAMPLE / "secrets.txt", "--support", "2%", "--confidence", "50%"]
    command("hide", EXAMPLE / "shop.csv", *job, "-o", "release.csv", "--report", "report.html", "--edits", "edits.csv")
    assert run(["verify", "release.csv", *map(str, job), "--original", str(EXAMPLE / "shop.csv")]) == 0
    assert "diapers" in Path("report.html").read_text("utf-8")


def test_the_commands_that_only_print(capsys):
    assert [run(each) for each in (["--help"], ["--version"], ["methods"], ["inspect", "data.csv"])] == [0] * 4
    assert "żurek" in capsys.readouterr().out


def test_piped_output_is_utf8_and_its_reader_may_leave():
    assert "żurek" in command("mine", "data.csv", "--min-count", "50")
    with subprocess.Popen([*UNMINE, "mine", "data.csv", "--min-count", "50"], **PIPES) as job:
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == ("", 141)


def save(frame, name):
    if name.endswith(".xlsx"):
        import openpyxl

        book = openpyxl.Workbook()
        for row in [frame.columns, *frame.rows()]:
            book.active.append(row)
        book.save(name)
    elif name.endswith(".sqlite"):
        with closing(sqlite3.connect(name)) as connection, connection:
            connection.execute("CREATE TABLE lines (Invoice INTEGER, Product TEXT)")
            connection.executemany("INSERT INTO lines VALUES (?, ?)", frame.rows())
    elif name.endswith(".duckdb"):
        with pytest.importorskip("duckdb").connect(name) as connection:
            connection.from_arrow(frame.to_arrow()).create("lines")
    elif name.endswith(".parquet"):
        frame.write_parquet(name)
    elif name.endswith(".gz"):
        Path(name).write_bytes(gzip.compress(frame.write_csv().encode()))
    else:
        Path(name).write_text(frame.write_csv(separator=";"), "utf-8-sig")


@pytest.fixture
def invoices():
    import polars as pl

    return pl.read_csv(EXAMPLE / "invoices.csv").select("Invoice", "Product").filter(pl.col("Invoice") <= 11000)


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "xlsx", "parquet", "sqlite", "duckdb"])
def test_each_container_is_written_and_let_go(invoices, ending):
    data, release = f"sales.{ending}", f"release.{ending}"
    save(invoices, data)
    assert run(["hide", data, *LONG, "-o", release]) == 0
    assert run(["verify", release, *LONG, "--original", data]) == 0
    assert run(["hide", data, *LONG, "-o", release, "--force"]) == 0
    Path(data).unlink()


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_wildcard_that_no_shell_expands(invoices, ending):
    Path("sales").mkdir()
    for half in (0, 1):
        save(invoices.filter(invoices["Invoice"] % 2 == half), f"sales/{half}.{ending}")
    for release in ("release", f"release.{ending}"):
        assert run(["hide", rf"sales\*.{ending}", *LONG, "-o", release]) == 0
        assert run(["verify", release, *LONG]) == 0
    assert sorted(each.name for each in Path("release").iterdir()) == [f"0.{ending}", f"1.{ending}"]


def test_a_job_file_and_a_feed(invoices, folder):
    for month in (0, 1):
        save(invoices.filter((invoices["Invoice"] > 10500) == bool(month)), f"{month}.csv")
    assert run(["init", str(folder / "0.csv"), *LONG]) == 0
    assert run(["hide", "--job", "job.toml"]) == 0
    shutil.move("release.csv", "sent")
    assert run(["hide", "1.csv", "--job", str(folder / "job.toml")]) == 0
    assert run(["verify", "--job", r".\job.toml"]) == 0


def test_paths():
    job = ["--basket", "session", "--item", "page", "--order", "time", "--support", "2%"]
    job += ["--secrets", str(EXAMPLE / "path-secrets.txt")]
    assert run(["hide", str(EXAMPLE / "clicks.csv"), *job, "-o", "release.csv"]) == 0
    assert run(["verify", "release.csv", *job]) == 0


def test_a_policy_with_moves():
    assert run(["hide", str(EXAMPLE / "shop.csv"), "--secret", "beer ~ *", "--allow-move", "-o", "out.csv"]) == 0


def test_a_table_with_a_range():
    rows = (f"{20 + row % 40},{'ab'[row % 7 < 3]},{('no', 'yes')[row % 40 < 4 or row % 11 == 0]}" for row in range(800))
    Path("loans.csv").write_text("\n".join(["age,branch,default", *rows]))
    job = ["--layout", "table", "--secret", "age<25 ~ default=yes"]
    assert run(["hide", "loans.csv", *job, "--allow-move", "-o", "out.csv"]) == 0
    assert run(["verify", "out.csv", *job]) == 0


def test_the_solver_and_its_model():
    command("hide", "data.csv", *SMALL, "--method", "max-accuracy", "-o", "out.csv", "--export-model", "model.lp")
    assert Path("model.lp").read_text().endswith("end\n")


def test_a_plug_in_that_loads_a_dll(folder):
    example = Path(__file__).parents[2] / "examples/shortest_first.py"
    Path("mine.py").write_text(f"import scipy.linalg\n{example.read_text()}")
    command("hide", "data.csv", *SMALL, "--method", f"{folder / 'mine.py'}:shortest_first", "-o", "out.csv")


@pytest.mark.parametrize(
    ("body", "said"),
    [("while True: print(1)", "printed"), ("while True: pass", "--timeout"), ("import os; os.abort()", "exited")],
)
def test_a_plug_in_that_misbehaves(body, said, capsys):
    Path("bad.py").write_text(f"def bad(problem):\n    {body}\n")
    assert run(["hide", "data.csv", *SMALL, "--method", "bad.py:bad", "--timeout", "10", "--dry-run"]) == 2
    assert said in capsys.readouterr().err


def test_compare():
    command("compare", "data.csv", *SMALL, "--methods", "min-loss,max-accuracy,fhsar", "-o", "results")
    rows = json.loads(next(Path("results").glob("*.json")).read_text("utf-8"))["rows"]
    assert len(rows) == 3 and list(Path("results").glob("*.png"))
    assert all(row["hidden"] for row in rows if row["method"] != "fhsar")


@pytest.mark.parametrize("name", ["10:30.csv", "nul.csv", "why?.csv"])
def test_a_forbidden_name_is_refused(name, capsys):
    assert run(["hide", "data.csv", *SMALL, "-o", name]) == 2
    assert "Windows allows no file" in capsys.readouterr().err


def test_a_release_that_is_open_elsewhere_stays(capsys):
    Path("out.csv").write_text("old")
    with Path("out.csv").open() as held:
        assert run(["hide", "data.csv", *SMALL, "-o", "out.csv", "--force"]) == 2
        assert held.read() == "old"
    assert "open in another program" in capsys.readouterr().err


def test_only_private_files_shut_others_out():
    import win32security as security

    def users(path):
        found = security.GetFileSecurity(str(path), security.DACL_SECURITY_INFORMATION).GetSecurityDescriptorDacl()
        return {str(found.GetAce(place)[2]) for place in range(found.GetAceCount())}

    for name, private in (("release", False), ("report", True)):
        with staged(Path(name), private=private) as draft:
            draft.write_text("tea")
            assert users(draft.parent) < users("data.csv")
    assert users("report") < users("release") == users("data.csv")


@contextmanager
def writing(then):
    """A command that has its draft open, and runs the code `then` once it is sent a line."""
    script = f"""
import signal, sys, threading, time, unmine.cli.app as app
from pathlib import Path
from unmine.runtime.output import staged
def run(_):
    with staged(Path("slow.csv")) as draft, draft.open("w"):
        print(flush=True), input()
        {then}
        time.sleep({PATIENCE})
app.run = run
app.main()
"""
    with subprocess.Popen([sys.executable, "-c", script], **PIPES) as job:
        assert job.stdout.readline(), job.stderr.read()
        yield job


def test_only_an_abandoned_draft_is_swept():
    def write():
        with staged(Path("other.csv"), force=True) as draft:
            draft.touch()
        return list(Path().glob(".unmine-*/slow.csv"))

    with writing("import os; os._exit(9)") as job:
        assert write()
        job.communicate("\n")
    assert not write()


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGBREAK", 149)])
def test_an_interrupted_job_leaves_no_draft(name, status):
    with writing(f"signal.raise_signal(signal.{name})") as job:
        assert (job.communicate("\n"), job.returncode) == (("", ""), status)
    wait_for(lambda: not list(Path().glob(".unmine-*")))


def test_cmd_passes_on_quoted_words():
    words = ["tea ==> jam", "a & echo b | c", "2%", "beer, wine @ 1%", 'a 6" nail', "C:\\my data\\", "(^_^)", "Price $"]
    Path("show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = " ".join(map(shell_word, [sys.executable, "show.py", *words]))
    assert json.loads(subprocess.check_output(line, shell=True)) == words


def test_the_workbench(folder):
    # As some editors' installers leave the registry.
    script = "import mimetypes, unmine.cli; mimetypes.add_type('text/plain', '.js'); unmine.cli.main()"
    (scratch := folder / "temp").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", script, "serve"], **PIPES, env=environment) as server:
        try:
            command, release = use_workbench(server.stdout.readline().split()[-1])
            family = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.kill()
        wait_for(lambda: all(map(has_ended, family)) and not any(scratch.iterdir()))
        assert "Traceback" not in server.stderr.read()
    subprocess.run(f"{shell_word(sys.executable)} -m {command}", shell=True, check=True)
    assert next(Path().glob("release-*")).read_bytes() == release


def use_workbench(address):
    def ask(method, path, body=None):
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        request = Request(address + path, data, {"Content-Type": "application/json"}, method=method)
        return build_opener(ProxyHandler({})).open(request, timeout=PATIENCE)

    def state():
        return json.load(ask("GET", "state"))

    def finish(task):
        ask("POST", f"jobs/{task}?revision={state()['revision']}")
        wait_for(lambda: state()["jobs"][task]["status"] != "running")
        job = state()["jobs"][task]
        assert job["status"] == "done", job
        return job

    assert b"workbench.js" in ask("GET", "").read()
    assert "javascript" in ask("GET", "static/workbench.js").headers["Content-Type"]
    ask("PUT", "data?name=data.csv", Path("data.csv").read_bytes())
    ask("PATCH", "form", {"form": {"support": "10%", "margin": "0"}, "add": {"secrets": ["tea, żurek"]}})
    assert len(json.load(ask("POST", "check/secrets", ["tea, żurek"]))) == 1
    ask("POST", f"jobs/compare?revision={state()['revision']}")
    assert json.load(ask("DELETE", "jobs/compare"))["jobs"]["compare"]["status"] == "cancelled"
    finish("mine")
    assert "żurek" in ask("GET", "patterns/itemsets").read().decode()
    job = finish("hide")
    return job["result"]["command"], ask("GET", f"jobs/hide/{job['id']}/{quote(job['result']['release'])}").read()
