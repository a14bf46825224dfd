"""Picks, checks and keeps the client of each model. Each is imported when needed: litellm and torch take seconds."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING

from goalgraph._util.environment import stop_calls_home
from goalgraph.models.calls import Client
from goalgraph.models.keys import key_for
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import ModelSettings

if TYPE_CHECKING:
    from goalgraph.models.local.engine import Engine
    from goalgraph.models.local.gguf import LlamaServer

Tell = Callable[[str], None]


class Clients:
    def __init__(self, timeout: float, concurrency: int) -> None:
        self._timeout = timeout
        self._concurrency = concurrency
        self._loading = Lock()
        self._engines: dict[tuple[str, bool, bool | None], Engine] = {}
        self._servers: dict[tuple[str, bool | None], LlamaServer] = {}

    def open(self, settings: ModelSettings, tell: Tell) -> Client:
        """Check or load a model without calling it. Raises BadInputError if it cannot be used."""
        if settings.provider == "scripted":
            return ScriptedClient(settings)
        if settings.provider == "local":
            return self._engine(settings, tell)
        if settings.provider == "gguf":
            return self._server(settings, tell)
        if settings.provider == "openai" and settings.api_base and settings.client == "auto":
            from goalgraph.models.direct import DirectClient

            return DirectClient(settings.api_base, key_for(settings), self._timeout, self._concurrency)
        from goalgraph.models.providers import LitellmClient

        client = LitellmClient(settings, self._timeout)
        for caution in client.cautions:
            tell(caution)
        return client

    def release(self, session_id: str) -> None:
        for engine in list(self._engines.values()):
            engine.release(session_id)

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()
        for server in self._servers.values():
            server.close()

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
                self._servers[key] = LlamaServer(settings, self._timeout, self._concurrency)
            return self._servers[key]


def check_model_name(settings: ModelSettings) -> None:
    """Refuse a mistyped provider or stand-in. Unlike `Clients.open`, this needs no key and loads no weights."""
    for each in settings.line_up():
        if each.provider == "scripted":
            ScriptedClient(each)
        elif each.provider not in ("local", "gguf", "openai"):
            stop_calls_home()
            from goalgraph.models.providers import check_provider

            check_provider(each)
