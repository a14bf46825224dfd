"""What is stored of a chat and of an agent. A new field needs a default."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from goalgraph.agent.conversation import NOTE, SCENE
from goalgraph.agent.tasks.task import Play
from goalgraph.models.settings import Effort
from goalgraph.session import Json
from goalgraph.web.chats.storage.changes import Change

MAX_AGENTS = 12
MAX_TEXT_CHARS = 4000


def _one_line(name: str) -> str:
    if len(name.splitlines()) > 1:
        raise ValueError("a name is one line")
    return name


def _not_reserved(name: str) -> str:
    if name in (NOTE, SCENE):
        raise ValueError(f"{name} is a name that the conversation itself uses")
    return name


Title = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120), AfterValidator(_one_line)
]
Name = Annotated[Title, StringConstraints(max_length=60), AfterValidator(_not_reserved)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT_CHARS)]
ModelWord = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Mode = Literal["you_agent", "agent_agent"]
Kind = Literal["agent", "user", "narrator", "keeper", "scene", "graph"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class ModelChoice(Record):
    """All that a request may say of a model. Its address, its key and its fallbacks are not among it."""

    provider: ModelWord | None = None
    model: ModelWord | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1, le=1_000_000)
    reasoning_effort: Effort | None = None
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=1, le=1_000_000)
    repetition_penalty: float | None = Field(default=None, gt=0, le=10)
    seed: int | None = Field(default=None, ge=0, le=2**31 - 1)
    use_gpu: bool | None = None
    strict_provider: bool | None = None

    def parameters(self) -> Json:
        return self.model_dump(include=set(ModelChoice.model_fields) - {"provider", "model"}, exclude_none=True)


class Profile(ModelChoice):
    """Who an agent is. What is null follows the chat."""

    agent_name: Name
    goal: Annotated[Text, StringConstraints(min_length=1)]
    description: Text = ""
    target_impression: Text = ""
    context_window: int | None = Field(default=None, ge=0, le=200)
    persistence: int | None = Field(default=None, ge=1, le=10_000)
    patience: int | None = Field(default=None, ge=1, le=10_000)

    @model_validator(mode="after")
    def _patience_covers_persistence(self) -> Self:
        if self.patience and self.persistence and self.patience < self.persistence:
            raise ValueError(f"patience ({self.patience}) is below persistence ({self.persistence}); raise it")
        return self


class Agent(Profile):
    agent_id: str
    muted: bool = False


class Playing(Record):
    """What Play asked for: `turns` turns, after the chat's first `from_step` steps.

    With `once_each` they are the answers to a person's line, so no agent has two of them.
    """

    from_step: int
    turns: int
    stopped: bool = False
    once_each: bool = False


class OwnServer(Record):
    """Where one of a chat's models was last served. It is only ever shown: no call goes to a stored address.

    An empty address is one that was not recorded.
    """

    role: str
    model: str
    address: str


class RefusedParameter(Record):
    """A parameter of the agents' that the judge's model turned down, and so does not inherit."""

    model: str
    name: str
    value: str


class StoredPreset(Profile):
    """`servers` is None in a preset from before they were recorded."""

    servers: list[OwnServer] | None = None


class Spending(Record):
    """What a chat's replies have cost, in US dollars. Undoing a turn gives nothing back."""

    cost: float


class ChatSetup(Record):
    """All of a chat that undo leaves alone. `seed` draws its keepers' games, and `run` counts Start new run.

    `automatic` are the parameters that depend on the model's provider for as long as they are null.
    """

    chat_name: Title
    chat_mode: Mode
    user_name: Name = "User"
    seed: int
    agents: list[Agent]
    run_settings: Json
    actor: ModelChoice
    judge: ModelChoice
    automatic: list[str] = ["actor.max_tokens", "judge.max_tokens"]
    run: int = 1
    run_label: str = ""
    earlier_labels: dict[int, str] = {}
    playing: Playing | None = None
    fast_graph_run: bool = False
    servers: list[OwnServer] | None = None
    max_cost: float | None = None
    judge_refusals: list[RefusedParameter] = []

    def label_of(self, run: int) -> str:
        return self.run_label if run == self.run else self.earlier_labels.get(run, "")

    def automatic_in(self, role: str) -> list[str]:
        return [name.removeprefix(f"{role}.") for name in self.automatic if name.startswith(f"{role}.")]

    def with_(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Message(Record):
    """Of the kind `graph`, it tells the reader that a graph was loaded, and no agent hears it."""

    kind: Kind
    speaker: str
    text: str
    agent_id: str | None = None


class ChatTurn(Record):
    """A generated turn. `labels` are the settings that it was played under, and `journal` holds its calls."""

    number: int
    run: int
    run_label: str
    labels: Json
    row: Json
    journal: str


class Step(Record):
    """What one undo takes back. `changes` lead from the agents' states before it to those after.

    Steps in a row with the same `game` are one game, and its keeper is drawn from the `seed` of the one that opens it.
    """

    time: float
    game: list[str]
    seed: int
    messages: list[Message] = Field(min_length=1)
    changes: list[Change] = []
    plays: list[Play] = []
    solved: bool = False
    over: bool = False
    turn: ChatTurn | None = None


def is_spoken(messages: list[Message]) -> bool:
    """Whether a step with these messages is part of the conversation."""
    return messages[-1].kind != "graph"
