"""Loops, with their bars and their six kinds of stop."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from goalgraph.workflow.document.leaves import Id, Limit, Measure, Number, Positive
from goalgraph.workflow.document.schema import Part


@dataclass(frozen=True, kw_only=True)
class Evidence(Part):
    kind: Literal["file", "url", "metric", "checklist", "answer-key", "artifact"]
    ref: str
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Bar(Part):
    name: str
    inspects: tuple[Evidence, ...]
    acceptance: str
    aspiration: str | None = None
    answer_key_from: Id | None = None


@dataclass(frozen=True, kw_only=True)
class HumanStop(Part):
    kind: Literal["human"]
    every: Positive | None = None
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class BudgetStop(Part):
    kind: Literal["budget"]
    measure: Measure
    limit: Limit
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class BarPassedStop(Part):
    kind: Literal["bar-passed"]
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class DiminishingReturnsStop(Part):
    kind: Literal["diminishing-returns"]
    rounds: Positive
    metric: str | None = None
    threshold: Number | None = None
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class EvidenceInvalidStop(Part):
    kind: Literal["evidence-invalid"]
    rounds: Positive
    then: Id | None = None


@dataclass(frozen=True, kw_only=True)
class MaxIterationsStop(Part):
    kind: Literal["max-iterations"]
    n: Positive
    then: Id | None = None


Stop = HumanStop | BudgetStop | BarPassedStop | DiminishingReturnsStop | EvidenceInvalidStop | MaxIterationsStop


@dataclass(frozen=True, kw_only=True)
class Loop(Part):
    id: Id
    name: str
    members: tuple[Id, ...]
    back: tuple[Id, ...]
    mode: Literal["grind", "judgment"] | None = None
    bar: Bar | None = None
    stops: tuple[Annotated[Stop, Field(discriminator="kind")], ...]
