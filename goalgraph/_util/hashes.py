"""Hashes and seeds that are the same in every process: of values, of files, and of code whatever its layout."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that depends on every part. It has 52 bits, so JSON readers keep it exact."""
    return int(digest(parts)[:13], 16)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_sha256(path: Path) -> str:
    """A hash that git's line ends do not change, nor the layout of code."""
    if path.suffix == ".py":
        with suppress(SyntaxError, ValueError):
            return digest(_meaning(ast.parse(path.read_bytes()), whole=True))
    return lines_sha256(path)


def definition_sha256(text: str) -> str:
    """Of some statements, whatever their layout; or of the text as it is, if that is not Python."""
    with suppress(SyntaxError, ValueError, RecursionError):
        return digest([_meaning(each, whole=True) for each in ast.parse(text).body])
    return digest(text)


def lines_sha256(path: Path) -> str:
    sha256 = hashlib.sha256()
    with path.open("rb") as file:
        while lines := file.readlines(2**20):
            sha256.update(b"".join(lines).replace(b"\r\n", b"\n"))
    return sha256.hexdigest()


def package_sha256(pattern: str) -> str:
    """One hash of all of this package's files that match, such as `*.py`."""
    root = PACKAGE
    return digest({path.relative_to(root).as_posix(): file_sha256(path) for path in root.rglob(f"[!.]{pattern}")})


def code_hashes(paths: Iterable[Path], *, whole: bool = False) -> dict[str, str]:
    """The hash of each file, and of each module beside it that it imports, however indirectly.

    Unless `whole`, it leaves out the arguments of `Study`, which the plan holds by themselves.
    """
    return {name: digest(_meaning(tree, whole)) for name, tree in _syntax_trees(paths).items()}


def _syntax_trees(paths: Iterable[Path]) -> dict[str, ast.Module]:
    """Those files and their neighbouring imports, by their names in the plan."""
    trees, waiting = {}, [(path, path.parent) for path in paths]
    while waiting:
        path, root = waiting.pop()
        name = path.relative_to(root).as_posix()
        if name not in trees:
            trees[name] = ast.parse(path.read_bytes())
            waiting += [(each, root) for each in _local_imports(trees[name], path, root)]
    return dict(sorted(trees.items()))


def _imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [".".join(filter(None, [node.module, alias.name])) for alias in node.names]
    return []


def _local_imports(tree: ast.AST, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        level = getattr(node, "level", 0)
        start = path.parents[level - 1] if level else root
        for parts in (name.split(".") for name in _imported_names(node) if name.partition(".")[0] != "goalgraph"):
            stems = [start.joinpath(*parts[: count + 1]) for count in range(len(parts))]
            files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
            yield from (file for file in files if file.is_file() and file.is_relative_to(root))


def _meaning(node: Any, whole: bool) -> Any:
    """The syntax tree as plain values, without what a formatter or another Python version would change."""
    match node:
        case ast.Module(body):
            # The docstring is the pre-registration, which the plan holds by itself.
            code = body[ast.get_docstring(node) is not None :]
            names = (
                f"{name} {alias.asname}"
                for each in code
                for name, alias in zip(_imported_names(each), getattr(each, "names", ()), strict=False)
            )
            imports = sorted(name for name in names if not name.startswith("goalgraph."))
            return [imports, [_meaning(each, whole) for each in code if not _imported_names(each)]]
        case ast.Call(ast.Name("Study") | ast.Attribute(attr="Study"), _, keywords) if not whole:
            # So it does the study's other arguments, some of which, such as the store, do not bind.
            return [_meaning(each.value, whole) for each in keywords if each.arg == "subject"]
        case ast.Expr(ast.Constant(str(docstring))):
            return docstring.split()
        case ast.Constant(value):
            return ascii(value)
        case ast.AST():
            return [
                type(node).__name__,
                {name: _meaning(value, whole) for name, value in ast.iter_fields(node) if value},
            ]
        case list():
            return [_meaning(each, whole) for each in node]
    return node
