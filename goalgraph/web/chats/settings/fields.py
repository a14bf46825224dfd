"""The run settings that a chat may change, derived from the agent's own class, and the tasks to choose from."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from goalgraph.agent.memory.registry import memory_names
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.registry import CHAT, find_task, task_names
from goalgraph.errors import BadInputError
from goalgraph.session import Json
from goalgraph.web.chats.settings.wording import NEED_A_KEEPER, PARAMETERS, RUN_GROUPS, Wording
from goalgraph.web.chats.storage.records import ModelChoice

# Any other text might name a file or some code, so a new text setting is not offered until it is listed.
_PLAIN_TEXT = ("scene", "order_salt", "task_goal")
_FROM_A_LIST = ("task", "keeper_rule", "task_variant", "observation_memory")
# Trust is chosen each time that a graph is loaded.
_NOT_FOR_CHATS = ("donor_trusted",)


@dataclass(frozen=True)
class Choice:
    value: str
    label: str


@dataclass(frozen=True)
class SettingField:
    name: str
    label: str
    help: str
    group: str
    type: Literal["boolean", "integer", "number", "text", "choice"]
    default: Any
    minimum: float | None
    maximum: float | None
    choices: list[Choice]
    needs: dict[str, list[Any]]


@dataclass(frozen=True)
class RunType:
    """`error` says why the task cannot be played here."""

    name: str
    description: str
    rules: list[str]
    variants: list[str]
    error: str | None = None


def offered_settings() -> dict[str, Json]:
    """The JSON Schema of each."""
    return {
        name: schema
        for name, schema in AgentSettings.model_json_schema()["properties"].items()
        if name not in _NOT_FOR_CHATS
        and (
            "enum" in schema
            or schema.get("type") in ("boolean", "integer", "number")
            or name in (*_PLAIN_TEXT, *_FROM_A_LIST)
        )
    }


def named_choices() -> dict[str, list[str]]:
    """For the settings that name code, all that they may name."""
    return {"task": task_names(), "observation_memory": memory_names()}


def run_type(name: str, defaults: AgentSettings) -> RunType:
    if name == CHAT:
        return RunType(name, "Agents talk, each after its own goal. There is no keeper.", [], [])
    description = ""
    try:
        task = find_task(name)
        description = (inspect.getdoc(task) or "").partition("\n")[0]
        return RunType(name, description, list(task.rules_in(defaults.data_folder)), list(task.variants))
    except (BadInputError, ValueError) as error:
        return RunType(name, description, [], [], str(error))


def setting_fields(defaults: Json, actor: ModelChoice) -> Iterator[SettingField]:
    """In the order of the panel."""
    offered = offered_settings()
    for name, names in named_choices().items():
        offered[name]["enum"] = names
    keepers = {"task": [task for task in offered["task"]["enum"] if task != CHAT]}
    for group, wordings in RUN_GROUPS.items():
        for name, wording in wordings.items():
            worded = replace(wording, needs=keepers) if name in NEED_A_KEEPER else wording
            yield _field(name, offered.pop(name), worded, group, defaults[name])
    for name, schema in offered.items():
        wording = Wording(name.replace("_", " ").capitalize(), schema.get("description", ""))
        yield _field(name, schema, wording, "More", defaults[name])
    schemas = ModelChoice.model_json_schema()["properties"]
    own = [
        _field(name, schemas[name]["anyOf"][0], each, "Model", getattr(actor, name))
        for name, each in PARAMETERS.items()
    ]
    yield from own
    yield from (replace(each, name=f"judge_{each.name}", group="Judge", default=None) for each in own)


def _field(name: str, schema: Json, wording: Wording, group: str, default: Any) -> SettingField:
    kind: Any = "text" if schema["type"] == "string" else schema["type"]
    return SettingField(
        name=name,
        label=wording.label,
        help=wording.help,
        group=group,
        type="choice" if "enum" in schema or name in _FROM_A_LIST else kind,
        default=default,
        minimum=schema.get("minimum", schema.get("exclusiveMinimum")),
        maximum=schema.get("maximum"),
        choices=[Choice(value, wording.choices.get(value, value)) for value in schema.get("enum", ())],
        needs={other: list(values) for other, values in wording.needs.items()},
    )
