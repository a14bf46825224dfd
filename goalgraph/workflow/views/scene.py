"""What a picture shows, before anything has a place: cards, the frames round them, and arrows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from goalgraph.workflow.document import nodes
from goalgraph.workflow.document.loops import Loop
from goalgraph.workflow.document.model import Group
from goalgraph.workflow.document.topology import Topology, continuations
from goalgraph.workflow.views.text import GREEN, INK, RED, Line, Style, wrapped
from goalgraph.workflow.views.wording import conditions, limits, stop_text, traits

_CARD, _PANEL, _LABEL = 180, 190, 150  # the widest that text may be in each
_DEEPEST = 8
_PLAIN, _FIRM, _NAME, _ALARM = Style(), Style(11, INK), Style(13, INK, bold=True), Style(11, RED, bold=True)


@dataclass(eq=False)
class Card:
    look: str
    lines: list[Line]
    parent: "Frame | None" = None
    part: nodes.Node | None = None


@dataclass(eq=False)
class Frame:
    look: str
    lines: list[Line] = field(default_factory=list)
    parent: "Frame | None" = None
    children: list["Card | Frame"] = field(default_factory=list)
    part: Loop | Group | None = None


@dataclass(eq=False)
class Arrow:
    source: Card | Frame
    target: Card
    look: Literal["onward", "back", "then"] = "onward"
    lines: list[Line] = field(default_factory=list)
    shared: bool = False
    approval: bool = False
    part: nodes.Edge | None = None


@dataclass(frozen=True)
class Scene:
    root: Frame
    arrows: list[Arrow]
    footnotes: list[str]


def lineage(item: Card | Frame) -> list[Card | Frame]:
    """The item, then each frame round it."""
    chain: list[Card | Frame] = [item]
    while parent := chain[-1].parent:
        chain.append(parent)
    return chain


def scene_of(graph: Topology) -> Scene:
    root, start = Frame("root"), Card("start", wrapped("start", _PLAIN, _CARD))
    cards = {name: Card(_look(node), _card_lines(node), part=node) for name, node in graph.nodes.items()}
    boxes, footnotes = _boxes(graph)
    frames = [Frame("loop" if isinstance(part, Loop) else "group", part=part) for part, _ in boxes]

    def put(item: Card | Frame, held: set[str], among: int) -> None:
        homes = (frames[index] for index in reversed(range(among)) if held and held <= boxes[index][1])
        item.parent = next((home for home in homes if _has_room(home, item)), root)
        item.parent.children.append(item)

    if graph.entries:
        put(start, set(), 0)
    for index, (_, held) in enumerate(boxes):
        put(frames[index], held, index)
    for name, card in cards.items():
        put(card, {name}, len(boxes))
    arrows = [Arrow(start, cards[name]) for name in graph.entries]
    arrows += [_arrow(graph, edge, cards) for edge in graph.document.edges if graph.joins_nodes(edge)]
    for frame, (part, held) in zip(frames, boxes, strict=True):
        elsewhere = [name for name in cards if name in held and frame not in lineage(cards[name])]
        frame.lines = _loop_lines(graph, part) if isinstance(part, Loop) else _group_lines(part)
        frame.lines += wrapped(f"also holds: {', '.join(elsewhere)}" * bool(elsewhere), _FIRM, _PANEL, 3)
        arrows += _then_arrows(part, frame, cards) if isinstance(part, Loop) else ()
    if stray := [edge.id for edge in graph.document.edges if not graph.joins_nodes(edge)]:
        footnotes.append(f"Edges not drawn, since an end is no node: {', '.join(stray)}")
    return Scene(root, arrows, footnotes)


def _has_room(frame: Frame, item: Card | Frame) -> bool:
    return isinstance(item, Card) or len(lineage(frame)) <= _DEEPEST


def _boxes(graph: Topology) -> tuple[list[tuple[Loop | Group, set[str]]], list[str]]:
    """Every loop, and each group that cuts across nothing else, with its nodes. The outer ones come first."""
    boxes: list[tuple[Loop | Group, set[str]]] = [
        (loop, graph.nodes.keys() & loop.members) for loop in graph.document.loops
    ]
    left_out = []
    for group in graph.document.groups:
        held = graph.within(group) & graph.nodes.keys()
        if held and all(held <= other or other <= held or held.isdisjoint(other) for _, other in boxes):
            boxes.append((group, held))
        else:
            left_out.append(group.id)
    footnotes = [f"Groups not drawn, being empty or cutting across another frame: {', '.join(left_out)}"]
    return sorted(boxes, key=lambda box: len(box[1]))[::-1], footnotes * bool(left_out)


def _look(node: nodes.Node) -> str:
    if isinstance(node, nodes.StopNode):
        return node.outcome
    if not isinstance(node, nodes.AgentNode):
        return node.kind
    if node.by == "person":
        return "person"
    return "critic" if nodes.is_critic(node) else "writer" if nodes.is_writer(node) else "agent"


def _card_lines(node: nodes.Node) -> list[Line]:
    lines = wrapped(node.name.strip() or node.id, _NAME, _CARD) + wrapped(" · ".join(traits(node)), _PLAIN, _CARD)
    match node:
        case nodes.AgentNode():
            lines += wrapped(f"owns {', '.join(node.owns)}" * bool(node.owns), _FIRM, _CARD, 1)
            lines += wrapped(f"irreversible: {', '.join(node.irreversible)}" * bool(node.irreversible), _ALARM, _CARD)
        case nodes.CheckNode():
            lines += wrapped(node.check.run or node.check.pass_, _FIRM, _CARD)
        case nodes.GateNode():
            lines += wrapped(node.prompt, _FIRM, _CARD)
        case nodes.MergeNode():
            lines += wrapped(", ".join(node.merges), _FIRM, _CARD)
    return lines


def _loop_lines(graph: Topology, loop: Loop) -> list[Line]:
    lines = wrapped(loop.name.strip() or loop.id, _NAME, _PANEL) + wrapped(f"{graph.mode(loop)} loop", _PLAIN, _PANEL)
    lines += wrapped(f"bar: {loop.bar.name}" if loop.bar else None, _PLAIN, _PANEL)
    lines += [Line("Stops, in order", Style(11, INK, bold=True)) if loop.stops else Line("No stop", _ALARM)]
    for number, stop in enumerate(loop.stops, 1):
        lines += wrapped(f"{number}. {stop_text(stop)}", _FIRM, _PANEL, 3)
    return lines


def _group_lines(group: Group) -> list[Line]:
    kind = (f"from {group.from_}" if group.from_ else "group") + " · coupled" * group.coupled
    lines = wrapped(group.name.strip() or group.id, _NAME, _LABEL) + wrapped(kind, _PLAIN, _LABEL)
    return lines + wrapped(group.description, _FIRM, _LABEL, 3)


def _arrow(graph: Topology, edge: nodes.Edge, cards: dict[str, Card]) -> Arrow:
    shared, target = edge.isolation == "shared", graph.nodes[edge.to]
    colour = {"pass": GREEN, "fail": RED}.get(str(edge.when), INK)
    lines = wrapped(", ".join(conditions(edge)), Style(11, colour, bold=True), _LABEL)
    lines += wrapped(edge.label, _FIRM, _LABEL) + wrapped(", ".join(limits(edge)), _FIRM, _LABEL)
    if shared or (nodes.is_played_by_model(target) and (edge.evidence or nodes.is_critic(target))):
        lines.append(Line(f"{edge.isolation} context", Style(11, INK, bold=shared)))
    lines += wrapped(f"sees {', '.join(edge.evidence)}" * bool(edge.evidence), _PLAIN, _LABEL, 4)
    look: Literal["back", "onward"] = "back" if edge.id in graph.back_edges else "onward"
    return Arrow(cards[edge.from_], cards[edge.to], look, lines, shared, edge.approval, edge)


def _then_arrows(loop: Loop, frame: Frame, cards: dict[str, Card]) -> Iterator[Arrow]:
    for name in filter(cards.__contains__, dict.fromkeys(continuations(loop))):
        kinds = ", ".join(dict.fromkeys(stop.kind for stop in loop.stops if stop.then == name))
        yield Arrow(frame, cards[name], "then", wrapped(f"on {kinds}", _FIRM, _LABEL, 3))
