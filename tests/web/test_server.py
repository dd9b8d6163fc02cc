import shlex
import signal
import socket
import time
from dataclasses import fields
from pathlib import Path

import httpx
import pytest

from unmine.cli import run
from unmine.cli.app import app
from unmine.options import ReadOptions
from unmine.web.command import hide_command
from unmine.web.form import keywords, sections, without_flags

SHOP = b"tea jam oil\n" * 6 + b"tea oil\njam oil\n" * 2
ENDLESS = {"min_count": "5", "confidence": "60%", "method": "emo-add-item", "generations": "100000000"}


def connect(server):
    return httpx.Client(base_url=server.address, trust_env=False, timeout=60)


@pytest.fixture
def client(server):
    with connect(server) as connected:
        for path in ("job", "files/sent"):  # These outlast the opening of a file.
            connected.delete(path).raise_for_status()
        yield connected


def until(look):
    for _ in range(3600):
        if found := look():
            return found
        time.sleep(0.05)
    pytest.fail("it never happened")


def outcome(client, task):
    return until(lambda: (job := client.get("state").json()["jobs"][task])["status"] != "running" and job)


def start(client, task, data=SHOP, name="shop.dat", **form):
    client.put("data", params={"name": name}, content=data).raise_for_status()
    outcome(client, "read")
    return client.post(
        f"jobs/{task}", params={"revision": client.patch("form", json={"form": form}).json()["revision"]}
    )


def start_endless(client):
    """Returns once the search is under way. It needs baskets to add to, or it would fail by itself."""
    start(client, "hide", SHOP + b"oil\n" * 20, secrets="tea ==> jam", **ENDLESS).raise_for_status()
    job = until(lambda: ((job := client.get("state").json()["jobs"]["hide"])["done"] or "error" in job) and job)
    assert (job["status"], job["stage"]) == ("running", "Hiding"), job


@pytest.mark.parametrize("path", ["/", "/state", "/static/page.js", "/wrong/state", "/docs", "/%C3%A9/"])
def test_nothing_answers_without_the_token(client, path):
    assert client.get(client.base_url.join(path)).status_code == 403


@pytest.mark.parametrize(
    "headers", [{"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "null"}], ids=str
)
def test_other_sites_are_refused_even_with_the_token(client, headers):
    assert client.get("state").status_code == 200
    assert client.get("state", headers=headers).status_code == 403


def test_it_is_on_loopback_and_serves_no_page_that_loads_from_outside(client):
    assert client.base_url.host == "127.0.0.1"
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
    before = client.get("state").json()["jobs"].get("hide", {}).get("id")
    assert start(client, "hide", **form).json()["field"] == field
    assert client.get("state").json()["jobs"].get("hide", {}).get("id") == before


def test_a_job_is_refused_if_its_page_has_missed_a_change(client):
    start(client, "read")
    seen = client.patch("form", json={"form": {"min_count": "5"}, "add": {"secrets": ["tea, jam"]}}).json()
    assert client.patch("form", json={"add": {"secrets": ["oil"]}}).json()["form"]["secrets"] == "tea, jam\noil"
    assert "another tab" in client.post("jobs/hide", params={"revision": seen["revision"]}).json()["error"]


def test_a_search_has_whole_items_first(client):
    start(client, "mine", b"2 39 390 12 tea teapot\n" * 2 + b"390 12 teapot\n" * 3, min_count="2")
    outcome(client, "mine")
    found = client.get("patterns/itemsets", params={"search": "2, 39"}).json()
    assert (found["matches"], found["rows"][0]["pattern"]) == (2**4, "2, 39")
    assert client.get("patterns/itemsets?search=tea").json()["rows"][0]["pattern"] == "tea"


def test_messages_name_fields_and_leave_other_text_alone():
    text = "Pass --no-header, --layout table or --margin 10%; not --own, a--seed or var(--value)."
    fields = "“First row names the columns: no”, “What a row is: a record of categories” or “Margin: 10%”"
    assert without_flags(text) == f"Pass {fields}; not --own, a--seed or var(--value)."


def test_a_hundred_thousand_patterns_are_searched_sorted_and_paged(client):
    start(client, "mine", b"a b c d e f g h i j k l m n o p Q\n" * 2 + b"a\n", min_count="2")
    assert outcome(client, "mine")["result"] == {"itemsets": 2**17 - 1, "rules": None}
    assert client.get("patterns/itemsets").json()["rows"][0]["pattern"] == "a"
    found = client.get("patterns/itemsets?search=q,+b&sort=items&descending=false").json()
    assert (found["matches"], found["rows"][0]["pattern"]) == (2**15, "Q, b")
    last = client.get("patterns/itemsets?sort=items&descending=false&page=99999").json()
    assert (last["page"], last["rows"][-1]["items"]) == (last["pages"], 17)


def test_a_secrets_file_is_decoded_as_on_the_command_line(client):
    assert client.put("lines?name=s.txt", content="thé, jam\r\noil".encode("utf-16")).json() == ["thé, jam", "oil"]


def processes_using(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(process)
        except OSError:
            continue
    return found


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="it finds processes in /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_file_or_job_outlives_the_server(own_server, number):
    with connect(own_server) as client:
        start_endless(client)
    assert processes_using(own_server.temporary)
    own_server.process.send_signal(number)
    assert until(lambda: not processes_using(own_server.temporary) and not any(own_server.temporary.iterdir()))


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="it finds processes in /proc")
def test_a_cancelled_job_is_gone_when_the_server_replies(client, server):
    start_endless(client)
    client.delete("jobs/hide").raise_for_status()
    assert client.get("state").json()["jobs"]["hide"]["status"] == "cancelled"
    assert not processes_using(server.temporary)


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
