"""A workflow as plain text."""

import textwrap
from collections.abc import Iterable, Iterator

from goalgraph.workflow.document import nodes
from goalgraph.workflow.document.canonical import number_text
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.loops import Loop
from goalgraph.workflow.document.model import Document, Group, Policy
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.views.wording import conditions, limits, stop_text, traits

_WIDTH = 110


def outline(document: Document) -> str:
    graph = Topology(document)
    stray = [edge for edge in document.edges if edge.from_ not in graph.nodes]
    sections = {
        "Steps": [line for node in document.nodes for line in _node(graph, node)],
        "Edges from no node": [_line(1, f"{edge.from_} {_edge(graph, edge)}") for edge in stray],
        "Loops": [line for loop in document.loops for line in _loop(graph, loop)],
        "Groups": [line for group in document.groups for line in _group(group)],
        "Policies": [_line(1, _policy(policy)) for policy in document.policies],
    }
    blocks = [list(_heading(graph)), *([title, *lines] for title, lines in sections.items() if lines)]
    return "\n\n".join(map("\n".join, blocks)) + "\n"


def _heading(graph: Topology) -> Iterator[str]:
    document = graph.document
    yield _line(0, f"{document.name} ({document.id}@{document.version}{', a template' * bool(document.template)})")
    hints = vars(document.constraints) if document.constraints else {}
    facts: dict[str, str | Iterable[str] | None] = {
        "goal": document.goal,
        "about": document.description,
        "constraints": [f"{key} {text}" if key != "other" else text for key, text in hints.items() if text],
        "from template": document.lineage.from_ or document.lineage.pattern if document.lineage else None,
        "starts at": graph.entries or "no node",
    }
    for slot in document.template.slots if document.template else ():
        facts[f"slot {slot.key}"] = f"{slot.ask} For example: {slot.example}"
    yield from _facts(1, facts)


def _node(graph: Topology, node: nodes.Node) -> Iterator[str]:
    yield _line(1, f"{node.id}: {node.name} [{', '.join(traits(node))}]")
    yield from _facts(2, {"about": node.description} | _details(node))
    if graph.nodes[node.id] is node:
        yield from (_line(2, _edge(graph, edge)) for edge in graph.leaving(node.id))


def _details(node: nodes.Node) -> dict[str, str | Iterable[str] | None]:
    match node:
        case nodes.AgentNode():
            pins = node.model.pin.items() if node.model else ()
            work = {"brief": node.brief, "takes": node.inputs, "leaves": node.outputs, "owns": node.owns}
            means = {"may": node.allow, "may not": node.deny, "skills": node.skills}
            pinned = {"pinned to": [f"{model} on {harness}" for harness, model in sorted(pins)]}
            return {**work, "cannot be undone": node.irreversible, **({} if node.by == "person" else means | pinned)}
        case nodes.CheckNode(check=check):
            threshold = None if check.threshold is None else number_text(check.threshold)
            return {"runs": check.run, "passes on": check.pass_, "threshold": threshold}
        case nodes.GateNode():
            return {"asks": node.prompt, "options": node.options}
        case nodes.MergeNode():
            return {"merges": node.merges, "strategy": node.strategy}
    return {}


def _edge(graph: Topology, edge: nodes.Edge) -> str:
    target = graph.nodes.get(edge.to)
    arrow = "back to" if edge.id in graph.back_edges else "on to"
    isolated = nodes.is_played_by_model(target)
    notes = [
        "no such node" * (target is None),
        f'"{edge.label}"' if edge.label else "",
        f"{edge.isolation} context" * (isolated or edge.isolation == "shared"),
        *limits(edge),
        f"sees {'; '.join(edge.evidence)}" * bool(edge.evidence),
    ]
    when = f"if {' and '.join(conditions(edge))}, " * bool(conditions(edge))
    return f"→ {when}{arrow} {edge.to}" + f" ({', '.join(filter(None, notes))})" * any(notes)


def _loop(graph: Topology, loop: Loop) -> Iterator[str]:
    parent = graph.parent(loop)
    yield _line(1, f"{loop.id}: {loop.name} [{graph.mode(loop)}{f', inside {parent.id}' if parent else ''}]")
    yield from _facts(2, {"members": loop.members})
    if bar := loop.bar:
        inspects = [f"{each.ref} ({each.kind})" for each in bar.inspects]
        yield from _facts(2, {"bar": bar.name, "inspects": inspects, "answer key from": bar.answer_key_from})
        yield from _facts(2, {"good enough": bar.acceptance, "aspires to": bar.aspiration})
    stops = {f"stop {number}": stop_text(stop) for number, stop in enumerate(loop.stops, 1)}
    yield from _facts(2, {**stops} or {"stops": "none"})


def _group(group: Group) -> Iterator[str]:
    yield _line(1, f"{group.id}: {group.name}{' [coupled]' * group.coupled}")
    filled = [f"{key} = {value}" for key, value in sorted(group.with_.items())]
    yield from _facts(2, {"about": group.description, "members": group.members, "from": group.from_, "with": filled})


def _policy(policy: Policy) -> str:
    kind = policy.kind if isinstance(policy.kind, str) else policy.kind.custom
    values = {key: number_text(value) if type(value) is float else value for key, value in policy.params.items()}
    return ", ".join([f"{kind} on {policy.scope}", *(f"{key} = {values[key]}" for key in sorted(values))])


def _facts(depth: int, facts: dict[str, str | Iterable[str] | None]) -> Iterator[str]:
    for label, fact in facts.items():
        if fact:
            yield _line(depth, f"{label}: {fact if isinstance(fact, str) else '; '.join(fact)}")


def _line(depth: int, text: str) -> str:
    """Carried-over text is indented further than any line begins, so it cannot pass for a step or an edge."""
    line = "  " * depth + printable(" ".join(text.split()))
    return textwrap.fill(line, _WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False, break_long_words=False)
