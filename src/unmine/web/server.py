"""Starting and stopping the workbench."""

import asyncio
import mimetypes
import secrets
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from unmine.errors import InputError
from unmine.model.thresholds import whole_number
from unmine.web.app import create_app
from unmine.web.guard import MEGABYTE, Guard
from unmine.web.workspace import Workspace


def run_server(port: int, max_upload: int, announce: Callable[[str], None]) -> None:
    """Serve on loopback until the process ends. `announce` is given the address."""
    largest, token = whole_number(max_upload, "max_upload") * MEGABYTE, secrets.token_urlsafe(24)
    # Windows' registry may call scripts text/plain, and then no browser runs them. Python's own table is right.
    for ending, kind in mimetypes.MimeTypes().types_map[True].items():
        mimetypes.add_type(kind, ending)
    with _listen(port) as listener, closing(Workspace()) as workspace:
        # An access log would repeat the token.
        config = uvicorn.Config(
            Guard(create_app(workspace), token, largest),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            workers=1,
        )
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
        # Windows' default loop prints a traceback whenever a browser drops a connection.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(uvicorn.Server(config).serve([listener]))


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port is from 0 to 65535, not {port}.", "port")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Port {port} is taken or not allowed ({error.strerror}). Leave out --port.", "port") from None
