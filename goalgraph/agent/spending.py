"""The most that a session of the agent can ask of each role."""

from collections import Counter

from goalgraph.agent.persona import PERSONA_ROLE
from goalgraph.agent.preflight import sample_task
from goalgraph.agent.settings import AgentSettings


def most_calls(settings: AgentSettings) -> Counter[str]:
    turns = settings.max_turns
    speakers = [agent.role for agent in settings.agents.values()] or ["actor"]
    calls = Counter(speakers[turn % len(speakers)] for turn in range(turns))
    if settings.move_guard:
        calls["actor"] += turns
    if settings.aim_system:
        forks = settings.reads_graph and settings.aim_fork_mode != "gate"
        calls["judge"] += turns * (2 + forks)  # a plan, a review and a fork in every turn
    if (task := sample_task(settings)) and task.persona:
        calls[PERSONA_ROLE] += turns
    return calls
