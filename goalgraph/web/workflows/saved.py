"""The workflows that the app keeps. Each is a document in canonical form, which the command line can read too."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from threading import Lock

from goalgraph.errors import BadInputError
from goalgraph.web.chats.errors import BusyError, NotFoundError
from goalgraph.web.chats.storage.files import find, is_id, new_id, write_durably
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.files import parse_document, read_bytes
from goalgraph.workflow.document.model import Document

ENDING = ".grooph.json"


@dataclass(frozen=True)
class Saved:
    """`revision` changes whenever the file does."""

    key: str
    revision: str
    document: Document


@dataclass(frozen=True)
class Listed:
    """It has a `document`, or a `problem` that keeps it from opening."""

    key: str
    updated: float
    document: Document | None
    problem: str | None = None


class SavedWorkflows:
    """Each has a key of its own, since two variants of a workflow may well share an id and a name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()

    def listed(self) -> list[Listed]:
        """The latest first."""
        found = []
        for key in filter(is_id, (path.name.removesuffix(ENDING) for path in self._folder.glob(f"*{ENDING}"))):
            with suppress(FileNotFoundError, NotFoundError):  # deleted meanwhile
                updated = self._path(key).stat().st_mtime
                try:
                    found.append(Listed(key, updated, self.read(key).document))
                except BadInputError as error:
                    found.append(Listed(key, updated, None, str(error)))
        return sorted(found, key=lambda each: -each.updated)

    def read(self, key: str, revision: str | None = None) -> Saved:
        """With a `revision`, any other is refused."""
        path = self._path(key)
        content = read_bytes(path)
        if revision not in (None, _revision(content)):
            raise BusyError("The workflow has been saved again since this page read it. Reload the page.")
        return Saved(key, _revision(content), parse_document(content, str(path)))

    def add(self, document: Document) -> Saved:
        return self._write(new_id(), document)

    def replace(self, key: str, document: Document, revision: str) -> Saved:
        """`revision` is the one that the editor started from, or has been told that it would replace."""
        with self._lock:
            if self.revision(key) != revision:
                raise BusyError("The workflow has been saved again since this page read it.")
            return self._write(key, document)

    def revision(self, key: str) -> str:
        return _revision(read_bytes(self._path(key)))

    def delete(self, key: str) -> None:
        """It need not open, so a damaged one can be deleted too."""
        with self._lock:
            self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return find(self._folder, key, ENDING, "saved workflow")

    def _write(self, key: str, document: Document) -> Saved:
        content = canonical_text(document).encode()
        write_durably(self._folder / f"{key}{ENDING}", content)
        return Saved(key, _revision(content), document)


def _revision(content: bytes) -> str:
    return sha256(content).hexdigest()
