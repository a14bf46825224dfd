"""A game between two turns, as values that JSON can hold. A chat keeps these, and carries on from them.

They are stored, so a new field needs a default, and none may be renamed.
"""

from typing import Any, Self

import networkx as nx
from pydantic import BaseModel

from goalgraph.agent.aims.verdict import Aim
from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.names import START
from goalgraph.agent.tasks.task import Line, Play


class GraphState(BaseModel):
    """`edges` goes from origin to target to attributes."""

    about: dict[str, Any] = {}
    nodes: dict[str, dict[str, Any]] = {START: {"kind": "start"}}
    edges: dict[str, dict[str, dict[str, Any]]] = {}

    @classmethod
    def of(cls, graph: AimGraph) -> Self:
        network = graph.network
        return cls(about=network.graph, nodes=dict(network.nodes(data=True)), edges=nx.to_dict_of_dicts(network))

    def restored(self) -> AimGraph:
        network = nx.DiGraph()
        network.graph.update(self.about)
        network.add_nodes_from(self.nodes.items())
        network.add_edges_from((a, b, data) for a, targets in self.edges.items() for b, data in targets.items())
        return AimGraph(network)


class ScaffoldState(BaseModel):
    aim: Aim | None = None
    position: str = START
    proposal: Aim | None = None
    just_advanced: bool = False
    aim_source: str | None = None
    abandoned: list[str] = []
    trust: float = 1.0


class ObserverState(BaseModel):
    """`heard` counts the lines taken in, and `starts` has each observation's first. `memory` is as in memory.json."""

    heard: int = 0
    starts: list[int] = []
    memory: dict[str, Any] = {}


class PlayerState(BaseModel):
    """`asides` are its notes to itself, each with the number of the conversation's lines that came before it.

    `destination` is that of a `go to` under way. The map itself is drawn again from the game's plays.
    """

    graph: GraphState = GraphState()
    scaffold: ScaffoldState = ScaffoldState()
    asides: list[tuple[int, str]] = []
    notes: str = ""
    observer: ObserverState = ObserverState()
    subgoals: list[str] = []
    destination: str | None = None


class GameState(BaseModel):
    """A keeper is made again from `seed` and `plays`. Without a conversation, the game has yet to open."""

    seed: int
    conversation: list[Line] = []
    plays: list[Play] = []
    players: dict[str, PlayerState] = {}
