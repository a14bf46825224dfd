"""Rules that only a finished document must meet."""

from goalgraph.workflow.document.leaves import is_blank
from goalgraph.workflow.document.nodes import is_person
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.rules.finding import Findings, quoted
from goalgraph.workflow.templates.slots import unfilled_slots


def no_target(graph: Topology) -> Findings:
    target = graph.document.target
    if target is None or target.harness not in ("claude-code", "codex"):
        yield 'no known harness is named; set target.harness to "claude-code" or "codex"', [graph.document.id]


def no_goal(graph: Topology) -> Findings:
    if is_blank(graph.document.goal):
        yield "there is no goal; say in goal what the work is for", [graph.document.id]


def is_template(graph: Topology) -> Findings:
    if template := graph.document.template:
        command = "new" if template.kind == "graph" else "place"
        yield f"this is a template; fill it in with `goalgraph workflow {command}`", [graph.document.id]


def unfilled(graph: Topology) -> Findings:
    if not graph.document.template:
        for key, holders in unfilled_slots(graph.document).items():
            yield f"the slot {{{{{key}}}}} was never filled; write its value in its place", holders


def persons_steps(graph: Topology) -> Findings:
    steps = [node.id for node in graph.document.nodes if is_person(node)]
    if steps and not graph.document.template:
        yield f"a harness cannot take a person's step: {quoted(steps)}; use an agent or a human gate", steps
