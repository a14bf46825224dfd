"""One call to a model and its fall-backs: each is asked in turn, and then an outage is waited out."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event

from goalgraph.errors import RunError
from goalgraph.models.adapters.clients import Tell
from goalgraph.models.client import CallError, Fault, Request
from goalgraph.models.endpoint import MAY_PASS, Endpoint, jittered
from goalgraph.models.outages import LONGEST_OUTAGE_MINUTES, LONGEST_PAUSE, OutageError
from goalgraph.session import Reply

_SECONDS_BETWEEN_TRIES = 10.0
_SHORTEST_PAUSE = 1.0


@dataclass(frozen=True)
class Call:
    """`on_failure` hears of each usual attempt that fails, but not of the many in an outage."""

    request: Request
    endpoints: list[Endpoint]
    stopping: Event
    on_failure: Callable[[str], None]
    tell: Tell

    def complete(self) -> Reply:
        began = None
        while True:
            errors: dict[Endpoint, CallError] = {}
            # Or else each call would wait out the retries of a provider that is down.
            for endpoint in sorted(self.endpoints, key=lambda each: each.failed_lately):
                try:
                    answer = endpoint.complete(self.request, self.stopping, self.on_failure, self.tell)
                    return self._from(endpoint, answer)
                except CallError as error:
                    errors[endpoint] = error
            down = {endpoint: error for endpoint, error in errors.items() if isinstance(error, OutageError)}
            if not down:
                raise _failure_of_all(list(errors.values()))
            began = began or time.monotonic()
            if reply := self._wait_out({**down}, began):
                return reply

    def _wait_out(self, down: dict[Endpoint, CallError], began: float) -> Reply | None:
        """None once a server is back but has not answered this call, which then has its usual retries again."""
        for endpoint, error in down.items():
            if note := endpoint.service.note_of_outage(str(error)):
                self.tell(note)
        while (paused := time.monotonic()) - began < 60 * LONGEST_OUTAGE_MINUTES:
            self.stopping.wait(min(map(_pause, down.values())))
            for endpoint in down:
                try:
                    return self._from(endpoint, endpoint.attempt(self.request, self.stopping))
                except CallError as error:
                    down[endpoint] = error
                    if error.fault not in MAY_PASS or endpoint.serves_others(error, paused, self.stopping):
                        return None
        endpoint, last = next(iter(down.items()))
        if endpoint.service.has_served_since(began):  # as when it is this request that brings the server down
            raise last
        raise RunError(
            f"No call has been answered for {LONGEST_OUTAGE_MINUTES} minutes. {last}\n"
            "Once the server is back, the same command carries on."
        )

    def _from(self, endpoint: Endpoint, reply: Reply) -> Reply:
        if note := endpoint.service.note_of_return():
            self.tell(note)
        planned, own = self.request.settings, endpoint.settings
        is_planned = (own.model, own.api_base) == (planned.model, planned.api_base)
        return reply if is_planned else replace(reply, fallback=own.model)


def _pause(error: CallError) -> float:
    asked = _SECONDS_BETWEEN_TRIES if error.retry_after is None else error.retry_after
    return jittered(min(max(asked, _SHORTEST_PAUSE), LONGEST_PAUSE))


def _failure_of_all(errors: list[CallError]) -> CallError | RunError:
    """A refusal is final only if every model of the line-up has made it."""
    if passing := [error for error in errors if error.fault not in (Fault.FATAL, Fault.FINAL)]:
        return passing[0]
    if final := [error for error in errors if error.fault is Fault.FINAL]:
        return final[0] if final == errors else CallError(str(final[0]), Fault.REJECTED)
    return RunError("\n".join([*map(str, errors), "Check the model's name, its address and its key."]))
