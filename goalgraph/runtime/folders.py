"""A session's folder, and what a command changed in it."""

import os
import shutil
import stat
import tempfile
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from goalgraph.session import Json

# What one command's journal entry keeps.
MAX_FILES, MAX_FILE_BYTES, MAX_BYTES_IN_ALL = 500, 2**18, 2**20
_PREFIX = "goalgraph-session-"
_GENERATED = frozenset({"__pycache__", "node_modules", "site-packages"})

Snapshot = dict[str, tuple[int, int, int, int]]  # each file's mode, size, time of change and inode


@contextmanager
def session_folder() -> Iterator[Path]:
    """Beside it are `home` and `tmp`, for its commands. A lock, which death frees, shows that it is in use."""
    _remove_abandoned(tempfile.gettempdir())
    root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with FileLock(root / "lock", thread_local=False):
        try:
            (root / "work").mkdir()
            yield root / "work"
        finally:
            _remove(root)


@cache
def _remove_abandoned(parent: str) -> None:
    """Once in a process. A folder with nothing but its lock may be about to be locked."""
    for root in Path(parent).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # as when it is locked
            if not root.is_symlink() and root.stat().st_uid == os.getuid() and any(map(Path.is_dir, root.iterdir())):
                with FileLock(root / "lock").acquire(blocking=False):
                    _remove(root)


def _remove(root: Path) -> None:
    folders = [root]
    while folders:
        with suppress(OSError):
            (folder := folders.pop()).chmod(0o700)
            with os.scandir(folder) as entries:
                folders += [Path(each) for each in entries if each.is_dir(follow_symlinks=False)]
    with suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)


def snapshot(folder: Path) -> Snapshot:
    """No link is followed."""
    files: Snapshot = {}
    folders = [] if folder.is_symlink() else [""]
    while folders:
        with suppress(OSError), os.scandir(folder / (prefix := folders.pop())) as entries:
            for entry in entries:
                if stat.S_ISDIR((status := entry.stat(follow_symlinks=False)).st_mode):
                    folders.append(f"{prefix}{entry.name}/")
                else:
                    files[prefix + entry.name] = status.st_mode, status.st_size, status.st_ctime_ns, status.st_ino
    return files


def changes_since(before: Snapshot, folder: Path, redact: Callable[[str], str]) -> Json:
    """`files`, of which hidden and generated ones come last, and how many `more_files` there was no room to name."""
    after = snapshot(folder)
    names = sorted((name for name in before | after if before.get(name) != after.get(name)), key=_importance)
    files, room = [], MAX_BYTES_IN_ALL
    for name in names[:MAX_FILES]:
        change = "removed" if name not in after else "changed" if name in before else "added"
        file: Json = {"name": redact(_as_text(name)), "change": change}
        if name in after:
            mode, file["bytes"], *_ = after[name]
            with suppress(OSError):
                if stat.S_ISLNK(mode):
                    file["link"] = redact(_as_text(str((folder / name).readlink())))
                elif stat.S_ISREG(mode) and file["bytes"] <= min(room, MAX_FILE_BYTES):
                    file["content"] = _content(folder / name, redact)
                    room -= file["bytes"]
        files.append(file)
    return {"files": files} | ({"more_files": len(names) - MAX_FILES} if len(names) > MAX_FILES else {})


def _importance(name: str) -> tuple[bool, int, str]:
    parts = name.split("/")
    return any(part.startswith(".") or part in _GENERATED for part in parts), len(parts), name


def _as_text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _content(path: Path, redact: Callable[[str], str]) -> Json:
    """In the form of an attachment's."""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        data = file.read(MAX_FILE_BYTES)
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return {"text": redact(data.decode())}
    return {"base64": b64encode(redact(data.decode("latin-1")).encode("latin-1")).decode()}
