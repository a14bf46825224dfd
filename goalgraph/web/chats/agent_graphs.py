"""Moves graphs between agents and the library. A change to an agent's graph is a step, so undo takes it back."""

from collections.abc import Mapping, Sequence

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.merge import link_similar, merge, namespaced, one_node_an_aim
from goalgraph.agent.graph.names import START, unused
from goalgraph.agent.graph.routes import Route, find_route
from goalgraph.agent.graph.transfer import as_donor
from goalgraph.agent.records.state import GraphState, ScaffoldState
from goalgraph.errors import BadInputError
from goalgraph.web.chats.chat import Chat
from goalgraph.web.chats.storage.libraries import SavedGraph
from goalgraph.web.chats.storage.records import Message
from goalgraph.web.chats.workspace import Workspace


def load_graph(chat: Chat, agent_id: str, name: str, graph: AimGraph, *, trusted: bool) -> None:
    """It replaces the agent's own, and the agent stands at its start with no aim."""
    donor = GraphState.of(as_donor(graph, trusted=trusted))
    with chat.held(idle=True) as story:
        agent = chat.agent(agent_id)
        state = story.state_of(agent.agent_id).model_copy(update={"graph": donor, "scaffold": ScaffoldState()})
        text = f"Started from the saved graph “{name}”, {_trust_in_words(trusted)}."
        said = Message(kind="graph", speaker=agent.agent_name, text=text, agent_id=agent.agent_id)
        chat.append(story.next_step([said], {agent.agent_id: state}))


def import_graphs(
    chat: Chat, agent_id: str, graphs: Mapping[str, AimGraph], *, namespace: str = "", trusted: bool
) -> None:
    """Pools them with the agent's own. It keeps its place and its aim."""
    donors = {name: as_donor(graph, trusted=trusted) for name, graph in graphs.items()}
    if namespace:
        donors = {name: namespaced(graph, namespace) for name, graph in donors.items()}
    with chat.held(idle=True) as story:
        agent = chat.agent(agent_id)
        state = story.state_of(agent.agent_id)
        own = state.graph.restored()
        pooled = merge({unused(agent.agent_name, donors): own, **donors})
        if state.scaffold.position not in pooled.network:  # pooling may keep another spelling of the aim
            state.scaffold.position = next(iter(pooled.nodes_of(own.aim_at(state.scaffold.position))), START)
        state.graph = GraphState.of(pooled)
        text = f"Took in the graph of {' and '.join(f'“{name}”' for name in graphs)}, {_trust_in_words(trusted)}."
        said = Message(kind="graph", speaker=agent.agent_name, text=text, agent_id=agent.agent_id)
        chat.append(story.next_step([said], {agent.agent_id: state}))


def graphs_of_others(chat: Chat, agent_id: str, source_ids: Sequence[str]) -> dict[str, AimGraph]:
    """By their agents' names. Without `source_ids`, those of all the others."""
    target = chat.agent(agent_id)
    sources = list(map(chat.agent, source_ids)) or [each for each in chat.setup.agents if each != target]
    if not sources or target in sources:
        raise BadInputError("Name another agent's graph. An agent's own would count its evidence twice.")
    return {each.agent_name: chat.graph_of(each.agent_id) for each in sources}


def merge_saved(
    workspace: Workspace, graph_ids: Sequence[str], name: str | None, *, namespace: bool, links: bool
) -> SavedGraph:
    if len(set(graph_ids)) < len(graph_ids):
        raise BadInputError("A graph is given twice, which would count its evidence twice.")
    graphs: dict[str, AimGraph] = {}
    for graph_id in graph_ids:
        own_name, graph = workspace.graphs.named(graph_id)
        source = unused(own_name, graphs)
        graphs[source] = namespaced(graph, source) if namespace else one_node_an_aim(graph)
    merged = merge(graphs)
    if links:
        merged = link_similar(merged, workspace.switchboard.gateway.embedder.similar_pairs)
    return workspace.graphs.add(name or " + ".join(graphs)[:120], merged)


def route_to_goal(workspace: Workspace, graph: AimGraph, position: str, goal: str) -> Route | None:
    return find_route(graph, position, goal, workspace.switchboard.gateway.embedder.nearest)


def _trust_in_words(trusted: bool) -> str:
    return "trusted" if trusted else "unverified"
