"""Where each node goes in a picture. Plain arithmetic, so the same graph always looks the same."""

from collections import deque
from dataclasses import dataclass

import networkx as nx

Point = tuple[float, float]

ROW, INDENT = 34, 70  # an outline's
COLUMN, LANE = 175, 66  # a map's
SPINE = 100  # where the first column stands when edges or labels need room to its left


@dataclass(frozen=True)
class Forest:
    """Each node under the one that first led to it. `size` counts a node and all that hangs from it."""

    roots: list[str]
    children: dict[str, list[str]]
    size: dict[str, int]


def spanning_forest(network: nx.DiGraph, nodes: list[str]) -> Forest:
    """Over verdict edges. Children are sorted by how much hangs from them, the least first."""
    shown = set(nodes)
    onward = {
        node: [to for to, data in network.succ[node].items() if to in shown and data["label"] != "Similar"]
        for node in nodes
    }
    reached = {to for targets in onward.values() for to in targets}
    roots: list[str] = []
    children: dict[str, list[str]] = {}
    for root in sorted(nodes, key=lambda node: (network.nodes[node]["kind"] != "start", node in reached)):
        if root not in children:
            roots.append(root)
            _grow(root, onward, children)
    size: dict[str, int] = {}
    for node in reversed(children):
        size[node] = 1 + sum(size[child] for child in children[node])
        children[node].sort(key=lambda child: (size[child], network.nodes[child].get("status") != "NoGo"))
    return Forest(roots, children, size)


def outline(forest: Forest) -> dict[str, Point]:
    """A row for each node. The main line runs straight down, and what branches off it is indented."""
    places: dict[str, Point] = {}
    stack = [(root, 0) for root in reversed(forest.roots)]
    while stack:
        node, depth = stack.pop()
        places[node] = (depth * INDENT, len(places) * ROW)
        for index, child in enumerate(reversed(forest.children[node])):
            goes_on = index == 0 and forest.size[child] > 1
            stack.append((child, depth if goes_on else depth + 1))
    return places


def layered(forest: Forest) -> dict[str, Point]:
    """A column for each step from the start, each node as near as it can be to its parent's lane."""
    places: dict[str, Point] = {}
    top = 0.0
    for root in forest.roots:
        lanes = _lanes(root, forest)
        low, high = min(lane for _, lane in lanes.values()), max(lane for _, lane in lanes.values())
        places |= {node: (column * COLUMN, (top + lane - low) * LANE) for node, (column, lane) in lanes.items()}
        top += high - low + 1.25
    return places


def _grow(root: str, onward: dict[str, list[str]], children: dict[str, list[str]]) -> None:
    children[root] = []
    queue = deque([root])
    while queue:
        node = queue.popleft()
        for child in onward[node]:
            if child not in children:
                children[child] = []
                children[node].append(child)
                queue.append(child)


def _lanes(root: str, forest: Forest) -> dict[str, tuple[int, float]]:
    lanes = {root: (0, 0.0)}
    column, depth = [root], 0
    while wishes := [(child, lanes[node][1]) for node in column for child in _centred(forest.children[node])]:
        column, depth = [child for child, _ in wishes], depth + 1
        spread = _spread([(lane, forest.size[child]) for child, lane in wishes])
        lanes |= {child: (depth, lane) for child, lane in zip(column, spread, strict=True)}
    return lanes


def _centred(children: list[str]) -> list[str]:
    """The largest branch in the middle, so that the main line stays level."""
    return children[::2] + children[1::2][::-1]


def _spread(wishes: list[tuple[float, int]]) -> list[float]:
    """Lanes a whole lane apart for these ascending wishes. Crowded neighbours move together, the heavy ones least."""
    blocks: list[tuple[float, int, int]] = []  # moment, mass, members
    for index, (wish, mass) in enumerate(wishes):
        moment, members = (wish - index) * mass, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > moment / mass:
            earlier = blocks.pop()
            moment, mass, members = moment + earlier[0], mass + earlier[1], members + earlier[2]
        blocks.append((moment, mass, members))
    offsets = [round(2 * moment / mass) / 2 for moment, mass, members in blocks for _ in range(members)]
    return [offset + index for index, offset in enumerate(offsets)]
