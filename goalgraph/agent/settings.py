"""The agent's settings. docs/settings.md describes each."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class AgentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    task: Literal["constraints"] = "constraints"
    keeper_rule: Literal["two_constraints", "three_constraints", "four_constraints", "five_constraints"] = (
        "five_constraints"
    )
    max_turns: int = Field(default=40, ge=1, le=10_000)
    stop_on_solve: bool = True
    context_window: int = Field(default=0, ge=0, le=200)

    aim_system: bool = True
    persistence: int = Field(default=3, ge=1)
    patience: int = Field(default=6, ge=1)
    nogo_ungated: bool = False

    graph_memory_mode: Literal["none", "inline", "description", "graph"] = "graph"
    graph_recall_k: int = Field(default=4, ge=1, le=20)
    graph_recall_chars: int = Field(default=600, ge=100, le=4000)

    aim_fork_mode: Literal["gate"] = "gate"
    route_min_score: float = Field(default=0.4, ge=0, le=1)
    trust_decay: float = Field(default=0.6, gt=0, le=1)
    trust_floor: float = Field(default=0.15, ge=0, le=1)

    # Every row has these columns. Each has one value, so a plan that asks for another is refused.
    candidate_ranking: Literal["similarity"] = "similarity"
    move_guard: Literal[False] = False
    task_variant: Literal[""] = ""
    order_salt: Literal[""] = ""

    @model_validator(mode="after")
    def _patience_covers_persistence(self) -> Self:
        if self.patience < self.persistence:
            raise ValueError(
                f"patience ({self.patience}) is below persistence ({self.persistence}), so an aim would be "
                "abandoned before its minimum run; raise patience or lower persistence"
            )
        return self
