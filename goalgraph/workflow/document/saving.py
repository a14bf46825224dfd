"""Writes over a user's file without ever leaving half of one."""

import os
from pathlib import Path

from goalgraph._util.files import write_whole
from goalgraph.errors import BadInputError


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
