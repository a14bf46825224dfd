"""How much one session may use: `limits.calls`, `limits.tokens` and `limits.seconds`. A judge's calls are aside."""

import time
from collections.abc import Iterable, Mapping
from threading import Lock

from pydantic import BaseModel, ConfigDict, Field

from goalgraph.session import Json


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    calls: int | None = Field(default=None, ge=1)
    tokens: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)


def is_limited(role: str) -> bool:
    return role != "judge"


class Meter:
    """`met` names the limit that the session has met. Its clock stops while a call waits for its turn or a retry."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.met: str | None = None
        self.open_endpoints = 0
        self._lock = Lock()
        self._calls = self._tokens = self._in_flight = 0
        self._seconds = 0.0
        self._counted_until = time.monotonic()

    @property
    def has_called(self) -> bool:
        return self._calls > 0

    @property
    def is_running(self) -> bool:
        """Once a limit is met and the agent has ended, what is left is the scoring."""
        return self.met is None or self.open_endpoints > 0

    def carry_on_from(self, entries: Iterable[Json]) -> None:
        """For a session that is replayed in order, which uses all that its journal has."""
        for entry in entries:
            if entry["kind"] == "limit":
                self.met = entry["name"]
            elif entry["kind"] in ("call", "step") and is_limited(entry["asked"].get("role", "")):
                self._calls += entry["kind"] == "call"
                self.add(entry)

    def admit(self) -> str | None:
        """Count a call, or name the limit that refuses it."""
        with self._lock:
            used = {"calls": self._calls, "tokens": self._tokens, "seconds": self._elapsed()}
            met = self.met or next((name for name, most in self.limits if most and used[name] >= most), None)
            self._calls += met is None
            return met

    def add(self, entry: Json, *, is_live: bool = False) -> None:
        """A journalled reply takes the time that it first took, so that being resumed is no advantage."""
        reply = entry.get("reply", {})
        with self._lock:
            self._tokens += reply.get("input_tokens", 0) + reply.get("output_tokens", 0)
            self._seconds += 0 if is_live else entry.get("seconds", 0) - entry.get("waited", 0)

    def overtime(self) -> float:
        """The seconds by which it is past its limit, or less than 0."""
        with self._lock:
            return self._elapsed() - (self.limits.seconds or float("inf"))

    def seconds_stuck(self) -> float:
        """For how long it has been past its limit and has made no call, which would have told it so."""
        return (
            0
            if not self.is_running or self._in_flight
            else min(self.overtime(), time.monotonic() - self._counted_until)
        )

    def start_call(self) -> None:
        with self._lock:
            if not self._in_flight:
                self._count_since(self._counted_until)
            self._in_flight += 1

    def end_call(self, sent_at: float | None) -> None:
        """`sent_at` is when the try that was answered began; None if it does not count."""
        with self._lock:
            self._in_flight -= 1
            self._count_since(time.monotonic() if sent_at is None else sent_at)

    def _count_since(self, moment: float) -> None:
        now = time.monotonic()
        self._seconds += now - max(moment, self._counted_until)
        self._counted_until = now

    def _elapsed(self) -> float:
        return self._seconds + (0 if self._in_flight else time.monotonic() - self._counted_until)


def meter_for(settings: Json) -> Meter | None:
    """A subject may have a setting of its own with this name."""
    block = settings.get("limits")
    return Meter(Limits(**block)) if isinstance(block, Mapping) and block.keys() == Limits.model_fields.keys() else None
