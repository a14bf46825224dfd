"""Stops a run that has a thread of its own, so that a notebook or a prompt outlives any number of interrupts."""

import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from goalgraph.runtime.guards import in_thread

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass
class _Request:
    """A wish to stop, which may come before there is a `stop` to call."""

    count: int = 0
    stop: Callable[[], None] = lambda: None

    def make(self, *_: object) -> None:
        self.count += 1
        self.stop()


_REQUEST: ContextVar[_Request | None] = ContextVar("request to stop", default=None)


def interruptibly(run: Callable[[], T]) -> T:
    """What `run` returns, in a thread with no event loop.

    An interrupt asks it to stop, and is raised once it has. A second is raised at once: the run then ends by itself,
    and keeps its lock until the replies that are paid for are in their journals.
    """
    request = _Request()
    with ExitStack() as stack:
        stack.callback(_REQUEST.reset, _REQUEST.set(request))
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, request.make))
        ending = in_thread(run, daemon=True)
        while not wait([ending], _SECONDS_BETWEEN_LOOKS).done:
            if request.count > 1:
                raise KeyboardInterrupt("The run makes no more calls, and ends when those in flight are answered.")
    if request.count:
        raise KeyboardInterrupt("The same call carries on from here.") from ending.exception()
    return ending.result()


@contextmanager
def stopping_on_request(stop: Callable[[], None]) -> Iterator[None]:
    request = _REQUEST.get() or _Request()
    idle, request.stop = request.stop, stop
    try:
        if request.count:
            stop()
        yield
    finally:
        request.stop = idle
