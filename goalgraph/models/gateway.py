"""The one way to models: it keeps to the caps, and falls back where the user has named a list."""

import json
from collections.abc import Callable
from threading import Event

from goalgraph.errors import BadInputError
from goalgraph.models.adapters.clients import Clients, Tell, check_model_name
from goalgraph.models.budget import Budget
from goalgraph.models.client import Request
from goalgraph.models.embeddings import Embedder
from goalgraph.models.endpoint import Endpoint, Traffic
from goalgraph.models.line_up import Call
from goalgraph.models.outages import Addresses, Service
from goalgraph.models.settings import ModelSettings
from goalgraph.models.throttle import Throttle
from goalgraph.quiet import stop_calls_home
from goalgraph.session import Reply

_CHARACTERS_PER_TOKEN = 3  # few, so as to err on the dear side


class Gateway:
    """One run's models. `open` each of them first; after that, any thread may call.

    With `retries` None, a call has the usual retries and then waits out an outage.
    If `on_note` is set, it hears of that wait in place of each call's `tell`.
    """

    def __init__(self, *, timeout: float, retries: int | None, concurrency: int) -> None:
        stop_calls_home()
        self.embedder = Embedder()
        self.stopping = Event()
        self.budget: Budget | None = None
        self.responded = Addresses()
        self.on_note: Tell | None = None
        self._retries = retries
        self._clients = Clients(timeout, concurrency)
        self._line_ups: dict[ModelSettings, list[Endpoint]] = {}
        self._traffic: dict[tuple[str, str | None], Traffic] = {}

    def open(self, settings: ModelSettings, tell: Tell = lambda note: None) -> None:
        """Check or load a model and its fall-backs without calling them. Raises BadInputError if none can be used."""
        if settings in self._line_ups:
            return
        if settings.fallbacks and settings.strict_provider:
            tell(f"The fall-backs of {settings.model} are not used, because strict_provider is on.")
        line_up, endpoints, refusals = settings.line_up(), [], []
        if len(line_up) > 1:
            check_model_name(settings)  # a missing key passes a model over, but a slip in its name does not
        for each in line_up:
            try:
                client = self._clients.open(each, tell)
            except BadInputError as error:
                refusals.append(error)
            else:
                fresh = Traffic(Throttle(), Service(each.model), self.responded)
                traffic = self._traffic.setdefault((each.model, each.api_base), fresh)
                endpoints.append(Endpoint(each, client, traffic, self._retries))
        if not endpoints:
            raise BadInputError("\n".join(map(str, refusals)))
        for refusal in refusals:
            tell(f"Passed over: {refusal}")
        self._line_ups[settings] = endpoints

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
        most = _most_cost(request, call.endpoints)
        if self.budget is None or not self.budget.covers(most):
            return call.complete()
        self.budget.reserve(most, self.stopping)
        reply = None
        try:
            return (reply := call.complete())
        finally:
            self.budget.settle(most, reply)

    def release(self, session_id: str) -> None:
        """Free what is cached for a session that has ended."""
        self._clients.release(session_id)

    def close(self) -> None:
        self._clients.close()


def _most_cost(request: Request, endpoints: list[Endpoint]) -> float:
    """If the reply fills `max_tokens`. It is 0 for a model that is free or has no price."""
    prices = [each.price for each in endpoints if each.price and any(each.price)]
    if not prices:
        return 0.0
    sent = len(json.dumps([request.messages, request.schema, request.tools])) // _CHARACTERS_PER_TOKEN
    return max(price.of(sent, request.settings.max_tokens) for price in prices)
