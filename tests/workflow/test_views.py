"""The picture and the outline."""

from itertools import combinations
from xml.etree import ElementTree

from goalgraph.workflow.document.files import from_json
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.views.layout import lay_out
from goalgraph.workflow.views.outline import outline
from goalgraph.workflow.views.picture import picture
from goalgraph.workflow.views.scene import Card, Frame, lineage, scene_of
from support.documents import BAR_PASSED, CAP, DONE, agent, edge, gate, graph, group, loop, policy, random_document

NODES = [agent("maker", owns=["src"]), agent("critic", "critic"), gate("ask"), DONE]
EDGES = [
    edge("maker", "critic", evidence=["the diff"]),
    edge("critic", "maker", when="fail", isolation="shared"),
    edge("critic", "ask", when="pass"),
    edge("ask", "done", approval=True),
    edge("ghost", "ghost"),
]
LOOPS = [loop("rounds", "maker critic", "critic-maker", BAR_PASSED, CAP | {"then": "ask"})]
REVIEW = from_json(
    graph(
        *NODES, edges=EDGES, loops=LOOPS, groups=[group("astride", "critic ask")], policies=[policy("p")], goal="Win."
    )
)


def test_the_picture_shows_loops_back_edges_stops_gates_and_isolation():
    root = ElementTree.fromstring(picture(REVIEW))
    body = root.find("{*}g[@transform]")

    def texts(look):
        return [list(each.itertext()) for each in body.findall(f"{{*}}g[@class='{look}']")]

    assert texts("loop") == [
        ["rounds", "judgment loop", "Stops, in order", "1. bar passed", "2. max iterations: 3 → ask"]
    ]
    assert texts("human-gate") == [["ask", "human gate", "Go on?"]]
    labels = [["fresh context", "sees the diff"], ["fail", "shared context"], ["pass"], ["approval"]]
    assert texts("label") == [*labels, ["on max-iterations"]]
    assert [len(texts(look)) for look in ("onward", "back", "then")] == [4, 1, 1]
    assert all(words in " ".join(root.itertext()) for words in ("astride", "ghost-ghost", "next round"))


def test_the_outline():
    assert outline(REVIEW).split("\n\n") == [
        "Graph (graph@1)\n  goal: Win.\n  starts at: maker",
        """Steps
  maker: Maker [builder]
    brief: Work.
    leaves: work
    owns: src
    may: edit-files
    → on to critic (fresh context, sees the diff)
  critic: Critic [critic]
    brief: Work.
    leaves: work
    may: edit-files
    → if fail, back to maker (shared context)
    → if pass, on to ask
  ask: ask [human gate]
    asks: Go on?
    → if approval, on to done
  done: Done [stop, success]""",
        "Edges from no node\n  ghost → on to ghost (no such node)",
        "Loops\n  rounds: rounds [judgment]\n    members: maker; critic\n"
        "    stop 1: bar passed\n    stop 2: max iterations: 3 → ask",
        "Groups\n  astride: astride\n    members: critic; ask",
        "Policies\n  critic-isolation on graph\n",
    ]


def test_a_documents_text_stays_text(seeds=range(60)):
    for seed in seeds:
        document = random_document(seed)
        tags = {each.tag.partition("}")[2] for each in ElementTree.fromstring(picture(document).encode()).iter()}
        assert tags <= {"svg", "title", "g", "rect", "polygon", "path", "text"}
        assert not set(outline(document)) & set("\x00\x1b\r\x85\u2028\u202e\ud800")


def overlap(one, other):
    across = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
    return min(across, min(one.y + one.height, other.y + other.height) - max(one.y, other.y)) > 0.01


def holds(box, x, y, margin):
    return box.x + margin <= x <= box.x + box.width - margin and box.y + margin <= y <= box.y + box.height - margin


def test_nothing_covers_anything_and_every_arrow_joins_its_own_ends(seeds=range(100)):
    for seed in seeds:
        scene = scene_of(Topology(random_document(seed)))
        drawing = lay_out(scene.root, scene.arrows)
        boxes = drawing.boxes
        cards = [item for item in boxes if isinstance(item, Card)]
        solid = [box for item, box in boxes.items() if not isinstance(item, Frame)]
        assert not any(overlap(*pair) for pair in combinations(solid, 2)), seed
        for frame in (item for item in boxes if isinstance(item, Frame)):
            assert all(overlap(boxes[frame], boxes[card]) == (frame in lineage(card)) for card in cards), seed
        for arrow, route in drawing.routes.items():
            ends = (arrow.target, arrow.source) if arrow in drawing.upward else (arrow.source, arrow.target)
            assert holds(boxes[ends[0]], *route[0], -0.01) and holds(boxes[ends[1]], *route[-1], -0.01), seed
            assert not any(holds(boxes[card], *point, 0.01) for card in cards for point in route), seed
            assert [round(y, 3) for _, y in route] == sorted(round(y, 3) for _, y in route), seed


def test_a_wide_fan_is_folded_into_rows():
    scouts = [f"scout-{index}" for index in range(40)]
    edges = [each for scout in scouts for each in (edge("plan", scout), edge(scout, "done"))]
    root = ElementTree.fromstring(picture(from_json(graph(agent("plan"), *map(agent, scouts), DONE, edges=edges))))
    assert int(root.get("width")) < 1_200
