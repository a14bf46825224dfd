"""All that a stated rule can do to a value. Nothing here loops without bound or makes a text longer."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

MAX_NUMBER = 10**15
MAX_EXPONENT = 6

Operation = Callable[..., Any]


def number(value: Any) -> Any:
    if not isinstance(value, int | float) or not abs(value) <= MAX_NUMBER:
        raise ValueError("not a number within bounds")
    return value


def item(value: Any) -> Any:
    """What a list or set may hold. Sets of sets would sort differently from one process to the next."""
    return value if isinstance(value, str) else number(value)


def index(sequence: Any, position: Any) -> Any:
    """Past either end lies "", so that a rule about the fifth letter can still judge a short word."""
    return sequence[position] if -len(sequence) <= position < len(sequence) else ""


def _arithmetic(operation: Operation) -> Operation:
    return lambda *operands: number(operation(*map(number, operands)))


def _power(base: Any, exponent: Any) -> Any:
    if not 0 <= exponent <= MAX_EXPONENT:
        raise ValueError("exponent out of bounds")
    return base**exponent


def _within(part: Any, whole: Any) -> bool:
    """Unlike Python's `in`, it finds a missing letter nowhere."""
    return bool(part != "" and part in whole)


OPERATORS: Mapping[type[ast.AST], Operation] = {
    ast.Add: _arithmetic(operator.add),
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(operator.truediv),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _arithmetic(operator.mod),
    ast.Pow: _arithmetic(_power),
    ast.USub: _arithmetic(operator.neg),
    ast.UAdd: _arithmetic(operator.pos),
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: _within,
    ast.NotIn: lambda part, whole: not _within(part, whole),
}
FUNCTIONS: Mapping[str, Operation] = {
    "abs": _arithmetic(abs),
    "len": len,
    "max": max,
    "min": min,
    "set": frozenset,
    "sorted": lambda items: tuple(sorted(items)),
    "sum": lambda items: number(sum(items)),
}
METHODS: Mapping[str, Operation] = {
    "count": lambda whole, part: (str.count if isinstance(whole, str) else tuple.count)(whole, part),
    "endswith": str.endswith,
    "startswith": str.startswith,
}
