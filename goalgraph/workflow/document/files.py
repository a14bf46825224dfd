"""Reads a document, refusing what is too large or out of shape, and saves one."""

import json
import os
from pathlib import Path
from typing import Any, NoReturn

from pydantic import ValidationError

from goalgraph._util.files import write_whole
from goalgraph.errors import BadInputError
from goalgraph.workflow.document.issues import DocumentError, printable, schema_issue
from goalgraph.workflow.document.model import Document, document_adapter
from goalgraph.workflow.document.schema import issues_of

MAX_BYTES = 5_000_000
MAX_DEPTH = 64
CAPS = {"nodes": 500, "edges": 2_000, "loops": 200, "groups": 200}
MAX_LISTED = 2_000  # in all, of each of loops' members, groups' members and stops


def read_document(path: Path) -> Document:
    return parse_document(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    """A file's bytes, or just enough of them to show that there are too many."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"Cannot read {printable(str(path))}: {error.strerror}.") from error


def parse_document(content: bytes | str, name: str = "The document") -> Document:
    """Raises a DocumentError that lists the E_SCHEMA issues. The other rules are left to `validate`."""
    if len(content) > MAX_BYTES:
        _refuse(name, "", f"more than {MAX_BYTES:,} bytes; split the workflow, or move long texts into files")
    try:
        text = content.removeprefix("\ufeff") if isinstance(content, str) else content
        data = json.loads(text, parse_int=_integer, parse_constant=_no_constant)
    except UnicodeDecodeError as error:
        _refuse(name, "", f"byte {error.start} is not Unicode text; save the file as UTF-8")
    except ValueError as error:
        _refuse(name, "", f"not valid JSON: {error}")
    except RecursionError:
        _refuse(name, "", f"nested more than {MAX_DEPTH} deep")
    return from_json(data, name)


def from_json(data: Any, name: str = "The document") -> Document:
    """The document that some JSON describes. It keeps `data`, which must not change afterwards."""
    if isinstance(data, dict):
        _check_caps(data, name)
    _check_depth(data, name)
    try:
        document = document_adapter().validate_python(data)
    except ValidationError as error:
        raise DocumentError(issues_of(error, data), name) from None
    object.__setattr__(document, "json", data)
    return document


def _check_caps(data: dict[str, Any], name: str) -> None:
    for key, cap in CAPS.items():
        if (count := len(_list(data, key))) > cap:
            _refuse(name, f"/{key}", f"{count:,} {key}, where a document may have {cap:,}")
    for key, inner in (("loops", "members"), ("groups", "members"), ("loops", "stops")):
        if (count := sum(len(_list(each, inner)) for each in _list(data, key))) > MAX_LISTED:
            _refuse(name, f"/{key}", f"{count:,} {inner} in all, where a document may have {MAX_LISTED:,}")


def _check_depth(data: Any, name: str) -> None:
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        containers = [each.values() if isinstance(each, dict) else each for each in level if type(each) in (dict, list)]
        if not containers:
            return
        level = [item for container in containers for item in container]
    _refuse(name, "", f"nested more than {MAX_DEPTH} deep")


def _list(holder: Any, key: str) -> list[Any]:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, list) else []


def _integer(digits: str) -> int | float:
    """JavaScript has only doubles, so a long integer loses its last digits there."""
    return int(digits) if len(digits) < 16 else float(digits)


def _no_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")


def _refuse(name: str, pointer: str, message: str) -> NoReturn:
    raise DocumentError([schema_issue(pointer, message)], name) from None


def save(path: Path, content: bytes) -> bool:
    """Whether the file had to change. A link stays a link, and the file keeps its permissions."""
    target = Path(os.path.realpath(path))
    if target.exists():
        if not target.is_file():
            raise BadInputError(f"{path} is not an ordinary file. Name a file to write.")
        if target.stat().st_size == len(content) and target.read_bytes() == content:
            return False
        if not os.access(target, os.W_OK):
            raise BadInputError(f"{path} is read-only, and is left as it is.")
    try:
        write_whole(target, content, durable=True)
    except OSError as error:
        raise BadInputError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
    return True
