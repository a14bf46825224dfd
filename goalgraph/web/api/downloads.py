"""Answers that are files."""

import re
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import HTMLResponse

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.graphml import to_graphml
from goalgraph.agent.graph.pictures.explorer import to_page


def download(content: str, name: str, ending: str, media_type: str) -> Response:
    stem = re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "goalgraph"
    fallback = stem if stem.isascii() else "goalgraph"
    disposition = f"attachment; filename=\"{fallback}{ending}\"; filename*=UTF-8''{quote(stem)}{ending}"
    return Response(
        content.encode(errors="replace"), media_type=media_type, headers={"Content-Disposition": disposition}
    )


def graph_page(title: str, graph: AimGraph, *, hide_nogo: bool) -> Response:
    """The page carries its own policy, which allows its one script by its hash."""
    headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
    return HTMLResponse(to_page(graph, title, hide_ruled_out=hide_nogo), headers=headers)


def graph_file(name: str, graph: AimGraph) -> Response:
    return download(to_graphml(graph), name, ".graphml", "application/graphml+xml")
