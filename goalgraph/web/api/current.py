"""Which chat a request is about."""

from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Header, Query, Request

from goalgraph.web.api.bodies import CHAT_FIELDS
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.chats.workspace import Workspace

_COOKIE = "goalgraph_chat"
_A_YEAR = 365 * 24 * 3600


async def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


async def _named(
    request: Request,
    chat_id: Annotated[str, Query(description="A chat other than the cookie's.")] = "",
    session_id: Annotated[str, Query(description="The same, under the name that answers give it.")] = "",
    x_chat_id: Annotated[str, Header(description="The same, as a header.")] = "",
) -> str:
    in_body = []
    with suppress(AttributeError, RecursionError, ValueError):  # the route judges a body that is no JSON object
        in_body = [] if request.method == "GET" else list(map((await request.json()).get, CHAT_FIELDS))
    return str(next(filter(None, (*in_body, chat_id, session_id, x_chat_id)), ""))


NamedChatId = Annotated[str, Depends(_named)]


def cookie_of(request: Request) -> str:
    return request.cookies.get(_COOKIE, "")


def remember(request: Request, chat: Chat) -> Chat:
    """Make it the caller's current chat."""
    request.state.cookie = f"{_COOKIE}={chat.id}; Path=/; Max-Age={_A_YEAR}; HttpOnly; SameSite=Strict"
    return chat


def _chat_if_any(request: Request, workspace: TheWorkspace, named: NamedChatId) -> Chat | None:
    """A cookie may outlive its chat, and then counts as none."""
    if named:
        return workspace.chat(named)
    with suppress(NotFoundError):
        return workspace.chat(cookie_of(request))
    return None


ChatIfAny = Annotated[Chat | None, Depends(_chat_if_any)]


def _chat(request: Request, workspace: TheWorkspace, chat: ChatIfAny) -> Chat:
    return chat or remember(request, workspace.create(workspace.starter))


CurrentChat = Annotated[Chat, Depends(_chat)]
