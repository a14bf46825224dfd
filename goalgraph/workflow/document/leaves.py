"""The strings and numbers of a document that must meet a condition."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

# What JavaScript trims, and matches as \s. Python's own set differs at both ends.
SPACE = "\t\n\v\f\r \xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u2028\u2029\u202f\u205f\u3000\ufeff"
ID = "[a-z][a-z0-9-]*"
SLOT_KEY = f"[^{{}}{SPACE}]+"


@dataclass(frozen=True)
class Condition:
    expected: str
    holds: Callable[[Any], object]


def is_blank(text: str | None) -> bool:
    return not (text or "").strip(SPACE)


def _matching(pattern: str, expected: str) -> Condition:
    return Condition(expected, re.compile(pattern).fullmatch)


def _at_least(least: int) -> Condition:
    return Condition(f"at least {least}", lambda number: number >= least)


Id = Annotated[str, _matching(ID, "an id: a lower-case letter, then lower-case letters, digits and hyphens")]
Scope = Annotated[str, _matching(f"graph|(loop|node|edge):{ID}", '"graph", "loop:ID", "node:ID" or "edge:ID"')]
Origin = Annotated[str, _matching(f"{ID}@[1-9][0-9]*", 'a template\'s id and version, such as "review-loop@1"')]
SlotKey = Annotated[str, _matching(SLOT_KEY, "a slot's key, with no braces or spaces")]
Token = Annotated[
    str, _matching(r"[A-Za-z0-9][A-Za-z0-9._:/\[\]-]*", "a letter or digit, then letters, digits and . _ - : / [ ]")
]
Line = Annotated[str, _matching(r"[^\x00-\x1f\x7f\x85\u2028\u2029]+", "one line of text")]
Filled = Annotated[str, Condition("some text", len)]
Outputs = Annotated[tuple[str, ...], Condition("at least one output", len)]
Count = Annotated[int, _at_least(0)]
Positive = Annotated[int, _at_least(1)]
Limit = Annotated[float, _at_least(0)]
Measure = Literal["dispatches", "minutes", "usd", "turns", "tokens"]
