"""The interface of a task: a keeper that holds a hidden rule and answers the player's moves."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import ClassVar, Literal, get_args

PLAYER, KEEPER = "player", "keeper"
_Verdict = Literal["accepted", "rejected", "no_move"]


@dataclass(frozen=True)
class Line:
    """One message of a conversation.

    Args:
        speaker: In a task, "player" or "keeper".
        text: What was said.
    """

    speaker: str
    text: str


@dataclass(frozen=True)
class Setup:
    """What one game is made from. The same setup and the same moves must give the same game.

    Args:
        rule: The hidden rule, one of the task's `rules`.
        rng: The only source of chance. The arms of a block get the same draws.
        variant: One of the task's `variants`, or "".
        order_salt: When set, it alone decides the order in which candidates are listed.
        data: The folder or file that the `task_data` setting names.
        number: The session's item if that is a whole number, or else its replicate.
    """

    rule: str
    rng: Random
    variant: str = ""
    _: KW_ONLY
    order_salt: str = ""
    data: Path | None = None
    number: int = 0

    def shuffled(self, candidates: Sequence[str]) -> list[str]:
        """Put candidates in an order that tells nothing of the answer.

        Args:
            candidates: What the player is to choose from.

        Returns:
            The same texts, in a new list.
        """
        drawn = self.rng.random()  # drawn either way, so that a salt changes nothing but the order
        return Random(self.order_salt or drawn).sample(sorted(candidates), len(candidates))


@dataclass(frozen=True, kw_only=True)
class MoveForm:
    """How a model is asked for its move.

    Args:
        name: The JSON field that holds it.
        pattern: A regular expression, with ^ and $, that constrained decoding holds the field to.
        quoted: The field's value is put in double quotes to make the message.
        prompt: The last line of every prompt.
    """

    name: str = "message"
    pattern: str = r'^[^."\\\n][^"\\\n]{0,299}$'
    quoted: bool = False
    prompt: str = "Make your next move."


@dataclass(frozen=True)
class Play:
    """What a player says in one turn.

    Args:
        message: Its words, with its move somewhere in them.
        claim: The rule that it states, if any.
    """

    message: str
    claim: str | None = None


@dataclass(frozen=True)
class ClaimCheck:
    """A stated rule, checked.

    Args:
        contradiction: An observation that the player was shown, and that the rule gets wrong.
        holdout_accuracy: For a rule that survives, its agreement with unseen cases. Never shown to a model.
    """

    contradiction: str | None = None
    holdout_accuracy: float | None = None


@dataclass(frozen=True)
class Answer:
    """A keeper's answer to one message. The player is shown `spoken` and `text`, and nothing else.

    Args:
        text: The keeper's own words.
        move: The move that was found in the message, or None.
        verdict: "accepted", "rejected", or "no_move" if none was found.
        advanced: The turn brought the task measurably nearer its end.
        solved: This turn completed the task. True at most once in a game.
        refuted: The move itself was wasted, which proves the aim behind it wrong for this game.
        retread: The move repeats one that had already failed.
        over: The game cannot go on.
        next_aim: What to aim for after an advance, should the judge offer nothing new.
        spoken: What the task's `persona` has to say. A model puts it in its own words, before `text`.
    """

    text: str
    move: str | None
    verdict: _Verdict
    _: KW_ONLY
    advanced: bool = False
    solved: bool = False
    refuted: bool = False
    retread: bool = False
    over: bool = False
    next_aim: str = ""
    spoken: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in get_args(_Verdict):
            raise ValueError(f"An Answer's verdict cannot be {self.verdict!r}. Use one of {get_args(_Verdict)}.")


class Task(ABC):
    """One game. Subclass it, set `goal` and `opening` in `__init__`, and try the class with `check_task`.

    Args:
        setup: What this game is made from.

    Attributes:
        rules: The hidden rules to choose from. The first is the default.
        variants: The values that `task_variant` may take, beside "".
        form: How a model is asked for its move.
        won_by_claim: The game cannot be won without stating a rule.
        goal: The player's standing brief, in view whatever the context window. It tells the truth about the
            feedback that the keeper gives.
        opening: The keeper's first message.
        claim_help: How to write a rule that `check_claim` understands. Without it, none is asked for.
        persona: Who speaks an answer's `spoken` part, such as a patient. Without it, that part is shown as it is.
        persona_remembers: The persona sees the whole conversation, whatever the context window.
    """

    rules: ClassVar[tuple[str, ...]]
    variants: ClassVar[tuple[str, ...]] = ()
    form: ClassVar[MoveForm] = MoveForm()
    won_by_claim: ClassVar[bool] = False

    goal: str
    opening: str
    claim_help: str = ""
    persona: str = ""
    persona_remembers: bool = False

    @abstractmethod
    def __init__(self, setup: Setup) -> None: ...

    @abstractmethod
    def answer(self, play: Play) -> Answer:
        """Answer any text at all. A game may be played on after it is solved.

        Args:
            play: The player's turn.

        Returns:
            What the player is told, and what the move achieved.
        """

    @classmethod
    @abstractmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        """Play as a competent player would. As a class method, it cannot see the hidden rule.

        Args:
            goal: The game's `goal`.
            conversation: All that has been said, from the opening on.

        Returns:
            The player's next turn.
        """

    @classmethod
    def rules_in(cls, data: Path | None) -> tuple[str, ...]:
        """List the rules on offer. Write it for a task that reads them from its data.

        Args:
            data: The folder or file that `task_data` names, if any.

        Returns:
            Their names, the default first.

        Raises:
            ValueError: The data are missing or cannot be read.
        """
        return cls.rules

    @classmethod
    def data_digest(cls, data: Path) -> str:
        """Hash what the task reads from its data.

        Args:
            data: The folder or file that `task_data` names.

        Returns:
            The hash, which is frozen into the plan; or "" if the task reads nothing.
        """
        return ""

    def check_claim(self, claim: str) -> ClaimCheck | None:
        """Test a stated rule against all that has been shown so far. It must change nothing.

        Args:
            claim: The rule, as the player wrote it.

        Returns:
            How it stands, or None if it cannot be read.
        """
        return None

    def refutation_of(self, message: str) -> str | None:
        """Tell the move guard whether a move has failed already. It must change nothing.

        Args:
            message: A draft of the player's turn.

        Returns:
            How its move failed, in words for the player; or None.
        """
        return None


def rules_of(task: type[Task], data: Path | None) -> tuple[str, ...]:
    """A task's `rules_in`, checked. Raises ValueError."""
    rules = task.rules_in(data)
    # ("one") is a text, whose letters would pass for rules.
    if isinstance(rules, str) or not rules or not all(isinstance(rule, str) for rule in rules):
        raise ValueError(f'{task.__name__}.rules must be a tuple of names, such as ("easy",), and is {rules!r}.')
    return tuple(rules)


def exchanges(conversation: Sequence[Line]) -> Iterator[tuple[str, str]]:
    """Each of the player's messages with the keeper's reply, whatever anyone else said in between."""
    for said, reply in pairwise(line for line in conversation if line.speaker in (PLAYER, KEEPER)):
        if said.speaker == PLAYER and reply.speaker == KEEPER:
            yield said.text, reply.text
