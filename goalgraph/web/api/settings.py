"""Routes: what a chat may set, and changing it."""

from fastapi import APIRouter
from pydantic import BaseModel

from goalgraph.agent.tasks.registry import task_names
from goalgraph.web.api.bodies import Table, with_schema
from goalgraph.web.api.current import ChatIfAny, CurrentChat, TheWorkspace
from goalgraph.web.api.views import Settings
from goalgraph.web.chats.settings.fields import RunType, SettingField, offered_settings, run_type, setting_fields
from goalgraph.web.chats.settings.table import Labels, flat_settings, updated, with_judge
from goalgraph.web.chats.storage.records import ModelChoice

router = APIRouter(tags=["Settings"])

_MODEL = ModelChoice.model_json_schema()["properties"]
_RUN_SETTINGS = with_schema(offered_settings() | Labels.model_json_schema()["properties"])
_MODEL_SETTINGS = with_schema(with_judge(_MODEL, _MODEL))


class RunTypes(BaseModel):
    run_types: list[RunType]


class SettingFields(BaseModel):
    fields: list[SettingField]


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
def update_settings(workspace: TheWorkspace, chat: CurrentChat, body: Table) -> Settings:
    """Change the settings that are given, all of them or none. Each of the three routes takes any setting."""
    chat.edit(lambda setup: updated(setup, body, workspace.resolver))
    return get_session_settings(workspace, chat)
