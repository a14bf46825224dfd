"""The code and values that a live function uses, as text that is the same in every process.

A notebook or a script holds much besides its subject, and is edited between runs, so it cannot be hashed whole.
"""

import ast
import inspect
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path, PurePath
from types import FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from goalgraph._util.definitions import (
    Definitions,
    Namespace,
    globals_read,
    instructions,
    is_users,
    is_users_file,
    namespace_of,
)
from goalgraph._util.environment import redact
from goalgraph._util.hashes import digest

_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, date, time, timedelta, Decimal, Fraction)
_PLAIN_BASES = ("builtins", "abc", "typing", "pydantic")
_CHANGING_METHODS = re.compile("add|append(left)?|clear|discard|extend|insert|pop.*|remove|setdefault|update")
_API_KEY = re.compile("api_?key|authorization|(access|auth|api)_token", re.IGNORECASE)
_SECRET = re.compile("(key|token|secret|password)$", re.IGNORECASE)
_LONGEST_VALUE = 20_000  # characters; a longer one is kept as its hash


def used_code(function: object, home: Path | None = None) -> dict[str, str]:
    """The text of each definition that it reaches, by name. Those of other files than `home` have a prefix."""
    first = _Walk(home, set())
    first.start(function)
    second = _Walk(home, first.changed)  # only now is it known what the code itself changes
    return second.start(function)


class _Walk:
    """`changed` has the variables and `.attributes` that the code assigns or adds to, such as a cache or a count.

    What they hold depends on what has been played, so the statement that made them stands for them. So it does for a
    library's object.
    """

    def __init__(self, home: Path | None, changed: set[str]) -> None:
        self.changed = set(changed)
        self._home = home
        self._definitions = Definitions()
        self._texts: dict[str, str] = {}
        self._labels: dict[int, str] = {}
        self._followed: set[tuple[int, str]] = set()
        self._objects: dict[int, tuple[object, str, bool]] = {}  # each is held, so that no other gets its id
        self._modules: dict[int, Namespace] = {}
        self._attributes: set[str] = set()
        self._strings: set[str] = set()
        self._looked_up: dict[int, Namespace] = {}
        self._opaque = 0  # counts the values met that have no text of their own

    def start(self, function: object) -> dict[str, str]:
        if (text := self._text(function)) not in self._texts:
            self._add("subject", f"subject = {text}")
        count = None
        while count != (count := len(self._followed)):
            for namespace in list(self._modules.values()):
                self._follow_all(sorted(self._attributes & namespace.keys()), namespace)
            for namespace in [*self._modules.values(), *self._looked_up.values()]:  # as by globals()["search"]
                named = sorted(self._strings & namespace.keys())
                self._follow_all([name for name in named if isinstance(namespace[name], FunctionType)], namespace)
        return {label: redact(text) for label, text in sorted(self._texts.items())}

    def _add(self, label: str, text: str) -> str:
        own, number = label, 1
        while self._texts.setdefault(own, text) != text:
            own = f"{label}_{(number := number + 1)}"
        return own

    def _label(self, name: str, namespace: Namespace) -> str:
        file = Path(namespace["__file__"]).resolve() if namespace.get("__file__") else None
        name = name.replace("<locals>.", "").replace("<lambda>", "lambda_")
        if file in (None, self._home) or namespace.get("__name__") == "__main__":
            return name
        return f"{file.parent.name if file.stem == '__init__' else file.stem}.{name}"

    def _follow_all(self, names: Iterable[str], namespace: Namespace) -> None:
        for name in names:
            if name in ("globals", "eval"):
                self._looked_up[id(namespace)] = namespace
            if name in namespace and not name.startswith("__") and (id(namespace), name) not in self._followed:
                self._followed.add((id(namespace), name))
                self._follow(name, namespace)

    def _follow(self, name: str, namespace: Namespace) -> None:
        label, opaque = self._label(name, namespace), self._opaque
        text = self._named(name, namespace[name], label in self.changed)
        statements = self._definitions.of_name(name, namespace) if self._opaque > opaque else []
        self._opaque = opaque
        for statement in statements:
            self._read(statement, namespace)
            self._follow_all(_names_in(statement), namespace)
        if statements:
            # With other things beside a library's object, such as settings, the value still says something.
            value = [] if text.startswith("<") else [f"{name} = {text}"]
            self._add(label, "\n".join([*map(_source, statements), *value]))
        elif text != label and not inspect.ismodule(namespace[name]):
            self._add(label, f"{label} = {text}")

    def _named(self, name: str, value: Any, is_changed: bool = False) -> str:
        if is_changed and not isinstance(value, FunctionType | type | ModuleType) and not _is_own_object(value):
            self._opaque += 1
            return "<changed by the subject>"
        if isinstance(value, str) and (hidden := _hidden(name, value)):
            return repr(hidden)
        return self._text(value)

    def _text(self, value: Any) -> str:
        if isinstance(value, str):
            self._strings.add(value)
        if type(value) in _SCALARS or isinstance(value, date):
            return text if len(text := repr(value)) <= _LONGEST_VALUE else _as_hash(text)
        if id(value) in self._labels:
            return self._labels[id(value)]
        if id(value) not in self._objects:
            self._objects[id(value)], opaque = (value, "...", False), self._opaque
            text = self._code(value) or self._collection(value) or self._object(value)
            if len(text) > _LONGEST_VALUE:
                text = _as_hash(text)
            self._objects[id(value)] = value, text, self._opaque > opaque
        _, text, is_opaque = self._objects[id(value)]
        self._opaque += is_opaque
        return text

    def _code(self, value: Any) -> str | None:
        if isinstance(value, ModuleType):
            if is_users(value):
                self._modules[id(value)] = vars(value)
            return value.__name__
        if isinstance(value, FunctionType | type) and is_users(value):
            return self._function(value) if isinstance(value, FunctionType) else self._class(value)
        if isinstance(value, partial):
            return f"partial({self._text([value.func, *value.args])[1:-1]}, **{self._text(value.keywords)})"
        if isinstance(value, MethodType):
            return f"{self._text(value.__self__)}.{value.__name__}"
        if callable(value) and (wrapped := inspect.getattr_static(value, "__wrapped__", None)) and callable(wrapped):
            return self._text(wrapped)
        if isinstance(value, type) or inspect.isroutine(value):
            self._opaque += "<locals>" in getattr(value, "__qualname__", "")  # a library made it for the user
            return _library_name(value)
        return None

    def _collection(self, value: Any) -> str | None:
        if isinstance(value, dict | MappingProxyType):
            pairs = (f"{self._text(key)}: {self._named(str(key), each)}" for key, each in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, set | frozenset):
            return f"set([{', '.join(sorted(map(self._text, value)))}])"
        if isinstance(value, list | tuple | deque):
            if _is_own_object(value):
                self._text(type(value))
            parts = ", ".join(map(self._text, value))
            return f"({parts}{',' * (len(value) == 1)})" if isinstance(value, tuple) else f"[{parts}]"
        return None

    def _object(self, value: Any) -> str:
        kind, library = self._text(type(value)), type(value).__module__.partition(".")[0]
        if isinstance(value, Enum):
            return f"{kind}.{value.name}"
        if isinstance(value, PurePath):
            return f"Path({value.as_posix()!r})"
        if isinstance(value, re.Pattern):
            return f"re.compile({value.pattern!r}, {value.flags})"
        if library == "pandas" and hasattr(value, "to_csv"):
            return f"{kind}({value.to_csv(lineterminator=chr(10))!r})"
        if library == "numpy" and hasattr(value, "tolist"):
            return f"{kind}({self._text(value.tolist())})"
        if _is_own_object(value) or isinstance(value, SimpleNamespace):
            fields = (f"{name}={self._named(name, each, f'.{name}' in self.changed)}" for name, each in _fields(value))
            return f"{kind}({', '.join(fields)})"
        self._opaque += 1
        return f"<{kind}>"

    def _function(self, function: FunctionType, owner: str | None = None) -> str:
        """A method's text is its class's, the `owner`."""
        namespace, code, node = function.__globals__, function.__code__, self._definitions.of_function(function)
        label = self._label(code.co_qualname, namespace)
        if owner is None:
            label = self._add(label, _source(node) if node else "\n  ".join(["<bytecode>", *instructions(code)]))
        self._labels[id(function)] = label
        self._attributes.update(code.co_names if node is None else ())
        if node:
            self._read(node, namespace, function)
        self._follow_all([*globals_read(code), *_names_in_signature(node)], namespace)
        opaque = self._opaque
        for name, value in _bound_values(function):
            is_changed = self._label(name, namespace) in self.changed
            if (text := self._named(name, value, is_changed)) != label:
                self._add(f"{label}.{name}", f"{label}.{name} = {text}")
        if code.co_qualname == code.co_name:  # otherwise the call that made it says what those objects are
            self._opaque = opaque
        return label

    def _class(self, kind: type) -> str:
        namespace, node, opaque = namespace_of(kind), self._definitions.of_class(kind), self._opaque
        source = _source(node) if node else f"class {kind.__name__}: ..."
        self._labels[id(kind)] = label = self._add(self._label(kind.__qualname__, namespace), source)
        self._text(kind.__bases__)
        if node:
            self._read(node, namespace)
            self._follow_all(_names_in(node), namespace)
        for name, member in list(vars(kind).items()):
            function = _function_in(member)
            if function and is_users(function) and id(function) not in self._labels:
                is_written = not function.__code__.co_filename.startswith("<") or not name.startswith("__")
                if is_written or not node:  # a dataclass's own methods follow from its fields
                    is_in_class = node and function.__qualname__.startswith(f"{kind.__qualname__}.")
                    self._function(function, label if is_in_class else None)
            elif type(member) in _SCALARS and not name.startswith("_") and f".{name}" not in self.changed:
                line = f"{name} = {self._named(name, member)}"
                if line not in source:
                    self._add(f"{label}.{name}", f"{label}.{line}")
        self._opaque = opaque
        return label

    def _read(self, node: ast.AST, namespace: Namespace, function: FunctionType | None = None) -> None:
        """Note what the code imports, names and changes."""
        for each in ast.walk(node):
            match each:
                case ast.Attribute(attr=name):
                    self._attributes.add(name)
                case ast.Constant(str(text)):
                    self._strings.add(text)
                case ast.Import() | ast.ImportFrom():
                    self._import(each, namespace)
        if function and function.__name__ not in ("__init__", "__post_init__"):
            code = function.__code__
            outer = {*code.co_freevars, *globals_read(code)}
            for name in _changed_in(node):
                if name.startswith(".") or name in outer:
                    self.changed.add(name if name.startswith(".") else self._label(name, namespace))

    def _import(self, node: ast.Import | ast.ImportFrom, namespace: Namespace) -> None:
        """The user's own modules are imported now, not in the first session. Libraries are left alone."""
        names = [each.name for each in node.names]
        with suppress(ImportError, ValueError):  # the subject's own import will say so
            if isinstance(node, ast.ImportFrom):
                self._attributes.update(names)
                module = resolve_name("." * node.level + (node.module or ""), namespace.get("__package__"))
                names = [module, *(f"{module}.{name}" for name in names)]
            for name in names:
                spec = find_spec(name.partition(".")[0])
                places = spec and (spec.submodule_search_locations or [str(spec.origin)] * spec.has_location)
                if places and is_users_file(next(iter(places))):
                    with suppress(ImportError):
                        self._text(import_module(name))


def _is_own_object(value: object) -> bool:
    """Not if it extends a library's class, such as a tool's, whose own state comes and goes."""
    kind = type(value)
    return is_users(kind) and all(
        is_users(base) or base.__module__.partition(".")[0] in _PLAIN_BASES for base in kind.__mro__
    )


def _library_name(value: Any) -> str:
    """Without the modules in between, which a library moves from release to release."""
    library = str(getattr(value, "__module__", None) or "builtins").partition(".")[0]
    return f"{library}.{getattr(value, '__name__', '')}".removeprefix("builtins.")


def _fields(value: object) -> Iterator[tuple[str, Any]]:
    slots = {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ()) if name[:2] != "__"}
    for name, each in (slots | getattr(value, "__dict__", {})).items():
        if not isinstance(getattr(type(value), name, None), cached_property):
            yield name, each


def _function_in(member: object) -> FunctionType | None:
    if isinstance(member, property | cached_property):
        member = member.fget if isinstance(member, property) else member.func
    elif isinstance(member, staticmethod | classmethod):
        member = member.__func__
    member = inspect.unwrap(member) if isinstance(member, FunctionType) else member
    return member if isinstance(member, FunctionType) else None


def _bound_values(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Its defaults, and what it has from the function that made it."""
    code, defaults = function.__code__, function.__defaults__ or ()
    yield from zip(reversed(code.co_varnames[: code.co_argcount]), reversed(defaults), strict=False)
    yield from (function.__kwdefaults__ or {}).items()
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            value = cell.cell_contents
        except ValueError:  # not yet assigned
            continue
        if name != "__class__":
            yield name, value


def _names_in(statement: ast.stmt) -> list[str]:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with suppress(SyntaxError):  # a class that names a variable of the function around it
        return globals_read(compile(ast.Module([statement], []), "", "exec", flags, dont_inherit=True))
    return []


def _names_in_signature(node: ast.AST | None) -> list[str]:
    """Decorators and annotations, from which libraries make a tool's schema."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    annotations = [each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    parts = filter(None, [*node.decorator_list, *annotations, node.returns])
    return [each.id for part in parts for each in ast.walk(part) if isinstance(each, ast.Name)]


def _changed_in(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        match each:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield from _variable(each)
            case ast.Subscript(target, ctx=ast.Store() | ast.Del()):
                yield from _variable(target)
            case ast.Call(ast.Attribute(target, method)) if _CHANGING_METHODS.fullmatch(method):
                yield from _variable(target)


def _variable(node: ast.expr) -> Iterator[str]:
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name | ast.Attribute):
        yield node.id if isinstance(node, ast.Name) else f".{node.attr}"


def _hidden(name: str, value: str) -> str | None:
    """An API key is no part of a plan. What only may be a secret still binds, by its hash."""
    if _API_KEY.search(name):
        return "[redacted]"
    if _SECRET.search(name) and redact(value) == value:
        return _as_hash(value)
    return None


def _as_hash(text: str) -> str:
    return f"[with the SHA-256 {digest(redact(text))}]"


def _source(node: ast.AST) -> str:
    node = deepcopy(node)
    for each in ast.walk(node):
        for name, value in _assignments(each):
            if isinstance(value, ast.Constant) and isinstance(value.value, str) and _API_KEY.search(name):
                value.value = "[redacted]"
    return ast.unparse(node)


def _assignments(node: ast.AST) -> list[tuple[str, ast.expr | None]]:
    match node:
        case ast.keyword(str(name), value):
            return [(name, value)]
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            return [(ast.unparse(target), value)]
        case ast.Dict(keys, values):
            return [(ast.unparse(key), each) for key, each in zip(keys, values, strict=True) if key]
        case ast.arguments(args=names, defaults=defaults):
            return [(name.arg, each) for name, each in zip(reversed(names), reversed(defaults), strict=False)]
    return []
