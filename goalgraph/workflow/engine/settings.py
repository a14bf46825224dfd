"""The settings of a workflow's run. docs/workflow-runs.md and docs/workflow-studies.md describe each."""

from collections.abc import Collection
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.document.files import from_json, parse_document
from goalgraph.workflow.document.model import Document, Policy
from goalgraph.workflow.document.nodes import AgentNode, is_played_by_model

TIERS = ("frontier", "strong", "fast")
OUR_HARNESS = "goalgraph"
Level = Literal["fixed", "propose", "adaptive"]
LEVELS: tuple[Level, ...] = ("fixed", "propose", "adaptive")  # strictest first


def level_of(document: Document) -> Level:
    """Its `adaptation`, unless a policy is stricter."""
    is_barred = any(map(bars_rewriting, document.policies))
    return "propose" if is_barred and document.adaptation == "adaptive" else document.adaptation


def bars_rewriting(policy: Policy) -> bool:
    """Whatever its scope: a lead's change can bear on any part of a graph."""
    return policy.kind == "no-live-graph-rewrite"


def lead_of(document: Document) -> AgentNode | None:
    return next((node for node in document.agents if node.role == "lead"), None)


class WorkflowSettings(BaseModel):
    """`workflow` is a path or the document's text. It is frozen as canonical JSON, so no file is needed again."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # What a run or a plan that was stored without one of these settings went by, where that is not its default.
    when_absent: ClassVar[dict[str, object]] = {"adaptation": "ignored"}

    workflow: str
    allow_commands: bool = False
    command_seconds: float = Field(default=120, gt=0, le=86_400)
    final_check: str = ""
    answers: dict[str, str | list[str]] = {}
    pins: dict[str, str] = {}
    calls_per_dispatch: int = Field(default=4, ge=1, le=100)
    evidence_chars: int = Field(default=12_000, ge=100)
    findings_chars: int | None = Field(default=None, ge=20)
    max_steps: int = Field(default=500, ge=1, le=100_000)
    adaptation: Literal["document", "ignored"] | Level = "document"

    def read_document(self) -> Document:
        return parse_document(self.workflow)

    def first_copy(self) -> Document:
        """The document, at the level that `adaptation` gives it."""
        document = self.read_document()
        if self.adaptation not in LEVELS:
            return document
        return from_json(canonical_json(document) | {"adaptation": self.adaptation})

    def level(self) -> Level | Literal["ignored"]:
        return "ignored" if self.adaptation == "ignored" else level_of(self.first_copy())

    def blocks_in_reach(self, blocks: Collection[str]) -> set[str]:
        """Those that the run may call: its nodes', and any tier or pin that a lead may give a node."""
        document = self.read_document()
        used = {self.model_block(node, blocks) for node in document.nodes if is_played_by_model(node)}
        may_amend = lead_of(document) and self.level() == "adaptive"
        return used | {block for block in (*TIERS, *self.pins.values()) if may_amend and block in blocks}

    def model_block(self, node: AgentNode, blocks: Collection[str]) -> str:
        """The block that plays a node: that of a pin which `pins` maps, else of its tier, else the actor."""
        if node.model is None:
            return "actor"
        pinned = [node.model.pin.get(OUR_HARNESS), *node.model.pin.values()]
        wanted = [*(self.pins[name] for name in pinned if name in self.pins), node.model.tier]
        return next((block for block in wanted if block in blocks), "actor")
