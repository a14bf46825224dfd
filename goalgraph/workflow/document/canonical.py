"""The canonical form: grooph's order of keys, printed as JavaScript prints JSON."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.schema import known_parts

_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")


def canonical_text(document: Document, *, layout: bool = True) -> str:
    data = {key: value for key, value in document.json.items() if layout or key != "layout"}
    return _text(data, document, "\n") + "\n"


def canonical_json(document: Document) -> dict[str, Any]:
    """A copy of the document's JSON in canonical order, which the caller may change."""
    data: dict[str, Any] = json.loads(canonical_text(document))
    return data


def number_text(number: float) -> str:
    """Both languages find the same shortest digits, and differ in when they use an exponent."""
    if number == 0:
        return "0"
    if not math.isfinite(number):
        return "null"
    shortest = Decimal(repr(float(number)))
    text = format(shortest, "f" if 1e-6 <= abs(number) < 1e21 else "e")
    return text.removesuffix(".0")


def utf16(text: str) -> bytes:
    """JavaScript measures and sorts strings by these units, two bytes each."""
    return text.encode("utf-16-be", "surrogatepass")


def _text(value: Any, part: Any, margin: str) -> str:
    """`part` is what the JSON `value` was read as, which knows the order of its keys."""
    inner = margin + "  "
    if isinstance(value, list):
        items = zip(value, part if isinstance(part, tuple) else value, strict=True)
        return _block("[", [_text(*each, inner) for each in items], "]", margin)
    if isinstance(value, dict):
        known = known_parts(part) or {}
        parts = part if isinstance(part, Mapping) else known
        keys = [key for key in known if key in value] + sorted(value.keys() - known.keys(), key=utf16)
        lines = [f"{_string(key)}: {_text(value[key], parts.get(key), inner)}" for key in _indices_first(keys)]
        return _block("{", lines, "}", margin)
    if isinstance(value, str):
        return _string(value)
    return json.dumps(value) if value is None or isinstance(value, bool) else number_text(value)


def _block(opening: str, lines: list[str], closing: str, margin: str) -> str:
    inner = margin + "  "
    return f"{opening}{inner}{f',{inner}'.join(lines)}{margin}{closing}" if lines else opening + closing


def _indices_first(keys: Iterable[str]) -> list[str]:
    """A JavaScript object lists the keys that could index an array first, by number."""
    last = 2**32 - 1
    return sorted(keys, key=lambda key: min(int(key), last) if _ARRAY_INDEX.fullmatch(key) else last)


def _string(text: str) -> str:
    # The round trip joins halves that make a pair; a half that is left alone is then written as an escape.
    joined = utf16(json.dumps(text, ensure_ascii=False)).decode("utf-16-be", "surrogatepass")
    return joined.encode("utf-8", "backslashreplace").decode()
