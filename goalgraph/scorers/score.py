"""What a scorer sees and gives."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from goalgraph.session import Json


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


Scorer = Callable[[Any, Mapping[str, Any]], Any]


class BuiltIn:
    """A scorer of ours. Each is a frozen dataclass with the field `of`. A plan holds its fields, not its code."""

    range: ClassVar[tuple[float, float] | None] = None  # of a value that is not yes or no

    def check_item(self, item: Any) -> None:
        """Raises ValueError, before anything is spent, for an item that it could not score."""

    def __call__(self, session: Any, outcomes: Json) -> Score:
        raise NotImplementedError
