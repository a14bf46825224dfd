"""The aims that the graph offers when the agent itself settles the fork."""

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Literal

from goalgraph.graph.aim_graph import AimGraph
from goalgraph.graph.routes import Nearest, Route, hops_between

MOST_CANDIDATES = 6
# Under `grooved`, an inherited aim less like the goal than this is taken to be from another task.
_FOREIGN_BELOW = 0.30

Kind = Literal["path", "reached", "relevant"]


@dataclass(frozen=True)
class Candidate:
    """`groove` and `hops` (to the aim nearest the goal) are set under `grooved` alone."""

    text: str
    kind: Kind
    similarity: float
    groove: float | None = None
    hops: int | None = None


def find_candidates(
    graph: AimGraph, position: str, goal: str, route: Route | None, nearest: Nearest, *, grooved: bool, spent: Set[str]
) -> list[Candidate]:
    """The next step of a route, then the aims reached from here, then the most relevant ones anywhere.

    No aim in `spent` is offered.
    """
    node_of = {text: node for node in graph.live_nodes() if (text := graph.aim_at(node)) not in spent}
    near_here: dict[str, Kind] = {route.next_aim: "path"} if route else {}
    for node in graph.reached_from(position):
        near_here.setdefault(graph.aim_at(node), "reached")
    near_here = {text: kind for text, kind in near_here.items() if text in node_of}
    scores = {each.text: each.similarity for each in nearest(goal, list(near_here), len(near_here))}
    found = [Candidate(text, kind, scores[text]) for text, kind in near_here.items()]
    elsewhere = [text for text in node_of if text not in near_here]
    if not grooved:
        return (found + _most_relevant(goal, [elsewhere], nearest))[:MOST_CANDIDATES]
    inherited = {text for text, node in node_of.items() if graph.network.nodes[node].get("origin") == "inherited"}
    # Searched apart, so that inherited aims which are then dropped cannot crowd out this run's own.
    groups = [[text for text in elsewhere if (text in inherited) == wanted] for wanted in (False, True)]
    found += _most_relevant(goal, groups, nearest)
    kept = [each for each in found if each.text not in inherited or each.similarity >= _FOREIGN_BELOW]
    return _annotate(kept[:MOST_CANDIDATES], graph, node_of, max(found, key=lambda each: each.similarity, default=None))


def _most_relevant(goal: str, groups: list[list[str]], nearest: Nearest) -> list[Candidate]:
    matches = [match for texts in groups for match in nearest(goal, texts, MOST_CANDIDATES)]
    matches.sort(key=lambda match: -match.similarity)
    return [Candidate(match.text, "relevant", match.similarity) for match in matches]


def _annotate(
    candidates: list[Candidate], graph: AimGraph, node_of: dict[str, str], best: Candidate | None
) -> list[Candidate]:
    return [
        replace(
            each,
            groove=round(graph.info(node_of[each.text]).groove, 3),
            hops=hops_between(graph, node_of[each.text], node_of[best.text]) if best else None,
        )
        for each in candidates
    ]
