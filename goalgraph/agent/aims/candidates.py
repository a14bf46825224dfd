"""The aims that the graph offers when the agent itself settles the fork."""

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Literal

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.routes import Nearest, Route, hops_between

MAX_CANDIDATES = 6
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

    No aim in `spent` is offered. Any other may be the most relevant, so all are searched.
    """
    node_of = {aim: node for aim, node in zip(graph.live_aims(), graph.live_nodes(), strict=True) if aim not in spent}
    near_here = {aim: kind for aim, kind in _near(graph, position, route).items() if aim in node_of}
    scores = {each.text: each.similarity for each in nearest(goal, list(near_here), len(near_here))}
    found = [Candidate(aim, kind, scores[aim]) for aim, kind in near_here.items()]
    elsewhere = [aim for aim in node_of if aim not in near_here]
    if not grooved:
        return (found + _most_relevant(goal, [elsewhere], nearest))[:MAX_CANDIDATES]
    inherited = {aim for aim, node in node_of.items() if graph.is_inherited(node)}
    # Searched apart, so that inherited aims which are then dropped cannot crowd out this run's own.
    groups = [[aim for aim in elsewhere if aim not in inherited], [aim for aim in elsewhere if aim in inherited]]
    found += _most_relevant(goal, groups, nearest)
    if not found:
        return []
    best = node_of[max(found, key=lambda each: each.similarity).text]
    kept = [each for each in found if each.text not in inherited or each.similarity >= _FOREIGN_BELOW]
    return [_annotated(each, graph, node_of[each.text], best) for each in kept[:MAX_CANDIDATES]]


def _near(graph: AimGraph, position: str, route: Route | None) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {route.next_aim: "path"} if route else {}
    for node in graph.reached_from(position):
        kinds.setdefault(graph.aim_at(node), "reached")
    return kinds


def _most_relevant(goal: str, groups: list[list[str]], nearest: Nearest) -> list[Candidate]:
    matches = [match for texts in groups for match in nearest(goal, texts, MAX_CANDIDATES)]
    matches.sort(key=lambda match: -match.similarity)
    return [Candidate(match.text, "relevant", match.similarity) for match in matches]


def _annotated(candidate: Candidate, graph: AimGraph, node: str, best: str) -> Candidate:
    return replace(candidate, groove=round(graph.info(node).groove, 3), hops=hops_between(graph, node, best))
