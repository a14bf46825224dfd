"""Checks an arm's settings against its task and its files before any spend, and fills in what follows from them."""

import inspect
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from random import Random
from types import MappingProxyType

from goalgraph._util.hashes import code_hashes, digest
from goalgraph.agent.aims.donor import check_donor
from goalgraph.agent.memory.registry import find_memory
from goalgraph.agent.settings import MEMORY_ROLE, PERSONA_ROLE, AgentSettings, ChatAgent
from goalgraph.agent.tasks.registry import CHAT, find_task
from goalgraph.agent.tasks.scored import Reading, Scored, World
from goalgraph.agent.tasks.task import Task, rules_of
from goalgraph.agent.tasks.text_games.targets import read_targets
from goalgraph.errors import BadInputError, hint
from goalgraph.session import ArmContext, Json

_NEED_ROOMS = ("navigation", "exit_hints", "task_targets")
_DEFAULT_SCENE = "Mara and Tom meet at a flea market, beside an old bicycle priced at 120."
_DEFAULT_AGENTS = MappingProxyType(
    {
        "Mara": ChatAgent(description="A cheerful student.", goal="Buy the bicycle for 80 or less."),
        "Tom": ChatAgent(description="A retired mechanic.", goal="Sell the bicycle for at least 100."),
    }
)


def complete(settings: AgentSettings, planning: ArmContext) -> AgentSettings:
    filled = _complete_chat(settings) if settings.task == CHAT else _complete_task(settings, planning)
    hashes = {"memory_sha256": memory_sha256(settings), "donor_sha256": check_donor(settings, planning.stages)}
    settings = settings.model_copy(update=filled | hashes)
    _check_roles(settings, planning.roles)
    return settings


def sample_task(settings: AgentSettings) -> Task | None:
    """One game of the arm's task, to look at. A chat has none, and a world may take long to make."""
    task = None if settings.task == CHAT else find_task(settings.task)
    if task is None or issubclass(task, World):
        return None
    return task(settings.task_setup(settings.keeper_rule or rules_of(task, settings.data_folder)[0], Random(0)))


def _complete_chat(settings: AgentSettings) -> Json:
    for name in ("keeper_rule", "task_variant", "task_data", "task_goal", "move_guard", *_NEED_ROOMS):
        if getattr(settings, name):
            raise BadInputError(f"'{name}' is set, but chat has no keeper and no moves. Leave it out.")
    if not settings.agents:
        return {"agents": dict(_DEFAULT_AGENTS), "scene": settings.scene or _DEFAULT_SCENE}
    if len({name.casefold() for name in settings.agents}) < max(2, len(settings.agents)):
        raise BadInputError("A chat needs two or more agents, with names that differ by more than their case.")
    return {}


def _complete_task(settings: AgentSettings, planning: ArmContext) -> Json:
    task = find_task(settings.task)
    if settings.agents or settings.scene:
        raise BadInputError(f"'agents' and 'scene' belong to task=chat, and the task is {settings.task}.")
    if settings.task_variant and settings.task_variant not in task.variants:
        advice = hint(settings.task_variant, task.variants)
        raise BadInputError(f"{settings.task} has no task_variant '{settings.task_variant}'. {advice}")
    if task.won_by_claim and not settings.stated_rules:
        raise BadInputError(f"{settings.task} is won by stating its rule, so it needs stated_rules=on.")
    for name in () if issubclass(task, World) else _NEED_ROOMS:
        if getattr(settings, name):
            raise BadInputError(f"'{name}' is set, but {settings.task} has no rooms. Leave it out.")
    try:
        return _complete_rule(settings, task, planning)
    except ValueError as error:
        raise BadInputError(str(error)) from None


def _complete_rule(settings: AgentSettings, task: type[Task], planning: ArmContext) -> Json:
    rules = rules_of(task, settings.data_folder)
    by_item = _rules_of_items(planning.items)
    if by_item and settings.keeper_rule:
        raise BadInputError("Both the settings and the items name a keeper_rule. Keep one of them.")
    for rule in filter(None, (settings.keeper_rule, *by_item)):
        if rule not in rules:
            raise BadInputError(f"{settings.task} has no keeper_rule '{rule}'. {hint(str(rule), rules)}")
    rule = "" if by_item else settings.keeper_rule or rules[0]
    if issubclass(task, Scored):
        for each, number in product(dict.fromkeys(by_item or [rule]), _outer_numbers(task, planning)):
            task.check(settings.task_setup(each, Random(0), number))
    return {"keeper_rule": rule, "task_sha256": task_sha256(settings, task)}


def _outer_numbers(task: type[Task], planning: ArmContext) -> set[int]:
    """The least and the greatest `Setup.number` that a session will have, where it matters."""
    if not issubclass(task, Reading):
        return {0}
    if not all(isinstance(item, int) for item in planning.items):
        raise BadInputError("This task's items are the numbers of its questions, such as items=range(200).")
    numbers = planning.items or range(planning.replicates)
    return {min(numbers), max(numbers)}


def _rules_of_items(items: Sequence[object]) -> list[str]:
    named = [item for item in items if isinstance(item, Mapping)]
    if named and (len(named) < len(items) or any(set(item) != {"keeper_rule"} for item in named)):
        raise BadInputError('The agent\'s items are either plain labels, or all of the form {"keeper_rule": NAME}.')
    return [str(item["keeper_rule"]) for item in named]


def _check_roles(settings: AgentSettings, roles: Sequence[str]) -> None:
    used = {"actor", "judge", PERSONA_ROLE, MEMORY_ROLE, *(agent.role for agent in settings.agents.values())}
    for name, agent in settings.agents.items():
        if agent.role not in roles:
            raise BadInputError(f"{name} has the role '{agent.role}', which needs a model: set {agent.role}.model.")
    for role in sorted(set(roles) - used):
        raise BadInputError(f"Nobody plays the role '{role}', so its model would never be called. {hint(role, used)}")


def task_sha256(settings: AgentSettings, task: type[Task]) -> str:
    """Binds a plan to a task's data and to a user's code. "" means that there is neither."""
    code = _users_code(task)
    data = task.data_digest(settings.data_folder) if settings.data_folder else ""
    targets = [digest(sorted(read_targets(settings.targets_file)))] if settings.targets_file else []
    return digest([code, data, *targets]) if code or data else ""


def memory_sha256(settings: AgentSettings) -> str:
    memory = find_memory(settings.observation_memory)
    code = _users_code(memory) if memory else {}
    return digest(code) if code else ""


def _users_code(kind: type) -> dict[str, str]:
    return {} if kind.__module__.startswith("goalgraph.") else code_hashes([Path(inspect.getfile(kind))])
