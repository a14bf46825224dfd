"""What all calls know of a server: whether it has ever responded, and whether it is serving anybody now."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from goalgraph.models.client import CallError
from goalgraph.seeds import digest

LONGEST_OUTAGE_MINUTES = 30
# Whatever Retry-After asks, so that a run goes on soon after its server does.
LONGEST_PAUSE = 60.0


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
