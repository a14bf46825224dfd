"""What ends a session from outside its subject: a hang, or a rehearsal's attempt to reach a model."""

import platform
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from goalgraph.errors import RunError
from goalgraph.models.calls import CallError, Fault

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_UNTIL_NAMED = 60
_CONNECTIONS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "http.client.send")
_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
# Their connections are made in compiled code, which Python's audit events do not show.
_UNSEEN_CLIENTS = ("grpc", "pycurl", "curl_cffi")


class Halt(BaseException):
    """Unwinds a subject. It is no Exception, so `except Exception` cannot score a failure as an answer."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


class Watchdog:
    """Times the subject's code in each branch. Waiting for a model, or for other branches, is not counted.

    `hang` is why the subject was given up on, once it has been. `reason_to_give_up` may know of one besides the time.
    """

    def __init__(self, session_id: str, seconds: float, tell: Callable[[str], None]) -> None:
        self.hang: Exception | None = None
        self.reason_to_give_up: Callable[[], Exception | None] = lambda: None
        self._session_id = session_id
        self.seconds = seconds
        self._tell = tell
        self._running: dict[str, tuple[float, str | None]] = {}

    def anew(self) -> "Watchdog":
        """For other code of the same session."""
        return Watchdog(self._session_id, self.seconds, self._tell)

    def start(self, branch: str, step: str | None = None) -> None:
        self._running[branch] = time.monotonic(), step

    def pause(self, branch: str) -> None:
        self._running.pop(branch, None)

    def watch(self, play: Callable[[], T]) -> T:
        """What `play` returns. Raises Halt if it hangs.

        Only the main thread can be interrupted, and a subject there may count on signals. So it stays there. Any
        other gets a thread that can be left behind.
        """
        if threading.current_thread() is threading.main_thread() and hasattr(signal, "pthread_kill"):
            return self._interrupt_if_hung(play)
        ending = in_thread(play, daemon=True)
        while not wait([ending], _SECONDS_BETWEEN_LOOKS).done:
            if hang := self._look():
                raise Halt(hang)
        return ending.result()

    def _interrupt_if_hung(self, play: Callable[[], T]) -> T:
        ended, main = threading.Event(), threading.get_ident()

        def keep_watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                if self._look():
                    signal.pthread_kill(main, signal.SIGURG)  # which does nothing once its handler is gone

        def halt(*_: object) -> None:
            if self.hang and not ended.is_set():
                raise Halt(self.hang)

        previous = signal.signal(signal.SIGURG, halt)
        in_thread(keep_watch, daemon=True)
        try:
            return play()
        finally:
            ended.set()
            signal.signal(signal.SIGURG, previous)

    def _look(self) -> Exception | None:
        self.hang = self.hang or self.reason_to_give_up()
        for since, step in list(self._running.values()):
            seconds, place = time.monotonic() - since, f"the step '{step}'" if step else "the subject's own code"
            # A short time-out is meant for servers and tools, not for a subject's first imports.
            limit = self.seconds if step else max(self.seconds, _SECONDS_UNTIL_NAMED)
            if seconds > limit:
                reason = f"{place} had not returned after {limit:g} s. If it needs longer, raise runner.timeout."
                self.hang = self.hang or CallError(reason, Fault.PASSING)
            elif seconds > _SECONDS_UNTIL_NAMED:
                self._tell(f"Session {self._session_id} has been in {place} for over a minute, of {limit:g} s allowed.")
        return self.hang


def in_thread(function: Callable[[], T], *, daemon: bool) -> Future[T]:
    """Unlike a pool's threads, a daemon that hangs does not keep the process from ending."""
    ending: Future[T] = Future()
    ending.set_running_or_notify_cancel()

    def run() -> None:
        try:
            ending.set_result(function())
        except BaseException as error:
            ending.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=daemon).start()
    return ending


class Quarantine:
    """It holds for the whole process, since a client may have threads of its own.

    `refused` is what the subject first tried, if anything. Without `runs_steps`, a session stops at its first step.
    """

    def __init__(self, *, runs_steps: bool) -> None:
        self.refused: str | None = None
        self._runs_steps = runs_steps
        self._allowed: list[object] = []
        platform.processor()  # SDKs put it in their headers, and the first look starts `uname`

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

    @contextmanager
    def allowing(self, *addresses: object) -> Iterator[None]:
        """Those of the session's own endpoint: a host and port, or a socket's path."""
        self._allowed += addresses
        try:
            yield
        finally:
            for address in addresses:
                self._allowed.remove(address)

    def admit_step(self, name: str) -> None:
        ours = {"pycurl"} if "goalgraph.models.http" in sys.modules else set()
        if not self._runs_steps or any(client in sys.modules for client in set(_UNSEEN_CLIENTS) - ours):
            raise self._refuse(f"run the step '{name}'")

    def refuse_program(self) -> Halt:
        return self._refuse("start a program")

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CONNECTIONS and _address_in(event, arguments) in self._allowed:
            return
        if event in _CONNECTIONS or (event == "import" and arguments[0] in _UNSEEN_CLIENTS):
            raise self._refuse("open a connection")  # as no Exception, which a client would retry
        if event in _PROGRAMS:
            self._refuse("start a program")
            raise PermissionError("a rehearsal starts no program")

    def _refuse(self, what: str) -> Halt:
        self.refused = self.refused or what
        return Halt(RunError(f"The subject tried to {what}."))


def _address_in(event: str, arguments: tuple[Any, ...]) -> object:
    if event == "http.client.send":
        return arguments[0].host, arguments[0].port
    if event == "socket.getaddrinfo":
        return arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0], arguments[1]
    return arguments[1] if event == "socket.connect" else None


@cache
def _in_force() -> list[Quarantine | None]:
    """The last one counts. There is one list for the process, since an audit hook cannot be removed."""
    stack: list[Quarantine | None] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if stack:  # it is called for every id() and open() for the rest of the process
            for quarantine in filter(None, stack[-1:]):
                quarantine.on_event(event, arguments)

    sys.addaudithook(hook)
    return stack
