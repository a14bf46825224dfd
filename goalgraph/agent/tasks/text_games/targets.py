"""Scores a cleaning game, which has no quests, by where things end up."""

from collections.abc import Set
from pathlib import Path
from typing import Any

from goalgraph.agent.tasks.json_files import json_values
from goalgraph.agent.tasks.text_games.files import GameFile
from goalgraph.errors import hint

# An item, its holder, and "in" or "on".
Placement = tuple[str, str, str]
TIDYING_GOAL = (
    "Tidy the house: put each thing that is out of place where it belongs, and leave the rest where they are. "
    "The game does not say which is which, and ends when all is in place."
)


def targets_of(game: GameFile, path: Path | None) -> frozenset[Placement]:
    """Where each thing belongs; nothing, for a game that keeps its own score."""
    if game.description["quests"]:
        return frozenset()
    targets = read_targets(path) if path else _placements(game.metadata.get("targets", []))
    if not targets:
        raise ValueError(f"{game.path} has no quests. To score it as a cleaning game, set task_targets.")
    names = {key: str(about["name"]).casefold() for key, about in game.description["infos"] if about["name"]}
    for name in sorted({name for target in targets for name in target[:2]} - set(names.values())):
        raise ValueError(f"{path} names '{name}', which is not in {game.path}. {hint(name, names.values())}")
    placed = {
        (*(names.get(each["name"]) for each in fact["arguments"]), fact["name"]) for fact in game.description["world"]
    }
    if targets <= placed:
        raise ValueError(f"Everything in {path} is in place when {game.path} starts, so there is nothing to score.")
    return targets


def read_targets(path: Path) -> frozenset[Placement]:
    """A list of placements, or an object with several such lists among its values."""
    values = [each for value in json_values(path) for each in (value.values() if isinstance(value, dict) else [value])]
    entries = [entry for value in values if isinstance(value, list) for entry in value]
    wrong = [entry for entry in entries if not _is_placement(entry)]
    if wrong or not entries:
        found = f", and has {wrong[0]!r}" if wrong else ""
        raise ValueError(f'{path} must list placements such as ["milk", "refrigerator", "in"] (or "on"){found}.')
    targets = _placements(entries)
    items = [item for item, _, _ in targets]
    for item in sorted(item for item in items if items.count(item) > 1):
        raise ValueError(f"{path} gives '{item}' two places. Keep one.")
    return targets


def share_tidied(targets: Set[Placement], at_first: Set[Placement], now: Set[Placement]) -> float:
    """Of the things that began out of place. One that began in place and is no longer there cancels one."""
    return max(0.0, 1 - len(targets - now) / len(targets - at_first))


def _is_placement(entry: Any) -> bool:
    is_three_names = isinstance(entry, list) and len(entry) == 3 and all(isinstance(each, str) for each in entry)
    return is_three_names and entry[2].strip().casefold() in ("in", "on")


def _placements(entries: list[list[str]]) -> frozenset[Placement]:
    tidied = ([name.strip().casefold() for name in entry] for entry in entries)
    return frozenset((item, holder, relation) for item, holder, relation in tidied)
