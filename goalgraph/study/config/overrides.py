"""KEY=VALUE words from the command line. A value is literal, and takes the type of what it replaces."""

import json
import re
from collections.abc import Sequence
from typing import Any

from goalgraph.errors import BadInputError

_SPELLINGS = {"persistance": "persistence"}
_KEY = re.compile(r"\w[\w.-]*")
_TRUE, _FALSE = ("on", "true", "yes", "1"), ("off", "false", "no", "0")


def canonical(name: str) -> str:
    return _SPELLINGS.get(name, name)


def parse_overrides(words: Sequence[str]) -> dict[str, str]:
    overrides: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        key = canonical(key.lstrip("+"))  # Hydra's users are used to typing the plus
        if not equals or not _KEY.fullmatch(key):
            raise BadInputError(f"'{word.partition('=')[0]}' is not an override. Write KEY=VALUE, with no spaces.")
        if overrides.setdefault(key, value) != value:
            raise BadInputError(f"'{key}' is given twice, with different values. Keep one.")
    return overrides


def read_value(key: str, text: str, replaced: Any) -> Any:
    if isinstance(replaced, str):
        return text
    if text == "null":
        return None
    if isinstance(replaced, bool):
        if text.lower() not in _TRUE + _FALSE:
            raise BadInputError(f"{key} takes on or off, not '{text}'.")
        return text.lower() in _TRUE
    if isinstance(replaced, int | float):
        return _read_number(key, text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if replaced is None:
            return text
        raise BadInputError(f"{key} takes JSON, such as {json.dumps(replaced)}, not '{text}'.") from None


def _read_number(key: str, text: str) -> float:
    if re.fullmatch(r"[+-]?\d{1,30}", text):
        return int(text)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", text):
        return float(text)
    raise BadInputError(f"{key} takes a number such as 3 or 0.5, not '{text}'.")
