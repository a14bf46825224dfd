"""The endpoint's HTTP: the token, the paths, and answers and errors as each SDK expects them."""

import hashlib
import hmac
import json
import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from types import MappingProxyType
from typing import Any

from goalgraph.errors import LimitReached
from goalgraph.runtime.branch import Branch
from goalgraph.runtime.endpoint import chat, messages, responses
from goalgraph.runtime.endpoint.calls import Caller, Incoming
from goalgraph.runtime.endpoint.deliveries import Client, Deliveries
from goalgraph.runtime.endpoint.prompt import AgentError, Format
from goalgraph.runtime.guards import Halt
from goalgraph.session import Json

MAX_BYTES = 64_000_000
_FORMATS = MappingProxyType[str, Format]({each.PATH: each for each in (chat, responses, messages)})
_PASSED_ON = ("anthropic-beta", "anthropic-version", "openai-beta")
_ERROR_TYPES = MappingProxyType(
    {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
)
_LONGEST_LINE = 1024


@dataclass(frozen=True)
class Service:
    """What one endpoint's connections share."""

    token: str
    roles: Sequence[str]
    branch: Branch
    caller: Caller
    deliveries: Deliveries


class Handler(BaseHTTPRequestHandler):
    """Creating one serves a connection until it closes."""

    protocol_version = "HTTP/1.1"

    def __init__(self, service: Service, connection: socket.socket) -> None:
        self._service = service
        if connection.family == socket.AF_INET:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        # A library may keep one async client for all sessions, but a connection belongs to one session's event loop.
        self.close_connection |= self.headers.get("x-stainless-async") != "false"
        branch = self._service.branch
        try:
            try:
                self._route(self._admitted())
            except (AgentError, OSError):
                raise
            except Exception:
                with branch.unscorable():  # our own failure is no answer of the agent's
                    raise
        except AgentError as error:
            self._send_error(error)
        except (Halt, LimitReached) as end:
            branch.count_refusal()
            # A provider's own words stay on our side. No SDK or framework retries a 403.
            why = "it has used what the study allows" if isinstance(end, LimitReached) else "it cannot be completed"
            self._send_error(AgentError(f"GoalGraph has ended this session: {why}.", 403, "session_ended"))

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _admitted(self) -> bytes:
        """The request's body. It is read before any refusal, or the client would see only a broken connection."""
        given = (self.headers.get("authorization", "").partition(" ")[2], self.headers.get("x-api-key", ""))
        is_known = any(hmac.compare_digest(each.strip().encode(), self._service.token.encode()) for each in given)
        try:
            data = self._read_body(MAX_BYTES if is_known else 0)
        except ValueError:
            self.close_connection = True
            raise AgentError("The length of the request's body is not as stated.") from None
        if not is_known:
            raise AgentError("This is not the key of this session's endpoint.", 401, "invalid_api_key")
        if data is None:
            raise AgentError(f"A request may have at most {MAX_BYTES // 10**6} MB.", 413)
        return data

    def _read_body(self, most: int) -> bytes | None:
        """None if it has more than `most` bytes, which are not kept."""
        is_chunked = "chunked" in self.headers.get("transfer-encoding", "").lower()
        pieces, size = [], 0
        while True:
            stated = self.rfile.readline(_LONGEST_LINE).partition(b";")[0] if is_chunked else None
            left = length = int(self.headers.get("content-length", 0)) if stated is None else int(stated, 16)
            while left:
                if left < 0 or not (piece := self.rfile.read(min(left, 2**20))):
                    raise ValueError
                left, size = left - len(piece), size + len(piece)
                pieces += [piece] if size <= most else []
            if is_chunked:
                self.rfile.readline(_LONGEST_LINE)
            if not (is_chunked and length):
                return b"".join(pieces) if size <= most else None

    def _route(self, data: bytes) -> None:
        # Anthropic's SDK adds a /v1 of its own.
        path = re.sub("^(/+v1)*/+", "/", self.path.partition("?")[0]).rstrip("/")
        if self.command == "POST" and path in _FORMATS:
            self._answer(_FORMATS[path], data)
        elif (self.command, path) == ("POST", "/messages/count_tokens"):
            self._send_json({"input_tokens": self._service.caller.count_tokens(_parsed(data))})
        elif (self.command, path) == ("GET", "/models"):
            roles = self._service.roles
            ends = {"has_more": False, "first_id": roles[0], "last_id": roles[-1]}
            self._send_json({"object": "list", "data": list(map(_model_named, roles)), **ends})
        elif self.command == "GET" and path.startswith("/models/"):
            self._send_json(_model_named(path.removeprefix("/models/")))
        else:
            served = ", ".join(f"/v1{each}" for each in _FORMATS)
            raise AgentError(f"GoalGraph's endpoint has no {self.command} /v1{path}. It takes POST at {served}.", 404)

    def _answer(self, wire: Format, data: bytes) -> None:
        body, deliveries, client = _parsed(data), self._service.deliveries, self._client()
        delivery, is_new = deliveries.claim(wire.PATH.encode() + hashlib.sha256(data).digest(), client)
        if is_new:
            headers = {name: self.headers[name] for name in _PASSED_ON if self.headers.get(name, "\n").isprintable()}
            incoming = Incoming(wire, body, headers, lambda: delivery.tries.append(time.monotonic()))
            try:
                delivery.answer.set_result(self._service.caller.answer(incoming))
            except BaseException as error:
                delivery.answer.set_exception(error)
        delivery.answer.exception()  # which waits
        deliveries.hand_over(delivery, client)
        answer = delivery.answer.result()
        if body.get("stream"):
            self._send(200, "text/event-stream", "".join(_event(*each) for each in wire.events_of(answer, body)))
        else:
            self._send_json(answer)

    def _client(self) -> Client:
        retries, timeout = 0, float("inf")
        with suppress(ValueError):
            retries = int(self.headers.get("x-stainless-retry-count", 0))
            timeout = float(self.headers.get("x-stainless-read-timeout") or self.headers.get("x-stainless-timeout", ""))
        return Client(self._has_left, retries, timeout)

    def _has_left(self) -> bool:
        try:
            return not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _send_error(self, error: AgentError) -> None:
        """In a form that is both OpenAI's and Anthropic's."""
        kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
        details = {"type": kind, "message": str(error), "code": error.code, "param": None}
        self._send_json({"type": "error", "error": details}, error.status)

    def _send_json(self, value: Json, status: int = 200) -> None:
        self._send(status, "application/json", json.dumps(value))

    def _send(self, status: int, media_type: str, text: str) -> None:
        data = text.encode()
        head = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", f"Content-Type: {media_type}"]
        head += [
            f"Content-Length: {len(data)}",
            "x-should-retry: false",
            *["Connection: close"] * self.close_connection,
        ]
        self.wfile.write("\r\n".join([*head, "", ""]).encode() + data)


def _parsed(data: bytes) -> Json:
    try:
        body = json.loads(data, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise AgentError("The request's body must be one JSON object, not compressed.")
    if not isinstance(body.get("stream_options") or {}, dict):
        raise AgentError("`stream_options` must be an object.")
    return body


def _event(name: str | None, data: Json | str) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"


def _model_named(name: str) -> Json:
    of_openai = {"object": "model", "created": 0, "owned_by": "goalgraph"}
    return {"id": name, **of_openai, "type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
