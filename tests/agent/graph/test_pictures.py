import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given

from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.pictures.marks import AMBER
from goalgraph.agent.graph.pictures.scene import compose
from goalgraph.agent.graph.pictures.svg import to_svg

from .building import AWKWARD, any_text, checked, graph_of, graphs, judged, quick

MARKUP = next(aim for aim in AWKWARD if "script" in aim)


def sample():
    return graph_of(
        (START, "doubted", checked("Progress")),
        (START, "doubted", checked("NoGo")),
        (START, MARKUP, judged("Go", 7)),
        (MARKUP, "onward", checked("Progress")),
    )


def test_lines_show_verdict_confidence_source_and_doubt():
    groups = ElementTree.fromstring(to_svg(sample())).iterfind(".//*[@class='edge']/{*}path")
    drawn = {
        (path.get("stroke"), float(path.get("stroke-width")), "stroke-dasharray" in path.attrib) for path in groups
    }
    assert drawn == {(AMBER, 3, False), ("#e8641b", 5, False), ("#2f6fde", 3.1, True), ("#2e9e5b", 5, False)}


def test_ruled_out_aims_can_be_hidden():
    assert set(compose(sample(), hide_ruled_out=True).nodes) == {START, "doubted", MARKUP, "onward"}


@quick
@given(graphs(aims=any_text))
def test_any_aim_stays_text_in_an_svg(graph):
    tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(to_svg(graph).encode()).iter()}
    assert tags <= {"svg", "rect", "g", "circle", "path", "polygon", "text"}


@pytest.mark.parametrize("size", [20, 1500])
def test_nodes_stay_apart_and_inside_the_picture(size):
    steps = [(str(n - n % 3 - 1) if n > 2 else START, str(n), judged("Go")) for n in range(size)]
    scene = compose(graph_of(*steps))
    centres = [dot.centre for dot, _ in scene.nodes.values()]
    assert len(set(centres)) == size + 1
    assert all(0 < x < scene.width and 0 < y < scene.height for x, y in centres)


def test_an_svg_is_the_same_in_every_process_and_needs_no_heavy_library():
    code = (
        "import sys; from goalgraph.agent.graph import aim_graph as a; from goalgraph.agent.graph.pictures import svg\n"
        "g = a.AimGraph()\n"
        "for aim in 'abcdef': g.record('start', aim, a.Ruling('Go', 'judge', 6, ''), 1)\n"
        "print(svg.to_svg(g)); assert not {'numpy', 'matplotlib'} & set(sys.modules)"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", code], env={"PYTHONHASHSEED": n}) for n in "12")
    assert first == second
