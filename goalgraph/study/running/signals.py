"""Turns Ctrl-C and SIGTERM into an orderly stop."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class _Handler:
    stop: Callable[[], None]

    def __call__(self, *_: object) -> None:
        # Only Ctrl-C ends the wait, since `timeout` and some schedulers send SIGTERM twice.
        signal.signal(signal.SIGINT, lambda *_: os._exit(1))
        self.stop()


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_let_child_be_terminated)
    previous = {sign: signal.signal(sign, _Handler(stop)) for sign in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for sign, handler in previous.items():
            signal.signal(sign, handler)


def _let_child_be_terminated() -> None:
    """A subject may fork, to run a model's code under a time limit, say."""
    if isinstance(signal.getsignal(signal.SIGTERM), _Handler):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
