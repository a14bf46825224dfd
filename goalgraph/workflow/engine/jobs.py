"""What a step is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from goalgraph.session import Json, Reply
from goalgraph.workflow.document.nodes import Edge
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.files import Changes, Files
from goalgraph.workflow.engine.places import Place
from goalgraph.workflow.engine.settings import WorkflowSettings

PASS, FAIL, INVALID = "pass", "fail", "invalid-evidence"
DONE = "done"  # the result of a step that gives no verdict

Conversation = tuple[Json, ...]


@dataclass(frozen=True)
class Spent:
    """In each of a budget's measures. A reply with no known price costs more than any limit."""

    dispatches: float = 0
    minutes: float = 0
    usd: float = 0
    turns: float = 0
    tokens: float = 0

    @classmethod
    def on(cls, reply: Reply) -> "Spent":
        usd = float("inf") if reply.cost is None else reply.cost
        return cls(usd=usd, turns=1, tokens=reply.input_tokens + reply.output_tokens)

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Result:
    """
    Attributes:
        verdict: `pass`, `fail`, `invalid-evidence`, a label from the node's edges, or `done`.
        report: What it leaves behind besides files.
        broken: It gave no usable answer, which an edge's `retry` may mend.
        declined: A person said no, so edges that are always taken are not.
        output: What the last command that it ran printed.
        value: A metric check's reading.
        conversation: An agent's context. Only a shared edge carries it anywhere.
        refused: Why each write that it was not allowed was refused.
        gaps: Evidence that could not be found, and other faults worth a note.
    """

    verdict: str
    report: str = ""
    broken: bool = False
    declined: bool = False
    changes: Changes = field(default_factory=Changes)
    output: str | None = None
    value: float | None = None
    conversation: Conversation = ()
    inspected: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    spent: Spent = field(default_factory=Spent)


@dataclass(frozen=True)
class Job:
    """A node's turn, and the run as it stood when the turn began.

    Attributes:
        edges: Those by which the work arrived.
        conversation: The context that a shared edge brought; empty on fresh ones.
        latest: Each node's last result, oldest first.
        remark: What a person last wrote with an answer.
        repaired: The node has just reported invalid evidence.
    """

    graph: Topology
    settings: WorkflowSettings
    place: Place
    first_files: Files
    files: Files
    edges: tuple[Edge, ...]
    conversation: Conversation
    latest: Mapping[str, Result]
    remark: str
    repaired: bool
