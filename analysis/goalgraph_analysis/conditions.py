"""A tripwire's condition: a small part of Python's expressions, interpreted here and never by eval."""

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

_LONGEST = 300
_ARITHMETIC: Mapping[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_COMPARISONS: Mapping[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ALLOWED = (
    *(ast.Name, ast.Load, ast.Constant, ast.BoolOp, ast.And, ast.Or),
    *(ast.UnaryOp, ast.Not, ast.USub, ast.BinOp, ast.Compare, *_ARITHMETIC, *_COMPARISONS),
)


@lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.expr:
    """Once, when the plan is made: Python 3.11's parser can fail in several threads at once."""
    return ast.parse(text, mode="eval").body


class Condition:
    """Columns, numbers and quoted text, joined by + - * /, comparisons, `and`, `or` and `not`."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or len(text) > _LONGEST:
            raise ValueError(f"A tripwire's condition is text of at most {_LONGEST} characters.")
        advice = "Use columns, numbers, quoted text, + - * /, == != < <= > >=, and, or, not."
        try:
            self._tree = _parsed(text.strip())
        except (SyntaxError, ValueError, MemoryError):
            raise ValueError(f"Cannot read the condition '{text}'. {advice}") from None
        nodes = list(ast.walk(self._tree))
        for node in nodes:
            odd_constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | float | str)
            if odd_constant or not isinstance(node, _ALLOWED):
                raise ValueError(f"The condition '{text}' uses something that conditions lack. {advice}")
        self.names = frozenset(node.id for node in nodes if isinstance(node, ast.Name))
        if not self.names:
            raise ValueError(f"The condition '{text}' names no column, so it checks nothing.")

    def holds(self, row: Mapping[str, Any]) -> bool | None:
        """None when it cannot be told: a value is missing, or of the wrong kind."""
        return _truth(_value(self._tree, row))

    def holds_in_session(self, session: Mapping[str, Any], turns: Iterable[Mapping[str, Any]]) -> bool | None:
        """One that names a turn column holds if it does in any turn, and cannot be told only if it can in none."""
        if self.names <= session.keys():
            return self.holds(session)
        own = {name: session[name] for name in self.names.intersection(session)}
        known = [truth for turn in turns if (truth := self.holds({**turn, **own})) is not None]
        return any(known) if known else None


def _truth(value: Any) -> bool | None:
    return None if value is None else bool(value)


def _value(node: ast.expr, row: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return row.get(name)
        case ast.UnaryOp(ast.Not(), operand):
            truth = _truth(_value(operand, row))
            return None if truth is None else not truth
        case ast.UnaryOp(ast.USub(), operand):
            return _calculate(operator.sub, 0, _value(operand, row))
        case ast.BinOp(left, sign, right):
            return _calculate(_ARITHMETIC[type(sign)], _value(left, row), _value(right, row))
        case ast.BoolOp(word, operands):
            return _combine([_truth(_value(each, row)) for each in operands], isinstance(word, ast.Or))
        case ast.Compare(left, signs, others):
            values = [_value(each, row) for each in (left, *others)]
            return _combine(list(map(_compare, signs, values, values[1:])), decisive=False)
    raise AssertionError(f"{node} should have been refused")


def _combine(truths: list[bool | None], decisive: bool) -> bool | None:
    """One decisive value settles it: true for `or`, false for `and`."""
    if decisive in truths:
        return decisive
    return None if None in truths else not decisive


def _calculate(function: Callable[[float, float], float], left: Any, right: Any) -> float | None:
    if not (isinstance(left, int | float) and isinstance(right, int | float)):
        return None
    try:
        return function(left, right)
    except ArithmeticError:
        return None


def _compare(sign: ast.cmpop, left: Any, right: Any) -> bool | None:
    numbers = isinstance(left, int | float) and isinstance(right, int | float)
    texts = isinstance(left, str) and isinstance(right, str)
    return _COMPARISONS[type(sign)](left, right) if numbers or texts else None
