"""Writes a zip whose bytes depend only on its files, and unpacks one from a stranger."""

import io
import os
import re
import shutil
import stat
import unicodedata
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from goalgraph.errors import BadInputError

MAX_FILES = 250_000
MAX_FILE_BYTES, MAX_BYTES = 2**30, 2**33  # unpacked
MAX_RATIO, _ANY_RATIO_BYTES = 200, 2**24  # unpacked to packed, past a size at which it does not matter
_MAX_INDEX_BYTES = 200 * MAX_FILES
_MAX_NAME, _MAX_PART, _MAX_DEPTH = 700, 255, 32
_NOT_IN_A_PART = re.compile(r"[\\\x00-\x1f\x7f\ud800-\udfff]|^[A-Za-z]:|^[. ]*$")
_PIECE = 2**20


def is_safe_name(name: str) -> bool:
    """Whether it can name only an ordinary file inside a folder."""
    parts = name.split("/")
    if len(name) > _MAX_NAME or len(parts) > _MAX_DEPTH or any(map(_NOT_IN_A_PART.search, parts)):
        return False
    if os.name == "nt" and any(":" in part or PureWindowsPath(part).is_reserved() for part in parts):
        return False
    return all(len(part.encode()) <= _MAX_PART for part in parts)


def _check(sizes: Iterable[tuple[str, int]]) -> None:
    """Raises ValueError, with the reason."""
    files, folders, total = dict[str, str](), set[str](), 0
    for name, size in sizes:
        if not is_safe_name(name):
            raise ValueError(f"{name!r:.200} is not a plain name within it")
        if (key := unicodedata.normalize("NFC", name).casefold()) in files:
            raise ValueError(f"{files[key]!r:.200} and {name!r:.200} are one name on some file systems")
        files[key], total = name, total + size
        folders.update(key[: found.start()] for found in re.finditer("/", key))
        if size > MAX_FILE_BYTES:
            raise ValueError(f"{name!r:.200} has {size:,} bytes, and the most for a file is {MAX_FILE_BYTES:,}")
        if len(files) > MAX_FILES or len(folders) > MAX_FILES:
            raise ValueError(f"it has more than {MAX_FILES:,} files or folders")
    if total > MAX_BYTES:
        raise ValueError(f"its files have {total:,} bytes, and the most is {MAX_BYTES:,}")
    if both := folders & files.keys():
        raise ValueError(f"{files[min(both)]!r:.200} is both a file and a folder")


def write_zip(path: Path, members: Mapping[str, Path | bytes]) -> None:
    """In the order of their names, with no dates, owners or modes but whether a file may be run."""
    sizes = {name: len(each) if isinstance(each, bytes) else each.stat().st_size for name, each in members.items()}
    try:
        _check(sizes.items())
    except ValueError as error:
        raise BadInputError(f"No zip was written, since it could not be opened again: {error}.") from None
    with ZipFile(path, "x") as archive:
        for name, content in sorted(members.items()):
            is_program = isinstance(content, Path) and content.stat().st_mode & stat.S_IXUSR
            member = ZipInfo(name)
            member.create_system, member.file_size = 3, sizes[name]
            member.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as source:
                member.compress_type = ZIP_STORED if _packs_like_a_bomb(source, sizes[name]) else ZIP_DEFLATED
                source.seek(0)
                with archive.open(member, "w") as target:
                    shutil.copyfileobj(source, target, _PIECE)


def _packs_like_a_bomb(source: io.BufferedIOBase, size: int) -> bool:
    if size < 50 * MAX_RATIO:  # its headers alone take more room than that share of it
        return False
    packer, packed = zlib.compressobj(), 0
    while packed * MAX_RATIO <= size and (piece := source.read(_PIECE)):
        packed += len(packer.compress(piece))
    return (packed + len(packer.flush())) * MAX_RATIO <= size


class _Bounded(io.BufferedReader):
    """`ZipFile` reads the whole index at once, before anything in it can be counted."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > _MAX_INDEX_BYTES:
            raise ValueError(f"its index has {size:,} bytes, and the most is {_MAX_INDEX_BYTES:,}")
        return super().read(size)


def unpack(path: Path, folder: Path) -> list[str]:
    """Nothing is written until every name and size has passed, and no file grows past its stated size.

    Args:
        path: The zip.
        folder: An empty one.

    Returns:
        The names of its files.

    Raises:
        BadInputError: It is malformed, or over a limit.
    """
    try:
        with _Bounded(io.FileIO(path)) as file, ZipFile(file) as archive:
            members = _checked(archive.infolist(), path.stat().st_size, shutil.disk_usage(folder).free)
            for member in members:
                (target := folder / member.filename).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, target.open("xb") as written:
                    shutil.copyfileobj(source, written, _PIECE)
                if member.external_attr >> 16 & stat.S_IXUSR:
                    target.chmod(0o700)
    except (BadZipFile, EOFError, NotImplementedError, OSError, OverflowError, ValueError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or str(error) or "it ends too soon"
        raise BadInputError(f"{path} is refused: {reason!s:.500}.") from None
    return [member.filename for member in members]


def _checked(members: list[ZipInfo], packed: int, room: int) -> list[ZipInfo]:
    """Without the entries for folders that other tools add."""
    if len(members) > MAX_FILES:
        raise ValueError(f"it has {len(members):,} files, and the most is {MAX_FILES:,}")
    for each in members:
        if not is_safe_name(each.orig_filename.removesuffix("/")):
            raise ValueError(f"{each.orig_filename!r:.200} is not a plain name within it")
        if stat.S_IFMT(each.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise ValueError(f"{each.filename!r:.200} is a link or a device")
        if each.flag_bits & 1 or each.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError(f"{each.filename!r:.200} is encrypted, or packed otherwise than by deflate")
    files = [each for each in members if not each.is_dir()]
    _check((each.filename, each.file_size) for each in files)
    total = sum(each.file_size for each in files)
    if total > max(_ANY_RATIO_BYTES, MAX_RATIO * packed):
        raise ValueError(f"it would unpack to {total:,} bytes, over {MAX_RATIO} times its size")
    if total > room:
        raise ValueError(f"it would unpack to {total:,} bytes, and the temporary folder has room for {room:,}")
    return files
