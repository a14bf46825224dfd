"""Routes: run settings, run data, and the developer's view."""

import io
import json
from typing import Annotated, Any, Literal

from fastapi import Body, Response
from pydantic import BaseModel

from goalgraph.chats.run_data import Call, calls_of, run_rows
from goalgraph.chats.settings.fields import RunType, SettingField, offered_settings, run_type, setting_fields
from goalgraph.chats.settings.updating import Labels, flat_settings, updated, with_judge
from goalgraph.chats.storage.records import ModelChoice, Text
from goalgraph.chats.study_file import study_text
from goalgraph.session import Json
from goalgraph.study.output.tables import write_csv
from goalgraph.tasks.registry import task_names
from goalgraph.web.api.bodies import Fields, new_router, with_schema
from goalgraph.web.api.current import ChatIfAny, CurrentChat, TheWorkspace
from goalgraph.web.api.views import ChatView, Done, download, view_of

router = new_router("Runs and settings")

_MODEL = ModelChoice.model_json_schema()["properties"]
_RUN_SETTINGS = with_schema(offered_settings() | Labels.model_json_schema()["properties"])
_MODEL_SETTINGS = with_schema(with_judge(_MODEL, _MODEL))


class Settings(Done):
    settings: dict[str, Any]


class RunTypes(BaseModel):
    run_types: list[RunType]


class SettingFields(BaseModel):
    fields: list[SettingField]


class NewRun(Fields):
    run_label: Text | None = None


class TurnCalls(BaseModel):
    turn: int
    calls: list[Call]


class Logs(BaseModel):
    logs: list[str]


@router.get("/api/run_types")
def run_types(workspace: TheWorkspace) -> RunTypes:
    """The tasks, with their hidden rules and variants."""
    return RunTypes(run_types=[run_type(name, workspace.resolver.defaults) for name in task_names()])


@router.get("/api/run_settings")
def run_settings(workspace: TheWorkspace) -> SettingFields:
    """Every setting that a chat may change, with its type, range and meaning."""
    return SettingFields(fields=list(setting_fields(workspace.starter.run_settings, workspace.starter.actor)))


@router.get("/get_session_settings")
def get_session_settings(workspace: TheWorkspace, chat: ChatIfAny) -> Settings:
    """The chat's settings, or a new chat's if there is none."""
    return Settings(settings=flat_settings(chat.setup if chat else workspace.starter, workspace.resolver))


@router.post("/update_user_settings", openapi_extra=_RUN_SETTINGS)
@router.post("/update_llm_settings", openapi_extra=_MODEL_SETTINGS)
@router.post("/update_generation_parameters", openapi_extra=_MODEL_SETTINGS)
def update_settings(workspace: TheWorkspace, chat: CurrentChat, body: Annotated[Json, Body()]) -> Settings:
    """Change the settings that are given, all of them or none. Each of the three routes takes any setting."""
    given = body["settings"] if list(body) == ["settings"] and isinstance(body["settings"], dict) else body
    chat.edit(lambda setup: updated(setup, given, workspace.resolver))
    return get_session_settings(workspace, chat)


@router.post("/reset_run_trail")
def reset_run_trail(chat: CurrentChat, body: NewRun) -> ChatView:
    """Start a new run: what follows is exported on its own. The conversation and the graphs stay."""
    chat.edit(lambda setup: setup.with_(run=setup.run + 1, run_label=body.run_label or setup.run_label))
    return view_of(chat)


@router.get("/export_run_data", response_class=Response)
def export_run_data(chat: CurrentChat, format: Literal["csv", "json"] = "csv", all_runs: bool = False) -> Response:
    """This run's turns, a row each with its settings, as CSV or as a JSON list."""
    rows, name = run_rows(chat, all_runs=all_runs), chat.setup.run_label or chat.setup.chat_name
    if format == "json":
        return download(json.dumps(rows, ensure_ascii=False), name, ".json", "application/json")
    text = io.StringIO()
    write_csv(rows, text)
    return download(text.getvalue(), name, ".csv", "text/csv")


@router.get("/export_study", response_class=Response)
def export_study(chat: CurrentChat) -> Response:
    """The chat's settings as a study file, which compares the aim system off and on."""
    with chat.held() as story:
        return download(study_text(story), story.setup.run_label or story.setup.chat_name, ".py", "text/x-python")


@router.get("/api/turns/{turn}")
def turn_calls(chat: CurrentChat, turn: int) -> TurnCalls:
    """The exact prompts and replies of one turn."""
    return TurnCalls(turn=turn, calls=calls_of(chat, turn))


@router.get("/api/state")
def state(chat: CurrentChat) -> Json:
    """The chat as it is stored: its setup, each agent's state, and its messages. Its shape may change."""
    with chat.held() as story:
        return {
            "session_id": chat.id,
            "setup": story.setup.model_dump(),
            "agents": {agent.agent_id: chat.state_of(agent.agent_id).model_dump() for agent in story.setup.agents},
            "messages": [message.model_dump() for step in story.steps for message in step.messages],
        }


@router.get("/logs")
def logs(workspace: TheWorkspace) -> Logs:
    """The server's last 2,000 entries, the oldest first."""
    return Logs(logs=workspace.log.lines())


@router.post("/clear_logs")
def clear_logs(workspace: TheWorkspace) -> Done:
    """Empty the log."""
    workspace.log.clear()
    return Done()
