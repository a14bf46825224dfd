"""The questions that a run puts to a person, and what the answers mean. No answer is ever assumed."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from goalgraph.errors import hint
from goalgraph.session import Session
from goalgraph.workflow.document.loops import HumanStop, Loop
from goalgraph.workflow.document.nodes import AgentNode, Edge, GateNode, Verdict, is_person
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.agents import verdicts_of
from goalgraph.workflow.engine.jobs import DONE, FAIL, PASS, Result

APPROVE, REJECT = "approve", "reject"
CONTINUE, STOP, HALT = "continue", "stop", "halt"
_YES = re.compile(r"(approved?|yes|accept|ok|pass)\b", re.IGNORECASE)
_NO = re.compile(
    r"(reject(ed)?|no|not|don['\u2019]?t|do not|deny|decline|refuse|fail|stop|halt|hold|cancel|abort)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Answer:
    option: str
    note: str = ""


@dataclass(frozen=True)
class Question:
    """`at` is the id of the gate, step, edge or loop that asks."""

    at: str
    text: str
    options: tuple[str, ...]

    def read(self, typed: str) -> Answer:
        """From `OPTION` or `OPTION: a note`. Whole words at the start of an option will do, if only one has them."""
        typed = typed.strip()
        for option in sorted(self.options, key=len, reverse=True):
            if found := re.fullmatch(rf"{re.escape(option.strip())}\s*(?::(.*))?", typed, re.IGNORECASE | re.DOTALL):
                return Answer(option, (found[1] or "").strip())
        start, _, note = typed.partition(":")
        begun = [each for each in self.options if each.casefold().startswith(f"{start.strip().casefold()} ")]
        if len(begun) != 1:
            raise ValueError(f"'{start}' is not an answer to {self.at}. {hint(start, self.options)}")
        return Answer(begun[0], note.strip())


class People(Protocol):
    def ask(self, session: Session, question: Question) -> Answer: ...

    def can_answer(self, question: Question) -> bool: ...


class RegisteredAnswers:
    """A study's answers, by the id of what asks. A list is given in order, and its last entry from then on."""

    def __init__(self, answers: Mapping[str, str | list[str]]) -> None:
        self.by_id = {at: [given] if isinstance(given, str) else given for at, given in answers.items()}
        self._asked: Counter[str] = Counter()

    def ask(self, session: Session, question: Question) -> Answer:
        answers = self.by_id[question.at]
        self._asked[question.at] += 1
        return question.read(answers[min(self._asked[question.at], len(answers)) - 1])

    def can_answer(self, question: Question) -> bool:
        try:
            return bool([question.read(each) for each in self.by_id.get(question.at, ())])
        except ValueError:
            return False


def questions_in(graph: Topology) -> Iterator[Question]:
    for node in graph.nodes.values():
        if isinstance(node, GateNode) or (isinstance(node, AgentNode) and is_person(node)):
            yield node_question(node, graph)
    yield from (approval_question(edge, graph) for edge in graph.edges.values() if edge.approval)
    for loop in graph.loops.values():
        yield from (stop_question(loop, stop, 1) for stop in loop.stops if isinstance(stop, HumanStop))


def node_question(node: GateNode | AgentNode, graph: Topology) -> Question:
    if isinstance(node, AgentNode):
        lines = [f"{node.name} is your step. {node.brief}", f"Leave behind: {'; '.join(node.outputs)}"]
        return Question(node.id, "\n".join(lines), tuple(verdicts_of(node, graph) or [DONE]))
    ways = [f"  {option} -> {_leads_to(node, option, graph)}" for option in options_of(node)]
    return Question(node.id, "\n".join([node.prompt, *ways]), options_of(node))


def approval_question(edge: Edge, graph: Topology) -> Question:
    source, target = graph.nodes[edge.from_], graph.nodes[edge.to]
    final = target.irreversible if isinstance(target, AgentNode) else ()
    warning = f" It cannot be undone: {', '.join(final)}." * bool(final)
    return Question(edge.id, f"Go on from {source.name} to {target.name}?{warning}", (APPROVE, REJECT))


def stop_question(loop: Loop, stop: HumanStop, passes: int) -> Question:
    onward = f"  {STOP} -> {stop.then}\n" * bool(stop.then)
    text = f"{loop.name} has finished pass {passes}.\n  {CONTINUE} -> work goes on\n{onward}  {HALT} -> the run halts"
    return Question(loop.id, text, (CONTINUE, STOP, HALT) if stop.then else (CONTINUE, HALT))


def lead_question(lead: AgentNode, reason: str) -> Question:
    said = " ".join(reason.split())  # on one line, so that a model's words cannot pass for ours
    ways = f"  {CONTINUE} -> work goes on, with the workflow as it is\n  {HALT} -> the run halts"
    return Question(
        lead.id, f"{lead.name} cannot follow the workflow as it is, and says: {said}\n{ways}", (CONTINUE, HALT)
    )


def gate_result(gate: GateNode, answer: Answer, graph: Topology) -> Result:
    edges = graph.leaving(gate.id)
    agrees = _agrees(gate, answer.option, edges)
    report = ": ".join(filter(None, [answer.option, answer.note]))
    return Result(_label(answer.option, edges) or (PASS if agrees else FAIL), report, declined=not agrees)


def edges_taken(node: str, result: Result, graph: Topology) -> list[Edge]:
    matching = [result.verdict, Verdict(verdict=result.verdict)]
    return [
        edge
        for edge in graph.leaving(node)
        if (not result.declined if edge.when == "always" else edge.when in matching)
    ]


def options_of(gate: GateNode) -> tuple[str, ...]:
    return tuple(option for option in gate.options if option.strip()) or (APPROVE, REJECT)


def _agrees(gate: GateNode, option: str, edges: list[Edge]) -> bool:
    """By its first word. With no plain yes, any that is no refusal; but just one if edges tell pass from fail."""
    others = [each for each in options_of(gate) if not _NO.match(each.strip())]
    if plain := [each for each in others if _YES.match(each.strip())]:
        return option in plain
    if any(edge.when in (PASS, FAIL) for edge in edges):
        return option == next((each for each in others if not _label(each, edges)), next(iter(others), None))
    return option in others


def _label(option: str, edges: list[Edge]) -> str | None:
    """The verdict by which an edge names this option. Letter case matters only between two that both do."""
    labels = [edge.when.verdict for edge in edges if isinstance(edge.when, Verdict)]
    return option if option in labels else next((each for each in labels if each.casefold() == option.casefold()), None)


def _leads_to(gate: GateNode, option: str, graph: Topology) -> str:
    edges = edges_taken(gate.id, gate_result(gate, Answer(option), graph), graph)
    return ", ".join(graph.nodes[edge.to].name for edge in edges) or "no further"
