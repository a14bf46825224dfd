"""The canonical form: grooph's order of keys, printed as JavaScript prints JSON."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.schema import Shape, fields_of, model_of, shape_of

_ANY = shape_of(Any)
_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")


def canonical_text(document: Document, *, layout: bool = True) -> str:
    data = {key: value for key, value in document.json.items() if layout or key != "layout"}
    return _text(data, shape_of(Document), "\n") + "\n"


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


def _text(value: Any, shape: Shape, margin: str) -> str:
    inner = margin + "  "
    if isinstance(value, list):
        item = shape.parts[0] if shape.parts else _ANY
        return _block("[", [_text(each, item, inner) for each in value], "]", margin)
    if isinstance(value, dict):
        fields = fields_of(model_of(shape, value))
        other = shape.parts[1] if shape.base is Mapping else _ANY
        keys = [key for key in fields if key in value] + sorted(value.keys() - fields.keys(), key=utf16)
        lines = [
            f"{_string(key)}: {_text(value[key], fields[key].shape if key in fields else other, inner)}"
            for key in _indices_first(keys)
        ]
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
