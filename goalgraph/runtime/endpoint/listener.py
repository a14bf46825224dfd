"""Serves connections on loopback and on a Unix socket, each in a thread, and leaves none behind when it closes."""

import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread

LOOPBACK = "127.0.0.1"
# On Linux, closing wakes the threads that accept. Elsewhere they have to look.
_SECONDS_BETWEEN_LOOKS = 0.5
_BACKLOG = 1024
_MAX_IDLE = 2


class Listener:
    """A thread serves the connection that it accepts, and then accepts again, which is quicker than starting one.

    `on_error` hears of a failure to accept, as when the process has no descriptors left.
    """

    def __init__(
        self, serve: Callable[[socket.socket], object], on_error: Callable[[Exception], None], path: Path | None
    ) -> None:
        self._serve = serve
        self._on_error = on_error
        self._path = path
        self._lock = Lock()
        self._is_closed = False
        self._threads: list[Thread] = []
        self._idle: Counter[socket.socket] = Counter()
        self._connections: set[socket.socket] = set()
        self._listening = [socket.create_server((LOOPBACK, 0), backlog=_BACKLOG)]
        self.port: int = self._listening[0].getsockname()[1]
        if path is not None:
            try:
                self._listening.append(socket.create_server(str(path), family=socket.AF_UNIX, backlog=_BACKLOG))
            except OSError as error:
                self._listening[0].close()
                raise ValueError(f"cannot listen at {path}: {error}. Give each session a new, short path") from None
            path.chmod(0o666)  # a container may run as another user. As on loopback, it is the token that admits
        with self._lock:
            for each in self._listening:
                each.settimeout(_SECONDS_BETWEEN_LOOKS)
                self._add_thread(each)

    def close(self) -> None:
        """It waits for calls that are under way, since they are paid for."""
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            for each in (*self._listening, *self._connections):
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
        if self._path is not None and not was_closed:
            self._path.unlink(missing_ok=True)
        for thread in self._threads:
            thread.join()
        for each in self._listening:
            each.close()

    def _add_thread(self, listening: socket.socket) -> None:
        thread = Thread(target=self._work, args=(listening,), daemon=True, name="goalgraph-endpoint")
        thread.start()
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        self._idle[listening] += 1

    def _work(self, listening: socket.socket) -> None:
        try:
            while not self._is_closed:
                with suppress(TimeoutError, ConnectionError), listening.accept()[0] as connection:
                    if not self._take(listening, connection):
                        return
        except (OSError, RuntimeError) as error:
            if not self._is_closed:
                self._on_error(error)
                with suppress(OSError):  # or its clients would wait for ever
                    listening.shutdown(socket.SHUT_RDWR)

    def _take(self, listening: socket.socket, connection: socket.socket) -> bool:
        """Serve it, and say whether this thread is to accept another."""
        with self._lock:
            if self._is_closed:
                return False
            self._idle[listening] -= 1
            if not self._idle[listening]:
                self._add_thread(listening)
            self._connections.add(connection)
        with suppress(OSError):  # the client has gone
            if connection.gettimeout() is not None:  # the agent's code has set a default
                connection.settimeout(None)
            self._serve(connection)
        with self._lock:
            self._connections.remove(connection)
            is_needed = self._idle[listening] < _MAX_IDLE
            self._idle[listening] += is_needed
            return is_needed
