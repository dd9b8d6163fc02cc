"""The workbench as a steward uses it, in Chromium."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests import naive
from unmine.web.workspace import EXAMPLE

SHOP = "tea,jam,oil\n" * 12 + "tea,oil\njam,oil\nbread,oil\n" * 6


def open_file(page, path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.get_by_label("Choose a file").set_input_files(path)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, step):
    page.get_by_role("navigation").get_by_role("link", name=step).click()


def fill(page, **texts):
    for name, text in texts.items():
        page.locator(f"#field-{name}").fill(text)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).first.click()
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


def hide_and_repeat(page, folder):
    """Hide, download the release, and check that the copied command writes the same bytes in `folder`."""
    go(page, "Hide")
    press(page, "Hide the secrets")
    expect(page.locator("#verdict")).to_contain_text("Hidden")
    release = download(page, "Download the release", folder / "downloads")
    press(page, "Copy the command")
    expect(page.locator("#copied")).to_have_text("Copied.")
    if page.locator("#needed a").count():
        download(page, "keep.txt", folder)
    command = page.evaluate("navigator.clipboard.readText()")
    subprocess.run(f"{shlex.quote(sys.executable)} -m {command}", shell=True, cwd=folder, check=True)
    assert (folder / release.name).read_bytes() == release.read_bytes()
    return release


def test_the_whole_path_on_a_basket_file(page, tmp_path):
    open_file(page, tmp_path / "my shop.csv", SHOP)
    expect(page.locator("#file")).to_have_text("my shop.csv · 30 baskets")
    go(page, "Secrets")
    fill(page, support="20%", confidence="60%")
    press(page, "Mine")
    fill(page, search="tea jam")
    expect(page.locator("#matches")).to_have_text("2 found")
    press(page, "Items")
    expect(page.locator("#listing .name").first).to_have_text("jam, oil, tea")
    page.get_by_label("Secret: jam, tea", exact=True).check()
    fill(page, search="")
    page.get_by_label("Keep: oil, tea", exact=True).check()
    (tmp_path / "more.txt").write_text("# From the buyers\r\nbread ==> oil\r\n", "utf-16")
    page.get_by_label("Add secrets from a file").set_input_files(tmp_path / "more.txt")
    expect(page.locator(".brief").first).to_contain_text("2 secrets")

    page.reload()
    expect(page.get_by_label("Secret: jam, tea", exact=True)).to_be_checked()
    expect(page.locator("#field-support")).to_have_value("20%")

    rows = [line.split(",") for line in hide_and_repeat(page, tmp_path).read_text().splitlines()]
    assert not naive.minable(rows, frozenset({"tea", "jam"}), support="1/5")
    assert naive.minable(rows, frozenset({"tea", "oil"}), support="1/5")
    expect(page.frame_locator("#report").locator("h1")).to_contain_text("Hidden: 2 of 2 secrets.")
    assert "jam, tea" in download(page, "Download the private report", tmp_path).read_text()

    go(page, "Secrets")
    fill(page, secrets="jam, tea")
    go(page, "Release")
    expect(page.locator("#outdated")).to_be_visible()

    go(page, "Compare")
    for method in ("min-loss", "max-min-1"):
        page.locator(f"[value={method}]").check()
    press(page, "Compare")
    expect(page.locator("#comparison .tag")).to_have_text(["hidden", "hidden"])
    expect(page.locator("#charts img").first).not_to_have_js_property("naturalWidth", 0)
    with download(page, "Save the table as CSV", tmp_path).open() as table:
        assert [row["method"] for row in csv.DictReader(table)] == ["min-loss", "max-min-1"]
    assert download(page, "PNG", tmp_path).read_bytes().startswith(b"\x89PNG")


def invoices(path):
    baskets = {}
    with Path(path).open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            baskets.setdefault(row["Invoice"], set()).add(row["Code"])
    return list(baskets.values())


def test_the_whole_path_on_a_long_file_that_needs_correcting(page, tmp_path):
    open_file(page, tmp_path / "invoices.csv", (EXAMPLE / "invoices.csv").read_bytes())
    expect(page.locator("#error-layout")).to_contain_text("Invoice, Store, Code")
    fill(page, basket="Invoice", item="Code", label="Product")
    press(page, "Read again")
    expect(page.locator("#file")).to_contain_text(f"{len(invoices(tmp_path / 'invoices.csv')):,} baskets")
    go(page, "Secrets")
    fill(page, support="2%", max_length="2")
    press(page, "Mine")
    press(page, "Items")
    expect(page.locator("#listing td.items").first).to_have_text("2")
    expect(page.locator("#listing .name").first).to_contain_text(" (")
    box = page.locator("[data-list=secrets]").last
    box.check()
    secret = frozenset(box.input_value().split(", "))
    go(page, "Hide")
    fill(page, within="Store")
    release = hide_and_repeat(page, tmp_path)
    assert naive.minable(invoices(tmp_path / "invoices.csv"), secret, support="1/50")
    assert not naive.minable(invoices(release), secret, support="1/50")
    expect(page.frame_locator("#report").get_by_role("heading", name="Within Store")).to_be_visible()


def test_a_running_job_survives_a_reload_and_can_be_cancelled(page, tmp_path):
    open_file(page, tmp_path / "shop.csv", SHOP)
    expect(page.locator("#file")).to_contain_text("30 baskets")
    go(page, "Secrets")
    fill(page, support="20%", confidence="60%", secrets="tea ==> jam")
    go(page, "Hide")
    page.get_by_label("Method", exact=True).select_option("emo-add-item")
    page.get_by_text("More settings").click()
    fill(page, generations="1000000")
    press(page, "Hide the secrets")
    expect(page.locator("#status-hide .stage")).to_have_text(re.compile("^(?!Starting)."))
    page.reload()
    press(page, "Cancel")
    expect(page.locator("#status-hide .cancelled")).to_be_visible()
    go(page, "Release")
    expect(page.get_by_text("There is no release yet.")).to_be_visible()


def test_errors_appear_beside_the_field_at_fault(page, tmp_path):
    open_file(page, tmp_path / "empty.csv", "")
    expect(page.locator("#error-data")).to_contain_text("empty.csv has no baskets")
    open_file(page, tmp_path / "huge.csv", "a,b\n" * 600_000)
    expect(page.locator("#error-data")).to_contain_text("over the limit of 2 MB")
    open_file(page, tmp_path / "shop.csv", SHOP)
    expect(page.locator("#file")).to_contain_text("30 baskets")
    go(page, "Secrets")
    fill(page, support="5", secrets="tea, jamm")
    press(page, "Mine")
    expect(page.locator("#error-support")).to_contain_text("5%")
    fill(page, support="20%")
    go(page, "Hide")
    press(page, "Hide the secrets")
    expect(page.locator("#error-secrets")).to_contain_text("Did you mean 'jam'?")
    expect(page.locator("#field-secrets")).to_be_focused()


def test_names_that_hold_markup_stay_text(page, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "<script>alert(2)</script>", "-$x$ 'y' `z`", "a ==> b"]
    open_file(page, tmp_path / "shop.csv", f"{','.join(names)}\n" * 6 + f"{names[0]},tea\n" * 4)
    expect(page.locator("#commonest .name").first).to_have_text(names[0])
    go(page, "Secrets")
    fill(page, min_count="5")
    press(page, "Mine")
    press(page, "Items")
    expect(page.locator("#listing td.items").first).to_have_text("4")
    page.locator("[data-list=secrets]").first.check()
    hide_and_repeat(page, tmp_path)
    report = page.frame_locator("#report")
    for name in names:
        expect(report.locator("td.name").first).to_contain_text(name)
    assert report.locator("img, script").count() == page.locator("main :is(img, script, b)").count() == 0


def test_the_example_can_be_hidden_by_keyboard_on_a_tablet(page):
    def reach(selector, key="Enter"):
        target = page.locator(selector).locator("visible=true").first
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("element => element === document.activeElement"):
                break
            page.keyboard.press("Tab")
        expect(target).to_be_focused(timeout=1)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.keyboard.press(key)

    page.set_viewport_size({"width": 768, "height": 1024})
    with page.expect_response("**/example"):
        reach("#example")
    expect(page.locator("#file")).to_contain_text(re.compile(r"^shop\.csv · [\d,]{3,} baskets"))
    reach("text=Next: choose the secrets")
    reach("#field-support")
    reach("[data-kind=rules]")
    reach(".rules [data-list=secrets]", "Space")
    reach("text=Next: hide them")
    reach("button:text-is('Hide the secrets')")
    with page.expect_download():
        reach("#get-release")


def test_a_job_file_fills_the_form_and_says_what_it_left(page, tmp_path):
    (job := tmp_path / "job.toml").write_text('secret = ["tea, jam"]\nsupport = "20%"\nkeep = "<b>.txt"\n')
    page.get_by_label("Open a job file").set_input_files(job)
    expect(page.locator("#job-left")).to_contain_text('keep = "<b>.txt"')
    open_file(page, tmp_path / "shop.csv", SHOP)
    hide_and_repeat(page, tmp_path)
    expect(page.frame_locator("#report").locator("body")).to_contain_text("job.toml")
    press(page, "Close it and clear the settings")
    expect(page.locator("#job-file")).to_be_hidden()
    expect(page.locator("#field-secrets")).to_have_value("")


def test_a_sent_release_goes_out_again(page, tmp_path):
    (sent := tmp_path / "sent").mkdir()
    (first := sent / "first.csv").write_bytes(b"tea,oil\njam,oil\n" * 6)
    open_file(page, tmp_path / "shop.csv", b"tea,oil\njam,oil\n" * 6 + b"tea,jam,oil\n" * 6)
    (job := tmp_path / "job.toml").write_text('secret = ["tea, jam"]\nsupport = "40%"\nmargin = "0"\nsent = "sent"\n')
    page.get_by_label("Open a job file").set_input_files(job)
    expect(page.locator("#job-left")).to_contain_text("Add the releases in it yourself")
    page.locator("#field-sent").set_input_files(first)
    expect(page.locator("#sent")).to_have_text("first.csv")
    hide_and_repeat(page, tmp_path)
    expect(page.locator("#command")).to_contain_text("--sent sent")
    page.get_by_role("link", name="Hide", exact=True).click()
    press(page, "Remove them")
    expect(page.locator("#sent")).to_contain_text("a first release")
