"""The images and files in messages. A journal names each by its hash, and its bytes are kept once, apart."""

import hashlib
import os
import re
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from goalgraph._util.files import write_whole
from goalgraph.session import Json

FOLDER = "files"
STORED_NAME = re.compile(r"[0-9a-f]{64}(\.[a-z0-9]{3,4})?")
UNKNOWN_TYPE = "application/octet-stream"
# Where each type of part has its data.
_DATA_FIELDS = MappingProxyType({"image_url": "url", "file": "file_data", "input_audio": "data"})
# A stored name ends as its bytes begin, so that nothing opens as a page. Replay compares names: this table is fixed.
_SIGNATURES = (
    (rb"\x89PNG\r\n\x1a\n", "image/png", ".png"),
    (rb"\xff\xd8\xff", "image/jpeg", ".jpg"),
    (rb"GIF8[79]a", "image/gif", ".gif"),
    (rb"RIFF....WEBP", "image/webp", ".webp"),
    (rb"%PDF-", "application/pdf", ".pdf"),
    (rb"RIFF....WAVE", "audio/wav", ".wav"),
    (rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", "audio/mp3", ".mp3"),
)


class Format(NamedTuple):
    media_type: str
    suffix: str

    @property
    def is_raster(self) -> bool:
        return self.media_type.startswith("image/")


def format_of(content: bytes) -> Format:
    """By its first bytes, whatever it is said to be."""
    known = (Format(*rest) for start, *rest in _SIGNATURES if re.match(start, content, re.DOTALL))
    return next(known, Format(UNKNOWN_TYPE, ""))


def data_of(part: object) -> object:
    """What a part of a message has as its data: a text, or in a journal a reference. None for a part with neither."""
    if not isinstance(part, dict) or not isinstance(kind := part.get("type"), str) or kind not in _DATA_FIELDS:
        return None
    holder = part.get(kind)
    return holder.get(_DATA_FIELDS[kind]) if isinstance(holder, dict) else holder


def _with_data(part: Json, data: Json) -> Json:
    kind = part["type"]
    return part | {kind: part[kind] | {_DATA_FIELDS[kind]: data} if isinstance(part[kind], dict) else {"url": data}}


def decode(text: str) -> bytes:
    """A data URL, or bare base64. Raises ValueError for anything else, such as an address."""
    if text.startswith("data:"):
        header, _, text = text.partition(",")
        if not header.endswith(";base64"):
            return unquote_to_bytes(text)
    return b64decode(text.replace("\r", "").replace("\n", ""), validate=True)


def reference_to(part: Json) -> Json | None:
    """What stands in a journal for a part's data. None for an address, or data that only its provider can judge."""
    data = data_of(part)
    if isinstance(data, dict):
        is_whole = isinstance(data.get("size"), int) and isinstance(data.get("media_type"), str)
        return data if is_whole and STORED_NAME.fullmatch(str(data.get("stored"))) else None
    if not isinstance(data, str) or (part["type"] == "image_url" and not data.startswith("data:")):
        return None
    try:
        content = decode(data)
    except ValueError:
        return None
    found, stated = format_of(content), re.match(r"data:([\w.+/-]{1,100})[;,]", data)
    return {
        "stored": hashlib.sha256(content).hexdigest() + found.suffix,
        "media_type": stated[1] if stated else found.media_type,
        "size": len(content),
    }


def parts_with_data(messages: list[Json]) -> Iterator[Json]:
    lists = (content for message in messages if isinstance(content := message.get("content"), list))
    return (part for content in lists for part in content if data_of(part) is not None)


def by_hash(asked: Json, refer: Callable[[Json], Json | None] = reference_to) -> Json:
    """A call with a reference in place of the data in each part."""

    def lighten(part: Json) -> Json:
        reference = refer(part) if isinstance(data_of(part), str) else None
        return _with_data(part, reference) if reference else part

    return asked | {
        "messages": [
            each | {"content": list(map(lighten, each["content"]))} if type(each.get("content")) is list else each
            for each in asked["messages"]
        ]
    }


class FileHasher:
    """Remembers each role's last prompt, so that a conversation's files are hashed once, and no others are held."""

    def __init__(self) -> None:
        self._last: dict[str, dict[str, Json]] = {}

    def set_aside(self, asked: Json) -> tuple[Json, dict[str, str]]:
        """A call as it is journalled, and the data that it names, by stored name."""
        if list not in [type(each.get("content")) for each in asked["messages"]]:
            return asked, {}
        last, found = self._last.get(asked["role"], {}), dict[str, Json]()

        def refer(part: Json) -> Json | None:
            text = str(data_of(part))
            if reference := found.get(text) or last.get(text) or reference_to(part):
                found[text] = reference
            return reference

        journalled, self._last[asked["role"]] = by_hash(asked, refer), found
        return journalled, {reference["stored"]: text for text, reference in found.items()}


def folder_beside(journal: Path) -> Path:
    """All the journals of a registration share one."""
    return (journal.parent.parent if journal.parent.name in ("sessions", "blocks") else journal.parent) / FOLDER


def store(folder: Path, files: Mapping[str, str]) -> None:
    """They outlast a power cut once this returns. Processes that race write the same bytes, each in one step."""
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        if not (folder / name).exists():
            write_whole(folder / name, decode(text), durable=True)
    for each in (folder, folder.parent):  # which hold the names
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
