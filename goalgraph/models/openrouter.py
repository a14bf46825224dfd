"""OpenRouter balances a model over hosts and quantisations. We keep to one, so that all arms meet the same model."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

from filelock import FileLock

from goalgraph._util.files import write_whole
from goalgraph._util.values import overlay
from goalgraph.models.calls import CallError, Client, Fault, Request, StoppedError
from goalgraph.models.faults import reading
from goalgraph.models.keys import extra_headers
from goalgraph.models.parameters import check_model, check_names
from goalgraph.models.providers import PROVIDERS, Route
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply

_SECONDS_FOR_A_LISTING = 20
_ROUTES_ITSELF = re.compile(r"^openrouter/|@preset/|:(nitro|floor)\b")
_IS_NOT_SERVING = re.compile("HTTP (404|50[23])")
# A later call may need any of these.
_USEFUL = frozenset({"tools", "structured_outputs", "seed"})


class Endpoint(NamedTuple):
    """With no `tag`, the choice is OpenRouter's. `host` is its name in a reply."""

    tag: str = ""
    host: str = ""
    quantization: str | None = None
    takes_seed: bool = False

    def __str__(self) -> str:
        is_told = self.quantization in (None, *self.tag.split("/"))
        return self.tag if is_told else f"{self.tag}/{self.quantization}"


class Pins:
    """Each model's endpoint. With a `path`, other processes and later runs share them."""

    def __init__(self, stopping: Event) -> None:
        self.path: Path | None = None
        self.parameters: defaultdict[str, set[str]] = defaultdict(set)  # that any arm or role sets, by model
        self._stopping = stopping
        self._known: dict[str, Json] = {}
        self._lock = Lock()

    def get(self, model: str) -> Endpoint | None:
        if model not in self._known and self.path and self.path.exists():
            self._known |= json.loads(self.path.read_bytes())
        return Endpoint(**self._known[model]) if model in self._known else None

    def put(self, model: str, endpoint: Endpoint) -> None:
        known = self._known | {model: endpoint._asdict()}
        if self.path:
            write_whole(self.path, json.dumps(known, indent=2), durable=True)
        self._known = known

    @contextmanager
    def choosing(self) -> Iterator[None]:
        with self._lock, FileLock(self.path.with_suffix(".lock")) if self.path else nullcontext():
            if self._stopping.is_set():
                raise StoppedError
            yield


class PinnedClient:
    """A model's first call goes alone, and the endpoint that answers it is pinned: an account may bar a listed one."""

    def __init__(
        self,
        settings: ModelSettings,
        route: Route,
        pins: Pins,
        open_client: Callable[[ModelSettings], Client],
        tell: Callable[[str], None],
    ) -> None:
        self._settings = settings
        self._route = route
        self._pins = pins
        self._open = open_client
        self._tell = tell
        self._clients: dict[Endpoint, tuple[ModelSettings, Client]] = {}
        self._pinned: Endpoint | None = None
        self._client_at(Endpoint())  # which checks the parameters
        if not _chooses_for_itself(settings):
            pins.parameters[settings.name] |= _parameters_of(settings)

    def complete(self, request: Request) -> Reply:
        if _chooses_for_itself(request.settings):
            return self._ask(Endpoint(), request)
        name = self._settings.name
        if (pinned := self._pinned or self._pins.get(name)) is None:
            with self._pins.choosing():
                if (pinned := self._pins.get(name)) is None:
                    return self._pin(request)
        self._pinned = pinned
        try:
            return self._ask(pinned, request)
        except CallError as error:
            if not (pinned.tag and str(error).startswith("HTTP 404")):
                raise
            raise CallError(
                f"its pinned host, {pinned}, has gone or does not take this call. If it comes back, the same command "
                "carries on. Another host may answer differently, so it needs a fresh start: give a new --name, and to "
                f"choose the host, extra_body.provider.only. {error}",
                Fault.FATAL,
            ) from None

    def _pin(self, request: Request) -> Reply:
        *others, last = self._candidates(request)
        for endpoint in (*others, last):
            try:
                reply = self._ask(endpoint, request)
                break
            except CallError as error:
                if endpoint is last or not _IS_NOT_SERVING.match(str(error)):
                    raise
        endpoint = endpoint if endpoint.tag else Endpoint(reply.host, reply.host)
        self._pins.put(self._settings.name, endpoint)
        pin = f"is pinned to {endpoint}" if endpoint.tag else "cannot be pinned, since its reply names no host"
        seed = "" if endpoint.takes_seed else " It is sent no seed, so only the journal can reproduce its replies."
        self._tell(f"{self._settings.model} {pin}.{seed}")
        return reply

    def check(self, settings: ModelSettings) -> None:
        check_model(settings)
        check_names(settings, PROVIDERS["openrouter"].names)

    def _candidates(self, request: Request) -> list[Endpoint]:
        """Those that take every parameter, best first. If there is no list, OpenRouter chooses."""
        from goalgraph.models.http import Connections  # after any rehearsal, which looks for others' pycurl

        needed = self._pins.parameters[self._settings.name] | _parameters_of(request.settings)
        needed |= {"tools"} if request.tools else set()
        try:
            connections = Connections(self._route.address, _SECONDS_FOR_A_LISTING)
            headers = {**self._route.headers, **extra_headers(self._settings)}
            listing = connections.send(f"/models/{self._settings.name}/endpoints", headers).json()
            with reading(listing):
                listed = sorted(listing["data"]["endpoints"], key=_rank)
                fit = [_endpoint_of(each) for each in listed if needed <= set(each["supported_parameters"])]
        except CallError:
            return [Endpoint()]
        if listed and not fit:
            raise CallError(
                f"none of its hosts takes all of {', '.join(sorted(needed))}. Leave one of them out.", Fault.FATAL
            )
        return fit or [Endpoint()]

    def _ask(self, endpoint: Endpoint, request: Request) -> Reply:
        usual, client = self._client_at(endpoint)
        settings = usual if request.settings is self._settings else _sent_to(endpoint, request.settings)
        reply = client.complete(replace(request, settings=settings))
        return replace(reply, host=str(endpoint)) if reply.host in ("", endpoint.host) else reply

    def _client_at(self, endpoint: Endpoint) -> tuple[ModelSettings, Client]:
        if endpoint not in self._clients:
            settings = _sent_to(endpoint, self._settings)
            self._clients[endpoint] = settings, self._open(settings)
        return self._clients[endpoint]


def _chooses_for_itself(settings: ModelSettings) -> bool:
    """Its other preferences, such as `zdr`, only narrow our choice."""
    asked = (settings.extra_body or {}).get("provider") or {}
    chooses = not isinstance(asked, dict) or any(
        map(asked.get, ("order", "only", "sort", "quantizations", "allow_fallbacks"))
    )
    return chooses or bool(_ROUTES_ITSELF.search(settings.name))


def _parameters_of(settings: ModelSettings) -> set[str]:
    """As the listing names them."""
    names = PROVIDERS["openrouter"].names
    given = [*settings.given(), *["seed"] * (settings.seed is not None)]
    return {names[name][0].partition(".")[0] for name in given if name in names}


def _rank(listed: Json) -> tuple[object, ...]:
    """Healthy, of the standard tier, able, of more than four bits, and then cheap."""
    return (
        listed.get("status", 0) < 0,
        bool(listed.get("service_tier")),
        len(_USEFUL.difference(listed["supported_parameters"])),
        str(listed.get("quantization")).endswith("4"),
        float(listed["pricing"]["prompt"]) + float(listed["pricing"]["completion"]),
    )


def _endpoint_of(listed: Json) -> Endpoint:
    quantization = None if listed.get("quantization") == "unknown" else listed.get("quantization")
    return Endpoint(listed["tag"], listed["provider_name"], quantization, "seed" in listed["supported_parameters"])


def _sent_to(endpoint: Endpoint, settings: ModelSettings) -> ModelSettings:
    """A host that lacks a seed would be passed over, so ours goes only to one that is known to take it."""
    routing: Json = {"require_parameters": True}
    if endpoint.tag:
        routing |= {"only": [endpoint.tag], "allow_fallbacks": False}
    if endpoint.quantization:
        routing["quantizations"] = [endpoint.quantization]
    changes = {
        "extra_body": overlay({"provider": routing}, settings.extra_body or {}),
        "extra_headers": {"X-OpenRouter-Metadata": "enabled", **(settings.extra_headers or {})},  # names the host
        "send_seed": settings.send_seed and endpoint.takes_seed,
    }
    return settings.model_copy(update=changes)
