"""How many calls may be at one endpoint at once: fewer after a 429, then slowly more again, as TCP does it."""

from threading import Condition, Event

_BACK_OFF = 0.7


class Throttle:
    """`answered` counts the replies so far, which tells a busy server from one that serves nobody."""

    def __init__(self) -> None:
        self.answered = 0
        self._changed = Condition()
        self._limit = float("inf")
        self._in_flight = 0
        self._cuts = 0

    def enter(self, stopping: Event) -> int | None:
        """Wait for a place. Returns a ticket for `leave`, or None if `stopping` is set first."""
        with self._changed:
            while self._in_flight + 1 > self._limit:
                if stopping.is_set():
                    return None
                self._changed.wait(0.5)
            self._in_flight += 1
            return self._cuts

    def leave(self, ticket: int, *, answered: bool, rate_limited: bool) -> None:
        with self._changed:
            # A burst of refusals is one sign of one limit, so only a call that began after the last cut makes another.
            if rate_limited and ticket == self._cuts:
                self._limit = max(1.0, _BACK_OFF * min(self._limit, self._in_flight))
                self._cuts += 1
            elif answered:
                self._limit += 1 / self._limit
                self.answered += 1
            self._in_flight -= 1
            self._changed.notify(2)  # for the place just freed, and the one that the limit may have gained
