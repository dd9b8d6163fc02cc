"""Who may talk to the workbench: only its own page, on this computer, at the address that holds the token."""

import re
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEGABYTE = 1_000_000
_LARGEST_FORM = 20 * MEGABYTE
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is the first part of every path. A cookie would also go to other programs' ports."""

    def __init__(self, app: ASGIApp, token: str, largest_upload: int) -> None:
        self._app, self._prefix, self._largest_upload = app, f"/{token}", largest_upload

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._refusal(scope) or self._app
        await app({**scope, "root_path": self._prefix}, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return JSONResponse({"error": "The workbench answers only its own page, on this computer."}, 403)
        if not compare_digest("/".join(scope["path"].split("/")[:2]).encode(), self._prefix.encode()):
            return JSONResponse({"error": "Open the whole address that `unmine serve` printed."}, 403)
        if "transfer-encoding" in headers:
            return JSONResponse({"error": "A request must state its length."}, 411)
        is_data = scope["path"].startswith((f"{self._prefix}/data", f"{self._prefix}/files/"))
        limit = self._largest_upload if is_data else min(self._largest_upload, _LARGEST_FORM)
        if int(headers.get("content-length", 0)) > limit:
            advice = " Start the workbench with a higher upload limit, or use the command line." * is_data
            return JSONResponse({"error": f"This is over the limit of {limit // MEGABYTE:,} MB.{advice}"}, 413)
        return None
