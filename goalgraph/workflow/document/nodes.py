"""The five kinds of node, and the edges between them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeGuard

from pydantic import StrictBool

from goalgraph.workflow.document.leaves import Count, Id, Line, Number, Outputs, Positive, Token, one_fault
from goalgraph.workflow.document.schema import Part, choices_in

Role = Literal["lead", "planner", "builder", "critic", "tester", "researcher", "red-team", "judge", "synthesizer"]
When = Literal["always", "pass", "fail"]


@dataclass(frozen=True, kw_only=True)
class Custom(Part):
    custom: str


@dataclass(frozen=True, kw_only=True)
class Model(Part):
    tier: Literal["frontier", "strong", "fast"]
    pin: Mapping[str, Token] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Node(Part):
    id: Id
    kind: str
    name: str
    description: str | None = None
    coupled: StrictBool = False


@dataclass(frozen=True, kw_only=True)
class AgentNode(_Node):
    kind: Literal["agent"]
    by: Literal["agent", "person"] = "agent"
    role: Annotated[Role | Custom, one_fault(f'{choices_in(Role)} or an object with "custom"')]
    model: Model | None = None
    effort: Literal["low", "medium", "high", "max"] | None = None
    brief: str
    inputs: tuple[str, ...] = ()
    outputs: Outputs
    allow: tuple[Line, ...] = ()
    deny: tuple[Line, ...] = ()
    owns: tuple[str, ...] = ()
    irreversible: tuple[str, ...] = ()
    skills: tuple[Token, ...] = ()

    @property
    def role_name(self) -> str:
        return self.role.custom if isinstance(self.role, Custom) else self.role


@dataclass(frozen=True, kw_only=True)
class GateNode(_Node):
    kind: Literal["human-gate"]
    prompt: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Check(Part):
    kind: Literal["command", "tests", "diff", "metric", "evidence"]
    run: str | None = None
    pass_: str
    threshold: Number | None = None


@dataclass(frozen=True, kw_only=True)
class CheckNode(_Node):
    kind: Literal["check"]
    check: Check


@dataclass(frozen=True, kw_only=True)
class MergeNode(_Node):
    kind: Literal["merge"]
    merges: tuple[str, ...]
    strategy: str | None = None


@dataclass(frozen=True, kw_only=True)
class StopNode(_Node):
    kind: Literal["stop"]
    outcome: Literal["success", "halt"] = "success"


Node = AgentNode | GateNode | CheckNode | MergeNode | StopNode


@dataclass(frozen=True, kw_only=True)
class Verdict(Part):
    verdict: str


@dataclass(frozen=True, kw_only=True)
class Concurrency(Part):
    max: Positive


@dataclass(frozen=True, kw_only=True)
class Retry(Part):
    max: Count


@dataclass(frozen=True, kw_only=True)
class Edge(Part):
    id: Id
    from_: Id
    to: Id
    when: Annotated[When | Verdict, one_fault(f'{choices_in(When)} or an object with "verdict"')] = "always"
    isolation: Literal["fresh", "shared"] = "fresh"
    concurrency: Concurrency | None = None
    retry: Retry | None = None
    evidence: tuple[str, ...] = ()
    approval: StrictBool = False
    label: str | None = None


def is_critic(node: Node | None) -> bool:
    return isinstance(node, AgentNode) and node.role in ("critic", "judge", "red-team")


def is_writer(node: Node | None) -> bool:
    if not isinstance(node, AgentNode):
        return False
    return bool(node.owns) if isinstance(node.role, Custom) else node.role in ("builder", "synthesizer", "planner")


def is_played_by_model(node: Node | None) -> TypeGuard[AgentNode]:
    return isinstance(node, AgentNode) and node.by == "agent"


def is_person(node: Node | None) -> bool:
    """Whether this is a person's step. A human gate is not one."""
    return isinstance(node, AgentNode) and node.by == "person"
