"""Ids, records that are each one JSON file, and a chat's steps, a line each."""

import json
import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from goalgraph._util.files import newer_format, write_whole
from goalgraph.errors import RunError
from goalgraph.version import __version__
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.chats.storage.records import Step

APP_FORMAT = 1
T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)


def new_id() -> str:
    return secrets.token_hex(8)


def is_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{16}", text) is not None


def find(folder: Path, given_id: str, ending: str, what: str) -> Path:
    """The only way from an id to a file. What `new_id` could not have made never reaches the file system."""
    if not is_id(given_id) or not (path := folder / f"{given_id}{ending}").is_file():
        raise NotFoundError(f"There is no {what} with that id. It may have been deleted.")
    return path


def writable(value: T) -> T:
    """A copy of a JSON value. Half a surrogate pair, which a model may send and no file can hold, becomes `?`."""
    copy: T = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return copy


def write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content, durable=True)


def write_record(path: Path, record: BaseModel) -> None:
    fields = {"format": APP_FORMAT, "version": __version__, **record.model_dump(mode="json")}
    write_durably(path, json.dumps(fields, indent=1, ensure_ascii=False).encode())


def read_records(folder: Path, kind: type[R], note: Callable[[str], None]) -> dict[str, R]:
    """By id. One that cannot be read is noted, and does not hide the rest."""
    found = {}
    for path in (path for path in folder.glob("*.json") if is_id(path.stem)):
        try:
            found[path.stem] = read_record(path, kind)
        except (NotFoundError, RunError) as error:
            note(str(error))
    return found


def unreadable_records(folder: Path, kind: type[BaseModel]) -> dict[str, str]:
    """By id, why each record that `read_records` leaves out cannot be read."""
    found = {}
    for path in sorted(path for path in folder.glob("*.json") if is_id(path.stem)):
        try:
            with suppress(NotFoundError):
                read_record(path, kind)
        except RunError as error:
            found[path.stem] = str(error)
    return found


def read_record(path: Path, kind: type[R]) -> R:
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("version")
        if fields.pop("format") > APP_FORMAT:
            raise newer_format(path, version)
        return kind.model_validate(fields)
    except FileNotFoundError:
        raise NotFoundError("It has just been deleted.") from None
    except OSError as error:
        raise RunError(f"{path} cannot be read: {error.strerror}.") from None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise RunError(f"{path} is damaged. Restore it from a copy, or delete it.") from None


class StepFile:
    """A step is on the disk before `append` returns. A line without its end was never acknowledged, and is dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        *lines, _unfinished = path.read_bytes().split(b"\n") if path.exists() else [b""]
        self.steps = [self._read(line, number) for number, line in enumerate(lines, 1)]
        self._ends = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def append(self, step: Step) -> Step:
        """Returns it as it will read back."""
        fields = writable(step.model_dump(exclude_defaults=True))
        line = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        stored = self._read(line, len(self.steps) + 1)
        self._write(self._ends[-1], line)
        self._ends.append(self._ends[-1] + len(line))
        self.steps.append(stored)
        return stored

    def keep(self, count: int) -> None:
        self._write(self._ends[count], b"")
        del self.steps[count:], self._ends[count + 1 :]

    def _write(self, at: int, content: bytes) -> None:
        with self._path.open("ab") as file:
            file.truncate(at)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def _read(self, line: bytes, number: int) -> Step:
        try:
            return Step.model_validate(json.loads(line))
        except (RecursionError, ValueError):
            raise RunError(f"Line {number} of {self._path} is damaged. Restore the file from a copy.") from None
