"""A reply's JSON Schema, cut down to what a provider can enforce. The reply is still checked against the whole."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from goalgraph.session import Json

_SHAPE = ("type", "enum", "description", "title", "required", "$ref")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
# Without one of these a schema would have another shape, not only looser limits.
_UNENFORCEABLE = frozenset({"allOf", "not", "if", "patternProperties", "prefixItems", "dependentSchemas"})
_NEVER_TOLD = ("properties", "$defs", "definitions", "anyOf", "oneOf", "items", "additionalProperties", "$schema")
_LOOKS_AROUND = re.compile(r"\(\?<?[=!]|\\[bB1-9]")
_LARGE_RANGE = re.compile(r"(?<!\\)\{(\d+,)?\d{2,},?\}")
_MOST_OPTIONAL, _MOST_UNIONS = 24, 16


class _UnenforceableError(Exception):
    pass


@dataclass(frozen=True)
class _Subset:
    """`limits` are the keywords that it keeps, and `rewrite` gives a pattern as it can take it, if it can."""

    limits: tuple[str, ...] = ()
    rewrite: Callable[[str], str | None] = str
    all_required: bool = False


def for_openai(schema: Json) -> Json | None:
    """What `strict` takes. It has no optional property, so None if the model would have to make one up."""
    subset = _Subset((*_NUMBERS, "minItems", "maxItems"), all_required=True)
    return _within(subset, schema) if schema.get("type") == "object" else None


def for_anthropic(schema: Json) -> Json | None:
    """None if it is recursive, or has more optional properties or unions than Anthropic compiles."""
    cut = _within(_Subset(rewrite=lambda pattern: _LARGE_RANGE.sub("*", pattern)), schema)
    if cut is None or _is_recursive(cut, cut):
        return None
    parts = list(_parts_of(cut))
    optional = sum(len(part.get("properties", ())) - len(part.get("required", ())) for part in parts)
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    return cut if optional <= _MOST_OPTIONAL and unions <= _MOST_UNIONS else None


def for_cohere(schema: Json) -> Json | None:
    """None unless it is an object, and each object in it has a property that is required."""
    cut = _within(_Subset(rewrite=_unanchored), schema) if schema.get("type") == "object" else None
    return cut if cut and all(part.get("required") for part in _parts_of(cut) if "properties" in part) else None


def in_words(schema: Json) -> str:
    """For the prompt of a model that cannot be held to it."""
    return f"Answer with JSON alone, in the form of this JSON Schema: {json.dumps(schema, ensure_ascii=False)}"


def _parts_of(cut: Json) -> Iterator[Json]:
    """Itself, and each schema within it."""
    yield cut
    named = (part for name in ("properties", "$defs", "definitions") for part in cut.get(name, {}).values())
    for part in (*named, *cut.get("anyOf", ()), *filter(None, [cut.get("items")])):
        yield from _parts_of(part)


def _is_recursive(cut: Json, root: Json, within: tuple[str, ...] = ()) -> bool:
    """A reference to anything but a definition counts, as `#` must."""
    defined = {
        f"#/{kind}/{name}": part for kind in ("$defs", "definitions") for name, part in root.get(kind, {}).items()
    }
    references = {part["$ref"] for part in _parts_of(cut) if "$ref" in part}
    return any(
        each in within or each not in defined or _is_recursive(defined[each], root, (*within, each))
        for each in references
    )


def _unanchored(pattern: str) -> str | None:
    inner = re.sub(r"^\^|(?<!\\)\$$", "", pattern)
    return None if re.search(r"(?<!\\)(\$|(?<!\[)\^)", inner) else inner


def _within(subset: _Subset, schema: Json) -> Json | None:
    try:
        return _cut(schema, subset)
    except _UnenforceableError:
        return None


def _cut(node: Any, subset: _Subset) -> Json:
    """A limit that is cut, or a pattern that is rewritten, is told in the description instead."""
    if not isinstance(node, dict) or not _can_be_closed(node, all_required=subset.all_required):
        raise _UnenforceableError
    node = {"enum" if name == "const" else name: [value] if name == "const" else value for name, value in node.items()}
    kept: Json = {}
    for name, value in node.items():
        if name in ("properties", "$defs", "definitions"):
            kept[name] = {key: _cut(part, subset) for key, part in value.items()}
        elif name in ("anyOf", "oneOf"):
            kept["anyOf"] = [_cut(part, subset) for part in value]
        elif name == "items":
            kept[name] = _cut(value, subset)
        elif name in _SHAPE or name in subset.limits or (name == "format" and value in _FORMATS):
            kept[name] = value
        elif name == "pattern" and not _LOOKS_AROUND.search(value) and (pattern := subset.rewrite(value)):
            kept[name] = pattern
    if "$ref" in kept:  # which may have no keyword beside it
        return {name: kept[name] for name in ("$ref", "$defs") if name in kept}
    if told := {
        name: value for name, value in node.items() if name not in _NEVER_TOLD and kept.get(name, ...) != value
    }:
        kept["description"] = f"{kept.get('description', '')} {json.dumps(told, ensure_ascii=False)}".strip()
    required = {"required": list(kept.get("properties", ()))} if subset.all_required else {}
    return kept | required | {"additionalProperties": False} if "properties" in kept else kept


def _can_be_closed(node: Json, *, all_required: bool) -> bool:
    if not _UNENFORCEABLE.isdisjoint(node) or node.keys().isdisjoint(
        ("type", "enum", "const", "anyOf", "oneOf", "$ref")
    ):
        return False
    kinds = node.get("type", ())
    if "array" in kinds and "items" not in node:
        return False
    if "object" not in kinds:
        return True
    names, required = set(node.get("properties", ())), set(node.get("required", ()))
    is_open = node.get("additionalProperties", not names) is not False or "properties" not in node
    optional = (node["properties"][name] for name in names - required)
    return not is_open and required <= names and (not all_required or all(map(_can_be_empty, optional)))


def _can_be_empty(node: Any) -> bool:
    """Null or an empty list says as much as leaving it out."""
    if not isinstance(node, dict):
        return False
    kinds = node.get("type", ())
    may_be_null = "null" in kinds and None in node.get("enum", [None])
    return (
        may_be_null or ("array" in kinds and not node.get("minItems")) or any(map(_can_be_empty, node.get("anyOf", ())))
    )
