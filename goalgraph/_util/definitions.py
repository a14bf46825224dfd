"""Finds the statements that made a live function, class or object, in a user's files or a notebook's cells."""

import ast
import dis
import linecache
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from goalgraph._util.hashes import PACKAGE
from goalgraph.errors import BadInputError

Namespace = Mapping[str, Any]
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_LIBRARIES = (PACKAGE, Path(sysconfig.get_path("stdlib")).resolve())
_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages", "goalgraph_analysis"})


def is_users(value: FunctionType | type | ModuleType) -> bool:
    """Whether it comes from a notebook or a file of the user's, not from an installed library."""
    namespace = namespace_of(value)
    place = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), None)
    if place is None:  # a function that `exec` made has no module either
        return namespace.get("__name__") == "__main__" or (
            isinstance(value, FunctionType) and value.__module__ not in sys.modules
        )
    return is_users_file(place)


def is_users_file(place: str) -> bool:
    path = Path(place).resolve()
    if _LIBRARY_FOLDERS.intersection(path.parts) or any(map(path.is_relative_to, _LIBRARIES)):
        return False
    # As `pip install --target` leaves them.
    folders = (each for each in path.parents if str(each) in sys.path and each != Path.cwd())
    return not any(next(each.glob("*.dist-info"), None) for each in folders)


def namespace_of(value: FunctionType | type | ModuleType) -> Namespace:
    if isinstance(value, FunctionType):
        return value.__globals__
    return getattr(value if isinstance(value, ModuleType) else sys.modules.get(value.__module__), "__dict__", {})


class Definitions:
    """Each source is parsed once."""

    def __init__(self) -> None:
        self._trees: dict[str, ast.Module] = {}
        self._compiled: dict[str, list[CodeType]] = {}

    def of_function(self, function: FunctionType) -> Function | None:
        """None if Python kept no source. Raises BadInputError if its file no longer says what it does."""
        code = function.__code__
        if code.co_filename == function.__globals__.get("__file__") and Path(code.co_filename).is_file():
            text, code = Path(code.co_filename).read_bytes().decode(errors="replace"), self._as_in_file(code)
        else:
            text = "".join(linecache.getlines(code.co_filename))
        nodes = [each for each in ast.walk(self._tree(text)) if isinstance(each, Function) and _is_of(each, code)]
        return nodes[-1] if nodes else None

    def of_class(self, kind: type) -> ast.ClassDef | None:
        for tree in reversed(self._sources(namespace_of(kind))):
            if found := [each for name, each in _classes_in(tree) if name == kind.__qualname__]:
                return found[-1]
        return None

    def of_name(self, name: str, namespace: Namespace) -> list[ast.stmt]:
        """What binds or alters it in its file, or in the last cell that bound it."""
        sources = self._sources(namespace)
        for place in reversed(range(len(sources))):
            statements = list(_statements_in(sources[place]))
            if any(name in _bound_by(each) for each in statements):
                later = {
                    ast.unparse(each): each
                    for tree in sources[place + 1 :]
                    for each in _statements_in(tree)
                    if _alters(each, name) and _builds(each, namespace)
                }
                own = [each for each in statements if name in _bound_by(each) or _alters(each, name)]
                return own + [later[text] for text in sorted(later)]
        return []

    def _sources(self, namespace: Namespace) -> list[ast.Module]:
        if (file := namespace.get("__file__")) and Path(file).is_file():
            return [self._tree(Path(file).read_bytes().decode(errors="replace"))]
        return [self._within_magic(self._tree(cell)) for cell in namespace.get("_ih", ())]  # IPython's history

    def _within_magic(self, cell: ast.Module) -> ast.Module:
        """IPython makes a string of what follows `%%time` or `%%capture`."""
        match cell.body:
            case [
                ast.Expr(
                    ast.Call(ast.Attribute(attr="run_cell_magic"), [ast.Constant(magic), _, ast.Constant(str(code))])
                )
            ]:
                return self._tree(code) if magic in ("time", "capture") else cell
        return cell

    def _tree(self, text: str) -> ast.Module:
        if text not in self._trees:
            try:
                with warnings.catch_warnings(action="ignore"):  # Python gave them when it ran the code
                    self._trees[text] = ast.parse(text.removeprefix("\ufeff"))
            except (SyntaxError, ValueError):  # a cell that never ran
                self._trees[text] = ast.Module([], [])
        return self._trees[text]

    def _as_in_file(self, code: CodeType) -> CodeType:
        """The same code as the file has it now, perhaps on other lines."""
        file = code.co_filename
        if any(name.startswith("@py") for each in codes_in(code) for name in each.co_varnames + each.co_names):
            return code  # pytest has rewritten its assertions
        if file not in self._compiled:
            tree = self._tree(Path(file).read_bytes().decode(errors="replace"))
            self._compiled[file] = list(codes_in(compile(tree, file, "exec", dont_inherit=True)))
        named = (each for each in self._compiled[file] if each.co_name == code.co_name)
        same = [each for each in named if instructions(each) == instructions(code)]
        if not same:
            raise BadInputError(
                f"{file} has changed since {code.co_qualname} was imported from it, so the plan would hold code that "
                "does not run. Restart Python, or reload the module and import from it again."
            )
        return min(same, key=lambda each: abs(each.co_firstlineno - code.co_firstlineno))


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from codes_in(each)


def instructions(code: CodeType) -> list[str]:
    """What it does, wherever it stands in its file."""
    lines = []
    for step in (step for each in codes_in(code) for step in dis.get_instructions(each) if step.opname != "NOP"):
        value = sorted(map(repr, step.argval)) if isinstance(step.argval, frozenset) else step.argrepr
        is_a_place = isinstance(step.argval, CodeType) or step.opcode in dis.hasjrel
        lines.append(step.opname if is_a_place else f"{step.opname} {value}".strip())
    return lines


def globals_read(code: CodeType) -> list[str]:
    names: list[str] = []
    for each in codes_in(code):
        steps = list(dis.get_instructions(each))
        own = {step.argval for step in steps if step.opname == "STORE_NAME"}
        names += [
            step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval not in own
        ]
    return list(dict.fromkeys(names))


def _is_of(node: Function, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        first_line = min(each.lineno for each in (node, *node.decorator_list))
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    # Several may share a line.
    body = node.body
    spans = [((line, column), (last, end)) for line, last, column, end in code.co_positions() if line and end]
    start, stop = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    inside = [start <= first and last <= stop for first, last in spans]
    return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and (any(inside) or not inside)


def _classes_in(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.ClassDef]]:
    for each in ast.iter_child_nodes(node):
        if isinstance(each, ast.ClassDef):
            yield prefix + each.name, each
            yield from _classes_in(each, f"{prefix}{each.name}.")
        elif isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _classes_in(each, f"{prefix}{each.name}.<locals>.")
        elif not isinstance(each, ast.expr):
            yield from _classes_in(each, prefix)


def _statements_in(node: ast.AST) -> Iterator[ast.stmt]:
    """Those of the top level, in its loops and conditions too."""
    for each in ast.iter_child_nodes(node):
        if isinstance(each, ast.stmt):
            yield each
        if not isinstance(each, Function | ast.ClassDef | ast.expr):
            yield from _statements_in(each)


def _bound_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return {name}
        case ast.ImportFrom(_, aliases):
            return {each.asname or each.name for each in aliases}
        case ast.Assign() | ast.AnnAssign():
            nodes = ast.walk(statement)
            return {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return set()


def _alters(statement: ast.stmt, name: str) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute() as target)) | ast.Assign([ast.Attribute() | ast.Subscript() as target]):
            root: ast.expr = target
            while isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            return isinstance(root, ast.Name) and root.id == name
    return False


def _builds(statement: ast.stmt, namespace: Namespace) -> bool:
    """Of those that may alter an object. Most calls in other cells only use it."""
    match statement:
        case ast.Assign():
            return True
        case ast.Expr(ast.Call(ast.Attribute(attr=method))) if method.startswith(("add_", "set_", "register")):
            return True
        case ast.Expr(ast.Call(_, arguments, keywords)):
            given = [*arguments, *(each.value for each in keywords)]
            return any(
                isinstance(each, ast.Name) and isinstance(namespace.get(each.id), FunctionType) for each in given
            )
    return False
