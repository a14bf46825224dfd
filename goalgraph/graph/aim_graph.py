"""The record of which aims advanced and which were refuted."""

from dataclasses import dataclass, fields

import networkx as nx

from goalgraph.graph.confidence import Edge, Source, Verdict, first_confidence

START = "start"
_DEAD_END = "_NoGo"
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Ruling:
    """A verdict on an aim, and why."""

    verdict: Verdict
    source: Source
    rating: int | None
    reason: str


@dataclass(frozen=True)
class RuledOut:
    aim: str
    reason: str


class AimGraph:
    """An aim that advanced is a node named by its text. One that failed is a dead end, `AIM_NoGo`."""

    def __init__(self) -> None:
        self.network = nx.DiGraph()
        self.network.add_node(START, kind="start")

    def record(self, origin: str, aim: str, ruling: Ruling, turn: int) -> str:
        """Write a verdict on `aim`, which was taken up at `origin`. Returns where the agent stands now."""
        live, dead = live_node(aim), f"{live_node(aim)}{_DEAD_END}"
        node, opposite = (dead, live) if ruling.verdict == "NoGo" else (live, dead)
        stands = self._contest(opposite, ruling.source)
        if not self._was_checked(node) or ruling.source == "evidence":
            self.network.add_node(
                node,
                kind="aim",
                full_text=aim,
                status=ruling.verdict,
                reason=ruling.reason[:_LONGEST_REASON],
                verified=ruling.source == "evidence",
                turn=turn,
            )
        self.network.nodes[node]["overruled"] = not stands
        self._visit(origin, node, ruling)
        return origin if ruling.verdict == "NoGo" else node

    def edge(self, origin: str, target: str) -> Edge:
        attributes = self.network.edges[origin, target]
        return Edge(**{field.name: attributes[field.name] for field in fields(Edge)})

    def aim_at(self, node: str) -> str:
        return str(self.network.nodes[node]["full_text"])

    def live_nodes(self) -> list[str]:
        """The aims that advanced and have not been refuted since."""
        return [node for node, data in self.network.nodes(data=True) if self._stands_as(data, "Go", "Progress")]

    def ruled_out(self) -> list[RuledOut]:
        """The aims that failed and have not advanced since, oldest first."""
        dead_ends = (data for _, data in self.network.nodes(data=True) if self._stands_as(data, "NoGo"))
        return [RuledOut(data["full_text"], data["reason"]) for data in dead_ends]

    @staticmethod
    def _stands_as(data: dict[str, object], *verdicts: Verdict) -> bool:
        return data.get("status") in verdicts and not data["overruled"]

    def _was_checked(self, node: str) -> bool:
        return node in self.network and bool(self.network.nodes[node]["verified"])

    def _contest(self, node: str, source: Source) -> bool:
        """Doubt the aim's earlier, opposite verdict. False if that one was checked, and so prevails."""
        if node not in self.network:
            return True
        for origin in self.network.predecessors(node):
            self.network.add_edge(origin, node, **vars(self.edge(origin, node).contradicted(source)))
        if source == "judge" and self._was_checked(node) and not self.network.nodes[node]["overruled"]:
            return False
        self.network.nodes[node]["overruled"] = True
        return True

    def _visit(self, origin: str, node: str, ruling: Ruling) -> None:
        if self.network.has_edge(origin, node):
            edge = self.edge(origin, node).confirmed(ruling.verdict, ruling.source)
        else:
            edge = Edge(ruling.verdict, first_confidence(ruling.source, ruling.rating), ruling.source)
        self.network.add_edge(origin, node, **vars(edge))


def live_node(aim: str) -> str:
    """An aim's node. A model may well write an aim that looks like one of our own names."""
    return f"{aim} (aim)" if aim == START or aim.endswith((_DEAD_END, " (aim)")) else aim
