"""Reading a stated rule: a small subset of Python's expressions, interpreted node by node and never executed."""

import ast
import re
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from goalgraph.agent.tasks.claims.operations import FUNCTIONS, METHODS, OPERATORS, Operation, index, item

MAX_DEPTH = 25

Facts = Mapping[str, Any]
# None where a rule says neither yes nor no, as when it divides by zero.
Rule = Callable[[Facts], bool | None]
_Term = Callable[[Facts], Any]
MAX_LENGTH = 400
MAX_BRACKETS = 10

_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")
_STRING = re.compile(r""""[^"]*"|'[^']*'""")
# Python's parser prints warnings about "1if", also inside an f-string; and it has slow paths for what no rule needs.
_REFUSED = re.compile(r"""[^a-z0-9_ ()\[\]{}<>=!+\-*/%,."]|[0-9]\.?[a-z]|\b(?:f|fr|rf)\"""")


def read_rule(text: str, names: Container[str]) -> Rule | None:
    """The rule that `text` states about the facts called `names`; None if it is not in the language."""
    tree = parse(text)
    if tree is None:
        return None
    try:
        term = _Reader(names).term(tree)
    except (KeyError, ValueError):
        return None

    def rule(facts: Facts) -> bool | None:
        try:
            value = term(facts)
        except (ArithmeticError, TypeError, ValueError):
            return None
        # A bare number or quoted prose is no rule, although Python would call it true.
        return value if isinstance(value, bool) else None

    return rule


@dataclass(frozen=True)
class _Reader:
    """Turns nodes into functions of the facts, so that a tree is walked once however many cases it judges."""

    names: Container[str]
    depth: int = 0

    def term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(value=value):
                return _constant(item(value))
            case ast.Name(id="true" | "false" as name):
                return _constant(name == "true")
            case ast.Name(id=name) | ast.Call(func=ast.Name(id=name), args=[], keywords=[]) if name in self.names:
                return lambda facts: facts[name]
            case ast.BoolOp(op=op, values=values):
                return _logic(all if isinstance(op, ast.And) else any, self._terms(values))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                return _chain([OPERATORS[type(op)] for op in ops], self._terms([left, *rest]))
            case ast.IfExp():
                test, then, otherwise = self._terms([node.test, node.body, node.orelse])
                return lambda facts: then(facts) if test(facts) else otherwise(facts)
        operation, operands = _application(node)
        terms = self._terms(operands)
        return lambda facts: operation(*[term(facts) for term in terms])

    def _terms(self, nodes: Sequence[ast.expr]) -> list[_Term]:
        if self.depth >= MAX_DEPTH:
            raise ValueError("nested too deeply")
        return list(map(_Reader(self.names, self.depth + 1).term, nodes))


def _application(node: ast.expr) -> tuple[Operation, Sequence[ast.expr]]:
    """The operation and operands of a node that needs all its operands."""
    match node:
        case ast.BinOp():
            return OPERATORS[type(node.op)], [node.left, node.right]
        case ast.UnaryOp():
            return OPERATORS[type(node.op)], [node.operand]
        case ast.Subscript():
            return index, [node.value, node.slice]
        case ast.List() | ast.Tuple():
            return lambda *items: tuple(map(item, items)), node.elts
        case ast.Set():
            return lambda *items: frozenset(map(item, items)), node.elts
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return FUNCTIONS[name], arguments
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=arguments, keywords=[]):
            return METHODS[name], [owner, *arguments]
    raise ValueError("not in the language")


def _constant(value: object) -> _Term:
    return lambda facts: value


def _logic(combine: Operation, terms: Sequence[_Term]) -> _Term:
    return lambda facts: combine(term(facts) for term in terms)


def _chain(comparisons: Sequence[Operation], terms: Sequence[_Term]) -> _Term:
    links = list(zip(comparisons, terms[1:], strict=True))

    def holds(facts: Facts) -> bool:
        left = terms[0](facts)
        for compare, term in links:
            right = term(facts)
            if not compare(left, right):
                return False
            left = right
        return True

    return holds


def parse(text: str) -> ast.expr | None:
    """The tree of one expression, in lower case; or None. Nothing is run."""
    if len(text) > MAX_LENGTH or "\\" in text:
        return None
    source = " ".join(text.translate(_STRAIGHT_QUOTES).lower().split()).strip("` ")
    code = _STRING.sub('""', source)
    if _REFUSED.search(code) or _bracket_depth(code) > MAX_BRACKETS:
        return None
    try:
        return _tree(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _bracket_depth(code: str) -> int:
    return max(accumulate((each in "([{") - (each in ")]}") for each in code), default=0)


def _tree(source: str) -> ast.expr:
    # Some releases of Python 3.11 and 3.12 fail spuriously when two threads parse at once (CPython gh-106905).
    for _ in range(3):
        with suppress(SystemError):
            return ast.parse(source, mode="eval").body
    return ast.parse(source, mode="eval").body
