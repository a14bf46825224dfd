"""One model that can be called, behind the only retry layer."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from random import Random
from threading import Event

from goalgraph.models.client import CallError, Client, Fault, Request, StoppedError
from goalgraph.models.keys import key_for, redact
from goalgraph.models.prices import stated_price
from goalgraph.models.settings import ModelSettings
from goalgraph.models.throttle import Throttle
from goalgraph.session import Reply

_LONGEST_WAIT = 300.0
_LONGEST_REASON = 500
_SECONDS_OUT_OF_FAVOUR = 60


class Endpoint:
    def __init__(self, settings: ModelSettings, client: Client, throttle: Throttle, retries: int) -> None:
        self.settings = settings
        self._client = client
        self._throttle = throttle
        self._retries = retries
        self._price = stated_price(settings)
        self._has_responded = False
        self._failed_at = -math.inf

    @property
    def failed_lately(self) -> bool:
        return time.monotonic() - self._failed_at < _SECONDS_OUT_OF_FAVOUR

    def complete(self, request: Request, stopping: Event, on_failure: Callable[[str], None]) -> Reply:
        """A reply, after as many retries as are allowed. Each failed attempt is told to `on_failure`."""
        failures, answered = 0, self._throttle.answered
        while True:
            try:
                return self._priced(self._attempt(request, stopping))
            except CallError as error:
                reason = " ".join(redact(f"{self.settings.model}: {error}", key_for(self.settings)).split())
                on_failure(reason[:_LONGEST_REASON])
                fault = self._fault_of(error)
                # While the server answers others, a 429 only means that it is not yet this call's turn.
                is_queueing = fault is Fault.BUSY and failures > 0 and self._throttle.answered > answered
                failures, answered = failures + (not is_queueing), self._throttle.answered
                is_refused = fault in (Fault.REJECTED, Fault.FINAL)
                if is_refused or fault is Fault.FATAL or failures > self._retries:
                    if not is_refused:
                        self._failed_at = time.monotonic()
                    raise CallError(reason[:_LONGEST_REASON], fault) from None
                stopping.wait(_pause(failures, error.retry_after))

    def _attempt(self, request: Request, stopping: Event) -> Reply:
        ticket = None if stopping.is_set() else self._throttle.enter(stopping)
        if ticket is None:
            raise StoppedError
        answered = rate_limited = False
        try:
            if stopping.is_set():
                raise StoppedError
            reply = self._client.complete(request)
            answered = self._has_responded = True
            return reply
        except CallError as error:
            rate_limited = error.fault is Fault.BUSY
            self._has_responded |= error.fault is not Fault.UNREACHABLE
            raise
        finally:
            self._throttle.leave(ticket, answered=answered, rate_limited=rate_limited)

    def _fault_of(self, error: CallError) -> Fault:
        """An address that has never responded is far likelier mistyped than busy."""
        return Fault.FATAL if error.fault is Fault.UNREACHABLE and not self._has_responded else error.fault

    def _priced(self, reply: Reply) -> Reply:
        if self._price is None:
            return reply
        return replace(reply, cost=self._price.of(reply.input_tokens, reply.output_tokens))


def _pause(failures: int, retry_after: float | None) -> float:
    """2, 4, 8, 16 s, or what the server asked for; plus up to a quarter, so sessions do not retry in step."""
    seconds = 2.0**failures if retry_after is None else retry_after
    return min(seconds, _LONGEST_WAIT) * Random().uniform(1, 1.25)
