"""Where each sample lies in its log, so that one can be read again without the rest."""

import io
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from goalgraph_analysis.tabular.errors import reading
from goalgraph_analysis.tabular.json_stream import JsonStream
from goalgraph_analysis.tabular.logs.archive import open_archive, open_member
from goalgraph_analysis.tabular.logs.formats import format_of

_READ_WHOLE = 1_000_000  # bytes


class Place(NamedTuple):
    """A member of an archive, or else a range of bytes."""

    path: Path
    member: str = ""
    start: int = 0
    end: int = 0


def places_in(path: Path) -> list[Place]:
    """In the order in which its reader gives its samples."""
    with reading(path):
        if (kind := format_of(path)) == "eval":
            with open_archive(path) as archive:
                names = dict.fromkeys(archive.namelist())
            return [Place(path, name) for name in names if name.startswith("samples/") and name.endswith(".json")]
        with path.open("rb") as file:
            skipped = file.seek(len(BOM_UTF8) * (file.read(len(BOM_UTF8)) == BOM_UTF8))
            # As Latin-1 each character is a byte, so the stream's offsets are the file's.
            stream, found = JsonStream(io.TextIOWrapper(file, "latin-1", newline="")), []
            for _ in _samples(stream) if kind == "inspect" else stream.records():
                start = stream.offset
                stream.skip()
                found.append(Place(path, "", skipped + start, skipped + stream.offset))
            return found


def records_at(places: Iterable[Place], keys: Collection[str] | None) -> Iterator[dict[str, Any]]:
    """Those members of each sample, or all, one sample at a time."""
    for (path, is_archive), own in groupby(places, lambda each: (each.path, bool(each.member))):
        with reading(path):
            if is_archive:
                with open_archive(path) as archive:
                    for each in own:
                        with open_member(archive, each.member) as stream:
                            yield _picked(stream, keys)
            else:
                with path.open("rb") as file:
                    yield from (_record(file, each, keys) for each in own)


def _samples(stream: JsonStream) -> Iterator[int]:
    for key in stream.members():
        if key == "samples" and stream.peek() == "[":
            yield from stream.elements()
        else:
            stream.skip()


def _record(file: BinaryIO, place: Place, keys: Collection[str] | None) -> dict[str, Any]:
    file.seek(place.start)
    if (size := place.end - place.start) <= _READ_WHOLE:
        return _picked(JsonStream(io.StringIO(file.read(size).decode(errors="replace"))), keys)
    text = io.TextIOWrapper(file, "utf-8", errors="replace")
    try:
        return _picked(JsonStream(text), keys)
    finally:
        text.detach()


def _picked(stream: JsonStream, keys: Collection[str] | None) -> dict[str, Any]:
    return stream.pick(keys) if keys else dict(stream.value())
