"""A real HTTP server on loopback that speaks OpenAI's chat format."""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

from goalgraph.models.calls import Request
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import ModelSettings


@dataclass
class Raw:
    """A whole HTTP response."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


DROP = Raw(0)  # closes the connection without a word


def completion(message, finish_reason="stop", usage=(11, 7)):
    message = {"content": message} if isinstance(message, str) else message
    body = {
        "id": "c1",
        "object": "chat.completion",
        "created": 1,
        "model": "served-model",
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}],
    }
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Raw(200, body)


def schema_of(body):
    return body.get("response_format", {}).get("json_schema", {}).get("schema")


def seeded_reply(body):
    """A reply of the right shape that depends on the request's seed alone."""
    settings = ModelSettings(model="scripted/random")
    seed = body.get("seed", Random().random())
    return ScriptedClient(settings).complete(Request(settings, body["messages"], seed, schema_of(body))).text


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Tests kill their clients."""


class ModelServer:
    """`respond` takes a request's body and gives text, a message, or a Raw response."""

    def __init__(self):
        self.respond = seeded_reply
        self.requests = []
        self.headers = []
        self.paths = []
        self._server = _Server(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.overrides = ["actor.model=openai/x", f"actor.api_base={self.url}"]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _handler(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                owner.requests.append(body)
                owner.headers.append(self.headers)
                owner.paths.append(self.path)
                answer = owner.respond(body)
                raw = answer if isinstance(answer, Raw) else completion(answer)
                if raw is DROP:
                    self.close_connection = True
                    return
                if callable(raw.body):  # it writes the body itself, a piece at a time
                    self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
                    raw.body(self.wfile)
                    return
                data = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
                self.send_response(raw.status)
                for name, value in {"Content-Type": "application/json", **raw.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        return Handler
