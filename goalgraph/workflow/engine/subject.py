"""A workflow as a study's subject: what is checked when it is registered, its traces, and its most calls."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, get_type_hints

from goalgraph.errors import hint
from goalgraph.session import ArmContext, Json, Session, Trace, as_dict, declaration_of, declare
from goalgraph.workflow.document.loops import BudgetStop
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, GateNode, is_critic, is_played_by_model
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine import preflight
from goalgraph.workflow.engine.dispatcher import DispatchRow
from goalgraph.workflow.engine.files import (
    LARGEST_FILE,
    MAX_FILES,
    Files,
    changes_between,
    clashes,
    is_plain_path,
    storable,
)
from goalgraph.workflow.engine.notes import Notes
from goalgraph.workflow.engine.people import CONTINUE, HALT, RegisteredAnswers, lead_question, questions_in
from goalgraph.workflow.engine.places import Scratch
from goalgraph.workflow.engine.routes import Routes, brakes_itself, most_passes, repeated_by
from goalgraph.workflow.engine.scheduler import Outcomes, run_workflow
from goalgraph.workflow.engine.settings import TIERS, WorkflowSettings, lead_of

_FOLDERS = ("files", "hidden_files")


def complete(settings: WorkflowSettings, planning: ArmContext) -> WorkflowSettings:
    name, settings = preflight.name_of(settings), preflight.complete(settings, planning)
    faults = list(unanswered(settings))
    faults += [f"item {index} {fault}" for index, item in enumerate(planning.items) for fault in _item_faults(item)]
    preflight.refuse(name, faults)
    preflight.require_commands_allowed(settings, "allow_commands=on, which is registered with the plan")
    return settings


def unanswered(settings: WorkflowSettings) -> Iterator[str]:
    """What is wrong with the answers that a study registers for the document's questions."""
    graph, answers = Topology(settings.read_document()), RegisteredAnswers(settings.answers).by_id
    questions = list(questions_in(graph))
    if (lead := lead_of(graph.document)) and lead.id in answers:
        questions.append(lead_question(lead, ""))
    for question in questions:
        if not answers.get(question.at):
            unused = set(answers) - {each.at for each in questions}
            slip = f" It has answers for other ids. {hint(question.at, unused)}" if unused else ""
            yield (
                f'{question.at} asks a person, so register an answer: "answers": {{"{question.at}": ...}}, '
                f"with one of {', '.join(question.options)}.{slip}"
            )
            continue
        try:
            last = [question.read(each) for each in answers[question.at]][-1]
        except ValueError as error:
            yield str(error)
            continue
        loop = graph.loops.get(question.at)
        if loop and last.option == CONTINUE and not brakes_itself(loop, Routes(graph.document)):
            yield f"the loop {loop.id} could go round for ever, since its only brake is answered '{CONTINUE}' for ever."


def _item_faults(item: Any) -> Iterator[str]:
    if not isinstance(item, dict) or not isinstance(item.get("files"), dict):
        yield 'must give the files that its sessions start with, as in {"files": {"TASK.md": "..."}}.'
        return
    for name in _FOLDERS:
        files = item.get(name, {})
        if not isinstance(files, dict) or len(files) > MAX_FILES:
            yield f"must map at most {MAX_FILES:,} paths to their text in '{name}'."
            continue
        seen: dict[str, str] = {}
        for path, text in files.items():
            if not isinstance(path, str) or not is_plain_path(path) or clashes(path, seen):
                yield f"has the path {path!r}. Each must be relative, not hidden, and unlike the others."
            elif not isinstance(text, str) or text != storable(text) or len(text.encode()) > LARGEST_FILE:
                yield f"must give {path} as text of at most {LARGEST_FILE:,} bytes."
            else:
                seen[path] = text


def traces(mine: WorkflowSettings, other: WorkflowSettings) -> Sequence[Trace]:
    """A node that the other arm lacks, has otherwise or reaches otherwise must really have been dispatched."""
    return list(dict.fromkeys(_traces(mine, other)))


def _traces(mine: WorkflowSettings, other: WorkflowSettings) -> Iterator[Trace]:
    own, theirs = Topology(mine.read_document()), Topology(other.read_document())
    for node in own.nodes.values():
        handed = {edge.id: (edge.isolation, edge.evidence) for edge in theirs.entering(node.id)}
        rewired = any(
            (edge.isolation, edge.evidence) != handed[edge.id] for edge in own.entering(node.id) if edge.id in handed
        )
        if node != theirs.nodes.get(node.id) or rewired:
            if isinstance(node, AgentNode | CheckNode):
                yield Trace("workflow", f"node == '{node.id}'")
            elif isinstance(node, GateNode):
                yield Trace("workflow", "questions > 0")
        if isinstance(node, AgentNode) and _block(mine, node) != _block(other, node):
            yield Trace("pins", f"node == '{node.id}'")
    yield from _of_adaptation(mine, other)
    yield from _tighter_stops(Routes(own.document), Routes(theirs.document))
    differing = (at for at, answer in mine.answers.items() if answer != other.answers.get(at))
    yield from (Trace(f"answers.{at}", "questions > 0") for at in differing if at in other.answers)
    if mine.calls_per_dispatch > other.calls_per_dispatch:
        yield Trace("calls_per_dispatch", f"dispatch_calls > {other.calls_per_dispatch}")


def _of_adaptation(mine: WorkflowSettings, other: WorkflowSettings) -> Iterator[Trace]:
    """The freer arm must have used its freedom. Between arms that are otherwise alike, even if it has no lead to."""
    own, theirs = mine.first_copy(), other.first_copy()
    is_alike = (own.nodes, own.edges, own.loops) == (theirs.nodes, theirs.edges, theirs.loops)
    if (level := mine.level()) != other.level() and (is_alike or (lead_of(own) and lead_of(theirs))):
        yield Trace("adaptation", "amendments > 0", "some" if level == "adaptive" else "none")
        if level == "propose" and other.level() != "adaptive":
            yield Trace("adaptation", "proposals > 0")
        if (level, other.level()) == ("fixed", "ignored"):
            yield Trace("adaptation", "result == 'question'")


def _tighter_stops(own: Routes, theirs: Routes) -> Iterator[Trace]:
    """Arms that differ only in how far their one loop may go are alike unless the nearer limit was reached."""
    same_graph = (own.graph.nodes, own.graph.edges) == (theirs.graph.nodes, theirs.graph.edges)
    one_loop = len(own.loops) == len(theirs.loops) == 1
    if same_graph and one_loop and most_passes(own.loops[0], own) < most_passes(theirs.loops[0], theirs):
        yield Trace("workflow", "stop == 'max-iterations' or stop == 'budget'")


def most_calls(settings: WorkflowSettings) -> Mapping[str, int]:
    routes = Routes(settings.read_document())
    lead = None if settings.level() == "ignored" else lead_of(routes.graph.document)
    if lead and settings.level() == "adaptive":  # it may add steps, of any tier that has a model
        blocks = settings.blocks_in_reach([*TIERS, *settings.pins.values()])
        return dict.fromkeys(sorted(blocks), settings.max_steps * (settings.calls_per_dispatch + 1))
    graph, limits = routes.graph, {loop.id: most_passes(loop, routes) for loop in routes.loops}
    repeated = {loop.id: repeated_by(loop, graph) for loop in graph.loops.values()}
    calls: Counter[str] = Counter()
    for node in graph.nodes.values():
        if isinstance(node, AgentNode | CheckNode):
            passes = math.prod(limit for loop, limit in limits.items() if node.id in repeated[loop])
            retries = max((edge.retry.max for edge in graph.entering(node.id) if edge.retry), default=0)
            dispatches = min(passes * (1 + retries + is_critic(node)), settings.max_steps, *_budgets(node, graph))
            if is_played_by_model(node):
                calls[_block(settings, node)] += int(dispatches) * settings.calls_per_dispatch
            if lead:
                calls[_block(settings, lead)] += int(dispatches)
    return calls


def _block(settings: WorkflowSettings, node: AgentNode) -> str:
    return settings.model_block(node, [*TIERS, *settings.pins.values()])


def _budgets(node: AgentNode | CheckNode, graph: Topology) -> list[float]:
    """Those on dispatches that never start afresh."""
    stops = (stop for loop in graph.loops_of(node.id) if graph.parent(loop) is None for stop in loop.stops)
    return [stop.limit for stop in stops if isinstance(stop, BudgetStop) and stop.measure == "dispatches"]


@declare(
    settings=WorkflowSettings,
    complete=complete,
    traces=traces,
    most_calls=most_calls,
    outcomes={**get_type_hints(Outcomes), "solved": bool},
    columns=[field.name for field in fields(DispatchRow)],
)
def play_workflow(session: Session) -> Json:
    """Run the document that the setting `workflow` names, on the files of the session's item.

    Args:
        session: Its item has the `files`, by path. With no item, there are none.

    Returns:
        The outcomes that docs/workflow-studies.md lists.
    """
    settings: WorkflowSettings = declaration_of(play_workflow).read(as_dict(session.config))
    item = session.item or {"files": {}}
    place, notes = Scratch(item["files"]), Notes(f"{settings.read_document().id}-r{session.replicate}")
    lead = lead_of(settings.read_document())  # if it asks and no answer is registered, the session stays halted
    people = RegisteredAnswers({lead.id: HALT, **settings.answers} if lead else settings.answers)
    outcomes, files = run_workflow(session, settings, place, people, notes)
    session.attach("changes.json", asdict(changes_between(item["files"], files)))
    solved = None
    if settings.final_check:
        examined = _with_hidden(files, item.get("hidden_files", {}))
        ran, _ = place.run(session, examined, settings.final_check, settings.command_seconds)
        session.attach("final_check.txt", str(ran))
        solved = ran.status == 0 if ran.started else None  # a mistyped check says nothing of the work
    return asdict(outcomes) | {"solved": solved}


def _with_hidden(files: Files, hidden: Files) -> Files:
    """The hidden files win over whatever the run put in their way."""
    return {**{path: text for path, text in files.items() if not clashes(path, hidden)}, **hidden}
