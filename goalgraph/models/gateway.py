"""Picks the client for a model, and is the only retry layer."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from threading import Event
from typing import TYPE_CHECKING

from goalgraph.errors import RunError
from goalgraph.models.client import CallError, Client, Fault, Request
from goalgraph.models.embeddings import Embedder
from goalgraph.models.keys import key_for, redact
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import ModelSettings
from goalgraph.quiet import stop_calls_home
from goalgraph.session import Reply

if TYPE_CHECKING:
    from goalgraph.models.local.engine import Engine

_LONGEST_WAIT = 300.0
_LONGEST_REASON = 500


class StoppedError(Exception):
    """The run was told to stop, so a call was not made."""


class Gateway:
    """One run's models. `open` each of them first; after that, any thread may call."""

    def __init__(self, *, timeout: float, retries: int, concurrency: int) -> None:
        stop_calls_home()
        self.embedder = Embedder()
        self.stopping = Event()
        self._timeout = timeout
        self._retries = retries
        self._concurrency = concurrency
        self._clients: dict[ModelSettings, Client] = {}
        self._engines: dict[tuple[str, bool], Engine] = {}
        self._has_answered: set[ModelSettings] = set()

    def open(self, settings: ModelSettings, tell: Callable[[str], None] = lambda note: None) -> None:
        """Check or load a model without calling it. Raises BadInputError if it cannot be used."""
        if settings not in self._clients:
            self._clients[settings] = self._new_client(settings, tell)

    def complete(self, request: Request, on_failure: Callable[[str], None] = lambda reason: None) -> Reply:
        """A reply, after as many retries as are allowed. Each failed attempt is told to `on_failure`.

        Raises:
            CallError: This call failed, but others may not.
            RunError: No call to this model can succeed.
            StoppedError: `stopping` is set.
        """
        settings = request.settings
        failures = 0
        while not self.stopping.is_set():
            try:
                reply = self._clients[settings].complete(request)
            except CallError as error:
                failures += 1
                reason = " ".join(redact(f"{settings.model}: {error}", key_for(settings)).split())
                reason = reason[:_LONGEST_REASON]
                on_failure(reason)
                # An address that has never answered is far likelier mistyped than busy.
                never_there = error.fault is Fault.UNREACHABLE and settings not in self._has_answered
                if error.fault is Fault.FATAL or never_there:
                    raise RunError(f"{reason}\nCheck the model's name, its address and its key.") from None
                if error.fault is Fault.REJECTED or failures > self._retries:
                    raise CallError(reason, error.fault) from None
                self.stopping.wait(_pause(failures, error.retry_after))
            else:
                self._has_answered.add(settings)
                return reply
        raise StoppedError

    def release(self, session_id: str) -> None:
        """Free what is cached for a session that has ended."""
        for engine in self._engines.values():
            engine.release(session_id)

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()

    def _new_client(self, settings: ModelSettings, tell: Callable[[str], None]) -> Client:
        # Each client is imported only when it is needed: litellm and torch take seconds to load.
        if settings.provider == "scripted":
            return ScriptedClient(settings)
        if settings.provider == "local":
            key = (settings.name, settings.quantize)
            if key not in self._engines:
                tell(f"Loading {settings.name}; its first use downloads it.")
                from goalgraph.models.local.engine import Engine

                self._engines[key] = Engine(settings.name, quantize=settings.quantize)
            return self._engines[key]
        if settings.provider == "openai" and settings.api_base and settings.client == "auto":
            from goalgraph.models.direct import DirectClient

            return DirectClient(settings, self._timeout, self._concurrency)
        from goalgraph.models.providers import LitellmClient

        client = LitellmClient(settings, self._timeout)
        if settings.send_seed and not client.takes_seed:
            tell(f"{settings.model} takes no seed, so only the journal can reproduce its replies.")
        return client


def check_model_name(settings: ModelSettings) -> None:
    """Refuse a mistyped provider or stand-in. Unlike `Gateway.open`, this needs no key and loads no weights."""
    if settings.provider == "scripted":
        ScriptedClient(settings)
    elif settings.provider not in ("local", "openai"):
        stop_calls_home()
        from goalgraph.models.providers import check_provider

        check_provider(settings)


def _pause(failures: int, retry_after: float | None) -> float:
    """2, 4, 8, 16 s, or what the server asked for; plus up to a quarter, so sessions do not retry in step."""
    seconds = 2.0**failures if retry_after is None else retry_after
    return min(seconds, _LONGEST_WAIT) * Random().uniform(1, 1.25)
