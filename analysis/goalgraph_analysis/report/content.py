"""What a report says besides the analysis itself."""

from dataclasses import dataclass, field
from typing import Literal

from goalgraph_analysis.results import Analysis

Kind = Literal["registered", "pilot", "sweep", "analysis"]


@dataclass(frozen=True)
class Table:
    """Cells of plain text. Each renderer does its own escaping."""

    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class ArmDesign:
    """How an arm works, as one of its sessions showed it: an SVG image and a text, of which one may be empty."""

    session: str
    picture: bytes
    text: str


@dataclass(frozen=True)
class PlanVersion:
    """An amended plan's words at one time. `about` says when that was, and why it was amended."""

    title: str
    about: str
    prose: str
    claims: list[str]


@dataclass(frozen=True)
class Answer:
    """One session's side of a case. `reason` is its scorer's."""

    arm: str
    session: str
    value: str
    reply: str
    reason: str


@dataclass(frozen=True)
class Case:
    """An item on which two arms differ, with the higher's answer first. `reason` is of a judge that compared them."""

    name: str
    question: dict[str, str]
    answers: tuple[Answer, Answer]
    reason: str


@dataclass(frozen=True)
class Disagreement:
    """`higher` is ahead of `lower` on `count` of the `compared` items or blocks, and furthest in `cases`."""

    metric: str
    higher: str
    lower: str
    count: int
    compared: int
    unit: str
    cases: list[Case]


@dataclass(frozen=True)
class Report:
    """
    Attributes:
        kind: An `analysis` is of anyone's data, with no plan behind it. Whatever is empty is left out.
        preregistration: The plan in prose; its first paragraph is the question.
        simulated: Scripted stand-ins played some role.
        facts: Short labelled facts about the plan: when it was frozen, its seed, and so on.
        differences: The settings that differ between arms.
        shared_settings: The settings that do not.
        spending: Calls, tokens, cost and odd replies, by arm.
        sessions: A row for each assigned session, but for the last `unlisted`.
        cautions: What a reader must know before trusting the verdicts.
        related: The study's pilots and other registrations.
        pictures: SVG images from sample sessions, by caption.
        deviations: Each departure from the registration, with how much data existed by then.
        transcripts: For each session in the first column of `sessions`, a path from the report to its transcript.
        designs: By arm, for those that have one.
        versions: Of a plan that was amended: as first frozen, and as each amendment left it.
        disagreements: For the sides that each hypothesis compares, one each way.
    """

    study: str
    name: str
    kind: Kind
    fingerprint: str
    preregistration: str
    simulated: bool
    analysis: Analysis
    facts: dict[str, str]
    differences: Table
    shared_settings: Table
    spending: Table
    sessions: Table
    cautions: list[str]
    related: list[str]
    pictures: dict[str, bytes]
    deviations: list[str] = field(default_factory=list)
    transcripts: dict[str, str] = field(default_factory=dict)
    designs: dict[str, ArmDesign] = field(default_factory=dict)
    unlisted: int = 0
    versions: list[PlanVersion] = field(default_factory=list)
    disagreements: list[Disagreement] = field(default_factory=list)

    @property
    def question(self) -> str:
        return _first_paragraph(self.preregistration)

    @property
    def first_question(self) -> str:
        """As it was before any amendment."""
        return _first_paragraph(self.versions[0].prose) if self.versions else self.question


def _first_paragraph(prose: str) -> str:
    return " ".join(prose.partition("\n\n")[0].split())
