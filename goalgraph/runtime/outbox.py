"""Where a session leaves the calls that are to go in a batch. It then waits, and is replayed once they are answered."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from goalgraph.models.calls import CallError, Fault, StoppedError
from goalgraph.models.settings import ModelSettings
from goalgraph.runtime.replay import place_of
from goalgraph.session import Json


class WaitingError(StoppedError):
    """A call was left for the next batch."""


class Outbox:
    """For one attempt at a session, whose journal has `entries`. `takes` says which models' calls go in batches."""

    def __init__(self, entries: Iterable[Json], takes: Callable[[ModelSettings], bool], retries: int) -> None:
        self.takes = takes
        self._retries = retries
        self._calls: list[Json] = []
        self._failures: list[Json] = []  # in batches, since the session was last lost
        for entry in entries:
            if entry["kind"] == "lost":
                self._failures.clear()
            elif entry["kind"] == "failure" and "fault" in entry:
                self._failures.append(entry)

    def leave(self, place: Json, asked: Json, seed: int) -> Exception:
        """What ends the attempt: the wait, or the failure of this call in earlier batches."""
        failures = [each for each in self._failures if place_of(each) == place_of(place)]
        if failures:
            fault = Fault[failures[-1]["fault"].upper()]
            if fault in (Fault.FINAL, Fault.REJECTED) or len(failures) > self._retries:
                return CallError(failures[-1]["reason"], fault)
        self._calls.append(place | {"asked": asked, "seed": seed})
        return WaitingError()

    def save(self, path: Path) -> None:
        """The file need not outlive the run, since a replay leaves the same calls again."""
        path.write_text(json.dumps(sorted(self._calls, key=place_of)))
