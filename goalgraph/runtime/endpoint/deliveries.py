"""Tells a client's retry, which gets the reply that is paid for already, from an equal request that is meant."""

import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Lock

from goalgraph.session import Json

# The official SDKs wait at most 8 s before a retry.
_SECONDS_UNTIL_RETRIED = 10.0
_LONGEST_USUAL_START = 1.0


@dataclass(frozen=True)
class Client:
    """One HTTP request. `retries` and `timeout` are as the official SDKs state them."""

    has_left: Callable[[], bool]
    retries: int = 0
    timeout: float | None = None
    came: float = field(default_factory=time.monotonic)


@dataclass
class Delivery:
    """One call, and the client that last asked for it. `tries` are when each went to the provider."""

    client: Client
    answer: Future[Json] = field(default_factory=Future)
    began: float = field(default_factory=time.monotonic)
    tries: list[float] = field(default_factory=list)
    delivered: float | None = None
    is_late: bool = False

    @property
    def was_held_up(self) -> bool:
        return bool(self.tries) and self.tries[-1] - self.began > _LONGEST_USUAL_START


class Deliveries:
    """A client that leaves and has stated no time-out is taken to have timed out, unless it `may_be_killed` by us."""

    def __init__(self, *, may_be_killed: bool) -> None:
        self._unstated_timeout = float("inf") if may_be_killed else 0.0
        self._lock = Lock()
        self._swept = time.monotonic()
        self._by_request: defaultdict[bytes, list[Delivery]] = defaultdict(list)

    def claim(self, request: bytes, client: Client) -> tuple[Delivery, bool]:
        """The call that answers this client, and whether it is still to be made."""
        with self._lock:
            self._forget_old()
            equal = self._by_request[request]
            left = (each for each in equal if each.delivered is None and each.client.has_left())
            # A client can give up just as its answer is written, and a relay can hide that it has.
            retried = (each for each in reversed(equal) if each.client.retries == client.retries - 1)
            if earlier := next(left, None) or next(retried, None):
                earlier.client, earlier.delivered, earlier.is_late = client, None, False
                return earlier, False
            equal.append(Delivery(client))
            return equal[-1], True

    def hand_over(self, delivery: Delivery, client: Client) -> None:
        """Once the call has ended, and before its answer is written."""
        with self._lock:
            if delivery.client is not client:
                return
            if client.has_left():
                timeout = self._unstated_timeout if client.timeout is None else client.timeout
                delivery.is_late = delivery.was_held_up or time.monotonic() - client.came >= timeout
            else:
                delivery.delivered = time.monotonic()

    def any_came_too_late(self) -> bool:
        """Whether a client timed out for good, as opposed to cancelling a call that it no longer wanted."""
        return any(each.is_late for equal in self._by_request.values() for each in equal)

    def _forget_old(self) -> None:
        if (oldest := time.monotonic() - _SECONDS_UNTIL_RETRIED) < self._swept:
            return
        self._swept = time.monotonic()
        for request, equal in list(self._by_request.items()):
            equal[:] = [each for each in equal if each.delivered is None or each.delivered > oldest]
            if not equal:
                del self._by_request[request]
