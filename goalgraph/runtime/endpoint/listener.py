"""Accepts connections on loopback and on a Unix socket, each in a thread, and leaves none behind when it closes."""

import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread, current_thread

LOOPBACK = "127.0.0.1"
# On Linux, closing wakes the thread that accepts. Elsewhere it has to look.
_SECONDS_BETWEEN_LOOKS = 0.5
_BACKLOG = 1024


class Listener:
    """`on_error` hears of a failure to accept, as when the process has no descriptors left."""

    def __init__(
        self, serve: Callable[[socket.socket], object], on_error: Callable[[Exception], None], path: Path | None
    ) -> None:
        self._serve = serve
        self._on_error = on_error
        self._path = path
        self._lock = Lock()
        self._is_closed = False
        self._threads: dict[socket.socket, Thread] = {}
        listening = [socket.create_server((LOOPBACK, 0), backlog=_BACKLOG)]
        self.port: int = listening[0].getsockname()[1]
        if path is not None:
            try:
                listening.append(socket.create_server(str(path), family=socket.AF_UNIX, backlog=_BACKLOG))
            except OSError as error:
                listening[0].close()
                raise ValueError(f"cannot listen at {path}: {error}. Give each session a new, short path") from None
            path.chmod(0o666)  # a container may run as another user. As on loopback, it is the token that admits
        for each in listening:
            each.settimeout(_SECONDS_BETWEEN_LOOKS)
            self._start(each, self._accept)

    def close(self) -> None:
        """It waits for calls that are under way, since they are paid for."""
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            threads = list(self._threads.values())
            for each in self._threads:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
        if self._path is not None and not was_closed:
            self._path.unlink(missing_ok=True)
        for thread in threads:
            if thread is not current_thread():
                thread.join()

    def _accept(self, listening: socket.socket) -> None:
        while not self._is_closed:
            try:
                connection = listening.accept()[0]
                connection.settimeout(None)
                self._start(connection, self._serve)
            except (TimeoutError, ConnectionError):
                continue
            except (OSError, RuntimeError) as error:
                if not self._is_closed:
                    self._on_error(error)
                return

    def _start(self, own: socket.socket, work: Callable[[socket.socket], object]) -> None:
        def run() -> None:
            try:
                with suppress(OSError):  # the client has gone
                    work(own)
            finally:
                with self._lock:
                    del self._threads[own]
                    own.close()

        with self._lock:
            if self._is_closed:
                own.close()
            else:
                thread = Thread(target=run, daemon=True, name="goalgraph-endpoint")
                thread.start()
                self._threads[own] = thread
