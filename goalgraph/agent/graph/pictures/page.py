"""The aim graph as one interactive page that needs no network."""

import base64
import hashlib
import json
import re
from html import escape
from importlib.resources import files
from string import Template

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.pictures.exploring import explorer_data
from goalgraph.agent.graph.wording import printable

# Each comes after those that it imports.
_MODULES = ("dom", "camera", "paint", "labels", "gestures", "stage", "details", "finder", "explorer", "alone")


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
