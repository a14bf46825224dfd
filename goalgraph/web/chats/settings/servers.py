"""Keeps a conversation that was on the user's own server from going elsewhere when the app is started differently."""

import re
from collections.abc import Iterable, Sequence

from goalgraph.errors import BadInputError
from goalgraph.models.keys import is_providers_host, may_follow
from goalgraph.models.settings import ROLES
from goalgraph.web.chats.settings.catalogue import Catalogue
from goalgraph.web.chats.storage.records import ChatSetup, ModelChoice, OwnServer, Profile, StoredPreset

Choices = Sequence[tuple[str, ModelChoice]]
# Any other name after openai/ was most likely a model on the user's own server.
_NOT_OPENAIS = re.compile(r"openai/(?!(ft:)?(gpt-(?!oss)|chatgpt-|o\d))")


def with_servers(setup: ChatSetup, catalogue: Catalogue, presets: Iterable[StoredPreset] = ()) -> ChatSetup:
    """Notes each model's address. `presets` are those whose agents have just joined."""
    brought = [server for preset in presets for server in _recorded(preset.servers, [("actor", preset)])]
    known = [*brought, *_recorded(setup.servers, _choices(setup))]
    return setup.with_(servers=_noted(known, _addresses(setup, catalogue)))


def with_server(profile: Profile, old: StoredPreset | None, catalogue: Catalogue) -> StoredPreset:
    """A preset as it is stored. `old` is the one that it replaces."""
    known = _recorded(old.servers, [("actor", old)]) if old else []
    servers = _noted(known, _chosen([("actor", profile)], catalogue))
    return StoredPreset.model_validate(dict(profile) | {"servers": servers})


def require_servers(setup: ChatSetup, catalogue: Catalogue, only: str | None = None) -> None:
    """Refuses if any model, or `only` that one, would now be called on another machine."""
    now = _addresses(setup, catalogue)
    for each in _recorded(setup.servers, _choices(setup)):
        key = (each.role, each.model)
        if key in now and only in (None, each.model) and not _may_move(each, now[key]):
            raise BadInputError(_refusal(each, now[key]))


def _choices(setup: ChatSetup) -> Choices:
    return [("actor", setup.actor), ("judge", setup.judge), *(("actor", agent) for agent in setup.agents)]


def _names(choices: Choices) -> list[tuple[str, str]]:
    return [(role, f"{choice.provider}/{choice.model}") for role, choice in choices if choice.model]


def _chosen(choices: Choices, catalogue: Catalogue) -> dict[tuple[str, str], str | None]:
    return {(role, model): catalogue.address(model, role) for role, model in _names(choices)}


def _addresses(setup: ChatSetup, catalogue: Catalogue) -> dict[tuple[str, str], str | None]:
    """By role and model: those that the chat chose, and those that the app's start adds to them."""
    chosen = _chosen(_choices(setup), catalogue)
    falls_back = any(choice.strict_provider is False for _, choice in _choices(setup))
    return chosen | catalogue.unchosen_addresses(chosen if falls_back else ())


def _recorded(servers: list[OwnServer] | None, choices: Choices) -> list[OwnServer]:
    if servers is not None:
        return [each for each in servers if not is_providers_host(each.model, each.address)]
    return [
        OwnServer(role=role, model=model, address="") for role, model in _names(choices) if _NOT_OPENAIS.match(model)
    ]


def _noted(known: list[OwnServer], now: dict[tuple[str, str], str | None]) -> list[OwnServer]:
    """A model that cannot follow keeps its old address, until another model is chosen."""
    servers = {
        (each.role, each.model): each for each in known if (each.role, each.model) in now or each.role not in ROLES
    }
    for (role, model), address in now.items():
        if address and ((role, model) not in servers or _may_move(servers[role, model], address)):
            servers[role, model] = OwnServer(role=role, model=model, address=address)
    return list(servers.values())


def _may_move(server: OwnServer, address: str | None) -> bool:
    return may_follow(server.address, address) if server.address else address is not None


def _refusal(server: OwnServer, address: str | None) -> str:
    was = f"was served at {server.address}" if server.address else "seems to have been on a server of your own"
    now = f"would now call it at {address}" if address else "now has no address for it"
    role, old = server.role, server.address or "ADDRESS"
    again = f"that address in {role}" if "." in role else f"{role}.model={server.model} {role}.api_base={old}"
    otherwise = "choose another model, and then this one again if you wish" if role in ROLES else "start a new chat"
    return (
        f"This chat's {server.model} {was}, and the app {now}. Nothing was sent. "
        f"Start the app with {again}, or {otherwise}."
    )
