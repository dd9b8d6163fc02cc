"""The manual is true: its examples run, its links lead somewhere, and its reference leaves nothing out."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest

import unmine
from unmine.cli.app import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SET_UP = re.compile(r"^(make|(\S*/)?pip|\S*python3? -m (pip|venv))\b.*$", re.MULTILINE)
COMMANDS = [name for name in app if not name.startswith(("-", "_"))]
BASH = ["bash", "-euo", "pipefail", "-c"]
RELAY = r"""
exec 3<&0 4>&1 </dev/null >&2
unmine() {
    local status output
    { printf '%s\0' "$PWD" "$@"; echo; } >&4
    read -r -d '' -u 3 status
    IFS= read -r -d '' -u 3 output
    printf %s "$output"
    return "$status"
}
"""
"""Has the shell hand each `unmine` command to the process that started it."""


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """Each block's language and code, less the README's set-up, which would run these tests again."""
    blocks = [(language, code) for language, code in BLOCK.findall(text_of(page)) if language in ("sh", "python")]
    if page != ROOT / "README.md":
        return blocks
    return [(language, SET_UP.sub("", code) if language == "sh" else code) for language, code in blocks]


def needs_spark(page):
    return any(re.search(r"--spark|spark=|pyspark", code) for _, code in examples(page))


def run_as_typed(language, code):
    command = [*BASH, code] if language == "sh" else [sys.executable, "-c", code]
    assert subprocess.run(command, stdin=subprocess.DEVNULL).returncode == 0, code


def run_here(language, code):
    """Starting a process would take longer than most of these jobs."""
    if language == "python":
        exec(code, {"__name__": "__main__"})
        return
    with subprocess.Popen([*BASH, RELAY + code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        for line in shell.stdout:
            folder, *words, _ = line.split("\0")
            with chdir(folder), redirect_stdout(io.StringIO()) as output:
                status = run(words)
            print(status, output.getvalue(), end="\0", sep="\0", file=shell.stdin, flush=True)
    assert shell.returncode == 0, code


def run_examples(page, folder, monkeypatch, how=run_here):
    if not shutil.which("bash"):
        pytest.skip("there is no bash")
    for name in ("src/unmine/example", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / ".venv").symlink_to(sys.prefix)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, code in examples(page):
        how(language, code)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and not needs_spark(page)], ids=name_of)
def test_the_examples_run(page, tmp_path, monkeypatch, no_workers):
    """Those that need Spark run among its tests."""
    monkeypatch.setattr("unmine.comparison.result.FORMATS", ["svg"])  # Drawing is slow, and has tests of its own.
    run_examples(page, tmp_path, monkeypatch, run_as_typed if page == ROOT / "README.md" else run_here)


def test_the_first_screen_shows_what_its_command_does():
    data, readme = ROOT / "src/unmine/example/invoices.csv", text_of(ROOT / "README.md")
    job = unmine.hide(data, ["beer ~ diapers"], basket="Invoice", item="Product").to_dict()
    (secret,) = job["secrets"]
    assert f"less {job['items_removed']} of its lines" in readme
    assert f"| {secret['count_before']} | {secret['count_after']} |" in readme
    assert f"| {secret['count_after'] / secret['chance']:.1f} times," in readme
    assert f"| {job['unavoidable']} | 0 |" in readme
    assert f"| {job['to_keep']} | {job['to_keep'] - job['lost']} |" in readme


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_block_escapes_the_test(page):
    blocks = BLOCK.findall(text_of(page))
    assert 2 * len(blocks) == text_of(page).count("```")
    assert not {language for language, _ in blocks} & {"", "bash", "shell", "console", "py"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", BLOCK.sub("", text_of(page)))
    assert [link for link in links if not resolves(link)] == []


def section(title):
    """A part of the reference, with the shared groups of options that it links to."""
    parts = dict(re.findall(r"^#+ ([^\n]*)\n(.*?)(?=^#|\Z)", text_of(ROOT / "docs/reference.md"), re.M | re.S))
    linked = [text for name, text in parts.items() if f"](#{name.lower().replace(' ', '-')})" in parts[title]]
    return "".join([parts[title], *linked])


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_every_option(command):
    arguments = app[command].assemble_argument_collection()
    options = {name for each in arguments if each.show for name in each.names if name.startswith("-")}
    assert options
    options -= {f"--no-{name[2:]}" for name in options}  # The reference says once that each flag has one.
    assert options - set(re.findall(r"(?<=`)-[\w-]+", section(f"unmine {command}"))) == set()


def test_the_reference_has_every_public_name():
    assert set(unmine.__all__) - set(re.findall(r"`(\w+)", text_of(ROOT / "docs/reference.md"))) == set()


def test_the_reference_has_every_json_key_of_hide(tmp_path, capsys):
    (data := tmp_path / "data.csv").write_text("tea,jam\noil\n" * 5)
    job = ["--secret", "tea ==> jam", "--min-count", "3", "--confidence", "50%", "--dry-run", "--json"]
    assert run(["hide", str(data), *job]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert {*printed, *printed["secrets"][0]} - set(re.findall(r"`(\w+)`", section("JSON"))) == set()
