"""What the environment must not give away: its keys, and our libraries' telemetry."""

import os
import re

SWITCHES = (
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True"),
    ("LITELLM_LOCAL_BLOG_POSTS", "True"),
    ("LITELLM_LOCAL_POLICY_TEMPLATES", "True"),
    ("LITELLM_LOCAL_AUTOROUTER_PRESETS", "True"),
    ("LITELLM_MODE", "PRODUCTION"),  # otherwise litellm loads any .env file that it finds
    ("MLFLOW_DISABLE_TELEMETRY", "true"),
    ("MLFLOW_MODEL_CATALOG_URI", ""),
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),  # otherwise OpenAI's Agents SDK posts every prompt to OpenAI
    ("HF_HUB_DISABLE_TELEMETRY", "1"),
)
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
# Shorter values ("1", "true", "none") are not keys, and hiding them would garble messages.
SHORTEST_KEY = 8


def stop_calls_home() -> None:
    os.environ.update(SWITCHES)


def redact(text: str, *keys: str | None) -> str:
    """`text` without the given keys, or the value of any environment variable that is named like one."""
    named = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name.upper()))
    # Line by line, since an error may show a line break escaped.
    lines = (line for value in (*named, *keys) for line in (value or "").splitlines())
    secrets = {line for line in lines if len(line) >= SHORTEST_KEY}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text
