"""Times recall, routing, merging and linking on large graphs, with the real embeddings already cached.

python benchmarks/graphs.py
"""

import random
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from itertools import product

from goalgraph._util.environment import stop_calls_home
from goalgraph._util.hashes import digest
from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.confidence import Source, Verdict
from goalgraph.agent.graph.graphml import from_graphml, to_graphml
from goalgraph.agent.graph.merge import link_similar, merge
from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.pictures.svg import to_svg
from goalgraph.agent.graph.routes import find_route
from goalgraph.agent.memory.ruled_out import recall_nearest
from goalgraph.models.embeddings import Embedder
from goalgraph.session import Match

NODES, TURNS = 10_000, 200
_VERBS = "Question Measure Offer Compare Postpone Explain Replace Confirm Refuse Share"
_THINGS = "price deadline warranty symptom router colour contract diet password schedule"
_OWNERS = "landlord patient supplier neighbour teacher pilot farmer lawyer child baker"
_WHENS = "today,in writing,before lunch,by phone,next winter,with a witness,in private,twice,at the end,politely"
_VERDICTS: tuple[Verdict, ...] = ("NoGo", "NoGo", "Progress", "Go")
_SOURCES: tuple[Source, ...] = ("judge", "evidence")


def main() -> None:
    stop_calls_home()
    rng, embedder = random.Random(1), Embedder()
    words = product(_VERBS.split(), _OWNERS.split(), _THINGS.split(), _WHENS.split(","))
    aims = [f"{verb} the {owner}'s {thing} {when}" for verb, owner, thing, when in words]
    rng.shuffle(aims)
    report("embedding 10,000 aims, once", seconds(lambda: embedder.nearest(aims[0], aims, 1)), "s")
    halves = {"a": grow(aims[: NODES // 2], rng), "b": grow(aims[NODES // 2 :], rng)}
    started = time.perf_counter()
    merged = link_similar(merge(halves), embedder.similar_pairs)
    report("merging and linking two 5,000-node graphs", time.perf_counter() - started, "s")
    report("peak memory so far, the model included", peak_megabytes(), "MB")
    time_turns("one run's graph", grow(aims, rng), embedder, rng)
    time_turns(f"the merged graph, {merged.network.number_of_edges():,} edges", merged, embedder, rng)
    content = to_graphml(merged).encode()
    report(f"reading the merged graph, {len(content) / 1e6:.0f} MB", seconds(lambda: from_graphml(content, "")), "s")
    small = grow(aims[:19], rng)
    report("drawing 20 nodes", 1000 * statistics.median(seconds(lambda: to_svg(small)) for _ in range(TURNS)), "ms")


def grow(aims: list[str], rng: random.Random) -> AimGraph:
    """Many short games that each set out from somewhere already known."""
    graph, known, position = AimGraph(), [START], START
    for turn, aim in enumerate(aims):
        position = graph.record(rng.choice(known) if turn % 20 == 0 else position, aim, ruling(rng), turn)
        known.append(position)
    return graph


def ruling(rng: random.Random) -> Ruling:
    return Ruling(rng.choice(_VERDICTS), rng.choice(_SOURCES), rng.randint(1, 7), "The keeper answered no.")


def time_turns(name: str, graph: AimGraph, embedder: Embedder, rng: random.Random) -> None:
    """Each turn also records a verdict, so nothing can be kept from the turn before."""

    def nearest(text: str, candidates: Sequence[str], k: int) -> list[Match]:
        digest(list(candidates))  # as a session does, for its journal
        return embedder.nearest(text, candidates, k)

    def turn(origin: str, aim: str, goal: str) -> None:
        graph.record(origin, aim, ruling(rng), 0)
        recall_nearest(graph.ruled_out(), aim, nearest, 4, 600)
        routes.append(find_route(graph, origin, goal, nearest))

    routes: list[object] = []
    aims = graph.live_aims()
    origins = [node for node in graph.live_nodes() if graph.reached_from(node)]  # elsewhere routing is free
    times = []
    for number in range(TURNS):
        started = time.perf_counter()
        turn(rng.choice(origins) if number % 2 else START, rng.choice(aims), rng.choice(aims))
        times.append(1000 * (time.perf_counter() - started))
    report(f"recall and routing on {name}: median", statistics.median(times), "ms")
    report(
        f"  95th percentile ({TURNS - routes.count(None)} of {TURNS} found a route)", sorted(times)[-TURNS // 20], "ms"
    )


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def report(what: str, value: float, unit: str) -> None:
    print(f"{what:<68}{value:>8.1f} {unit}", flush=True)


if __name__ == "__main__":
    main()
