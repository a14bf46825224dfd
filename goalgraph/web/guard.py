"""Stands before every route: turns away what is foreign or too large, and gives each response its security headers."""

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from goalgraph.web.access import TOKEN_COOKIE, Access, token_in_link

UPLOAD_PATH = "/api/saved_graphs/upload"
MAX_BODY_BYTES = 1_000_000
MAX_UPLOAD_BYTES = 16_000_000
_HEADERS = (
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
)


class Guard:
    """A response keeps any of these headers that it sets itself."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        most = MAX_UPLOAD_BYTES if scope["path"].startswith((UPLOAD_PATH, "/workflows/")) else MAX_BODY_BYTES
        answer = self._answer_at_once(request, most)
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS:
                    headers.setdefault(name, value)
                if cookie := getattr(request.state, "cookie", None):  # here, so that an error sets it too
                    headers.append("Set-Cookie", cookie)
            await send(message)

        await (answer or self._app)(scope, _limited(receive, most), send_with_headers)

    def _answer_at_once(self, request: HTTPConnection, most: int) -> Response | None:
        if refusal := self._access.refusal(request):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
            return JSONResponse({"error": refusal.reason}, refusal.status, challenge)
        if int(request.headers.get("content-length", 0)) > most:  # the server has checked that it is a number
            return JSONResponse({"error": _too_large(most)}, 413)
        if (token := token_in_link(request)) and self._access.accepts(token):
            response = RedirectResponse("/", 303)  # which takes the token out of the address bar
            response.set_cookie(TOKEN_COOKIE, token, httponly=True, samesite="strict")
            return response
        return None


def _limited(receive: Receive, most: int) -> Receive:
    """A body that is sent in chunks does not say how long it is."""
    received = 0

    async def receive_some() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > most:
            raise HTTPException(413, _too_large(most))
        return message

    return receive_some


def _too_large(most: int) -> str:
    return f"That is larger than {most // 1_000_000} MB, which is the limit."
