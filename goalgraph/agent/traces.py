"""The trace that each of the agent's settings leaves in the rows when it takes effect."""

from collections.abc import Iterator, Sequence

from goalgraph.agent.memory.built_in import BuiltInMemory
from goalgraph.agent.memory.facts.arigraph import AriGraph
from goalgraph.agent.memory.registry import NO_MEMORY, find_memory
from goalgraph.agent.memory.summary import Summary
from goalgraph.agent.preflight import sample_task
from goalgraph.agent.settings import AgentSettings
from goalgraph.errors import BadInputError
from goalgraph.session import Trace

# With the scaffold off, or its memory, these do nothing, and an arm is not dead for that.
_NEEDS_MEMORY = (
    *("graph_recall_k", "graph_recall_chars", "aim_fork_mode", "candidate_ranking", "aim_proof"),
    *("route_min_score", "trust_decay", "trust_floor", "donor_graph", "donor_trusted", "carry_graph"),
)
_NEEDS_AIMS = (*_NEEDS_MEMORY, "graph_memory_mode", "judge_suggestions", "persistence", "patience", "nogo_ungated")


def traces(mine: AgentSettings, other: AgentSettings) -> Sequence[Trace]:
    """What an arm must show, or must not, for its comparison with `other` to mean what it says."""
    only_salt_differs = mine.model_copy(update={"order_salt": other.order_salt}) == other != mine
    if only_salt_differs and _briefing(mine) == _briefing(other):
        raise BadInputError(f"The arms differ only in order_salt, and theirs change nothing in {mine.task}.")
    moot: Sequence[str] = ()
    if other.aim_system and not mine.aim_system:
        moot = _NEEDS_AIMS
    elif other.reads_graph and not mine.reads_graph:
        moot = _NEEDS_MEMORY
    return [
        trace
        for trace in (*_switches(mine, other), *_limits(mine, other), *_observing(mine, other))
        if getattr(mine, trace.setting) != getattr(other, trace.setting)
        and (trace.setting not in moot or trace.expect == "none")
    ]


def _briefing(settings: AgentSettings) -> tuple[str, str] | None:
    task = sample_task(settings)
    return None if task is None else (task.goal, task.opening)


def _switches(mine: AgentSettings, other: AgentSettings) -> Iterator[Trace]:
    """Each mechanism leaves its trace when it is on, and none when it is off."""
    # Routes come with every memory mode, so they tell a mode from `none` but not from another.
    remembered = "recall_chars > 0" + " or routed_turns > 0" * bool(mine.donor_graph and not other.reads_graph)
    settled = "fork_outcome == 'graph_path' or fork_outcome == 'carried'"
    for setting, is_on, condition in (
        ("aim_system", mine.aim_system, "turns_with_aim > 0"),
        ("graph_memory_mode", mine.graph_memory_mode != "none", remembered),
        ("aim_fork_mode", mine.aim_fork_mode != "gate", settled),
        ("aim_fork_mode", mine.aim_fork_mode == "scratchpad", "notes != ''"),
        ("judge_suggestions", mine.judge_suggestions, "suggestion_chars > 0"),
        ("aim_proof", mine.aim_proof, "proof_move != ''"),
        ("move_guard", mine.move_guard, "guard_fires > 0"),
        ("observation_memory", mine.observation_memory != NO_MEMORY, "observation_contribution_chars > 0"),
        ("subgoal_planner", mine.subgoal_planner, "subgoals != ''"),
        ("navigation", mine.navigation, "navigated_moves > 0"),
        ("exit_hints", mine.exit_hints, "exit_hint != ''"),
        ("donor_graph", bool(mine.donor_graph), "inherited_nodes > 0 and not graph_carried"),
        ("carry_graph", mine.carry_graph, "graph_carried and inherited_nodes > 0"),
    ):
        yield Trace(setting, condition, "some" if is_on else "none")
    if mine.donor_graph:
        yield Trace("donor_graph", "aim_inherited", "report")


def _limits(mine: AgentSettings, other: AgentSettings) -> Iterator[Trace]:
    """Of two limits, the tighter must have been met; a setting that tunes a mechanism needs it to have run."""
    # Dropping every foreign aim leaves no fork to see, and is the ranking at work all the same.
    ranked = "forks > 0" + " or inherited_nodes > 0" * (mine.aim_fork_mode != "gate")
    if not mine.context_window and not any(agent.context_window for agent in mine.agents.values()):
        yield Trace("context_window", "hidden_messages > 0", "none")
    for setting, applies, condition in (
        ("context_window", 0 < mine.context_window < (other.context_window or 10**9), "hidden_messages > 0"),
        ("max_turns", mine.max_turns < other.max_turns, f"turns == {mine.max_turns}"),
        ("stop_on_solve", mine.stop_on_solve, "solved"),
        ("stated_rules", mine.stated_rules, "stated_rule != ''"),
        ("persistence", mine.persistence < other.persistence, "aims_ruled_out > 0"),
        ("patience", mine.patience < other.patience, f"persistence_count > {mine.patience}"),
        ("nogo_ungated", mine.nogo_ungated, f"verdict == 'NoGo' and persistence_count < {mine.persistence}"),
        ("graph_recall_k", mine.graph_recall_k < other.graph_recall_k, "recall_left_out > 0"),
        ("graph_recall_chars", mine.graph_recall_chars < other.graph_recall_chars, "recall_cut"),
        ("candidate_ranking", mine.candidate_ranking == "grooved", ranked),
        ("route_min_score", mine.route_min_score < other.route_min_score, "fork_has_path"),
        ("trust_decay", mine.trust_decay < other.trust_decay, "graph_trust < 1"),
        ("trust_floor", mine.trust_floor > other.trust_floor, f"graph_trust <= {mine.trust_floor}"),
        ("donor_trusted", mine.donor_trusted, "inherited_nodes > 0"),
    ):
        if applies:
            yield Trace(setting, condition, "some")


def _observing(mine: AgentSettings, other: AgentSettings) -> Iterator[Trace]:
    """A memory must have worked as itself. Its limits count where both arms have the same memory, or neither has."""
    memory, alike = find_memory(mine.observation_memory), mine.observation_memory == other.observation_memory
    ours = memory is not None and issubclass(memory, BuiltInMemory)
    # Of a user's memory, nothing is known but what it put in the prompt.
    more = f"episodes_recalled > {other.observation_recall_k}" if ours else "observation_contribution_chars > 0"
    # A summary is written to its budget, so nothing need be cut.
    bounded = "observation_contribution_chars > 0" if memory is Summary else "observation_recall_cut"
    if memory is not None and not ours:
        yield Trace("observation_memory", "observation_recall_hash", "varies")
    tighter = mine.observation_recall_chars < other.observation_recall_chars
    for setting, applies, condition in (
        ("observation_memory", ours, "memory_usable_rate >= 0.5"),
        ("observation_memory", memory is AriGraph, "facts_recalled > 0"),
        ("observation_recall_chars", alike and tighter, bounded),
        ("observation_recall_k", alike and mine.observation_recall_k > other.observation_recall_k, more),
        ("fact_depth", alike and mine.fact_depth > other.fact_depth, f"fact_search_depth > {other.fact_depth}"),
        ("fact_min_similarity", alike and mine.fact_min_similarity > other.fact_min_similarity, "facts_too_far > 0"),
    ):
        if applies:
            yield Trace(setting, condition, "some")
