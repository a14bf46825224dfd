"""An image or a file as a part of a message's content, in OpenAI's chat format."""

import os
import re
from base64 import b64encode
from pathlib import Path
from types import MappingProxyType

from goalgraph.runtime.message_files import UNKNOWN_TYPE, format_of
from goalgraph.session import Json

MAX_BYTES = 20_000_000
# Python's own table differs from machine to machine, and a replay must ask the same on each.
_TYPES = MappingProxyType(
    {
        ".txt": "text/plain",
        ".md": "text/markdown",
        ".csv": "text/csv",
        ".html": "text/html",
        ".json": "application/json",
        ".xml": "application/xml",
        ".svg": "image/svg+xml",
    }
)

Source = str | os.PathLike[str] | bytes


def image_part(source: Source, *, detail: str | None = None) -> Json:
    """An image, to put in a message's list of content.

    Args:
        source: The path or the bytes of a PNG, JPEG, GIF or WebP image, of at most 20 MB.
        detail: How closely the model looks, where its provider offers the choice: `low`, `high` or `auto`.

    Returns:
        An `image_url` part with the data inline.
    """
    content = _read(source)
    if not (found := format_of(content)).is_raster:
        raise ValueError(f"{_name_of(source)} is no PNG, JPEG, GIF or WebP image. Convert it, or use file_part.")
    image = {"url": _data_url(found.media_type, content)} | ({"detail": detail} if detail else {})
    return {"type": "image_url", "image_url": image}


def file_part(source: Source, *, filename: str | None = None, media_type: str | None = None) -> Json:
    """A document or a sound, to put in a message's list of content.

    Args:
        source: The path or the bytes of a file of at most 20 MB.
        filename: What the model is told that it is called. By default the path's last part, or `file`.
        media_type: Such as `text/csv`. PDF, WAV, MP3, images and the usual text files need none.

    Returns:
        A `file` part with the data inline; for WAV or MP3, an `input_audio` part.
    """
    content = _read(source)
    found = format_of(content)
    if found.media_type.startswith("audio/") and media_type is None:
        return {"type": "input_audio", "input_audio": {"data": b64encode(content).decode(), "format": found.suffix[1:]}}
    filename = filename or (Path(source).name if isinstance(source, str | os.PathLike) else f"file{found.suffix}")
    known = _TYPES.get(Path(filename).suffix.lower()) if found.media_type == UNKNOWN_TYPE else found.media_type
    if not re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type := media_type or known or "", re.ASCII):
        raise ValueError(f"Say what type of file {filename} is, as in media_type='text/plain'.")
    return {"type": "file", "file": {"filename": filename, "file_data": _data_url(media_type, content)}}


def _read(source: Source) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        content = bytes(source)
    elif not isinstance(source, str | os.PathLike):
        raise TypeError(f"Give a path or bytes, not a {type(source).__name__}. Save it to a file or to bytes first.")
    elif isinstance(source, str) and re.match(r"https?://|data:", source):
        raise ValueError("Give a path or bytes, not a URL. Download it first, so that the study keeps what was sent.")
    else:
        with Path(source).expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    if not content:
        raise ValueError(f"{_name_of(source)} is empty.")
    if len(content) > MAX_BYTES:
        raise ValueError(f"{_name_of(source)} is over the limit of {MAX_BYTES // 10**6} MB. Shrink it or split it.")
    return content


def _name_of(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "What was given"


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
