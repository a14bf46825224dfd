import pytest
from hypothesis import given
from hypothesis import strategies as st

from goalgraph.agent.graph.aim_graph import AimGraph, AimInfo, RuledOut
from goalgraph.agent.graph.confidence import Edge, cost, first_confidence
from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.routes import Route, find_route, hops_between
from goalgraph.agent.memory.ruled_out import full_list, inline_note, recall_nearest

from .building import any_text, checked, exact, graph_of, graphs, judged, quick


def test_first_confidence():
    assert [first_confidence("judge", rating) for rating in (4, 1, 7)] == pytest.approx([0.30, 0.525, 0.525])
    assert first_confidence("evidence", 4) == 1


@pytest.mark.parametrize(("visits", "left"), [(4, 0.80), (1, 0.50)])
def test_a_refuted_aim_is_no_longer_offered_and_dents_the_way_to_it(visits, left):
    graph = graph_of(*[(START, "a", checked("Go"))] * visits)
    assert graph.reached_from(START) == ["a"]
    assert graph.record("a", "a", checked("NoGo"), 9) == "a"
    assert graph.edge(START, "a") == Edge("Go", pytest.approx(left), "evidence", visits + 1, contested=1)
    assert graph.live_nodes() == graph.reached_from(START) == []
    assert graph.is_ruled_out("a")
    assert find_route(graph, START, "a", exact) is None


def test_costs():
    edges = [Edge("Go", 1, "evidence"), Edge("Progress", 0.3, "judge"), Edge("NoGo", 1, "evidence")]
    edges += [Edge("NoGo", 0.3, "judge"), Edge("Similar", 0.1, "judge")]
    assert [cost(edge.label, edge.weight) for edge in edges] == pytest.approx([0.1, 0.8, 11, 4, 1])


def test_opinion_neither_overturns_nor_relabels_evidence():
    graph = graph_of((START, "a", checked("Progress")), (START, "a", judged("NoGo", 1)), (START, "a", judged("Go", 7)))
    assert graph.edge(START, "a") == Edge("Progress", 1, "evidence", visits=2)
    assert (graph.live_nodes(), graph.ruled_out()) == (["a"], [])
    graph = graph_of((START, "a", checked("NoGo")), (START, "a", judged("Go", 7)), (START, "a", judged("NoGo")))
    assert (graph.live_nodes(), graph.ruled_out()) == ([], [RuledOut("a", "seen")])


def test_another_spelling_is_the_same_aim():
    graph = graph_of((START, "Ask twice", judged("Go")), (START, "end with .", judged("NoGo")))
    assert graph.nodes_of("ask twice.") == ["Ask twice"]
    graph.record(START, "ask  twice.", judged("NoGo"), 2)
    assert graph.live_nodes() == []
    assert graph.is_ruled_out("ASK TWICE")
    assert not graph.is_ruled_out("end with")


def test_only_evidence_leaves_a_proof_and_a_groove():
    proof = checked("Go", proof_move="Is it red?")
    graph = graph_of((START, "b", judged("Go", proof_move="no")), *[(START, "a", proof)] * 2, ("b", "a", judged("Go")))
    assert graph.info("a") == AimInfo(inherited=False, proof_move="Is it red?", groove=2)
    assert graph.info("b") == AimInfo(inherited=False, proof_move=None, groove=0)


def test_a_route_takes_the_surer_way_until_that_is_refuted():
    sure = [(origin, aim, checked("Go")) for origin, aim in [(START, "a"), ("a", "b"), ("b", "goal")]]
    graph = graph_of((START, "c", judged("Go")), ("c", "goal", judged("Go")), *sure)
    assert find_route(graph, START, "goal", exact) == Route("a", 1, 3)
    graph.record("goal", "b", checked("NoGo"), 9)
    assert find_route(graph, START, "goal", exact) == Route("c", 1, 2)


def test_hops_ignore_direction():
    graph = graph_of((START, "a", judged("Go")), (START, "b", judged("Go")))
    assert [hops_between(graph, "a", target) for target in ("a", "b", "nowhere")] == [0, 2, None]


@quick
@given(graphs())
def test_the_indexes_follow_the_network(graph):
    rebuilt = AimGraph(graph.network.copy())
    assert (graph.live_nodes(), graph.ruled_out()) == (rebuilt.live_nodes(), rebuilt.ruled_out())
    assert not any(map(graph.is_ruled_out, graph.live_aims()))


@quick
@given(st.lists(st.builds(RuledOut, any_text, st.text(max_size=300), st.booleans()), max_size=8), st.integers(0, 700))
def test_the_recall_budget_is_a_ceiling(ruled_out, budget):
    assert len(recall_nearest(ruled_out, "query", exact, 4, budget).text) <= budget


def test_recall_puts_the_nearest_first_and_counts_the_rest():
    block = recall_nearest([RuledOut(aim, "no") for aim in "abc"], "c", exact, 2, 600).text
    assert block.splitlines()[1:] == ["- c (why: no)", "- a (why: no)", "(1 more left out)"]


def test_a_reason_that_is_a_list_is_not_counted_as_more_aims():
    recall = recall_nearest([RuledOut(aim, "since:\n- one\n- two") for aim in "abc"], "c", exact, 2, 600)
    assert (recall.left_out, recall.cut) == (1, False)


@pytest.mark.parametrize("unverified", [True, False])
def test_every_memory_mode_says_what_is_unverified(unverified):
    refuted = RuledOut("a long aim " * 20, "no", unverified)
    cut_short = recall_nearest([refuted] * 2, "", exact, 1, 100).text
    for said in (inline_note(refuted), full_list([refuted]), cut_short):
        assert "a long aim" in said
        assert ("unverified" in said) == unverified
