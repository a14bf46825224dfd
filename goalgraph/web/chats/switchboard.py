"""Lets every chat call the same models, each with a Stop of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from threading import Event, Lock

from goalgraph.models.calls import Request
from goalgraph.models.gateway import USUAL_RETRIES, Gateway
from goalgraph.models.prices import first_price_to_hold
from goalgraph.models.settings import ModelSettings
from goalgraph.plan.settings import RunnerSettings
from goalgraph.session import Reply
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.settings.catalogue import require_key
from goalgraph.web.chats.settings.inheritance import Inheritance
from goalgraph.web.chats.storage.files import new_id

# The embedded engine's cache of one chat's prompts can take hundreds of megabytes.
_MAX_IDLE_CACHES = 3


class Switchboard:
    def __init__(self, runner: RunnerSettings) -> None:
        # Someone is watching a chat, so it does not wait out an outage.
        retries = USUAL_RETRIES if runner.retries is None else runner.retries
        self.gateway = runner.model_copy(update={"retries": retries}).new_gateway()
        self._lock = Lock()
        self._idle_caches: dict[str, str] = {}

    @contextmanager
    def line(
        self,
        chat_id: str,
        stopping: Event,
        tell: Callable[[str], None],
        payer: Chat | None = None,
        inheritance: Inheritance | None = None,
    ) -> Iterator[Gateway]:
        """A stopped turn may still be inside a call when the next begins, so a cache is lent to one at a time."""
        with self._lock:
            cache = self._idle_caches.pop(chat_id, None) or new_id()
        try:
            yield _Line(self.gateway, cache, stopping, tell, payer, inheritance)
        finally:
            with self._lock:
                spare = [self._idle_caches.pop(chat_id, "")]
                self._idle_caches[chat_id] = cache
                spare += map(self._idle_caches.pop, list(self._idle_caches)[:-_MAX_IDLE_CACHES])
            for each in spare:
                self.gateway.release(each)


class _Line(Gateway):
    """The shared gateway as one turn sees it. A model loads when it is first called, so one that is not never does."""

    def __init__(
        self,
        shared: Gateway,
        cache: str,
        stopping: Event,
        tell: Callable[[str], None],
        payer: Chat | None,
        inheritance: Inheritance | None,
    ) -> None:
        self._own = copy(shared)  # the same clients and engines
        self.stopping = self._own.stopping = stopping
        self.embedder = shared.embedder
        self._cache = cache
        self._tell = tell
        self._payer = payer
        self._inheritance = inheritance
        self._has_paid = False

    def open(self, settings: ModelSettings, tell: Callable[[str], None] = lambda note: None) -> None:
        pass

    def complete(
        self,
        request: Request,
        on_failure: Callable[[str], None] = lambda reason: None,
        tell: Callable[[str], None] = lambda note: None,
    ) -> Reply:
        if self._inheritance and request.role == "judge":
            return self._inheritance.ask(request, lambda each: self._complete(each, on_failure))
        return self._complete(request, on_failure)

    def _complete(self, request: Request, on_failure: Callable[[str], None]) -> Reply:
        def failed(reason: str) -> None:
            on_failure(reason)
            self._tell(f"A call failed: {reason}")

        require_key(request.settings)
        self._own.open(request.settings, self._tell)
        self._tell("")
        # A turn that has paid for a reply is finished, since dropping it would waste that.
        prices = map(first_price_to_hold, request.settings.line_up())
        if self._payer and not self._has_paid and any(any(price or ()) for price in prices):
            self._payer.require_money()
        reply = self._own.complete(replace(request, session_id=self._cache), failed)
        if self._payer and reply.cost:
            self._has_paid = True
            self._payer.spend(reply.cost)
        return reply
