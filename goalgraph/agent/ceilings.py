"""The most that a session of the agent can ask of each role, and the most that one prompt can hold."""

from collections import Counter

from goalgraph.agent.aims.candidates import MAX_CANDIDATES
from goalgraph.agent.memory.built_in import BuiltInMemory
from goalgraph.agent.memory.facts.arigraph import AriGraph
from goalgraph.agent.memory.facts.replies import MAX_REPLACEABLE
from goalgraph.agent.memory.registry import find_memory
from goalgraph.agent.preflight import sample_task
from goalgraph.agent.settings import MEMORY_ROLE, PERSONA_ROLE, AgentSettings
from goalgraph.agent.tasks.registry import CHAT, find_task
from goalgraph.agent.tasks.scored import Reading

_MIN_CHARS_A_TOKEN = 2
_IN_A_BRIEFING = 5  # replies: the aim, its hint, its proof, the subgoals, and the guard's refutation


def most_calls(settings: AgentSettings) -> Counter[str]:
    kind = None if settings.task == CHAT else find_task(settings.task)
    documents = kind.most_documents(settings.data_folder) if kind and issubclass(kind, Reading) else None
    turns = settings.max_turns if documents is None else 1
    speakers = [agent.role for agent in settings.agents.values()] or ["actor"]
    calls = Counter(speakers[turn % len(speakers)] for turn in range(turns))
    if settings.move_guard:
        calls["actor"] += turns
    if settings.aim_system:
        calls["judge"] += turns * (2 + _asks_at_forks(settings))  # a plan, a review and a fork in every turn
    if settings.subgoal_planner:
        calls["judge"] += turns
    if memory := find_memory(settings.observation_memory):
        # In a chat, each agent observes the scene, and every line but its own.
        heard = (len(speakers) - 1) * turns + 1 if settings.agents else turns
        observations = heard if documents is None else documents
        calls[MEMORY_ROLE] += observations * memory.calls_to_observe + turns * memory.calls_to_recall
        # Without a memory model, an agent's own takes its notes. It hears at most a line a turn.
        for role in (role for role in speakers if role != "actor"):
            calls[role] += turns * (memory.calls_to_observe + memory.calls_to_recall)
    if (task := sample_task(settings)) and task.persona:
        calls[PERSONA_ROLE] += turns
    return calls


def most_carried(settings: AgentSettings, reply_tokens: int) -> int | None:
    """The most tokens of earlier replies in one prompt. None where a prompt can grow with the game."""
    windows = [settings.context_window, *(each.context_window for each in settings.agents.values())]
    if 0 in windows or _sees_past_the_window(settings):
        return None
    memory = find_memory(settings.observation_memory)
    has_asides = settings.aim_system and settings.graph_memory_mode == "inline"
    in_view = max(filter(None, windows)) * (1 + has_asides)
    beside = MAX_CANDIDATES + 1 if _asks_at_forks(settings) else _IN_A_BRIEFING  # a fork also shows the proposal
    replies = max(in_view + beside, MAX_REPLACEABLE + 1 if memory is AriGraph else 0)  # each old fact, and the new
    recalled = 2 * settings.graph_recall_chars  # the recall and the scratchpad
    recalled += settings.observation_recall_chars if memory else 0
    return replies * reply_tokens + recalled // _MIN_CHARS_A_TOKEN


def _asks_at_forks(settings: AgentSettings) -> bool:
    return settings.reads_graph and settings.aim_fork_mode != "gate"


def _sees_past_the_window(settings: AgentSettings) -> bool:
    """Whether some prompt has no limit: a list of every aim, a persona's, or one that a user's memory writes."""
    if settings.aim_system and settings.graph_memory_mode == "description":
        return True
    memory = find_memory(settings.observation_memory)
    if memory and not issubclass(memory, BuiltInMemory) and (memory.calls_to_observe or memory.calls_to_recall):
        return True
    task = sample_task(settings)
    return task is not None and bool(task.persona) and task.persona_remembers
