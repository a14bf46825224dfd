"""The providers that we call ourselves: where each is, what it names each parameter, and what it needs sent back."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Literal

from goalgraph.errors import BadInputError
from goalgraph.models.catalogue import listing_of
from goalgraph.models.keys import (
    address_variables,
    extra_headers,
    is_at_home,
    is_providers_host,
    key_for,
    key_in,
    missing_key,
    redirections,
)
from goalgraph.models.settings import ModelSettings

Names = Mapping[str, tuple[str, ...]]


def _names(same: str, **others: str) -> Names:
    """A dotted name is a nested one, and a parameter is sent under each of its names."""
    given = {name: name for name in same.split()} | others
    return MappingProxyType({name: tuple(theirs.split()) for name, theirs in given.items()})


@dataclass(frozen=True)
class Provider:
    """
    Attributes:
        name: As litellm has it. `server` is any OpenAI-compatible one that we know nothing of.
        address: None if it has no host of its own, so that its key can only be meant for the user's address.
        keys: The variables that may hold its key.
        names: Its own for each parameter that it takes.
        takes_back: The fields of its replies that it needs in later prompts. Some refuse any others.
        schemas: With `strict` it enforces a subset if asked to. With `listed` only some of its models take one.
    """

    name: str
    address: str | None
    keys: tuple[str, ...]
    names: Names
    takes_back: tuple[str, ...] = ()
    schemas: Literal["any", "strict", "listed", "none"] = "any"


_BASIC = "temperature top_p max_tokens stop tool_choice reasoning_effort"
_PENALTIES, _LOGPROBS = "frequency_penalty presence_penalty", "logprobs top_logprobs"
_ALL = f"{_BASIC} {_PENALTIES} {_LOGPROBS} parallel_tool_calls seed"
_OF_OPENAI = _names(_ALL, max_tokens="max_completion_tokens")
_OF_ANY_SERVER = ("reasoning_content", "reasoning", "reasoning_details", "extra_content", "refusal")
# vLLM and llama.cpp each ignore the other's name for a parameter.
SERVER = Provider(
    "server",
    None,
    (),
    _names(
        f"{_ALL} top_k",
        repetition_penalty="repetition_penalty repeat_penalty",
        thinking_budget="thinking_token_budget thinking_budget_tokens",
    ),
    _OF_ANY_SERVER,
)
_KNOWN = (
    Provider("openai", "https://api.openai.com/v1", ("OPENAI_API_KEY",), _OF_OPENAI, ("refusal",), "strict"),
    Provider("azure", None, ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"), _OF_OPENAI, ("refusal",), "strict"),
    Provider(
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        _names(f"{_BASIC} top_k thinking_budget parallel_tool_calls"),
    ),
    Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY", "OR_API_KEY"),
        _names(
            f"{_ALL} top_k repetition_penalty",
            reasoning_effort="reasoning.effort",
            thinking_budget="reasoning.max_tokens",
        ),
        ("reasoning", "reasoning_details"),
        "strict",
    ),
    Provider(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        _names(_BASIC, thinking_budget="extra_body.google.thinking_config.thinking_budget"),
        ("extra_content",),
    ),
    Provider(
        "deepseek",
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        _names(f"{_BASIC} {_LOGPROBS}"),
        ("reasoning_content",),
        "none",
    ),
    Provider(
        "groq",
        "https://api.groq.com/openai/v1",
        ("GROQ_API_KEY",),
        _names(f"{_BASIC} parallel_tool_calls seed", max_tokens="max_completion_tokens"),
        ("reasoning",),
        "listed",
    ),
    Provider(
        "mistral",
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        _names(f"{_BASIC} {_PENALTIES} parallel_tool_calls", seed="random_seed"),
        ("thinking_chunks",),
        "strict",
    ),
    Provider(
        "together_ai",
        "https://api.together.xyz/v1",
        ("TOGETHER_API_KEY", "TOGETHERAI_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHER_AI_TOKEN"),
        _names(f"{_BASIC} {_PENALTIES} seed top_k repetition_penalty"),
        ("reasoning", "reasoning_content"),
    ),
    Provider("xai", "https://api.x.ai/v1", ("XAI_API_KEY",), _OF_OPENAI, ("reasoning_content",)),
    Provider("cerebras", "https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",), _OF_OPENAI, ("reasoning",)),
    replace(SERVER, name="hosted_vllm", keys=("HOSTED_VLLM_API_KEY",)),
)
PROVIDERS = MappingProxyType({each.name: each for each in _KNOWN})
_AZURES_HOST = re.compile(r"https://[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com(/|$)")


@dataclass(frozen=True)
class Route:
    """How one model is reached. `provider` is whose rules hold there, and `headers` carry the key."""

    provider: Provider
    address: str
    headers: Mapping[str, str]
    key: str | None

    def headers_for(self, settings: ModelSettings) -> dict[str, str]:
        own = extra_headers(settings)
        return {name: value for name, value in self.headers.items() if name.lower() not in map(str.lower, own)} | own


def is_called_directly(settings: ModelSettings) -> bool:
    """Otherwise litellm calls it."""
    if settings.client == "litellm" or settings.provider not in PROVIDERS or settings.name.startswith("responses/"):
        return False
    if settings.provider == "gemini":  # only its own format has these
        return settings.top_k is None and settings.seed is None
    if settings.provider == "azure":  # litellm knows the ways to sign in without a key
        has_key = settings.api_key_env or any(map(key_in, PROVIDERS["azure"].keys))
        return bool(has_key) and "/deployments/" not in (settings.api_base or "")
    return True


def route_to(settings: ModelSettings) -> Route:
    """Raises BadInputError if its address or its key is missing."""
    provider = PROVIDERS[settings.provider]
    address = _address_of(settings, provider)
    is_its_own = is_at_home(settings) or provider.address is None
    variable = next(filter(key_in, provider.keys), None) if is_its_own and not settings.api_key_env else None
    key = key_in(variable) if variable else key_for(settings)
    if key is None and provider.address and settings.api_base is None:
        raise missing_key(settings, [provider.keys[0]])
    headers = {"Content-Type": "application/json", "User-Agent": "goalgraph"}
    if provider.name == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    if key:
        own = {"anthropic": "x-api-key", "azure": "api-key"}.get(provider.name)
        headers |= {own: key} if own and variable != "ANTHROPIC_AUTH_TOKEN" else {"Authorization": f"Bearer {key}"}
    if is_at_home(settings):
        headers |= _account_headers(provider)
    return Route(speaker_of(settings) if provider.name == "openai" else provider, address, headers, key)


def _address_of(settings: ModelSettings, provider: Provider) -> str:
    """As the provider's own SDK would complete it."""
    address = settings.api_base or next(map(os.environ.get, redirections(settings)), None) or provider.address
    if address is None:
        variable = address_variables(provider.name)[0]
        raise BadInputError(f"{settings.model} needs an address. Give its api_base, or: export {variable}=...")
    address = address.strip().rstrip("/")
    if not address.startswith(("http://", "https://")):
        raise BadInputError(f"{redirections(settings)[0]} must be an address such as http://localhost:8000/v1.")
    if provider.name == "anthropic":
        return re.sub("(/v1(/messages)?)?$", "/v1", address, count=1)
    if provider.name == "azure":
        return re.sub("(/openai)?(/v1)?$", "/openai/v1", address, count=1)
    if provider.name == "gemini":
        return re.sub(r"(?<=googleapis\.com)$|/v1beta$", "/v1beta/openai", address, count=1)
    return address


def speaker_of(settings: ModelSettings) -> Provider:
    """Whose rules hold for `openai/NAME`, which is also how people name a model at any other server."""
    address = _address_of(settings, PROVIDERS["openai"])
    if _AZURES_HOST.match(address):
        return PROVIDERS["azure"]
    for provider in _KNOWN:
        if provider.name != "anthropic" and is_providers_host(provider.name, address):
            return provider
    # A proxy for OpenAI. Its older names are also given to local models, for clients that know no others.
    if re.match(r"gpt-([5-9]|\d\d)|o\d", settings.name) or (not settings.api_base and listing_of(settings.model)):
        return PROVIDERS["openai"]
    return SERVER


def _account_headers(provider: Provider) -> dict[str, str]:
    """Those that its SDK takes from the environment."""
    lines = os.environ.get(f"{provider.name.upper()}_CUSTOM_HEADERS", "").splitlines()
    headers = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    if provider.name == "openai":
        headers["OpenAI-Organization"] = key_in("OPENAI_ORG_ID") or key_in("OPENAI_ORGANIZATION")
        headers["OpenAI-Project"] = key_in("OPENAI_PROJECT_ID")
    return {name: value for name, value in headers.items() if name and value}
