"""`goalgraph tasks`."""

from argparse import Namespace
from pathlib import Path

from goalgraph.cli.parsing import Commands, add_command, add_overrides
from goalgraph.errors import BadInputError


def add_tasks_command(commands: Commands) -> None:
    parser = add_command(commands, "tasks", _tasks, "list the tasks, with their hidden rules and variants", "")
    add_overrides(parser, "for a task that needs data", "task_data=FOLDER")


def _tasks(arguments: Namespace) -> int:
    from goalgraph.agent.tasks.registry import describe_task, task_names
    from goalgraph.plan.compose import parse_overrides

    overrides = parse_overrides(arguments.overrides)
    data = overrides.pop("task_data", None)
    if overrides:
        raise BadInputError("`goalgraph tasks` takes no setting but task_data=FOLDER.")
    print("\n\n".join(describe_task(name, Path(data).expanduser() if data else None) for name in task_names()))
    return 0
