"""What an analysis finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from goalgraph_analysis.design import Design, Hypothesis, Tripwire

Status = Literal["complete", "incomplete", "invalid"]
Verdict = Literal["supported", "contradicted", "inconclusive", "invalid", "exploratory"]


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """One two-sided test. `no_effect` is where `effect` would lie if the arms did not differ."""

    effect: float
    ci: Interval
    p: float
    no_effect: float
    method: Literal["exact", "permutation"] = "exact"


@dataclass(frozen=True)
class Sample:
    """One arm's values of one metric. `missing` counts analysed sessions that gave none."""

    values: tuple[float, ...]
    missing: int
    mean: float | None
    median: float | None


@dataclass(frozen=True)
class HypothesisResult:
    """An unfinished run has no comparison and no verdict."""

    hypothesis: Hypothesis
    higher: Sample
    lower: Sample
    comparison: Comparison | None = None
    p_adjusted: float | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True)
class TripwireResult:
    """Of an arm's analysed `sessions`, the condition `held` in some and could not be told in `unknown`."""

    tripwire: Tripwire
    arm: str
    sessions: int
    held: int
    unknown: int
    tripped: bool

    @property
    def share(self) -> float | None:
        return self.held / self.sessions if self.sessions else None


@dataclass(frozen=True)
class Check:
    """An automatic tripwire's finding on one arm, made by whoever ran the sessions.

    Attributes:
        expects: What it looks for, in words.
        held: In how many of the arm's `sessions` that was so.
        state: `weak` held in few sessions; `reported` is never required; `waived` would not count if it tripped.
        note: A waiver's reason, or what was found.
    """

    name: str
    arm: str
    expects: str
    sessions: int
    held: int
    state: Literal["held", "weak", "tripped", "waived", "reported"]
    note: str = ""

    @property
    def share(self) -> float | None:
        return self.held / self.sessions if self.sessions else None


@dataclass(frozen=True)
class Flow:
    """What became of an arm's sessions."""

    assigned: int
    analysed: int
    lost: int

    @property
    def unfinished(self) -> int:
        return self.assigned - self.analysed - self.lost


@dataclass(frozen=True)
class Analysis:
    """`outcomes` holds, for each numeric outcome, each arm's values."""

    design: Design
    status: Status
    flow: dict[str, Flow]
    hypotheses: list[HypothesisResult]
    tripwires: list[TripwireResult]
    outcomes: dict[str, dict[str, Sample]]
    checks: list[Check]
