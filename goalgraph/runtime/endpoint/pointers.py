"""A provider's request or answer in a journal entry: what the entry holds already is pointed to, not repeated.

`{"$at": PATH}` stands for the value at that path in the entry. With `"as": "base64"` that is a data URL, of which the
data is meant, and with `"as": "json"` a text to be parsed. A dict that has a `$at` of its own is kept under `is`.
"""

import json
from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

from goalgraph.session import Json

_AT = "$at"
_SHORTEST = 24


class Pointers:
    """`entry` has its images inline, so that they are found. `opens` may spare a look inside a list or a dict."""

    def __init__(self, entry: Json, opens: Callable[[Any], bool] = lambda value: True) -> None:
        self._texts: dict[str, Json] = {}
        self._objects: dict[int, Json] = {}
        self._entry = entry  # whose ids must stay its own
        self._index(entry, [], opens)

    def shorten(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._texts.get(value, value)
        if id(value) in self._objects:
            return self._objects[id(value)]
        if isinstance(value, list):
            return list(map(self.shorten, value))
        if not isinstance(value, dict):
            return value
        if _AT in value:
            return {_AT: None, "is": value}
        short = {name: self.shorten(each) for name, each in value.items()}
        if value.get("type") == "tool_use" and (pointer := self._texts.get(json.dumps(value.get("input")))):
            short["input"] = pointer | {"as": "json"}
        return short

    def _index(self, value: Any, path: list[str | int], opens: Callable[[Any], bool]) -> None:
        if isinstance(value, str):
            if len(value) >= _SHORTEST:
                self._texts.setdefault(value, {_AT: path})
                if value.startswith("data:"):
                    self._texts.setdefault(value.partition(",")[2], {_AT: path, "as": "base64"})
        elif value and isinstance(value, dict | list):
            self._objects.setdefault(id(value), {_AT: path})
            if opens(value):
                for name, each in value.items() if isinstance(value, dict) else enumerate(value):
                    self._index(each, [*path, name], opens)


def in_full(value: Any, entry: Json) -> Any:
    """With each pointer followed. Where the entry names a stored file, so does this."""
    if isinstance(value, list):
        return [in_full(each, entry) for each in value]
    if not isinstance(value, dict):
        return value
    if _AT not in value:
        return {name: in_full(each, entry) for name, each in value.items()}
    if value[_AT] is None:
        return value["is"]
    found: Any = reduce(getitem, value[_AT], entry)
    if value.get("as") == "base64" and isinstance(found, str):
        return found.partition(",")[2]
    return json.loads(found) if value.get("as") == "json" else found
