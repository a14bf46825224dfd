"""Routes: the graphs of a chat's agents."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from goalgraph.agent.graph.pictures.explorer import explorer_data
from goalgraph.agent.graph.routes import Route
from goalgraph.agent.graph.summary import summarise
from goalgraph.errors import BadInputError
from goalgraph.session import Json
from goalgraph.web.api.bodies import Fields
from goalgraph.web.api.current import CurrentChat, TheWorkspace
from goalgraph.web.api.downloads import graph_file, graph_page
from goalgraph.web.api.views import ChatView, agents_of, view_of
from goalgraph.web.chats.agent_graphs import graphs_of_others, import_graphs, route_to_goal
from goalgraph.web.chats.storage.files import writable
from goalgraph.web.chats.storage.records import MAX_AGENTS, Name

router = APIRouter(tags=["Graphs"])

AfterTurn = Annotated[int | None, Query(ge=0, description="As it stood after this turn; 0 is before the first.")]


class AgentGraph(BaseModel):
    """`id` and `name` are the agent's."""

    id: str
    name: str
    agent_id: str
    agent_name: str
    muted: bool
    nodes: int
    edges: int


class GraphInfo(BaseModel):
    """`position` is the node where the agent stands, and `path_to_goal` the route that it knows from there."""

    stats: dict[str, Any]
    nodes: list[dict[str, Any]]
    edges: list[dict[str, Any]]
    position: str
    path_to_goal: Route | None


class Import(Fields):
    agent_id: str
    source_agent_id: str = ""
    graph_id: str = Field(default="", description="A saved graph, instead of another agent's.")
    namespace: Name | None = Field(default=None, description="Keeps the imported aims apart, as NAMESPACE::aim.")
    trust: bool = False


class Combination(Fields):
    agent_id: str
    source_agent_ids: list[str] = Field(default=[], max_length=MAX_AGENTS, description="Without any, all the others.")
    trust: bool = False


@router.get("/get_agent_graphs")
def get_agent_graphs(chat: CurrentChat) -> list[AgentGraph]:
    """Each agent, with the size of its graph."""
    with chat.held() as story:
        return [AgentGraph(id=each.agent_id, name=each.agent_name, **dict(each)) for each in agents_of(story)]


@router.get("/graph_info/{agent_id}")
def graph_info(workspace: TheWorkspace, chat: CurrentChat, agent_id: str, turn: AfterTurn = None) -> GraphInfo:
    """An agent's graph as lists, with its counts and its route towards the goal."""
    with chat.held() as story:
        state = chat.state_of(agent_id, turn)
    graph, position = state.graph.restored(), state.scaffold.position
    return GraphInfo(
        stats=writable(summarise(graph)),
        nodes=[data | {"id": node} for node, data in graph.network.nodes(data=True)],
        edges=[data | {"source": a, "target": b} for a, b, data in graph.network.edges(data=True)],
        position=position,
        path_to_goal=route_to_goal(workspace, graph, position, story.goal_of(chat.agent(agent_id))),
    )


@router.get("/api/agent_graph/{agent_id}")
def agent_graph(chat: CurrentChat, agent_id: str, turn: AfterTurn = None) -> Json:
    """An agent's graph, laid out for the app's own explorer. Its shape may change."""
    return explorer_data(chat.graph_of(agent_id, turn), None if turn is None else chat.graph_of(agent_id))


@router.get("/visualize_pyvis", response_class=HTMLResponse)
def visualize(chat: CurrentChat, agent_id: str = "", hide_nogo: bool = False, turn: AfterTurn = None) -> Response:
    """An agent's graph as a page that stands alone. Without `agent_id`, the first agent's."""
    agent = chat.agent(agent_id) if agent_id else chat.setup.agents[0]
    return graph_page(agent.agent_name, chat.graph_of(agent.agent_id, turn), hide_nogo=hide_nogo)


@router.get("/download_graph/{agent_id}", response_class=Response)
def download_graph(chat: CurrentChat, agent_id: str, turn: AfterTurn = None) -> Response:
    """An agent's graph as GraphML."""
    return graph_file(chat.agent(agent_id).agent_name, chat.graph_of(agent_id, turn))


@router.post("/import_graph")
def import_graph(workspace: TheWorkspace, chat: CurrentChat, body: Import) -> ChatView:
    """Pool another agent's graph, or a saved one, with this agent's. Unless trusted, its aims are unverified."""
    if bool(body.graph_id) == bool(body.source_agent_id):
        raise BadInputError("Give either source_agent_id or graph_id.")
    if body.graph_id:
        graphs = dict([workspace.graphs.named(body.graph_id)])
    else:
        graphs = graphs_of_others(chat, body.agent_id, [body.source_agent_id])
    import_graphs(chat, body.agent_id, graphs, namespace=body.namespace or "", trusted=body.trust)
    return view_of(chat)


@router.post("/combine_graphs")
def combine_graphs(chat: CurrentChat, body: Combination) -> ChatView:
    """Pool several agents' graphs with this agent's."""
    graphs = graphs_of_others(chat, body.agent_id, body.source_agent_ids)
    import_graphs(chat, body.agent_id, graphs, trusted=body.trust)
    return view_of(chat)
