"""What runs have found out about a registration by running its code, kept so that reports need no code."""

from contextlib import closing
from typing import Any

from goalgraph.study.storage.journal import JournalWriter
from goalgraph.study.storage.seals import read_log, seal
from goalgraph.study.storage.store import Folder


def noted(folder: Folder, name: str) -> Any:
    """The latest value under this name, or None."""
    return next((entry[name] for entry in reversed(read_log(folder.notes)) if name in entry), None)


def note(folder: Folder, name: str, value: Any) -> None:
    if value != noted(folder, name):
        with closing(JournalWriter(folder.notes)) as notes:
            notes.start(**{name: value})
        seal(folder, [folder.notes])
