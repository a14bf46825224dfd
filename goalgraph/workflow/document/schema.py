"""What every object of a document has in common, and pydantic's faults in grooph's terms."""

import json
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from types import MappingProxyType
from typing import Any, get_args

from pydantic import ConfigDict, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_core import ErrorDetails

from goalgraph.workflow.document.issues import Issue, schema_issue
from goalgraph.workflow.document.leaves import unexpected

_BY_KIND = ("nodes", "stops")
_EXPECTED = MappingProxyType(
    {
        "string_type": "a string",
        "int_type": "a whole number",
        "float_type": "a number",
        "finite_number": "a number",
        "bool_type": "true or false",
        "string_unicode": "whole characters",
        "tuple_type": "a list",
        "greater_than_equal": "at least {ge:g}",
        "union_tag_invalid": "one of {expected_tags}",
    }
)
Place = tuple[str | int, ...]


def key_of(name: str) -> str:
    first, *rest = name.rstrip("_").split("_")
    return first + "".join(word.capitalize() for word in rest)


class Part:
    """The base of a document's dataclasses, which pydantic checks when they are read, and not when code makes them."""

    __pydantic_config__ = ConfigDict(alias_generator=key_of)

    @model_validator(mode="before")
    @classmethod
    def _without_odd_keys(cls, data: Any) -> Any:
        """No field has such a key, and pydantic cannot read one that holds half of a surrogate pair."""
        return {key: value for key, value in data.items() if key.isascii()} if isinstance(data, dict) else data

    @field_validator("*")
    @classmethod
    def _refuse_null(cls, value: Any, field: ValidationInfo) -> Any:
        """None stands for an absent key. Only a patch may be JSON's null."""
        if value is None and field.field_name != "patch":
            raise unexpected("a value, or no such key")
        return value


@cache
def _names_by_key(model: Any) -> dict[str, str]:
    return {key_of(each.name): each.name for each in fields(model) if each.init}


def known_parts(part: Any) -> Mapping[str, Any] | None:
    """Of one of a document's objects, its fields by their JSON key, in canonical order. None for anything else."""
    if not isinstance(part, Part):
        return None
    model: type = type(part)
    return {key: getattr(part, name) for key, name in _names_by_key(model).items()}


def choices_in(literal: Any) -> str:
    return "one of " + ", ".join(map(json.dumps, get_args(literal)))


def pointer_to(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"


def issues_of(error: ValidationError, data: Any) -> list[Issue]:
    """In grooph's order: an object's missing keys come before the faults of its fields."""
    seen: dict[Place, int] = {}
    ranked = []
    for fault in error.errors(include_url=False):
        place = _place_of(fault)
        ranks = [seen.setdefault(place[: depth + 1], len(seen)) for depth in range(len(place))]
        ranked.append(([*ranks[:-1], -1] if fault["type"] == "missing" else ranks, _issue(fault, place, data)))
    return [issue for _, issue in sorted(ranked, key=lambda each: each[0])]


def _place_of(fault: ErrorDetails) -> Place:
    """Without the kind that pydantic puts after a node's or a stop's index, or its mark for a record's key."""
    steps = fault["loc"][:-1] if fault["loc"][-1:] == ("[key]",) and len(fault["loc"]) > 2 else fault["loc"]
    kinds = {at + 1 for at, step in enumerate(steps) if isinstance(step, int) and steps[at - 1] in _BY_KIND}
    place = tuple(step for at, step in enumerate(steps) if at not in kinds)
    return (*place, "kind") if fault["type"].startswith("union_tag") else place


def _issue(fault: ErrorDetails, place: Place, data: Any) -> Issue:
    pointer, holder = "", None
    for step in place:
        pointer, data = pointer_to(pointer, step), _inside(data, step)
        if isinstance(data, dict) and isinstance(data.get("id"), str):
            holder = data["id"]
    if fault["type"] in ("missing", "union_tag_not_found"):
        return schema_issue(pointer, "missing; add this key", holder)
    context = fault.get("ctx", {})
    expected = context.get("expected") or _EXPECTED.get(fault["type"], "an object").format(**context)
    if fault["type"] in ("literal_error", "union_tag_invalid"):
        expected = expected.replace("'", '"')  # as they are written in JSON
    found = data if fault["type"] == "union_tag_invalid" else fault["input"]
    return schema_issue(pointer, f"expected {expected}, found {_shown(found)}", holder)


def _inside(data: Any, step: str | int) -> Any:
    if isinstance(data, list) and isinstance(step, int):
        return data[step]
    return data.get(step) if isinstance(data, dict) else None


def _shown(value: Any) -> str:
    if value and isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:60]}…"
