"""A server that costs next to nothing, and times its callers: `python server.py LATENCY [WORDS]`.

It speaks OpenAI's chat format and Anthropic's. It prints its port. When its input closes, it prints what it saw as
JSON and ends.
"""

import asyncio
import json
import re
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, cast

Json = dict[str, Any]
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


@dataclass
class Seen:
    """Times are the wall clock's."""

    replies: int = 0
    first_request: float = 0.0
    last_reply: float = 0.0


class Connection(asyncio.Protocol):
    def __init__(self, seen: Seen, latency: float, words: int) -> None:
        self._text = " words" * words if words else " and it is a short one."
        self._seen = seen
        self._latency = latency
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, ended, body = self._received.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if ended and length and len(body) >= int(length[1]):
            self._received = b""
            self._seen.first_request = self._seen.first_request or time.time()
            answer = _message if b"/messages" in head else _completion
            if self._latency:
                asyncio.get_running_loop().call_later(self._latency, self._reply, answer, len(body))
            else:
                self._reply(answer, len(body))

    def _reply(self, answer: Callable[[str, int], Json], size: int) -> None:
        self._seen.replies += 1
        body = json.dumps(answer(f"This is reply number {self._seen.replies},{self._text}", size // 4)).encode()
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
        self._transport.write(head + body)
        self._seen.last_reply = time.time()


def _completion(text: str, tokens: int) -> Json:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 12, "total_tokens": tokens + 12}
    head = {"id": "reply", "object": "chat.completion", "created": 1, "model": "bench"}
    return head | {"choices": [choice], "usage": usage}


def _message(text: str, tokens: int) -> Json:
    head = {"id": "reply", "type": "message", "role": "assistant", "model": "bench", "stop_reason": "end_turn"}
    return head | {"content": [{"type": "text", "text": text}], "usage": {"input_tokens": tokens, "output_tokens": 12}}


async def serve(latency: float, words: int = 0) -> None:
    seen, loop = Seen(), asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(seen, latency, words), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await loop.run_in_executor(None, sys.stdin.read)
    print(json.dumps(asdict(seen)))


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1]), *map(int, sys.argv[2:])))
