"""What every file that GoalGraph stores has in common."""

import os
from pathlib import Path

from goalgraph.errors import RunError


def write_whole(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """A reader finds the old file or the new one, never a part; if `durable`, even after a power cut."""
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("wb") as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)


def newer_format(path: Path, version: object) -> RunError:
    return RunError(f"{path} was written by GoalGraph {version}, in a newer format. Upgrade to read it.")
