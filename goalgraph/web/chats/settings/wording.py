"""How the panel words each setting. One that is not listed here appears under its own name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

Needs = Mapping[str, Sequence[object]]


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
        "temperature": Wording("Temperature", "Higher is more varied."),
        "max_tokens": Wording("Longest reply", "In tokens."),
        "top_p": Wording("Top p", "Sample from the likeliest tokens that add up to this share."),
        "top_k": Wording("Top k", "Sample from this many of the likeliest tokens."),
        "repetition_penalty": Wording("Repetition penalty", "Above 1, tokens that were used are less likely."),
        "seed": Wording("Seed", "Sent with every call. It also draws the keeper's game."),
        "use_gpu": Wording("Use a GPU", "For a model that runs on this machine."),
        "strict_provider": Wording("No fallback", "If the provider fails, the turn fails."),
    }
)
