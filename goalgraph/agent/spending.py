"""The most that a session of the agent can ask of each role."""

from collections import Counter
from random import Random

from goalgraph.agent.persona import PERSONA_ROLE
from goalgraph.agent.settings import AgentSettings
from goalgraph.tasks.registry import CHAT, find_task
from goalgraph.tasks.task import Setup


def most_calls(settings: AgentSettings) -> Counter[str]:
    turns = settings.max_turns
    speakers = [agent.role for agent in settings.agents.values()] or ["actor"]
    calls = Counter(speakers[turn % len(speakers)] for turn in range(turns))
    if settings.move_guard:
        calls["actor"] += turns
    if settings.aim_system:
        forks = settings.reads_graph and settings.aim_fork_mode != "gate"
        calls["judge"] += turns * (2 + forks)  # a plan, a review and a fork in every turn
    if settings.task != CHAT and _has_persona(settings):
        calls[PERSONA_ROLE] += turns
    return calls


def _has_persona(settings: AgentSettings) -> bool:
    task, data = find_task(settings.task), settings.data_folder
    rule = settings.keeper_rule or task.rules_in(data)[0]
    return bool(task(Setup(rule, Random(0), settings.task_variant, data=data)).persona)
