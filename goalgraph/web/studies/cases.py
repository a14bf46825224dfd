"""A source of cases: all that the grid and the session page need of a registration, a bundle or another tool's logs."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from goalgraph._util.values import show
from goalgraph.web.studies.messages import Message
from goalgraph_analysis.report.wording import number

Value = bool | float | str | None
Words = tuple[str, ...]  # in lower case


class Case(NamedTuple):
    """One session, in brief.

    Attributes:
        item: The number of its row.
        state: `finished`, or why it has no outcomes.
        value: Of the outcome that was asked for.
        flaws: Of its replies, such as `cut off`.
    """

    id: str
    arm: str
    item: int
    repeat: int
    state: str
    value: Value
    flaws: tuple[str, ...]


class Heading(NamedTuple):
    """
    Attributes:
        url: Its grid is at `URL/cases`, and a session at `URL/sessions/ID`.
        noun: What a row is.
        marks: A word each, like `simulated`.
        notes: What a reader must know, a sentence each.
    """

    url: str
    name: str
    noun: str
    marks: Sequence[str] = ()
    notes: Sequence[str] = ()


class Score(NamedTuple):
    name: str
    value: object
    reason: str = ""


class Scoring(NamedTuple):
    """What one scorer gave, and the messages of any judge that it asked."""

    title: str
    scores: list[Score]
    messages: Sequence[Message] = ()
    failure: str = ""


@dataclass(frozen=True)
class Transcript:
    """
    Attributes:
        item: Its fields, as text.
        usage: Its tokens and cost, in words.
        failure: Why it was lost or crashed.
        notes: What else a reader must know, a sentence each.
    """

    item: dict[str, str]
    messages: list[Message]
    scorings: list[Scoring]
    usage: str = ""
    failure: str = ""
    notes: list[str] = field(default_factory=list)


class Source(Protocol):
    @property
    def heading(self) -> Heading: ...

    @property
    def arms(self) -> Sequence[str]:
        """In the order of the grid's columns."""

    @property
    def compared(self) -> Sequence[str]:
        """The arms to set side by side, unless the reader picks others."""

    @property
    def outcomes(self) -> Sequence[str]:
        """At least one, the most telling first."""

    @property
    def labels(self) -> Sequence[str]:
        """Each item's name, by its number."""

    def cases(self, outcome: str) -> Sequence[Case]:
        """Every session, begun or not. An item's repeats are in order."""

    def questions(self, cases: Sequence[Case]) -> list[str]:
        """A text by which to know each one's item."""

    def texts(self, cases: Sequence[Case]) -> Iterator[str]:
        """All that was said in each."""

    def containing(self, words: Words) -> Set[str]:
        """The ids of the sessions whose text has all of them."""

    def transcript(self, case: Case) -> Transcript: ...


def has_words(text: str, words: Words) -> bool:
    lower = text.lower()
    return all(word in lower for word in words)


def question_in(fields: dict[str, str]) -> str:
    """The field that is named as a question is, or else the longest; or all of them, if together they are short."""
    named = (fields[name] for name in ("question", "input", "prompt", "problem", "instruction") if fields.get(name))
    every = ", ".join(f"{name}: {text}" for name, text in fields.items())
    is_short = len(fields) > 1 and len(every) <= 100
    return next(named, None) or (every if is_short else max(fields.values(), key=len, default=""))


def cell(value: object) -> str:
    """A value as a table shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if value is None or isinstance(value, float) else show(value)
