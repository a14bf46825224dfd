"""The images and files that a registration's prompts name, as they now are on disk."""

from collections.abc import Iterator
from pathlib import Path

from goalgraph._util.hashes import file_sha256, lines_sha256
from goalgraph.runtime.journal import before_damage, parse_lines, read_bytes
from goalgraph.runtime.message_files import FOLDER, data_of, parts_with_data, reference_to
from goalgraph.session import Json
from goalgraph.store.folder import Folder


def parts_in(entries: list[Json]) -> Iterator[Json]:
    """Those with data, from every prompt. A message that prompts share is looked at once."""
    messages = {id(each): each for entry in entries for each in entry.get("asked", {}).get("messages", ())}
    return parts_with_data(list(messages.values()))


def fault_in(path: Path) -> str | None:
    """A file's name begins with its hash. Git may have changed the line ends of one that is of no binary format."""
    if not path.is_file():
        return f"{FOLDER}/{path.name} was removed"
    is_whole = file_sha256(path) == path.stem or (not path.suffix and lines_sha256(path) == path.stem)
    return None if is_whole else f"{FOLDER}/{path.name} was edited or replaced"


def file_faults(folder: Folder) -> list[str]:
    """Each file is hashed once, a piece at a time."""
    named_by: dict[str, str] = {}
    for session_id in sorted(folder.session_ids()):
        if b'"stored"' in (data := read_bytes(path := folder.journal(session_id))):
            for part in parts_in(before_damage(parse_lines(data, path))):
                if isinstance(data_of(part), dict) and (reference := reference_to(part)):
                    named_by.setdefault(reference["stored"], session_id)
    faults = ((fault_in(folder.files / name), session_id) for name, session_id in named_by.items())
    return [f"{fault}; session {session_id} sent it" for fault, session_id in faults if fault]
