"""Where litellm would drop a parameter without a word, or pass it on under a name that the provider ignores."""

import os
from pathlib import Path
from types import MappingProxyType

from goalgraph.errors import BadInputError
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json

# Each provider's own name for the parameters that OpenAI's format lacks.
_AS_VLLM = MappingProxyType({"top_k": "top_k", "repetition_penalty": "repetition_penalty"})
_AS_OLLAMA = MappingProxyType({"top_k": "top_k", "repetition_penalty": "repeat_penalty"})
_OWN_NAMES = MappingProxyType(
    {
        "anthropic": {"top_k": "top_k"},
        "cohere": {"top_k": "k"},
        "cohere_chat": {"top_k": "k"},
        "gemini": {"top_k": "top_k"},
        "hosted_vllm": _AS_VLLM,
        "ollama": _AS_OLLAMA,
        "ollama_chat": _AS_OLLAMA,
        "openrouter": _AS_VLLM,
    }
)
_LOG_IN = 'python -c "from litellm.llms.chatgpt.authenticator import Authenticator; Authenticator().get_access_token()"'


def refuse_parameter(settings: ModelSettings, name: str) -> BadInputError:
    value = getattr(settings, name)
    return BadInputError(
        f"{settings.model} does not take {name}={value}. Set its {name} to null to leave it to the provider."
    )


def extra_parameters(settings: ModelSettings) -> Json:
    """`top_k` and `repetition_penalty` as litellm must be given them. Raises BadInputError where they would be lost."""
    if settings.provider == "openai" and settings.api_base:
        extras = settings.extra_parameters()
        return {"extra_body": extras} if extras else {}
    given = settings.model_dump(include=set(_AS_VLLM), exclude_none=True)
    names = _OWN_NAMES.get(settings.provider, {})
    for name in sorted(given.keys() - names.keys()):
        raise refuse_parameter(settings, name)
    return {names[name]: value for name, value in given.items()}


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
