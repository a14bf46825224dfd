"""Keeps a chat that was on the user's own server from going to a provider's when the app is started without it."""

from goalgraph.chats.settings.catalogue import Catalogue
from goalgraph.chats.storage.records import OwnServer, Setup
from goalgraph.errors import BadInputError


def with_servers(setup: Setup, catalogue: Catalogue) -> Setup:
    """Notes each model's address. One that has lost its address keeps the old one, until another model is chosen."""
    known = {(each.role, each.model): each.address for each in setup.servers}
    choices = [("actor", setup.actor), ("judge", setup.judge), *(("actor", agent) for agent in setup.agents)]
    in_use = dict.fromkeys((role, f"{choice.provider}/{choice.model}") for role, choice in choices if choice.model)
    servers = [
        OwnServer(role=role, model=model, address=address)
        for role, model in in_use
        if (address := catalogue.address(model, role) or known.get((role, model)))
    ]
    return setup.with_(servers=servers)


def require_servers(setup: Setup, catalogue: Catalogue) -> None:
    """Another address will do, since whoever started the app has named it."""
    for each in setup.servers:
        if catalogue.address(each.model, each.role) is None:
            raise BadInputError(
                f"This chat's {each.model} was served at {each.address}, and the app now has no address for it. "
                "So that nothing goes to the provider's own server, choose another model, or start the app with "
                f"{each.role}.model={each.model} {each.role}.api_base={each.address}"
            )
