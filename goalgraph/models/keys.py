"""API keys come from the environment, and go only to their provider's own address."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from types import MappingProxyType
from urllib.parse import urlsplit

from goalgraph._util.environment import SHORTEST_KEY, redact
from goalgraph.errors import BadInputError
from goalgraph.models.parameters import refuse_parameter
from goalgraph.models.settings import VARIABLE, Connection, ModelSettings

_AWS = r"([\w-]+\.)?(bedrock[\w-]*|runtime\.sagemaker)\.[\w-]+\.((vpce\.)?amazonaws\.com|api\.aws)"
# By the first word of the provider's name, so that cohere_chat is cohere.
_HOSTS = MappingProxyType(
    {
        "anthropic": r"api\.anthropic\.com",
        "bedrock": _AWS,
        "cerebras": r"api\.cerebras\.ai",
        "cohere": r"api\.cohere\.(com|ai)",
        "deepseek": r"api\.deepseek\.com",
        "gemini": r"generativelanguage\.googleapis\.com",
        "groq": r"api\.groq\.com",
        "huggingface": r"(router|api-inference)\.huggingface\.co|[\w.-]+\.endpoints\.huggingface\.cloud",
        "minimax": r"api\.(minimax\.io|minimaxi\.com)",
        "mistral": r"api\.mistral\.ai",
        "ollama": r"ollama\.com",
        "openai": r"(\w+\.)?api\.openai\.com",
        "openrouter": r"(\w+\.)?openrouter\.ai",
        "replicate": r"api\.replicate\.com",
        "sagemaker": _AWS,
        "together": r"api\.together\.(xyz|ai)",
        "vertex": r"([\w-]+-)?aiplatform\.googleapis\.com",
        "xai": r"([\w-]+\.)?api\.x\.ai",
    }
)
# Those that the provider's own SDK reads, where they have another form than the usual two.
_ADDRESS_VARIABLES = MappingProxyType(
    {"azure": ("AZURE_OPENAI_ENDPOINT",), "gemini": ("GOOGLE_GEMINI_BASE_URL",), "together_ai": ("TOGETHER_BASE_URL",)}
)
_OTHER_KEYS = "CO_API_KEY|HF_TOKEN|AWS_SECRET_ACCESS_KEY|AWS_BEARER_TOKEN_BEDROCK"
LONGEST_REASON = 500
_LOG_IN = 'python -c "from litellm.llms.chatgpt.authenticator import Authenticator; Authenticator().get_access_token()"'


def address_of(model: Connection) -> str | None:
    """litellm takes a name that looks like an address for one."""
    return model.api_base or (model.name if re.match("https?://", model.name) else None)


def is_at_home(model: Connection) -> bool:
    """Whether it is called at its provider's own host, over https."""
    return (address := address_of(model)) is None or is_providers_host(model.model, address)


def is_at_openrouter(model: Connection) -> bool:
    """Under its own name, or as `openai/NAME`."""
    if model.provider == "openrouter":
        return is_at_home(model)
    return model.provider == "openai" and is_providers_host("openrouter", model.api_base or "")


def is_providers_host(model: str, address: str) -> bool:
    parts, hosts = urlsplit(address), _HOSTS.get(re.split("[_/]", model)[0])
    return bool(hosts and parts.scheme == "https" and re.fullmatch(hosts, parts.hostname or ""))


def origin(address: str | None) -> tuple[str, str]:
    parts = urlsplit(address or "")
    return parts.scheme, parts.netloc.lower()


def address_variables(provider: str) -> list[str]:
    prefix = provider.removesuffix("_chat").upper()
    return [*_ADDRESS_VARIABLES.get(provider, ()), f"{prefix}_BASE_URL", f"{prefix}_API_BASE"]


def redirections(model: Connection) -> list[str]:
    """The variables that are set to send this provider's calls elsewhere."""
    return [] if model.api_base else [name for name in address_variables(model.provider) if os.environ.get(name)]


def own_server(model: Connection) -> str | None:
    """Where it is called, unless that is its provider's host. It is fit to be stored."""
    for name in redirections(model)[:1]:
        parts = urlsplit(os.environ[name])  # which may hold a password or a query
        model = model.model_copy(update={"api_base": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"})
    return None if is_at_home(model) else address_of(model)


def may_follow(old: str, new: str | None) -> bool:
    """Whether text that was sent to `old` reaches no new machine but this one by going to `new`."""
    return new is not None and urlsplit(new).hostname in (urlsplit(old).hostname, "localhost", "127.0.0.1", "::1")


def key_for(settings: ModelSettings) -> str | None:
    """The key that `api_key_env` names."""
    return _required(settings, settings.api_key_env) if settings.api_key_env else None


def extra_headers(settings: ModelSettings) -> dict[str, str]:
    """With each $NAME filled in from the environment."""
    given = settings.extra_headers or {}
    return {name: VARIABLE.sub(lambda found: _required(settings, found[1]), value) for name, value in given.items()}


def secrets_of(settings: ModelSettings) -> list[str]:
    """What its calls carry from variables that may have any name."""
    names = VARIABLE.findall(" ".join((settings.extra_headers or {}).values()))
    return [os.environ.get(name, "").strip() for name in filter(None, [settings.api_key_env, *names])]


def provider_keys(models: Iterable[ModelSettings]) -> set[str]:
    """Those in the environment: of these models, and of the well-known providers."""
    models = list(models)
    providers = {*_HOSTS, "azure", "google", *(re.split("[_/]", model.provider)[0] for model in models)}
    named = re.compile(rf"({'|'.join(map(re.escape, providers))})\w*_(API_KEY|TOKEN)|{_OTHER_KEYS}", re.IGNORECASE)
    keys = [value.strip() for name, value in os.environ.items() if named.fullmatch(name)]
    keys += [secret for model in models for secret in secrets_of(model)]
    return {key for key in keys if len(key) >= SHORTEST_KEY}


def fit_to_show(failure: object, settings: ModelSettings) -> str:
    """On one line, and without what the call carried."""
    passwords = [urlsplit(os.environ[name]).password for name in redirections(settings)]
    return " ".join(redact(f"{settings.model}: {failure}", *secrets_of(settings), *passwords).split())[:LONGEST_REASON]


def _required(settings: ModelSettings, variable: str) -> str:
    if key := key_in(variable):
        return key
    raise missing_key(settings, [variable])


def key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInputError(f"{variable} holds a line break or a character that no key has. Set it to the key alone.")
    return key


def missing_key(settings: ModelSettings, variables: list[str]) -> BadInputError:
    return BadInputError(
        f"{settings.model} needs {' and '.join(variables)} in the environment. Set it with: export {variables[0]}=..."
    )


def how_to_send_a_key(role: str, *, is_fallback: bool) -> str:
    where = f'"api_key_env": "MY_KEY" in its block of {role}.fallbacks' if is_fallback else f"{role}.api_key_env=MY_KEY"
    return (
        "No key was sent, since a provider's key goes only to that provider. "
        f"To send one, name its variable: export MY_KEY=..., and give {where}."
    )


def check_subscription(settings: ModelSettings) -> str:
    """Refuse what ChatGPT's subscription would drop, and return what a study must know of it."""
    for name in ("temperature", "top_p", "seed"):
        if getattr(settings, name) is not None:
            raise refuse_parameter(settings, name)
    if settings.api_base:
        raise BadInputError(f"litellm takes the address of {settings.model} from CHATGPT_API_BASE, not from api_base.")
    # Without this file, litellm would start a login of its own in the middle of a run.
    folder = Path(os.environ.get("CHATGPT_TOKEN_DIR", "~/.config/litellm/chatgpt")).expanduser()
    if not settings.api_key_env and not (folder / os.environ.get("CHATGPT_AUTH_FILE", "auth.json")).is_file():
        raise BadInputError(f"{settings.model} needs a ChatGPT login. Log in once with: {_LOG_IN}")
    return f"{settings.model} takes no temperature or seed, and litellm puts Codex's system prompt before yours."
