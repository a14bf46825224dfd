"""The files that a subject reads, as Python's audit hook sees them. They bind a plan as its listed inputs do."""

import os
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import goalgraph_analysis
from goalgraph._util.files import own_or_shipped
from goalgraph._util.hashes import PACKAGE, content_sha256

Listener = Callable[[str, bool], object]  # takes a path, and whether it is being written to
LISTENER: ContextVar[Listener | None] = ContextVar("file listener", default=None)
_LIBRARIES = (PACKAGE, Path(goalgraph_analysis.__file__).parent, Path(sysconfig.get_path("stdlib")))
_IN_WORKING_FOLDER = "./"


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """To this thread's opening of files. None is for our own work within a session."""
    _add_hook()
    token = LISTENER.set(listener)
    try:
        yield
    finally:
        LISTENER.reset(token)


@cache
def _add_hook() -> None:
    """Once, since a hook cannot be removed."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename", "os.remove") or (listener := LISTENER.get()) is None:
        return
    writes = event != "open" or bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    with listening(None):  # the listener opens files too
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if not isinstance(path, int):
                listener(os.path.abspath(os.fsdecode(path)), writes)  # noqa: PTH100 (a link is named as it was opened)


class OpenedFiles:
    """Those in the study file's folder, or in the working folder, that are not the subject's own output.

    `hashes` holds them by name: their path from the study file, or `./` and their path from the working folder.
    """

    def __init__(self, source: Path | None, hashes: Mapping[str, str], store: Path | None = None) -> None:
        self.hashes = dict(hashes)
        self._home = source.parent if source else None
        self._working_folder = Path.cwd()
        self._not_ours = (*_LIBRARIES, *([store] if store else []))
        self._began = time.time()
        self._written: set[str] = set()
        self._seen: dict[str, tuple[int, int]] = {}

    def see(self, opened: str, writes: bool) -> dict[str, str | None]:
        """What is new: a file's hash, or None for one that turns out to be output. A changed file has a new hash."""
        path = _source_of(opened)
        name = self._name(path)
        if name is None or name in self._written:
            return {}
        if writes:
            if path != Path(opened):
                return {}  # only its bytecode
            self._written.add(name)
            return {name: None} if self.hashes.pop(name, None) else {}
        with suppress(OSError, ValueError):  # the subject's own open will say so
            status = path.stat()
            stamp = status.st_mtime_ns, status.st_size
            # What first turns up with a time within this run was made by it, perhaps by another program.
            is_output = name not in self.hashes and self._began <= status.st_mtime <= time.time()
            if path.is_file() and not is_output and self._seen.get(name) != stamp:
                sha256 = content_sha256(path)
                is_new = self.hashes.get(name) != sha256
                if self.hashes.setdefault(name, sha256) == sha256:
                    self._seen[name] = stamp
                return {name: sha256} if is_new else {}
        return {}

    def as_they_are_now(self) -> dict[str, str]:
        """Without those that are gone."""
        paths = {name: self._path(name) for name in self.hashes}
        return {name: content_sha256(path) for name, path in paths.items() if path.is_file()}

    def changed(self) -> list[str]:
        now = self.as_they_are_now()
        return [name for name, sha256 in self.hashes.items() if now.get(name) != sha256]

    def _name(self, path: Path) -> str | None:
        for root, prefix in ((self._home, ""), (self._working_folder, _IN_WORKING_FOLDER)):
            if root is not None and root != root.parent and path.is_relative_to(root):
                parts = path.relative_to(root).parts
                is_aside = any(part.startswith(".") or part in ("site-packages", "__pycache__") for part in parts)
                return None if is_aside or any(map(path.is_relative_to, self._not_ours)) else prefix + "/".join(parts)
        return None

    def _path(self, name: str) -> Path:
        return self._home / name if self._home and not name.startswith(_IN_WORKING_FOLDER) else own_or_shipped(name)


def _source_of(path: str) -> Path:
    """An import opens only the cached bytecode, if there is any."""
    with suppress(ValueError):
        return Path(source_from_cache(path) if path.endswith(".pyc") else path)
    return Path(path)
