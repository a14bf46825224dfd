"""The members of Inspect's `.eval` files: a zip archive, once of Deflate and now of Zstandard."""

import copy
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import zstandard

from goalgraph_analysis.tabular.errors import TableError, quoted
from goalgraph_analysis.tabular.json_stream import JsonStream
from goalgraph_analysis.tabular.packing import check_growth

_ZSTANDARD = 93
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, zlib.error, zstandard.ZstdError, UnicodeDecodeError)


@contextmanager
def open_archive(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            check_growth(path, sum(each.file_size for each in archive.infolist()))
            yield archive
    except _DAMAGE:
        raise TableError("It is damaged or cut short. Get a whole copy, once Inspect has finished with it.") from None


@contextmanager
def open_member(archive: ZipFile, name: str) -> Iterator[JsonStream]:
    """Of members with one name, the last: Inspect appends a sample that it tries again."""
    member = archive.getinfo(name)
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED, _ZSTANDARD) or member.flag_bits & 1:
        raise TableError(f"{quoted(name)} in it is locked, or packed as Inspect never does. Use Inspect's own file.")
    packed = _ZstandardMember(archive, member) if member.compress_type == _ZSTANDARD else None
    with io.TextIOWrapper(io.BufferedReader(packed) if packed else archive.open(member), encoding="utf-8") as text:
        try:
            yield JsonStream(text)
        except TableError as error:
            raise TableError(f"In {quoted(name)}: {error}") from None


class _ZstandardMember(io.RawIOBase):
    """zipfile reads these only from Python 3.14, so it is asked for the packed bytes, and its checks are made here."""

    def __init__(self, archive: ZipFile, member: ZipInfo) -> None:
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = ZIP_STORED, member.compress_size
        del packed.CRC
        self._reader: Any = zstandard.ZstdDecompressor().stream_reader(archive.open(packed), read_across_frames=True)
        self._member, self._size, self._crc = member, 0, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._reader.read(min(len(buffer), self._member.file_size - self._size + 1))
        self._size, self._crc = self._size + len(data), zlib.crc32(data, self._crc)
        if self._size > self._member.file_size or (not data and self._crc != self._member.CRC):
            raise BadZipFile
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._reader.close()
        super().close()
