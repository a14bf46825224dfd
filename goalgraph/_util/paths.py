"""Names for a user's files that are the same on every machine, and text without this machine's paths."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from goalgraph._util.hashes import digest, file_sha256

BY_CONTENT = "sha256-"


def files_under(path: Path) -> list[Path]:
    """The file itself, or a folder's files but for the hidden ones."""
    found = sorted(each for each in (path.rglob("*") if path.is_dir() else [path]) if each.is_file())
    return [each for each in found if not any(part.startswith(".") for part in each.relative_to(path).parts)]


def path_sha256(path: Path) -> str:
    """Of a file or a folder. A model's weights are read once, however many arms use them."""
    hashes = {}
    for file in files_under(path):
        status = file.stat()
        hashes[file.relative_to(path).as_posix()] = _sha256(file.resolve(), status.st_size, status.st_ctime_ns)
    return digest(hashes) if path.is_dir() else hashes["."]


@cache
def _sha256(path: Path, size: int, changed_at: int) -> str:
    return file_sha256(path)


def in_working_folder(path: Path) -> str | None:
    """Its name from there, if it is inside."""
    here = Path.cwd()
    for each in (Path(os.path.normpath(here / path)), path.resolve()):
        if each.is_relative_to(here):
            return each.relative_to(here).as_posix()
    return None


def is_absolute(given: str | PurePath) -> bool:
    return str(given).startswith("~") or Path(given).is_absolute()


def portable_name(given: str | PurePath, sha256: str) -> str:
    """From the working folder. A file elsewhere goes by its hash, and a bundle keeps it under that name."""
    path = Path(given).expanduser()
    if inside := in_working_folder(path):
        return inside if is_absolute(given) else str(given)
    return f"{BY_CONTENT}{sha256[:12]}/{path.resolve().name if path.name == '..' else path.name}"


def here_or_bundled(path: Path) -> Path:
    """A study file may name a path of its author's machine. In an opened bundle, that is the copy which came along."""
    if os.path.lexists(path):
        return path
    copies = [each / path.name for each in Path().glob(f"{BY_CONTENT}*") if (each / path.name).exists()]
    return copies[0].resolve() if len(copies) == 1 else path


def own_folders() -> dict[str, str]:
    """Those whose paths tell of this machine and its user, the longest first, each with what may stand for it."""
    found = {sys.prefix: "$PYTHON"} if sys.prefix != sys.base_prefix else {}
    with suppress(OSError, RuntimeError):  # there is no home, or the working folder has gone
        found[str(Path.cwd())] = "."
        found[str(Path.home())] = "~"
    # A folder such as /app is on every machine that runs the same image.
    telling = (each for each in found if len(Path(each).parts) > 2)
    return {each: found[each] for each in sorted(telling, key=len, reverse=True)}


def without_own_folders(text: str) -> str:
    for folder, stand_in in own_folders().items():
        text = re.sub(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])", stand_in, text)
    return text
