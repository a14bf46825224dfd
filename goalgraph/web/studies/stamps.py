"""What a study's files look like from outside, by which a change is noticed without reading them."""

import os
from contextlib import suppress
from dataclasses import dataclass

from goalgraph.store.folder import Folder


@dataclass(frozen=True)
class Stamp:
    """Of the files that results derive from. `sizes` go by path from the folder, and `last_write` is in nanoseconds."""

    hash: int
    sizes: dict[str, int]
    last_write: int


def stamp_of(folder: Folder) -> Stamp:
    found, derived = {}, (folder.results.name, folder.derived.name)
    for prefix in ("", f"{folder.sessions.name}/", f"{folder.blocks.name}/"):
        with suppress(FileNotFoundError), os.scandir(folder.path / prefix) as entries:
            for each in entries:
                if each.name.endswith((".json", ".jsonl")) and each.name not in derived:
                    with suppress(FileNotFoundError):
                        stat = each.stat()
                        found[prefix + each.name] = stat.st_size, stat.st_mtime_ns
    sizes = {name: size for name, (size, _) in found.items()}
    return Stamp(hash(frozenset(found.items())), sizes, max((written for _, written in found.values()), default=0))
