"""Finds a task by name: in the working folder's tasks/, among ours, or in an installed package."""

import inspect
import textwrap
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import MappingProxyType

from goalgraph._util.files import class_in, files_in
from goalgraph.agent.tasks.task import Task, rules_of
from goalgraph.errors import BadInputError, hint

# Chat has no keeper, so it is a name and no class.
CHAT = "chat"
_ENTRY_POINTS = "goalgraph.tasks"
_BUILT_IN = MappingProxyType(
    {
        "rule_induction": "induction.rule_induction:RuleInduction",
        "word_induction": "induction.word_induction:WordInduction",
        "sentence_induction": "induction.sentence_induction:SentenceInduction",
        "transformation": "transformation:Transformation",
        "constraints": "constraints:Constraints",
        "troubleshoot": "troubleshoot:Troubleshoot",
        "diagnosis": "clinical.diagnosis:Diagnosis",
        "clinic": "clinical.clinic:Clinic",
        "ddx_clinic": "clinical.ddx_clinic:DdxClinic",
        "hidden_norm": "induction.hidden_norm:HiddenNorm",
        "textworld": "text_games.task:TextWorld",
        "qa": "qa.task:Qa",
    }
)


def task_names() -> list[str]:
    return list(dict.fromkeys([CHAT, *_BUILT_IN, *files_in("tasks"), *sorted(entry_points(group=_ENTRY_POINTS).names)]))


def find_task(name: str) -> type[Task]:
    if path := files_in("tasks").get(name):
        return _checked(class_in(path, Task), str(path))
    if name in _BUILT_IN:
        return _checked(resolve_name(f"goalgraph.agent.tasks.{_BUILT_IN[name]}"), name)
    for entry in entry_points(group=_ENTRY_POINTS, name=name):
        try:
            loaded = entry.load()
        except Exception as error:
            raise BadInputError(f"Cannot load the task '{name}' from {entry.value}: {error}") from None
        return _checked(loaded, entry.value)
    raise BadInputError(f"There is no task '{name}'. {hint(name, task_names())}")


def describe_task(name: str, data: Path | None) -> str:
    """Its summary, rules and variants; or why it cannot be used, so that one broken task does not hide the rest."""
    if name == CHAT:
        return f"{name}: Two or more agents talk, each after its own goal. There is no keeper."
    heading = f"{name}:"
    try:
        task = find_task(name)
        heading += " " + (inspect.getdoc(task) or "").partition("\n")[0]
        first, *others = rules_of(task, data)
        details = [f"rules: {', '.join([f'{first} (default)', *others])}"]
        details += [f"variants: {', '.join(task.variants)}"] * bool(task.variants)
    except (BadInputError, ValueError) as error:
        details = [str(error)]
    return "\n".join(
        [heading, *(textwrap.fill(each, 110, initial_indent="  ", subsequent_indent="    ") for each in details)]
    )


def _checked(task: type[Task], place: str) -> type[Task]:
    if not (inspect.isclass(task) and issubclass(task, Task)):
        raise BadInputError(f"{place} is not a subclass of goalgraph.Task.")
    missing = sorted(task.__abstractmethods__)
    finds_its_rules = any("rules_in" in vars(each) for each in task.__mro__ if each is not Task)
    if not hasattr(task, "rules") and not finds_its_rules:
        missing.append("rules")
    if missing:
        raise BadInputError(f"The task in {place} lacks {', '.join(missing)}.")
    return task
