"""A session's folder, and what a command changed in it."""

import os
import shutil
import stat
import tempfile
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock

from goalgraph.session import Json

# What one command's journal entry keeps.
MAX_FILES, MAX_FILE_BYTES, MAX_BYTES_IN_ALL = 500, 2**18, 2**20
_PREFIX, _KEPT = "goalgraph-session-", "kept"
_SECONDS_KEPT = 14 * 24 * 3600
_GENERATED = frozenset({"__pycache__", "node_modules", "site-packages"})

Snapshot = dict[str, tuple[int, int, int, int]]  # each file's mode, size, time of change and inode


class FolderGoneError(Exception):
    def __init__(self) -> None:
        super().__init__(
            "The session's folder is no longer there: it lasts until the first scorers end, on one machine."
        )


class SessionFolder:
    """It is made when first asked for. Beside it are `home` and `tmp`, for its commands.

    A lock, which death frees, shows that it is in use. `kept` names one that the subject left for its scorers.
    """

    def __init__(self, kept: str | None = None) -> None:
        self._root = None if kept is None else Path(tempfile.gettempdir(), _PREFIX + Path(kept).name).resolve()
        self._lock: BaseFileLock | None = None

    @property
    def path(self) -> Path:
        if self._root is None:
            _remove_abandoned(tempfile.gettempdir())
            self._root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
            self._lock = FileLock(self._root / "lock", thread_local=False).acquire().lock
            (self._root / "work").mkdir()
        elif self._lock is None and not self._is_kept():
            raise FolderGoneError
        return self._root / "work"

    def keep(self) -> str | None:
        """Let it outlive a run that dies before the scorers end. Returns its name, if it was made."""
        if self._root is None:
            return None
        (self._root / _KEPT).touch()
        return self._root.name.removeprefix(_PREFIX)

    def close(self, *, is_needed: bool = False) -> None:
        if self._root is not None and (self._lock or self._is_kept()) and not (is_needed and self._is_kept()):
            _remove(self._root)
        if self._lock is not None:
            self._lock.release()

    def _is_kept(self) -> bool:
        root = self._root
        return bool(
            root and root.name.startswith(_PREFIX) and (root / _KEPT).exists() and root.stat().st_uid == os.getuid()
        )


@cache
def _remove_abandoned(parent: str) -> None:
    """Once in a process. A folder with nothing but its lock may be about to be locked."""
    for root in Path(parent).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # as when it is locked
            is_awaited = (root / _KEPT).exists() and time.time() - (root / _KEPT).stat().st_mtime < _SECONDS_KEPT
            is_own = not root.is_symlink() and root.stat().st_uid == os.getuid()
            if is_own and not is_awaited and any(map(Path.is_dir, root.iterdir())):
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
