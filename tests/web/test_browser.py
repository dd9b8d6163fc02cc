"""The workbench as a steward uses it, in Chromium and in Firefox, through a forwarded port."""

import csv
import random
import re
import shlex
from contextlib import chdir

import httpx
from playwright import sync_api

from tests import naive
from tests.web import firefox
from unmine.cli import run
from unmine.web.workspace import EXAMPLE

SHOP = "tea,jam,oil\n" * 12 + "tea,oil\njam,oil\nbread,oil\n" * 6
IMAGE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)
UNLABELLED = """[...document.querySelectorAll("input, select, textarea, button, a")]
    .filter((each) => !(each.labels?.length || each.ariaLabel || each.textContent.trim()) && each.checkVisibility())
    .map((each) => each.outerHTML)"""
BROKEN_WORDS = """() => {
    const broken = [], range = document.createRange();
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/[A-Za-z]+/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map((each) => each.top)).size > 1) broken.push(word[0]);
    }
    return broken;
}"""


def expect(found):
    return firefox.Expectation(found) if isinstance(found, firefox.Locator) else sync_api.expect(found)


def pick(page, label, path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    page.get_by_label(label).set_input_files(path)


def open_file(page, path, content=SHOP):
    pick(page, "Choose a file", path, content)
    expect(page.locator("#undo")).to_have_text(f"Undo opening {path.name}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, name):
    page.locator("summary", has_text=name).click()


def go(page, step):
    page.get_by_role("navigation").get_by_role("link", name=step).click()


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


def download(page, name, folder):
    link = page.get_by_role("link", name=name).first
    answer = httpx.get(link.evaluate("link => link.href"), trust_env=False).raise_for_status()
    folder.mkdir(exist_ok=True)
    path = folder / link.evaluate("link => decodeURIComponent(link.href.split('/').at(-1))")
    path.write_bytes(answer.content)
    return path


def release_by(page, button):
    last = page.locator("#get-release").get_attribute("href") or ""
    press(page, button)
    expect(page.locator("#get-release")).not_to_have_attribute("href", last)
    expect(page.locator("#outcome-hide")).to_be_visible()


def hide(page):
    go(page, "Hide")
    release_by(page, "Hide the secrets")


def repeated(page, folder):
    """The release, once the page's command has written the same bytes in `folder`."""
    release = download(page, "Download the release", folder / "downloads")
    with chdir(folder):
        assert run(shlex.split(page.locator("#command").text_content())[1:]) == 0
    assert (folder / release.name).read_bytes() == release.read_bytes()
    return release


def assert_usable(page, *steps):
    """On a phone, by a screen reader, and by someone who has never seen the command line."""
    page.set_viewport_size({"width": 375, "height": 700})
    for step in steps:
        go(page, step)
        expect(page.locator("nav [aria-current]")).to_have_text(step)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), step
        assert page.evaluate(BROKEN_WORDS) == page.evaluate(UNLABELLED) == []
        assert not re.findall(r"--[a-z]+", page.locator("main").inner_text())


def test_two_tabs_hide_what_they_show(page, browser, tunnel, tmp_path):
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
    add(other, "bread ==> oil")
    page.bring_to_front()
    expect(secrets(page)).to_have_text(["tea, jam", "bread ==> oil"])
    page.reload()
    expect(tick).to_be_checked()
    hide(page)
    expect(page.locator("#outcome-hide")).to_contain_text("2 of 2 secrets")
    rows = [line.split(",") for line in repeated(page, tmp_path).read_text().splitlines()]
    assert not naive.minable(rows, frozenset({"tea", "jam"}), support="1/5")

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
    expect(page.locator("#field-search")).to_have_value("")


def test_a_file_is_checked_as_it_is_and_methods_are_compared(page, tmp_path):
    open_file(page, tmp_path / "theirs.csv", SHOP.replace("bread,oil", "bread", 3))
    go(page, "Secrets")
    fill(page, support="20%")
    add(page, "tea, jam", "tea, oil", "bread, oil")
    go(page, "Check")
    pick(page, "Add its original", tmp_path / "ours.csv", SHOP)
    press(page, "Check this file")
    expect(page.locator("#outcome-verify.bad")).to_contain_text("EXPOSED: 2 of 3 secrets")
    expect(page.locator("#outcome-verify")).to_contain_text("3 items removed")
    press(page, "Remove the original")
    expect(page.locator("#outcome-verify")).to_be_hidden()

    go(page, "Compare")
    page.locator(".methods [value=max-min-1]").check()
    press(page, "Compare")
    expect(page.locator("#status-compare .stage")).to_contain_text("Running max-min-1")
    expect(page.locator("#status-compare .running")).to_be_hidden()
    expect(page.locator("#comparison .tag")).to_have_text(["hidden"])
    expect(page.locator("#meanings dt")).to_have_text(page.locator("#comparison th").all_text_contents()[2:])
    expect(page.locator("#private")).to_contain_text("name the secrets")
    table = download(page, "Save the private table as CSV", tmp_path)
    assert table.name.startswith("private-")
    assert [row["method"] for row in csv.DictReader(table.read_text().splitlines())] == ["max-min-1"]
    assert_usable(page, "Check", "Compare")


def test_no_slip_loses_work(page, tunnel, tmp_path):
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
    good = download(page, "Download the release", tmp_path / "good")

    go(page, "Hide")
    unfold(page, "More settings")
    page.get_by_label("Method", exact=True).select_option("emo-add-item")
    fill(page, generations="100000000")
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
    assert download(page, "Download the release", tmp_path / "later").read_bytes() == good.read_bytes()
    go(page, "Secrets")
    add(page, "tea, jamm")
    go(page, "Hide")
    press(page, "Hide the secrets")
    expect(page.locator("#field-secrets")).to_be_focused()
    go(page, "Release")
    expect(status).to_contain_text("The last job failed")


def test_a_newcomer_gets_from_an_invoice_export_to_a_release(page, tmp_path):
    open_file(page, tmp_path / "invoices.csv", (EXAMPLE / "invoices.csv").read_bytes())
    for column, role in {"Invoice": "basket", "Code": "item", "Product": "label"}.items():
        expect(page.get_by_label(f"Role of {column}")).to_have_value(role)
    assert_usable(page, "Data")
    press(page, "Use these columns")
    expect(page.locator("#file")).to_contain_text("5,000 baskets")
    page.get_by_role("button", name="Count the cost in money").click()
    expect(page.get_by_label("Role of Price")).to_have_value("value")

    go(page, "Secrets")
    fill(page, support="2%", secrets="beer, diaper")
    expect(page.locator("#draft-secrets")).to_contain_text(re.compile(r"Did you mean .P\d+. \(diapers\)"))
    fill(page, secrets="*chees*, wine")
    expect(page.locator("#draft-secrets")).to_contain_text(re.compile(r"matched 2 items: P\d+ \(cheese\)"))
    add(page, "beer, diapers")
    page.get_by_label("What to hide of beer, diapers").select_option(label="Hide only that they are linked")
    expect(secrets(page)).to_have_text([re.compile(" ~ ")])
    press(page, "Undo changing beer, diapers")
    press(page, "Mine")
    expect(page.locator("#listing")).to_be_visible()
    go(page, "Hide")
    page.get_by_label("Hide within each Store too").check()
    press(page, "Show what each would cost")
    expect(page.locator("#outcome-cheaper")).to_contain_text("link still shows")
    expect(page.locator("#outcome-stronger")).to_contain_text("Quantity*Price")
    page.get_by_label("Cheaper protection").check()
    hide(page)
    assert_usable(page, "Secrets", "Hide", "Release")
    assert "--within Store" in page.locator("#command").text_content()
    repeated(page, tmp_path)
    release_by(page, "Use the stronger protection")
    expect(page.locator("#outcome-hide")).not_to_contain_text("link still shows")

    go(page, "Data")
    page.get_by_label("Role of Store").select_option("basket")
    page.get_by_label("Role of Invoice").select_option("drop_column")
    expect(page.locator("#file")).not_to_contain_text("5,000")
    go(page, "Secrets")
    expect(page.locator("#listing")).to_be_hidden()


def test_a_job_file_a_catalogue_and_a_sent_release(page, tunnel, tmp_path):
    (tmp_path / "sent").mkdir()
    first, name = "tea,oil\njam,oil\n" * 6, "<img src=x onerror=alert(1)>"
    job = 'secret = ["[Kind=hot], jam"]\nsupport = "30%"\nmargin = "0"\nkeep = "<b>.txt"\n'
    pick(page, "Open a job file", tmp_path / "job.toml", job)
    expect(page.locator("#job-left")).to_contain_text('keep = "<b>.txt"')
    pick(page, "Choose a file", tmp_path / "shop.csv", first + f"{name},jam,oil\n" * 6)
    if page.locator("#question").is_visible():  # An earlier test's file is open.
        press(page, "Keep the settings and secrets")
    expect(page.locator("#commonest")).to_contain_text(name)
    go(page, "Secrets")
    unfold(page, "Wildcards, families and paths")
    pick(page, "Add a catalogue", tmp_path / "kinds.csv", f"Item,Kind\n{name},hot\njam,sweet\n")
    expect(page.locator("[data-list-of=secrets] li")).to_contain_text(f"matched 1 item: {name}")
    go(page, "Hide")
    pick(page, "Add releases already sent", tmp_path / "sent/first.csv", first)
    hide(page)
    release = repeated(page, tmp_path)
    assert page.locator("main :is(img[src=x], b)").count() == 0

    (tmp_path / "saved.toml").write_text(httpx.get(f"{tunnel.address}job", trust_env=False).json()["text"])
    assert run(["hide", "--job", str(tmp_path / "saved.toml")]) == 0
    assert (tmp_path / "release-shop.csv").read_bytes() == release.read_bytes()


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
