"""The settings of a workflow's run. docs/workflow-runs.md and docs/workflow-studies.md describe each."""

from collections.abc import Collection

from pydantic import BaseModel, ConfigDict, Field

from goalgraph.workflow.document.files import parse_document
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode

TIERS = ("frontier", "strong", "fast")
OUR_HARNESS = "goalgraph"


class WorkflowSettings(BaseModel):
    """`workflow` is a path or the document's text. It is frozen as canonical JSON, so no file is needed again."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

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

    def read_document(self) -> Document:
        return parse_document(self.workflow)

    def model_block(self, node: AgentNode, blocks: Collection[str]) -> str:
        """The block that plays a node: that of a pin which `pins` maps, else of its tier, else the actor."""
        if node.model is None:
            return "actor"
        pinned = [node.model.pin.get(OUR_HARNESS), *node.model.pin.values()]
        wanted = [*(self.pins[name] for name in pinned if name in self.pins), node.model.tier]
        return next((block for block in wanted if block in blocks), "actor")
