"""Routes: providers and their models, and one short question to see whether a model answers."""

import asyncio
import time
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Event, Thread

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from goalgraph._util.environment import redact
from goalgraph.errors import BadInputError
from goalgraph.models.calls import Request
from goalgraph.models.settings import ROLES, ModelSettings
from goalgraph.session import Json, Reply
from goalgraph.web.api.bodies import Table, with_schema
from goalgraph.web.api.current import ChatIfAny, TheWorkspace
from goalgraph.web.api.views import Settings
from goalgraph.web.chats.settings.catalogue import Provider
from goalgraph.web.chats.settings.inheritance import Inheritance
from goalgraph.web.chats.settings.servers import require_servers
from goalgraph.web.chats.settings.table import model_settings, updated, with_judge
from goalgraph.web.chats.storage.files import writable
from goalgraph.web.chats.storage.records import ChatSetup, ModelChoice
from goalgraph.web.chats.workspace import Workspace

router = APIRouter(tags=["Models"])

_MODEL = ModelChoice.model_json_schema()["properties"]
_ROLE = {"type": "string", "enum": ROLES, "description": "By default the actor, unless only judge_ fields are given."}


@dataclass(frozen=True)
class ConnectionTest:
    """`message` is the model's reply, or why there was none."""

    success: bool
    model: str
    message: str
    seconds: float


def try_model(
    workspace: Workspace, model: ModelSettings, inheritance: Inheritance | None = None
) -> Future[ConnectionTest]:
    """One attempt, with no retry and no fallback, in a thread of its own. `inheritance` is given for a judge."""
    done: Future[ConnectionTest] = Future()
    done.set_running_or_notify_cancel()
    Thread(
        target=lambda: done.set_result(_try(workspace, model, inheritance)), name="connection test", daemon=True
    ).start()
    return done


def _try(workspace: Workspace, model: ModelSettings, inheritance: Inheritance | None) -> ConnectionTest:
    brief = model.max_tokens and min(model.max_tokens, 32)  # a model that is sent no limit may refuse one
    alone = model.model_copy(update={"max_tokens": brief, "thinking_budget": None, "strict_provider": True})
    request = Request(alone, [{"role": "user", "content": "Say hello in five words."}], seed=0)
    started, failures = time.monotonic(), list[str]()

    def once(request: Request) -> Reply:
        stopping = Event()

        def give_up(reason: str) -> None:
            failures.append(reason)
            stopping.set()

        with workspace.switchboard.line("", stopping, lambda activity: None) as gateway:
            return gateway.complete(request, give_up)

    try:
        reply = inheritance.ask(request, once) if inheritance else once(request)
        success, message = True, reply.text or "It answered, with no text."
    except Exception as error:  # whatever went wrong is the result of the test
        success, message = False, str(error) or next(reversed(failures), type(error).__name__)
    workspace.log.note(f"connection test of {model.model}: {'it answered' if success else message}")
    return ConnectionTest(success, model.model, writable(redact(message)), round(time.monotonic() - started, 2))


class Providers(BaseModel):
    """`unreadable` says of each file in conf/model/ that was left out why it was."""

    providers: list[Provider]
    unreadable: list[str]


class Models(BaseModel):
    models: list[str]


@router.get("/get_llm_providers")
def get_llm_providers(workspace: TheWorkspace) -> Providers:
    """The providers on offer, and whether each has its key. A key itself is never shown."""
    catalogue = workspace.resolver.catalogue
    return Providers(providers=catalogue.providers(), unreadable=catalogue.unreadable)


@router.get("/get_llm_models")
def get_llm_models(workspace: TheWorkspace, provider: str) -> Models:
    """Some of a provider's models. Nothing is asked of the provider."""
    return Models(models=workspace.resolver.catalogue.provider(provider).models)


@router.get("/get_llm_settings")
def get_llm_settings(workspace: TheWorkspace, chat: ChatIfAny) -> Settings:
    """The chat's models and generation parameters, or a new chat's if there is none."""
    return Settings(settings=model_settings(chat.setup if chat else workspace.starter))


@router.post("/test_llm_configuration", openapi_extra=with_schema({"role": _ROLE} | with_judge(_MODEL, _MODEL)))
async def test_llm_configuration(workspace: TheWorkspace, chat: ChatIfAny, body: Table) -> ConnectionTest:
    """Ask the agents' model or the judge's one short question, under any settings given. The chat does not change."""
    begun = await run_in_threadpool(_begin_test, workspace, chat.setup if chat else workspace.starter, body)
    return await asyncio.wrap_future(begun)


def _begin_test(workspace: Workspace, setup: ChatSetup, body: Json) -> Future[ConnectionTest]:
    resolver, given = workspace.resolver, {name: value for name, value in body.items() if name != "role"}
    role = body.get("role") or ("judge" if given and all(name.startswith("judge_") for name in given) else "actor")
    if role not in ROLES:
        raise BadInputError("role is actor or judge.")
    setup = updated(setup, given, resolver)
    model = resolver.judge_of(setup) if role == "judge" else resolver.model_of(setup)
    require_servers(setup, resolver.catalogue, only=model.model)
    return try_model(workspace, model, Inheritance(setup, resolver.catalogue) if role == "judge" else None)
