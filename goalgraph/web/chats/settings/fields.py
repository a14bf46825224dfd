"""The run settings that a chat may change, derived from the agent's own class, and the tasks to choose from."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Literal

from goalgraph.agent.memory.registry import memory_names
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.registry import CHAT, find_task, task_names
from goalgraph.errors import BadInputError
from goalgraph.session import Json
from goalgraph.web.chats.storage.records import ModelChoice

Needs = Mapping[str, Sequence[object]]
# Any other text might name a file or some code, so a new text setting is not offered until it is listed.
_PLAIN_TEXT = ("scene", "order_salt", "task_goal")
_FROM_A_LIST = ("task", "keeper_rule", "task_variant", "observation_memory")
# Trust is chosen each time that a graph is loaded.
_NOT_FOR_CHATS = ("donor_trusted",)


@dataclass(frozen=True)
class Wording:
    """The setting matters only while each setting in `needs` has one of those values."""

    label: str
    help: str = ""
    needs: Needs = field(default_factory=dict)
    choices: Mapping[str, str] = field(default_factory=dict)


_CHAT: Needs = MappingProxyType({"task": ["chat"]})
_AIMS: Needs = MappingProxyType({"aim_system": [True]})
_MEMORY: Needs = MappingProxyType({**_AIMS, "graph_memory_mode": ["inline", "description", "graph"]})
_RETRIEVAL: Needs = MappingProxyType({**_AIMS, "graph_memory_mode": ["graph"]})
_ARBITRATED: Needs = MappingProxyType({**_MEMORY, "aim_fork_mode": ["judgement", "scratchpad"]})
_OBSERVING: Needs = MappingProxyType({"observation_memory": ["summary", "rag", "arigraph"]})
_FACTS: Needs = MappingProxyType({"observation_memory": ["arigraph"]})
_WORLDS: Needs = MappingProxyType({"task": ["textworld"]})

_TASK = {
    "task": Wording("Task", "Any task but chat sets the first unmuted agent against a keeper with a hidden rule."),
    "keeper_rule": Wording("Hidden rule", "What the keeper checks each move against. The agent is never told it."),
    "task_variant": Wording("Variant", "A variation that the task defines."),
    "scene": Wording("Scene", "The first line of the conversation. A change shows after a reset.", _CHAT),
    "task_goal": Wording("Brief", "Replaces what the task tells the agent of its goal.", _WORLDS),
    "order_salt": Wording("Order salt", "Any text. It fixes the order in which a task lists its candidates."),
    "max_turns": Wording("Turns", "How many turns Play runs."),
    "stop_on_solve": Wording("Stop when solved", "Off plays on, so that solving early cannot pass for looping less."),
    "context_window": Wording("Context window", "Recent messages in view. 0 is all of them."),
    "stated_rules": Wording("Ask for a stated rule", "The agent writes its guess as a rule that the keeper can check."),
    "move_guard": Wording("Move guard", "A draft that repeats a failed move is written again, once."),
}
_AIM_SYSTEM = {
    "aim_system": Wording("Aim system", "Off: no aim, no judge, and nothing written to the graph or read from it."),
    "judge_suggestions": Wording("Judge's hints", "Off: the agent gets its aim, but no advice on it.", _AIMS),
    "persistence": Wording("Persistence", "The fewest turns before an opinion can end an aim.", _AIMS),
    "patience": Wording("Patience", "An aim that lasts longer than this is abandoned.", _AIMS),
    "nogo_ungated": Wording("Abandon at once", "One bad rating ends an aim, whatever the persistence.", _AIMS),
}
_RECALL = {
    "graph_memory_mode": Wording(
        "Ruled-out aims",
        "What the agent is told of the aims that failed.",
        _AIMS,
        {"none": "Off", "inline": "Said once", "description": "Full list", "graph": "Retrieval"},
    ),
    "graph_recall_k": Wording("Aims recalled", "The nearest ruled-out aims, each with its reason.", _RETRIEVAL),
    "graph_recall_chars": Wording("Character budget", "The ceiling on recall, and on the scratchpad.", _MEMORY),
    "carry_graph": Wording("Carry the graph over", "After a change of task or rule, keep it as unverified.", _MEMORY),
}
_NEXT_AIM = {
    "aim_fork_mode": Wording(
        "Who picks the next aim",
        "A threshold on likeness and trust, or the agent itself from the graph's candidates.",
        _MEMORY,
        {"gate": "Gate", "judgement": "The agent", "scratchpad": "The agent, with notes"},
    ),
    "candidate_ranking": Wording("Candidates", "Grooved adds each one's proof, and drops foreign ones.", _ARBITRATED),
    "aim_proof": Wording("Show the proving move", "For an aim that is taken from the graph.", _MEMORY),
    "route_min_score": Wording(
        "Route threshold", "The gate takes a route if likeness times trust reaches it.", _MEMORY
    ),
    "trust_decay": Wording("Trust decay", "A failed route multiplies trust by this.", _MEMORY),
    "trust_floor": Wording("Trust floor", "Trust never falls below it.", _MEMORY),
}
_OBSERVATIONS = {
    "observation_memory": Wording(
        "Observation memory",
        "What brings back messages that have left the context window.",
        choices={"none": "Off", "summary": "Summary", "rag": "Retrieval", "arigraph": "Fact graph"},
    ),
    "observation_recall_chars": Wording("Character budget", "The ceiling on what it puts into a prompt.", _OBSERVING),
    "observation_recall_k": Wording("Observations recalled", "How many come back whole.", _OBSERVING),
    "fact_depth": Wording("Search depth", "How many steps the search takes through the fact graph.", _FACTS),
    "fact_min_similarity": Wording("Least likeness", "A fact less like the query is left out.", _FACTS),
    "subgoal_planner": Wording("Subgoal planner", "Each turn, a model revises a short list of subgoals."),
    "navigation": Wording("Navigation", "The agent may say go to a room that it has seen.", _WORLDS),
    "exit_hints": Wording("Exit hints", "The agent is told which exits it has not tried.", _WORLDS),
}
# Each needs any task but chat.
NEED_A_KEEPER = ("keeper_rule", "task_variant", "order_salt", "stop_on_solve", "stated_rules", "move_guard")
RUN_GROUPS = MappingProxyType(
    {"Task": _TASK, "Aims": _AIM_SYSTEM, "Memory": _RECALL, "Next aim": _NEXT_AIM, "Observations": _OBSERVATIONS}
)

PARAMETERS = MappingProxyType(
    {
        "temperature": Wording(
            "Temperature", "Higher is more varied. By default 0.7 on this machine, and else the provider's own."
        ),
        "max_tokens": Wording(
            "Longest reply", "In tokens. By default 1,024 on this machine, and else the provider's own."
        ),
        "reasoning_effort": Wording("Reasoning effort", "How much a reasoning model thinks before it answers."),
        "top_p": Wording("Top p", "Sample from the likeliest tokens that add up to this share."),
        "top_k": Wording("Top k", "Sample from this many of the likeliest tokens."),
        "repetition_penalty": Wording("Repetition penalty", "Above 1, tokens that were used are less likely."),
        "seed": Wording("Seed", "Sent with every call. The agents' also draws the keeper's game."),
        "use_gpu": Wording("Use a GPU", "For a model that runs on this machine."),
        "strict_provider": Wording("No fallback", "If the provider fails, the turn fails."),
    }
)


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class SettingField:
    name: str
    label: str
    help: str
    group: str
    type: Literal["boolean", "integer", "number", "text", "choice"]
    default: Any
    minimum: float | None
    maximum: float | None
    choices: list[Choice]
    needs: dict[str, list[Any]]


@dataclass(frozen=True)
class RunType:
    """`error` says why the task cannot be played here."""

    name: str
    description: str
    rules: list[str]
    variants: list[str]
    error: str | None = None


def offered_settings() -> dict[str, Json]:
    """The JSON Schema of each."""
    return {
        name: schema
        for name, schema in AgentSettings.model_json_schema()["properties"].items()
        if name not in _NOT_FOR_CHATS
        and (
            "enum" in schema
            or schema.get("type") in ("boolean", "integer", "number")
            or name in (*_PLAIN_TEXT, *_FROM_A_LIST)
        )
    }


def named_choices() -> dict[str, list[str]]:
    """For the settings that name code, all that they may name."""
    return {"task": task_names(), "observation_memory": memory_names()}


def run_type(name: str, defaults: AgentSettings) -> RunType:
    if name == CHAT:
        return RunType(name, "Agents talk, each after its own goal. There is no keeper.", [], [])
    description = ""
    try:
        task = find_task(name)
        description = (inspect.getdoc(task) or "").partition("\n")[0]
        return RunType(name, description, list(task.rules_in(defaults.data_folder)), list(task.variants))
    except (BadInputError, ValueError) as error:
        return RunType(name, description, [], [], str(error))


def setting_fields(defaults: Json, actor: ModelChoice) -> Iterator[SettingField]:
    """In the order of the panel."""
    offered = offered_settings()
    for name, names in named_choices().items():
        offered[name]["enum"] = names
    keepers = {"task": [task for task in offered["task"]["enum"] if task != CHAT]}
    for group, wordings in RUN_GROUPS.items():
        for name, wording in wordings.items():
            worded = replace(wording, needs=keepers) if name in NEED_A_KEEPER else wording
            yield _field(name, offered.pop(name), worded, group, defaults[name])
    for name, schema in offered.items():
        wording = Wording(name.replace("_", " ").capitalize(), schema.get("description", ""))
        yield _field(name, schema, wording, "More", defaults[name])
    schemas = ModelChoice.model_json_schema()["properties"]
    own = [
        _field(name, schemas[name]["anyOf"][0], each, "Model", getattr(actor, name))
        for name, each in PARAMETERS.items()
    ]
    yield from own
    yield from (replace(each, name=f"judge_{each.name}", group="Judge", default=None) for each in own)


def _field(name: str, schema: Json, wording: Wording, group: str, default: Any) -> SettingField:
    kind: Any = "text" if schema["type"] == "string" else schema["type"]
    return SettingField(
        name=name,
        label=wording.label,
        help=wording.help,
        group=group,
        type="choice" if "enum" in schema or name in _FROM_A_LIST else kind,
        default=default,
        minimum=schema.get("minimum", schema.get("exclusiveMinimum")),
        maximum=schema.get("maximum"),
        choices=[Choice(value, wording.choices.get(value, value)) for value in schema.get("enum", ())],
        needs={other: list(values) for other, values in wording.needs.items()},
    )
