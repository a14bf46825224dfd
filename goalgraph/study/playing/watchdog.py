"""Ends a session whose own code has hung, so that it cannot hold a run for ever."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

from goalgraph.models.client import CallError, Fault
from goalgraph.study.playing.halt import Halt

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_UNTIL_NAMED = 60


class Watchdog:
    """Times the subject's code in each branch. Waiting for a model, or for other branches, is not counted.

    `hang` is the loss, once there is one.
    """

    def __init__(self, session_id: str, seconds: float, tell: Callable[[str], None]) -> None:
        self.hang: CallError | None = None
        self._session_id = session_id
        self._seconds = seconds
        self._tell = tell
        self._running: dict[str, tuple[float, str | None]] = {}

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

    def _look(self) -> CallError | None:
        for since, step in list(self._running.values()):
            seconds, place = time.monotonic() - since, f"the step '{step}'" if step else "the subject's own code"
            # A short time-out is meant for servers and tools, not for a subject's first imports.
            limit = self._seconds if step else max(self._seconds, _SECONDS_UNTIL_NAMED)
            if seconds > limit:
                reason = f"{place} had not returned after {limit:g} s. If it needs longer, raise runner.timeout."
                self.hang = self.hang or CallError(reason, Fault.PASSING)
            elif seconds > _SECONDS_UNTIL_NAMED:
                self._tell(f"Session {self._session_id} has been in {place} for over a minute, of {limit:g} s allowed.")
        return self.hang


def in_thread(function: Callable[[], T], *, daemon: bool) -> Future[T]:
    """Unlike a pool's threads, a daemon that hangs does not keep the process from ending."""
    ending: Future[T] = Future()

    def run() -> None:
        try:
            ending.set_result(function())
        except BaseException as error:
            ending.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=daemon).start()
    return ending
