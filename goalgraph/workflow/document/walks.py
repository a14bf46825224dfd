"""Walks over any directed graph. None recurses, so a chain may be of any length."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from graphlib import TopologicalSorter
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reach(starts: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    """The starts, and all that they lead to."""
    seen = set(starts)
    waiting = list(seen)
    while waiting:
        found = set(successors(waiting.pop())) - seen
        seen |= found
        waiting += found
    return seen


def cycles_in(nodes: Sequence[str], links: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Each largest set of nodes that can be gone round, all in the order given."""
    import networkx as nx

    network = nx.DiGraph()
    network.add_edges_from(links)
    place = {node: index for index, node in enumerate(nodes)}
    parts = (sorted(part, key=place.__getitem__) for part in nx.strongly_connected_components(network))
    cycles = [part for part in parts if len(part) > 1 or network.has_edge(part[0], part[0])]
    return sorted(cycles, key=lambda cycle: place[cycle[0]])


def flow_order(items: Sequence[T], links: Iterable[tuple[T, T]]) -> list[T]:
    """An order in which links run forward, but for those that close a cycle."""
    onward: dict[T, list[T]] = {item: [] for item in items}
    for link in links:
        onward[link[0]].append(link[1])
    reached = {each for targets in onward.values() for each in targets}
    sorter: TopologicalSorter[T] = TopologicalSorter(dict.fromkeys(items, ()))
    on_path: dict[T, bool] = {}
    for root in sorted(items, key=reached.__contains__):
        stack = [] if root in on_path else [(root, iter(onward[root]))]
        while stack:
            item, targets = stack[-1]
            target = next(targets, None)
            on_path[item] = target is not None
            if target is None:
                stack.pop()
            elif not on_path.get(target):
                sorter.add(target, item)
                if target not in on_path:
                    stack.append((target, iter(onward[target])))
    return list(sorter.static_order())
