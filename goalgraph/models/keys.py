"""API keys come from the environment, and never reach a file or a message."""

import os
import re

from goalgraph.errors import BadInputError
from goalgraph.models.hosts import is_at_home
from goalgraph.models.settings import ModelSettings

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
# Shorter values ("1", "true", "none") are not keys, and hiding them would garble messages.
_SHORTEST_KEY = 8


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


def redact(text: str, *keys: str | None) -> str:
    """`text` without the given keys, or the value of any environment variable that is named like one."""
    named = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name.upper()))
    # Line by line, since an error may show a line break escaped.
    lines = (line for value in (*named, *keys) for line in (value or "").splitlines())
    secrets = {line for line in lines if len(line) >= _SHORTEST_KEY}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text
