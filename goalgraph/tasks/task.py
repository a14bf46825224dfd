"""What the agent needs of a task."""

from dataclasses import dataclass
from typing import Literal, Protocol

from goalgraph.session import Json


@dataclass(frozen=True)
class Answer:
    """A keeper's answer to one message. The agent is shown `text` alone.

    Attributes:
        move: The move that was found in the message.
        advanced: The move brought the task measurably nearer its end.
        solved: This move completed the task.
        refuted: The move proves the current aim wrong.
        next_aim: What to aim for after an advance, should the judge offer nothing new.
    """

    text: str
    move: str | None
    verdict: Literal["accepted", "rejected", "no_move"]
    advanced: bool = False
    solved: bool = False
    refuted: bool = False
    next_aim: str = ""


class Task(Protocol):
    """One session's game. Nothing that it shows may give the hidden rule away."""

    @property
    def goal(self) -> str:
        """The standing brief, which stays in view whatever the context window."""

    @property
    def opening(self) -> str:
        """The keeper's first message."""

    def answer(self, message: str) -> Answer: ...

    def outcomes(self) -> Json:
        """The task's own measures of the session so far."""
