"""The cache of playable games. Of several threads or processes that miss a game, one builds it."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from goalgraph._util.hashes import digest, file_sha256
from goalgraph.agent.tasks.cache import cache_folder
from goalgraph.agent.tasks.text_games.files import GameFile

_STORY = "game.z8"
_MAKER = Path(__file__).with_name("maker.py")
_INFORM_PROBLEM = re.compile(r">--> (.*(?:\n {4}.*)*)")


def textworld_version() -> str:
    if find_spec("textworld") is None:
        raise ValueError(
            "task=textworld needs TextWorld, which is an extra because its engine is GPL. "
            'In a clone of GoalGraph, run: pip install ".[textworld]" (on Linux or macOS, with a C compiler).'
        )
    return version("textworld")


def generated(rule: str, seed: int) -> Path:
    key = [rule, seed, file_sha256(_MAKER)]
    return _cached(key, lambda story: _build(story, f"the game {rule} with seed {seed}", rule, str(seed)))


def compiled(game: GameFile) -> Path:
    """A .z8 is copied too, so that it is played as it was when it was hashed."""

    def build(story: Path) -> None:
        story.with_suffix(".json").write_text(json.dumps(game.description))
        if game.story is not None:
            story.write_bytes(game.story)
        _build(story, str(game.path))

    return _cached(game.sha256, build)


def _cached(key: object, build: Callable[[Path], None]) -> Path:
    games = cache_folder() / "games"
    folder = games / digest([key, textworld_version()])[:32]
    if _is_playable(folder):
        return folder / _STORY
    try:
        games.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")), TemporaryDirectory(dir=games) as scratch:
            if not _is_playable(folder):
                draft = Path(scratch, "draft")
                draft.mkdir()
                build(draft / _STORY)
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
    except OSError as error:
        raise ValueError(f"Cannot keep games in {games}: {error.strerror}. Set XDG_CACHE_HOME elsewhere.") from None
    return folder / _STORY


def _is_playable(folder: Path) -> bool:
    try:
        GameFile.read(folder / _STORY)
    except (OSError, ValueError):
        return False
    return True


def _build(story: Path, name: str, *arguments: str) -> None:
    """In a process of its own: TextWorld's generators follow the order of sets, and share one parser."""
    command = [sys.executable, "-P", str(_MAKER), str(story), *arguments]
    done = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "0"}, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"TextWorld cannot build {name}: {_reason(done.stderr)[:300]}")


def _reason(stderr: str) -> str:
    """The compiler's first problem, if it got that far: its last line only points to a draft that is now gone."""
    if problem := _INFORM_PROBLEM.search(stderr):
        return " ".join(problem[1].split())
    return next((line for line in reversed(stderr.splitlines()) if line.strip()), "it was stopped")
