"""The interface of an observation memory: it takes in what the agent sees, and offers some of it back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from goalgraph.session import Reply

Rank = Callable[[Sequence[str], Sequence[str], int], list[list[tuple[int, float]]]]


@dataclass(frozen=True)
class Observation:
    """One thing that the agent was told.

    Args:
        step: Its place among the observations, from 0.
        action: What the agent had just said or done, or "".
        text: What it was told, word for word.
        lasting: It is a document, which no later observation puts out of date.
    """

    step: int
    action: str
    text: str
    lasting: bool = False

    @property
    def content(self) -> str:
        """The action and the text, on one line."""
        return " ".join((f"{self.action} -> {self.text}" if self.action else self.text).split())

    def __str__(self) -> str:
        return f"[{self.step}] {self.content}"


@dataclass(frozen=True)
class Cue:
    """What the agent is about to act on.

    Args:
        latest: The last message that it heard.
        plan: Its subgoals and its aim; failing those, its goal.
        hidden: Observations whose step is below this are out of its view. The rest need no recalling.
    """

    latest: str
    plan: str
    hidden: int

    @property
    def query(self) -> str:
        """Both texts as one, to search by."""
        return f"{self.plan}\n{self.latest}"


@dataclass(frozen=True)
class MemorySetup:
    """All that a memory may use. Both functions are journalled, so a session can be resumed and replayed.

    Args:
        ask: `ask(messages, schema=None)` calls the memory's model.
        rank: `rank(texts, candidates, k)` gives, for each text, the index and similarity of its `k` nearest
            candidates, best first.
        observations: Those taken in so far, by step. It grows after each `observe`.
        goal: The agent's standing brief.
        chars: The setting `observation_recall_chars`.
        k: The setting `observation_recall_k`.
    """

    ask: Callable[..., Reply]
    rank: Rank
    observations: Sequence[Observation]
    goal: str
    chars: int
    k: int


class Memory(ABC):
    """One agent's memory of one session. Only `recall` must be written.

    Args:
        setup: All that it may use, kept as `self.setup`.

    Attributes:
        calls_to_observe, calls_to_recall: The most model calls that each makes, for the ceiling on spending.
    """

    calls_to_observe: ClassVar[int] = 0
    calls_to_recall: ClassVar[int] = 0

    def __init__(self, setup: MemorySetup) -> None:
        self.setup = setup

    def observe(self, observation: Observation) -> None:  # noqa: B027
        """Take in a new observation. Change nothing until the last call has returned, since any may fail.

        Args:
            observation: What the agent has just been told.
        """

    @abstractmethod
    def recall(self, cue: Cue) -> Sequence[str]:
        """Choose what to remind the agent of.

        Args:
            cue: What it is about to act on.

        Returns:
            Entries for the prompt, best first. Those past the budget are cut off for you.
        """

    def save(self) -> Any:
        """Give its state, to be stored.

        Returns:
            What it holds beside the observations, as a JSON value.
        """
        return None

    def restore(self, state: Any) -> None:  # noqa: B027
        """Carry on from a stored state.

        Args:
            state: What `save` gave.
        """
