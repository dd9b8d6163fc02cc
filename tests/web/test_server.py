import ast
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import fields
from pathlib import Path

import psutil
import pytest

import unmine
from tests.web.firefox import until
from unmine.cli import run
from unmine.cli.app import app
from unmine.options import ReadOptions
from unmine.web.command import hide_command
from unmine.web.difference import difference
from unmine.web.form import keywords, sections, without_flags
from unmine.web.jobs import Workers

SHOP = b"tea jam oil\n" * 6 + b"tea oil\njam oil\n" * 2
pytestmark = pytest.mark.xdist_group("web")


def outcome(client, task):
    return until(lambda: (job := client.get("state").json()["jobs"][task])["status"] != "running" and job, task)


def start(client, task, data=SHOP, name="shop.dat", **form):
    client.put("data", params={"name": name}, content=data).raise_for_status()
    outcome(client, "read")
    return client.post(
        f"jobs/{task}", params={"revision": client.patch("form", json={"form": form}).json()["revision"]}
    )


@pytest.mark.parametrize("path", ["/", "/state", "/static/page.js", "/wrong/state", "/docs", "/%C3%A9/"])
def test_nothing_answers_without_the_token(client, path):
    assert client.get(client.base_url.join(path)).status_code == 403


@pytest.mark.parametrize(
    "headers", [{"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "null"}], ids=str
)
def test_other_sites_are_refused_even_with_the_token(client, headers):
    assert client.get("state").status_code == 200
    assert client.get("state", headers=headers).status_code == 403


def test_it_serves_no_page_that_loads_from_outside(client):
    assert client.get("").headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert {client.get(path).status_code for path in ("docs", "redoc", "openapi.json")} == {404}


def test_an_upload_must_state_a_length_within_the_limit(client):
    refused = client.put("data?name=big.dat", content=b"a b\n" * 500_001)
    assert (refused.status_code, "upload limit" in refused.json()["error"]) == (413, True)
    assert client.put("data?name=big.dat", content=iter([SHOP])).status_code == 411


@pytest.mark.parametrize("name", ["../../shop.dat", "numpy.py", "-o.dat", "thé 'and' jam.dat"])
def test_a_file_name_is_only_a_name(client, server, name):
    client.put("data", params={"name": name}, content=SHOP)
    assert outcome(client, "read")["result"]["baskets"] == 10
    assert len(list(server.temporary.iterdir())) == 1


@pytest.mark.parametrize(
    ("form", "field"),
    [
        ({}, "secrets"),
        ({"secrets": "tea", "min_count": "many"}, "min_count"),
        ({"secrets": "tea", "min_count": "5", "method": "plugin.py:hide"}, "method"),
    ],
)
def test_a_bad_form_names_its_field_and_starts_nothing(client, form, field):
    assert start(client, "hide", **form).json()["field"] == field
    assert "hide" not in client.get("state").json()["jobs"]


def test_a_job_is_refused_if_its_page_has_missed_a_change(client):
    seen = client.patch("form", json={"form": {"min_count": "5"}, "add": {"secrets": ["tea, jam"]}}).json()
    assert client.patch("form", json={"add": {"secrets": ["oil"]}}).json()["form"]["secrets"] == "tea, jam\noil"
    assert "another tab" in client.post("jobs/hide", params={"revision": seen["revision"]}).json()["error"]


def test_a_search_has_whole_items_first(client):
    start(client, "mine", b"2 39 390 12 tea teapot\n" * 2 + b"390 12 teapot\n" * 3, min_count="2")
    outcome(client, "mine")
    found = client.get("patterns/itemsets", params={"search": "2, 39"}).json()
    assert (found["matches"], found["rows"][0]["pattern"]) == (2**4, "2, 39")
    assert client.get("patterns/itemsets?search=tea").json()["rows"][0]["pattern"] == "tea"


def test_links_alone_have_one_cost_and_are_searched_once(client):
    start(client, "costs", b"tea jam\n" * 40 + b"oil egg\n" * 60, secrets="tea ~ jam", min_count="5", effort="fast")
    found = outcome(client, "costs")["result"]
    assert found["stronger"]["cost"] and "nothing cheaper" in found["cheaper"]["verdict"]


def test_the_difference_between_the_protections_is_what_their_figures_show():
    def audit(removed):
        release = [row[1:] if place < removed else row for place, row in enumerate(rows)]
        return unmine.verify(release, ["tea, jam"], original=rows, min_count=6)

    rows = [["tea", "jam"]] * 8
    few, many = audit(2), audit(4)
    assert difference(many, few).startswith(
        "Here the cheaper protection loses 1 fewer pattern and edits 2 fewer items."
    )
    assert "saves nothing: it loses 1 more pattern and edits 2 more items." in difference(few, many)
    assert "saves nothing. " in difference(few, few)


def test_messages_name_fields_and_leave_other_text_alone():
    text = "Pass --no-header, --layout table or --margin 20%; not --own, a--seed or var(--value)."
    fields = "“First row names the columns: no”, “What a row is: a record of categories” or “Margin: 20%”"
    assert without_flags(text) == f"Pass {fields}; not --own, a--seed or var(--value)."
    assert without_flags("--margin auto, or --margin 10%") == "“Stronger protection”, or “Cheaper protection”"


@pytest.mark.parametrize("package", ["audit", "io", "job", "methods", "model", "patterns", "report", "secrets"])
def test_every_flag_in_a_message_becomes_a_control_that_the_page_has(package):
    labels = {field.label for part in sections().values() for field in part}
    labels |= {"Add its original", "Releases already sent", "Catalogue", "Stronger protection", "Cheaper protection"}
    out_of_reach = {"mine.py", "mine_paths.py", "contract.py", "runs.py", "summary.py"}  # Their options have no field.
    for path in (Path(unmine.__file__).parent / package).rglob("*.py"):
        if path.name in out_of_reach or "--" not in (source := path.read_text("utf-8")):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and "--" in str(node.value) and id(node) not in docstrings:
                shown = without_flags(str(node.value))
                assert not re.search(r"--[a-z]|`unmine", shown), (path.name, shown)
                assert set(re.findall("“([^:”]+)", shown)) <= labels, (path.name, shown)


def test_thousands_of_patterns_are_searched_sorted_and_paged(client):
    start(client, "mine", b"a b c d e f g h i j k Q\n" * 2 + b"a\n", min_count="2")
    assert outcome(client, "mine")["result"] == {"itemsets": 2**12 - 1, "rules": None}
    assert client.get("patterns/itemsets").json()["rows"][0]["pattern"] == "a"
    found = client.get("patterns/itemsets?search=q,+b&sort=items&descending=false").json()
    assert (found["matches"], found["rows"][0]["pattern"]) == (2**10, "Q, b")
    last = client.get("patterns/itemsets?sort=items&descending=false&page=99999").json()
    assert (last["page"], last["rows"][-1]["items"]) == (last["pages"], 12)


def test_a_secrets_file_is_decoded_as_on_the_command_line(client):
    assert client.put("lines?name=s.txt", content="thé, jam\r\noil".encode("utf-16")).json() == ["thé, jam", "oil"]


def start_endless(client, owner):
    """A job whose worker, a new child of `owner`, is frozen: it neither ends by itself nor stops when asked."""
    before = set(owner.children())
    client.put("data?name=shop.dat", content=SHOP).raise_for_status()
    outcome(client, "read")
    [worker] = filter(is_worker, set(owner.children()) - before)
    worker.suspend()
    revision = client.patch("form", json={"form": {"min_count": "5"}}).json()["revision"]
    assert client.post("jobs/mine", params={"revision": revision}).json()["jobs"]["mine"]["status"] == "running"
    return worker


def is_worker(process):
    with suppress(psutil.NoSuchProcess):
        return "popen_loky" in " ".join(process.cmdline())
    return False


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_is_on_loopback_and_no_file_or_job_outlives_it(connect, tmp_path, number):
    command, environment = [sys.executable, "-m", "unmine", "serve"], os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            with connect(base_url=process.stdout.readline().split()[-1]) as client:
                assert client.base_url.host == "127.0.0.1"
                worker = start_endless(client, process)
            assert any(tmp_path.iterdir())
        finally:
            process.send_signal(number)
    until(lambda: is_gone(worker) and not any(tmp_path.iterdir()), "the end of the worker and the folder")


def test_a_cancelled_job_is_gone_when_the_server_replies(client, server):
    with closing(Workers()) as own:
        server.workers.take, server.workers.give_back = own.take, own.give_back
        worker = start_endless(client, psutil.Process())
        assert client.delete("jobs/mine").json()["jobs"]["mine"]["status"] == "cancelled"
        assert not worker.is_running()


def test_a_job_can_run_workers_of_its_own_beside_an_upload_with_a_modules_name(client):
    start(client, "compare", name="signal.py", secrets="tea, jam", min_count="5", methods="max-min-1")
    assert [row["status"] for row in outcome(client, "compare")["result"]["rows"]] == ["hidden"]


def test_a_port_that_is_taken_is_a_plain_error(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["serve", "--port", str(taken.getsockname()[1])]) == 2
    assert "is taken" in capsys.readouterr().err


def test_the_form_has_every_reading_option_with_its_help():
    reading = sections()["reading"]
    assert [field.name for field in reading] == [field.name for field in fields(ReadOptions)]
    assert all(field.help for field in reading)


@pytest.mark.parametrize("choice", [0, -1])
def test_the_command_line_reads_every_reading_option_as_the_form_does(choice):
    reading = sections()["reading"]
    texts = {"lines": "-1\n[a], 'b'", "text": "-a, b", "whole": "3", "number": "0.5"}
    options = keywords(reading, {f.name: f.choices[choice] if f.choices else texts[f.kind] for f in reading})
    command, _ = hide_command("shop.csv", "out.csv", {"secrets": ["tea"], **options})
    _, bound, _ = app.parse_args(shlex.split(command)[1:], exit_on_error=False)
    assert bound.kwargs == options | {"secret": ["tea"], "output": Path("out.csv")}


def test_many_secrets_go_in_a_file_beside_the_command():
    secrets = [f"item {number}, tea" for number in range(1000)]
    command, files = hide_command("-a b.csv", "out.csv", {"secrets": secrets, "support": "2%", "allow_add": True})
    words = ["./-a b.csv", "--secrets", "secrets.txt", "--support", "2%", "--allow-add", "-o", "out.csv"]
    assert shlex.split(command) == ["unmine", "hide", *words]
    assert files["secrets.txt"].splitlines() == secrets
