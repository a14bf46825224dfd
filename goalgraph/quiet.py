"""Switches off our libraries' telemetry and start-up fetches. They read these when imported."""

import os

_SWITCHES = (
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True"),
    ("LITELLM_LOCAL_BLOG_POSTS", "True"),
    ("LITELLM_LOCAL_POLICY_TEMPLATES", "True"),
    ("LITELLM_LOCAL_AUTOROUTER_PRESETS", "True"),
    ("LITELLM_MODE", "PRODUCTION"),  # otherwise litellm loads any .env file that it finds
    ("MLFLOW_DISABLE_TELEMETRY", "true"),
    ("MLFLOW_MODEL_CATALOG_URI", ""),
    ("HF_HUB_DISABLE_TELEMETRY", "1"),
)


def stop_calls_home() -> None:
    os.environ.update(_SWITCHES)
