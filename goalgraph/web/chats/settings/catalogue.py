"""The models that a request may choose, and the complete block that each choice stands for.

A choice is a name and sampling parameters. An address, a key's variable, a fallback or a file is taken only from a
block that the command line or conf/ gave.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from types import MappingProxyType

from goalgraph.errors import BadInputError, hint
from goalgraph.models.keys import check_subscription, missing_key, own_server
from goalgraph.models.settings import AUTO, OWN_PROVIDERS, ROLES, Connection, ModelSettings, fallback_blocks
from goalgraph.plan.settings import check
from goalgraph.session import Json
from goalgraph.web.chats.settings.defaults import Defaults
from goalgraph.web.chats.storage.records import ModelChoice

# Each has one fixed address. Its label, the variable of its key, and some models to start from.
_HOSTED = MappingProxyType(
    {
        "openai": ("OpenAI", "OPENAI_API_KEY", ("gpt-6-luna", "gpt-6.2-sol")),
        "anthropic": ("Anthropic", "ANTHROPIC_API_KEY", ("claude-haiku-5-5", "claude-sonnet-5-5")),
        "gemini": ("Google Gemini", "GEMINI_API_KEY", ("gemini-3.5-flash-lite", "gemini-3.8-flash")),
        "cohere": ("Cohere", "COHERE_API_KEY", ("command-a-03-2025", "command-r-plus-08-2024")),
        "mistral": ("Mistral", "MISTRAL_API_KEY", ("mistral-small-latest", "mistral-large-latest")),
        "groq": ("Groq", "GROQ_API_KEY", ("qwen/qwen3.8-27b",)),
        "openrouter": ("OpenRouter", "OPENROUTER_API_KEY", ("meta-llama/llama-3.2-3b-instruct",)),
        "huggingface": ("Hugging Face", "HUGGINGFACE_API_KEY", ("mistralai/Mistral-7B-Instruct-v0.3",)),
    }
)
_LABELS = MappingProxyType(
    {"local": "Embedded", "gguf": "GGUF file", "scripted": "Scripted (simulated)", "chatgpt": "ChatGPT (by login)"}
)
_ADDRESS = ("api_base", "api_key_env", "client", "extra_headers")
_HOW_TO_ADD = "To add one, name it when starting the app (goalgraph serve actor.model=...), or in conf/model/."
# A name goes into a provider's URL, and litellm takes one that looks like an address for an address.
_PLAIN_NAME = re.compile(r"(\w[\w.-]*/){0,3}\w[\w.:@-]*", re.ASCII)


@dataclass(frozen=True)
class Provider:
    """`any_model`: a name that is not in `models` may be typed. `ready`: no key or login is missing."""

    id: str
    name: str
    ready: bool
    key_variable: str | None
    any_model: bool
    models: list[str]


class Catalogue:
    def __init__(self, defaults: Defaults) -> None:
        self.unreadable = defaults.unreadable_models
        self._roles = defaults.roles
        self._automatic = defaults.automatic
        self._blocks = [*defaults.roles.values(), *defaults.other_models]

    def providers(self) -> list[Provider]:
        names = dict.fromkeys([*(_split(block["model"])[0] for block in self._blocks), *_HOSTED])
        return [self.provider(name) for name in names]

    def provider(self, name: str) -> Provider:
        blocks = [block for block in self._blocks if _split(block["model"])[0] == name]
        if not blocks and name not in _HOSTED:
            advice = hint(name, (each.id for each in self.providers()))
            raise BadInputError(f"The provider '{name}' is not on offer. {advice} {_HOW_TO_ADD}")
        label, variable, suggested = _HOSTED.get(name, (_LABELS.get(name, name), None, ()))
        connection = self._connection(name, "actor")
        is_own = bool(connection.get("api_base"))
        variable = connection.get("api_key_env") or (None if is_own else variable)
        models = [*(_split(block["model"])[1] for block in blocks), *(() if is_own else suggested)]
        return Provider(
            id=name,
            name=f"{label} (your server)" if is_own else label,
            ready=bool(os.environ.get(variable, "").strip())
            if variable
            else name != "chatgpt" or _has_login(blocks[0]),
            key_variable=variable,
            any_model=name not in _LABELS and (name in _HOSTED or is_own),
            models=list(dict.fromkeys(models)),
        )

    def first_choices(self) -> tuple[ModelChoice, ModelChoice, list[str]]:
        """A new chat's actor and judge, and their automatic parameters, which nobody has chosen and so are null."""
        automatic = {role: self._automatic[role] for role in ROLES}
        actor, judge = (self._roles[role] | dict.fromkeys(automatic[role]) for role in ROLES)
        if all(actor[name] == judge[name] for name in ("model", *_ADDRESS)):
            judge = {name: value for name, value in judge.items() if value != actor[name]}
            automatic["judge"] = ["max_tokens"]  # as in a study, should it be given a model of its own
        return _as_choice(actor), _as_choice(judge), [f"{role}.{name}" for role in ROLES for name in automatic[role]]

    def pick(self, provider: str | None, model: str | None, present: str | None) -> Json:
        """The provider and model that are meant, where either may be left out. `present` is the provider so far."""
        if not provider and not model:
            return {"provider": None, "model": None}
        if not provider and model and "/" in model and _split(model)[0] in {each.id for each in self.providers()}:
            provider, model = _split(model)
        offer = self.provider(provider or present or _split(self._roles["actor"]["model"])[0])
        if model not in offer.models and offer.id != "openrouter":  # which has models named openrouter/...
            model = (model or "").removeprefix(f"{offer.id}/")
        chosen: Json = {"provider": offer.id, "model": model or offer.models[0]}
        self.block(ModelChoice(**chosen), "actor")
        return chosen

    def block(self, choice: ModelChoice, role: str, automatic: Iterable[str] = ()) -> ModelSettings:
        model = f"{choice.provider}/{choice.model}"
        given = self._named(model, role)
        if given is None:
            offer = self.provider(choice.provider or "")
            if not offer.any_model:
                advice = hint(choice.model or "", offer.models)
                raise BadInputError(f"The model {model} is not on offer. {advice} {_HOW_TO_ADD}")
            if not _PLAIN_NAME.fullmatch(choice.model or "") or ".." in model:
                raise BadInputError(f"'{choice.model}' is not a model's name. Write one such as {offer.models[0]}.")
            given = self._connection(offer.id, role)
        fixed = {name: value for name, value in given.items() if name not in ModelChoice.model_fields}
        # A chat's parameters hold for its agents too, whose models may run elsewhere.
        hosted = {} if choice.provider in OWN_PROVIDERS else {"use_gpu": None}
        unset = {"max_tokens": None} | dict.fromkeys(automatic, AUTO)
        thinking = {"thinking_budget": None} if choice.reasoning_effort else {}  # either takes the other's place
        return check(ModelSettings, fixed | unset | thinking | choice.parameters() | hosted | {"model": model})

    def address(self, model: str, role: str) -> str | None:
        """Of the user's own server, if one serves this model."""
        given = self._named(model, role) or self._connection(_split(model)[0], role)
        return _server_of(given | {"model": model})

    def unchosen_addresses(self, falling_back: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str | None]:
        """By role and model, for the roles that a chat cannot choose and for the fall-backs of these models."""
        others = {role: block for role, block in self._roles.items() if role not in ROLES}
        blocks = [*others.items(), *((role, self._named(model, role) or {}) for role, model in falling_back)]
        spares = [(f"{role}.fallbacks", each) for role, own in blocks for each in fallback_blocks(own.get("fallbacks"))]
        return {(role, each["model"]): _server_of(each) for role, each in (*others.items(), *spares)}

    def _named(self, model: str, role: str) -> Json | None:
        """Where two blocks name one model, the role's own is taken."""
        return next((each for each in (self._roles[role], *self._blocks) if each["model"] == model), None)

    def _connection(self, provider: str, role: str) -> Json:
        """A server that the app was started with serves all of its provider's models."""
        for block in (self._roles[role], *self._roles.values()):
            if _split(block["model"])[0] == provider:
                return {name: block[name] for name in _ADDRESS}
        return {}


def require_key(model: ModelSettings) -> None:
    """Says at once what litellm would take seconds to load and say."""
    variable = _HOSTED[model.provider][1] if model.provider in _HOSTED and len(model.line_up()) == 1 else None
    if variable and not (model.api_base or model.api_key_env or os.environ.get(variable, "").strip()):
        raise BadInputError(f"{missing_key(model, [variable])} Then start the app again.")


def _server_of(block: Json) -> str | None:
    return own_server(Connection.model_construct(model=block["model"], api_base=block.get("api_base")))


def _has_login(block: Json) -> bool:
    try:
        check_subscription(ModelSettings(model=block["model"]))
    except BadInputError:
        return False
    return True


def _split(model: str) -> tuple[str, str]:
    provider, _, name = model.partition("/")
    return provider, name


def _as_choice(block: Json) -> ModelChoice:
    provider, name = _split(block.get("model", ""))
    return check(ModelChoice, block | {"provider": provider or None, "model": name or None})
