import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goalgraph.agent.graph.aim_graph import AimGraph, RuledOut
from goalgraph.agent.graph.confidence import Edge
from goalgraph.agent.graph.merge import merge, namespaced, sources
from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.routes import Route, find_route
from goalgraph.agent.graph.transfer import as_donor
from goalgraph.session import Match

from .building import checked, contents, exact, graph_of, graphs, judged, quick


@pytest.mark.parametrize("trusted", [True, False])
def test_this_runs_opinion_overturns_only_an_untrusted_donor(trusted):
    graph = as_donor(graph_of((START, "a", checked("Go")), (START, "b", checked("NoGo"))), trusted=trusted)
    assert graph.info("a").inherited
    assert graph.ruled_out() == [RuledOut("b", "seen", unverified=not trusted)]
    assert graph.edge(START, "a") == (Edge("Go", 1, "evidence") if trusted else Edge("Go", 0.6, "judge"))
    graph.record(START, "a", judged("NoGo"), 1)
    graph.record(START, "b", judged("Go"), 2)
    assert graph.live_nodes() == (["a"] if trusted else ["b"])


def test_a_verdict_makes_an_inherited_aim_this_runs_own():
    graph = as_donor(graph_of((START, "a", checked("Go")), (START, "b", checked("NoGo"))), trusted=False)
    graph.record(START, "a", judged("Go"), 1)
    graph.record(START, "b", judged("NoGo"), 2)
    assert not graph.info("a").inherited
    assert graph.ruled_out() == [RuledOut("b", "felt", unverified=False)]


def test_a_refutation_for_one_game_is_undone():
    graph = graph_of(*[(START, "a", judged("Go", 7))] * 2)
    before = graph.edge(START, "a")
    graph.record("a", "a", checked("NoGo", scope="run"), 3)
    donor = as_donor(graph, trusted=True)
    assert list(donor.network) == [START, "a"]
    assert donor.live_nodes() == ["a"]
    assert donor.edge(START, "a") == Edge("Go", pytest.approx(before.weight), "judge", visits=2)


@pytest.mark.parametrize("order", [1, -1])
def test_a_lasting_refutation_outlives_one_for_one_game(order):
    steps = [(START, "a", judged("NoGo", reason="never")), (START, "a", checked("NoGo", "not now", scope="run"))]
    for graph in (graph_of(*steps[::order]), merge({str(n): graph_of(step) for n, step in enumerate(steps[::order])})):
        donor = as_donor(graph, trusted=True)
        assert donor.ruled_out() == [RuledOut("a", "never")]
        assert donor.edge(START, "a_NoGo").verdict_source == "judge"


def test_a_donor_with_a_paraphrase_of_the_goal_in_reach_routes_there():
    donor = as_donor(
        graph_of((START, "a", judged("Go")), ("a", "b", judged("Go")), (START, "c", judged("Go"))), trusted=True
    )

    def search(score):
        return lambda *_: [Match("c", 0.9), Match("b", score)]

    assert find_route(donor, "a", "goal", search(0.89)) == Route("b", 0.89, 1)
    assert find_route(donor, "a", "goal", search(0.7)) is None


def test_a_donor_that_begins_with_a_loop_gets_a_start():
    network = graph_of((START, "a", judged("Go")), ("a", "b", judged("Go")), ("b", "a", judged("Go"))).network
    network.remove_node(START)
    assert find_route(as_donor(AimGraph(network), trusted=False), START, "b", exact) == Route("a", 1, 2)


def test_merging_pools_visits_and_keeps_attributes():
    one = graph_of(*[(START, "a", checked("Progress", proof_move="this"))] * 3)
    one.network.nodes["a"]["colour"] = "teal"
    dented = graph_of((START, "a", checked("Go")), (START, "a", checked("NoGo")), ("a", "a", checked("Go")))
    opinion = graph_of(*[(START, "A.", judged("Progress", reason="a longer reason"))] * 9)
    merged = merge({"one": one, "dented": dented, "opinion": opinion})
    [node] = merged.live_nodes()
    assert merged.edge(START, node) == Edge("Go", pytest.approx((3 * 1 + 2 * 0.5) / 5), "evidence", 14, contested=1)
    assert merged.network.nodes[node].items() >= {"colour": "teal", "proof_move": "this", "reason": "seen"}.items()
    assert sources(merge({"merged": merged, "more": one})) == ["dented", "more", "one", "opinion"]


@pytest.mark.parametrize(
    ("advance", "refutation", "stands"),
    [(checked, judged, True), (judged, checked, False), (checked, checked, False), (judged, judged, False)],
)
def test_merging_settles_a_disagreement(advance, refutation, stands):
    merged = merge({"x": graph_of((START, "a", advance("Go"))), "y": graph_of((START, "a", refutation("NoGo")))})
    assert (merged.live_nodes(), merged.is_ruled_out("a")) == (["a"] * stands, not stands)
    assert (merged.edge(START, "a").contested, merged.edge(START, "a_NoGo").contested) == (not stands, stands)


def test_namespaces_keep_aims_apart_until_they_are_a_donor():
    parts = {"x": graph_of((START, "a", checked("Go"))), "y": graph_of((START, "a", judged("NoGo")))}
    merged = merge({name: namespaced(graph, name) for name, graph in parts.items()})
    assert set(merged.network.successors(START)) == {"x::a", "y::a_NoGo"}
    assert merged.ruled_out() == [RuledOut("a", "felt")]
    donor = as_donor(merged, trusted=False)
    assert (donor.live_nodes(), donor.ruled_out()) == (["a"], [])


@quick
@given(st.lists(graphs(), min_size=2, max_size=3), st.data())
def test_merging_ignores_order_and_leaves_its_inputs_alone(parts, data):
    named = [(str(number), graph) for number, graph in enumerate(parts)]
    before = copy.deepcopy([contents(graph) for graph in parts])
    merged = merge(dict(named))
    assert contents(merged) == contents(merge(dict(data.draw(st.permutations(named)))))
    assert not any(map(merged.is_ruled_out, merged.live_aims()))
    as_donor(parts[0], trusted=False)
    namespaced(parts[1], "x")
    assert [contents(graph) for graph in parts] == before


@quick
@given(graphs())
def test_merging_with_an_empty_graph_changes_nothing(graph):
    assert contents(merge({"a": graph, "empty": AimGraph()}))[1:] == contents(graph)[1:]


def at_once_and_in_stages(a, b, c):
    return merge({"a": a, "b": b, "c": c}), merge({"ab": merge({"a": a, "b": b}), "c": c})


@quick
@given(st.tuples(*[graphs()] * 3))
def test_merging_in_stages_reaches_the_same_verdicts(parts):
    at_once, staged = at_once_and_in_stages(*parts)
    assert set(at_once.live_nodes()) == set(staged.live_nodes())
    assert [at_once.is_ruled_out(aim) for aim in "abcd"] == [staged.is_ruled_out(aim) for aim in "abcd"]


@quick
@given(st.tuples(*[graphs(verdicts=("Go", "Progress"))] * 3))
def test_without_disagreement_merging_in_stages_gives_the_same_edges(parts):
    at_once, staged = at_once_and_in_stages(*parts)
    assert {ends: pytest.approx(data) for ends, data in contents(at_once)[2].items()} == contents(staged)[2]
    visits = [graph.network.size(weight="visits") for graph in (at_once, *parts)]
    assert visits[0] == sum(visits[1:])


@quick
@given(graphs())
def test_an_untrusted_donor_holds_no_evidence_and_nothing_for_one_game(graph):
    _, nodes, edges = contents(as_donor(graph, trusted=False))
    assert not any(data.get("verified") or data.get("scope") == "run" for data in nodes.values())
    assert all(data["verdict_source"] == "judge" and 0 < data["weight"] <= 0.6 for data in edges.values())
