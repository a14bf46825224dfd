"""Picks, checks and keeps the client of each model. litellm and torch take seconds, so they wait until needed."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING

from goalgraph._util.environment import stop_calls_home
from goalgraph.models.calls import Client
from goalgraph.models.catalogue import listing_of
from goalgraph.models.keys import is_at_home, is_at_openrouter, redirections
from goalgraph.models.openrouter import PinnedClient, Pins
from goalgraph.models.parameters import check_model, check_names
from goalgraph.models.providers import PROVIDERS, is_called_directly, route_to
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import ModelSettings

if TYPE_CHECKING:
    from goalgraph.models.local.engine import Engine
    from goalgraph.models.local.gguf import LlamaServer

Tell = Callable[[str], None]
USUAL_TIMEOUT, _TIMEOUT_TO_THINK = 600.0, 3600.0


class Clients:
    def __init__(self, timeout: float | None, pins: Pins) -> None:
        self._pins = pins
        self._timeout = timeout
        self._loading = Lock()
        self._engines: dict[tuple[str, bool, bool | None], Engine] = {}
        self._servers: dict[tuple[str, bool | None], LlamaServer] = {}

    def open(self, settings: ModelSettings, tell: Tell) -> Client:
        """Check or load a model without calling it. Raises BadInputError if it cannot be used."""
        if settings.provider == "scripted":
            return ScriptedClient(settings)
        if settings.provider in ("local", "gguf"):
            own = self._engine(settings, tell) if settings.provider == "local" else self._server(settings, tell)
            for caution in own.check(settings):
                tell(caution)
            return own
        for variable in redirections(settings)[:1]:
            tell(
                f"{variable} is set, so {settings.model} is called there, with its provider's key. "
                "Only an address in api_base goes on record."
            )
        if note := note_of_retirement(settings):
            tell(note)
        if settings.provider == "openrouter" or is_at_openrouter(settings):
            return PinnedClient(settings, route_to(settings), self._pins, lambda each: self._hosted(each, tell), tell)
        return self._hosted(settings, tell)

    def _hosted(self, settings: ModelSettings, tell: Tell) -> Client:
        if is_called_directly(settings):
            from goalgraph.models.direct import DirectClient  # after any rehearsal, which looks for others' pycurl

            return DirectClient(settings, route_to(settings), self._timeout_of(settings), tell)
        from goalgraph.models.litellm_client import LitellmClient

        return LitellmClient(settings, self._timeout_of(settings), tell)

    def release(self, session_id: str) -> None:
        for engine in list(self._engines.values()):
            engine.release(session_id)

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()
        for server in self._servers.values():
            server.close()

    def _timeout_of(self, settings: ModelSettings) -> float:
        """A call that is given up on is paid for all the same."""
        may_think = is_at_home(settings) and listing_of(settings.model).get("supports_reasoning")
        return self._timeout or (_TIMEOUT_TO_THINK if may_think else USUAL_TIMEOUT)

    def _engine(self, settings: ModelSettings, tell: Tell) -> Engine:
        key = (settings.name, settings.quantize, settings.use_gpu)
        with self._loading:
            if key not in self._engines:
                tell(f"Loading {settings.name}; its first use downloads it.")
                from goalgraph.models.local.engine import Engine

                self._engines[key] = Engine(settings.name, quantize=settings.quantize, use_gpu=settings.use_gpu)
            return self._engines[key]

    def _server(self, settings: ModelSettings, tell: Tell) -> LlamaServer:
        from goalgraph.models.local.gguf import LlamaServer

        key = (settings.name, settings.use_gpu)
        with self._loading:
            if key not in self._servers:
                tell(f"Starting llama.cpp's server for {settings.name}.")
                self._servers[key] = LlamaServer(settings, self._timeout or USUAL_TIMEOUT)
            return self._servers[key]


def note_of_retirement(settings: ModelSettings) -> str | None:
    """A study whose model goes cannot be finished or repeated."""
    listing = listing_of(settings.model) if is_at_home(settings) else {}
    if day := listing.get("deprecation_date"):
        successor = f" Its successor is {listing['successor_model']}." if "successor_model" in listing else ""
        return f"By litellm's list, the last day of {settings.model} is {day}.{successor}"
    return None


def check_model_name(settings: ModelSettings) -> None:
    """Refuse a mistyped provider, or a parameter that its model lacks. This needs no key and loads no weights."""
    if (
        len(settings.line_up()) == 1
        and is_called_directly(settings)
        and not (settings.api_base or redirections(settings))
    ):
        check_names(settings, PROVIDERS[settings.provider].names)
        check_model(settings)
    for each in settings.line_up():
        if each.provider == "scripted":
            ScriptedClient(each)
        elif each.provider not in ("local", "gguf", *PROVIDERS):
            stop_calls_home()
            from goalgraph.models.litellm_client import check_provider

            check_provider(each)
