"""With the real embedding model."""

import json
import re
from pathlib import Path

import pytest

from goalgraph.agent.graph.confidence import Edge
from goalgraph.agent.graph.graphml import from_graphml, read_graph, to_graphml
from goalgraph.agent.graph.merge import link_similar, merge, sources
from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.pictures.explorer import to_page
from goalgraph.agent.graph.pictures.svg import to_svg
from goalgraph.agent.graph.routes import find_route
from goalgraph.agent.graph.transfer import as_donor
from goalgraph.models.embeddings import Embedder

from .building import AWKWARD, checked, contents, graph_of, judged

REPO = Path(__file__).parents[3]
ASK, REQUEST, SIGN = "Ask for a discount on the price", "Request a discount on the price", "Sign the contract"


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


def linked(embedder, *graphs):
    return link_similar(merge({str(number): graph for number, graph in enumerate(graphs)}), embedder.similar_pairs)


def test_nearest_goes_by_meaning_whatever_else_is_cached(embedder):
    candidates = ["Feed the cat", SIGN, REQUEST]
    first = embedder.nearest(ASK, candidates, 2)
    assert [match.text for match in first] == [REQUEST, SIGN]
    assert len(embedder.nearest(ASK, AWKWARD, 99)) == len(AWKWARD)
    assert embedder.nearest(ASK, candidates, 2) == first


def test_a_route_crosses_a_link_and_skips_the_paraphrase(embedder):
    one = graph_of((START, ASK, judged("Go")))
    other = graph_of((START, REQUEST, judged("Go")), (REQUEST, SIGN, judged("Go")))
    assert find_route(merge({"a": one, "b": other}), ASK, "Get it signed", embedder.nearest) is None
    graph = linked(embedder, one, other)
    assert graph.edge(ASK, REQUEST) == graph.edge(REQUEST, ASK) == Edge("Similar", 0.1, "judge")
    assert graph.network.number_of_edges() == 5
    route = find_route(graph, ASK, "Get it signed", embedder.nearest)
    assert (route.next_aim, route.hops) == (SIGN, 2)
    assert contents(linked(embedder, other, one)) == contents(graph)


def test_a_verdict_edge_wins_over_a_link(embedder):
    graph = linked(embedder, graph_of((START, ASK, judged("Go")), (ASK, REQUEST, checked("Go"))))
    assert (graph.edge(ASK, REQUEST), graph.edge(REQUEST, ASK).label) == (Edge("Go", 1, "evidence"), "Similar")
    graph.record(REQUEST, ASK, judged("Progress"), 3)
    assert graph.edge(REQUEST, ASK) == Edge("Progress", 0.3, "judge")


@pytest.mark.parametrize(("advance", "offered"), [(judged, False), (checked, True)])
def test_a_paraphrase_does_not_hide_a_refutation_nor_overturn_evidence(embedder, advance, offered):
    live = graph_of((START, ASK, advance("Go")))
    refuted_before = linked(embedder, live, graph_of((START, REQUEST, checked("NoGo"))))
    refuted_after = linked(embedder, live, graph_of((START, REQUEST, judged("Go"))))
    refuted_after.record(START, REQUEST, checked("NoGo"), 2)
    for graph in (refuted_before, refuted_after):
        assert (graph.live_nodes(), graph.is_ruled_out(ASK)) == ([ASK] * offered, not offered)


def test_links_are_capped_among_many_like_aims(embedder):
    graph = linked(embedder, graph_of(*[(START, f"{ASK}, attempt {n}", judged("Go")) for n in range(40)]))
    assert 40 * 8 <= graph.network.number_of_edges() - 40 <= 40 * 16


@pytest.mark.parametrize("folder", [REPO / "examples/graphs", REPO.parent / "shared/data/graphs"], ids=["own", "older"])
def test_six_graphs_load_merge_route_and_draw(embedder, folder):
    if not folder.exists():
        pytest.skip("the original's graphs are not here")
    graphs = {path.name: read_graph(path) for path in sorted(folder.glob("*.graphml"))}
    assert len(graphs) == 6
    merged = link_similar(merge(graphs), embedder.similar_pairs)
    assert len(sources(merged)) >= 5
    for graph in (*graphs.values(), merged):
        assert contents(from_graphml(to_graphml(graph).encode(), "")) == contents(graph)
        assert all(data["verdict_source"] == "judge" and data["weight"] < 0.8 for data in contents(graph)[2].values())
        in_page = json.loads(re.search(r'>({"graph".*?)</script>', to_page(graph, ""))[1])["graph"]["whole"]["nodes"]
        assert to_svg(graph).count('class="node"') == len(in_page) == len(graph.network)
        donor = as_donor(graph, trusted=False)
        second = next(node for first in donor.reached_from(START) for node in donor.reached_from(first))
        assert find_route(donor, START, donor.aim_at(second), embedder.nearest).next_aim in donor.live_aims()
        assert donor.ruled_out()
