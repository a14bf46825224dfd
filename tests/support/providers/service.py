"""A stand-in's server: keys, routes, records, bills, and the test's control over batches."""

import json
import re
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from random import Random
from urllib.parse import parse_qsl, urlsplit

from support.providers.answers import finished
from support.providers.rules import RefusedError, refuse_if
from support.server import DROP, Raw, _Server


@dataclass(frozen=True)
class Provider:
    base: str  # the path in the base URL
    variables: tuple  # those of the base URL and of the key
    error: Callable  # a refusal's body
    check_headers: Callable
    models: dict  # path: function of the service and a body, which gives a Prompt and a writer of the reply
    routes: dict = field(default_factory=dict)  # "METHOD pattern": function of the service, a Call and the groups
    deployments: dict = field(default_factory=dict)


@dataclass
class Call:
    headers: object
    query: dict
    data: bytes

    @property
    def body(self):
        try:
            body = json.loads(self.data)
            json.dumps(body, ensure_ascii=False, allow_nan=False).encode()  # no NaN, no lone surrogate
        except ValueError as error:
            raise RefusedError(f"The request body is not valid JSON: {error}") from None
        kind = self.headers.get("Content-Type", "application/json")
        refuse_if(not kind.startswith("application/json"), f"Unsupported content type: '{kind}'.")
        return body


@dataclass
class Bill:
    body: dict
    usage: dict | None
    custom_id: str | None  # None outside a batch


@dataclass
class Batch:
    id: str
    path: str
    requests: dict  # custom id: body
    details: dict = field(default_factory=dict)
    results: dict | None = None  # once ended, custom id: a Raw response, "expired" or "cancelled"


class Service:
    """A provider on loopback.

    Attributes:
        url, key, env: The base URL, the only key accepted, and the provider's variables set to those two.
        respond: Takes the body of each accepted model request, batched or not. Gives text, an Answer, a Raw response
            (DROP too), or None for the default answer.
        requests, headers, paths: Those of each model request outside a batch, refused or not.
        traffic: "METHOD path" of every HTTP request.
        refusals: The message of each refusal, those within batches too.
        ignored: What the provider accepted and silently did without.
        bills: A Bill for each reply. `billed()` counts them.
        deployments: Names that hide a model, and the model.
        gone: The tags of OpenRouter's hosts that serve no call, though listed; and "listing" if there is no list.
        batches: Each Batch by its id, oldest first.
        hold: Whether a batch waits for `end_batches()`, rather than ending at once.
        fate: Takes a batched request's custom id and body. Gives "errored", "expired", or None to answer it.
        hang: Makes the next call that creates a batch hang, "before" or "after" the batch exists, or "late": before,
            and it then exists on release. `hanging` is set meanwhile; `release()` drops the connection.
        page_size: The most that one page of a list holds.
    """

    def __init__(self, provider):
        self.provider = provider
        self.key = "sk-stand-in-0123456789"
        self.respond = lambda body: None
        self.fate = lambda custom_id, body: None
        self.requests, self.headers, self.paths, self.traffic = [], [], [], []
        self.refusals, self.ignored, self.bills = [], [], []
        self.deployments = dict(provider.deployments)
        self.gone = set()
        self.batches, self.files = {}, {}
        self.hold, self.hang, self.page_size = False, None, 1000
        self.hanging, self._released = threading.Event(), threading.Event()
        self.lock = threading.RLock()
        self._faults = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + provider.base
        self.env = dict(zip(provider.variables, (self.url, self.key), strict=False))
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Stops the server, and fails if the stand-in or a hook raised: a client would have seen only a 500."""
        self.release()
        self._server.shutdown()
        self._server.server_close()
        assert not self._faults, self._faults[0]

    def billed(self, by="body"):
        """How many times each request was billed, by its "body" as JSON or by its "custom_id"."""
        keys = [getattr(bill, by) for bill in self.bills]
        return Counter(json.dumps(key, sort_keys=True) if by == "body" else key for key in keys)

    def release(self):
        released, self._released = self._released, threading.Event()
        self.hanging.clear()
        released.set()

    def end_batches(self):
        with self.lock:
            for batch in self.batches.values():
                if batch.results is None:
                    order = Random(0).sample(list(batch.requests), len(batch.requests))
                    batch.results = {custom_id: self._result(batch, custom_id) for custom_id in order}

    def create_batch(self, prefix, path, requests, details, describe):
        """Adds a batch, and gives what `describe` says of it before it ends."""
        hang, self.hang, released = self.hang, None, self._released
        if hang in ("before", "late"):
            self.hanging.set()
            released.wait()
        if hang == "before":
            return DROP
        with self.lock:
            batch = Batch(f"{prefix}_{len(self.batches) + 1:024}", path, requests, details)
            self.batches[batch.id] = batch
            described = describe(self, batch)
            if not self.hold:
                self.end_batches()
        if hang == "after":
            self.hanging.set()
            released.wait()
        return DROP if hang else described

    def batch(self, batch_id):
        refuse_if(batch_id not in self.batches, f"No batch found with id '{batch_id}'.", status=404)
        return self.batches[batch_id]

    def page(self, limit, most, after=None, before=None):
        """A page of the batches, newest first, and whether there are more."""
        refuse_if(not 1 <= int(limit) <= most, f"limit: must be from 1 to {most}", "limit")
        size, batches = min(int(limit), self.page_size), list(self.batches.values())[::-1]
        if before:
            batches = batches[: batches.index(self.batch(before))]
            return batches[-size:], len(batches) > size
        batches = batches[batches.index(self.batch(after)) + 1 :] if after else batches
        return batches[:size], len(batches) > size

    def _result(self, batch, custom_id):
        body = batch.requests[custom_id]
        fate = self.fate(custom_id, body)
        if fate == "errored":
            return Raw(500, self.provider.error(RefusedError("Internal server error", status=500)))
        try:
            return fate or self._reply(batch.path, body, custom_id)
        except RefusedError as refusal:
            return self._refused(refusal)

    def _refused(self, refusal):
        self.refusals.append(refusal.message)
        return Raw(refusal.status, self.provider.error(refusal))

    def _reply(self, path, body, custom_id=None):
        prompt, write = self.provider.models[path](self, body)
        given = self.respond(body)
        raw = given if isinstance(given, Raw) else Raw(200, write(finished(prompt, given)))
        if raw.status == 200:
            self.bills.append(Bill(body, raw.body.get("usage") if isinstance(raw.body, dict) else None, custom_id))
        return raw

    def _route(self, method, target, headers, data):
        url = urlsplit(target)
        call = Call(headers, dict(parse_qsl(url.query)), data)
        self.traffic.append(f"{method} {url.path}")
        path = url.path.removeprefix(self.provider.base) if url.path.startswith(self.provider.base) else None
        if method == "POST" and path in self.provider.models:
            body = call.body
            with self.lock:
                self.requests.append(body)
                self.headers.append(headers)
                self.paths.append(target)
            self.provider.check_headers(self, headers)
            return self._reply(path, body)
        for pattern, route in self.provider.routes.items():
            if match := re.fullmatch(pattern, f"{method} {path}"):
                if not path.startswith("/models/"):  # OpenRouter's are public
                    self.provider.check_headers(self, headers)
                reply = route(self, call, *match.groups())
                return reply if isinstance(reply, Raw) else Raw(200, reply)
        raise RefusedError(f"Invalid URL ({method} {url.path})", status=404)

    def serve(self, method, target, headers, data):
        try:
            return self._route(method, target, headers, data)
        except RefusedError as refusal:
            return self._refused(refusal)
        except Exception:
            self._faults.append(traceback.format_exc())
            return Raw(500, self._faults[-1])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(length)
        raw = self.server.service.serve(self.command, self.path, self.headers, data) if len(data) == length else DROP
        if raw is DROP:
            self.close_connection = True
            return
        data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body, ensure_ascii=False)).encode()
        self.send_response(raw.status)
        for name, value in {"Content-Type": "application/json", **raw.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
