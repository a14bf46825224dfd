"""What litellm's list says of a model: its prices, its limits and what it takes. litellm itself is not imported."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import MappingProxyType
from typing import Any

Listing = Mapping[str, Any]


@cache
def listing_of(model: str) -> Listing:
    """Of PROVIDER/NAME. It is empty for a model that the list lacks."""
    provider, _, name = model.partition("/")
    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    listings = json.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    listed = listings.get(model) or listings.get(name) or {}
    return MappingProxyType(listed if str(listed.get("litellm_provider")).startswith(provider) else {})
