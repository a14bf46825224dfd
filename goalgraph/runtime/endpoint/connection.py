"""As much of HTTP/1.1 as a model's clients use. The standard library's server is slow to read headers."""

import re
import socket
from collections.abc import Iterator
from http import HTTPStatus
from io import BufferedReader
from typing import NamedTuple

_FIRST_LINE = re.compile(r"([A-Z]+) (\S+) HTTP/1\.([01])")
_LONGEST_LINE, _MAX_HEADERS = 2**16, 200


class Head(NamedTuple):
    """The names of `headers` are in lower case."""

    method: str
    target: str
    headers: dict[str, str]


class Connection:
    """It raises ValueError for what is not HTTP, and OSError once the client has gone."""

    def __init__(self, own: socket.socket, incoming: BufferedReader) -> None:
        self.is_closing = False
        self.added_headers: list[str] = []
        self._socket = own
        self._incoming = incoming
        if own.family == socket.AF_INET:
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def read_head(self) -> Head:
        if not (first := _FIRST_LINE.fullmatch(self._read_line())):
            raise ValueError("its first line is not HTTP's")
        headers = self._read_headers()
        self.is_closing = first[3] == "0" or "close" in headers.get("connection", "").lower()
        if headers.get("expect", "").lower() == "100-continue":
            self._socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        return Head(first[1], first[2], headers)

    def read_body(self, head: Head, most: int) -> bytes | None:
        """None if it has more than `most` bytes, which are read but not kept."""
        is_chunked = "chunked" in head.headers.get("transfer-encoding", "").lower()
        pieces, size = [], 0
        for piece in self._read_chunks() if is_chunked else self._read(int(head.headers.get("content-length", 0))):
            size += len(piece)
            if size <= most:
                pieces.append(piece)
        return b"".join(pieces) if size <= most else None

    def send(self, status: int, media_type: str, text: str) -> None:
        """We retry what is worth retrying, so the client is told not to."""
        data = text.encode()
        head = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", f"Content-Type: {media_type}"]
        head += [f"Content-Length: {len(data)}", "x-should-retry: false"]
        head += self.added_headers or ["Connection: close"] * self.is_closing
        self._socket.sendall("\r\n".join([*head, "", ""]).encode() + data)

    def has_left(self) -> bool:
        try:
            return not self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _read_headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        for _ in range(_MAX_HEADERS):
            if not (line := self._read_line()):
                return headers
            name, _colon, value = line.partition(":")
            name, value = name.lower(), value.strip()
            headers[name] = f"{headers[name]},{value}" if name in headers else value
        raise ValueError("it has too many headers")

    def _read_chunks(self) -> Iterator[bytes]:
        while length := int(self._read_line().partition(";")[0], 16):
            yield from self._read(length)
            self._read_line()
        self._read_headers()

    def _read(self, length: int) -> Iterator[bytes]:
        if length < 0:
            raise ValueError("its length is negative")
        while length:
            if not (piece := self._incoming.read(min(length, 2**20))):
                raise ConnectionResetError
            length -= len(piece)
            yield piece

    def _read_line(self) -> str:
        if not (line := self._incoming.readline(_LONGEST_LINE)):
            raise ConnectionResetError
        if not line.endswith(b"\n"):
            raise ValueError("a line is too long")
        return line.decode("latin-1").rstrip()
