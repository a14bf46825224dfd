"""A whole document.

These classes, with those of `nodes` and `loops`, are the schema. Fields stand in canonical order, one with no default
is required, and a field's key is its name in camel case without a trailing underscore.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from goalgraph.workflow.document.leaves import Count, Filled, Id, Line, Measure, Origin, Scope, SlotKey
from goalgraph.workflow.document.loops import Loop
from goalgraph.workflow.document.nodes import AgentNode, Custom, Edge, Node

PolicyKind = Literal[
    "critic-isolation",
    "no-self-grading",
    "owner-per-artifact",
    "concurrency-cap",
    "no-live-graph-rewrite",
    "evidence-required",
]


@dataclass(frozen=True, kw_only=True)
class Policy:
    id: Id
    kind: PolicyKind | Custom
    scope: Scope
    params: Mapping[str, str | float | bool] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Group:
    id: Id
    name: str
    members: tuple[Id, ...]
    coupled: bool = False
    description: Line | None = None
    from_: Origin | None = None
    with_: Mapping[SlotKey, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Cost:
    measure: Measure
    amount: float


@dataclass(frozen=True, kw_only=True)
class Proposal:
    summary: str
    patch: Any = None


@dataclass(frozen=True, kw_only=True)
class Amendment:
    summary: str
    reason: str
    patch: Any = None


@dataclass(frozen=True, kw_only=True)
class RunNote:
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
class Profile:
    cost: Literal["low", "medium", "high"]
    speed: Literal["fast", "medium", "slow"]
    rigor: Literal["light", "standard", "high"]


@dataclass(frozen=True, kw_only=True)
class Slot:
    key: str
    ask: str
    example: str


@dataclass(frozen=True, kw_only=True)
class Credit:
    name: str
    url: str
    note: str


@dataclass(frozen=True, kw_only=True)
class Template:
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
class Target:
    harness: Filled


@dataclass(frozen=True, kw_only=True)
class Constraints:
    budget: str | None = None
    time: str | None = None
    other: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lineage:
    pattern: str | None = None
    from_: str | None = None


@dataclass(frozen=True, kw_only=True)
class Position:
    x: float
    y: float
    w: float | None = None
    h: float | None = None


@dataclass(frozen=True, kw_only=True)
class Document:
    grooph: Literal[0]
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
    nodes: tuple[Node, ...]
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
