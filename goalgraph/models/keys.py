"""API keys come from the environment, and never reach a file or a message."""

import os
import re

from goalgraph.errors import BadInputError
from goalgraph.models.settings import ModelSettings

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
# Shorter values ("1", "true", "none") are not keys, and hiding them would garble messages.
_SHORTEST_KEY = 8


def key_for(settings: ModelSettings) -> str | None:
    """The key that we pass ourselves. None leaves a named provider's usual variable to litellm."""
    if settings.api_key_env:
        key = os.environ.get(settings.api_key_env, "").strip()
        if not key:
            raise missing_key(settings, [settings.api_key_env])
        return key
    if settings.api_base and settings.provider == "openai":
        return os.environ.get("OPENAI_API_KEY", "").strip() or None
    return None


def missing_key(settings: ModelSettings, variables: list[str]) -> BadInputError:
    return BadInputError(
        f"{settings.model} needs {' and '.join(variables)} in the environment. Set it with: export {variables[0]}=..."
    )


def redact(text: str, *keys: str | None) -> str:
    """`text` without the given keys, or the value of any environment variable that is named like one."""
    named = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name.upper()))
    secrets = {value for value in (*named, *keys) if value and len(value) >= _SHORTEST_KEY}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text
