"""Keeps a text that is slow to build in the user's cache folder. Any fault in the cache only costs a rebuild."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from goalgraph._util.files import write_whole


def cached_text(key: str, build: Callable[[], str]) -> str:
    """The text that was built for `key`. Of several threads or processes that miss it, one builds it."""
    with ExitStack() as held:
        try:
            path = cache_folder() / f"{sha256(key)}.txt"
            if (text := _read(path)) is not None:
                return text
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
        except (OSError, RuntimeError):  # RuntimeError: no home folder, or a file system with no locks
            return build()
        if (text := _read(path)) is None:
            text = build()
            with suppress(OSError):
                write_whole(path, f"{sha256(text)}\n{text}")
        return text


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def cache_folder() -> Path:
    chosen = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(chosen or Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")) / "goalgraph"


def _read(path: Path) -> str | None:
    try:
        checksum, _, text = path.read_text(encoding="utf-8").partition("\n")
    except (OSError, UnicodeError):
        return None
    return text if checksum == sha256(text) else None
