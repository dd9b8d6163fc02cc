"""The command line: its JSON, its exit status and its answers to bad input."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from unmine.cli.app import run

FILES = {
    "data.csv": "tea,jam\n" * 4 + "tea,oil,jam\noil\n",
    "secrets.txt": "# Ours\ntea, jam\n",
    "empty.csv": "",
    "typo.txt": "tea, jam\n\ntea, jma\n",
    "malformed.txt": "tea, jam\ntea ==>\n",
    "rule.txt": "tea ==> jam\n",
    "high.txt": "tea, jam @ 90%\n",
    "nuts.csv": '"nuts, salted",tea\n' * 2,
}


@pytest.fixture
def unmine(tmp_path, monkeypatch, capsys):
    """Runs a command among `FILES`, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)

    def call(line):
        status, (out, err) = run(shlex.split(line)), capsys.readouterr()
        return status, out, err.splitlines()

    return call


def on_disk():
    return {path.name: path.read_text() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("missing.csv --secrets secrets.txt --min-count 2 -o out.csv", ["missing.csv", "no such file"]),
        ("empty.csv --secrets secrets.txt --min-count 2 -o out.csv", ["empty.csv", "empty"]),
        (". --secrets secrets.txt --min-count 2 -o out.csv", ["files of different kinds"]),
        ("data.csv --secrets missing.txt --min-count 2 -o out.csv", ["missing.txt", "no such file"]),
        ("data.csv --secrets empty.csv --min-count 2 -o out.csv", ["empty.csv", "no patterns"]),
        ("data.csv --secrets typo.txt --min-count 2 -o out.csv", ["typo.txt, line 3", "'jam'"]),
        ("data.csv --secrets malformed.txt --min-count 2 -o out.csv", ["malformed.txt, line 2"]),
        ("data.csv --secrets rule.txt --min-count 2 -o out.csv", ["rule.txt, line 1", "--confidence"]),
        ("data.csv --secrets high.txt --min-count 2 -o out.csv", ["high.txt, line 1", "lower"]),
        *(
            (f"data.csv --secrets secrets.txt --support {support} -o out.csv", ["%", "--min-count"])
            for support in ("0", "1", "5", "150%", "nan")
        ),
        ("data.csv --secrets secrets.txt -o out.csv", ["--support", "--min-count"]),
        ("data.csv --secrets secrets.txt --min-count two -o out.csv", ["--min-count"]),
        ("data.csv --secrets secrets.txt --min-count 2", ["-o", "--dry-run"]),
        ("data.csv --min-count 2 -o out.csv", ["--secrets"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o data.csv --force", ["data.csv", "never overwritten"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o secrets.txt --force", ["secrets.txt", "never overwritten"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o nuts.csv", ["nuts.csv", "--force"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o nowhere/out.csv", ["nowhere/out.csv"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --report out.csv", ["out.csv"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --method minloss", ["min-loss"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --method hybrid", ["--support"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --effort most", ["thorough"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --margin 10", ["10%"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --protect rules", ["--confidence"]),
        ("data.csv --secrets secrets.txt --min-count 2 -o out.csv --colour", ["--colour"]),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(unmine, line, words):
    status, out, errors = unmine(f"hide {line}")
    assert (status, out, len(errors)) == (2, "", 1)
    assert [word for word in words if word not in errors[0]] == []
    assert on_disk() == FILES


def test_hide_and_verify_agree(unmine):
    job = "--secrets secrets.txt --min-count 3 --json"
    assert unmine(f"verify data.csv {job}")[0] == 1
    for line in (f"hide data.csv -o out.csv {job}", f"verify out.csv --original data.csv {job}"):
        status, out, errors = unmine(line)
        found = json.loads(out)
        assert (status, errors, found["hidden"]) == (0, [], True)
        keys = ("lost", "ghost", "items_removed", "items_added", "rows_changed", "rows_added")
        assert [found[key] for key in keys] == [0, 0, 3, 0, 3, 0]
        assert [found["secrets"][0][key] for key in ("pattern", "count_before", "count_after")] == ["jam, tea", 5, 2]
        assert ({"lower_bound", "optimal"} <= found.keys()) == line.startswith("hide")


def test_a_dry_run_shows_the_summary_and_writes_nothing(unmine):
    status, out, _ = unmine("hide data.csv --secret 'tea, jam' --secret oil --min-count 2 -o out.csv --dry-run")
    assert (status, on_disk()) == (0, FILES)
    assert "jam, tea" in out
    assert "Dry run" in out


def test_a_secret_that_cannot_be_hidden_exits_1_and_releases_nothing(unmine):
    status, _, errors = unmine("hide nuts.csv --secret 'tea ==> \"nuts, salted\"' --min-count 1 --confidence 50% "
                               "--method 1a -o out.csv")  # fmt: skip
    assert (status, len(errors), on_disk()) == (1, 1, FILES)


def test_mine_inspect_and_methods_print_json(unmine):
    found = json.loads(unmine("mine data.csv --min-count 5 --confidence 100% --json")[1])
    assert sorted(each["items"] for each in found["itemsets"]) == [["jam"], ["jam", "tea"], ["tea"]]
    assert [(each["count"], each["confidence"], each["lift"]) for each in found["rules"]] == [(5, 1, 1.2)] * 2
    facts = json.loads(unmine("inspect data.csv --json")[1])
    assert (facts["baskets"], facts["items"]) == (6, 3)
    assert "min-loss" in [each["name"] for each in json.loads(unmine("methods --json")[1])["methods"]]


def test_a_mined_file_loads_as_secrets(unmine):
    assert unmine("mine nuts.csv --min-count 2 --maximal -o found.txt")[0] == 0
    status, out, _ = unmine("verify nuts.csv --secrets found.txt --min-count 2 --json")
    [secret] = json.loads(out)["secrets"]
    assert (status, secret["pattern"], secret["count_after"]) == (1, '"nuts, salted", tea', 2)


@pytest.mark.parametrize(
    ("lines", "libraries"),
    [
        (["--help", "hide --help", "verify --help", "mine --help", "compare --help"], {"numba", "polars", "highspy"}),
        (["hide data.csv --secret oil --min-count 2 -o out.csv"], {"polars", "pandas", "matplotlib", "pymoo"}),
    ],
)
def test_a_command_imports_no_library_that_it_does_not_use(unmine, lines, libraries):
    script = (
        "import sys; from unmine.cli.app import run\n"
        f"assert not any(run(line.split()) for line in {lines})\n"
        f"sys.exit(', '.join({libraries} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.parametrize("method", ["max-accuracy", "coefficient", "inline", "hybrid"])
def test_an_integer_program_on_real_data_gives_valid_json(shared, method, capsys):
    data, secrets = shared / "data" / "mushroom500.dat", shared / "bench" / "sensitive" / "mushroom500-2.txt"
    job = ["--secrets", str(secrets), "--support", "100/500", "--margin", "0", "--method", method]
    assert run(["hide", str(data), *job, "--dry-run", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["optimal"] in (True, False)
