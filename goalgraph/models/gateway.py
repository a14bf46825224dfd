"""The one way to a model: caps first, then the model with its retries, its fall-backs, and the wait for an outage."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from threading import Event, Lock
from types import MappingProxyType

from goalgraph._util.environment import stop_calls_home
from goalgraph.errors import BadInputError, RunError
from goalgraph.models.budget import Budget
from goalgraph.models.calls import CallError, Client, Fault, KeylessError, Request, StoppedError, text_of
from goalgraph.models.clients import Clients, Tell, check_model_name
from goalgraph.models.embeddings import Embedder
from goalgraph.models.keys import fit_to_show, how_to_send_a_key
from goalgraph.models.openrouter import Pins
from goalgraph.models.prices import (
    Price,
    assumed_price,
    first_price_to_hold,
    longest_reply,
    price_of,
    price_shown_by,
    stated_price,
)
from goalgraph.models.settings import ModelSettings
from goalgraph.models.traffic import (
    LONGEST_OUTAGE_MINUTES,
    LONGEST_PAUSE,
    Addresses,
    OutageError,
    Service,
    Throttle,
    Traffic,
)
from goalgraph.session import Json, Reply

_CHARACTERS_PER_TOKEN = 3  # few, so as to err on the dear side
_TOKENS_A_MESSAGE, _TOKENS_A_PART = 10, 2000
_LEAST_HELD, _TIMES_THE_LONGEST = 1024, 4
_SECONDS_BETWEEN_TRIES = 10.0
_SHORTEST_PAUSE = 1.0
USUAL_RETRIES = 4
MAY_PASS = (Fault.PASSING, Fault.BUSY, Fault.UNREACHABLE)
_LONGEST_WAIT = 300.0
_LONGEST_SILENT_WAIT = 30.0
_SECONDS_OUT_OF_FAVOUR = 60
# The fewest tokens that OpenAI takes.
_BRIEF = MappingProxyType({"max_tokens": 16, "thinking_budget": None, "reasoning_effort": None})


class Gateway:
    """One run's models. `open` each of them first; after that, any thread may call.

    With `retries` None, a call has the usual retries and then waits out an outage.
    If `on_note` is set, it hears of that wait in place of each call's `tell`.
    """

    def __init__(self, *, timeout: float | None, retries: int | None) -> None:
        stop_calls_home()
        self.embedder = Embedder()
        self.stopping = Event()
        self.budget: Budget | None = None
        self.responded = Addresses()
        self.on_note: Tell | None = None
        self.pins = Pins(self.stopping)
        self._retries = retries
        self._clients = Clients(timeout, self.pins)
        self._line_ups: dict[ModelSettings, list[RetryingClient]] = {}
        self._opening = Lock()
        self._traffic: dict[tuple[str, str | None], Traffic] = {}

    def open(self, settings: ModelSettings, tell: Tell = lambda note: None) -> None:
        """Check or load a model and its fall-backs without calling them. Raises BadInputError if none can be used."""
        with self._opening:
            if settings not in self._line_ups:
                self._open(settings, tell)

    def _open(self, settings: ModelSettings, tell: Tell) -> None:
        if assumed := assumed_price(settings):
            tell(
                f"{settings.model} has no listed price, so the cap takes it to cost ${1e6 * assumed.input:g} a million "
                f"tokens in and ${1e6 * assumed.output:g} out. Check its name, or give input_price and output_price."
            )
        if settings.fallbacks and settings.strict_provider:
            tell(f"The fall-backs of {settings.model} are not used, because strict_provider is on.")
        line_up, clients, refusals = settings.line_up(), [], []
        if len(line_up) > 1:
            check_model_name(settings)  # a missing key passes a model over, but a slip in its name does not
        for each in line_up:
            try:
                opened = self._clients.open(each, tell)
            except BadInputError as error:
                refusals.append(error)
            else:
                fresh = Traffic(Throttle(), Service(each.model), self.responded)
                traffic = self._traffic.setdefault((each.model, each.api_base), fresh)
                clients.append(RetryingClient(each, opened, traffic, self._retries))
        if not clients:
            raise BadInputError("\n".join(map(str, refusals)))
        for refusal in refusals:
            tell(f"Passed over: {refusal}")
        self._line_ups[settings] = clients

    def complete(
        self, request: Request, on_failure: Callable[[str], None] = lambda reason: None, tell: Tell = lambda note: None
    ) -> Reply:
        """A reply, after as many retries as are allowed. `on_failure` hears of each, and `tell` of an outage.

        Raises:
            CallError: This call failed, but others may not.
            RunError: No call to this model can succeed, or a cap is reached.
            StoppedError: `stopping` is set.
        """
        call = Call(request, self._line_ups[request.settings], self.stopping, on_failure, self.on_note or tell)
        most = _most_cost(request, call.clients) if self.budget else 0.0
        if self.budget is None or not self.budget.covers(most):
            return call.complete()
        most = self.budget.reserve(lambda: _most_cost(request, call.clients), most, self.stopping)
        reply = None
        try:
            return (reply := call.complete())
        finally:
            self.budget.settle(most, reply and _as_counted(reply, call.clients))

    def check(self, settings: ModelSettings, parameters: Json) -> None:
        """Raise BadInputError if the model or one of its fall-backs does not take these parameters of a call."""
        for each in self._line_ups[settings]:
            each.check(parameters)

    def release(self, session_id: str) -> None:
        """Free what is cached for a session that has ended."""
        self._clients.release(session_id)

    def close(self) -> None:
        self._clients.close()


class RetryingClient:
    """With `retries` None it makes the usual ones, and raises OutageError if nobody else is answered either."""

    def __init__(self, settings: ModelSettings, client: Client, traffic: Traffic, retries: int | None) -> None:
        self.settings = settings
        self.price = price_of(settings)
        self.price_to_hold = first_price_to_hold(settings)
        self._dearest_shown = Price(0, 0)
        self.service = traffic.service
        self._client = client
        self._throttle = traffic.throttle
        self._responded = traffic.responded
        self._address = settings.api_base or settings.provider
        self._retries = USUAL_RETRIES if retries is None else retries
        self._looks_for_outages = retries is None
        self._price_is_stated = stated_price(settings) is not None
        self._failed_at = -math.inf
        self._longest_possible = longest_reply(settings)
        self._longest_so_far: int | None = None

    def check(self, parameters: Json) -> None:
        self._client.check(self.settings.with_parameters(parameters))

    def reply_tokens(self, request: Request) -> int:
        """How many to hold money for. With no limit, holding all that a model can write would let few calls run."""
        choices = (request.native and request.native.body.get("n")) or 1
        limit = (request.parameters or {}).get("max_tokens", self.settings.max_tokens)
        return int(limit or tokens_to_hold(self._longest_possible, self._longest_so_far)) * choices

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
            return self._priced(self._call(self._as_own(request), stopping))
        except CallError as error:
            reason = fit_to_show(error, self.settings.with_parameters(request.parameters))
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
            brief = self.settings.model_copy(update=_BRIEF)
            with suppress(CallError):
                self._call(Request(brief, [{"role": "user", "content": "Say OK."}], seed=0), stopping)
        return self.service.has_served_since(since)

    def _as_own(self, request: Request) -> Request:
        settings = self.settings.with_parameters(request.parameters)
        return request if settings is request.settings else replace(request, settings=settings)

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
            if request.on_try is not None:
                request.on_try()
            begun = time.monotonic()
            reply = self._client.complete(request)
            answered = True
            self._longest_so_far = max(self._longest_so_far or 0, reply.output_tokens)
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
        if self.price is None and reply.cost is not None:
            self.price_to_hold = self._dearest_shown = max(self._dearest_shown, price_shown_by(reply))
        if self.price is None or (reply.cost is not None and not self._price_is_stated):
            return reply
        return Reply._of(vars(reply) | {"cost": self.price.of_reply(reply)})


@dataclass(frozen=True)
class Call:
    """`on_failure` hears of each usual attempt that fails, but not of the many in an outage."""

    request: Request
    clients: list[RetryingClient]
    stopping: Event
    on_failure: Callable[[str], None]
    tell: Tell

    def complete(self) -> Reply:
        began = None
        while True:
            errors: dict[RetryingClient, CallError] = {}
            # Or else each call would wait out the retries of a provider that is down.
            for client in sorted(self.clients, key=lambda each: each.failed_lately):
                try:
                    answer = client.complete(self.request, self.stopping, self.on_failure, self.tell)
                    return self._from(client, answer)
                except CallError as error:
                    errors[client] = error
            down = {client: error for client, error in errors.items() if isinstance(error, OutageError)}
            if not down:
                raise _failure_of_all(list(errors.values()))
            began = began or time.monotonic()
            if reply := self._wait_out({**down}, began):
                return reply

    def _wait_out(self, down: dict[RetryingClient, CallError], began: float) -> Reply | None:
        """None once a server is back but has not answered this call, which then has its usual retries again."""
        for client, error in down.items():
            if note := client.service.note_of_outage(str(error)):
                self.tell(note)
        while (paused := time.monotonic()) - began < 60 * LONGEST_OUTAGE_MINUTES:
            self.stopping.wait(min(map(_pause, down.values())))
            for client in down:
                try:
                    return self._from(client, client.attempt(self.request, self.stopping))
                except CallError as error:
                    down[client] = error
                    if error.fault not in MAY_PASS or client.serves_others(error, paused, self.stopping):
                        return None
        client, last = next(iter(down.items()))
        if client.service.has_served_since(began):  # as when it is this request that brings the server down
            raise last
        raise RunError(
            f"No call has been answered for {LONGEST_OUTAGE_MINUTES} minutes. {last}\n"
            "Once the server is back, the same command carries on."
        )

    def _from(self, client: RetryingClient, reply: Reply) -> Reply:
        if note := client.service.note_of_return():
            self.tell(note)
        planned, own = self.request.settings, client.settings
        is_planned = (own.model, own.api_base) == (planned.model, planned.api_base)
        return reply if is_planned else replace(reply, fallback=own.model)


def tokens_to_hold(longest_possible: int, longest_so_far: int | None) -> int:
    """For a reply on which no limit is set."""
    if longest_so_far is None:
        return longest_possible
    return min(longest_possible, max(_LEAST_HELD, _TIMES_THE_LONGEST * longest_so_far))


def _as_counted(reply: Reply, clients: list[RetryingClient]) -> Reply:
    """With the cost that the cap takes it to have."""
    if reply.cost is None and (price := next(filter(None, (assumed_price(each.settings) for each in clients)), None)):
        return replace(reply, cost=price.of_reply(reply))
    return reply


def _most_cost(request: Request, clients: list[RetryingClient]) -> float:
    """It is 0 for a model that is free or has no price."""
    priced = [(each, price) for each in clients if (price := each.price_to_hold) and any(price)]
    if not priced:
        return 0.0
    sent = most_tokens_in(request)
    return max(price.at(sent).of(sent, each.reply_tokens(request)) for each, price in priced)


def most_tokens_in(request: Request) -> int:
    """An image or a file has far fewer tokens than its encoding has characters."""
    characters = sum(len(json.dumps(each)) for each in (request.schema, request.tools) if each)
    tokens = _TOKENS_A_MESSAGE * len(request.messages)
    for message in request.messages:
        if len(message) == 2 and type(content := message.get("content")) is str:
            characters += len(content)
        else:
            characters += len(text_of(message)) + len(json.dumps(message.get("tool_calls")))
            tokens += _TOKENS_A_PART * len(content) if isinstance(content := message.get("content"), list) else 0
    return tokens + characters // _CHARACTERS_PER_TOKEN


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


def jittered(seconds: float) -> float:
    """Up to a quarter longer, so that sessions do not retry in step."""
    return seconds * Random().uniform(1, 1.25)
