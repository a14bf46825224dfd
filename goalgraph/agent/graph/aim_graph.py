"""The record of which aims advanced and which were refuted."""

from dataclasses import dataclass
from typing import Literal

import networkx as nx

from goalgraph.agent.graph.confidence import ADVANCES, Attributes, Edge, Source, Verdict, dent, first_confidence
from goalgraph.agent.graph.names import START, aim_key, node_name, unused

# Two aims this similar are one aim in other words.
SAME_AIM = 0.86
_MAX_REASON_CHARS = 300


@dataclass(frozen=True)
class Ruling:
    """A verdict on an aim, and why. A NoGo with the scope `run` holds for one game only."""

    verdict: Verdict
    source: Source
    rating: int | None
    reason: str
    proof_move: str | None = None
    scope: Literal["structural", "run"] = "structural"


@dataclass(frozen=True)
class RuledOut:
    """`unverified`: it came from a donor that is not trusted, and this run has not refuted it again."""

    aim: str
    reason: str
    unverified: bool = False


@dataclass(frozen=True)
class AimInfo:
    """`groove` sums confidence times visits over the checked advances to this aim."""

    inherited: bool
    proof_move: str | None
    groove: float


class AimGraph:
    """An aim that advanced is a node named by its text. One that failed is a dead end, `AIM_NoGo`.

    `network` is for reading. `record` keeps indexes beside it, so that a turn never has to walk a large network.
    """

    def __init__(self, network: nx.DiGraph | None = None) -> None:
        if network is None:
            network = nx.DiGraph()
            network.add_node(START, kind="start")
        self.network = network
        self._by_key: dict[str, list[str]] = {}
        # None keeps a node's place while it does not stand, so the order is always the network's.
        self._live: dict[str, str | None] = {}
        self._dead: dict[str, RuledOut | None] = {}
        aims = [node for node, kind in network.nodes(data="kind") if kind != "start"]
        for node in aims:
            self._by_key.setdefault(aim_key(self.aim_at(node)), []).append(node)
        for node in aims:
            self._index(node)

    def record(self, origin: str, aim: str, ruling: Ruling, turn: int) -> str:
        """Write a verdict on `aim`, which was taken up at `origin`. Returns where the agent stands now."""
        refuted = ruling.verdict == "NoGo"
        if origin == START and START not in self.network:
            self.network.add_node(START, kind="start")
        opposed = [self._contest(node, ruling) for node in self.nodes_of(aim, dead=not refuted)]
        node = next(iter(self.nodes_of(aim, dead=refuted)), None)
        if node is None:
            node = self._add(aim, dead=refuted)
        _stamp(self.network.nodes[node], ruling, turn)
        self.network.nodes[node]["overruled"] = not all(opposed)
        self._visit(origin, node, ruling)
        for each in self._by_key[aim_key(aim)]:
            for changed in (each, *self._paraphrases(each)):
                self._index(changed)
        return origin if refuted else node

    def edge(self, origin: str, target: str) -> Edge:
        return Edge.of(self.network.edges[origin, target])

    def aim_at(self, node: str) -> str:
        return str(self.network.nodes[node].get("full_text", node))

    def nodes_of(self, aim: str, *, dead: bool = False) -> list[str]:
        """The aim's nodes, or its dead ends, however it was spelt. Only a file or a namespace gives it several."""
        nodes = self._by_key.get(aim_key(aim), ())
        return [node for node in nodes if (self.network.nodes[node].get("status") == "NoGo") == dead]

    def info(self, node: str) -> AimInfo:
        arrivals = map(Edge.of, self.network.pred[node].values())
        proven = [edge for edge in arrivals if edge.label in ADVANCES and edge.verdict_source == "evidence"]
        groove = sum((edge.weight * edge.visits for edge in proven), 0.0)
        return AimInfo(self.is_inherited(node), self.network.nodes[node].get("proof_move"), groove)

    def is_inherited(self, node: str) -> bool:
        """Whether a donor gave it, and this run has yet to record a verdict on it."""
        return bool(self.network.nodes[node].get("origin") == "inherited")

    def inherited_proofs(self) -> list[str]:
        proofs = self.network.nodes(data="proof_move")
        return list(dict.fromkeys(proof for node, proof in proofs if proof and self.is_inherited(node)))

    def is_live(self, node: str) -> bool:
        return self._live.get(node) is not None

    def live_nodes(self) -> list[str]:
        """The aims that advanced and have not been refuted since."""
        return [node for node, aim in self._live.items() if aim is not None]

    def live_aims(self) -> list[str]:
        """The texts of the live nodes."""
        return [aim for aim in self._live.values() if aim is not None]

    def reached_from(self, node: str) -> list[str]:
        """The live aims that an advance from `node` has led to."""
        edges = self.network.succ.get(node, {}).items()
        return [to for to, data in edges if to != node and data["label"] in ADVANCES and self.is_live(to)]

    def ruled_out(self) -> list[RuledOut]:
        """The aims that failed and have not advanced since, oldest first."""
        return [each for each in self._dead.values() if each is not None]

    def is_ruled_out(self, aim_text: str) -> bool:
        """Whether the aim stands refuted, itself or through a paraphrase that it is linked to."""
        return bool(self._refutations(aim_text)) or any(map(self._refuted_in_other_words, self.nodes_of(aim_text)))

    def _add(self, aim: str, *, dead: bool) -> str:
        node = unused(node_name(aim, dead=dead), self.network)
        self.network.add_node(node, kind="aim", full_text=aim)
        self._by_key.setdefault(aim_key(aim), []).append(node)
        return node

    def _index(self, node: str) -> None:
        data = self.network.nodes[node]
        stands = "status" in data and not data["overruled"]
        if data.get("status") == "NoGo":
            refuted = RuledOut(data["full_text"], data["reason"], data.get("unconfirmed", False))
            self._dead[node] = refuted if stands else None
        elif data["kind"] != "start":
            self._live[node] = data["full_text"] if stands and not self._refuted_in_other_words(node) else None

    def _paraphrases(self, node: str) -> list[str]:
        links = (*self.network.succ[node].items(), *self.network.pred[node].items())  # a verdict may take one way
        return [other for other, data in links if data.get("similarity", 0) >= SAME_AIM]

    def _refutations(self, aim: str) -> list[Attributes]:
        dead_ends = (self.network.nodes[node] for node in self.nodes_of(aim, dead=True))
        return [data for data in dead_ends if not data["overruled"]]

    def _refuted_in_other_words(self, node: str) -> bool:
        """Embeddings also put opposites close together, so likeness never overturns a checked advance."""
        data = self.network.nodes[node]
        if data["verified"]:
            return False
        refutations = (each for other in self._paraphrases(node) for each in self._refutations(self.aim_at(other)))
        return any(_authority(each) >= _authority(data) for each in refutations)

    def _contest(self, node: str, ruling: Ruling) -> bool:
        """Doubt the aim's earlier, opposite verdict. False if that one was checked, and so prevails."""
        for edge in self.network.pred[node].values():
            dent(edge, ruling.source, for_one_run=ruling.verdict == "NoGo" and ruling.scope == "run")
        data = self.network.nodes[node]
        if ruling.source == "judge" and data["verified"] and not data["overruled"]:
            return False
        data["overruled"] = True
        _forget(data, "lasting_reason", "lasting_source")
        return True

    def _visit(self, origin: str, node: str, ruling: Ruling) -> None:
        if self.network.has_edge(origin, node) and self.edge(origin, node).label != "Similar":
            edge = self.edge(origin, node).confirmed(ruling.verdict, ruling.source)
        else:
            edge = Edge(ruling.verdict, first_confidence(ruling.source, ruling.rating), ruling.source)
        self.network.add_edge(origin, node, **vars(edge))


def _authority(data: Attributes) -> tuple[bool, bool]:
    return data["verified"], data.get("origin") != "inherited"


def _stamp(data: Attributes, ruling: Ruling, turn: int) -> None:
    """Write a ruling on its node, which makes the node this run's own. An opinion leaves checked facts alone."""
    checked, reason = ruling.source == "evidence", ruling.reason[:_MAX_REASON_CHARS]
    overwrites = checked or not data.get("verified")
    _forget(data, "origin", "unconfirmed")
    if ruling.verdict == "NoGo":
        _note_scope(data, ruling, overwrites=overwrites)
    elif checked and ruling.proof_move:
        data["proof_move"] = ruling.proof_move
    if overwrites:
        data.update(status=ruling.verdict, reason=reason, verified=checked, turn=turn)


def _note_scope(data: Attributes, ruling: Ruling, *, overwrites: bool) -> None:
    """Where a refutation for one game covers a lasting one, `lasting_*` keeps that one for later runs."""
    lasts = data.get("status") == "NoGo" and data.get("scope") != "run" and not data["overruled"]
    if ruling.scope == "run":
        if overwrites and lasts:
            data.update(lasting_reason=data["reason"], lasting_source="evidence" if data["verified"] else "judge")
    elif overwrites:
        _forget(data, "lasting_reason", "lasting_source")
    elif data.get("scope") == "run" and data.get("lasting_source") != "evidence":
        data.update(lasting_reason=ruling.reason[:_MAX_REASON_CHARS], lasting_source="judge")
    if overwrites:
        data["scope"] = ruling.scope


def _forget(data: Attributes, *names: str) -> None:
    for name in names:
        data.pop(name, None)
