"""Two kinds of task that give a score and hide no rule: a world to move in, and documents to read."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from goalgraph.agent.tasks.task import Line, Play, Setup, Task

# A world's answer to anything else. It tells nothing of the world, so no memory takes it in.
NOT_A_COMMAND = "That is not one of the commands."


@dataclass(frozen=True)
class Score:
    """Each field is an outcome; docs/columns.md describes them. None means that it does not apply."""

    instance: str | None = None
    score: float | None = None
    steps: int | None = None
    won: bool | None = None
    exact_match: bool | None = None
    f1: float | None = None


@dataclass(frozen=True)
class Surroundings:
    """What the player can see now. `exits` are directions, closed ones too; `go DIRECTION` takes an open one."""

    room: str
    exits: tuple[str, ...]
    commands: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SetupWithTargets(Setup):
    """What a world is given where `task_targets` names a file. `Setup` itself is public, and this is not."""

    targets: Path


class Scored(Task):
    """The actor gives a reason, of up to `longest_reason` characters, before its move."""

    longest_reason: ClassVar[int]

    @abstractmethod
    def score(self) -> Score: ...

    @classmethod
    @abstractmethod
    def check(cls, setup: Setup) -> None:
        """Raise ValueError if this game could not be played, so that nothing is spent on it."""

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        raise NotImplementedError(f"No script can play {cls.__name__} from its text alone.")


class World(Scored):
    """Rooms, in which only the listed commands are moves."""

    @abstractmethod
    def surroundings(self) -> Surroundings: ...


class Reading(Scored):
    """The player is shown the `documents`, a message each, and then the opening, which asks about them."""

    documents: Sequence[str]

    @classmethod
    @abstractmethod
    def most_documents(cls, data: Path | None) -> int: ...


def listed(message: str, commands: Sequence[str]) -> str | None:
    """The command that a message is, whatever its case, spacing and closing full stop."""

    def key(text: str) -> list[str]:
        return text.casefold().strip().removesuffix(".").split()

    return next((command for command in commands if key(command) == key(message)), None)
