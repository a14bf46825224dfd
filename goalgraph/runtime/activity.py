"""What a program's calls are doing, so that neither its time-out nor a hang is a provider's fault."""

import time
from collections.abc import Callable
from dataclasses import replace

from goalgraph.models.calls import Request
from goalgraph.session import Reply

OnFailure = Callable[[str], None]


class Activity:
    def __init__(self) -> None:
        self._is_waiting: dict[object, bool] = {}  # for each call in flight
        self._last_ended = float("-inf")

    def follow(self, send: Callable[[Request, OnFailure], Reply], request: Request, on_failure: OnFailure) -> Reply:
        call = object()

        def tried() -> None:
            self._is_waiting[call] = False
            if request.on_try is not None:
                request.on_try()

        def failed(reason: str) -> None:
            self._is_waiting[call] = True
            on_failure(reason)

        self._is_waiting[call] = True
        try:
            return send(replace(request, on_try=tried), failed)
        finally:
            self._last_ended = time.monotonic()
            del self._is_waiting[call]

    def is_held_up(self) -> bool:
        """Whether a call waits for its turn, or for a retry."""
        return any(self._is_waiting.copy().values())

    def seconds_since_a_call(self) -> float:
        return 0 if self._is_waiting else time.monotonic() - self._last_ended
