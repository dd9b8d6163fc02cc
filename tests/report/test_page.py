import hashlib
import re
import subprocess
import sys
from html.parser import HTMLParser

import polars as pl
import pytest

import unmine
from tests import naive
from unmine.cli import run
from unmine.report import wording
from unmine.report.summary import show_secrets
from unmine.web.workspace import EXAMPLE

INVOICES = {"basket": "Invoice", "item": "Code", "label": "Product", "support": "2%"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.dat").write_text("tea jam oil\n" * 6 + "tea oil\njam oil\n" * 2)
    return ["--secret", "tea, jam", "--min-count", "5"]


def test_the_report_of_hide_is_private_whole_and_needs_no_other_file(job, tmp_path):
    assert run(["hide", "shop.dat", *job, "-o", "release.dat", "--report", "report.html"]) == 0
    page = Page((tmp_path / "report.html").read_text())
    headings = ["Read the warnings before you send", "Hidden: 1 of 1 secret.", "Cost: 1 pattern gone", "what to do"]
    headings += ["What a recipient would see", "What it cost", "Unavoidable: 1", "Which items paid", "Settings"]
    places = [page.text.index(text) for text in headings]
    assert re.search(r"report of \d{4}-\d\d-\d\d \d\d:\d\d", page.text)
    assert places == sorted(places)
    for name in ("shop.dat", "release.dat"):
        assert hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() in page.text
    assert not page.tags & {"script", "link", "img"}
    assert not page.attributes & {"src", "href"}
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600


def test_the_report_of_an_exposed_release_says_so_first(job, tmp_path):
    assert run(["verify", "shop.dat", *job, "--report", "report.html"]) == 1
    html = (tmp_path / "report.html").read_text()
    assert "EXPOSED: 1 of 1 secret can still be mined." in html
    assert "<h1>Do not send this release." in html


@pytest.mark.parametrize("report", ["shop.dat", "release.dat", "missing/report.html"])
def test_a_bad_place_for_the_report_stops_the_job_before_it_writes(job, tmp_path, report):
    assert run(["hide", "shop.dat", *job, "-o", "release.dat", "--report", report, "--force"]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["shop.dat"]


def test_names_stay_text_in_the_report_and_in_a_notebook(tmp_path):
    names = ["<script>alert(1)</script>", "<img src=x>", "{{ 7*7 }}", "$x$"]
    result = unmine.hide([names] * 6 + [names[2:]] * 2, [names[:2]], min_count=6)
    unmine.write_report(result, tmp_path / "report.html")
    for html in ((tmp_path / "report.html").read_text(), result._repr_html_()):
        page = Page(html)
        assert not page.tags & {"script", "img"}
        assert "Hidden: 1 of 1 secret." in page.text
        assert all(name in page.text for name in names[:2])


@pytest.mark.parametrize(("padding", "all_listed"), [("", True), ("&é" * 60, False)])
def test_over_ten_thousand_lost_patterns_fit_in_two_megabytes(tmp_path, padding, all_listed):
    wide = [f"item{item}{padding}" for item in range(14)]
    others = naive.baskets("ab ab")
    audit = unmine.verify([wide, *others], ["a, b"], original=[wide, wide, *others], min_count=2)
    unmine.write_report(audit, tmp_path / "report.html")
    assert audit.lost == 2**14 - 1
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    assert ("9,990 more" in (tmp_path / "report.html").read_text()) == all_listed


@pytest.mark.parametrize(
    ("secret", "options", "cost"),
    [
        ("tea", {}, "Cost: 3 patterns gone (all unavoidably); 4 items removed."),
        ("tea, jam", {"method": "hybrid"}, "baskets added"),
        ("tea, jam", {"value": "price"}, "2 items removed; 5.00 of value removed."),
    ],
)
def test_every_headline_tells_the_whole_cost(tmp_path, capsys, secret, options, cost):
    data = [["tea", "jam", "oil"]] * 6 + [["tea", "oil"], ["jam", "oil"]] * 2
    if "value" in options:
        lines = [{"id": at, "item": item, "price": 2.5} for at, row in enumerate(data) for item in row]
        data, options = pl.DataFrame(lines), options | {"basket": "id", "item": "item"}
    result = unmine.hide(data, [secret], support="50%", margin=0, **options)
    show_secrets(result.audit)
    unmine.write_report(result, tmp_path / "report.html")
    assert cost in capsys.readouterr().out.splitlines()[1]
    assert cost in result._repr_html_().partition("</p>")[0]
    assert cost in (tmp_path / "report.html").read_text().partition("</h1>")[2].partition("</p>")[0]


def test_a_plain_summary_loads_no_library_for_pages(job):
    check = "import sys; from unmine.cli import run; print(run(sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-c", check, "hide", "shop.dat", *job, "--dry-run"]
    status, *modules = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert status == "0"
    assert not {"jinja2", "matplotlib", "fastapi", "uvicorn", "polars"} & set(modules)


@pytest.mark.parametrize(
    ("secret", "said"),
    [("beer, diapers", "a secret may still reach the thresholds"), ("beer ~ diapers", "so that was checked too")],
)
def test_a_store_that_was_not_named_is_said_to_cover_only_links(secret, said):
    audit = unmine.hide(EXAMPLE / "invoices.csv", [secret], effort="fast", **INVOICES).audit
    assert "within each Store" in wording.views(audit) and said in wording.views(audit)


def test_no_code_of_a_policy_stands_without_its_name(tmp_path):
    audit = unmine.verify(EXAMPLE / "invoices.csv", ["*cheese*, wine"], **INVOICES)
    unmine.write_report(audit, tmp_path / "report.html")
    assert set(re.findall(r"\bP\d\d\b(..)", (tmp_path / "report.html").read_text("utf-8"))) == {" ("}


def test_a_release_that_repeats_no_sent_basket_says_so():
    sent, rows = [["tea", "oil"], ["jam", "oil"]] * 3, [["tea", "jam"]] * 5 + [["tea"], ["jam"]] * 9
    audit = unmine.hide(rows, ["tea, jam"], min_count=5, sent=[sent]).audit
    assert wording.views(audit).startswith("Every basket of this release is new. The figures cover it together with 1")
