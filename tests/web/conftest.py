import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

# Without these, Chromium calls its makers' servers as it starts.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Server(NamedTuple):
    address: str
    process: subprocess.Popen
    temporary: Path
    """The folder in which it keeps its own."""


@contextmanager
def serving(temporary):
    command = [sys.executable, "-m", "unmine", "serve", "--max-upload", "2"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Server(process.stdout.readline().split()[-1], process, temporary)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Opening a file starts afresh, so tests can share one."""
    with serving(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture
def own_server(tmp_path):
    with serving(tmp_path) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    expect.set_options(timeout=180_000)  # A first job compiles its kernels.
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        yield launched


@pytest.fixture
def page(browser, server):
    """The workbench. A test fails if the page raises, opens a dialog or asks any other address for anything."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        opened.on("request", lambda request: request.url.startswith(server.address) or faults.append(request.url))
        opened.goto(server.address)
        yield opened
    assert not faults
