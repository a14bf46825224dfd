"""The agent's settings. docs/settings.md describes each."""

from pathlib import Path
from random import Random
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from goalgraph._util.hashes import digest
from goalgraph._util.paths import here_or_bundled, path_sha256
from goalgraph.agent.tasks.registry import find_task
from goalgraph.agent.tasks.scored import SetupWithTargets
from goalgraph.agent.tasks.task import Setup
from goalgraph.agent.tasks.text_games.targets import read_targets
from goalgraph.session import Session

# A name is also part of an artifact's file name.
AgentName = Annotated[str, StringConstraints(pattern=r"^\w([\w -]{0,38}\w)?$")]
MEMORY_ROLE, PERSONA_ROLE = "memory", "patient"


class ChatAgent(BaseModel):
    """One speaker of a chat. What is None here follows the session's setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    goal: str = Field(min_length=1)
    description: str = ""
    target_impression: str = ""
    role: str = "actor"
    context_window: int | None = Field(default=None, ge=0, le=200)
    persistence: int | None = Field(default=None, ge=1)
    patience: int | None = Field(default=None, ge=1)


class AgentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    task: str = "constraints"
    keeper_rule: str = ""
    task_variant: str = ""
    task_data: str = ""
    task_goal: str = ""
    task_targets: str = ""
    order_salt: str = ""
    agents: dict[AgentName, ChatAgent] = {}
    scene: str = ""
    max_turns: int = Field(default=40, ge=1, le=10_000)
    stop_on_solve: bool = True
    context_window: int = Field(default=0, ge=0, le=200)
    stated_rules: bool = True
    move_guard: bool = False

    aim_system: bool = True
    judge_suggestions: bool = True
    persistence: int = Field(default=3, ge=1)
    patience: int = Field(default=6, ge=1)
    nogo_ungated: bool = False

    graph_memory_mode: Literal["none", "inline", "description", "graph"] = "graph"
    graph_recall_k: int = Field(default=4, ge=1, le=20)
    graph_recall_chars: int = Field(default=600, ge=100, le=4000)

    observation_memory: str = "none"
    observation_recall_chars: int = Field(default=2000, ge=200, le=100_000)
    observation_recall_k: int = Field(default=5, ge=0, le=50)
    fact_depth: int = Field(default=2, ge=1, le=5)
    fact_min_similarity: float = Field(default=0.45, ge=0, le=1)

    subgoal_planner: bool = False
    navigation: bool = False
    exit_hints: bool = False

    aim_fork_mode: Literal["gate", "judgement", "scratchpad"] = "gate"
    candidate_ranking: Literal["similarity", "grooved"] = "similarity"
    aim_proof: bool = True
    route_min_score: float = Field(default=0.4, ge=0, le=1)
    trust_decay: float = Field(default=0.6, gt=0, le=1)
    trust_floor: float = Field(default=0.15, ge=0, le=1)

    donor_graph: str = ""
    donor_trusted: bool = False
    carry_graph: bool = True

    # Filled in before a plan is frozen, so that a plan is bound to what its files held.
    donor_sha256: str = ""
    task_sha256: str = ""
    memory_sha256: str = ""

    @property
    def data_folder(self) -> Path | None:
        return here_or_bundled(Path(self.task_data).expanduser()) if self.task_data else None

    @property
    def targets_file(self) -> Path | None:
        return here_or_bundled(Path(self.task_targets).expanduser()) if self.task_targets else None

    def hashes_of_files(self) -> dict[str, str]:
        """Of what each setting that names a file or a folder holds. A plan binds these, and not the paths."""
        hashes = {"donor_graph": self.donor_sha256} if self.donor_sha256 else {}
        if (data := self.data_folder) and data.exists():
            hashes["task_data"] = find_task(self.task).data_digest(data) or path_sha256(data)
        if self.targets_file:
            hashes["task_targets"] = digest(sorted(read_targets(self.targets_file)))
        return hashes

    def task_setup(self, rule: str, rng: Random, number: int = 0) -> Setup:
        setup = Setup(rule, rng, self.task_variant, order_salt=self.order_salt, data=self.data_folder, number=number)
        return SetupWithTargets(**vars(setup), targets=self.targets_file) if self.targets_file else setup

    @property
    def reads_graph(self) -> bool:
        """With memory off the graph is still recorded, but gives no recall, route or candidate."""
        return self.aim_system and self.graph_memory_mode != "none"

    @model_validator(mode="after")
    def _patience_covers_persistence(self) -> Self:
        spans = [(each.persistence, each.patience) for each in self.agents.values()] or [(None, None)]
        for persistence, patience in ((least or self.persistence, most or self.patience) for least, most in spans):
            if patience < persistence:
                raise ValueError(
                    f"patience ({patience}) is below persistence ({persistence}), so an aim would be "
                    "abandoned before its minimum run; raise patience or lower persistence"
                )
        return self


def own_or_actor(session: Session, role: str) -> str:
    """The model block that plays `role`."""
    return role if role in session.config else "actor"
