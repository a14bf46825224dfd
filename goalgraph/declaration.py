"""What a subject may say of itself, so that a plan can be checked before it is played."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from goalgraph.session import Config, Json, Subject

if TYPE_CHECKING:
    from pydantic import BaseModel

S = TypeVar("S", bound=Subject)


@dataclass(frozen=True)
class Planning:
    """What surrounds an arm's settings: its model blocks, the stages that run before it, its items and repeats."""

    roles: Sequence[str]
    stages: Sequence[str]
    items: Sequence[Any]
    replicates: int = 1


@dataclass(frozen=True)
class Trace:
    """What a setting leaves in a session's outcomes or turn rows, as a tripwire's condition.

    `some`: the arm is dead if no session shows it. `none`: it is spoilt if any does. `report`: only counted.
    `varies`: the condition is one turn column, and the arm is dead if that only ever has one value.
    """

    setting: str
    condition: str
    expect: Literal["some", "none", "report", "varies"] = "some"


@dataclass(frozen=True)
class Declaration:
    """What a subject says of itself; see `declare`. Without `outcomes`, its names are known only once it has run."""

    outcomes: Mapping[str, type] | None = None
    columns: Sequence[str] = ()
    settings: type[BaseModel] | None = None
    complete: Callable[[Any, Planning], BaseModel] | None = None
    traces: Callable[[Any, Any], Sequence[Trace]] | None = None
    most_calls: Callable[[Any], Mapping[str, int]] | None = None
    most_carried: Callable[[Any, int], int | None] | None = None

    def read(self, settings: Json) -> Any:
        """An arm's settings as the functions here take them."""
        if self.settings is None:
            return Config(settings, set())
        return self.settings(**{name: settings[name] for name in self.settings.model_fields})


def declare(
    *,
    outcomes: Mapping[str, type],
    columns: Sequence[str] = (),
    settings: type[BaseModel] | None = None,
    complete: Callable[[Any, Planning], BaseModel] | None = None,
    traces: Callable[[Any, Any], Sequence[Trace]] | None = None,
    most_calls: Callable[[Any], Mapping[str, int]] | None = None,
    most_carried: Callable[[Any, int], int | None] | None = None,
) -> Callable[[S], S]:
    """Decorate a subject, so that more can be checked before any spend and more can be caught after.

    Args:
        outcomes: The name and type (`bool`, `int`, `float`, `str`) of each value that it returns.
        columns: The names in its turn rows, which tripwires may read.
        settings: A pydantic model of its settings, with their defaults. The functions below get instances of it.
        complete: Takes an arm's settings and returns them as they are to be frozen, with the hash of an input file
            added, say. It refuses them by raising ValueError.
        traces: Takes an arm's settings and those of one that it is compared with, and returns what the first must
            show. These replace the check that each differing setting was read.
        most_calls: Takes an arm's settings, and returns the most calls that a session can make in each role.
            A role without a model block is counted as the actor.
        most_carried: Takes an arm's settings and the most tokens in one reply. It returns the most tokens of earlier
            replies that one prompt can hold, or None if a prompt can hold them all.
    """

    def decorate(subject: S) -> S:
        vars(subject)["declaration"] = Declaration(
            outcomes, columns, settings, complete, traces, most_calls, most_carried
        )
        return subject

    return decorate


def declaration_of(subject: Subject) -> Declaration:
    return getattr(subject, "declaration", Declaration())
