"""A whole document.

These classes, with those of `nodes` and `loops`, are the schema. Fields stand in canonical order, one with no default
is required, and a field's key is its name in camel case without a trailing underscore.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, TypeAdapter

from goalgraph.workflow.document.leaves import (
    Count,
    Filled,
    Id,
    Line,
    Measure,
    Number,
    Origin,
    Scope,
    SlotKey,
    Zero,
    one_fault,
)
from goalgraph.workflow.document.loops import Loop
from goalgraph.workflow.document.nodes import AgentNode, Custom, Edge, Node
from goalgraph.workflow.document.schema import Part, choices_in

PolicyKind = Literal[
    "critic-isolation",
    "no-self-grading",
    "owner-per-artifact",
    "concurrency-cap",
    "no-live-graph-rewrite",
    "evidence-required",
]
Parameter = Annotated[str | Number | StrictBool, one_fault("a string, a number, true or false")]


@dataclass(frozen=True, kw_only=True)
class Policy(Part):
    id: Id
    kind: Annotated[PolicyKind | Custom, one_fault(f'{choices_in(PolicyKind)} or an object with "custom"')]
    scope: Scope
    params: Mapping[str, Parameter] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Group(Part):
    id: Id
    name: str
    members: tuple[Id, ...]
    coupled: StrictBool = False
    description: Line | None = None
    from_: Origin | None = None
    with_: Mapping[SlotKey, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Cost(Part):
    measure: Measure
    amount: Number


@dataclass(frozen=True, kw_only=True)
class Proposal(Part):
    summary: str
    patch: Any = None


@dataclass(frozen=True, kw_only=True)
class Amendment(Part):
    summary: str
    reason: str
    patch: Any = None


@dataclass(frozen=True, kw_only=True)
class RunNote(Part):
    id: Id
    run: str
    at: Scope
    started: str | None = None
    ended: str | None = None
    outcome: Filled | None = None
    verdict: str | None = None
    round: Count | None = None
    stop: str | None = None
    evidence: tuple[str, ...] = ()
    cost: Cost | None = None
    gaps: tuple[str, ...] = ()
    proposal: Proposal | None = None
    amendment: Amendment | None = None
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class Profile(Part):
    cost: Literal["low", "medium", "high"]
    speed: Literal["fast", "medium", "slow"]
    rigor: Literal["light", "standard", "high"]


@dataclass(frozen=True, kw_only=True)
class Slot(Part):
    key: str
    ask: str
    example: str


@dataclass(frozen=True, kw_only=True)
class Credit(Part):
    name: str
    url: str
    note: str


@dataclass(frozen=True, kw_only=True)
class Template(Part):
    kind: Literal["graph", "fragment"]
    title: str
    summary: str
    when_to_use: str
    not_for: str | None = None
    profile: Profile
    slots: tuple[Slot, ...] = ()
    tags: tuple[str, ...] = ()
    demo: str | None = None
    credits: tuple[Credit, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Target(Part):
    harness: Filled


@dataclass(frozen=True, kw_only=True)
class Constraints(Part):
    budget: str | None = None
    time: str | None = None
    other: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lineage(Part):
    pattern: str | None = None
    from_: str | None = None


@dataclass(frozen=True, kw_only=True)
class Position(Part):
    x: Number
    y: Number
    w: Number | None = None
    h: Number | None = None


@dataclass(frozen=True, kw_only=True)
class Document(Part):
    grooph: Zero
    id: Id
    name: str
    version: Count
    goal: str | None = None
    target: Target | None = None
    constraints: Constraints | None = None
    adaptation: Literal["adaptive", "propose", "fixed"] = "adaptive"
    lineage: Lineage | None = None
    template: Template | None = None
    description: str | None = None
    nodes: tuple[Annotated[Node, Field(discriminator="kind")], ...]
    edges: tuple[Edge, ...]
    loops: tuple[Loop, ...]
    policies: tuple[Policy, ...] = ()
    groups: tuple[Group, ...] = ()
    notes: tuple[RunNote, ...] = ()
    layout: Mapping[Id, Position] = field(default_factory=dict)

    # The JSON that was read, in its own order: unknown keys are kept here, and an absent key differs from a default.
    # It is no argument of the constructor, so that a document changed with `dataclasses.replace` has no stale text.
    json: Mapping[str, Any] = field(init=False, repr=False, compare=False)

    @property
    def agents(self) -> list[AgentNode]:
        """The agents' and the persons' steps."""
        return [node for node in self.nodes if isinstance(node, AgentNode)]

    def ids(self) -> list[str]:
        """Of the graph and of everything in it, which share one set of names."""
        kinds = (self.nodes, self.edges, self.loops, self.groups, self.policies, self.notes)
        return [self.id, *(part.id for parts in kinds for part in parts)]


@cache
def document_adapter() -> TypeAdapter[Document]:
    """It checks JSON, and gives the JSON Schema."""
    return TypeAdapter(Document)
