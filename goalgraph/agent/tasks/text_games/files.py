"""Finds and checks a user's games, without loading TextWorld."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from goalgraph._util.hashes import digest
from goalgraph.agent.tasks.json_files import json_values
from goalgraph.session import Json

_HEADER = 0x40
_LENGTH, _CHECKSUM = slice(0x1A, 0x1C), slice(0x1C, 0x1E)


@dataclass(frozen=True)
class GameFile:
    """`description` is TextWorld's JSON. `story` is the compiled game, if the file was a .z8."""

    path: Path
    description: Json
    story: bytes | None

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.suffix.lower() != ".z8":
            return cls(path, _description(path), None)
        beside = next((each for each in map(path.with_suffix, (".json", ".JSON")) if each.is_file()), None)
        if beside is None:
            raise ValueError(f"{path} needs the .json that TextWorld wrote beside it, which gives its commands.")
        story = path.read_bytes()
        if not _is_whole(story):
            raise ValueError(f"{path} is damaged, or is no .z8 game. Name its .json instead, to compile it afresh.")
        return cls(path, _description(beside), story)

    @property
    def metadata(self) -> Json:
        return self.description.get("metadata") or {}

    @property
    def sha256(self) -> str:
        return digest([self.description, self.story and hashlib.sha256(self.story).hexdigest()])


def game_files(data: Path) -> dict[str, Path]:
    """The game that `data` is, or those in that folder, by name. Of a .z8 and its .json, the first stands for both."""
    if data.is_file():
        return {data.stem: data}
    if not data.is_dir():
        raise ValueError(f"There is no file or folder {data}. Set task_data to a TextWorld game, or leave it out.")
    files = sorted(path for path in data.iterdir() if path.is_file() and not path.name.startswith("."))
    games = {path.stem: path for path in files if path.suffix.lower() == ".json" and _is_game(json_values(path))}
    games |= {path.stem: path for path in files if path.suffix.lower() == ".z8"}
    if not games:
        raise ValueError(f"{data} holds no TextWorld game (.z8 or .json).")
    return games


def _description(path: Path) -> Json:
    values = json_values(path)
    if not _is_game(values):
        raise ValueError(f"{path} is not a TextWorld game. Name a .z8, or the .json that TextWorld writes beside one.")
    description: Json = values[0]
    return description


def _is_game(values: list[Any]) -> bool:
    return len(values) == 1 and isinstance(values[0], dict) and {"world", "quests", "infos"} <= values[0].keys()


def _is_whole(story: bytes) -> bool:
    """By the Z-machine's own header. The interpreter ends the whole process on a file that it cannot run."""
    length = 8 * int.from_bytes(story[_LENGTH])
    fits = story[:1] == b"\x08" and _HEADER < length <= len(story)
    return fits and sum(story[_HEADER:length]) % 0x10000 == int.from_bytes(story[_CHECKSUM])
