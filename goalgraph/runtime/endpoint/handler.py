"""What the endpoint does with a request: the token, the paths, and answers and errors as each SDK expects them."""

import hashlib
import hmac
import json
import re
import socket
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import MappingProxyType

from goalgraph.errors import LimitReached
from goalgraph.runtime.branch import Branch
from goalgraph.runtime.endpoint import chat, messages, responses
from goalgraph.runtime.endpoint.calls import Caller, Incoming
from goalgraph.runtime.endpoint.connection import Connection, Head
from goalgraph.runtime.endpoint.deliveries import Client, Deliveries
from goalgraph.runtime.endpoint.keep_alive import KeepAlive
from goalgraph.runtime.endpoint.prompt import AgentError, Format
from goalgraph.runtime.guards import Halt
from goalgraph.session import Json

MAX_BYTES = 64_000_000
_FORMATS = MappingProxyType[str, Format]({each.PATH: each for each in (chat, responses, messages)})
_PASSED_ON = ("anthropic-beta", "anthropic-version", "openai-beta")
_ERROR_TYPES = MappingProxyType(
    {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
)
_VERSIONS = re.compile("^(/+v1)*/+")
_OF_A_MODEL = re.compile("/(embeddings|completions|responses|audio|images|moderations|files|vector_stores|batches)")
_JSON = "application/json"


@dataclass(frozen=True)
class Service:
    """What one endpoint's connections share."""

    token: str
    roles: Sequence[str]
    branch: Branch
    caller: Caller
    deliveries: Deliveries
    keys: Collection[str]
    keep_alive: KeepAlive


def serve(service: Service, own: socket.socket) -> None:
    """One connection, until it closes."""
    with own.makefile("rb") as incoming:
        connection = Connection(own, incoming)
        while not connection.is_closing:
            try:
                head = connection.read_head()
                is_known = _has_token(head, service.token)
                # It is read before any refusal, or the client would see only a broken connection.
                data = connection.read_body(head, MAX_BYTES if is_known else 0)
            except ValueError as error:
                connection.is_closing = True
                _send_error(connection, AgentError(f"The request cannot be read: {error}."))
                return
            connection.added_headers = service.keep_alive.closing_headers(head.headers)
            connection.is_closing |= bool(connection.added_headers)
            if not is_known:
                _send_error(connection, AgentError("This is not this session's key.", 401, "invalid_api_key"))
            elif data is None:
                service.caller.note_refusal(
                    large := AgentError(f"A request may have at most {MAX_BYTES // 10**6} MB.", 413)
                )
                _send_error(connection, large)
            else:
                for key in service.keys:  # an agent in this process can read them, and its tools may print them
                    data = data.replace(key.encode(), b"[redacted]")
                _respond(service, connection, head, data)


def _has_token(head: Head, token: str) -> bool:
    given = (head.headers.get("authorization", "").partition(" ")[2].strip(), head.headers.get("x-api-key", ""))
    return any(hmac.compare_digest(each.encode(), token.encode()) for each in given)


def _respond(service: Service, connection: Connection, head: Head, data: bytes) -> None:
    try:
        try:
            media_type, text = _route(service, connection, head, data)
        except AgentError:
            raise
        except Exception:
            with service.branch.unscorable():  # our own failure is no answer of the agent's
                raise
    except AgentError as error:
        if error.status != 404 or _OF_A_MODEL.search(
            head.target
        ):  # agents also look for paths that they can do without
            service.caller.note_refusal(error)
        _send_error(connection, error)
    except (Halt, LimitReached) as end:
        service.branch.count_refusal()
        # A provider's own words stay on our side. SDKs do not retry a 403.
        why = "it has used what the study allows" if isinstance(end, LimitReached) else "it cannot be completed"
        _send_error(connection, AgentError(f"GoalGraph has ended this session: {why}.", 403, "session_ended"))
    else:
        connection.send(200, media_type, text)


def _route(service: Service, connection: Connection, head: Head, data: bytes) -> tuple[str, str]:
    """The answer's media type and text. Anthropic's SDK adds a /v1 of its own to the path."""
    path, roles = _VERSIONS.sub("/", head.target.partition("?")[0]).rstrip("/"), service.roles
    if head.method == "POST" and path in _FORMATS:
        wire, body = _FORMATS[path], _parsed(data)
        passed_on = {name: value for name, value in head.headers.items() if name in _PASSED_ON and value.isprintable()}
        answer = _answer(service, Incoming(wire, body, passed_on), data, _client_of(head, connection))
        if body.get("stream"):
            return "text/event-stream", "".join(_event(*each) for each in wire.events_of(answer, body))
    elif (head.method, path) == ("POST", "/messages/count_tokens"):
        answer = {"input_tokens": service.caller.count_tokens(_parsed(data))}
    elif (head.method, path) == ("GET", "/models"):
        ends = {"has_more": False, "first_id": roles[0], "last_id": roles[-1]}
        answer = {"object": "list", "data": list(map(_model_named, roles)), **ends}
    elif head.method == "GET" and path.startswith("/models/"):
        answer = _model_named(path.removeprefix("/models/"))
    else:
        connection.is_closing |= head.method == "HEAD"  # whose client will not read the body
        served = ", ".join(f"/v1{each}" for each in _FORMATS)
        raise AgentError(f"GoalGraph's endpoint has no {head.method} /v1{path}. It takes POST at {served}.", 404)
    return _JSON, json.dumps(answer)


def _answer(service: Service, incoming: Incoming, data: bytes, client: Client) -> Json:
    delivery, is_new = service.deliveries.claim(incoming.format.PATH.encode() + hashlib.sha256(data).digest(), client)
    if is_new:
        try:
            timed = replace(incoming, on_try=lambda: delivery.tries.append(time.monotonic()))
            delivery.answer.set_result(service.caller.answer(timed))
        except BaseException as error:
            delivery.answer.set_exception(error)
    delivery.answer.exception()  # which waits
    service.deliveries.hand_over(delivery, client)
    return delivery.answer.result()


def _client_of(head: Head, connection: Connection) -> Client:
    headers, retries, timeout = head.headers, 0, None
    with suppress(ValueError):
        retries = int(headers.get("x-stainless-retry-count", 0))
        timeout = float(headers.get("x-stainless-read-timeout") or headers.get("x-stainless-timeout", ""))
    return Client(connection.has_left, retries, timeout)


def _send_error(connection: Connection, error: AgentError) -> None:
    """In a form that is both OpenAI's and Anthropic's."""
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
    details = {"type": kind, "message": str(error), "code": error.code, "param": None}
    connection.send(error.status, _JSON, json.dumps({"type": "error", "error": details}))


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
