"""Makes a document from a Mermaid flowchart."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from goalgraph.session import Json
from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.document.leaves import ID
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.naming import Ids, slug
from goalgraph.workflow.document.walks import cycles_in, flow_order
from goalgraph.workflow.mermaid.labels import PERSON, PROJECTION, unescape
from goalgraph.workflow.mermaid.parser import Chart, Link, Shape, Subgraph, parse_chart

_HEADING = re.compile(rf"{PROJECTION}(.*) \(({ID})@([0-9]{{1,15}})\)\.")
_ALSO = re.compile(r"(\S+) is also a member of loop (\S+)")
_LOOP_TITLE = re.compile(r"(.*) · (grind|judgment) loop", re.DOTALL)
_WHOLE = r"[1-9][0-9]{0,20}(?:(?:\.[0-9]{1,20})?e\+[0-9]{2,3})?"
_NUMBER = r"(?:0|[1-9][0-9]{0,20})(?:\.[0-9]{1,30})?(?:e[-+]?[0-9]{1,3})?"
_ROUNDS = r"round(?:s|\(s\))?"
_STOPS = {
    "bar-passed": "bar passed",
    "max-iterations": f"max iterations: (?P<n>{_WHOLE})",
    "budget": f"budget: (?P<limit>{_NUMBER}) (?P<measure>dispatches|minutes|usd|turns|tokens)",
    "human": f"human halt(?:, asked every (?P<every>{_WHOLE}) {_ROUNDS})?",
    "evidence-invalid": f"evidence invalid for (?P<rounds>{_WHOLE}) {_ROUNDS}",
    "diminishing-returns": (
        f"diminishing returns over (?P<rounds>{_WHOLE}) {_ROUNDS}"
        rf"(?: on (?P<metric>.+?))?(?: \(threshold (?P<threshold>-?{_NUMBER})\))?"
    ),
}


@dataclass(frozen=True)
class Imported:
    document: Document
    guesses: list[str]


def from_mermaid(content: bytes | str, name: str = "Imported") -> Imported:
    """`name` is for a flowchart that has none of its own."""
    chart = parse_chart(content)
    data = _Importer(chart).document(chart.title or name)
    return Imported(from_json(data, "The flowchart"), list(chart.guesses))


class _Importer:
    def __init__(self, chart: Chart) -> None:
        self.chart, self.ids = chart, Ids()
        self.heading = next(filter(None, map(_HEADING.fullmatch, chart.comments)), None)
        self.subgraphs = {each.id: each for each in chart.subgraphs}
        self.notes = {node: lines for each in chart.subgraphs for node in each.nodes if (lines := self._note(node))}
        steps = [node for node in chart.nodes if node not in self.notes and node not in self.subgraphs]
        self.nodes = {node: self._claim(node, "step") for node in steps}
        self.boxes = {each: self._claim(each.id, "group") for each in chart.subgraphs}
        # A comment or a stop names a node or a loop by either of its ids.
        self.named = self.nodes | {each.id: name for each, name in self.boxes.items()}
        self.named |= {name: name for name in self.named.values()}
        self.members = {each: self._steps_in(each) for each in chart.subgraphs}
        self.returned: set[str] = set()

    def document(self, name: str) -> Json:
        heading = self.heading
        name, version = (unescape(heading[1]), int(heading[3])) if heading else (name, 1)
        data = {"grooph": 0, "id": self.ids.claim(heading[2] if heading else slug(name, "graph")), "name": name}
        nodes = [{"id": own, **node_of(node, self.chart.nodes[node])} for node, own in self.nodes.items()]
        edges = {link: edge for link in self.chart.links if (edge := self._edge(link))}
        self._read_overlaps()
        loops, groups = self._loops_and_groups(edges)
        if any(node["kind"] != "stop" for node in nodes):
            self.chart.guess("Kinds and roles come from shapes. Briefs, outputs, checks and prompts are placeholders.")
        parts = {"version": version, "nodes": nodes, "edges": list(edges.values()), "loops": loops}
        return data | parts | ({"groups": groups} if groups else {})

    def _note(self, node: str) -> list[str]:
        return stop_lines(self.chart.nodes[node])

    def _claim(self, name: str, fallback: str) -> str:
        exact = name.removeprefix("n_").replace("_", "-")
        return self.ids.claim(exact if self.heading and re.fullmatch(ID, exact) else slug(name, fallback))

    def _steps_in(self, subgraph: Subgraph) -> dict[str, None]:
        inside = set(subgraph.all_nodes)
        return {name: None for node, name in self.nodes.items() if node in inside}

    def _read_overlaps(self) -> None:
        loops = {name: self.members[each] for each, name in self.boxes.items()}
        steps = set(self.nodes.values())
        for said in filter(None, map(_ALSO.fullmatch, self.chart.comments)):
            node, loop = self.named.get(said[1], ""), self.named.get(said[2], "")
            if node in steps and loop in loops:
                loops[loop][node] = None

    def _edge(self, link: Link) -> Json | None:
        source, target = self._end(link.source, -1), self._end(link.target, 0)
        if not (source and target):
            self.chart.guess(f"The link from {link.source} to {link.target} was dropped: an end of it is no step.")
            return None
        edge = {"id": self.ids.claim(f"{source}-to-{target}"), "from": source, "to": target, **conditions_of(link)}
        if "label" in edge and "when" not in edge:
            self.chart.guess(f'"{edge["label"]}" is only a label, so {edge["id"]} is always taken. Give it a when.')
        return edge

    def _end(self, node: str, which: int) -> str | None:
        if node in self.subgraphs and (members := list(self.members[self.subgraphs[node]])):
            self.chart.guess(f"A link {'from' if which else 'to'} the subgraph {node} was given to {members[which]}.")
            return members[which]
        return self.nodes.get(node)

    def _loops_and_groups(self, edges: dict[Link, Json]) -> tuple[list[Json], list[Json]]:
        said: dict[str, list[str]] = defaultdict(list)
        for link, edge in edges.items():
            for name in filter(None, map(self.named.get, self.chart.links[link])):
                said[name].append(edge["id"])
                self.returned.add(edge["id"])
        loops: dict[Subgraph, Json] = {}
        for subgraph in sorted(self.boxes, key=lambda each: len(self.members[each])):
            if loop := self._loop(subgraph, edges, said[self.boxes[subgraph]]):
                loops[subgraph] = loop
        groups = [self._group(each, loops) for each in self.boxes if each not in loops]
        return [loops[each] for each in self.boxes if each in loops] + self._loose_loops(edges), groups

    def _loop(self, subgraph: Subgraph, edges: dict[Link, Json], said: list[str]) -> Json | None:
        members, title = self.members[subgraph], _LOOP_TITLE.fullmatch(subgraph.label)
        lines = [line for node in subgraph.nodes for line in self.notes.get(node, ())]
        loop: Json = {"id": self.boxes[subgraph], "name": unescape(title[1] if title else subgraph.label)}
        if title and self.heading:
            back = [edge["id"] for link, edge in self._open_edges(edges, members).items() if link.dotted]
            self.returned.update(back)
        elif back := self._close_cycles(edges, members):
            self.chart.guess(f"The subgraph {loop['id']} holds a cycle, so it is a loop, returned by {back[0]}.")
        if not (title or lines or back):
            return None
        loop |= {"members": list(members), "back": said + back, "stops": list(filter(None, map(self._stop, lines)))}
        return loop | ({"mode": title[2]} if title else {})

    def _stop(self, line: str) -> Json | None:
        stop = stop_of(line)
        if stop is None:
            self.chart.guess(f'"{unescape(line)}" is not a stop that can be read, and was dropped.')
        elif "then" in stop:
            stop["then"] = self.named.get(stop["then"], stop["then"])
        return stop

    def _group(self, subgraph: Subgraph, loops: Collection[Subgraph]) -> Json:
        """A group cannot hold a loop, so it holds what the loop does."""
        members, holders = [], [subgraph]
        for holder in holders:
            members += [self.nodes[node] for node in holder.nodes if node in self.nodes]
            members += [self.boxes[child] for child in holder.children if child not in loops]
            holders += [child for child in holder.children if child in loops]
        return {"id": self.boxes[subgraph], "name": unescape(subgraph.label), "members": members}

    def _loose_loops(self, edges: dict[Link, Json]) -> list[Json]:
        steps, loops = list(self.nodes.values()), []
        for cycle in cycles_in(steps, [(e["from"], e["to"]) for e in edges.values() if e["id"] not in self.returned]):
            name, back = self.ids.claim(f"{cycle[0]}-loop"), self._close_cycles(edges, dict.fromkeys(cycle))
            loops.append({"id": name, "name": name, "members": cycle, "back": back, "stops": []})
            self.chart.guess(f"The cycle closed by {back[0]} became the loop {name}, which has no stop. Give it one.")
        return loops

    def _open_edges(self, edges: dict[Link, Json], members: Collection[str]) -> dict[Link, Json]:
        """The edges among these members that return no loop so far."""
        inside = {link: edge for link, edge in edges.items() if edge["from"] in members and edge["to"] in members}
        return {link: edge for link, edge in inside.items() if edge["id"] not in self.returned}

    def _close_cycles(self, edges: dict[Link, Json], members: Collection[str]) -> list[str]:
        """Picks the edges that return work: dotted ones by choice, and those that lead to where it came in."""
        inside = self._open_edges(edges, members)
        pairs = {link: (edge["from"], edge["to"]) for link, edge in inside.items()}
        cycle = {node: n for n, nodes in enumerate(cycles_in(list(members), pairs.values())) for node in nodes}
        if not cycle:
            return []
        cyclic = {link: pair for link, pair in pairs.items() if cycle.get(pair[0], -1) == cycle.get(pair[1])}
        entered = {edge["to"] for edge in edges.values() if cycle.get(edge["from"]) != cycle.get(edge["to"])}
        solid = [pair for link, pair in cyclic.items() if not link.dotted]
        order = flow_order(sorted(cycle, key=lambda node: node not in entered), solid)
        place = {node: index for index, node in enumerate(order)}
        back = [inside[link]["id"] for link, (source, target) in cyclic.items() if place[source] >= place[target]]
        self.returned.update(back)
        return back


def node_of(name: str, shape: Shape) -> Json:
    """Without its id, and with placeholders for what a flowchart cannot say."""
    label = name if shape.label is None else shape.label
    text = unescape(label)
    others: dict[str, Json] = {
        "{{": {"kind": "check", "check": {"kind": "command", "pass": text}},
        "[/\\": {"kind": "human-gate", "prompt": f"Approve: {text}?"},
        "((": {"kind": "merge", "merges": []},
        "(((": {"kind": "stop"},
    }
    if shape.opening in others:
        return {"name": text, **others[shape.opening]}
    role = {"{": "critic", "([": "researcher"}.get(shape.opening, "builder")
    agent = {"kind": "agent", "name": unescape(label.removesuffix(PERSON)), "role": role, "brief": ""}
    return agent | {"outputs": ["its work"]} | ({"by": "person"} if label.endswith(PERSON) else {})


def conditions_of(link: Link) -> Json:
    """An edge's `when`, `approval` and `label`."""
    text = link.label
    edge: Json = {"when": "fail"} if link.crossed else {}
    if text.lower() == "approval" or text.lower().endswith(", approval"):
        text, edge["approval"] = text[: -len(", approval")], True
    if text.strip().lower() in ("pass", "fail"):
        edge["when"] = text.strip().lower()
    elif text[:9].lower() == "verdict: ":
        edge["when"] = {"verdict": unescape(text[9:])}
    elif text.strip():
        edge["label"] = unescape(text)
    return edge


def stop_lines(shape: Shape) -> list[str]:
    """The lines of a loop's note of stops; none if this is another node."""
    first, *rest = re.split(r"<br ?/?>", shape.label or "")
    return rest if first.strip() == "stops" else []


def stop_of(line: str) -> Json | None:
    text, arrow, then = line.rpartition(" → ") if " → " in line else (line, "", "")
    for kind, pattern in _STOPS.items():
        if found := re.fullmatch(pattern, text.lstrip()):
            fields = {key: value for key, value in found.groupdict().items() if value is not None}
            stop = {key: unescape(v) if key in ("measure", "metric") else json.loads(v) for key, v in fields.items()}
            return {"kind": kind, **stop} | ({"then": unescape(then).strip()} if arrow else {})
    return None
