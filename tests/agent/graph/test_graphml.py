from contextlib import suppress
from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from goalgraph.agent.graph import xml_text
from goalgraph.agent.graph.aim_graph import AimInfo, RuledOut
from goalgraph.agent.graph.confidence import Edge
from goalgraph.agent.graph.graphml import MAX_BYTES, from_graphml, read_graph, to_graphml
from goalgraph.agent.graph.merge import merge, namespaced
from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.pictures.svg import to_svg
from goalgraph.agent.graph.transfer import as_donor
from goalgraph.errors import BadInputError

from .building import AWKWARD, any_text, checked, contents, graph_of, graphs, quick

SAMPLES = Path(__file__).parent / "samples"
FORMAT_1 = (SAMPLES / "format_1.graphml").read_text(encoding="utf-8")

values = any_text | st.booleans() | st.integers() | st.floats(allow_nan=False)
unknown = st.dictionaries(any_text.map("my {}".format), values, max_size=2)


def saved_and_read(graph):
    return from_graphml(to_graphml(graph).encode(), "test")


def written_by_networkx(network):
    return from_graphml("\n".join(nx.generate_graphml(network)).encode(), "test")


@quick
@given(graphs(aims=any_text, words=any_text), st.data())
def test_a_round_trip_loses_nothing(graph, data):
    about, nodes, edges = graph.network.graph, *contents(graph)[1:]
    for attributes in [about, *list(nodes.values())[:2], *list(edges.values())[:2]]:
        attributes.update(data.draw(unknown))
    read = saved_and_read(graph)
    assert contents(read) == contents(graph)
    assert to_graphml(read) == to_graphml(graph)


def test_awkward_aims_survive_merging_and_donation_and_other_readers_accept_the_file():
    graph = graph_of(*[(START, aim, checked("NoGo" if n % 2 else "Go", aim)) for n, aim in enumerate(AWKWARD)])
    for each in (graph, merge({"a": graph, "b": namespaced(graph, "b")}), as_donor(graph, trusted=False)):
        assert contents(saved_and_read(each)) == contents(each)
        assert len(nx.parse_graphml(to_graphml(each))) == len(each.network)
    assert saved_and_read(graph).live_aims() == AWKWARD[::2]


def test_format_1_still_reads():
    graph = read_graph(SAMPLES / "format_1.graphml")
    assert graph.info("Name a café") == AimInfo(False, "Is the café red?", 2)
    assert graph.ruled_out() == [RuledOut("Shout", "A bell\a rang.")]


@pytest.mark.parametrize("name", ["format_1", "yed_style", "gephi_style"])
def test_other_editors_files_mean_the_same(name):
    graph = read_graph(SAMPLES / f"{name}.graphml")
    assert list(graph.network) == [START, "Name a café", "Shout_NoGo"]
    assert graph.edge(START, "Name a café") == Edge("Go", 1, "evidence", visits=2)
    assert graph.edge("Name a café", "Shout_NoGo") == Edge("NoGo", 0.525, "judge")
    assert graph.network.nodes["Name a café"]["verified"] is True
    assert graph.is_ruled_out("Shout")


@pytest.mark.parametrize("turns", [1.0, 4.0])
def test_turns_spent_are_not_taken_for_certainty(turns):
    graph = written_by_networkx(nx.DiGraph([(START, "a", {"label": "Go", "weight": turns})]))
    for each in (graph, saved_and_read(graph)):
        assert each.edge(START, "a") == Edge("Go", 0.3, "judge")
        assert each.network.edges[START, "a"]["turns_spent"] == turns


def test_an_older_file_does_not_offer_an_aim_that_it_also_refutes():
    graph = written_by_networkx(nx.DiGraph([(START, "a", {"label": "Go"}), ("a", "a_NoGo", {"label": "NoGo"})]))
    assert graph.live_nodes() == []
    assert graph.edge(START, "a").contested == 1


def test_parallel_edges_are_pooled():
    graph = written_by_networkx(nx.MultiDiGraph([(START, "a", {"label": "Go", "weight": w}) for w in (0.2, 0.4)]))
    assert graph.edge(START, "a") == Edge("Go", pytest.approx(0.3), "judge", visits=2)


def test_files_that_use_one_id_for_different_aims_merge_apart():
    def drawn(aim):
        network = nx.DiGraph([(START, "box", {"label": "Go"})])
        network.nodes["box"]["label"] = aim
        return written_by_networkx(network)

    assert merge({"x": drawn("one"), "y": drawn("two")}).live_aims() == ["one", "two"]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (FORMAT_1, "", "not well-formed"),
        ("</graphml>", "", "not well-formed.*line"),
        ("utf-8", "klingon", "not well-formed"),
        (FORMAT_1, "<html/>", "not GraphML"),
        (FORMAT_1, "<graphml>" * 99, "nested"),
        (FORMAT_1, "<graphml/>", "0 graphs"),
        ("<graphml ", '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml ', "DOCTYPE"),
        ("<graphml ", '<!DOCTYPE g SYSTEM "absent.dtd"><graphml ', "DOCTYPE"),
        ('"d0">1<', '"d0">2<', "format is '2'"),
        ('"e0">Go<', '"e0">Maybe\x9b<', r"'Maybe\\x9b' as its label"),
        ('<data key="e0">Go</data>', "", "has no label"),
        (">0.525<", ">-1<", "as its weight"),
        (">0.525<", ">3<", "between 0 and 1"),
        (">0.525<", ">0,525<", "not a double"),
        ('<data key="e3">2', '<data key="zz">2', "without declaring"),
        ('target="Shout_NoGo"', 'target="gone"', "'gone', which is not a node"),
        ('<node id="Shout_NoGo"', '<node id="start"', "two nodes"),
        ('"directed"', '"undirected"', "no direction"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_file_is_refused_by_name(old, new, says):
    with pytest.raises(BadInputError, match=f"mine.graphml: .*{says}"):
        from_graphml(FORMAT_1.replace(old, new).encode(), "mine.graphml")


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "large.graphml"
    with pytest.raises(BadInputError, match="No such file"):
        read_graph(path)
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(BadInputError, match="larger than 64 MB"):
        read_graph(path)
    monkeypatch.setattr(xml_text, "MAX_ELEMENTS", 20)
    with pytest.raises(BadInputError, match="more than 20 XML elements"):
        read_graph(SAMPLES / "format_1.graphml")


@quick
@given(st.data())
def test_a_damaged_file_is_refused_or_usable(data):
    pieces = FORMAT_1.replace(">", '>"').replace("<", '"<').split('"')
    words = [piece for piece in pieces if piece.strip() and not set(piece) & set("<>=")]
    old = data.draw(st.sampled_from(words))
    new = data.draw(st.sampled_from([*words, "", "inf", "nan", "1e999", "9" * 5000]))
    with suppress(BadInputError):
        graph = from_graphml(FORMAT_1.replace(f">{old}<", f">{new}<").replace(f'"{old}"', f'"{new}"').encode(), "test")
        to_svg(graph)
        as_donor(merge({"a": graph, "b": graph}), trusted=False).record(START, "Shout", checked("Go"), 1)
