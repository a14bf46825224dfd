import argparse
import json
from pathlib import Path

import pytest

from goalgraph.agent.graph.graphml import read_graph, to_graphml
from goalgraph.agent.graph.merge import merge, sources
from goalgraph.agent.graph.names import START
from goalgraph.cli.graph import add_graph_command
from goalgraph.errors import BadInputError

from .building import AWKWARD, checked, graph_of, judged


@pytest.fixture(autouse=True)
def two_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b"):
        Path(name).mkdir()
        save(f"{name}/graph.graphml", graph_of((START, "x", checked("Go")), ("x", name, judged("NoGo"))))


def save(name, graph):
    Path(name).write_text(to_graphml(graph), encoding="utf-8")


def command(line):
    parser = argparse.ArgumentParser()
    add_graph_command(parser.add_subparsers())
    arguments = parser.parse_args(["graph", *line.split()])
    assert arguments.handler(arguments) == 0


def test_merge_then_info(capsys):
    command("merge a/graph.graphml b/graph.graphml -o both.graphml --no-links")
    capsys.readouterr()
    command("info both.graphml --json")
    info = json.loads(capsys.readouterr().out)
    assert (info["nodes"], info["edges"], info["checked"]) == (4, 3, 1)
    assert info["verdicts"] == {"Go": 1, "Progress": 0, "NoGo": 2, "Similar": 0}
    assert sources(read_graph(Path("both.graphml"))) == ["a/graph.graphml", "b/graph.graphml"]


def test_merge_with_namespaces():
    command("merge a/graph.graphml b/graph.graphml -o both.graphml --no-links --namespace")
    assert read_graph(Path("both.graphml")).live_nodes() == ["a/graph::x", "b/graph::x"]


def test_a_merge_without_namespaces_joins_what_an_earlier_one_kept_apart():
    command("merge a/graph.graphml b/graph.graphml -o both.graphml --no-links --namespace")
    command("merge both.graphml a/graph.graphml -o all.graphml --no-links")
    merged = read_graph(Path("all.graphml"))
    assert (merged.live_nodes(), merged.edge(START, "x").visits) == (["x"], 3)


def test_info_prints_no_control_characters(capsys):
    save("odd.graphml", merge({"\x1b[2Jname": graph_of()}))
    command("info odd.graphml")
    assert "\ufffd[2Jname" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("option", "name", "begins"),
    [("", "odd.html", b"<!doctype"), ("-o x.svg", "x.svg", b"<svg"), ("-o x.PNG", "x.PNG", b"\x89PNG")],
)
def test_show_goes_by_the_suffix(option, name, begins):
    save("odd.graphml", graph_of(*[(START, aim, judged("Go")) for aim in AWKWARD]))
    command(f"show odd.graphml {option}")
    assert Path(name).read_bytes().startswith(begins)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("merge a/graph.graphml b/graph.graphml -o a/../b/graph.graphml", "never overwritten"),
        ("show a/graph.graphml -o link.svg", "never overwritten"),
        ("merge a/graph.graphml link.svg -o new.graphml", "twice"),
        ("show a/graph.graphml -o x.pdf", "End it in"),
        ("show a/graph.graphml -o nowhere/x.svg", "no folder"),
        ("info a", "Cannot read"),
    ],
)
def test_refusals_write_nothing(line, says):
    Path("link.svg").symlink_to("a/graph.graphml")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    with pytest.raises(BadInputError, match=says):
        command(line)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
