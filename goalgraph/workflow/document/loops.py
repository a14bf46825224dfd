"""Loops, with their bars and their six kinds of stop."""

from dataclasses import dataclass
from typing import Literal

from goalgraph.workflow.document.leaves import Id, Limit, Measure, Positive


@dataclass(frozen=True, kw_only=True)
class Evidence:
    kind: Literal["file", "url", "metric", "checklist", "answer-key", "artifact"]
    ref: str
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Bar:
    name: str
    inspects: tuple[Evidence, ...]
    acceptance: str
    aspiration: str | None = None
    answer_key_from: Id | None = None


@dataclass(frozen=True, kw_only=True)
class HumanStop:
    kind: Literal["human"]
    every: Positive | None = None
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class BudgetStop:
    kind: Literal["budget"]
    measure: Measure
    limit: Limit
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class BarPassedStop:
    kind: Literal["bar-passed"]
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class DiminishingReturnsStop:
    kind: Literal["diminishing-returns"]
    rounds: Positive
    metric: str | None = None
    threshold: float | None = None
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class EvidenceInvalidStop:
    kind: Literal["evidence-invalid"]
    rounds: Positive
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class MaxIterationsStop:
    kind: Literal["max-iterations"]
    n: Positive
    then: Id | None = None


Stop = HumanStop | BudgetStop | BarPassedStop | DiminishingReturnsStop | EvidenceInvalidStop | MaxIterationsStop


@dataclass(frozen=True, kw_only=True)
class Loop:
    id: Id
    name: str
    members: tuple[Id, ...]
    back: tuple[Id, ...]
    mode: Literal["grind", "judgment"] | None = None
    bar: Bar | None = None
    stops: tuple[Stop, ...]
