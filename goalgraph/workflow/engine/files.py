"""A run's files as a value. Agents read and write this, never a disk, so no path or link can lead them out."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from goalgraph._util.environment import redact
from goalgraph._util.files import write_whole

# Each file's text by its path. None is there but closed to agents: a link, a binary or large file, an empty `folder/`.
Files = Mapping[str, str | None]

MAX_FILES = 5_000
LARGEST_FILE = 200_000
_MAX_TEXT = 20_000_000
_LONGEST_PATH = 200
_UNSEEN = ("__pycache__", "node_modules")
_NAME = re.compile(r"[\w+@(\[][\w .+@()\[\]-]*(?<![ .])")


@dataclass(frozen=True)
class Changes:
    written: Files = field(default_factory=dict)
    removed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.written or self.removed)

    def applied_to(self, files: Files) -> Files:
        """Parallel steps cannot see that one's file is the other's folder, so the later of the two is dropped."""
        kept = {path: files[path] for path in files.keys() - self.removed}
        folders = {parent for path in kept for parent in _parents(path)}
        fitting = (path for path in self.written if path not in folders and kept.keys().isdisjoint(_parents(path)))
        return dict(sorted((kept | {path: self.written[path] for path in fitting}).items()))


def changes_between(old: Files, new: Files) -> Changes:
    written = {path: text for path, text in new.items() if path not in old or old[path] != text}
    return Changes(written, tuple(path for path in old if path not in new))


def is_plain_path(path: str) -> bool:
    """Relative, with no hidden part (so no `..`), and a legal name on any file system."""
    named = all(_NAME.fullmatch(part) and part.casefold() not in _UNSEEN for part in path.split("/"))
    return named and len(path.encode()) <= _LONGEST_PATH


def clashes(path: str, files: Files) -> bool:
    """Whether a new path lies under a file or a link, is a folder, or differs from a file only in letter case."""
    mine = path.casefold()
    others = (other.casefold() for other in files)
    return any(mine.startswith(f"{other}/") or f"{other}/".startswith(f"{mine}/") for other in others)


def storable(text: str) -> str:
    """A model's JSON can spell characters that a text file cannot hold."""
    return text.replace("\0", "").encode(errors="replace").decode()


def scan(root: Path) -> Files:
    files: dict[str, str | None] = {}
    room = _MAX_TEXT
    for path in visible_paths(root):
        text = _text_of(root / path) if room > 0 else None
        files[path] = text
        room -= len(text or "")
        if len(files) == MAX_FILES:
            break
    return dict(sorted(files.items()))


def visible_paths(root: Path) -> Iterator[str]:
    """Every file, link and empty folder that is not hidden. Links are never followed."""
    for parent, folders, names in os.walk(root):
        here = Path(parent)
        seen = sorted(filter(_is_seen, [*folders, *names]))
        folders[:] = [name for name in seen if name in folders and not (here / name).is_symlink()]
        yield from ((here / name).relative_to(root).as_posix() for name in seen if name not in folders)
        if not seen and here != root:
            yield f"{here.relative_to(root).as_posix()}/"


def write(root: Path, path: str, text: str | None) -> None:
    """Put one entry on disk. A reader finds the old file or the new one, never a part."""
    target = root / path
    if target.parent.resolve() != root.resolve() / Path(path).parent:
        raise OSError(f"{target} lies behind a symbolic link, so it was not written. Remove the link.")
    if path.endswith("/"):
        target.mkdir(parents=True, exist_ok=True)
    elif text is not None:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, text.encode())


def _parents(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def _is_seen(name: str) -> bool:
    return not name.startswith(".") and name not in _UNSEEN and name.isprintable()


def _text_of(file: Path) -> str | None:
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
            return None
        text = file.read_bytes().decode()
    except (OSError, UnicodeError):
        return None
    # The text goes to the journal and to models, where no key may go.
    return None if "\0" in text or redact(text) != text else text
