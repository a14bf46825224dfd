"""Plain JSON values, and settings as nested or dotted dicts."""

import json
import math
from collections.abc import Mapping
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from goalgraph.session import Config, Json

_LONGEST_SETTING = 1000


def plain(value: Any, infinite: bool = False) -> Any:
    """A copy of `value` as it reads back from a journal. Raises TypeError for what JSON cannot hold.

    NaN becomes None. So does infinity, unless `infinite` keeps it, as it does for what a subject measures.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is dict:  # every message of every call comes this way
        return {_key(key): each if type(each) is str else plain(each, infinite) for key, each in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) or (infinite and math.isinf(value)) else None
    if isinstance(value, Config):
        return plain(vars(value), infinite)
    if isinstance(value, Mapping):
        return {_key(key): plain(each, infinite) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(each, infinite) for each in value]
    if isinstance(value, str | int):  # an enum, say
        return json.loads(json.dumps(value))
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(value, "tolist"):  # numpy and torch
        return plain(value.tolist(), infinite)
    raise TypeError(f"a {type(value).__name__} cannot be recorded; use text, numbers, booleans, None, lists and dicts")


def _key(key: object) -> str:
    return key if type(key) is str else str(plain(key))


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Json:
    """{"actor": {"model": m}} becomes {"actor.model": m}."""
    flat: Json = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def nest(dotted: str, value: Any) -> Json:
    """The reverse of `flatten`, for one setting."""
    name, dot, rest = dotted.partition(".")
    return {name: nest(rest, value) if dot else value}


def overlay(*layers: Mapping[str, Any]) -> Json:
    """Later layers win; dicts within them are merged."""
    merged: Json = {}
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
