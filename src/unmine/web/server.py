"""Starting and stopping the workbench."""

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
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port is from 0 to 65535, not {port}.", "port")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Port {port} is taken or not allowed ({error.strerror}). Leave out --port.", "port") from None
