"""Rules about the document as a whole: what it reaches, what is not understood, its size, and what it lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from goalgraph.errors import hint
from goalgraph.workflow.document.canonical import canonical_text, utf16
from goalgraph.workflow.document.issues import Findings, quoted
from goalgraph.workflow.document.leaves import is_blank
from goalgraph.workflow.document.nodes import is_person
from goalgraph.workflow.document.schema import known_parts, pointer_to
from goalgraph.workflow.document.topology import Topology, continuations
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.templates.slots import unfilled_slots

_MAX_UNITS = 24_000
_MAX_HINTS = 100  # looking for a near match is slow


def unreachable_nodes(graph: Topology) -> Findings:
    reached = _reached(graph)
    for node in graph.document.nodes:
        if node.id not in reached:
            yield f'no path from an entry node leads to "{node.id}"; connect it, or remove it', [node.id]


def no_terminal(graph: Topology) -> Findings:
    template = graph.document.template
    exempt = not graph.nodes or (template and template.kind == "fragment")
    if not exempt and not any(graph.nodes[node].kind == "stop" for node in _reached(graph)):
        yield "no stop node can be reached, so nothing says how the work ends; add one", [graph.document.id]


def _reached(graph: Topology) -> set[str]:
    onward = defaultdict(set, {node: {edge.to for edge in graph.leaving(node)} for node in graph.nodes})
    for loop in graph.document.loops:
        targets = set(continuations(loop))
        for member in loop.members:
            onward[member] |= targets
    return reach(graph.entries, lambda node: onward[node] & graph.nodes.keys())


def unknown_keys(graph: Topology) -> Findings:
    found = _unknown(graph.document.json, graph.document, "", graph.document.id)
    for index, (pointer, key, known, holder) in enumerate(found):
        advice = f". {hint(key, known)}" if index < _MAX_HINTS else ""
        yield f"{pointer}: unknown key, which is kept and not read{advice}", [holder]


def _unknown(value: Any, part: Any, pointer: str, holder: str) -> Iterator[tuple[str, str, Iterable[str], str]]:
    """`part` is what the JSON `value` was read as."""
    if isinstance(part, tuple | Mapping):
        for key in part if isinstance(part, Mapping) else range(len(part)):
            yield from _unknown(value[key], part[key], pointer_to(pointer, key), holder)
    elif known := known_parts(part):
        holder = known.get("id", holder)
        for key, item in value.items():
            if key in known:
                yield from _unknown(item, known[key], pointer_to(pointer, key), holder)
            else:
                yield pointer_to(pointer, key), key, known, holder


def too_large(graph: Topology) -> Findings:
    size = len(utf16(canonical_text(graph.document, layout=False))) // 2
    if size > _MAX_UNITS:
        message = f"without its layout the document has {size:,} characters, over {_MAX_UNITS:,}"
        yield f"{message}; shorten its briefs, or split it", [graph.document.id]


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
