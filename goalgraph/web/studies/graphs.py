"""The graphs of a session of the goal-graph agent, as they stood at any turn."""

from dataclasses import dataclass
from typing import Literal

from goalgraph.graph.aim_graph import AimGraph, Ruling
from goalgraph.graph.graphml import from_graphml
from goalgraph.graph.pictures.exploring import explorer_data
from goalgraph.session import Json
from goalgraph.tasks.task import PLAYER
from goalgraph.web.studies.fact_picture import fact_picture
from goalgraph.web.studies.sessions import StoredSession


@dataclass(frozen=True)
class View:
    """`final`: the journal is from before turns recorded their writes, so only the graph at its end is known."""

    kind: Literal["aims", "final", "facts"]
    agent: str

    @property
    def title(self) -> str:
        kind = {"aims": "Aim graph", "final": "Aim graph at the end", "facts": "Fact graph"}[self.kind]
        return kind if self.agent == PLAYER else f"{kind}: {self.agent}"


def views_of(session: StoredSession) -> list[View]:
    rows = session.record.rows if session.is_agent else []
    has_aims = session.study.plan.settings_of(session.assignment.arm).get("aim_system")
    views = []
    for agent in dict.fromkeys(row["agent"] for row in rows):
        if has_aims and "graph_writes" in rows[0]:
            views.append(View("aims", agent))
        elif has_aims and _file_name(agent, ".graphml") in session.attachments:
            views.append(View("final", agent))
        if any(row.get("fact_writes") for row in rows if row["agent"] == agent):
            views.append(View("facts", agent))
    return views


def graph_at(session: StoredSession, view: View, turn: int) -> Json:
    """What the explorer draws after `turn`; 0 is before the first."""
    if view.kind == "final":
        return explorer_data(_attached(session, _file_name(view.agent, ".graphml")))
    rows = [row for row in session.record.rows if row["agent"] == view.agent]
    so_far = [row for row in rows if row["turn"] <= turn]
    if view.kind == "facts":
        return fact_picture(so_far, rows)
    return explorer_data(_replay(session, view, so_far), _replay(session, view, rows) if so_far != rows else None)


def _replay(session: StoredSession, view: View, rows: list[Json]) -> AimGraph:
    graph = _attached(session, _file_name(view.agent, ".start.graphml"))
    for row in rows:
        for write in row["graph_writes"] or ():
            ruling = Ruling(**{name: value for name, value in write.items() if name not in ("origin", "aim")})
            graph.record(write["origin"], write["aim"], ruling, row["turn"])
    return graph


def _attached(session: StoredSession, name: str) -> AimGraph:
    return from_graphml(session.attachments[name], name) if name in session.attachments else AimGraph()


def _file_name(agent: str, suffix: str) -> str:
    return f"graph{suffix}" if agent == PLAYER else f"graph-{agent}{suffix}"
