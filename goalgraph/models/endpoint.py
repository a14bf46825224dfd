"""One model that can be called, with the usual retries."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from threading import Event

from goalgraph.models.adapters.clients import Tell
from goalgraph.models.client import CallError, Client, Fault, KeylessError, Request, StoppedError
from goalgraph.models.keys import how_to_send_a_key, key_for, redact
from goalgraph.models.outages import LONGEST_PAUSE, Addresses, OutageError, Service
from goalgraph.models.prices import price_of, stated_price
from goalgraph.models.settings import ModelSettings
from goalgraph.models.throttle import Throttle
from goalgraph.session import Reply

USUAL_RETRIES = 4
MAY_PASS = (Fault.PASSING, Fault.BUSY, Fault.UNREACHABLE)
_LONGEST_WAIT = 300.0
_LONGEST_SILENT_WAIT = 30.0
_LONGEST_REASON = 500
_SECONDS_OUT_OF_FAVOUR = 60
_PROBE_TOKENS = 16  # the fewest that OpenAI takes


@dataclass(frozen=True)
class Traffic:
    """What the endpoints of one model at one address share."""

    throttle: Throttle
    service: Service
    responded: Addresses


class Endpoint:
    """With `retries` None it makes the usual ones, and raises OutageError if nobody else is answered either."""

    def __init__(self, settings: ModelSettings, client: Client, traffic: Traffic, retries: int | None) -> None:
        self.settings = settings
        self.price = price_of(settings)
        self.service = traffic.service
        self._client = client
        self._throttle = traffic.throttle
        self._responded = traffic.responded
        self._address = settings.api_base or settings.provider
        self._retries = USUAL_RETRIES if retries is None else retries
        self._looks_for_outages = retries is None
        self._price_is_stated = stated_price(settings) is not None
        self._failed_at = -math.inf

    @property
    def failed_lately(self) -> bool:
        return time.monotonic() - self._failed_at < _SECONDS_OUT_OF_FAVOUR

    def complete(self, request: Request, stopping: Event, on_failure: Callable[[str], None], tell: Tell) -> Reply:
        """A reply, after as many retries as are allowed. Each failed attempt is told to `on_failure`."""
        failures, answered, is_serving = 0, self._throttle.answered, False
        while True:
            try:
                return self.attempt(request, stopping)
            except CallError as error:
                on_failure(str(error))
                if error.fault not in MAY_PASS:
                    self._failed_at = time.monotonic() if error.fault is Fault.FATAL else self._failed_at
                    raise
                # While the server answers others, a 429 only means that it is not yet this call's turn.
                is_queueing = error.fault is Fault.BUSY and failures > 0 and self._throttle.answered > answered
                failures, answered = failures + (not is_queueing), self._throttle.answered
                if failures > self._retries:
                    self._failed_at = time.monotonic()
                    if self._looks_for_outages and not (is_serving and error.fault is Fault.PASSING):
                        raise OutageError(str(error), error.fault, error.retry_after) from None
                    raise
                failed = time.monotonic()
                stopping.wait(self._pause(failures, error, tell))
                if self._looks_for_outages and failures == self._retries:
                    is_serving = self.serves_others(error, failed, stopping)

    def attempt(self, request: Request, stopping: Event) -> Reply:
        """One try. A failure's reason is fit to be shown and journalled."""
        try:
            return self._priced(self._call(replace(request, settings=self.settings), stopping))
        except CallError as error:
            reason = " ".join(redact(f"{self.settings.model}: {error}", key_for(self.settings)).split())
            reason = reason[:_LONGEST_REASON]
            if isinstance(error, KeylessError):
                reason += " " + how_to_send_a_key(
                    request.role or "actor", is_fallback=request.settings != self.settings
                )
            raise CallError(reason, self._fault_of(error), error.retry_after) from None

    def serves_others(self, error: CallError, since: float, stopping: Event) -> bool:
        """Where no other call shows it, as for the last one of a run, a call of a few tokens does.

        Only a server's error or a time-out can be the request's own doing. A short call may slip under a rate limit.
        """
        if error.fault is Fault.PASSING and not self.service.has_served_since(since):
            brief = self.settings.model_copy(update={"max_tokens": min(self.settings.max_tokens, _PROBE_TOKENS)})
            with suppress(CallError):
                self._call(Request(brief, [{"role": "user", "content": "Say OK."}], seed=0), stopping)
        return self.service.has_served_since(since)

    def _pause(self, failures: int, error: CallError, tell: Tell) -> float:
        """2, 4, 8, 16 s, or what the server asked for."""
        asked = 2.0**failures if error.retry_after is None else error.retry_after
        if asked > _LONGEST_SILENT_WAIT and (note := self.service.note_of_outage(str(error))):
            tell(note)
        return jittered(min(asked, LONGEST_PAUSE if self._looks_for_outages else _LONGEST_WAIT))

    def _call(self, request: Request, stopping: Event) -> Reply:
        ticket = None if stopping.is_set() else self._throttle.enter(stopping)
        if ticket is None:
            raise StoppedError
        answered = rate_limited = False
        try:
            if stopping.is_set():
                raise StoppedError
            begun = time.monotonic()
            reply = self._client.complete(request)
            answered = True
            self.service.serve(begun)
            self._responded.add(self._address)
            return reply
        except CallError as error:
            rate_limited = error.fault is Fault.BUSY
            if error.fault is not Fault.UNREACHABLE:
                self._responded.add(self._address)
            raise
        finally:
            self._throttle.leave(ticket, answered=answered, rate_limited=rate_limited)

    def _fault_of(self, error: CallError) -> Fault:
        """An address that has never responded is far likelier mistyped than busy."""
        is_unknown = error.fault is Fault.UNREACHABLE and self._address not in self._responded
        return Fault.FATAL if is_unknown else error.fault

    def _priced(self, reply: Reply) -> Reply:
        if self.price is None or (reply.cost is not None and not self._price_is_stated):
            return reply
        return replace(reply, cost=self.price.of(reply.input_tokens, reply.output_tokens))


def jittered(seconds: float) -> float:
    """Up to a quarter longer, so that sessions do not retry in step."""
    return seconds * Random().uniform(1, 1.25)
