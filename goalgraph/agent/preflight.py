"""Checks an arm's settings against its task and its files before any spend, and fills in what follows from them."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from types import MappingProxyType

from goalgraph.agent.persona import PERSONA_ROLE
from goalgraph.agent.settings import STAGE_PREFIX, AgentSettings, ChatAgent
from goalgraph.code_hashes import code_hashes, file_sha256
from goalgraph.errors import BadInputError, hint
from goalgraph.graph.graphml import read_graph
from goalgraph.seeds import digest
from goalgraph.session import Json, Planning
from goalgraph.tasks.registry import CHAT, find_task
from goalgraph.tasks.task import Setup, Task

_DEFAULT_SCENE = "Mara and Tom meet at a flea market, beside an old bicycle priced at 120."
_DEFAULT_AGENTS = MappingProxyType(
    {
        "Mara": ChatAgent(description="A cheerful student.", goal="Buy the bicycle for 80 or less."),
        "Tom": ChatAgent(description="A retired mechanic.", goal="Sell the bicycle for at least 100."),
    }
)


def complete(settings: AgentSettings, planning: Planning) -> AgentSettings:
    filled = _complete_chat(settings) if settings.task == CHAT else _complete_task(settings, planning)
    settings = settings.model_copy(update=filled | {"donor_sha256": _check_donor(settings, planning)})
    _check_roles(settings, planning.roles)
    return settings


def sample_task(settings: AgentSettings) -> Task | None:
    """One game of the arm's task, to look at. A chat has none."""
    if settings.task == CHAT:
        return None
    task, data = find_task(settings.task), settings.data_folder
    rule = settings.keeper_rule or task.rules_in(data)[0]
    return task(Setup(rule, Random(0), settings.task_variant, settings.order_salt, data))


def _complete_chat(settings: AgentSettings) -> Json:
    for name in ("keeper_rule", "task_variant", "task_data", "move_guard"):
        if getattr(settings, name):
            raise BadInputError(f"'{name}' is set, but chat has no keeper and no moves. Leave it out.")
    if not settings.agents:
        return {"agents": dict(_DEFAULT_AGENTS), "scene": settings.scene or _DEFAULT_SCENE}
    if len({name.casefold() for name in settings.agents}) < max(2, len(settings.agents)):
        raise BadInputError("A chat needs two or more agents, with names that differ by more than their case.")
    return {}


def _complete_task(settings: AgentSettings, planning: Planning) -> Json:
    task = find_task(settings.task)
    if settings.agents or settings.scene:
        raise BadInputError(f"'agents' and 'scene' belong to task=chat, and the task is {settings.task}.")
    if settings.task_variant and settings.task_variant not in task.variants:
        advice = hint(settings.task_variant, task.variants)
        raise BadInputError(f"{settings.task} has no task_variant '{settings.task_variant}'. {advice}")
    if task.won_by_claim and not settings.stated_rules:
        raise BadInputError(f"{settings.task} is won by stating its rule, so it needs stated_rules=on.")
    try:
        rules = task.rules_in(settings.data_folder)
        data_sha256 = task.data_digest(settings.data_folder) if settings.data_folder else ""
    except ValueError as error:
        raise BadInputError(str(error)) from None
    by_item = _rules_of_items(planning.items)
    if by_item and settings.keeper_rule:
        raise BadInputError("Both the settings and the items name a keeper_rule. Keep one of them.")
    for rule in filter(None, (settings.keeper_rule, *by_item)):
        if rule not in rules:
            raise BadInputError(f"{settings.task} has no keeper_rule '{rule}'. {hint(str(rule), rules)}")
    return {
        "keeper_rule": "" if by_item else settings.keeper_rule or rules[0],
        "task_sha256": _task_sha256(task, data_sha256),
    }


def _task_sha256(task: type[Task], data_sha256: str) -> str:
    """The hash of what a task is beyond this package: its data, and a user's code."""
    ours = task.__module__.startswith("goalgraph.")
    code = {} if ours else code_hashes([Path(inspect.getfile(task))])
    return digest([code, data_sha256]) if code or data_sha256 else ""


def _rules_of_items(items: Sequence[object]) -> list[str]:
    named = [item for item in items if isinstance(item, Mapping)]
    if named and (len(named) < len(items) or any(set(item) != {"keeper_rule"} for item in named)):
        raise BadInputError('The agent\'s items are either plain labels, or all of the form {"keeper_rule": NAME}.')
    return [str(item["keeper_rule"]) for item in named]


def _check_donor(settings: AgentSettings, planning: Planning) -> str:
    """The hash of a donor that is a file."""
    donor = settings.donor_graph
    if not donor:
        return ""
    if donor.startswith(STAGE_PREFIX):
        stage = donor.removeprefix(STAGE_PREFIX)
        if stage not in planning.stages:
            raise BadInputError(f"donor_graph names no earlier stage: '{stage}'. {hint(stage, planning.stages)}")
        return ""
    path = Path(donor).expanduser()
    graph = read_graph(path)
    if not graph.live_nodes() and not graph.ruled_out():
        raise BadInputError(f"The donor graph {donor} holds no aim, so it would change nothing.")
    return file_sha256(path)


def _check_roles(settings: AgentSettings, roles: Sequence[str]) -> None:
    used = {"actor", "judge", PERSONA_ROLE, *(agent.role for agent in settings.agents.values())}
    for name, agent in settings.agents.items():
        if agent.role not in roles:
            raise BadInputError(f"{name} has the role '{agent.role}', which needs a model: set {agent.role}.model.")
    for role in sorted(set(roles) - used):
        raise BadInputError(f"Nobody plays the role '{role}', so its model would never be called. {hint(role, used)}")
