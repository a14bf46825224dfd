"""API keys come from the environment, and go only to their provider's own address."""

import os
import re
from pathlib import Path
from types import MappingProxyType
from urllib.parse import urlsplit

from goalgraph.errors import BadInputError
from goalgraph.models.settings import Connection, ModelSettings

_AWS = r"([\w-]+\.)?(bedrock[\w-]*|runtime\.sagemaker)\.[\w-]+\.((vpce\.)?amazonaws\.com|api\.aws)"
# By the first word of the provider's name, so that cohere_chat is cohere.
_HOSTS = MappingProxyType(
    {
        "anthropic": r"api\.anthropic\.com",
        "bedrock": _AWS,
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
    }
)
_LOG_IN = 'python -c "from litellm.llms.chatgpt.authenticator import Authenticator; Authenticator().get_access_token()"'


def address_of(model: Connection) -> str | None:
    """litellm takes a name that looks like an address for one."""
    return model.api_base or (model.name if re.match("https?://", model.name) else None)


def is_at_home(model: Connection) -> bool:
    """Whether it is called at its provider's own host, over https."""
    return (address := address_of(model)) is None or is_providers_host(model.model, address)


def is_providers_host(model: str, address: str) -> bool:
    parts, hosts = urlsplit(address), _HOSTS.get(re.split("[_/]", model)[0])
    return bool(hosts and parts.scheme == "https" and re.fullmatch(hosts, parts.hostname or ""))


def origin(address: str | None) -> tuple[str, str]:
    parts = urlsplit(address or "")
    return parts.scheme, parts.netloc.lower()


def redirections(model: Connection) -> list[str]:
    """The variables that are set to send this provider's calls elsewhere."""
    prefix = model.provider.removesuffix("_chat").upper()
    names = [] if model.api_base else [f"{prefix}_BASE_URL", f"{prefix}_API_BASE"]
    return [name for name in names if os.environ.get(name)]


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
    """The key that we pass ourselves. A provider's usual one goes only to that provider's host."""
    if settings.api_key_env:
        key = _key_in(settings.api_key_env)
        if not key:
            raise missing_key(settings, [settings.api_key_env])
        return key
    if not is_at_home(settings):
        return None
    key = _key_in(f"{settings.provider.removesuffix('_chat').upper()}_API_KEY")
    return key if key and settings.api_base and settings.provider == "openai" else None


def _key_in(variable: str) -> str:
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


def refuse_parameter(settings: ModelSettings, name: str) -> BadInputError:
    value = getattr(settings, name)
    return BadInputError(
        f"{settings.model} does not take {name}={value}. Set its {name} to null to leave it to the provider."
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
