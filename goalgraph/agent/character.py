"""Who an agent is: all that differs between the player of a task and the speakers of a chat."""

from dataclasses import dataclass

from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.scored import Scored
from goalgraph.agent.tasks.task import PLAYER, MoveForm, Task


@dataclass(frozen=True)
class Character:
    """`task` is None in a chat. `role` is the model block that speaks, and `window` its own context window."""

    name: str
    goal: str
    role: str
    window: int
    persistence: int
    patience: int
    task: Task | None = None
    claim_help: str = ""
    description: str = ""
    target_impression: str = ""

    @property
    def form(self) -> MoveForm:
        return self.task.form if self.task else MoveForm(prompt=f"Say {self.name}'s next line.")

    @property
    def states_rules(self) -> bool:
        return bool(self.claim_help)

    @property
    def seeks_rule(self) -> bool:
        return self.task is not None and not isinstance(self.task, Scored)

    @property
    def longest_reason(self) -> int:
        """0 if it is asked for no reason before its move."""
        return self.task.longest_reason if isinstance(self.task, Scored) else 0

    def file_name(self, suffix: str, stem: str = "graph") -> str:
        return f"{stem}{suffix}" if self.task else f"{stem}-{self.name}{suffix}"


def player_of(task: Task, settings: AgentSettings) -> Character:
    return Character(
        name=PLAYER,
        goal=settings.task_goal or task.goal,
        role="actor",
        window=settings.context_window,
        persistence=settings.persistence,
        patience=settings.patience,
        task=task,
        claim_help=task.claim_help if settings.stated_rules else "",
    )


def speakers_of(settings: AgentSettings) -> list[Character]:
    return [
        Character(
            name=name,
            goal=agent.goal,
            role=agent.role,
            window=settings.context_window if agent.context_window is None else agent.context_window,
            persistence=agent.persistence or settings.persistence,
            patience=agent.patience or settings.patience,
            description=agent.description,
            target_impression=agent.target_impression,
        )
        for name, agent in settings.agents.items()
    ]
