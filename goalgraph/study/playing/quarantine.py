"""Keeps a rehearsed subject from reaching a model of its own: by a connection, or by another program."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from goalgraph.errors import RunError
from goalgraph.study.playing.halt import Halt

_CONNECTIONS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "http.client.send")
_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
# Their connections are made in compiled code, which Python's audit events do not show.
_UNSEEN_CLIENTS = ("grpc", "pycurl", "curl_cffi")


class Quarantine:
    """It holds for the whole process, since a client may have threads of its own.

    `refused` is what the subject first tried, if anything. Without `runs_steps`, a session stops at its first step.
    """

    def __init__(self, *, runs_steps: bool) -> None:
        self.refused: str | None = None
        self._runs_steps = runs_steps

    @contextmanager
    def imposed(self) -> Iterator[None]:
        _in_force().append(self)
        try:
            yield
        finally:
            _in_force().remove(self)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For our own work, such as downloading the embedding model."""
        _in_force().append(None)
        try:
            yield
        finally:
            _in_force().remove(None)

    def admit_step(self, name: str) -> None:
        if not self._runs_steps or any(client in sys.modules for client in _UNSEEN_CLIENTS):
            raise self._refuse(f"run the step '{name}'")

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CONNECTIONS or (event == "import" and arguments[0] in _UNSEEN_CLIENTS):
            raise self._refuse("open a connection")  # as no Exception, which a client would retry
        if event in _PROGRAMS:
            self._refuse("start a program")
            raise PermissionError("a rehearsal starts no program")

    def _refuse(self, what: str) -> Halt:
        self.refused = self.refused or what
        return Halt(RunError(f"The subject tried to {what}."))


@cache
def _in_force() -> list[Quarantine | None]:
    """The last one counts. There is one list for the process, since an audit hook cannot be removed."""
    stack: list[Quarantine | None] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        for quarantine in filter(None, stack[-1:]):
            quarantine.on_event(event, arguments)

    sys.addaudithook(hook)
    return stack
