"""The path that a run has taken, as marks on the drawing."""

from collections import Counter
from collections.abc import Iterator

from goalgraph.web.workflows.runs import notes_to_show
from goalgraph.workflow.document.nodes import StopNode
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.run_folder import StoredRun
from goalgraph.workflow.views.canvas import Mark, hop

_KIND_OF_OUTCOME = (
    ("taken", "taken"),
    ("started", "running"),
    ("fail", "nogo"),
    ("invalid-evidence", "nogo"),
    ("halt", "error"),
)


def kind_of(outcome: object) -> str:
    """The colour in which a note's outcome is shown."""
    return next((kind for each, kind in _KIND_OF_OUTCOME if each == outcome), "good")


def marks_of_path(run: StoredRun) -> dict[str, Mark]:
    """By id: how often work came to each node, edge and loop, in the colour of its latest outcome."""
    visits = list(_visits(run, Topology(run.document)))
    counts = Counter(name for name, _ in visits)
    marks = {
        name: Mark(kind_of(outcome), str(counts[name]), f"{outcome}, times: {counts[name]}") for name, outcome in visits
    }
    return marks | ({run.question.at: Mark("warning", "?", "waiting for an answer")} if run.question else {})


def _visits(run: StoredRun, graph: Topology) -> Iterator[tuple[str, object]]:
    """Each with its outcome. A stop node has no note of its own, so it counts when the way to it does."""
    ways = [(name, graph.edges[name].to) for name in run.path or () if name in graph.edges]
    for note in notes_to_show(run):
        kind, _, name = note["at"].partition(":")
        if kind in ("node", "loop") and "outcome" in note:
            yield name, note["outcome"]
        if kind == "loop" and name in graph.loops and name in (run.path or ()):
            onward = {stop.then for stop in graph.loops[name].stops if stop.then}
            ways += [(hop(name, then), then) for then in onward if note.get("text") == f"continues at {then}"]
    for name, target in ways:
        yield name, "taken"
        if isinstance(node := graph.nodes.get(target), StopNode):
            yield target, node.outcome
