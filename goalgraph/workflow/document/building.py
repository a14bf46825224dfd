"""Turns JSON into typed models, noting each fault in its shape."""

import json
import sys
from collections.abc import Mapping
from typing import Any, Literal, Union

from goalgraph.workflow.document.issues import Issue, schema_issue
from goalgraph.workflow.document.schema import Shape, fields_of, kinds_of, pointer_to

_NAMES = {str: "a string", int: "a whole number", float: "a number", bool: "true or false", tuple: "a list"}


class Builder:
    """`build` returns the typed value, which means nothing once there are `faults`."""

    def __init__(self) -> None:
        self.faults: list[Issue] = []

    def build(self, shape: Shape, value: Any, pointer: str = "", holder: str | None = None) -> Any:
        if pointer and isinstance(value, dict) and isinstance(value.get("id"), str):
            holder = value["id"]
        if not _has_type(shape, value):
            return self._fault(pointer, _expected(shape), value, holder)
        if shape.condition and not shape.condition.holds(value):
            return self._fault(pointer, shape.condition.expected, value, holder)
        if shape.base is Union:
            return self._alternative(shape, value, pointer, holder)
        if shape.base is tuple:
            return tuple(self.build(shape.parts[0], item, f"{pointer}/{n}", holder) for n, item in enumerate(value))
        if shape.base is Mapping:
            keys, items = shape.parts
            return {
                self.build(keys, key, at := pointer_to(pointer, key), holder): self.build(items, item, at, holder)
                for key, item in value.items()
            }
        if fields_of(shape.base):
            return self._model(shape.base, value, pointer, holder)
        return int(value) if shape.base is int else value

    def _model(self, model: Any, value: dict[str, Any], pointer: str, holder: str | None) -> Any:
        fields = fields_of(model)
        for key, field in fields.items():
            if field.required and key not in value:
                self.faults.append(schema_issue(f"{pointer}/{key}", f"missing; add {_expected(field.shape)}", holder))
        built = {
            field.name: self.build(field.shape, value[key], f"{pointer}/{key}", holder)
            for key, field in fields.items()
            if key in value
        }
        return None if self.faults else model(**built)

    def _alternative(self, union: Shape, value: Any, pointer: str, holder: str | None) -> Any:
        if kinds := kinds_of(union):
            kind = value.get("kind")
            if isinstance(kind, str) and kind in kinds:
                return self.build(kinds[kind], value, pointer, holder)
            expected = _expected(Shape(Literal, choices=tuple(kinds)))
            message = f"expected {expected}, found {_shown(kind)}" if "kind" in value else f"missing; add {expected}"
            return self.faults.append(schema_issue(f"{pointer}/kind", message, holder))
        for part in union.parts:
            attempt = Builder()
            built = attempt.build(part, value, pointer)
            if not attempt.faults:
                return built
        return self._fault(pointer, _expected(union), value, holder)

    def _fault(self, pointer: str, expected: str, value: Any, holder: str | None) -> None:
        self.faults.append(schema_issue(pointer, f"expected {expected}, found {_shown(value)}", holder))


def _has_type(shape: Shape, value: Any) -> bool:
    if shape.base is Any:
        return True
    if shape.base is Union:
        return any(_has_type(part, value) for part in shape.parts)
    if shape.base is Literal:
        return not isinstance(value, bool) and value in shape.choices
    if shape.base in (int, float):
        finite = type(value) in (int, float) and abs(value) <= sys.float_info.max
        return finite and (shape.base is float or value == int(value))
    return isinstance(value, {str: str, bool: bool, tuple: list}.get(shape.base, dict))


def _expected(shape: Shape) -> str:
    if shape.base is Literal:
        return ("one of " if len(shape.choices) > 1 else "") + ", ".join(map(json.dumps, shape.choices))
    if shape.base is Union:
        return "an object with a kind" if kinds_of(shape) else " or ".join(map(_expected, shape.parts))
    required = [json.dumps(key) for key, field in fields_of(shape.base).items() if field.required]
    return _NAMES.get(shape.base) or "an object" + (f" with {', '.join(required)}" if required else "")


def _shown(value: Any) -> str:
    if value and isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:60]}…"
