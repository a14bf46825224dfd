"""The aim graph as one interactive page that needs no network."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template

from goalgraph.graph.aim_graph import AimGraph
from goalgraph.graph.confidence import Edge
from goalgraph.graph.drawing import FONT, graph_markup, legend_markup
from goalgraph.graph.scene import compose, printable

_IF_ANY = (("Contradicted", "contested"), ("Turns spent", "turns_spent"))


def to_page(graph: AimGraph, title: str, *, hide_ruled_out: bool = False) -> str:
    scene = compose(graph)
    number = {node: index for index, node in enumerate(scene.nodes)}
    facts = {
        "nodes": [_node_facts(graph, node) for node in scene.nodes],
        "edges": [
            {"from": number[a], "to": number[b], "label": graph.edge(a, b).label, "facts": _edge_facts(graph, a, b)}
            for a, b in scene.edges
        ],
    }
    script = _asset("page.js")
    return Template(_asset("page.html")).substitute(
        title=escape(printable(title)),
        font=FONT,
        legend=legend_markup(scene),
        picture=graph_markup(scene),
        hide="checked" if hide_ruled_out else "",
        facts=json.dumps(facts).replace("<", "\\u003c"),  # or an aim could close the script element
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("goalgraph.graph").joinpath(name).read_text(encoding="utf-8")


def _node_facts(graph: AimGraph, node: str) -> dict[str, object]:
    data = graph.network.nodes[node]
    verdict = data.get("status", "undecided") + (", since overruled" if data.get("overruled") else "")
    facts = {
        "Verdict": None if data["kind"] == "start" else verdict,
        "Why": data.get("reason"),
        "Proved by": data.get("proof_move"),
        "Namespace": data.get("namespace"),
        "Holds for": "one game only" if data.get("scope") == "run" else None,
        "Inherited": data.get("origin") == "inherited" and ("unverified" if data.get("unconfirmed") else "trusted"),
    }
    return {
        "text": printable(graph.aim_at(node)),
        "ruledOut": data.get("status") == "NoGo",
        "facts": {name: printable(value) for name, value in facts.items() if value},
    }


def _edge_facts(graph: AimGraph, source: str, target: str) -> dict[str, object]:
    data = graph.network.edges[source, target]
    edge = Edge.of(data)
    if edge.label == "Similar":
        return {"Similarity": data.get("similarity", "not recorded")}
    facts: dict[str, object] = {
        "Confidence": f"{edge.weight:.2f}",
        "Basis": "checked against evidence" if edge.verdict_source == "evidence" else "opinion",
        "Visits": edge.visits,
    }
    return facts | {name: data[key] for name, key in _IF_ANY if data.get(key)}
