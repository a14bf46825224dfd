"""The most that a session of the agent can ask of each role."""

from collections import Counter

from goalgraph.agent.planning.preflight import sample_task
from goalgraph.agent.roles import MEMORY_ROLE, PERSONA_ROLE
from goalgraph.agent.settings import AgentSettings
from goalgraph.memory.registry import find_memory
from goalgraph.tasks.registry import CHAT, find_task
from goalgraph.tasks.scored import Reading


def most_calls(settings: AgentSettings) -> Counter[str]:
    kind = None if settings.task == CHAT else find_task(settings.task)
    documents = kind.most_documents(settings.data_folder) if kind and issubclass(kind, Reading) else None
    turns = settings.max_turns if documents is None else 1
    speakers = [agent.role for agent in settings.agents.values()] or ["actor"]
    calls = Counter(speakers[turn % len(speakers)] for turn in range(turns))
    if settings.move_guard:
        calls["actor"] += turns
    if settings.aim_system:
        forks = settings.reads_graph and settings.aim_fork_mode != "gate"
        calls["judge"] += turns * (2 + forks)  # a plan, a review and a fork in every turn
    if settings.subgoal_planner:
        calls["judge"] += turns
    if memory := find_memory(settings.observation_memory):
        # In a chat, each agent observes the scene, and every line but its own.
        heard = (len(speakers) - 1) * turns + 1 if settings.agents else turns
        observations = heard if documents is None else documents
        calls[MEMORY_ROLE] += observations * memory.calls_to_observe + turns * memory.calls_to_recall
    if (task := sample_task(settings)) and task.persona:
        calls[PERSONA_ROLE] += turns
    return calls
