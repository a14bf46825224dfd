"""Writes over a user's file without ever leaving half of one."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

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
    draft = target.with_name(f".{uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise BadInputError(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return True
