"""Reads the schema off the model's classes."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from goalgraph.workflow.document.leaves import Condition


@dataclass(frozen=True, eq=False)
class Shape:
    """A type, taken apart."""

    base: Any  # a model class, str, int, float, bool, Any, Literal, tuple, Mapping or Union
    parts: tuple["Shape", ...] = ()  # a list's item, a record's key and value, or a union's alternatives
    choices: tuple[Any, ...] = ()  # a Literal's values
    condition: Condition | None = None


@dataclass(frozen=True)
class Field:
    name: str
    shape: Shape
    required: bool


@cache
def shape_of(hint: Any) -> Shape:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        plain = shape_of(arguments[0])
        return Shape(plain.base, plain.parts, condition=arguments[1])
    if origin in (Union, UnionType):
        # None stands for an absent key; JSON's null is never allowed.
        parts = tuple(shape_of(each) for each in arguments if each is not NoneType)
        return parts[0] if len(parts) == 1 else Shape(Union, parts)
    if origin in (tuple, Mapping):
        return Shape(origin, tuple(shape_of(each) for each in arguments if each is not ...))
    return Shape(origin or hint, choices=arguments)


@cache
def fields_of(model: Any) -> Mapping[str, Field]:
    """A model's fields by their JSON key, in canonical order; none for any other type."""
    declared: tuple[Any, ...] = fields(model) if is_dataclass(model) else ()
    return {
        _key(each.name): Field(each.name, shape_of(each.type), each.default is each.default_factory is MISSING)
        for each in declared
        if each.init
    }


def kinds_of(union: Shape) -> dict[str, Shape]:
    """The alternatives of a node or a stop, by `kind`; none for any other union."""
    kinds = [(fields_of(part.base).get("kind"), part) for part in union.parts]
    return {kind.shape.choices[0]: part for kind, part in kinds if kind}


def model_of(shape: Shape, value: Mapping[str, Any]) -> Any:
    """The class that a valid JSON object belongs to."""
    if shape.base is not Union:
        return shape.base
    kinds = kinds_of(shape)
    return kinds[value["kind"]].base if kinds else next(part.base for part in shape.parts if fields_of(part.base))


def pointer_to(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _key(name: str) -> str:
    first, *rest = name.rstrip("_").split("_")
    return first + "".join(word.capitalize() for word in rest)
