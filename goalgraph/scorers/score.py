"""What a scorer sees and gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path, PurePath
from typing import Any, ClassVar, Protocol

from goalgraph.session import CommandResult, Json, Reply


@dataclass(frozen=True)
class Score:
    """A scorer's value, with why.

    Args:
        value: The outcome. None is a missing value.
        reason: Shown in the transcript.
        extracted: False where no answer could be found to score. Such sessions are counted by arm, and a verdict
            that they could account for is withheld.
    """

    value: Any
    reason: str = ""
    _: KW_ONLY
    extracted: bool = True


class ScorerSession(Protocol):
    """A session without its arm or its settings. It also has `ask_async`, `step`, `nearest`, `lose` and `rng`."""

    @property
    def item(self) -> Any:
        """The session's item."""

    @property
    def folder(self) -> Path:
        """The session's folder, as the subject and the scorers before this one left it."""

    def transcript(self, role: str = "actor") -> list[Json]:
        """What a role was sent and what it replied.

        Args:
            role: Whose calls.

        Returns:
            The messages in OpenAI's chat format, in order. Those that a prompt only repeats are left out.
        """

    def ask(self, role: str, messages: Sequence[Mapping[str, Any]], **options: Any) -> Reply:
        """As `Session.ask`.

        Args:
            role: Any but `actor`, whose model is the same in every arm.
            messages: The conversation.
            **options: A `schema`, `tools`, or parameters.

        Returns:
            The model's reply.
        """

    def run(
        self,
        argv: Sequence[str | PurePath],
        env: Mapping[str, str | PurePath] | None = None,
        timeout: float | None = None,
        roles: Sequence[str] = (),
    ) -> CommandResult:
        """As `Session.run`.

        Args:
            argv: The program and its arguments.
            env: Variables to add.
            timeout: Seconds.
            roles: Those that its endpoint serves. By default it has none.

        Returns:
            How it ended.
        """


Scorer = Callable[[ScorerSession, Json], Any]


class BuiltIn:
    """A scorer of ours. Each is a frozen dataclass with the field `of`. A plan holds its fields, not its code."""

    range: ClassVar[tuple[float, float] | None] = None  # of a value that is not yes or no

    def check_item(self, item: Any) -> None:
        """Raises ValueError, before anything is spent, for an item that it could not score."""

    def check_together(self, items: Sequence[Any]) -> None:
        """Raises ValueError for items that it could score one by one, but not all in the same way.

        Args:
            items: Those of the study, each of which has passed `check_item`.
        """

    def __call__(self, session: Any, outcomes: Json) -> Score:
        raise NotImplementedError
