"""A session's journal: JSON Lines, only ever appended to. docs/storage.md lists the entries."""

import json
import os
import re
import time
from base64 import b64decode
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from threading import Lock
from types import MappingProxyType

from goalgraph._util.files import newer_format, write_whole
from goalgraph.errors import RunError
from goalgraph.session import Json, Reply, ToolCall
from goalgraph.version import __version__

JOURNAL_FORMAT = 1
_FIRST_TAIL = 2**12
_STRING_OR_INFINITY = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|Infinity')
# What an entry of each kind must have, so that a line which is still JSON after its damage is known too.
_FIELDS = MappingProxyType(
    {
        "start": {"format", "version"},
        "call": {"ordinal", "asked", "reply"},
        "step": {"ordinal", "asked"},
        "nearest": {"ordinal", "asked"},
        "row": {"row"},
        "attachment": {"name", "content"},
        "file": {"name", "sha256"},
        "failure": {"reason"},
        "lost": {"reason"},
        "crash": {"error"},
        "damage": {"line"},
        "end": {"outcomes", "read", "read_arm"},
    }
)


class JournalWriter:
    """Each entry reaches the operating system before `write` returns, so it outlives the process."""

    def __init__(self, path: Path) -> None:
        self._lock = Lock()
        self._path = path
        self._failure: OSError | None = None
        self._file = path.open("a+b", buffering=0)
        self._file.seek(0)
        # A line without its end was being written when a run died. It was never read, so it may go.
        self._file.truncate(self._file.readall().rfind(b"\n") + 1)

    def start(self, **details: object) -> None:
        """Open an attempt. Each names its format and version, since a later release may carry a file on."""
        self.write("start", format=JOURNAL_FORMAT, version=__version__, **details)

    def write(self, kind: str, **fields: object) -> None:
        """After one failure nothing more is written, since it would be joined to the torn line."""
        entry = {"kind": kind, "time": round(time.time(), 3), **fields}
        line = _as_line(entry)
        with self._lock:
            try:
                while line and self._failure is None:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._failure = error
            if self._failure is not None:
                raise unwritable(self._path, self._failure)

    def close(self) -> None:
        try:
            os.fsync(self._file.fileno())
        finally:
            self._file.close()


def _as_line(entry: Json) -> bytes:
    return strict_json(entry).encode() + b"\n"


def strict_json(value: object) -> str:
    """JSON has no word for infinity, but its readers take a number that overflows for it."""
    text = json.dumps(value, separators=(",", ":"))
    if "Infinity" in text:
        return _STRING_OR_INFINITY.sub(lambda found: "1e999" if found[0] == "Infinity" else found[0], text)
    return text


def unwritable(path: Path, error: OSError) -> RunError:
    return RunError(f"Cannot write to {path}: {error.strerror or error}. What was written before is whole.")


def read_journal(path: Path) -> list[Json]:
    """Its entries, of which none may be damaged."""
    lines = read_lines(path)
    if None in lines:
        raise RunError(f"Line {lines.index(None) + 1} of {path} is damaged. Restore the file from a copy.")
    return before_damage(lines)


def read_lines(path: Path) -> list[Json | None]:
    """The entry on each whole line, or None where that is damaged. A session that never started has none."""
    return [_read_entry(line, path) for line in _whole_lines(path)]


def before_damage(lines: list[Json | None]) -> list[Json]:
    return list(filter(None, takewhile(bool, lines)))


def has_data(path: Path) -> bool:
    """Whether the session has a reply or an outcome."""
    return any(each and each["kind"] in ("call", "end") for each in read_lines(path))


def has_ended(path: Path, before: float) -> bool:
    return any(each and each["kind"] == "end" and each["time"] < before for each in read_lines(path))


def salvage(path: Path) -> None:
    """Set a journal aside as it is, and go on from what it holds before its first damaged line."""
    kept = read_lines(path).index(None)
    write_whole(path.with_suffix(f".damaged-{time.time_ns()}"), path.read_bytes(), durable=True)
    mark = _as_line({"kind": "damage", "time": round(time.time(), 3), "line": kept + 1})
    write_whole(path, b"\n".join([*_whole_lines(path)[:kept], mark]), durable=True)


def _whole_lines(path: Path) -> list[bytes]:
    try:
        *lines, _unfinished = path.read_bytes().split(b"\n")
    except FileNotFoundError:
        return []
    return [line for line in lines if line.strip()]


def _read_entry(line: bytes, path: Path) -> Json | None:
    try:
        entry: Json = json.loads(line)
        if entry["kind"] == "start" and entry["format"] > JOURNAL_FORMAT:
            raise newer_format(path, entry["version"])
        if entry["kind"] == "call":
            reply_from_json(entry["reply"]), entry["asked"]["role"], entry["asked"]["messages"]
        return entry if entry.keys() >= _FIELDS.get(entry["kind"], set()) else None
    except (KeyError, TypeError, ValueError):
        return None


def last_kind(path: Path) -> str | None:
    """The kind of the last whole entry, without reading the rest. None if there is none, or it is damaged."""
    try:
        return str(json.loads(_last_whole_line(path))["kind"])
    except (KeyError, TypeError, ValueError):
        return None


def _last_whole_line(path: Path) -> bytes:
    with path.open("rb") as file:
        size, length = file.seek(0, os.SEEK_END), _FIRST_TAIL
        while True:
            file.seek(max(0, size - length))
            _, found, line = file.read(length).rpartition(b"\n")[0].rpartition(b"\n")
            if found or length >= size:
                return line
            length *= 8


def reply_to_json(reply: Reply) -> Json:
    """`data` is left out: it is parsed from the text again."""
    fields = vars(reply) | {"tool_calls": [asdict(call) for call in reply.tool_calls]}
    del fields["data"]
    return fields


def reply_from_json(fields: Json) -> Reply:
    return Reply(**{**fields, "tool_calls": tuple(ToolCall(**call) for call in fields["tool_calls"])})


def attachments_in(entries: list[Json]) -> dict[str, Json]:
    """The latest content under each name."""
    return {entry["name"]: entry["content"] for entry in entries if entry["kind"] == "attachment"}


def artifacts_in(entries: list[Json]) -> dict[str, bytes]:
    """Each attachment as the file that it stands for."""
    return {name: attachment_bytes(content) for name, content in attachments_in(entries).items()}


def attachment_bytes(content: Json) -> bytes:
    if "base64" in content:
        return b64decode(content["base64"])
    return str(content["text"]).encode(errors="backslashreplace")
