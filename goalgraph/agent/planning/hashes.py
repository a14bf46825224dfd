"""Binds a plan to what it uses beyond this package: a task's data, and a user's code. "" means that there is none."""

import inspect
from pathlib import Path

from goalgraph._util.hashes import code_hashes, digest
from goalgraph.agent.memory.registry import find_memory
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.task import Task
from goalgraph.agent.tasks.text_games.tidying import read_targets


def task_sha256(settings: AgentSettings, task: type[Task]) -> str:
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
