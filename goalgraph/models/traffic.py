"""What all calls to one server share: whether it responds, whether it is serving, and how many calls it takes."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from threading import Condition, Event, Lock

from goalgraph._util.hashes import digest
from goalgraph.models.calls import CallError

LONGEST_OUTAGE_MINUTES = 30
# Whatever Retry-After asks, so that a run goes on soon after its server does.
LONGEST_PAUSE = 60.0
_BACK_OFF = 0.7


class OutageError(CallError):
    """A call failed, and there is no sign that its server answers any other."""


@dataclass
class Addresses:
    """Those that have responded. With a `folder`, a run's processes tell each other."""

    folder: Path | None = None
    _known: set[str] = field(default_factory=set)

    def add(self, address: str) -> None:
        if address not in self._known:
            self._known.add(address)
            if self.folder:
                (self.folder / f"{digest(address)}.responded").touch()

    def __contains__(self, address: str) -> bool:
        return address in self._known or bool(self.folder and (self.folder / f"{digest(address)}.responded").exists())


class Service:
    """One model at one address. However many calls meet an outage, one tells of its start and one of its end."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = Lock()
        self._latest_served = -math.inf
        self._down_since: float | None = None

    def serve(self, begun: float) -> None:
        self._latest_served = max(self._latest_served, begun)

    def has_served_since(self, moment: float) -> bool:
        """Only a call begun since then counts: a server that is going down may still finish older ones."""
        return self._latest_served >= moment

    def note_of_outage(self, reason: str) -> str | None:
        with self._lock:
            if self._down_since is not None:
                return None
            self._down_since = time.monotonic()
        return f"Waiting for {self._model} since {time.strftime('%H:%M:%S')}, to go on when it answers. {reason}"

    def note_of_return(self) -> str | None:
        with self._lock:
            if self._down_since is None or not self.has_served_since(self._down_since):
                return None
            self._down_since = None
        return f"{self._model} answers again at {time.strftime('%H:%M:%S')}."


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
            if self._cuts:
                self._changed.notify(2)  # for the place just freed, and the one that the limit may have gained


@dataclass(frozen=True)
class Traffic:
    """What the clients of one model at one address share."""

    throttle: Throttle
    service: Service
    responded: Addresses
