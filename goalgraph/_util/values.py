"""Settings as nested or dotted dicts, and values as text."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

_LONGEST_SETTING = 1000


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"actor": {"model": m}} becomes {"actor.model": m}."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def nest(dotted: str, value: Any) -> dict[str, Any]:
    """The reverse of `flatten`, for one setting."""
    name, dot, rest = dotted.partition(".")
    return {name: nest(rest, value) if dot else value}


def overlay(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win; dicts within them are merged."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            both_dicts = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
            merged[name] = overlay(merged[name], value) if both_dicts else value
    return merged


def show(value: Any) -> str:
    """A value as one would type it in an override."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def in_brief(setting: Any) -> Any:
    """Stands in for a long text, such as a whole document, where a setting is repeated in every row or line."""
    if isinstance(setting, str) and len(setting) > _LONGEST_SETTING:
        return f"{len(setting):,} characters, sha256:{sha256(setting.encode(errors='replace')).hexdigest()[:12]}"
    return setting
