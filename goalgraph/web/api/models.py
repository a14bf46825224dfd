"""Routes: providers and their models."""

import asyncio

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from goalgraph.web.api.bodies import Table, with_schema
from goalgraph.web.api.current import ChatIfAny, TheWorkspace
from goalgraph.web.api.views import Settings
from goalgraph.web.chats.playing.connection import ConnectionTest, try_model
from goalgraph.web.chats.settings.catalogue import Provider
from goalgraph.web.chats.settings.servers import require_servers
from goalgraph.web.chats.settings.updating import model_settings, updated
from goalgraph.web.chats.storage.records import ModelChoice

router = APIRouter(tags=["Models"])


class Providers(BaseModel):
    providers: list[Provider]


class Models(BaseModel):
    models: list[str]


@router.get("/get_llm_providers")
def get_llm_providers(workspace: TheWorkspace) -> Providers:
    """The providers on offer, and whether each has its key. A key itself is never shown."""
    return Providers(providers=workspace.resolver.catalogue.providers())


@router.get("/get_llm_models")
def get_llm_models(workspace: TheWorkspace, provider: str) -> Models:
    """Some of a provider's models. Nothing is asked of the provider."""
    return Models(models=workspace.resolver.catalogue.provider(provider).models)


@router.get("/get_llm_settings")
def get_llm_settings(workspace: TheWorkspace, chat: ChatIfAny) -> Settings:
    """The chat's models and generation parameters, or a new chat's if there is none."""
    return Settings(settings=model_settings(chat.setup if chat else workspace.starter))


@router.post("/test_llm_configuration", openapi_extra=with_schema(ModelChoice.model_json_schema()["properties"]))
async def test_llm_configuration(workspace: TheWorkspace, chat: ChatIfAny, body: Table) -> ConnectionTest:
    """Ask the chat's model, or the one that is given, one short question. The chat does not change."""
    setup = await run_in_threadpool(updated, chat.setup if chat else workspace.starter, body, workspace.resolver)
    model = workspace.resolver.model_of(setup)
    require_servers(setup, workspace.resolver.catalogue, only=model.model)
    return await asyncio.wrap_future(try_model(workspace, model))
