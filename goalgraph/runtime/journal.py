"""A session's journal: JSON Lines, only ever appended to. docs/storage.md gives the format.

On disk, a prompt points back to whatever earlier lines hold. Everywhere else, an entry has its whole prompt.
"""

import json
import os
import re
import time
from base64 import b64decode
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import repeat, takewhile
from pathlib import Path
from threading import Lock
from types import MappingProxyType

from goalgraph._util.files import newer_format, write_whole
from goalgraph.errors import RunError
from goalgraph.runtime import message_files
from goalgraph.session import Json, Reply, ToolCall
from goalgraph.version import __version__

JOURNAL_FORMAT = 2
BY_REQUEST = "by_request"
# A session that goes by request for one of these causes has done what its journal does not hold.
UNREPEATABLE = frozenset({"endpoint", "folder", "run", "hang"})
_WRITTEN_ONCE = ("schema", "tools")
_REPLY_FIELDS = frozenset(Reply.__dataclass_fields__)
# The others are written only when they have a value.
_ALWAYS_WRITTEN = frozenset(
    {"text", "reasoning", "finish_reason", "model", "input_tokens", "output_tokens"}
    | {"tokens_estimated", "cost", "fallback"}
)
_COMPACT = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_FIRST_TAIL = 2**12
_STRING_OR_INFINITY = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|Infinity')
# What an entry of each kind must have, so that a line which is still JSON after its damage is known too.
_FIELDS = MappingProxyType(
    {
        "start": {"format", "version"},
        "call": {"ordinal", "asked", "reply"},
        "pending": {"ordinal", "asked", "seed", "batch", "custom_id"},
        "step": {"ordinal", "asked"},
        "nearest": {"ordinal", "asked"},
        "row": {"row"},
        BY_REQUEST: {"cause"},
        "limit": {"name"},
        "command": {"argv", "returncode", "stdout", "stderr", "files"},
        "attachment": {"name", "content"},
        "file": {"name", "sha256"},
        "failure": {"reason"},
        "lost": {"reason"},
        "crash": {"error"},
        "damage": {"line"},
        "end": {"outcomes", "read", "read_arm"},
        "score": {"scorer", "edition", "values"},
    }
)


class JournalWriter:
    """Each entry reaches the operating system before `write` returns, so it outlives the process.

    `earlier` are the entries that the file has already.
    """

    def __init__(self, path: Path, earlier: Iterable[Json] = ()) -> None:
        self._lock = Lock()
        self._path = path
        self._failure: OSError | None = None
        self._packer = _Packer()
        self._kept: set[str] = set()
        for entry in earlier:
            self._packer.pack(entry)
        self._file = path.open("a+b", buffering=0)
        self._file.seek(max(0, self._file.tell() - 1))
        if self._file.read(1) not in (b"", b"\n"):
            # A line without its end was being written when a run died. It was never read, so it may go.
            self._file.truncate(path.read_bytes().rfind(b"\n") + 1)

    def start(self, **details: object) -> None:
        """Open an attempt. Each names its format and version, since a later release may carry a file on."""
        self.write("start", format=JOURNAL_FORMAT, version=__version__, **details)

    def write(self, kind: str, **fields: object) -> None:
        """After one failure nothing more is written, since it would be joined to the torn line."""
        entry = {"kind": kind, "time": round(time.time(), 3), **fields}
        with self._lock:
            line = _as_line(self._packer.pack(entry))
            try:
                while line and self._failure is None:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._failure = error
            if self._failure is not None:
                raise unwritable(self._path, self._failure)

    def tagged(self, **tags: object) -> "JournalWriter":
        """The same journal, with these fields in each entry."""
        return _Tagged(self, tags)

    def keep(self, files: Mapping[str, str]) -> None:
        """Store the data that a prompt names, before any entry with that prompt is written."""
        if new := {name: text for name, text in files.items() if name not in self._kept}:
            folder = message_files.folder_beside(self._path)
            try:
                message_files.store(folder, new)
            except OSError as error:
                raise unwritable(folder, error) from None
            self._kept.update(new)

    def close(self) -> None:
        try:
            os.fsync(self._file.fileno())
        finally:
            self._file.close()


class _Tagged(JournalWriter):
    def __init__(self, journal: JournalWriter, tags: Json) -> None:
        self._journal, self._tags = journal, tags

    def write(self, kind: str, **fields: object) -> None:
        self._journal.write(kind, **self._tags, **fields)

    def keep(self, files: Mapping[str, str]) -> None:
        self._journal.keep(files)


class _Packer:
    """Replaces what a journal already holds by where it is. Entries with a prompt are numbered from 1, as `n`."""

    def __init__(self) -> None:
        self._n = 0
        self._places: dict[Hashable, tuple[int, list[Hashable], int]] = {}  # in the latest prompt that had each message
        self._replies: dict[Hashable, int] = {}
        self._values: dict[tuple[str, str], int] = {}
        self._bodies: dict[str, tuple[int, Json]] = {}  # the last that each role sent whole

    def pack(self, entry: Json) -> Json:
        if not _has_prompt(entry):
            return entry
        self._n += 1
        asked = entry["asked"] | {"messages": self._parts(entry["asked"]["messages"])}
        for name in filter(asked.get, _WRITTEN_ONCE):
            first = self._values.setdefault((name, json.dumps(asked[name])), self._n)
            asked[name] = asked[name] if first == self._n else first
        if "reply" in entry:
            self._replies[_key_of(_as_message(entry))] = self._n
        sent = {"sent": self._sent(entry["sent"], asked["role"])} if "sent" in entry else {}
        return {"kind": entry["kind"], "n": self._n} | entry | {"asked": asked} | sent

    def _sent(self, sent: Json, role: str) -> Json:
        """`starts_as` gives an earlier entry, and how many items of each list in its body come first here too."""
        body, (n, last) = sent["body"], self._bodies.get(role, (0, {}))
        self._bodies[role] = self._n, body
        lists = (name for name in body if type(body[name]) is type(last.get(name)) is list)
        shared = {name: length for name in lists if (length := common_length(body[name], last[name]))}
        rest = {name: body[name][length:] for name, length in shared.items()}
        return sent | {"body": body | rest, "starts_as": [n, shared]} if shared else sent

    def _parts(self, messages: list[Json]) -> list[Json | list[int]]:
        keys = list(map(_key_of, messages))
        parts: list[Json | list[int]] = []
        at = 0
        while at < len(keys):
            length = 1
            if place := self._places.get(keys[at]):
                n, theirs, start = place
                length = (
                    common_length(keys[at:], theirs[start:])
                    if keys[at + 1 : at + 2] == theirs[start + 1 : start + 2]
                    else 1
                )
                parts.append([n, start, start + length])
            else:
                parts.append([self._replies[keys[at]]] if keys[at] in self._replies else messages[at])
            at += length
        places = zip(repeat(self._n), repeat(keys), reversed(range(len(keys))))
        self._places.update(zip(reversed(keys), places, strict=True))
        return parts


def _unpack(entry: Json, earlier: list[Json]) -> Json:
    """`earlier` are the entries with a prompt. Its messages are the very objects that those have."""
    if entry.pop("n", len(earlier) + 1) != len(earlier) + 1:
        raise ValueError("a line before it is missing")
    asked, messages = entry["asked"], []
    for part in asked["messages"]:
        match part:
            case dict():
                messages.append(part)
            case [n]:
                messages.append(_as_message(earlier[n - 1]))
            case [n, start, stop]:
                messages += earlier[n - 1]["asked"]["messages"][start:stop]
            case _:
                raise ValueError("this is no part of a prompt")
    asked |= {name: earlier[n - 1]["asked"][name] for name in _WRITTEN_ONCE if isinstance(n := asked.get(name), int)}
    asked["messages"] = messages
    n, shared = entry.get("sent", {}).pop("starts_as", (0, {}))
    for name, length in shared.items():
        entry["sent"]["body"][name][:0] = earlier[n - 1]["sent"]["body"][name][:length]
    return entry


def _has_prompt(entry: Json) -> bool:
    return "messages" in entry.get("asked", ())


def _as_message(call: Json) -> Json:
    reply = call["reply"]
    return reply_from_json(reply).message if "carried" in reply else {"role": "assistant", "content": reply["text"]}


def _key_of(message: Json) -> Hashable:
    """Most messages are a role and a text, whose hash Python has kept since the last call."""
    role, content = message["role"], message.get("content")
    return (role, content) if len(message) == 2 and type(role) is type(content) is str else json.dumps(message)


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    """Of what both begin with."""
    most = min(len(first), len(second))
    return most if first[:most] == second[:most] else next(at for at in range(most) if first[at] != second[at])


def _as_line(entry: Json) -> bytes:
    return strict_json(entry).encode() + b"\n"


def strict_json(value: object) -> str:
    """JSON has no word for infinity, but its readers take a number that overflows for it."""
    text = _COMPACT.encode(value)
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
    return parse_lines(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def parse_lines(data: bytes, path: Path) -> list[Json | None]:
    with_prompts: list[Json] = []
    lines = [_read_entry(line, with_prompts, path) for line in _whole_lines(data)]
    if BY_REQUEST.encode() in data:
        _mark_what_no_longer_stands(split_at_end(before_damage(lines))[0])
    return lines


def _mark_what_no_longer_stands(entries: list[Json]) -> None:
    """Each attempt at a session that goes by request records afresh, and its end names the replies that it left unused.

    The kinds of the earlier records gain `earlier_`, and those calls `abandoned`.
    """
    first = next((at for at, each in enumerate(entries) if each["kind"] == BY_REQUEST), len(entries))
    latest = max((at for at, each in enumerate(entries) if at > first and each["kind"] == "start"), default=0)
    for entry in entries[:latest]:
        if entry["kind"] in ("row", "attachment", "limit", "command"):
            entry["kind"] = f"earlier_{entry['kind']}"
    abandoned = {number for each in entries if each["kind"] == "end" for number in each.get("abandoned", ())}
    for number, call in enumerate((each for each in entries if each["kind"] == "call"), 1):
        if number in abandoned:
            call["abandoned"] = True


def split_at_end(entries: list[Json]) -> tuple[list[Json], list[Json]]:
    """The subject's entries, and its scorers'. No run writes anything else past an `end`."""
    end = next((at + 1 for at, each in enumerate(entries) if each["kind"] == "end"), len(entries))
    return entries[:end], [each for each in entries[end:] if "scorer" in each and "edition" in each]


def is_repeatable(entries: Iterable[Json]) -> bool:
    """Whether the session can be played again from its journal alone."""
    return not any(each["kind"] == BY_REQUEST and each["cause"] in UNREPEATABLE for each in entries)


def before_damage(lines: Iterable[Json | None]) -> list[Json]:
    return list(filter(None, takewhile(bool, lines)))


def has_data(path: Path) -> bool:
    """Whether the session has a reply or an outcome."""
    return any(each and each["kind"] in ("call", "end") for each in read_lines(path))


def has_entry(path: Path, kinds: Sequence[str], before: float) -> bool:
    return any(each and each["kind"] in kinds and each["time"] < before for each in read_lines(path))


def salvage(path: Path) -> None:
    """Set a journal aside as it is, and go on from what it holds before its first damaged line."""
    kept = read_lines(path).index(None)
    write_whole(path.with_suffix(f".damaged-{time.time_ns()}"), path.read_bytes(), durable=True)
    mark = _as_line({"kind": "damage", "time": round(time.time(), 3), "line": kept + 1})
    write_whole(path, b"\n".join([*_whole_lines(path.read_bytes())[:kept], mark]), durable=True)


def _whole_lines(data: bytes) -> list[bytes]:
    return [line for line in data.split(b"\n")[:-1] if line.strip()]


def _read_entry(line: bytes, with_prompts: list[Json], path: Path) -> Json | None:
    try:
        entry: Json = json.loads(line)
        if entry["kind"] == "start" and entry["format"] > JOURNAL_FORMAT:
            raise newer_format(path, entry["version"])
        if entry["kind"] == "call":
            reply_from_json(entry["reply"]), entry["asked"]["role"], entry["asked"]["messages"][0]
        if _has_prompt(entry):
            with_prompts.append(_unpack(entry, with_prompts))
        return entry if entry.keys() >= _FIELDS.get(entry["kind"], set()) else None
    except (LookupError, TypeError, ValueError):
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
    fields = {name: value for name, value in vars(reply).items() if value or name in _ALWAYS_WRITTEN}
    fields.pop("data", None)
    return fields | {"tool_calls": [asdict(call) for call in reply.tool_calls]}


def reply_from_json(fields: Json) -> Reply:
    calls = tuple(ToolCall(call["id"], call["name"], call["arguments"]) for call in fields["tool_calls"])
    known: Json = (
        dict(fields) if fields.keys() <= _REPLY_FIELDS else {k: fields[k] for k in fields.keys() & _REPLY_FIELDS}
    )
    known["text"], known["tool_calls"] = fields["text"], calls
    return Reply._of(known)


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
