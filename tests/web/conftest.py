import os
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

from tests.web.firefox import Firefox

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
    """Tests share one, as its workers are slow to start."""
    with serving(tmp_path_factory.mktemp("server")) as started:
        yield started


@pytest.fixture
def own_server(tmp_path):
    with serving(tmp_path) as started:
        yield started


class Tunnel(socketserver.ThreadingTCPServer):
    """A forwarded port, as `ssh -L` makes one. It drops each request that holds the bytes `dropping`."""

    daemon_threads = True
    dropping = None
    dropped = 0

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        self.target = httpx.URL(address)
        self.address = str(self.target.copy_with(port=self.server_address[1]))

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection((self.target.host, self.target.port)) as far:
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                if ready is near and self.dropping and self.dropping in data:
                    self.dropped += 1
                    return
                (far if ready is near else near).sendall(data)


@pytest.fixture
def tunnel(server):
    with Tunnel(server.address) as opened:
        threading.Thread(target=opened.serve_forever, args=(0.05,), daemon=True).start()
        yield opened
        opened.shutdown()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with _firefox(tmp_path_factory.mktemp("downloads")) if request.param == "firefox" else _chromium() as launched:
        yield launched


def _firefox(downloads):
    """Debian has no geckodriver, so this is skipped in CI too."""
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("there is no firefox or no geckodriver on PATH")
    return closing(Firefox(program, driver, downloads))


@contextmanager
def _chromium():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    expect.set_options(timeout=180_000)  # A first job compiles its kernels.
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        yield launched.new_context()


@pytest.fixture
def page(browser, server, tunnel):
    """The workbench with no settings, through a forwarded port. It must not raise, alert or ask any other address."""
    for path in ("job", "files/sent", "files/catalog", "files/original"):
        httpx.delete(server.address + path, trust_env=False, timeout=60).raise_for_status()
    faults = []
    opened = browser.new_page()
    if isinstance(browser, Firefox):
        faults = browser.faults
        faults.clear()
    else:
        origin = tunnel.address.rsplit("/", 2)[0]
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda message: "TypeError" in message.text and faults.append(message.text))
        opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        opened.on("request", lambda request: origin in request.url or faults.append(request.url))
    opened.goto(tunnel.address)
    yield opened
    for each in browser.pages:
        each.close()
    assert not faults
