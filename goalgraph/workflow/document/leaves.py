"""The strings, numbers and unions of a document, as pydantic checks them for grooph."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError

# What JavaScript trims, and matches as \s. Python's own set differs at both ends.
SPACE = "\t\n\v\f\r \xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u2028\u2029\u202f\u205f\u3000\ufeff"
ID = "[a-z][a-z0-9-]*"
TOKEN = r"[A-Za-z0-9][A-Za-z0-9._:/\[\]-]*"
SLOT_KEY = f"[^{{}}{SPACE}]+"


def is_blank(text: str | None) -> bool:
    return not (text or "").strip(SPACE)


def unexpected(expected: str) -> PydanticCustomError:
    return PydanticCustomError("unexpected", "{expected}", {"expected": expected})


def _meeting(expected: str, holds: Callable[[Any], object]) -> AfterValidator:
    def check(value: Any) -> Any:
        if not holds(value):
            raise unexpected(expected)
        return value

    return AfterValidator(check)


def _matching(pattern: str, expected: str) -> AfterValidator:
    """By Python's `re`, since pydantic's own cannot read half of a surrogate pair."""
    return _meeting(expected, re.compile(pattern).fullmatch)


def one_fault(expected: str) -> WrapValidator:
    """For a union, where pydantic would give a fault for each alternative."""

    def check(value: Any, inner: Callable[[Any], Any]) -> Any:
        try:
            return inner(value)
        except ValidationError:
            raise unexpected(expected) from None

    return WrapValidator(check)


def _as_written(value: Any, inner: Callable[[Any], Any]) -> Any:
    """So that a limit of 3 is not told to a model as 3.0."""
    inner(value)
    return value


def _whole(value: Any) -> Any:
    """JavaScript cannot tell 2.0 from 2."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Id = Annotated[str, _matching(ID, "an id: a lower-case letter, then lower-case letters, digits and hyphens")]
Scope = Annotated[str, _matching(f"graph|(loop|node|edge):{ID}", '"graph", "loop:ID", "node:ID" or "edge:ID"')]
Origin = Annotated[str, _matching(f"{ID}@[1-9][0-9]*", 'a template\'s id and version, such as "review-loop@1"')]
SlotKey = Annotated[str, _matching(SLOT_KEY, "a slot's key, with no braces or spaces")]
Token = Annotated[str, _matching(TOKEN, "a letter or digit, then letters, digits and . _ - : / [ ]")]
Line = Annotated[str, _matching(r"[^\x00-\x1f\x7f\x85\u2028\u2029]+", "one line of text")]
Filled = Annotated[str, _meeting("some text", len)]
Outputs = Annotated[tuple[str, ...], _meeting("at least one output", len)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False), WrapValidator(_as_written)]
Limit = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0), WrapValidator(_as_written)]
Count = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_whole)]
Positive = Annotated[int, Field(strict=True, ge=1), BeforeValidator(_whole)]
Zero = Annotated[int, Field(strict=True), BeforeValidator(_whole), _meeting("0", lambda number: number == 0)]
Measure = Literal["dispatches", "minutes", "usd", "turns", "tokens"]
