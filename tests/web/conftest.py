import os
import select
import shutil
import socket
import socketserver
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import Mock

import httpx
import pytest
import uvicorn

from tests.web.firefox import PATIENCE, Firefox
from unmine.web import workspace
from unmine.web.app import create_app
from unmine.web.guard import MEGABYTE, Guard
from unmine.web.jobs import Checker, Workers

# Without these, Chromium calls its makers' servers as it starts.
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# A progress bar that swings is painted sixty times a second.
STILL = """const sheet = new CSSStyleSheet();
sheet.replaceSync("progress { display: none }");
document.adoptedStyleSheets = [sheet];"""


class Server(NamedTuple):
    address: str
    temporary: Path
    """The folder in which it keeps its own."""
    workers: Mock


@pytest.fixture(scope="session")
def warm():
    """Workers are slow to start, so they are all that the tests share."""
    with closing(Workers()) as workers, closing(Checker()) as checker:
        yield workers, checker


@pytest.fixture
def server(warm, tmp_path_factory):
    """A new workbench, in a thread."""
    temporary = tmp_path_factory.mktemp("server")
    workers, checker = (Mock(wraps=each, close=Mock()) for each in warm)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(temporary))
        for name, value in {"Workers": workers, "Checker": checker, "start_watchdog": Mock()}.items():
            patch.setattr(workspace, name, Mock(return_value=value))
        space = workspace.Workspace()
    app = Guard(create_app(space), "token", 2 * MEGABYTE)
    running = uvicorn.Server(
        uvicorn.Config(app, log_config=None, lifespan="off", ws="none", timeout_keep_alive=PATIENCE)
    )
    with closing(space), socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/token/"
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        yield Server(address, temporary, workers)
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def connect():
    """Without `verify`, no client loads the certificates that plain HTTP has no use for.

    No connection is used twice, as a server may close an idle one just as a slow test comes back to it.
    """
    limits = httpx.Limits(max_keepalive_connections=0)
    return partial(httpx.Client, trust_env=False, verify=False, timeout=PATIENCE, limits=limits)


@pytest.fixture
def client(connect, server):
    with connect(base_url=server.address) as connected:
        yield connected


class Tunnel(socketserver.ThreadingTCPServer):
    """A forwarded port, as `ssh -L` makes one. It drops each request that holds the bytes `dropping`."""

    daemon_threads = True
    dropping = None

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        self.target = httpx.URL(address)
        self.address = str(self.target.copy_with(port=self.server_address[1]))

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection((self.target.host, self.target.port)) as far:
            while data := (ready := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                if ready is near and self.dropping and self.dropping in data:
                    return
                (far if ready is near else near).sendall(data)


@pytest.fixture
def tunnel(server):
    with Tunnel(server.address) as opened:
        threading.Thread(target=opened.serve_forever, args=(0.1,), daemon=True).start()
        yield opened
        opened.shutdown()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with _firefox(tmp_path_factory.mktemp("downloads")) if request.param == "firefox" else _chromium() as launched:
        yield launched


def _program(*names):
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"there is no {names[0]} on PATH")
    return found


def _firefox(downloads):
    return closing(Firefox(_program("firefox-esr", "firefox"), _program("geckodriver"), downloads))


@contextmanager
def _chromium():
    from playwright.sync_api import expect, sync_playwright

    chromium = _program("chromium-headless-shell", "chromium", "chromium-browser")  # The first draws no window.
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        context = launched.new_context(permissions=["clipboard-write"])
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(STILL)
        context.faults = faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "TypeError" in message.text and faults.append(message.text))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on("request", lambda request: "/token/" in request.url or faults.append(request.url))
        yield context


@pytest.fixture
def page(browser, tunnel):
    """A new workbench, through a forwarded port. It must not raise, alert or ask any other address."""
    opened = browser.pages[0] if browser.pages else browser.new_page()
    opened.set_viewport_size({"width": 800, "height": 400})
    opened.goto(tunnel.address)
    browser.faults.clear()
    yield opened
    faults = list(browser.faults)
    for each in browser.pages[1:]:
        each.close()
    opened.goto(f"{tunnel.address}theme.css")  # It stops asking, and its process stays for the next test.
    assert not faults
