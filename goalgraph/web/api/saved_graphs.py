"""Routes: the graph library."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from goalgraph.agent.graph.pictures.explorer import explorer_data
from goalgraph.session import Json
from goalgraph.web.api.bodies import Fields
from goalgraph.web.api.current import CurrentChat, TheWorkspace
from goalgraph.web.api.downloads import graph_file, graph_page
from goalgraph.web.api.views import ChatView, Done, view_of
from goalgraph.web.chats.agent_graphs import load_graph, merge_saved
from goalgraph.web.chats.storage.libraries import SavedGraph
from goalgraph.web.chats.storage.records import Title
from goalgraph.web.guard import UPLOAD_PATH

router = APIRouter(tags=["Saved graphs"])


class SavedGraphs(BaseModel):
    """`unreadable` says, by id, why a graph is not listed. It can still be deleted."""

    graphs: list[SavedGraph]
    unreadable: dict[str, str]


class Naming(Fields):
    name: Title | None = None


class Copying(Naming):
    turn: int | None = Field(default=None, ge=0, description="As it stood after this turn; 0 is before the first.")


class Saving(Copying):
    agent_id: str


class Merging(Naming):
    graph_ids: list[str] = Field(min_length=2, max_length=20)
    namespace: bool = Field(default=False, description="Keep each graph's aims apart, under its name.")
    link_similar: bool = Field(default=True, description="Join aims that mean nearly the same.")


class Loading(Fields):
    trust: bool = Field(default=False, description="Take what the graph had checked as checked here too.")


@router.get("/api/saved_graphs")
def list_saved_graphs(workspace: TheWorkspace) -> SavedGraphs:
    """The library, the newest first, and then the examples."""
    return SavedGraphs(graphs=workspace.graphs.all(), unreadable=workspace.graphs.unreadable())


@router.post("/api/saved_graphs/from_agent/{agent_id}")
def save_from_agent(
    workspace: TheWorkspace, chat: CurrentChat, agent_id: str, body: Annotated[Copying, Body(default_factory=Copying)]
) -> SavedGraph:
    """Save a copy of an agent's graph."""
    name = body.name or f"{chat.agent(agent_id).agent_name} in {chat.setup.chat_name}"[:120]
    return workspace.graphs.add(name, chat.graph_of(agent_id, body.turn))


@router.post("/save_graph")
def save_graph(workspace: TheWorkspace, chat: CurrentChat, body: Saving) -> SavedGraph:
    """Save a copy of an agent's graph."""
    return save_from_agent(workspace, chat, body.agent_id, body)


@router.post(UPLOAD_PATH)
def upload(workspace: TheWorkspace, file: UploadFile, name: Annotated[Title | None, Form()] = None) -> SavedGraph:
    """Add a GraphML file of up to 16 MB."""
    return workspace.graphs.add_file(file.file.read(), file.filename or "", name)


@router.post("/api/saved_graphs/merge")
async def merge(request: Request, workspace: TheWorkspace, body: Merging) -> SavedGraph:
    """Pool saved graphs into a new one, which lists them as its sources. To cancel, close the connection."""
    saved = await run_in_threadpool(
        merge_saved, workspace, body.graph_ids, body.name, namespace=body.namespace, links=body.link_similar
    )
    if await request.is_disconnected():  # asked last, so that a Cancel counts until the answer is sent
        await run_in_threadpool(workspace.graphs.delete, saved.graph_id)
        workspace.log.note(f"The merge into {saved.name} was cancelled.")
    return saved


@router.get("/api/saved_graphs/{graph_id}")
def saved_graph(workspace: TheWorkspace, graph_id: str) -> Json:
    """A saved graph, laid out for the app's own explorer. Its shape may change."""
    return explorer_data(workspace.graphs.read(graph_id))


@router.get("/api/saved_graphs/{graph_id}/visualize", response_class=HTMLResponse)
def visualize_saved_graph(workspace: TheWorkspace, graph_id: str, hide_nogo: bool = False) -> Response:
    """A saved graph as a page that stands alone."""
    return graph_page(*workspace.graphs.named(graph_id), hide_nogo=hide_nogo)


@router.get("/api/saved_graphs/{graph_id}/download", response_class=Response)
def download_saved_graph(workspace: TheWorkspace, graph_id: str) -> Response:
    """A saved graph as GraphML."""
    return graph_file(*workspace.graphs.named(graph_id))


@router.post("/api/saved_graphs/{graph_id}/load_into/{agent_id}")
def load_into(
    workspace: TheWorkspace,
    chat: CurrentChat,
    graph_id: str,
    agent_id: str,
    body: Annotated[Loading, Body(default_factory=Loading)],
) -> ChatView:
    """Replace an agent's graph with a saved one. Unless trusted, its aims are unverified."""
    name, graph = workspace.graphs.named(graph_id)
    load_graph(chat, agent_id, name, graph, trusted=body.trust)
    return view_of(chat)


@router.delete("/api/saved_graphs/{graph_id}")
def delete_saved_graph(workspace: TheWorkspace, graph_id: str) -> Done:
    """Delete a saved graph. Agents that started from it keep their copies."""
    workspace.graphs.delete(graph_id)
    return Done()
