"""Routes: making, playing and keeping chats."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StringConstraints, model_validator

from goalgraph.errors import BadInputError
from goalgraph.web.api.bodies import CHAT_FIELDS, Fields, NoFields
from goalgraph.web.api.current import CurrentChat, NamedChatId, TheWorkspace, cookie_of, remember
from goalgraph.web.api.downloads import download
from goalgraph.web.api.views import ChatView, Done, view_of
from goalgraph.web.chats import turns
from goalgraph.web.chats.agents import new_chat
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.storage.records import MAX_AGENTS, Mode, Name, Text, Title
from goalgraph.web.chats.workspace import ChatSummary

router = APIRouter(tags=["Chats"])

Said = Annotated[str, StringConstraints(strip_whitespace=True, max_length=8000)]
Since = Annotated[int, Query(ge=0, le=10**9, description="Leave out this many of the first messages.")]


class SessionId(BaseModel):
    session_id: str


class PastChats(BaseModel):
    chats: list[ChatSummary]


class NewChat(Fields):
    chat_name: Title | None = None
    chat_mode: Mode | None = None
    preset_ids: list[str] = Field(default=[], max_length=MAX_AGENTS, description="Without any, the starter agents.")
    graph_assignments: dict[str, str] = Field(default={}, description="By preset, the saved graph that it starts from.")
    trust: bool = False
    scene: Text | None = None
    user_name: Name | None = None


class Submission(Fields):
    user_message: Said = ""
    max_turns: int | None = Field(default=None, ge=1, le=10_000)
    fast_graph_run: bool | None = Field(default=None, description="Rapid: the page does not pause between turns.")

    @model_validator(mode="before")
    @classmethod
    def _from_form(cls, body: Any) -> Any:
        """FastAPI hands over as bytes a body that is not JSON."""
        if not isinstance(body, bytes):
            return body
        try:
            form = dict(parse_qsl(body.decode(), strict_parsing=True, errors="strict"))
        except ValueError:
            raise BadInputError("The body must be a UTF-8 form, or JSON sent as application/json.") from None
        if form.keys() & CHAT_FIELDS:
            raise BadInputError("A form cannot name a chat. Put chat_id in the query, or send JSON.")
        return form


class LineForAgent(Fields):
    agent_id: str
    message: Annotated[Said, StringConstraints(min_length=1)]


class Undoing(Fields):
    messages_seen: int | None = Field(default=None, description="Undo only if the chat still has this many messages.")


class NewName(Fields):
    chat_name: Title


class NewMode(Fields):
    chat_mode: Mode


async def _no_fields(body: NoFields) -> None:
    """For the POST of a route that is also a GET."""


@router.get("/get_session_id")
def get_session_id(chat: CurrentChat) -> SessionId:
    """The current chat's id."""
    return SessionId(session_id=chat.id)


@router.get("/check_session")
def check_session(chat: CurrentChat, since: Since = 0) -> ChatView:
    """The current chat, whole."""
    return view_of(chat, since)


@router.get("/get_past_chats")
def get_past_chats(workspace: TheWorkspace) -> PastChats:
    """Every chat in the store, the latest first."""
    return PastChats(chats=workspace.summaries())


@router.post("/create_new_chat")
def create_new_chat(
    request: Request, workspace: TheWorkspace, body: Annotated[NewChat, Body(default_factory=NewChat)]
) -> ChatView:
    """Make a chat, which becomes the current one."""
    chat = new_chat(
        workspace,
        body.preset_ids,
        body.graph_assignments,
        mode=body.chat_mode,
        trusted=body.trust,
        name=body.chat_name,
        user_name=body.user_name,
        scene=body.scene,
    )
    return view_of(remember(request, chat))


@router.get("/load_chat/{chat_id}")
def load_chat(request: Request, workspace: TheWorkspace, chat_id: str) -> ChatView:
    """Make a past chat the current one."""
    return view_of(remember(request, workspace.chat(chat_id)))


@router.post("/submit")
def submit(chat: CurrentChat, body: Annotated[Submission, Body(default_factory=Submission)]) -> ChatView:
    """Add your line, if there is one, and make `max_turns` turns due.

    Without `max_turns`, each unmuted agent answers once in You + Agent; otherwise the setting of that name holds.
    The body may also be a URL-encoded form.
    """
    chat.submit(body.user_message, body.max_turns, rapid=body.fast_graph_run)
    return view_of(chat)


@router.get("/generate")
async def generate(workspace: TheWorkspace, chat: CurrentChat, agent_id: str = "", since: Since = 0) -> ChatView:
    """Play one turn: the next agent's, or this one's. Call it again while `play` is true."""
    return await _after(lambda: turns.generate(workspace, chat, agent_id), chat, since)


@router.post("/respond_as_agent")
async def respond_as_agent(workspace: TheWorkspace, chat: CurrentChat, body: LineForAgent) -> ChatView:
    """Say a line in an agent's name. A keeper answers it; it is not judged."""
    return await _after(lambda: turns.answer_for(workspace, chat, body.agent_id, body.message), chat, 0)


@router.post("/interrupt")
def interrupt(chat: CurrentChat, body: NoFields) -> ChatView:
    """Stop. A turn that is being generated is dropped."""
    chat.stop()
    return view_of(chat)


@router.post("/delete_last_response")
def delete_last_response(chat: CurrentChat, body: Annotated[Undoing, Body(default_factory=Undoing)]) -> ChatView:
    """Undo the last turn, line or loading of a graph, with all that it changed."""
    with chat.held():
        if body.messages_seen is not None and body.messages_seen != len(view_of(chat).messages):
            raise BadInputError("The chat has changed elsewhere since you last saw it. Nothing was undone.")
        chat.undo()
    return view_of(chat)


@router.post("/set_chat_mode")
def set_chat_mode(chat: CurrentChat, body: NewMode) -> ChatView:
    """In `you_agent` you speak as yourself, and in `agent_agent` as the narrator."""
    chat.edit(lambda setup: setup.with_(chat_mode=body.chat_mode))
    return view_of(chat)


@router.post("/duplicate")
def duplicate(request: Request, workspace: TheWorkspace, chat: CurrentChat, body: NoFields) -> ChatView:
    """Copy the chat, with its graphs and run data. The copy becomes the current one."""
    return view_of(remember(request, workspace.duplicate(chat)))


@router.post("/rename_chat")
def rename_chat(chat: CurrentChat, body: NewName) -> ChatView:
    """Give the chat another name."""
    chat.edit(lambda setup: setup.with_(chat_name=body.chat_name))
    return view_of(chat)


@router.post("/reset")
def reset(chat: CurrentChat, body: NoFields) -> ChatView:
    """Undo everything from the first line on. The agents, the settings and graphs loaded before it stay."""
    chat.reset()
    return view_of(chat)


@router.post("/delete_chat")
def delete_chat(request: Request, workspace: TheWorkspace, named: NamedChatId, body: NoFields) -> Done:
    """Delete the chat for good."""
    workspace.delete(named or cookie_of(request))
    return Done()


@router.get("/export_chat_json", response_model=ChatView)
@router.post("/export_chat_json", response_model=ChatView, dependencies=[Depends(_no_fields)])
def export_chat_json(chat: CurrentChat) -> Response:
    """The chat as a JSON file."""
    view = view_of(chat)
    return download(view.model_dump_json(indent=1), view.chat_name, ".json", "application/json")


async def _after(begin: Callable[[], Future[Any] | None], chat: Chat, since: int) -> ChatView:
    """No thread of the server's waits for a model, so however many hang, the other routes answer."""
    if done := await run_in_threadpool(begin):
        await asyncio.wrap_future(done)
    return await run_in_threadpool(view_of, chat, since)
