"""A job file does what its options would do, on the command line, in Python and in the workbench."""

import hashlib
import inspect
import json
import shlex
import shutil
import stat
import tomllib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import unmine
from unmine import declaration, options
from unmine.cli.app import app, run
from unmine.jobfile.file import JobFile, without_password
from unmine.jobfile.keys import declared_keys
from unmine.jobfile.merge import with_job
from unmine.jobfile.template import job_text
from unmine.web import tasks
from unmine.web.app import create_app
from unmine.web.workspace import Workspace

SHOP = "tea,jam\n" * 4 + "tea,oil\njam,oil\n" * 3
JOB = 'data = "shop.csv"\noutput = "out.csv"\nsecret = ["tea, jam"]\nmin_count = 3\nmargin = 0\n'
FILE = Path("work/job.toml")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The job lies in work/, and the commands run beside that."""
    monkeypatch.chdir(tmp_path)
    FILE.parent.mkdir()
    Path("work/shop.csv").write_text(SHOP)
    FILE.write_text(JOB)


@pytest.fixture
def call(capsys):
    def called(line):
        status, (out, err) = run(shlex.split(line)), capsys.readouterr()
        return status, out, err.splitlines()

    return called


def merged(command, text, **arguments):
    FILE.write_text(text)
    found = with_job(command, inspect.signature(app[command].default_command).parameters, {"job": FILE, **arguments})
    return {name: value for name, value in found.items() if name != "job"}


def test_a_file_of_version_1_does_what_its_command_line_does(call):
    shutil.copytree(Path(__file__).parent / "version-1", "old")
    assert call("hide --job old/job.toml")[::2] == (0, [])
    line = (
        "hide old/sales.csv -o typed.csv --basket Invoice --item Product --leave-out Quantity<=0 --support 25% "
        "--secrets old/secrets.txt --secret 'tea ==> jam' --keep keep.txt --confidence 60% --within Store "
        "--effort fast --margin 0 --seed 7"
    )
    Path("keep.txt").write_text("bread")
    assert call(line)[0] == 0
    assert Path("old/release.csv").read_bytes() == Path("typed.csv").read_bytes() != Path("old/sales.csv").read_bytes()
    status, out, _ = call("verify --job old/job.toml --json")
    assert (status, len(json.loads(out)["secrets"]), json.loads(out)["items_removed"] > 0) == (0, 2, True)
    assert json.loads(call("inspect --job old/job.toml --json")[1])["baskets"] == 16
    assert "tea" in call("mine --job old/job.toml")[1]
    assert call("verify old/sales.csv --job old/job.toml")[0] == 1


def test_python_takes_the_same_file_and_writes_nothing():
    result = unmine.hide(job=FILE)
    assert (result.audit.items_removed, Path("work/out.csv").exists()) == (2, False)
    result.write("work/out.csv")
    assert unmine.verify(job=str(FILE)).items_removed == 2
    assert (len(unmine.read(job=FILE)), len(unmine.mine(job=FILE).itemsets)) == (10, 6)
    other = unmine.hide(None, ["tea, oil"], job=FILE, support="20%", min_count=None).audit
    assert ([each.pattern for each in other.secrets], str(other.thresholds.support)) == (["oil, tea"], "20%")
    with pytest.raises(unmine.InputError, match="never overwritten"):
        result.write(FILE, force=True)


@pytest.mark.parametrize("command", ["hide", "verify", "mine", "inspect"])
def test_every_option_of_a_command_is_a_key(command):
    assert set(inspect.signature(app[command].default_command).parameters) - {"job", "released"} <= set(declared_keys())


def test_a_new_declaration_is_a_new_key(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class More(declaration.OptionGroup):
        extras: list[declaration.File] = declaration.option("Files.", list, typed=list[Path])
        steps: int | None = declaration.option("A number.")

    monkeypatch.setattr(options, "More", More, raising=False)
    monkeypatch.setattr("unmine.jobfile.keys.declared_keys", declared_keys.__wrapped__)
    job = JobFile.parse(b'extras = "a"\nsteps = 2', FILE)
    assert (job.value("extras"), job.value("steps")) == ([Path("work/a")], 2)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('data = ["a.csv", "/b.csv"]', [Path("jobs [1]/a.csv"), Path("/b.csv")]),
        ('data = "in/*.csv"', Path("jobs [[]1]/in/*.csv")),
        ('data = "postgresql://me@db.invalid/shop"', "postgresql://me@db.invalid/shop"),
        ('keep = "~/keep.txt"', Path.home() / "keep.txt"),
        ('keep = ["keep.txt"]', ["keep.txt"]),
        ('method = "mine.py:hide"', "jobs [1]/mine.py:hide"),
        ('method = "hybrid"', "hybrid"),
        ('basket = ["Store", 2]', "Store,2"),
        ("no_item = 0", ["0"]),
        ("support = 0.07", "0.07"),
    ],
)
def test_values(line, value):
    assert JobFile.parse(line.encode(), Path("jobs [1]/job.toml")).value(line.split()[0]) == value


def test_the_command_line_overrides_it(call):
    FILE.write_text(JOB + "dry_run = true\njson = true\nforce = true\n")
    assert json.loads(call("hide --job work/job.toml")[1])["output"] is None
    status, out, _ = call("hide --job work/job.toml --no-dry-run --no-json --support 20% --secret 'tea, oil' -o b.csv")
    assert (status, "oil, tea" in out, "jam, tea" in out, Path("b.csv").exists()) == (0, True, False, True)
    assert "replaces these keys of work/job.toml: output, secret, min_count, dry_run, json." in out
    assert "exists" in call("hide --job work/job.toml --no-dry-run --no-force -o b.csv")[2][0]


def test_only_hide_takes_the_outputs():
    text = JOB + 'report = "r.html"\nforce = true\n'
    data, release, common = Path("work/shop.csv"), Path("work/out.csv"), {"secret": ["tea, jam"], "min_count": 3}
    assert merged("mine", text) == {"data": data, "min_count": 3}
    assert merged("mine", text, borders=True) == {"data": data, "borders": True, **common}
    assert merged("verify", text) == {"released": release, "original": data, **common}
    assert merged("verify", text, released=release.absolute())["original"] == data
    assert "original" not in merged("verify", text, released=Path("june.csv"))


def test_a_plug_in_lies_beside_the_file_and_gets_its_parameters(call):
    Path("work/own.py").write_text("def own(problem, *, word, depth):\n    raise ValueError(f'{word!r} {depth!r}')\n")
    FILE.write_text(JOB + 'method = "own.py:own"\n[param]\nword = "1"\ndepth = 2\n')
    assert "'1' 3" in call("hide --job work/job.toml --param depth=3")[2][-1]
    found = with_job("hide", inspect.signature(unmine.hide).parameters, {"job": FILE, "extra": {"depth": 3}})
    assert found["extra"] == {"word": "1", "depth": 3}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('suport = "2%"', "no key 'suport'. Did you mean 'support'?"),
        ("min-count = 3", "Did you mean 'min_count'?"),
        ('methods = "hybrid"', "Did you mean 'method'?"),
        ('job = "job.toml"', "no key 'job'"),
        ("[hide]\nseed = 1", "no section [hide]"),
        ("[param]\nseed = 1", "Move it above [param]"),
        ("support = 2% # low", 'line 1, column 12). Put the value in quotes: support = "2%".'),
        ("seed = 1\r\nforce = True\r\n", "true or false, in lower case"),
        (r'data = "C:\Users\me\shop.csv"', "single quotes"),
        (r'data = "C:\new\table.csv"', "single quotes"),
        ("support = \u201c2%\u201d", "straight quotes"),
        ('secret = "a"\nsecret = "b"', "only once"),
        ("seed =\xa01", "no-break space"),
        ('secret = ["a"', "not valid TOML"),
        ('min_count = "3"', "min_count takes a whole number without quotes, but has text"),
        ("min_count = true", "but has true or false"),
        ('allow_move = "no"', "allow_move takes true or false"),
        ('support = ["2%"]', "but has a list"),
        ('secret = [["tea", "jam"]]', "secret takes text in quotes, or a list of such, but has a list"),
        ("sheet = 2024-05-01", "but has a date"),
        ('layout = "wide"', "one of 'baskets'"),
        ('data = ""', "data is empty"),
        ("version = 2\nnovelty = 1", "version 2, and this unmine reads up to 1. Upgrade"),
        ('version = "1"', "Write version = 1"),
        (JOB.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_gets_one_clear_message(call, text, words):
    FILE.write_bytes(text if isinstance(text, bytes) else text.encode())
    status, out, [error] = call("hide --job work/job.toml")
    assert (status, out, error.startswith(f"unmine: {FILE}: "), words in error) == (2, "", True, True), error


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("hide --job none.toml", "Cannot read the job file none.toml"),
        ("hide --job work", "Cannot read the job file work"),
        ("hide --secret tea", "Name the data"),
        ("verify --secret tea", "Name the release"),
        *(
            (f"{each} work/job.toml --job work/job.toml --force", "never overwritten")
            for each in ("hide -o", "mine -o")
        ),
    ],
)
def test_a_bad_command_line(call, line, words):
    status, _, [error] = call(line)
    assert (status, words in error, FILE.read_text()) == (2, True, JOB), error


def test_a_file_from_notepad_opens():
    FILE.write_bytes(JOB.replace("\n", "\r\n").encode("utf-8-sig"))
    assert len(unmine.read(job=FILE)) == 10


def test_the_report_records_the_file_but_no_password(call):
    FILE.write_text(JOB + 'original = "postgresql://me:hunter2@db.invalid/<shop>"\nreport = "r.html"\n')
    assert call("hide --job work/job.toml --min-count 4")[0] == 0
    page = Path("work/r.html").read_text().partition("<h2>Job file</h2>")[2]
    assert f"job.toml, with the SHA-256 hash <code>{hashlib.sha256(FILE.read_bytes()).hexdigest()}" in page
    assert '3 <span class="tag">replaced' in page
    assert 'me:***@db.invalid/&lt;shop&gt;&#34; <span class="tag">not used' in page


@given(st.lists(st.sampled_from([*"@:/?&# \n'", "pwd=", "Z"])).map(lambda marks: f"Z{''.join(marks)}Z"))
def test_no_part_of_a_password_is_left(password):
    forms = ("postgresql://me:{}@db:5432/shop", "postgresql://db:5432/shop?password={}&a=b", "host=db password={}")
    assert "Z" not in str(
        without_password([form.format(each) for form in forms for each in (password, quote(password))])
    )


@given(st.lists(st.text()), st.text())
def test_users_text_stays_text_in_a_new_file(texts, remark):
    text = job_text({"secret": texts}, {"carry": texts, "label": remark}, {"secret": [remark]})
    assert tomllib.loads(text) == {"version": 1, "secret": texts}


def test_init_writes_a_private_file_that_runs(call):
    shutil.copy(Path(__file__).parent / "version-1/sales.csv", "sales.csv")
    line = "init sales.csv --basket Invoice --item Product --secret 'tea, jam' --min-count 4 -o work/job.toml"
    assert ("--force" in call(line)[2][0], FILE.read_text()) == (True, JOB)
    assert call(f"{line} --force")[0] == 0
    found = tomllib.loads(FILE.read_text())
    assert (found["data"], found["layout"], stat.S_IMODE(FILE.stat().st_mode)) == ("../sales.csv", "long", 0o600)
    assert '# within = ["Store"]' in FILE.read_text()
    assert (found.get("sent") == "sent") == Path("work/sent").is_dir() == ("sent" in declared_keys())
    assert call("hide --job work/job.toml --margin 0")[0] == call("verify --job work/job.toml")[0] == 0


def test_init_only_suggests_what_was_guessed_of_a_basket_file(call):
    assert call("init work/shop.csv")[0] == 0
    text = Path("job.toml").read_text()
    assert tomllib.loads(text).keys() - {"sent"} == {"version", "data", "output", "secret"}
    assert "Name the secrets" in call("hide --job job.toml")[2][0]
    lines = [line.removeprefix("# ") for line in text.splitlines() if line.split()[2:3] == ["="]]
    assert {"support", "header", "separator"} <= JobFile.parse("\n".join(lines).encode(), FILE).settings.keys()


def test_init_leaves_nothing_if_it_fails(call):
    assert call("init none.csv")[0] == call("init work/shop.csv --support 5")[0] == 2
    assert [path.name for path in Path().iterdir()] == ["work"]


@pytest.fixture
def workbench(monkeypatch):
    """Without the workers that would read the data."""
    monkeypatch.setattr(Workspace, "start", lambda *_: None)
    workspace = Workspace()
    yield workspace, TestClient(create_app(workspace))
    workspace.close()


def test_the_workbench_takes_no_path_and_no_plug_in(workbench):
    _, client = workbench
    text = JOB + f"keep = '{FILE.absolute()}'\nmethod = 'own.py:own'\nspark = 'local'\nno_item = ['']\n"
    state = client.put(
        "job?name=job.toml", content=text + 'separator = "\\t"\nheader = false\nallow_add = false'
    ).json()
    form = {"secrets": "tea, jam", "min_count": "3", "margin": "0", "separator": "tab", "header": "no", "allow_add": ""}
    assert state["form"] == form
    assert [each["key"] for each in state["job"]["left"]] == ["data", "output", "keep", "method", "spark", "no_item"]
    refused = client.put("job?name=bad.toml", content="suport = 1")
    assert (refused.status_code, refused.json()["field"]) == (400, "job")
    assert client.put("data?name=shop.csv&keep=true", content=SHOP).json()["form"] == form
    assert [client.delete("job").json()[key] for key in ("form", "job")] == [{}, None]


def test_the_report_of_the_workbench_records_the_file(workbench):
    workspace, client = workbench
    client.put("job?name=may.toml", content=JOB)
    client.patch("form", json={"form": {"min_count": "4"}})
    client.put("data?name=shop.csv&keep=true", content=SHOP)
    shutil.copy("work/shop.csv", ".")
    done = tasks.hide("shop.csv", "shop.csv", Path("work"), workspace.order("hide").options)
    page = Path("work", done["report"]).read_text()
    assert ("may.toml" in page, '3 <span class="tag">replaced' in page, "--job" in done["command"]) == (
        True,
        True,
        False,
    )
