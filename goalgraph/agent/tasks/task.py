"""The interface of a task: a keeper that holds a hidden rule and answers the player's moves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from random import Random
from typing import ClassVar, Literal, get_args

PLAYER, KEEPER = "player", "keeper"
_Verdict = Literal["accepted", "rejected", "no_move"]


@dataclass(frozen=True)
class Line:
    """One message of a conversation. In a task, `speaker` is "player" or "keeper"."""

    speaker: str
    text: str


@dataclass(frozen=True)
class Setup:
    """What one game is made from. The same setup and the same moves must give the same game.

    Attributes:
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
        """The candidates, in an order that tells nothing of the answer."""
        drawn = self.rng.random()  # drawn either way, so that a salt changes nothing but the order
        return Random(self.order_salt or drawn).sample(sorted(candidates), len(candidates))


@dataclass(frozen=True, kw_only=True)
class MoveForm:
    """How a model is asked for its move: as the JSON field `name`.

    Attributes:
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
    """What a player says in one turn, and the rule that it states, if any."""

    message: str
    claim: str | None = None


@dataclass(frozen=True)
class ClaimCheck:
    """A stated rule, checked.

    Attributes:
        contradiction: An observation that the player was shown, and that the rule gets wrong.
        holdout_accuracy: For a rule that survives, its agreement with unseen cases. Never shown to a model.
    """

    contradiction: str | None = None
    holdout_accuracy: float | None = None


@dataclass(frozen=True)
class Answer:
    """A keeper's answer to one message. The player is shown `spoken` and `text`, and nothing else.

    Attributes:
        text: The keeper's own words.
        move: The move that was found in the message.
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

    Attributes:
        rules: The hidden rules to choose from. The first is the default.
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
        """Answer any text at all. A game may be played on after it is solved."""

    @classmethod
    @abstractmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        """A competent player's next turn. As a class method, it cannot see the hidden rule."""

    @classmethod
    def rules_in(cls, data: Path | None) -> tuple[str, ...]:
        """The rules on offer, for a task that reads them from `task_data`. Raises ValueError if it cannot."""
        return cls.rules

    @classmethod
    def data_digest(cls, data: Path) -> str:
        """A hash of what the task reads from `task_data`. It is frozen into the plan."""
        return ""

    def check_claim(self, claim: str) -> ClaimCheck | None:
        """Test a stated rule against all that has been shown so far; None if it cannot be read. Changes nothing."""
        return None

    def refutation_of(self, message: str) -> str | None:
        """For the move guard: if this draft's move has failed already, say how. Changes nothing."""
        return None


def rules_of(task: type[Task], data: Path | None) -> tuple[str, ...]:
    """A task's `rules_in`, checked. Raises ValueError."""
    rules = task.rules_in(data)
    # ("one") is a text, whose letters would pass for rules.
    if isinstance(rules, str) or not rules or not all(isinstance(rule, str) for rule in rules):
        raise ValueError(f'{task.__name__}.rules must be a tuple of names, such as ("easy",), and is {rules!r}.')
    return tuple(rules)
