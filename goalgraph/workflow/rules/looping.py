"""Advice about loops: whether each can end, and whether what judges it can be read."""

import re

from goalgraph.workflow.document.issues import Findings, quoted
from goalgraph.workflow.document.leaves import SPACE, is_blank
from goalgraph.workflow.document.loops import Loop, MaxIterationsStop
from goalgraph.workflow.document.topology import Topology

_SHORT_LOOP = 5


def cycles_without_stop(graph: Topology) -> Findings:
    braked = {edge for loop in graph.document.loops if loop.stops for edge in loop.back}
    for cycle in graph.cycles(edge for edge in graph.document.edges if edge.id not in braked):
        yield f"work can go round {quoted(cycle)} for ever; list the returning edge in a loop that has a stop", cycle


def judgment_without_bar(graph: Topology) -> Findings:
    for loop in graph.document.loops:
        if graph.mode(loop) == "judgment" and not _can_be_inspected(graph, loop):
            yield f'judgment loop "{loop.id}" has nothing to judge by; give it a bar that inspects something', [loop.id]


def stop_not_inspectable(graph: Topology) -> Findings:
    for loop in graph.document.loops:
        if _kinds(loop) == {"bar-passed"} and not _can_be_inspected(graph, loop):
            message = "ends only when its bar passes, and no bar inspects anything; add evidence, or another stop"
            yield f'loop "{loop.id}" {message}', [loop.id]


def long_loop(graph: Topology) -> Findings:
    for loop in graph.document.loops:
        short = any(isinstance(stop, MaxIterationsStop) and stop.n <= _SHORT_LOOP for stop in loop.stops)
        if not short and "budget" not in _kinds(loop):
            yield (
                f'loop "{loop.id}" may run more than {_SHORT_LOOP} rounds with no budget; add a budget stop',
                [loop.id],
            )


def aspiration_as_acceptance(graph: Topology) -> Findings:
    for loop in graph.document.loops:
        bar = loop.bar
        if bar and not is_blank(bar.aspiration) and _words(bar.acceptance) in ([], _words(bar.aspiration or "")):
            yield f'the bar of loop "{loop.id}" asks for its aspiration; say in acceptance what is enough', [loop.id]


def only_round_cap(graph: Topology) -> Findings:
    for loop in graph.document.loops:
        if _kinds(loop) == {"max-iterations"}:
            yield f'loop "{loop.id}" has only a round cap, which is a backstop; add another kind of stop', [loop.id]


def _can_be_inspected(graph: Topology, loop: Loop) -> bool:
    bar = loop.bar
    return bar is not None and any(e.kind != "answer-key" or bar.answer_key_from in graph.nodes for e in bar.inspects)


def _kinds(loop: Loop) -> set[str]:
    return {stop.kind for stop in loop.stops}


def _words(text: str) -> list[str]:
    return re.findall(f"[^{SPACE}]+", text.lower())
