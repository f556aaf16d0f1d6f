"""What every request passes first, and every answer last."""

import json
import sys
import traceback
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prognofuse.web.shared.access import Access

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",  # Browsers keep no patient's result on disk either.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, detail: str, **more: list[str]) -> Response:
    """An answer in the form of `schema.Problem`. Escaped to ASCII, any text can be sent."""
    headers = {"WWW-Authenticate": 'Basic realm="Prognofuse"'} if status == 401 else None
    return Response(json.dumps({"detail": detail, **more}), status, headers, "application/json")


@dataclass(frozen=True)
class Guard:
    """Middleware that checks the host, the token and the size, and keeps patients out of logs."""

    app: ASGIApp
    access: Access
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            if refused := self._check(scope):
                await refused(scope, receive, send_guarded)
            elif (body := await self._read_body(Request(scope, receive))) is None:
                await self._too_large()(scope, receive, send_guarded)
            else:
                await self.app(scope, _replaying(body, receive), send_guarded)
        except ClientDisconnect:
            pass
        except Exception as error:
            # An exception's message may quote a patient's value, so only its place is printed.
            place = "".join(traceback.format_tb(error.__traceback__))
            print(f"A request failed with {type(error).__name__}:\n{place}", file=sys.stderr)
            if not started:
                failure = refusal(500, "The calculator failed.\nIts terminal shows where.")
                await failure(scope, receive, send_guarded)

    def _check(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self.access.knows_host(headers.get("host", "")):
            return refusal(
                400,
                "The calculator does not answer to this host name.\n"
                "Use the address that it printed, or start it with --allow-host NAME.",
            )
        if not self.access.admits(headers.get("authorization", "")):
            return refusal(
                401,
                "The token is missing or wrong.\nIn a browser, enter it as the password. "
                "From a program, send the header Authorization: Bearer TOKEN.",
            )
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if from_elsewhere and scope["method"] == "POST":
            return refusal(403, "Other web sites may not use the calculator.\nOpen its own page.")
        declared = headers.get("content-length", "")
        return self._too_large() if declared.isdigit() and int(declared) > self.max_bytes else None

    async def _read_body(self, request: Request) -> bytes | None:
        """The body, or None once it is past the limit: a chunked one declares no length."""
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self.max_bytes:
                return None
        return bytes(body)

    def _too_large(self) -> Response:
        return refusal(
            413,
            f"The upload is over the limit of {self.max_bytes / 1e6:g} MB.\n"
            "Use `prognofuse predict`, or start the calculator with a larger --max-upload.",
        )


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
