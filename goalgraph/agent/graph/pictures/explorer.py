"""What the explorer in a browser draws, and the one page that holds both and needs no network."""

import base64
import hashlib
import json
import re
from html import escape
from importlib.resources import files
from string import Template

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import Edge
from goalgraph.agent.graph.names import printable
from goalgraph.agent.graph.pictures.marks import INK, Curve, Dot
from goalgraph.agent.graph.pictures.scene import Scene, caption, compose
from goalgraph.session import Json

_IF_ANY = (("Contradicted", "contested"), ("Turns spent", "turns_spent"))
# Each comes after those that it imports.
_MODULES = ("dom", "words", "camera", "paint", "labels", "gestures", "stage", "details", "finder", "explorer", "alone")


def explorer_data(graph: AimGraph, latest: AimGraph | None = None) -> Json:
    """Two pictures: the `whole` graph, and the `route` that is left without its dead ends.

    Nodes stand where they do in `latest`, the graph that this one grew into, so that a replay keeps still.
    """
    whole, route = (compose(graph, hide_ruled_out=hide) for hide in (False, True))
    return {
        "whole": _picture(graph, whole, compose(latest) if latest else None),
        "route": _picture(graph, route, compose(latest, hide_ruled_out=True) if latest else None),
        "legend": [{"text": words.lines[0], **look_of(mark)} for mark, words in whole.legend],
    }


def look_of(mark: Dot | Curve) -> Json:
    """Ink has no colour of its own here, since a dark page writes in white."""
    colour = None if mark.colour == INK else mark.colour
    if isinstance(mark, Dot):
        return {"colour": colour, "radius": round(mark.radius, 1), "hollow": mark.hollow}
    return {"colour": colour, "width": round(mark.width, 2), "dashes": mark.dashes, "arrow": bool(mark.head)}


def _picture(graph: AimGraph, scene: Scene, later: Scene | None) -> Json:
    frame = (
        later
        if later and scene.nodes.keys() <= later.nodes.keys() and scene.edges.keys() <= later.edges.keys()
        else scene
    )
    number = {node: index for index, node in enumerate(scene.nodes)}
    across, down = zip(*[dot.centre for dot, _ in frame.nodes.values()] or [(0, 0)], strict=True)
    return {
        "outline": not any(words.centred for _, words in frame.nodes.values()),
        "bounds": [min(across), min(down), max(across), max(down)],
        "edgeCount": graph.network.subgraph(scene.nodes).number_of_edges(),  # a Similar link is two, drawn as one
        "nodes": [
            {"id": node, "at": frame.nodes[node][0].centre, **look_of(dot), **_about_node(graph, node, dot)}
            for node, (dot, _) in scene.nodes.items()
        ],
        "edges": [
            {
                "from": number[a],
                "to": number[b],
                "bends": [(round(x), round(y)) for x, y in frame.edges[a, b].points[1:3]],
                "opacity": frame.edges[a, b].opacity,
                **look_of(curve),
                **_about_edge(graph, a, b),
            }
            for (a, b), curve in scene.edges.items()
        ],
    }


def _about_node(graph: AimGraph, node: str, dot: Dot) -> Json:
    data = graph.network.nodes[node]
    verdict = data.get("status", "undecided") + (", since overruled" if dot.hollow else "")
    facts = {
        "Verdict": None if data["kind"] == "start" else verdict,
        "Why": data.get("reason"),
        "Proved by": data.get("proof_move"),
        "Namespace": data.get("namespace"),
        "Holds for": "one game only" if data.get("scope") == "run" else None,
        "Inherited": graph.is_inherited(node) and ("unverified" if data.get("unconfirmed") else "trusted"),
    }
    shown = {name: printable(value) for name, value in facts.items() if value}
    return {"text": printable(caption(graph, node)), "facts": shown}


def _about_edge(graph: AimGraph, source: str, target: str) -> Json:
    data = graph.network.edges[source, target]
    edge = Edge.of(data)
    if edge.label == "Similar":
        return {"text": edge.label, "facts": {"Similarity": data.get("similarity", "not recorded")}}
    facts = {
        "Confidence": f"{edge.weight:.2f}",
        "Basis": "checked against evidence" if edge.verdict_source == "evidence" else "opinion",
        "Visits": edge.visits,
    }
    return {"text": edge.label, "facts": facts | {name: data[key] for name, key in _IF_ANY if data.get(key)}}


def to_page(graph: AimGraph, title: str, *, hide_ruled_out: bool = False) -> str:
    modules = "\n".join(_asset(f"{name}.js") for name in _MODULES)
    script = re.sub(r"^import .*\n", "", modules, flags=re.MULTILINE)
    data = {"graph": explorer_data(graph), "hideRuledOut": hide_ruled_out}
    return Template(_asset("alone.html")).substitute(
        title=escape(printable(title)),
        style=_asset("theme.css") + _asset("explorer.css"),
        data=json.dumps(data).replace("<", "\\u003c"),  # or an aim could close the script element
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("goalgraph.agent.graph").joinpath("explorer", name).read_text(encoding="utf-8")
