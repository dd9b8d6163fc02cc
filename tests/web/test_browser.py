"""The workbench as a steward uses it, in Chromium and in Firefox, through a forwarded port."""

import csv
import random
import re
import shlex
import threading
from collections import Counter
from contextlib import chdir
from unittest.mock import DEFAULT

import numpy as np
import pytest
from playwright import sync_api

from tests import naive
from tests.web import firefox
from unmine.cli import run
from unmine.runtime.worker import RunFailedError, Worker
from unmine.web.jobs import Job
from unmine.web.workspace import EXAMPLE

SHOP = "tea,jam,oil\n" * 12 + "tea,oil\njam,oil\nbread,oil\n" * 6
INVOICES = (EXAMPLE / "invoices.csv").read_text("utf-8").partition("\n11001,")[0] + "\n"
IMAGE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)
UNLABELLED = """[...document.querySelectorAll("input, select, textarea, button, a")]
    .filter((each) => !(each.labels?.length || each.ariaLabel || each.textContent.trim()) && each.checkVisibility())
    .map((each) => each.outerHTML)"""
BROKEN_WORDS = r"""() => {
    const broken = [], range = document.createRange();
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\p{L}+/gu)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map((each) => each.top)).size > 1) broken.push(word[0]);
    }
    return broken;
}"""
BROKEN_OR_OUTSIDE = r"""() => {
  document.querySelectorAll("details").forEach((each) => (each.open = true));
  const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode())
    for (const word of texts.currentNode.data.matchAll(/[\p{L}\d]+/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      if (boxes.some((box) => box.top !== boxes[0].top || box.right > innerWidth)) found.push(word[0]);
    }
  return [document.documentElement.scrollWidth, found];
}"""
ROLES_OUT_OF_SIGHT = """[...document.querySelectorAll("#preview select")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth).length"""
PASTED = """() => {
    const area = document.body.appendChild(document.createElement("textarea"));
    area.id = "pasted";
    area.focus();
}"""
pytestmark = pytest.mark.xdist_group("web")


class Endless(Worker):
    """Its job ends only when it is cancelled."""

    def __init__(self):
        super().__init__()
        self.stopped = threading.Event()

    def call(self, *_):
        self.stopped.wait()
        raise RunFailedError("The job was cancelled.")

    def cancel(self):
        super().cancel()
        self.stopped.set()


def expect(found):
    return firefox.Expectation(found) if isinstance(found, firefox.Locator) else sync_api.expect(found)


def pick(page, label, path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    page.get_by_label(label).set_input_files(path)


def attach(page, label, path, content):
    pick(page, label, path, content)
    expect(page.locator("#undo")).to_have_text(f"Undo adding {path.name}")


def open_file(page, path, content=SHOP):
    pick(page, "Choose a file", path, content)
    expect(page.locator("#undo")).to_have_text(f"Undo opening {path.name}")
    expect(page.locator("#facts")).to_be_visible()


def give(page, client, data, name="shop.csv", **form):
    """A file and its settings, for a test of what comes after them."""
    client.put("data", params={"name": name}, content=data).raise_for_status()
    firefox.until(lambda: "read" in client.get("state").json()["results"], "the first reading")
    client.patch("form", json={"form": {"effort": "fast"} | form}).raise_for_status()
    firefox.until(lambda: "read" in client.get("state").json()["results"], "the second reading")
    page.reload()
    expect(page.locator("#file")).to_contain_text(name)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, name):
    page.locator("summary", has_text=name).click()


def go(page, step):
    page.get_by_role("navigation").get_by_role("link", name=step).click()
    expect(page.locator("nav [aria-current]")).to_have_text(step)


def fill(page, **texts):
    for name, text in texts.items():
        page.locator(f"#field-{name}").fill(text)


def secrets(page):
    return page.locator("[data-list-of=secrets] li strong")


def add(page, *lines):
    for line in lines:
        fill(page, secrets=line)
        press(page, "Add to secrets")
        expect(secrets(page).last).to_have_text(line)


def download(page, client, name, folder):
    link = page.get_by_role("link", name=name).first
    answer = client.get(link.evaluate("link => link.href")).raise_for_status()
    folder.mkdir(exist_ok=True)
    path = folder / link.evaluate("link => decodeURIComponent(link.href.split('/').at(-1))")
    path.write_bytes(answer.content)
    return path


def release_by(page, button):
    """It waits for the page to show the server's state, or the last release could pass for the next."""
    expect(page.locator("#file")).not_to_have_text("")
    last = page.locator("#get-release").get_attribute("href")
    press(page, button)
    firefox.until(lambda: page.locator("#get-release").get_attribute("href") != last, "a new release")
    expect(page.locator("#outcome-hide")).to_be_visible()


def hide(page):
    go(page, "Hide")
    release_by(page, "Hide the secrets")


def copied(page):
    unfold(page, "Repeat this job")
    press(page, "Copy the command")
    expect(page.locator("#copied")).to_have_text("Copied.")
    unfold(page, "Repeat this job")
    page.evaluate(PASTED)
    page.keyboard.press("Control+v")
    expect(page.locator("#pasted")).not_to_have_value("")
    return page.locator("#pasted").evaluate("area => (area.remove(), area.value)")


def repeated(page, client, folder):
    """The release, once the copied command has written the same bytes in `folder`."""
    release = download(page, client, "Download the release", folder / "downloads")
    with chdir(folder):
        assert run(shlex.split(copied(page))[1:]) == 0
    assert (folder / release.name).read_bytes() == release.read_bytes()
    return release


def assert_usable(page, *steps):
    """On a phone, by a screen reader, and by someone who has never seen the command line."""
    page.set_viewport_size({"width": 375, "height": 700})
    for step in steps:
        go(page, step)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), step
        assert page.evaluate(BROKEN_WORDS) == page.evaluate(UNLABELLED) == []
    shown = page.locator("main").text_content().replace(page.locator("#command").text_content(), "")
    assert not re.findall(r"--[a-z]+|`unmine", shown)


def test_two_tabs_hide_what_they_show(page, client, browser, tunnel, tmp_path):
    open_file(page, tmp_path / "my shop.csv")
    go(page, "Secrets")
    fill(page, support="20%", confidence="60%")
    press(page, "Mine")
    fill(page, search="tea jam")
    expect(page.locator("#listing .name")).to_have_text(["jam, tea", "jam, oil, tea"])
    tick = page.get_by_label("Secret: jam, tea", exact=True)
    tunnel.dropping = b"PATCH"
    tick.click()
    expect(page.locator("#error-search")).to_contain_text("did not reach")
    expect(tick).not_to_be_checked()
    tunnel.dropping = None
    add(page, "tea, jam")
    expect(tick).to_be_checked()

    other = browser.new_page()
    other.goto(f"{tunnel.address}#patterns")
    expect(secrets(other)).to_have_count(1)
    page.bring_to_front()
    go(page, "Hide")
    tunnel.dropping = b"/state"
    expect(page.locator("#error-server")).to_be_visible()
    other.bring_to_front()
    add(other, "bread ==> oil")
    page.bring_to_front()
    press(page, "Hide the secrets")
    expect(page.locator("#error-hide")).to_contain_text("changed in another tab")
    assert "hide" not in client.get("state").json()["jobs"]
    tunnel.dropping = None
    go(page, "Secrets")
    expect(secrets(page)).to_have_text(["tea, jam", "bread ==> oil"])
    page.reload()
    expect(tick).to_be_checked()
    hide(page)
    expect(page.locator("#outcome-hide")).to_contain_text("2 of 2 secrets")
    rows = [line.split(",") for line in repeated(page, client, tmp_path).read_text().splitlines()]
    assert not naive.minable(rows, frozenset({"tea", "jam"}), support="1/5")

    other.bring_to_front()
    fill(other, support="25%")
    page.bring_to_front()
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("#outcome-hide .answer")).to_be_hidden()
    expect(page.locator("#field-support")).to_have_value("25%")
    go(page, "Data")
    pick(page, "Choose a file", tmp_path / "next.csv", SHOP)
    press(page, "Keep the settings and secrets")
    expect(page.locator("#file")).to_have_text("next.csv · 30 baskets")
    go(page, "Secrets")
    press(page, "Mine")
    expect(page.locator("#listing")).to_be_visible()
    expect(page.locator("#field-search")).to_have_value("")


def test_a_file_is_checked_as_it_is_and_methods_are_compared(page, client, tmp_path, monkeypatch):
    open_file(page, tmp_path / "theirs.csv", SHOP.replace("bread,oil", "bread", 3))
    go(page, "Secrets")
    fill(page, support="20%")
    add(page, "tea, jam", "tea, oil", "bread, oil")
    go(page, "Check")
    attach(page, "Add its original", tmp_path / "ours.csv", SHOP)
    press(page, "Check this file")
    expect(page.locator("#outcome-verify.bad")).to_contain_text("EXPOSED: 2 of 3 secrets")
    expect(page.locator("#outcome-verify")).to_contain_text("3 items removed")
    press(page, "Remove the original")
    expect(page.locator("#outcome-verify")).to_be_hidden()
    press(page, "Check this file")
    expect(page.locator("#actions-verify button")).to_have_text(["Hide the secrets in this file"])
    assert_usable(page, "Check")
    press(page, "Undo removing a file")
    press(page, "Check this file")
    release_by(page, "Hide the secrets in the original")
    expect(page.locator("#outcome-hide")).to_contain_text("made from ours.csv")
    expect(page.locator("#outcome-hide")).to_contain_text("3 of 3 secrets")

    seen, report = threading.Event(), Job._report

    def report_until_seen(job, stage, done):
        report(job, stage, done)
        if stage.startswith("Running"):
            seen.wait(firefox.PATIENCE)

    monkeypatch.setattr(Job, "_report", report_until_seen)
    go(page, "Compare")
    page.locator(".methods [value=max-min-1]").check()
    press(page, "Compare")
    expect(page.locator("#status-compare .stage")).to_contain_text("Running max-min-1")
    seen.set()
    expect(page.locator("#comparison .tag")).to_have_text(["hidden"])
    expect(page.locator("#meanings dt")).to_have_text(page.locator("#comparison th").all_text_contents()[2:])
    expect(page.locator("#private")).to_contain_text("name the secrets")
    table = download(page, client, "Save the private table as CSV", tmp_path)
    assert table.name.startswith("private-")
    assert download(page, client, "Save the private table as JSON", tmp_path).name.startswith("private-")
    assert [row["method"] for row in csv.DictReader(table.read_text().splitlines())] == ["max-min-1"]
    assert_usable(page, "Compare")


def test_no_slip_loses_work(page, client, server, tunnel, tmp_path):
    open_file(page, tmp_path / "shop.csv")
    go(page, "Secrets")
    fill(page, support="20%", confidence="60%")
    add(page, "tea ==> jam")
    pick(page, "Add secrets from a file", tmp_path / "wrong.csv", "".join(f"tea,{n}\n" for n in range(101)))
    press(page, "Add them all")
    press(page, "Undo adding 101 lines")
    expect(secrets(page)).to_have_text(["tea ==> jam"])
    go(page, "Data")
    pick(page, "Choose a file", tmp_path / "photo.png", IMAGE)
    press(page, "Start afresh")
    expect(page.locator("#error-data")).to_have_text(re.compile(r"^photo\.png is an image"))
    press(page, "Open the example shop")
    press(page, "Open the example")
    expect(page.locator("#file")).to_have_text("shop.csv · 5,000 baskets")
    press(page, "Undo opening the example")
    expect(page.locator("#file")).to_have_text("shop.csv · 30 baskets")

    hide(page)
    go(page, "Hide")
    page.get_by_label("Cheaper protection").check()
    hide(page)
    page.go_back()
    expect(page.get_by_role("heading", name="Hide them")).to_be_focused()
    page.go_forward()
    expect(page.frame_locator("#report-hide iframe").locator("body")).to_contain_text("tea ==> jam")
    good = download(page, client, "Download the release", tmp_path / "good")

    go(page, "Hide")
    server.workers.take.side_effect = [Endless(), DEFAULT]
    press(page, "Hide the secrets")
    go(page, "Release")
    status = page.locator("[data-step=release] .status")
    expect(status.locator(".running")).to_be_visible()
    page.reload()
    expect(status.locator(".running")).to_be_visible()
    tunnel.dropping = b"/state"
    expect(page.locator("#error-server")).to_be_visible()
    tunnel.dropping = None
    expect(page.locator("#error-server")).to_be_hidden()
    press(page, "Cancel")
    expect(status.locator(".cancelled")).to_be_visible()
    assert download(page, client, "Download the release", tmp_path / "later").read_bytes() == good.read_bytes()
    go(page, "Secrets")
    add(page, "tea, jamm")
    go(page, "Hide")
    press(page, "Hide the secrets")
    expect(page.locator("#field-secrets")).to_be_focused()
    go(page, "Release")
    expect(status).to_contain_text("The last job failed")


def test_a_newcomer_gets_from_an_invoice_export_to_a_release(page, client, tmp_path):
    open_file(page, tmp_path / "invoices.csv", INVOICES)
    for column, role in {"Invoice": "basket", "Code": "item", "Product": "label"}.items():
        expect(page.get_by_label(f"Role of {column}")).to_have_value(role)
    assert_usable(page, "Data")
    assert page.evaluate(ROLES_OUT_OF_SIGHT) == 0
    go(page, "Secrets")
    fill(page, support="2%")
    press(page, "Mine")
    expect(page.locator("#error-read")).to_have_text(re.compile(r"^invoices.csv can be read.{0,140}columns”.$"))
    press(page, "Use these columns")
    expect(page.locator("#file")).to_contain_text("1,000 baskets")
    page.get_by_role("button", name="Count the cost in money").click()
    expect(page.get_by_label("Role of Price")).to_have_value("value")
    expect(page.locator("#file")).to_contain_text("1,000 baskets")

    go(page, "Secrets")
    fill(page, secrets="beer, diaper")
    expect(page.locator("#draft-secrets")).to_contain_text(re.compile(r"Did you mean .P\d+. \(diapers\)"))
    fill(page, secrets="*chees*, wine")
    expect(page.locator("#draft-secrets")).to_contain_text(re.compile(r"matched 2 items: P\d+ \(cheese\)"))
    add(page, "beer, diapers")
    page.get_by_label("What to hide of beer, diapers").select_option(label="Hide only that they are linked")
    expect(secrets(page)).to_have_text([re.compile(r"P\d+ \(beer\) ~ P\d+ \(diapers\)")])
    press(page, "Undo changing beer, diapers")
    press(page, "Mine")
    expect(page.locator("#listing")).to_be_visible()
    go(page, "Hide")
    page.get_by_label("Hide within each Store too").check()
    unfold(page, "More settings")
    fill(page, effort="fast")
    press(page, "Show what each would cost")
    expect(page.locator("#outcome-cheaper")).to_contain_text("link still shows")
    expect(page.locator("#outcome-stronger")).to_contain_text("Quantity*Price")
    expect(page.locator("#difference")).to_contain_text("Here the cheaper protection")
    page.get_by_label("Cheaper protection").check()
    hide(page)
    assert "Margin" not in page.locator("[data-task=costs] .brief").text_content()
    assert_usable(page, "Secrets", "Hide", "Release")
    assert "--within Store" in page.locator("#command").text_content()
    repeated(page, client, tmp_path)
    framed = page.frame_locator("#report-hide iframe").locator("body")
    expect(framed).to_contain_text("Use the stronger protection")
    assert not re.findall(r"--[a-z]+", framed.text_content())
    page.goto(page.locator("#get-report").evaluate("link => `${link.href}?inline=true`"))
    width, faults = page.evaluate(BROKEN_OR_OUTSIDE)
    assert width <= 375 and not faults
    page.go_back()
    release_by(page, "Use the stronger protection")
    expect(page.locator("#outcome-hide")).not_to_contain_text("link still shows")

    go(page, "Data")
    page.get_by_label("Role of Store").select_option("basket")
    expect(page.locator("#reading")).to_contain_text("Store")
    page.get_by_label("Role of Invoice").select_option("drop_column")
    expect(page.locator("#file")).to_have_text(re.compile(r"· \d baskets"))
    go(page, "Secrets")
    expect(page.locator("#listing")).to_be_hidden()


def test_a_headline_tells_the_whole_cost(page, client, tmp_path):
    (tmp_path / "shop.csv").write_text(SHOP)
    give(page, client, SHOP, secrets="tea", support="20%")
    hide(page)
    expect(page.locator("#outcome-hide")).to_contain_text("3 patterns gone (all unavoidably)")

    give(page, client, SHOP, secrets="tea, jam", support="35%", margin="0", method="hybrid", effort="")
    hide(page)
    expect(page.locator("#outcome-hide")).to_contain_text(re.compile(r"\d+ baskets added"))
    expect(page.locator("#notes")).to_contain_text("invented facts")

    give(page, client, SHOP, secrets="tea, jam", support="35%", margin="0")
    go(page, "Hide")
    unfold(page, "Groups and moves")
    page.get_by_label("Move lines").select_option("yes")
    hide(page)
    expect(page.locator("#outcome-hide")).to_contain_text(re.compile(r"\d+ items moved"))
    expect(page.locator("#notes")).to_contain_text("moved, so it is not a true record")
    release = repeated(page, client, tmp_path).read_text()
    assert release != SHOP and Counter(re.findall(r"\w+", release)) == Counter(re.findall(r"\w+", SHOP))


def warned():
    """For each button of a warning: a file and settings that call for it, and the fields that it leaves."""
    random, size = np.random.default_rng(0), 1500
    names, draws = np.array([*"abc", *(f"x{item}" for item in range(3, 20))]), random.random(size)
    plain = random.random((size, len(names))) < 0.2

    def linked(share):
        held = plain.copy()
        held[:, 1] |= held[:, 0] & (draws < share)
        return held

    def events(held):
        baskets = (enumerate(random.permutation([*names[row], "bag"])) for row in held)
        return "id,at,item\n" + "".join(f"{n},{at},{item}\n" for n, row in enumerate(baskets) for at, item in row)

    def rows(held):
        return "".join(",".join([*names[row], "bag"]) + "\n" for row in held)

    form = {"secrets": "b, a", "min_count": "25", "margin": "0"}
    yield "Hide its link in its place", rows(linked(0.2)), form, {"secrets": "a ~ b|b ~ a", "margin": "auto"}
    held = linked(0.45)
    held[:, 1] |= held[:, 0] & held[:, 3]
    form = {"secrets": "a ==> b", "min_count": "45", "confidence": "60%", "margin": "0"}
    yield "Hide its items together too", rows(held), form, {"secrets": "a ==> b\na, b"}
    held = plain | (np.random.default_rng(2).random(plain.shape) < 0.1)
    held[:, 0] |= draws < 0.05
    form = {"secrets": "a", "min_count": "400", "margin": "0"}
    yield "Take it further under the threshold", rows(held), form, {"secrets": "a\na @ count 320"}
    held = linked(0.6)
    held[:, :2] |= (draws < 0.2)[:, None]
    form = {"secrets": "a, b", "support": "28%", "margin": "0"}
    yield "Hide at a lower threshold", rows(held), form, {"support": r"\d+/1500"}
    form = {"secrets": "a >> b", "min_count": "75", "basket": "id", "item": "item", "order": "at"}
    yield (
        "Hide its items in any order",
        events(linked(0.8)),
        form,
        {"secrets": "a >> b\na, b"},
    )


def test_a_warnings_button_changes_the_job_and_ends_the_warning(page, client, browser):
    """Each browser takes half of them."""
    for label, data, form, after in list(warned())[isinstance(browser, firefox.Firefox) :: 2]:
        give(page, client, data, **form)
        hide(page)
        assert label in page.locator("#actions-hide button").all_text_contents()
        release_by(page, label)
        assert label not in page.locator("#actions-hide button").all_text_contents()
        form = client.get("state").json()["form"]
        assert all(re.fullmatch(wanted, form[name]) for name, wanted in after.items()), form


def test_a_checks_button_leaves_a_column_out_of_the_original(page, client, tmp_path):
    """In the release, only one customer buys both."""

    def lines():
        return "Invoice,Customer,item\n" + "".join(f"{n},c{n // 4},x{item}\n" for n, item in np.argwhere(held))

    held = np.random.default_rng(0).random((800, 20)) < 0.2
    held[0, :2] = held[:, -1] = True
    original, later = lines(), np.arange(1, 800)
    held[later, later // 4 % 2] = False
    form = {"secrets": "x0 ~ x1", "min_count": "60", "basket": "Invoice", "item": "item", "allow_unchanged": "yes"}
    give(page, client, lines(), **form)
    go(page, "Check")
    attach(page, "Add its original", tmp_path / "ours.csv", original)
    press(page, "Check this file")
    release_by(page, "Leave the column out")
    assert download(page, client, "Download the release", tmp_path).read_text().startswith("Invoice,item\n")


def test_a_job_file_a_catalogue_and_a_sent_release(page, client, tmp_path):
    (tmp_path / "sent").mkdir()
    first, name = "tea,oil\njam,oil\n" * 6, "<img src=x onerror=alert(1)>"
    job = 'secret = ["[Kind=hot], jam"]\nsupport = "30%"\nmargin = "0"\nkeep = "<b>.txt"\n'
    pick(page, "Open a job file", tmp_path / "job.toml", job)
    expect(page.locator("#job-left")).to_contain_text('keep = "<b>.txt"')
    press(page, "Dismiss this note")
    expect(page.locator("#job-file")).to_be_hidden()
    pick(page, "Choose a file", tmp_path / "shop.csv", first + f"{name},jam,oil\n" * 6)
    expect(page.locator("#commonest")).to_contain_text(name)
    go(page, "Secrets")
    unfold(page, "Wildcards, families and paths")
    pick(page, "Add a catalogue", tmp_path / "kinds.csv", f"Item,Kind\n{name},hot\njam,sweet\n")
    expect(page.locator("[data-list-of=secrets] li")).to_contain_text(f"matched 1 item: {name}")
    go(page, "Hide")
    attach(page, "Add releases already sent", tmp_path / "sent/first.csv", first)
    hide(page)
    release = repeated(page, client, tmp_path)
    assert page.locator("main :is(img[src=x], b)").count() == 0

    go(page, "Hide")
    with page.expect_download() as started:
        press(page, "Save a private job file")
    assert started.value.suggested_filename == "private-job-shop.toml"
    (tmp_path / "saved.toml").write_text(client.get("job").json()["text"])
    assert run(["hide", "--job", str(tmp_path / "saved.toml")]) == 0
    assert (tmp_path / "release-shop.csv").read_bytes() == release.read_bytes()

    go(page, "Data")
    pick(page, "Choose a file", tmp_path / "next.csv", SHOP)
    press(page, "Start afresh")
    expect(page.locator("#file")).to_contain_text("next.csv")
    assert client.get("state").json()["form"] == {}


def test_a_check_takes_the_sent_releases_and_a_search_takes_whole_items(page, client, tmp_path):
    give(page, client, "2 39\n" * 2 + "12 390\n" * 6, "shop.dat", secrets="2, 39", min_count="3")
    go(page, "Check")
    attach(page, "Add releases sent before it", tmp_path / "first.dat", "2 39 7\n" * 2 + "7 12\n")
    press(page, "Check this file")
    expect(page.locator("#outcome-verify.bad")).to_contain_text("EXPOSED: 1 of 1 secret")
    go(page, "Secrets")
    unfold(page, "More thresholds")
    fill(page, min_count="2")
    press(page, "Mine")
    fill(page, search="2, 39")
    expect(page.locator("#listing .name")).to_have_text(["2, 39"])


def test_a_path_is_hidden_by_keyboard(page, tmp_path):
    def reach(selector, key="Enter"):
        target = page.locator(selector).first
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                break
            page.keyboard.press("Tab")
        expect(target).to_be_focused()
        page.keyboard.press(key)

    visits = [("home", "prices", "cancel")] * 8 + [("prices", "home", "help")] * 8
    steps = [(n, step) for n, visit in enumerate(visits) for step in visit]
    times = sorted(random.Random(0).sample(range(3600), len(steps)))
    rows = (
        f"s{n},2025-03-01 10:{at // 60:02}:{at % 60:02},{step}\n" for at, (n, step) in zip(times, steps, strict=True)
    )
    open_file(page, tmp_path / "clicks.csv", "session,time,page\n" + "".join(rows))
    expect(page.locator("#proposal")).to_be_visible()
    page.get_by_label("Role of time").select_option("order")
    expect(page.locator("#read-well")).to_be_visible()
    go(page, "Secrets")
    reach("#field-support", "5")
    page.keyboard.type("0%\n")
    reach("[aria-label='Secret: prices >> cancel']", "Space")
    expect(page.locator("[data-list-of=secrets] li")).to_contain_text("In 8 sequences")
    reach(".chosen [href='#hiding']")
    reach("[data-task=hide] .primary")
    expect(page.locator("#outcome-hide")).to_contain_text("made from clicks.csv")
    with page.expect_download() as started:
        reach("#get-release")
    assert re.fullmatch(r"release-\d{8}-\d{6}-clicks\.csv", started.value.suggested_filename)
