"""The aim graph as GraphML. docs/graphs.md lists the attributes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from goalgraph.agent.graph import xml_text
from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import Attributes
from goalgraph.agent.graph.importer import FileEdge, as_boolean, interpret
from goalgraph.agent.graph.names import quoted
from goalgraph.agent.graph.xml_text import escape, restore
from goalgraph.errors import BadInputError

GRAPH_FORMAT = 1
MAX_BYTES = 64_000_000

_TYPE_NAMES = ((bool, "boolean"), (int, "long"), (float, "double"))


@dataclass(frozen=True)
class _Key:
    name: str
    type: str
    domain: str
    default: str | None


def to_graphml(graph: AimGraph) -> str:
    keys: dict[tuple[str, str, str], str] = {}

    def data(domain: str, attributes: Attributes) -> Iterator[str]:
        for name, value in sorted(attributes.items()):
            kind = next((word for each, word in _TYPE_NAMES if isinstance(value, each)), "string")
            key = keys.setdefault((domain, name, kind), f"d{len(keys)}")
            yield f'<data key="{key}">{escape(str(value).lower() if kind == "boolean" else str(value))}</data>'

    body = list(data("graph", graph.network.graph | {"goalgraph_format": GRAPH_FORMAT}))
    for node, attributes in graph.network.nodes(data=True):
        body.append(f'<node id="{escape(node)}">{"".join(data("node", attributes))}</node>')
    for source, target, attributes in graph.network.edges(data=True):
        ends = f'source="{escape(source)}" target="{escape(target)}"'
        body.append(f"<edge {ends}>{''.join(data('edge', attributes))}</edge>")
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(
            f'  <key id="{key}" for="{domain}" attr.name="{escape(name)}" attr.type="{kind}"/>'
            for (domain, name, kind), key in keys.items()
        ),
        '  <graph edgedefault="directed">',
        *(f"    {line}" for line in body),
        "  </graph>",
        "</graphml>\n",
    ]
    return "\n".join(lines)


def read_graph(path: Path) -> AimGraph:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"Cannot read the graph {path}: {error.strerror}.") from None
    return from_graphml(data, str(path))


def from_graphml(data: bytes, name: str) -> AimGraph:
    """Reads our own files, older ones, and either after another editor has saved it. `name` is for messages."""
    try:
        if len(data) > MAX_BYTES:
            raise BadInputError(f"it is larger than {MAX_BYTES // 1_000_000} MB, which is the limit.")
        return _read(xml_text.parse(data))
    except BadInputError as error:
        raise BadInputError(f"Cannot read the graph {name}: {error}") from None


def _read(root: Element) -> AimGraph:
    if root.tag != "graphml":
        raise BadInputError(f"it is XML, but not GraphML: it starts with {quoted(root.tag)}.")
    graphs = root.findall("graph")
    if len(graphs) != 1:
        raise BadInputError(f"it holds {len(graphs)} graphs, and must hold one.")
    [graph] = graphs
    if graph.find(".//hyperedge") is not None:
        raise BadInputError("it has hyperedges, which an aim graph cannot hold.")
    keys = _Keys(root)
    about = keys.attributes(root) | keys.attributes(graph)
    version = about.pop("goalgraph_format", None)
    if version not in (None, GRAPH_FORMAT, str(GRAPH_FORMAT)):
        raise BadInputError(f"its format is {quoted(version)}, and this goalgraph reads format {GRAPH_FORMAT}.")
    edges = [_edge(each, keys, graph.get("edgedefault") != "undirected") for each in graph.iter("edge")]
    return AimGraph(interpret(about, _nodes(graph, keys, edges), edges, marked=version is not None))


def _nodes(graph: Element, keys: "_Keys", edges: list[FileEdge]) -> dict[str, Attributes]:
    joined = {end for edge in edges for end in (edge.source, edge.target)}
    nodes: dict[str, Attributes] = {}
    for element in graph.iter("node"):
        node = _required(element, "id")
        if node in nodes:
            raise BadInputError(f"two nodes have the id {quoted(node)}.")
        if node in joined or element.find("graph") is None:  # else it is only a box that an editor drew round others
            nodes[node] = keys.attributes(element)
    if missing := joined - nodes.keys():
        raise BadInputError(f"an edge leads to or from {quoted(min(missing))}, which is not a node.")
    return nodes


def _edge(element: Element, keys: "_Keys", directed: bool) -> FileEdge:
    if "directed" in element.attrib:
        directed = element.get("directed") in ("true", "1")
    return FileEdge(_required(element, "source"), _required(element, "target"), keys.attributes(element), directed)


def _required(element: Element, name: str) -> str:
    if name not in element.attrib:
        raise BadInputError(f"one of its <{element.tag}> elements has no {name}.")
    return restore(element.attrib[name])


class _Keys:
    """A file's declarations, which give its <data> elements their names, types and defaults."""

    def __init__(self, root: Element) -> None:
        self._by_id = {_required(each, "id"): _key(each) for each in root.findall("key")}
        with_default = [key for key in self._by_id.values() if key.default]
        self._defaults = {
            tag: {key.name: _value(key, key.default or "") for key in with_default if key.domain in (tag, "all")}
            for tag in ("graphml", "graph", "node", "edge")
        }
        # Defaults multiply, so a small file could otherwise fill the memory.
        if sum(len(self._defaults.get(each.tag, ())) for each in root.iter()) > xml_text.MAX_ELEMENTS:
            raise BadInputError(f"its defaults add more than {xml_text.MAX_ELEMENTS:,} values, which is the limit.")

    def attributes(self, element: Element) -> Attributes:
        found = dict(self._defaults[element.tag])
        for data in element.findall("data"):
            key = self._by_id.get(_required(data, "key"))
            if key is None:
                raise BadInputError(f"it uses the key {quoted(data.get('key'))} without declaring it.")
            if len(data):  # an editor's drawing, of which only the label means anything here
                if label := _drawn_label(data):
                    found.setdefault("label", label)
            elif key.type == "string" or (data.text or "").strip():
                found[key.name] = _value(key, data.text or "")
        return found


def _key(element: Element) -> _Key:
    name = restore(element.get("attr.name", element.attrib.get("id", "")))
    default = element.find("default")
    text = None if default is None or len(default) else default.text
    return _Key(name, element.get("attr.type", "string"), element.get("for", "all"), text)


def _value(key: _Key, text: str) -> object:
    try:
        if key.type == "boolean":
            return as_boolean(text)
        if key.type in ("int", "long", "integer") and text.strip().lstrip("+-").isdecimal():
            return int(text)
        return float(text) if key.type in ("int", "long", "integer", "float", "double") else restore(text)
    except ValueError:
        raise BadInputError(f"{quoted(key.name)} has the value {quoted(text)}, which is not a {key.type}.") from None


def _drawn_label(data: Element) -> str:
    labels = (each.text or "" for each in data.iter() if each.tag in ("NodeLabel", "EdgeLabel", "Label.Text"))
    return restore(next((text.strip() for text in labels if text.strip()), ""))
