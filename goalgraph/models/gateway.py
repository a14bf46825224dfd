"""The one way to models: it keeps to the caps, and falls back where the user has named a list."""

from collections.abc import Callable
from dataclasses import replace
from threading import Event

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.adapters.clients import Clients, Tell, check_model_name
from goalgraph.models.budget import Budget
from goalgraph.models.client import CallError, Fault, Request
from goalgraph.models.embeddings import Embedder
from goalgraph.models.endpoint import Endpoint
from goalgraph.models.settings import ModelSettings
from goalgraph.models.throttle import Throttle
from goalgraph.quiet import stop_calls_home
from goalgraph.session import Reply


class Gateway:
    """One run's models. `open` each of them first; after that, any thread may call."""

    def __init__(self, *, timeout: float, retries: int, concurrency: int) -> None:
        stop_calls_home()
        self.embedder = Embedder()
        self.stopping = Event()
        self.budget: Budget | None = None
        self._retries = retries
        self._clients = Clients(timeout, concurrency)
        self._line_ups: dict[ModelSettings, list[Endpoint]] = {}
        self._throttles: dict[tuple[str, str | None], Throttle] = {}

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
                throttle = self._throttles.setdefault((each.model, each.api_base), Throttle())
                endpoints.append(Endpoint(each, client, throttle, self._retries))
        if not endpoints:
            raise BadInputError("\n".join(map(str, refusals)))
        for refusal in refusals:
            tell(f"Passed over: {refusal}")
        self._line_ups[settings] = endpoints

    def complete(
        self, request: Request, on_failure: Callable[[str], None] = lambda reason: None, tell: Tell = lambda note: None
    ) -> Reply:
        """A reply, after as many retries as are allowed. Each failed attempt is told to `on_failure`.

        Raises:
            CallError: This call failed, but others may not.
            RunError: No call to this model can succeed, or a cap is reached.
            StoppedError: `stopping` is set.
        """
        if self.budget is None:
            return self._ask_in_turn(request, on_failure)
        self.budget.reserve()
        reply = None
        try:
            return (reply := self._ask_in_turn(request, on_failure))
        finally:
            self.budget.settle(reply)

    def release(self, session_id: str) -> None:
        """Free what is cached for a session that has ended."""
        self._clients.release(session_id)

    def close(self) -> None:
        self._clients.close()

    def _ask_in_turn(self, request: Request, on_failure: Callable[[str], None]) -> Reply:
        planned, errors = request.settings, []
        # Or else each call would wait out the retries of a provider that is down.
        for endpoint in sorted(self._line_ups[planned], key=lambda each: each.failed_lately):
            is_planned = (endpoint.settings.model, endpoint.settings.api_base) == (planned.model, planned.api_base)
            try:
                reply = endpoint.complete(replace(request, settings=endpoint.settings), self.stopping, on_failure)
            except CallError as error:
                errors.append(error)
            else:
                return reply if is_planned else replace(reply, fallback=endpoint.settings.model)
        raise _failure_of_all(errors)


def _failure_of_all(errors: list[CallError]) -> CallError | RunError:
    """A refusal is final only if every model of the line-up has made it."""
    if passing := [error for error in errors if error.fault not in (Fault.FATAL, Fault.FINAL)]:
        return passing[0]
    if final := [error for error in errors if error.fault is Fault.FINAL]:
        return final[0] if final == errors else CallError(str(final[0]), Fault.REJECTED)
    return RunError("\n".join([*map(str, errors), "Check the model's name, its address and its key."]))
