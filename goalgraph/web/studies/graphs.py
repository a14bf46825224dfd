"""The graphs of a session of the goal-graph agent, as they stood at any turn."""

from dataclasses import dataclass
from typing import Literal

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.graphml import from_graphml, to_graphml
from goalgraph.agent.graph.pictures.explorer import explorer_data
from goalgraph.agent.memory.facts.history import facts_at, facts_graphml
from goalgraph.agent.tasks.task import PLAYER
from goalgraph.session import Json
from goalgraph.web.studies.fact_picture import fact_picture
from goalgraph.web.studies.sessions import StoredSession


@dataclass(frozen=True)
class View:
    kind: Literal["Aim graph", "Fact graph"]
    agent: str

    @property
    def title(self) -> str:
        return self.kind if self.agent == PLAYER else f"{self.kind}: {self.agent}"


def views_of(session: StoredSession) -> list[View]:
    rows = session.record.rows if session.is_agent else []
    has_aims = session.study.plan.settings_of(session.assignment.arm).get("aim_system")
    views = []
    for agent in dict.fromkeys(row["agent"] for row in rows):
        if has_aims:
            views.append(View("Aim graph", agent))
        if any(row.get("fact_writes") for row in rows if row["agent"] == agent):
            views.append(View("Fact graph", agent))
    return views


def graph_at(session: StoredSession, view: View, turn: int) -> Json:
    """What the explorer draws after `turn`; 0 is before the first."""
    rows = [row for row in session.record.rows if row["agent"] == view.agent]
    so_far = [row for row in rows if row["turn"] <= turn]
    if view.kind == "Fact graph":
        return fact_picture(so_far, rows)
    return explorer_data(_replay(session, view, so_far), _replay(session, view, rows) if so_far != rows else None)


def graphml_at(session: StoredSession, view: View, turn: int) -> str:
    """The graph that `graph_at` draws, as a file."""
    so_far = [row for row in session.record.rows if row["agent"] == view.agent and row["turn"] <= turn]
    if view.kind == "Fact graph":
        return facts_graphml(facts_at(so_far))
    graph, last = _replay(session, view, so_far), f"{_stem(view)}.graphml"
    if last in session.attachments:  # only that one says which game it is of
        graph.network.graph.update(from_graphml(session.attachments[last], last).network.graph)
    return to_graphml(graph)


def _stem(view: View) -> str:
    return "graph" if view.agent == PLAYER else f"graph-{view.agent}"


def _replay(session: StoredSession, view: View, rows: list[Json]) -> AimGraph:
    start = f"{_stem(view)}.start.graphml"
    graph = from_graphml(session.attachments[start], start) if start in session.attachments else AimGraph()
    for row in rows:
        for write in row["graph_writes"] or ():
            ruling = Ruling(**{name: value for name, value in write.items() if name not in ("origin", "aim")})
            graph.record(write["origin"], write["aim"], ruling, row["turn"])
    return graph
